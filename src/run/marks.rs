//! The points of a run that are set aside as it goes, to be evaluated afterwards.

use std::time::Instant;

use super::Running;
use crate::linalg::{Blocks, Shape};
use crate::manifold::Point;

/// The progress at which a run is evaluated before its end: closely at first, where most happens.
pub(super) const MARKS: [f64; 29] = [
    0.0, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.075, 0.09, 0.11, 0.13, 0.16, 0.2, 0.25, 0.3,
    0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95,
];

/// How far a run had come at some point.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Stamp {
    /// The updates so far.
    pub steps: f64,
    /// The gradient work so far.
    pub epochs: f64,
    /// The seconds on the clock.
    pub seconds: f64,
}

impl Stamp {
    fn of(run: &Running) -> Self {
        Self { steps: run.steps() as f64, epochs: run.epochs(), seconds: run.seconds() }
    }
}

/// The points that a run passed.
pub(super) struct Passed {
    /// The distinct ones, the end last.
    pub points: Vec<(Stamp, Point)>,
    /// Which of them stands for each mark that it reached.
    marks: Vec<usize>,
    /// Buffers that are taken beforehand, so that they do not count as the run's memory.
    spare: Vec<Point>,
}

impl Passed {
    pub fn new(shape: Shape) -> Self {
        Self {
            points: Vec::with_capacity(MARKS.len() + 1),
            marks: Vec::with_capacity(MARKS.len()),
            spare: MARKS.iter().map(|_| Blocks::scratch(shape)).collect(),
        }
    }

    /// Those of a solution that took no steps.
    pub fn only(stamp: Stamp, point: Point) -> Self {
        Self { points: vec![(stamp, point)], marks: Vec::new(), spare: Vec::new() }
    }

    /// Keeps the scored point if the run has passed a mark.
    pub fn observe(&mut self, run: &Running) {
        let progress = run.oracle.progress();
        if MARKS.get(self.marks.len()).is_some_and(|&next| next <= progress)
            && let Some(mut copy) = self.spare.pop()
        {
            copy.copy_from_slice(&run.solution());
            self.marks.resize(MARKS.partition_point(|&mark| mark <= progress), self.points.len());
            self.points.push((Stamp::of(run), copy));
        }
    }

    /// Keeps the last point. The time that it takes to form counts as the run's.
    pub fn finish(&mut self, end: &Running) {
        let clock = Instant::now();
        let solution = end.solution();
        let last =
            Stamp { seconds: end.seconds() + clock.elapsed().as_secs_f64(), ..Stamp::of(end) };
        while self.points.pop_if(|(stamp, _)| stamp.steps >= last.steps).is_some() {}
        self.points.push((last, solution));
        self.spare.clear();
    }

    /// Which point stands for a mark. One that was not reached, or `MARKS.len()`, gets the end.
    pub fn index(&self, mark: usize) -> usize {
        let last = self.points.len() - 1;
        self.marks.get(mark).map_or(last, |&index| index.min(last))
    }

    pub fn at(&self, mark: usize) -> &(Stamp, Point) {
        &self.points[self.index(mark)]
    }

    pub fn end(&self) -> &(Stamp, Point) {
        self.at(MARKS.len())
    }
}
