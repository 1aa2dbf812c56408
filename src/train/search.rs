//! An evolution strategy on the scalars, scored on whole runs. Meta-gradients see only a few steps
//! ahead and so favour short steps; this sees the end of the budget.
//!
//! It is the exponential natural evolution strategy of Glasmachers, Schaul, Sun, Wierstra and
//! Schmidhuber (2010), with mirrored samples that share one seed.

use super::context::{Context, training_seed};
use super::generation::Generation;
use super::recipe::Stage;
use super::round::{MetaStep, Round, Unfinished};
use crate::linalg::{Blocks, Shape, exp, product};
use crate::optimizer::learned::{Model, Tensor};

/// The runs of one generation.
pub const POPULATION: usize = 12;
/// The spread of the samples at the start of the search and at its end, in sensitivities.
const SPREADS: (f64, f64) = (1.0, 0.35);
/// The same for the polish, which must not undo what the network has adapted to.
const POLISH_SPREADS: (f64, f64) = (0.18, 0.12);

/// One trained number outside the weight matrices.
struct Scalar {
    tensor: usize,
    index: usize,
    sensitivity: f64,
}

fn scalars(model: &Model) -> Vec<Scalar> {
    let of_tensor = |tensor| {
        let scalar = |(index, &sensitivity)| Scalar { tensor, index, sensitivity };
        Vec::from_iter(model.sensitivity(tensor).iter().enumerate().map(scalar))
    };
    let tensors = 0..model.tensors.len().min(Tensor::Readout as usize);
    tensors.flat_map(of_tensor).filter(|scalar| scalar.sensitivity > 0.0).collect()
}

fn shifted(model: &Model, scalars: &[Scalar], shift: &[f64]) -> Model {
    let mut model = model.clone();
    for (scalar, shift) in scalars.iter().zip(shift) {
        model.tensors[scalar.tensor][scalar.index] += scalar.sensitivity * shift;
    }
    model
}

/// The weight of each sample by its rank, as in the source. They add up to zero.
fn utilities(scores: &[f64]) -> Vec<f64> {
    let reward = |rank: usize| ((POPULATION as f64 / 2.0 + 1.0) / (rank + 1) as f64).ln().max(0.0);
    let total: f64 = (0..POPULATION).map(reward).sum();
    let rank =
        |k: usize| (0..POPULATION).filter(|&other| (scores[other], other) < (scores[k], k)).count();
    (0..POPULATION).map(|k| reward(rank(k)) / total - 1.0 / POPULATION as f64).collect()
}

pub fn round(
    context: &Context,
    round: &Round,
    Unfinished { current, memory }: &mut Unfinished,
) -> Vec<MetaStep> {
    let scalars = scalars(current);
    let count = scalars.len();
    if count == 0 {
        let loss = context.objective(current.clone(), training_seed(&mut context.rng("idle", 0)));
        return vec![MetaStep { loss: Some(loss), gradient_norm: None }; round.steps.len()];
    }
    // Samples are standard normal rows times this matrix.
    let square = Shape::matrix(count, count);
    let kept = memory.pop().filter(|kept| kept.shape() == square);
    let mut stretch = kept.unwrap_or_else(|| Blocks::identity(square));
    let (widest, narrowest) = if round.stage == Stage::Polish { POLISH_SPREADS } else { SPREADS };
    // The source's rate for the covariance, made about twice as quick for a search of few steps.
    let learning_rate = 1.5 * (3.0 + (count as f64).ln()) / (count as f64 + 3.0).powf(1.5);

    let meta_step = |step: usize| {
        let rng = &mut context.rng("search", round.first + step);
        let (seed, spread) =
            (training_seed(rng), widest * (narrowest / widest).powf(round.progress(step)));
        let moved = |sample: &[f64]| {
            let shift = product(&Blocks::from_slice(Shape::matrix(1, count), sample), &stretch);
            shifted(current, &scalars, &(shift * spread))
        };
        let generation = Generation::run((POPULATION / 2, count), rng, |_, sample| {
            context.objective(moved(sample), seed)
        });
        let (weights, samples) = (utilities(&generation.scores), &generation.samples);
        *current = moved(&generation.weighted_sum(&weights));
        let weighted = Blocks::from_fn(samples.shape(), |_, k, j| weights[k] * samples.row(k)[j]);
        stretch = product(
            &exp(0.5 * learning_rate, &product(samples.t(), &weighted).symmetrized()),
            &stretch,
        );
        let mut scores = generation.scores;
        scores.sort_by(f64::total_cmp);
        MetaStep { loss: Some(scores[POPULATION / 2]), gradient_norm: None }
    };
    let steps = round.steps.clone().map(meta_step).collect();
    *memory = vec![stretch];
    steps
}
