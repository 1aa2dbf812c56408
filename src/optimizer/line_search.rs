//! The line search that the full-gradient methods share. Each of its trials costs an epoch.

use super::{MinBudget, Oracle, Settings, Stop};
use crate::manifold::{Geometry, Point, Tangent};

/// The share of the predicted decrease that a step must bring.
const ARMIJO: f64 = 1e-4;
/// A search fails after this many trials.
const MAX_TRIALS: usize = 30;
/// From this trial on, a step that decreases the loss will do, flat or not. The next direction is
/// a better use of an epoch than a more exact minimum along this one.
const PATIENT_TRIALS: usize = 3;
/// A trial is at most this many times as far out as the last. Losses such as a distance on SPD are
/// flat for long and then grow exponentially, so a bolder leap costs more trials than it saves.
const MAX_GROWTH: f64 = 10.0;
/// Likewise, no first trial moves the entries of a curved manifold's tangent by more than this,
/// in root mean square.
const MAX_FIRST_MOVE: f64 = 2.0;

/// The rounding error of a loss, relative to its size.
pub(super) fn loss_noise(oracle: &Oracle) -> f64 {
    /// The units in the last place that a sum of many terms loses.
    const UNITS: f64 = 45.0;
    UNITS * oracle.precision().epsilon()
}

/// A first gradient and one trial.
pub(super) fn min_budget(_: &Settings, _: f64) -> MinBudget {
    MinBudget::step(2.0)
}

/// The full loss and gradient at a point, which a method keeps between its steps.
pub struct Evaluated {
    pub loss: f64,
    pub gradient: Tangent,
}

impl Evaluated {
    pub fn at(oracle: &mut Oracle, point: &Point) -> Result<Self, Stop> {
        oracle.full_gradient(point).map(|(loss, gradient)| Self { loss, gradient })
    }

    /// What the last step left, or an evaluation if this is the first.
    pub fn resume(
        kept: &mut Option<Self>,
        oracle: &mut Oracle,
        point: &Point,
    ) -> Result<Self, Stop> {
        kept.take().map_or_else(|| Self::at(oracle, point), Ok)
    }
}

/// A step that was taken.
pub struct Step {
    pub rate: f64,
    pub previous: Point,
    /// The direction, transported to the new point.
    pub direction: Tangent,
    pub end: Evaluated,
}

#[derive(Clone, Copy)]
struct Probe {
    rate: f64,
    loss: f64,
    /// The derivative of the loss along the line.
    slope: f64,
}

/// Moves `point` to R(−t·`direction`), for a t that meets the strong Wolfe conditions with the
/// given `curvature`, or else for the best t of a few that decreases the loss.
///
/// Once losses differ only by rounding, the slope alone decides, as in Hager and Zhang (2005).
pub fn search(
    oracle: &mut Oracle,
    point: &mut Point,
    (from, direction): (&Evaluated, &Tangent),
    guess: f64,
    curvature: f64,
) -> Result<Step, Stop> {
    let (manifold, noise) = (oracle.manifold(), loss_noise(oracle));
    let start = Probe { rate: 0.0, loss: from.loss, slope: -from.gradient.dot(direction) };
    if start.slope >= 0.0 {
        return Err(Stop::Converged);
    }
    let mut rate = match manifold.geometry() {
        Geometry::Euclidean => guess,
        _ => guess.min(MAX_FIRST_MOVE * (direction.len() as f64).sqrt() / direction.norm()),
    };
    let (mut low, mut high, mut best) = (start, None, None::<Step>);
    let mut stop = Stop::LineSearchFailed;
    let promised = -start.slope * rate;
    for trial in 1..=MAX_TRIALS {
        let next = manifold.retract(point, -rate, direction);
        let end = match Evaluated::at(oracle, &next) {
            Ok(end) => end,
            // A search that the budget cuts short has failed only if the run never moved.
            Err(Stop::Budget) if trial > 1 && oracle.steps() == 0 => break,
            Err(Stop::Budget) => {
                stop = Stop::Budget;
                break;
            }
            Err(other) => return Err(other),
        };
        let carried = manifold.transport_along(point, &next, direction.clone());
        let probe = Probe { rate, loss: end.loss, slope: -end.gradient.dot(&carried) };
        let is_level = (probe.loss - start.loss).abs() <= noise * start.loss.abs();
        let falls = probe.loss < start.loss + ARMIJO * rate * start.slope
            || (is_level && probe.slope.abs() < -start.slope);
        let is_flat = probe.slope.abs() <= -curvature * start.slope;
        if falls && (is_flat || best.as_ref().is_none_or(|best| probe.loss < best.end.loss)) {
            best = Some(Step { rate, previous: next, direction: carried, end });
        }
        let is_steep = high.is_none() && probe.slope <= start.slope * STILL_STEEP;
        if (falls && is_flat) || (trial >= PATIENT_TRIALS && best.is_some() && !(falls && is_steep))
        {
            break;
        }
        if falls && probe.slope < 0.0 {
            low = probe;
        } else {
            high = Some(probe);
        }
        rate = high.map_or_else(|| extrapolate(start, low), |high| interpolate(low, high));
    }
    let Some(mut step) = best else {
        let is_rounding = is_rounding(noise, promised, start.loss, direction.norm() * guess);
        return Err(if is_rounding && stop != Stop::Budget { Stop::Converged } else { stop });
    };
    oracle.record(step.rate, direction);
    std::mem::swap(point, &mut step.previous);
    Ok(step)
}

/// While a trial keeps this share of the first slope, it is far too short to settle for.
const STILL_STEEP: f64 = 0.9;

/// Whether a step is too small to show in the loss: by the decrease that it promised, or, as a loss
/// near zero has lost its digits to cancellation, by its length.
fn is_rounding(noise: f64, promised: f64, loss: f64, length: f64) -> bool {
    /// A sum of many terms errs by more than its last digit.
    const MARGIN: f64 = 1e3;
    promised <= MARGIN * noise * loss.abs() || length * length <= MARGIN * noise
}

/// Where the slope reaches zero if it goes on as it has.
fn extrapolate(start: Probe, last: Probe) -> f64 {
    const MIN_GROWTH: f64 = 1.1;
    let factor = start.slope / (start.slope - last.slope);
    last.rate * if factor > 0.0 { factor.clamp(MIN_GROWTH, MAX_GROWTH) } else { MAX_GROWTH }
}

/// The minimum of the cubic through both probes, kept away from the ends. Where the loss has risen,
/// a cubic overrates a wall that grows faster than it can, so the parabola's minimum counts for
/// half if it is nearer, as in Moré and Thuente (1994).
fn interpolate(low: Probe, high: Probe) -> f64 {
    /// The shares of the bracket within which the next trial stays.
    const INSIDE: (f64, f64) = (0.02, 0.9);
    /// The share to try if the far end is not finite.
    const BLIND: f64 = 0.1;
    let (width, rise) = (high.rate - low.rate, high.loss - low.loss);
    let mix = low.slope + high.slope - 3.0 * rise / width;
    let root = (mix * mix - low.slope * high.slope).sqrt();
    let cubic = 1.0 - (high.slope + root - mix) / (high.slope - low.slope + 2.0 * root);
    let parabola = 0.5 * low.slope * width / (low.slope * width - rise);
    let share = if rise > 0.0 && parabola < cubic { 0.5 * (cubic + parabola) } else { cubic };
    low.rate + width * if share.is_finite() { share.clamp(INSIDE.0, INSIDE.1) } else { BLIND }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probe(rate: f64, f: impl Fn(f64) -> (f64, f64)) -> Probe {
        let (loss, slope) = f(rate);
        Probe { rate, loss, slope }
    }

    #[test]
    fn interpolation_is_exact_for_a_parabola_and_for_a_falling_cubic() {
        let parabola = |t: f64| ((t - 0.7).powi(2), 2.0 * (t - 0.7));
        assert!((interpolate(probe(0.1, parabola), probe(5.0, parabola)) - 0.7).abs() < 1e-14);
        let cubic = |t: f64| (t.powi(3) - 3.0 * t, 3.0 * t * t - 3.0);
        assert!((interpolate(probe(0.0, cubic), probe(1.5, cubic)) - 1.0).abs() < 1e-14);
    }

    #[test]
    fn interpolation_backs_far_off_a_wall_or_a_nan() {
        let wall = |t: f64| (t.exp() - 2.0 * t, t.exp() - 2.0);
        assert!(interpolate(probe(0.0, wall), probe(20.0, wall)) < 7.0);
        assert_eq!(interpolate(probe(0.0, wall), probe(10.0, |_| (f64::NAN, f64::NAN))), 1.0);
    }
}
