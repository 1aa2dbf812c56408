//! The trained scalars outside the network. Each is an index into one vector.

use super::{Addition, Clock};

/// The logarithm of the step size, relative to the tuned RSGD's.
pub const LEVEL: usize = 0;
/// The power of (1 − progress) in the step size.
pub const FADE: usize = 1;
/// The power of the progress in the step size.
pub const SLOPE: usize = 2;
/// The logit of the momentum at the middle of the budget.
pub const MOMENTUM: usize = 3;
/// How that logit changes with the logarithm of the progress.
pub const MOMENTUM_SLOPE: usize = 4;
/// The share of the newest direction that bypasses the momentum.
pub const BYPASS: usize = 5;
/// 0 keeps the gradient's length, and 1 gives every direction the same length.
pub const NORMALIZATION: usize = 6;
/// The power of the eigenvalue ratios in the fitted map. A negative one amplifies.
pub const MAP_STRENGTH: usize = 7;
/// The logarithm of the ridge in the right scaling, where the mean eigenvalue is 1.
pub const RIDGE: usize = 8;
/// The logit of the rate at which the right scaling's moment forgets.
pub const MOMENT_RATE: usize = 9;
/// The logarithm of the averaging window at the end, as a share of the budget.
pub const WINDOW: usize = 10;
/// The power of the progress in that window.
pub const WINDOW_SLOPE: usize = 11;
/// The logarithm of the longest step.
pub const CAP: usize = 12;
/// How the logarithm of the step size changes from the start of an epoch to its end.
pub const PHASE: usize = 13;
/// The first of the step size's logarithms at the [`KNOTS`].
pub const KNOT: usize = 14;

/// The progress at which the schedule has a value of its own. It is linear between them.
pub const KNOTS: [f64; 9] = [0.0, 0.03, 0.07, 0.13, 0.22, 0.35, 0.52, 0.75, 1.0];

/// The number of controls.
pub const COUNT: usize = KNOT + KNOTS.len();

/// The addition that a control belongs to, and a change of it that matters but does not wreck a run.
pub fn role(control: usize) -> (Addition, f64) {
    match control {
        LEVEL => (Addition::PositiveStep, 0.3),
        FADE => (Addition::Schedule, 0.2),
        SLOPE => (Addition::Schedule, 0.2),
        MOMENTUM => (Addition::Momentum, 0.5),
        MOMENTUM_SLOPE => (Addition::Momentum, 0.3),
        BYPASS => (Addition::Momentum, 0.12),
        NORMALIZATION => (Addition::Normalization, 0.12),
        MAP_STRENGTH => (Addition::FittedMap, 0.08),
        RIDGE => (Addition::RightScaling, 0.8),
        MOMENT_RATE => (Addition::RightScaling, 0.7),
        WINDOW => (Addition::Averaging, 0.5),
        WINDOW_SLOPE => (Addition::Averaging, 0.5),
        PHASE => (Addition::Schedule, 0.3),
        CAP => (Addition::StepCap, 0.3),
        _ => (Addition::Schedule, 0.22),
    }
}

/// The logarithm of the progress, centred on the middle of the budget and finite at its start.
pub fn log_progress(progress: f64) -> f64 {
    ((progress + 0.03) / 0.53).ln()
}

/// The logarithm of the step size, as controls and their coefficients.
pub fn schedule(Clock { progress, horizon, epochs }: Clock) -> [(usize, f64); 6] {
    let after = KNOTS.partition_point(|&knot| knot <= progress).clamp(1, KNOTS.len() - 1);
    let share = (progress - KNOTS[after - 1]) / (KNOTS[after] - KNOTS[after - 1]);
    [
        (LEVEL, 1.0),
        (FADE, (1.0 - progress).max(0.5 / horizon).ln()),
        (SLOPE, log_progress(progress)),
        (PHASE, epochs.fract() - 0.5),
        (KNOT + after - 1, 1.0 - share),
        (KNOT + after, share),
    ]
}
