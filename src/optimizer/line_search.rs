//! The line search that the full-gradient methods share. Each of its trials costs an epoch.

use super::{Oracle, Stop};
use crate::manifold::{Point, Tangent};

/// The share of the predicted decrease that a step must bring.
const ARMIJO: f64 = 1e-4;
/// The rounding error of a loss, relative to its size.
const NOISE: f64 = 1e-14;
const MOST_TRIALS: usize = 30;

/// The full loss and gradient at the current point, which a method keeps between its steps.
pub struct Here {
    pub loss: f64,
    pub gradient: Tangent,
}

impl Here {
    /// What the last step left, or an evaluation if this is the first.
    pub fn resume(
        kept: &mut Option<Self>,
        oracle: &mut Oracle,
        point: &Point,
    ) -> Result<Self, Stop> {
        match kept.take() {
            Some(here) => Ok(here),
            None => oracle.full_gradient(point).map(|(loss, gradient)| Self { loss, gradient }),
        }
    }
}

/// A step that was taken.
pub struct Moved {
    pub rate: f64,
    pub previous: Point,
    /// The direction, transported to the new point.
    pub direction: Tangent,
    pub here: Here,
}

#[derive(Clone, Copy)]
struct Probe {
    rate: f64,
    loss: f64,
    /// The derivative of the loss along the line.
    slope: f64,
}

/// Moves `point` to R(−t·`direction`), for a t that meets the strong Wolfe conditions with the
/// given `curvature`. If the budget runs out first, the best t so far that decreases the loss will do.
///
/// Once losses differ only by rounding, the slope alone decides, as in Hager and Zhang (2005).
pub fn search(
    oracle: &mut Oracle,
    point: &mut Point,
    (here, direction): (&Here, &Tangent),
    mut rate: f64,
    curvature: f64,
) -> Result<Moved, Stop> {
    let manifold = oracle.manifold();
    let start = Probe { rate: 0.0, loss: here.loss, slope: -here.gradient.dot(direction) };
    let (mut low, mut high, mut best) = (start, None, None::<Moved>);
    let mut stop = Stop::Converged;
    for _ in 0..if start.slope < 0.0 { MOST_TRIALS } else { 0 } {
        let end = manifold.retract(point, -rate, direction);
        let Ok((loss, gradient)) = oracle.full_gradient(&end) else {
            stop = Stop::Budget;
            break;
        };
        let carried = manifold.transport(point, &end, direction.clone());
        let probe = Probe { rate, loss, slope: -gradient.dot(&carried) };
        let level = (loss - start.loss).abs() <= NOISE * start.loss.abs();
        let falls = loss < start.loss + ARMIJO * rate * start.slope
            || (level && probe.slope.abs() < -start.slope);
        let flat = probe.slope.abs() <= -curvature * start.slope;
        if falls && (flat || best.as_ref().is_none_or(|best| loss < best.here.loss)) {
            best = Some(Moved {
                rate,
                previous: end,
                direction: carried,
                here: Here { loss, gradient },
            });
            if flat {
                break;
            }
        }
        if falls && probe.slope < 0.0 {
            low = probe;
        } else {
            high = Some(probe);
        }
        rate = high.map_or_else(|| extrapolate(start, low), |high| interpolate(low, high));
    }
    let mut moved = best.ok_or(stop)?;
    oracle.record(moved.rate, direction);
    std::mem::swap(point, &mut moved.previous);
    Ok(moved)
}

/// Where the slope reaches zero if it goes on as it has, but at most twenty times as far.
fn extrapolate(start: Probe, last: Probe) -> f64 {
    let factor = start.slope / (start.slope - last.slope);
    last.rate * if factor > 0.0 { factor.clamp(1.1, 20.0) } else { 20.0 }
}

/// The minimum of the cubic through both probes, kept away from the ends.
fn interpolate(low: Probe, high: Probe) -> f64 {
    let width = high.rate - low.rate;
    let mix = low.slope + high.slope - 3.0 * (high.loss - low.loss) / width;
    let root = (mix * mix - low.slope * high.slope).sqrt();
    let fraction = 1.0 - (high.slope + root - mix) / (high.slope - low.slope + 2.0 * root);
    low.rate + width * if fraction.is_finite() { fraction.clamp(0.02, 0.9) } else { 0.1 }
}
