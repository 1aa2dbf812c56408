//! What single precision does to a task, as measured beside double precision.

use super::Task;
use crate::linalg::{Blocks, Precision, rng};
use crate::manifold::Point;

/// The samples on which the two are compared.
const SAMPLES: usize = 128;

fn spread_batch(task: &dyn Task) -> Vec<usize> {
    let count = task.sampling().count();
    (0..count).step_by(count.div_ceil(SAMPLES).max(1)).collect()
}

/// How single precision changes the gradient at a task's start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Not at all: the task has no products that it would speed up.
    None,
    /// By rounding.
    Rounding,
    /// By more, as the data is beyond its range or needs more digits.
    Harm,
}

impl Effect {
    pub fn on(task: &dyn Task) -> Self {
        /// The share by which rounding may change a gradient.
        const MAX_CHANGE: f64 = 1e-3;
        let (point, batch) = (task.start(&mut rng(0, "precision")), spread_batch(task));
        let [(loss, exact), (rough_loss, rough)] = [Precision::F64, Precision::F32]
            .map(|precision| precision.apply(|| task.gradient(&point, &batch)));
        // At a start that is nearly optimal, a gradient is small beside what rounding does to it.
        let scale = exact.norm().max(loss.abs());
        match (rough - &exact).norm() {
            0.0 if rough_loss == loss => Self::None,
            change if change <= MAX_CHANGE * scale && rough_loss.is_finite() => Self::Rounding,
            _ => Self::Harm,
        }
    }
}

/// The least difference of losses near `point` that an optimizer can see in single precision.
pub fn resolution(task: &dyn Task, point: &Point) -> f64 {
    loss_and_resolution(task, point).1
}

/// The gap at which rounding stalls a run near an `optimum`.
///
/// Gradients still lead on where losses no longer differ. With a relative error ρ in them, a run
/// ends about ρ from the optimum, which raises the loss by ρ² times the condition number.
pub fn floor(task: &dyn Task, optimum: &Point) -> f64 {
    /// The condition number that is allowed for.
    const CONDITION: f64 = 1e3;
    let (loss, resolution) = loss_and_resolution(task, optimum);
    resolution * (CONDITION * resolution / loss.abs()).min(1.0)
}

fn loss_and_resolution(task: &dyn Task, point: &Point) -> (f64, f64) {
    /// One measurement may happen to be small, and a difference has the errors of two losses.
    const MARGIN: f64 = 8.0;
    let (batch, manifold) = (spread_batch(task), task.manifold());
    let exact = task.loss(point, &batch);
    // A step of no length rounds the point as every step does.
    let rounded = || manifold.retract(point, 0.0, &Blocks::zeros(manifold.tangent_shape()));
    let rough = Precision::F32.apply(|| task.loss(&rounded(), &batch));
    (exact, MARGIN * (rough - exact).abs().max(Precision::F32.epsilon() * exact.abs()))
}
