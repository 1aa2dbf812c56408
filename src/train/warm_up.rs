//! The untrained optimizer, set up from the tuned RSGD.

use std::ops::ControlFlow;

use super::context::{Context, training_seed};
use crate::linalg::{Blocks, Eigen, Shape, add_product};
use crate::optimizer::learned::{Addition, Architecture, Model, NetworkKind, Tensor, controls};
use crate::optimizer::{Schedule, Settings, rsgd};

/// The steps over which gradients are collected.
const STEPS: usize = 200;
/// The directions that the fitted map rescales.
const MAP_RANK: usize = 64;
/// The map comes from a d×d matrix, so beyond this many rows it is left out.
const MAX_ROWS: usize = 4096;

/// A model that steps like the teacher, with or without its network.
pub fn first_model(context: &Context, with_network: bool) -> Model {
    let network = if with_network { context.architecture.network } else { NetworkKind::None };
    let mut architecture = Architecture { network, ..context.architecture.clone() };
    let rows = architecture.shape.rows;
    if !(2..=MAX_ROWS).contains(&rows) {
        architecture.additions.remove(&Addition::FittedMap);
    }
    let mut model = Model::new(architecture, &mut context.rng("weights", 0));
    let (typical_rms, spread) = watch_teacher(context, model.architecture.has(Addition::FittedMap));
    (model.horizon, model.typical_rms) = (context.horizon as f64, typical_rms);
    if let Some(spread) = spread.filter(|spread| spread.is_finite() && spread.norm() > 0.0) {
        let (eigen, rank) = (Eigen::of(&spread), MAP_RANK.min(rows - 1));
        let value = |k: usize| eigen.values[rows - 1 - k].max(1e-12 * eigen.values[rows - 1]);
        model.map_basis = eigen.leading(rank).transposed();
        model.map_spectrum =
            Blocks::from_fn(Shape::matrix(1, rank), |_, _, k| (value(rank) / value(k)).ln());
    }
    if model.architecture.has(Addition::WarmStart) {
        model.base_rate = context.teacher.rate(context.horizon / 2, 0.5);
        // A scheme on its own has to learn the schedule, which is what it is there to show.
        if context.recipe.scheme.is_none() && model.architecture.has(Addition::Schedule) {
            follow_schedule(&mut model, context.teacher);
        }
        if let Some(window) =
            context.teacher.get("window").filter(|_| context.recipe.scheme.is_none())
        {
            // An exponential average has the mean age of a plain one that is twice as long.
            model[Tensor::Controls][controls::WINDOW] = (0.5 * window).max(f64::EPSILON).ln();
        }
    }
    model
}

/// The RMS of a first gradient and, if wanted, Σ ggᵀ/‖g‖² over the teacher's runs.
fn watch_teacher(context: &Context, with_spread: bool) -> (f64, Option<Blocks>) {
    let (method, shape, rng) = (rsgd(), context.architecture.shape, &mut context.rng("warm-up", 0));
    let mut spread = with_spread.then(|| Blocks::zeros(Shape::matrix(shape.rows, shape.rows)));
    let (mut first_norms, mut seen) = (Vec::new(), 0);
    while seen < STEPS {
        context.run(&method, context.teacher, training_seed(rng)).0.watch(|run| {
            run.oracle.watching = true;
            seen += 1;
            if let Some((_, gradient)) =
                run.oracle.last_step.take().filter(|(_, g)| g.norm().is_normal())
            {
                if run.steps() == 1 {
                    first_norms.push(gradient.norm());
                }
                if let Some(spread) = &mut spread {
                    add_product(spread, gradient.dot(&gradient).recip(), &gradient, gradient.t());
                }
            }
            if seen < STEPS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    }
    let mean_norm = first_norms.iter().sum::<f64>() / first_norms.len() as f64;
    (
        Some(mean_norm / (shape.size() as f64).sqrt()).filter(|rms| rms.is_normal()).unwrap_or(1.0),
        spread,
    )
}

/// Sets the step size to the teacher's at each knot.
fn follow_schedule(model: &mut Model, teacher: &Settings) {
    let horizon = model.horizon;
    let rate = |progress: f64| teacher.rate((progress * horizon) as u64, progress);
    model.base_rate = rate(0.0);
    let values = &mut model[Tensor::Controls];
    if teacher.schedule == Some(Schedule::Linear) {
        values[controls::FADE] = 1.0;
    } else {
        for (value, knot) in values[controls::KNOT..].iter_mut().zip(controls::KNOTS) {
            *value = (rate(knot) / rate(0.0)).ln();
        }
    }
}
