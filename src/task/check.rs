//! A test of a task's gradient against its loss.

use super::Task;
use crate::linalg::{Blocks, rng};
use crate::{Error, Result};

/// Checks a task's gradients on a small batch, near its start, along a random tangent v.
///
/// If g is the gradient, the Taylor error |f(R(tv)) − f − t⟨g, v⟩| falls as t², and the central
/// difference of f meets ⟨g, v⟩. The loss, the Riemannian gradient and the Euclidean gradient must
/// also agree with one another. The error says which of these fails.
pub fn check_gradient(task: &dyn Task, seed: u64) -> Result<()> {
    const TOLERANCE: f64 = 1e-6;
    let (manifold, rng) = (task.manifold(), &mut rng(seed, "gradient check"));
    let start = task.start(rng);
    let mut unit_tangent = |point| {
        let tangent = manifold.project(point, Blocks::gaussian(manifold.tangent_shape(), rng));
        let length = tangent.norm();
        tangent * length.recip()
    };
    // Starts are often special points, such as I, where a wrong formula may still be right.
    let point = manifold.retract(&start, 0.3, &unit_tangent(&start));
    let direction = unit_tangent(&point);
    let batch: Vec<usize> = (0..task.sampling().count()).rev().step_by(2).take(40).collect();
    let (loss, gradient) = task.gradient(&point, &batch);
    let (slope, size) = (gradient.dot(&direction), gradient.norm());
    let along = |t: f64| task.loss(&manifold.retract(&point, t, &direction), &batch);

    let steps = [1e-2, 1e-3, 1e-4, 1e-5, 1e-6];
    let taylor = steps.map(|t| (along(t) - loss - t * slope).abs());
    let order = taylor.windows(2).map(|pair| (pair[0] / pair[1]).log10()).fold(0.0, f64::max);
    let linear = taylor[0] <= 1e-12 * loss.abs();
    let central = steps.map(|t| ((along(t) - along(-t)) / (2.0 * t) - slope).abs());
    let (other_loss, euclidean) = task.euclidean_gradient(&point, &batch);
    let close = |error: f64, scale: f64| error <= TOLERANCE * scale;
    let checks = [
        (
            close((other_loss - loss).abs() + (along(0.0) - loss).abs(), loss.abs()),
            "`loss`, `gradient` and `euclidean_gradient` give different losses".to_owned(),
        ),
        (order > 1.8 || linear, format!("the Taylor error falls as t^{order:.2}, not as t²")),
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
    checks
        .into_iter()
        .find(|(holds, _)| !holds)
        .map_or(Ok(()), |(_, fault)| Err(Error::input(fault)))
}
