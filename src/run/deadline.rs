//! A budget in seconds. The run goes on until a step ends late, and that step is undone.

use super::Running;
use crate::manifold::Point;

/// The state is saved before each step once the time left is under this many of the longest step.
const STEPS_AHEAD: f64 = 4.0;
/// Before that it is saved at this spacing, in shares of the budget, in case the machine stalls.
const SPACING: f64 = 0.02;

pub(super) struct Deadline {
    limit: f64,
    longest_step: f64,
    saved: Option<Saved>,
}

/// All of a run that is reported. The optimizer's own state cannot be undone, so its scored point
/// is kept instead.
struct Saved {
    point: Point,
    solution: Point,
    steps: u64,
    work: u64,
    seconds: f64,
}

impl Deadline {
    pub fn new(limit: f64) -> Self {
        Self { limit, longest_step: 0.0, saved: None }
    }

    pub fn before_step(&mut self, run: &Running) {
        let (steps, work, seconds) = (run.oracle.steps, run.oracle.work, run.oracle.seconds);
        let is_near = seconds + STEPS_AHEAD * self.longest_step > self.limit;
        if is_near || self.saved.as_ref().is_none_or(|s| seconds > s.seconds + SPACING * self.limit)
        {
            let (point, solution) = (run.point.clone(), run.solution());
            self.saved = Some(Saved { point, solution, steps, work, seconds });
        }
    }

    /// Whether the step, which took `seconds`, ended late. If so the run is put back.
    pub fn undoes_step(&mut self, run: &mut Running, seconds: f64) -> bool {
        self.longest_step = self.longest_step.max(seconds);
        let Some(saved) = self.saved.take_if(|_| run.oracle.seconds > self.limit) else {
            return false;
        };
        (run.point, run.settled) = (saved.point, Some(saved.solution));
        (run.oracle.steps, run.oracle.work, run.oracle.seconds) =
            (saved.steps, saved.work, saved.seconds);
        true
    }
}
