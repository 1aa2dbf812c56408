//! What the schemes with a meta-gradient share: the pool of states, and Adam on the weights.

use rand::RngExt;
use rayon::prelude::*;

use super::adam;
use super::context::{Context, training_seed};
use super::recipe::Stage;
use super::rollout::Rollout;
use super::round::{MetaStep, Round, Unfinished};
use crate::linalg::{Blocks, Real};
use crate::optimizer::learned::{Cotangents, Model, Rule, Tape, Tensor};

/// The states that one meta-step averages over.
pub const SAMPLES: usize = 2;
/// The states in the pool.
const POOL: u64 = 16;

/// A meta-loss and its gradient, a part for each of the model's tensors.
pub struct Estimate {
    pub loss: f64,
    pub gradient: Vec<Blocks>,
}

impl Estimate {
    /// Takes the gradient out of a backward pass, whose network computed in `T`.
    pub fn collect<T: Real>(loss: f64, model: &Model, cotangents: &mut Cotangents) -> Self {
        let part = |(index, tensor): (usize, &Blocks)| {
            let found = match Model::is_in_network_precision(index) {
                true => cotangents.take::<T>(Some(index), tensor.shape()).map(|part| part.cast()),
                false => cotangents.take(Some(index), tensor.shape()),
            };
            found.unwrap_or_else(|| Blocks::zeros(tensor.shape()))
        };
        Self { loss, gradient: model.tensors.iter().enumerate().map(part).collect() }
    }
}

/// States from all along one of the optimizer's own runs, each with `reserve` steps left. From
/// converged points alone it would never learn a cold start.
pub fn own_states<'a>(
    context: &'a Context,
    round: &Round,
    model: &Model,
    reserve: u64,
) -> Vec<Rollout<'a, f32>> {
    let (rule, rng) = (Rule::new(model), &mut context.rng("pool", round.first + round.steps.start));
    let mut rollout = Rollout::new(context, &rule, training_seed(rng));
    let last = context.horizon - reserve.min(context.horizon);
    // Only the end of a run is scored, so the last quarter of the pool stands just before it.
    let spread = POOL * 3 / 4;
    let mut places: Vec<u64> =
        (0..POOL).map(|k| ((k * last + rng.random_range(0..=last)) / spread).min(last)).collect();
    places[0] = 0;
    let mut pool = Vec::new();
    for place in places {
        let steps = place.saturating_sub(rollout.step);
        rollout = rollout.advance(&Tape::off(), &rule, steps);
        pool.push(rollout.clone());
    }
    pool
}

/// Runs a round's meta-steps, each on a few states from the pool.
pub fn from_pool<'a>(
    context: &'a Context,
    round: &Round,
    unfinished: &mut Unfinished,
    pool: &[Rollout<'a, f32>],
    estimate: impl Fn(&Model, &Rule<f32>, Rollout<'a, f32>) -> Estimate + Sync,
) -> Vec<MetaStep> {
    let meta_step = |step: usize| {
        let (model, rng) = (&unfinished.current, &mut context.rng("samples", round.first + step));
        let (rule, picks) =
            (Rule::new(model), [(); SAMPLES].map(|()| rng.random_range(0..pool.len())));
        let estimates =
            picks.par_iter().map(|&pick| estimate(model, &rule, pool[pick].clone())).collect();
        update(unfinished, round, step, estimates)
    };
    round.steps.clone().map(meta_step).collect()
}

/// One step of Adam, in units of each weight's sensitivity. If an estimate is not finite, nothing
/// changes and the step is reported as skipped.
pub fn update(
    Unfinished { current, memory }: &mut Unfinished,
    round: &Round,
    step: usize,
    estimates: Vec<Estimate>,
) -> MetaStep {
    /// For the controls, and for the network, whose many weights all move at once.
    const RATES: [f64; 2] = [0.1, 0.015];
    let share = (estimates.len() as f64).recip();
    let norm =
        |parts: &mut dyn Iterator<Item = f64>| parts.map(|norm| norm * norm).sum::<f64>().sqrt();
    let loss = share * estimates.iter().map(|estimate| estimate.loss).sum::<f64>();
    let norms: Vec<f64> =
        estimates.iter().map(|e| norm(&mut e.gradient.iter().map(Blocks::norm))).collect();
    let gradient_norm = share * norms.iter().sum::<f64>();
    if !(loss + gradient_norm).is_finite() {
        return MetaStep::default();
    }
    let shapes = || current.tensors.iter().flat_map(|tensor| [tensor.shape(); 2]);
    if !memory.iter().map(Blocks::shape).eq(shapes()) {
        *memory = shapes().map(Blocks::zeros).collect();
    }
    let halvings = if round.stage.retreats() { round.setbacks as i32 } else { 0 };
    let decay = (1.0 - 0.9 * round.progress(step)) * 0.5f64.powi(halvings);
    // Controls that a search has set by whole runs would only be made short-sighted here.
    let searched = usize::from(round.stage == Stage::Implicit && round.first > 1);
    for (index, moments) in memory.as_chunks_mut().0.iter_mut().enumerate().skip(searched) {
        // Each estimate is clipped to length 1, so that one exploding sample cannot take over.
        let clipped = estimates
            .iter()
            .zip(&norms)
            .map(|(e, norm)| (share / norm.max(1.0), &e.gradient[index]));
        let gradient = clipped
            .fold(Blocks::zeros(moments[0].shape()), |sum, (weight, part)| sum.plus(weight, part));
        let mut change = adam::direction(moments, &gradient, step);
        change.update(&current.sensitivity(index), |change, sensitivity| change * sensitivity);
        let rate = decay * if index == Tensor::Controls as usize { RATES[0] } else { RATES[1] };
        current.tensors[index].update(&change, move |weight, change| weight - rate * change);
    }
    MetaStep { loss: Some(loss), gradient_norm: Some(gradient_norm) }
}
