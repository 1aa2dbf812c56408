//! Timing a run more often than it is evaluated: in a batch if it is brief, and again under `repeats`.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::machine::calibrate;
use super::monitor::{Monitor, Phase};
use super::records::Ready;
use super::stats::median;
use crate::run::Arena;
use crate::{Result, guarded};

/// A run that is briefer than this many seconds is timed in a batch that is not. Below that, one
/// run's time says more about the CPU's caches than about the code.
const BATCH_SECONDS: f64 = 1e-3;
/// The most runs in a batch, since what happens off the clock takes time too.
const MAX_BATCH: usize = 1000;
/// Repeats are spread over a second each, up to this many.
const MAX_SPAN_SECONDS: usize = 10;

/// The fastest timing of a run so far.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    /// The seconds of one run.
    pub seconds: f64,
    /// The seconds of the calibration workload.
    pub calibration: f64,
    /// The runs that were timed together.
    pub runs: usize,
}

impl Timing {
    /// Slower than any run.
    pub const NONE: Self = Self { seconds: f64::INFINITY, calibration: f64::INFINITY, runs: 1 };

    /// The timing of a run that has just taken `seconds`. If that is brief, a batch decides.
    pub fn after(arena: &Arena, ready: &Ready, seed: u64, seconds: f64, calibration: f64) -> Self {
        let (instances, mut all) = (arena.tasks.len(), vec![seconds]);
        let mut fastest = seconds;
        while fastest * ((all.len() * instances) as f64) < BATCH_SECONDS && all.len() < MAX_BATCH {
            let seconds = time(arena, ready, seed);
            fastest = fastest.min(seconds);
            all.push(seconds);
        }
        Self { runs: all.len() * instances, seconds: median(all).unwrap_or(seconds), calibration }
    }

    /// The faster of two.
    pub fn min(self, other: Self) -> Self {
        let faster = if other.seconds < self.seconds { other } else { self };
        Self { calibration: self.calibration.min(other.calibration), ..faster }
    }
}

/// The mean seconds of a run on each instance, which is not evaluated.
fn time(arena: &Arena, ready: &Ready, seed: u64) -> f64 {
    match ready {
        Ready::Optimizer(method, settings) => arena.time(method, settings, seed),
        Ready::Direct => arena.time_direct(seed),
        Ready::Failed(_) => f64::INFINITY,
    }
}

/// Times all the runs in turn, for all but the last of `repeats`. A shared machine is slow for
/// seconds at a time, so brief runs are repeated more often, until each repeat has had a second.
pub fn repeat(
    arena: &Arena,
    runs: &[(&Ready, u64)],
    repeats: usize,
    monitor: &Monitor,
) -> Result<Vec<Timing>> {
    let mut timings = vec![Timing::NONE; runs.len()];
    if repeats == 1 || runs.iter().all(|(ready, _)| matches!(ready, Ready::Failed(_))) {
        return Ok(timings);
    }
    let (clock, span) = (Instant::now(), Duration::from_secs(repeats.min(MAX_SPAN_SECONDS) as u64));
    let progress = monitor.begin(Phase::Repeating, "", (repeats - 1) * runs.len());
    for _ in (1..).take_while(|&round| round < repeats || clock.elapsed() < span) {
        for (&(ready, seed), timing) in runs.iter().zip(&mut timings) {
            let calibration = calibrate();
            // A failure comes again in the run itself, where it is recorded.
            let again = guarded(|| {
                Timing::after(arena, ready, seed, time(arena, ready, seed), calibration)
            });
            *timing = timing.min(again.unwrap_or(Timing::NONE));
            progress.advance()?;
        }
    }
    Ok(timings)
}

/// A few untimed steps, which bring code and data into the caches.
pub fn warm_up(arena: &Arena, ready: &Ready) {
    const STEPS: u64 = 3;
    let Ready::Optimizer(method, settings) = ready else { return };
    for run in arena.runs(method, settings, u64::MAX).take(1) {
        let _ = guarded(|| {
            run.watch(|run| {
                if run.steps() < STEPS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })
        });
    }
}
