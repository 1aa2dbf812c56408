//! The first stage: large moves that a local search would not make. Each switches an addition on,
//! finds a step size to suit it, and is kept if whole runs end lower.

use rayon::prelude::*;

use super::context::{Context, training_seed};
use super::round::{MetaStep, Round};
use crate::optimizer::learned::controls::{
    FADE, KNOT, LEVEL, MAP_STRENGTH, MOMENTUM, NORMALIZATION, RIDGE, WINDOW, role,
};
use crate::optimizer::learned::{Addition, Model, Tensor};

/// New values for some controls.
const MOVES: [&[(usize, f64)]; 15] = [
    &[(FADE, 1.0), (NORMALIZATION, 1.0), (MOMENTUM, 1.5), (MAP_STRENGTH, 0.6)],
    &[(FADE, 1.0), (NORMALIZATION, 1.0), (RIDGE, -3.0)],
    &FRONT_LOADED,
    &[(MOMENTUM, 1.0)],
    &[(MAP_STRENGTH, 0.3)],
    &[(MAP_STRENGTH, -0.3)],
    &[(RIDGE, -1.5)],
    &[(NORMALIZATION, 0.5)],
    &[(WINDOW, -2.5)],
    &[(WINDOW, -1.2)],
    &[(MAP_STRENGTH, 0.8)],
    &[(MAP_STRENGTH, -0.8)],
    &[(RIDGE, -5.0)],
    &[(MOMENTUM, 2.3)],
    &[(MOMENTUM, 0.0)],
];

/// A whole descent in the first tenth of the run, and short steps from then on.
const FRONT_LOADED: [(usize, f64); 10] = {
    let (mut changes, mut knot) = ([(FADE, 1.0); 10], 0);
    while knot < 9 {
        changes[knot + 1] = (KNOT + knot, if knot < 3 { [0.8, 0.3, -1.5][knot] } else { -2.0 });
        knot += 1;
    }
    changes
};

/// About how many runs each move takes.
pub const USUAL_RUNS: f64 = 4.0;

/// The meta-steps of this stage.
pub const STEPS: usize = MOVES.len();

/// The additions that cost time in every step, and so stay out until a move shows their worth.
const COSTLY: [(Addition, usize, f64); 2] =
    [(Addition::FittedMap, MAP_STRENGTH, 0.0), (Addition::RightScaling, RIDGE, 3.0)];

pub fn round(context: &Context, round: &Round, model: &mut Model) -> Vec<MetaStep> {
    let seed = training_seed(&mut context.rng("select", 0));
    for (addition, control, neutral) in COSTLY {
        if model[Tensor::Controls][control] == neutral {
            model.architecture.additions.remove(&addition);
        }
    }
    let mut best = context.objective(model.clone(), seed);
    let mut steps = Vec::new();
    for changes in &MOVES[round.steps.clone()] {
        let mut moved = model.clone();
        for &(control, value) in *changes {
            let addition = role(control).0;
            let unfitted = addition == Addition::FittedMap && model.map_basis.norm() == 0.0;
            if context.architecture.has(addition) && !unfitted {
                moved.architecture.additions.insert(addition);
                moved[Tensor::Controls][control] = value;
                if control == FADE {
                    moved[Tensor::Controls][KNOT..].fill(0.0);
                }
            }
        }
        if moved != *model {
            let (objective, candidate) = with_best_level(context, &moved, seed);
            if objective < best {
                (best, *model) = (objective, candidate);
            }
        }
        steps.push(MetaStep { loss: Some(best), gradient_norm: None });
    }
    steps
}

/// Walks along a grid of step sizes for as long as that helps.
fn with_best_level(context: &Context, model: &Model, seed: u64) -> (f64, Model) {
    const GRID: f64 = 0.8;
    let at = |notch: i32| {
        let mut model = model.clone();
        model[Tensor::Controls][LEVEL] += GRID * f64::from(notch);
        model
    };
    let mut scored: Vec<(f64, i32)> = Vec::new();
    let mut next = [0, -1];
    for _ in 0..4 {
        scored
            .par_extend(next.par_iter().map(|&notch| (context.objective(at(notch), seed), notch)));
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (best, tried) = (scored[0].1, |notch| scored.iter().any(|entry| entry.1 == notch));
        match (tried(best - 1), tried(best + 1)) {
            (true, true) => break,
            (false, _) => next = [best - 1, best - 2],
            (_, false) => next = [best + 1, best + 2],
        }
    }
    (scored[0].0, at(scored[0].1))
}
