//! The yardstick for losses: the optimum, if it is known, and the scale of a problem.

use serde::{Deserialize, Serialize};

use super::start;
use crate::linalg::Precision;
use crate::manifold::Point;
use crate::task::{Task, single};

/// The rounding error of a loss that is a mean of many terms, relative to its size.
const RELATIVE_ROUNDING: f64 = 1e-13;
/// A loss that falls far loses digits to cancellation, so it counts as at least this share of the fall.
const CANCELLED_SHARE: f64 = 0.1;
/// The default target, as a share of the initial gap.
const TARGET_SHARE: f64 = 1e-3;
/// A loss has blown up once its gap is this many times the scale of the problem.
const BLOWN_UP: f64 = 1e3;

/// Where a reference loss comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// A closed form or a search.
    #[default]
    Found,
    /// The user.
    Given,
    /// There is no optimum, and the loss at a start stands in. Gaps then only rank losses.
    Start,
}

/// The optimum that gaps are measured from. It is fixed before any run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// The optimal training loss.
    pub loss: f64,
    /// Whether it is within `error` of the true optimum, and not just the best found.
    pub exact: bool,
    /// The gap at a typical start; without an optimum, how far a step of length 1 might lower it.
    pub initial_gap: f64,
    /// A bound on the error of `loss` and of a loss near it, if that is more than the last digits.
    #[serde(default)]
    pub error: f64,
    /// Where `loss` comes from.
    #[serde(default)]
    pub basis: Basis,
}

impl Reference {
    /// The seed of the typical start. It is far from those of reported runs.
    pub const SEED: u64 = 1 << 63;

    /// A loss that the user takes for the optimum.
    pub fn given(task: &dyn Task, loss: f64) -> Self {
        let point = start(task, Self::SEED);
        let initial_gap = (task.train_loss(&point) - loss).max(0.0);
        let error = Self::precision_error(task, &point, task.precision());
        Self { loss, initial_gap, error, basis: Basis::Given, ..Self::default() }
    }

    /// No optimum: tuning, divergence and ranking work from the losses alone.
    pub fn none(task: &dyn Task) -> Self {
        let point = start(task, Self::SEED);
        let (loss, gradient) = task.train_gradient(&point);
        let error = Self::precision_error(task, &point, task.precision());
        Self { loss, initial_gap: gradient.norm(), error, basis: Basis::Start, ..Self::default() }
    }

    /// What runs in some precision add to the [error](Self::error) of losses near a point.
    pub(crate) fn precision_error(task: &dyn Task, point: &Point, precision: Precision) -> f64 {
        if precision == Precision::F32 { single::floor(task, point) } else { 0.0 }
    }

    /// The reference for the mean loss of several instances.
    pub fn mean(optima: &[Self]) -> Self {
        let mean =
            |figure: fn(&Self) -> f64| optima.iter().map(figure).sum::<f64>() / optima.len() as f64;
        Self {
            loss: mean(|optimum| optimum.loss),
            exact: optima.iter().all(|optimum| optimum.exact),
            initial_gap: mean(|optimum| optimum.initial_gap),
            error: mean(|optimum| optimum.error),
            basis: optima.first().map(|optimum| optimum.basis).unwrap_or_default(),
        }
    }

    /// Whether there is an optimum, so that gaps mean something.
    pub fn is_known(&self) -> bool {
        self.basis != Basis::Start
    }

    /// `exact`, `best-found`, `given` or `none`.
    pub fn kind(&self) -> &'static str {
        match self.basis {
            Basis::Found if self.exact => "exact",
            Basis::Found => "best-found",
            Basis::Given => "given",
            Basis::Start => "none",
        }
    }

    /// Gaps of smaller magnitude than this are rounding error.
    pub fn floor(&self) -> f64 {
        let last_digits =
            RELATIVE_ROUNDING * self.loss.abs().max(CANCELLED_SHARE * self.initial_gap);
        self.error.max(last_digits).max(f64::MIN_POSITIVE)
    }

    /// The default gap for the time to the target. A constant added to the loss does not change it.
    pub fn target(&self) -> f64 {
        (TARGET_SHARE * self.initial_gap).max(self.floor())
    }

    /// Whether a loss is not finite, or so far above the start's that it has blown up.
    pub fn is_diverged(&self, loss: f64) -> bool {
        let scale = self.initial_gap.max(self.loss.abs()).max(self.floor());
        !loss.is_finite() || loss - self.loss > BLOWN_UP * scale
    }

    /// The gap, with ties at rounding level and divergence last.
    pub fn score(&self, loss: f64) -> f64 {
        match loss - self.loss {
            _ if self.is_diverged(loss) => f64::INFINITY,
            gap if gap.abs() <= self.floor() => self.floor(),
            gap => gap,
        }
    }
}
