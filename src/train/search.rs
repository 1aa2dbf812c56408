//! An evolution strategy on the scalars, scored on whole runs. Meta-gradients see only a few steps
//! ahead and so favour short steps; this sees the end of the budget.
//!
//! It is the exponential natural evolution strategy of Glasmachers, Schaul, Sun, Wierstra and
//! Schmidhuber (2010), with mirrored samples that share one seed.

use rayon::prelude::*;

use super::context::{Context, held_apart};
use super::{MetaStep, Round, Stage, Unfinished};
use crate::linalg::{Blocks, Shape, exp, product};
use crate::optimizer::learned::{Addition, Model, Tensor, controls};

/// The runs of one generation.
pub const POPULATION: usize = 12;

/// A scalar's tensor, its place there, and its sensitivity.
type Scalar = (usize, usize, f64);

fn scalars(model: &Model) -> Vec<Scalar> {
    let tensors = 0..model.tensors.len().min(Tensor::Readout as usize);
    let of_tensor = |tensor| {
        Vec::from_iter(model.sensitivity(tensor).iter().enumerate().map(|(k, &s)| (tensor, k, s)))
    };
    tensors.flat_map(of_tensor).filter(|scalar| scalar.2 > 0.0).collect()
}

fn shifted(model: &Model, scalars: &[Scalar], shift: &[f64]) -> Model {
    let mut model = model.clone();
    for (&(tensor, index, sensitivity), shift) in scalars.iter().zip(shift) {
        model.tensors[tensor][index] += sensitivity * shift;
    }
    model
}

pub fn round(
    context: &Context,
    round: &Round,
    Unfinished { current, memory }: &mut Unfinished,
) -> Vec<MetaStep> {
    let scalars = scalars(current);
    let count = scalars.len();
    let objective = if round.stage == Stage::Sprint { Context::lag } else { Context::objective };
    let as_it_is = || objective(context, current.clone(), held_apart(&mut context.rng("idle", 0)));
    if count == 0 || (round.stage == Stage::Sprint && as_it_is() == 0.0) {
        return vec![MetaStep { loss: Some(as_it_is()), gradient_norm: None }; round.steps.len()];
    }
    let square = Shape::matrix(count, count);
    // Samples are standard normal rows times this matrix.
    let mut stretch = memory
        .pop()
        .filter(|kept| kept.shape() == square)
        .unwrap_or_else(|| Blocks::identity(square));
    let (widest, narrowest): (f64, f64) = match round.stage {
        Stage::Polish => (0.18, 0.12),
        Stage::Sprint => (1.0, 0.5),
        _ => (1.0, 0.35),
    };
    let learning_rate = 1.5 * (3.0 + (count as f64).ln()) / (count as f64 + 3.0).powf(1.5);
    let rewards = (0..POPULATION)
        .map(|rank| ((POPULATION as f64 / 2.0 + 1.0) / (rank + 1) as f64).ln().max(0.0));
    let total: f64 = rewards.clone().sum();
    let utilities: Vec<f64> =
        rewards.map(|reward| reward / total - 1.0 / POPULATION as f64).collect();

    let generation = |step: usize| {
        let rng = &mut context.rng("search", round.first + step);
        let (seed, half) =
            (held_apart(rng), Blocks::<f64>::gaussian(Shape::matrix(POPULATION / 2, count), rng));
        let normal = Blocks::from_fn(Shape::matrix(POPULATION, count), |_, k, j| {
            half.row(k / 2)[j] * if k % 2 == 0 { 1.0 } else { -1.0 }
        });
        let shifts =
            product(&normal, &stretch) * (widest * (narrowest / widest).powf(round.progress(step)));
        let score = |k| (objective(context, shifted(current, &scalars, shifts.row(k)), seed), k);
        let mut scored: Vec<(f64, usize)> = (0..POPULATION).into_par_iter().map(score).collect();
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut weights = Blocks::zeros(Shape::matrix(1, POPULATION));
        scored.iter().zip(&utilities).for_each(|(&(_, k), &utility)| weights[k] = utility);
        let weighted = Blocks::from_fn(normal.shape(), |_, k, j| weights[k] * normal.row(k)[j]);
        *current = shifted(current, &scalars, &product(&weights, &shifts));
        stretch = product(
            &exp(0.5 * learning_rate, &product(normal.t(), &weighted).symmetrized()),
            &stretch,
        );
        MetaStep { loss: Some(scored[POPULATION / 2].0), gradient_norm: None }
    };
    let steps = round.steps.clone().map(generation).collect();
    *memory = vec![stretch];
    if round.stage == Stage::Sprint {
        *current = with_best_late_steps(context, current);
    }
    steps
}

/// A sprint does not see the rest of the run, so the step sizes there are scaled to suit it.
fn with_best_late_steps(context: &Context, model: &Model) -> Model {
    let early = context.early_step().unwrap_or(0) as f64 / context.horizon as f64;
    let late = controls::KNOT + controls::KNOTS.partition_point(|&knot| knot < early) + 1;
    let seed = held_apart(&mut context.rng("late steps", 0));
    let scored = [0.0, 1.0, 2.0, -1.0].into_par_iter().map(|shift| {
        let mut model = model.clone();
        if model.architecture.has(Addition::Schedule) {
            model[Tensor::Controls][late..].iter_mut().for_each(|knot| *knot += shift);
        }
        (context.objective(model.clone(), seed), model)
    });
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map_or_else(|| model.clone(), |best| best.1)
}
