//! The middle of a search: a model picks each trial from many changes to the best ones so far.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::space::{Candidate, Space};
use super::surrogate::{Kernel, Observations, rank_scores};
use super::trials::Trials;
use crate::linalg::{Rng, rng};

/// The two trials of a round minimise the predicted score less this many standard deviations: one
/// refines, and the other explores.
const OPTIMISM: [f64; 2] = [0.7, 2.0];
/// The changes that the model is asked about in each round.
const POOL: usize = 160;
/// The model is fitted to this many of the best trials, so that its cost stays bounded.
const MAX_OBSERVATIONS: usize = 128;
/// The rounds in a row without a new setting after which the space counts as exhausted.
const MAX_IDLE_ROUNDS: usize = 3;

/// Spends the remaining trials, and gives all trials in the model's order, the best first.
pub fn search(trials: &mut Trials) -> Vec<usize> {
    let (mut kernel, rng) = (Kernel::new(trials.space), &mut rng(trials.seed, "proposals"));
    let mut idle_rounds = 0;
    for round in 0.. {
        let (indices, data) = observations(trials);
        if indices.is_empty() {
            break;
        }
        kernel.refit(&data, rng);
        let ranking = ascending(kernel.predict(&data, &data.places).iter().map(|(mean, _)| *mean));
        if trials.left() == 0 || idle_rounds == MAX_IDLE_ROUNDS {
            return ranking.into_iter().map(|k| indices[k]).collect();
        }
        let mut offspring = || {
            // The best trials are by far the likeliest parents.
            let rank = rng.random::<f64>().powi(4) * (ranking.len() / 2) as f64;
            mutated(trials.space, data.places[ranking[rank as usize]], rng)
        };
        let pool: Vec<Candidate> = (0..POOL).map(|_| offspring()).collect();
        let predictions = kernel.predict(&data, &Vec::from_iter(&pool));
        let mut picks: Vec<Candidate> = Vec::new();
        for optimism in OPTIMISM {
            let order =
                ascending(predictions.iter().map(|(mean, spread)| mean - optimism * spread));
            let is_fresh =
                |c: &&Candidate| !picks.contains(c) && trials.fresh_settings(c).is_some();
            picks.extend(order.into_iter().map(|k| &pool[k]).find(is_fresh).cloned());
        }
        idle_rounds = if picks.is_empty() { idle_rounds + 1 } else { 0 };
        trials.try_all(picks, trials.seed + round);
    }
    Vec::new()
}

/// The indices of the values, from that of the least.
pub fn ascending(values: impl IntoIterator<Item = f64>) -> Vec<usize> {
    let mut indexed = Vec::from_iter(values.into_iter().enumerate());
    indexed.sort_by(|a, b| a.1.total_cmp(&b.1));
    indexed.into_iter().map(|(index, _)| index).collect()
}

/// The trials to fit the model to, and their scores. Of too many, the latest half and the best of
/// the others are kept: the best alone would hide how often their neighbours fail.
fn observations<'a>(trials: &'a Trials) -> (Vec<usize>, Observations<'a>) {
    let (tried, costs) = (&trials.tried, trials.wary_costs());
    let older = tried.len().saturating_sub(MAX_OBSERVATIONS / 2);
    let mut indices = ascending(costs[..older].iter().copied());
    indices.truncate(MAX_OBSERVATIONS / 2);
    indices.extend(older..tried.len());
    let costs = Vec::from_iter(indices.iter().map(|&k| costs[k]));
    let places = indices.iter().map(|&k| &tried[k].candidate).collect();
    (indices, Observations { places, values: rank_scores(&costs) })
}

/// A candidate with a few coordinates changed, by strides from very fine to coarse.
fn mutated(space: &Space, parent: &Candidate, rng: &mut Rng) -> Candidate {
    /// The coarsest stride is this factor on the step size, as a logarithm, or this share of a range.
    const STRIDES: (f64, f64) = (1.2, 0.5);
    /// The finest is so many times smaller.
    const FINEST: f64 = 20.0;
    /// The axes that change on average, besides the step size.
    const CHANGES: f64 = 1.8;
    let stride = |rng: &mut Rng| {
        FINEST.powf(-rng.random::<f64>().powi(2)) * rng.sample::<f64, _>(StandardNormal)
    };
    let mut child = parent.clone();
    if space.has_step {
        child.step += STRIDES.0 * stride(rng);
    }
    for (axis, position) in space.axes.iter().zip(&mut child.position) {
        if rng.random::<f64>() * (space.axes.len() as f64) < CHANGES {
            *position = match axis.options().len() {
                0 => *position + STRIDES.1 * stride(rng),
                options => rng.random_range(0..options) as f64,
            };
        }
    }
    space.normalized(child)
}
