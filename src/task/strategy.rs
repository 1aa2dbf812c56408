//! How a task is best solved, for those who want the answer and not a comparison.

use super::Task;
use crate::linalg::Blocks;
use crate::manifold::{Point, Tangent};

/// What measures best for a task that has no closed form.
pub enum Strategy<'a> {
    /// The built-in optimizer of this name, or [`Self::CLASSICAL`].
    Optimizer(&'static str),
    /// That optimizer on an easier task, which has the same minimisers and stores them alike.
    Relaxation(&'static str, Box<dyn Task>),
    /// The task's classical iteration, accelerated.
    FixedPoint(&'a dyn FixedPoint),
}

impl Strategy<'_> {
    /// What measures best on most smooth losses.
    pub const USUAL_OPTIMIZER: &'static str = "rlbfgs";
    /// The name of the optimizer that repeats [`Task::classical_step`].
    pub const CLASSICAL: &'static str = "classical";
}

impl Default for Strategy<'_> {
    fn default() -> Self {
        Self::Optimizer(Self::USUAL_OPTIMIZER)
    }
}

/// An iteration that converges to the minimiser, and in which no block depends on another.
pub trait FixedPoint: Sync {
    /// A point near the minimiser that costs less than a gradient.
    fn guess(&self) -> Point;

    /// The iteration's step, given the full gradient. Steps at successive points must be in
    /// coordinates in which they can be added.
    fn step(&self, point: &Point, gradient: &Tangent) -> Blocks;

    /// Where a step leads.
    fn advance(&self, point: &Point, step: &Blocks) -> Point;

    /// [`Task::suboptimality`], given the full gradient.
    fn certificate(&self, point: &Point, gradient: &Tangent) -> f64;
}
