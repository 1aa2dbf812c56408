//! Tests of a task's gradient against its loss, and of its Hessian against its gradient.

use super::Task;
use crate::linalg::{Blocks, rng};
use crate::manifold::{Point, Tangent};
use crate::{Error, Result};

/// The lengths of the steps, each a tenth of the last.
const STEPS: [f64; 5] = [1e-2, 1e-3, 1e-4, 1e-5, 1e-6];

/// The relative error that the best central difference is well within.
const TOLERANCE: f64 = 1e-6;

/// Checks a task's gradients on a small batch, near its start, along a random tangent v.
///
/// If g is the gradient, the Taylor error |f(R(tv)) − f − t⟨g, v⟩| falls as t², and the central
/// difference of f meets ⟨g, v⟩. The loss, the Riemannian gradient and the Euclidean gradient must
/// also agree with one another. The error says which of these fails.
pub fn check_gradient(task: &dyn Task, seed: u64) -> Result<()> {
    let (manifold, Probe { point, direction, batch, .. }) =
        (task.manifold(), Probe::new(task, seed));
    let (loss, gradient) = task.gradient(&point, &batch);
    let (slope, size) = (gradient.dot(&direction), gradient.norm());
    let along = |t: f64| task.loss(&manifold.retract(&point, t, &direction), &batch);

    let order = order(STEPS.map(|t| along(t) - loss - t * slope), loss);
    let central = STEPS.map(|t| ((along(t) - along(-t)) / (2.0 * t) - slope).abs());
    let (other_loss, euclidean) = task.euclidean_gradient(&point, &batch);
    let checks = [
        (
            close((other_loss - loss).abs() + (along(0.0) - loss).abs(), loss.abs()),
            "`loss`, `gradient` and `euclidean_gradient` give different losses".to_owned(),
        ),
        (order > 1.8, format!("the Taylor error falls as t^{order:.2}, not as t²")),
        (
            central.iter().any(|&error| close(error, size)),
            format!("central differences do not meet the gradient's slope, {slope:e}"),
        ),
        (
            close((manifold.project(&point, gradient.clone()) - &gradient).norm(), size),
            "the gradient is not a tangent".to_owned(),
        ),
        (
            close((manifold.gradient(&point, euclidean) - &gradient).norm(), size),
            "the Euclidean gradient does not give the Riemannian one".to_owned(),
        ),
    ];
    first_fault(checks)
}

/// Checks a task's own Hessian H, if it has one, where [`check_gradient`] checks its gradient g.
///
/// With T the transport back to the point, the Taylor error ‖T g(R(tv)) − g − tHv‖ falls as t², for
/// any retraction, and the central difference of g meets Hv. H must also be symmetric and give
/// tangents. The error says which of these fails.
pub fn check_hessian(task: &dyn Task, seed: u64) -> Result<()> {
    let (manifold, Probe { point, direction, other, batch }) =
        (task.manifold(), Probe::new(task, seed));
    let Some(hessian) = task.hessian(&point, &batch) else { return Ok(()) };
    let (image, other_image) = (hessian(&direction), hessian(&other));
    let along = |t: f64| {
        let beside = manifold.retract(&point, t, &direction);
        manifold.transport(&beside, &point, task.gradient(&beside, &batch).1)
    };
    let gradient = along(0.0);
    let size = image.norm() + other_image.norm() + gradient.norm();
    let order = order(STEPS.map(|t| (along(t) - &gradient).plus(-t, &image).norm()), size);
    let central = STEPS.map(|t| ((along(t) - &along(-t)) * (0.5 / t) - &image).norm());
    first_fault([
        (
            close((manifold.project(&point, image.clone()) - &image).norm(), size),
            "the Hessian does not give a tangent".to_owned(),
        ),
        (order > 1.8, format!("the gradient's Taylor error falls as t^{order:.2}, not as t²")),
        (
            central.iter().any(|&error| close(error, size)),
            "central differences of the gradient do not meet the Hessian".to_owned(),
        ),
        (
            close((image.dot(&other) - other_image.dot(&direction)).abs(), size),
            "the Hessian is not symmetric".to_owned(),
        ),
    ])
}

/// Where a check is made: a point, two unit tangents there, and a batch.
struct Probe {
    point: Point,
    direction: Tangent,
    other: Tangent,
    batch: Vec<usize>,
}

impl Probe {
    fn new(task: &dyn Task, seed: u64) -> Self {
        /// Starts are often special points, such as I, where a wrong formula may still be right.
        const FROM_START: f64 = 0.3;
        const MAX_BATCH_SIZE: usize = 40;
        let (manifold, rng) = (task.manifold(), &mut rng(seed, "gradient check"));
        let start = task.start(rng);
        let mut unit_tangent = |point: &Point| {
            let tangent = manifold.project(point, Blocks::gaussian(manifold.tangent_shape(), rng));
            let length = tangent.norm();
            tangent * length.recip()
        };
        let point = manifold.retract(&start, FROM_START, &unit_tangent(&start));
        let batch = (0..task.sampling().count()).rev().step_by(2).take(MAX_BATCH_SIZE).collect();
        Self { direction: unit_tangent(&point), other: unit_tangent(&point), point, batch }
    }
}

/// The steepest power of t by which `errors` fall over [`STEPS`]. It is infinite if even the first
/// is only the rounding error of a value of this size.
fn order(errors: [f64; STEPS.len()], size: f64) -> f64 {
    if errors[0].abs() <= 1e-12 * size.abs() {
        return f64::INFINITY;
    }
    errors.windows(2).map(|pair| (pair[0] / pair[1]).abs().log10()).fold(0.0, f64::max)
}

fn close(error: f64, scale: f64) -> bool {
    error <= TOLERANCE * scale
}

fn first_fault<const N: usize>(checks: [(bool, String); N]) -> Result<()> {
    let fault = checks.into_iter().find(|(holds, _)| !holds);
    fault.map_or(Ok(()), |(_, fault)| Err(Error::input(fault)))
}
