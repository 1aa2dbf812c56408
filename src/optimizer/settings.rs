//! The values of an optimizer's hyperparameters.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::learned::Model;

/// How the step size changes during a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// It stays as it is.
    #[default]
    Constant,
    /// It falls to zero at the end of the budget.
    Linear,
    /// 1/(1 + decay·k), after k steps.
    Inverse,
    /// 1/√k, in step k.
    InverseSqrt,
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

/// The hyperparameters of one run. Index it by name for a number.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The schedule of the step size, for an optimizer that has one.
    pub schedule: Option<Schedule>,
    /// `lr`, `decay` and the optimizer's own parameters.
    pub values: BTreeMap<String, f64>,
    /// The trained weights of a learned optimizer.
    #[serde(skip)]
    pub(crate) model: Option<Arc<Model>>,
}

impl Settings {
    /// The name of the step size.
    pub const LR: &str = "lr";
    /// The name of λ in the schedule 1/(1 + λk).
    pub const DECAY: &str = "decay";

    /// These settings with one number replaced.
    pub fn with(mut self, name: &str, value: f64) -> Self {
        self.values.insert(name.into(), value);
        self
    }

    /// A number, if it is set.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.values.get(name).copied()
    }

    /// The step size after `steps` steps, with `progress` of the budget spent.
    pub fn rate(&self, steps: u64, progress: f64) -> f64 {
        let (lr, steps) = (self.get(Self::LR).unwrap_or(1.0), steps as f64);
        match self.schedule.unwrap_or_default() {
            Schedule::Constant => lr,
            Schedule::Linear => lr * (1.0 - progress),
            Schedule::Inverse => lr / (1.0 + self[Self::DECAY] * steps),
            Schedule::InverseSqrt => lr / (steps + 1.0).sqrt(),
        }
    }
}

impl std::ops::Index<&str> for Settings {
    type Output = f64;

    fn index(&self, name: &str) -> &f64 {
        self.values.get(name).unwrap_or_else(|| panic!("the method declares no parameter `{name}`"))
    }
}

/// `name=value` words, each of which `--set` takes.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |(name, &value): (&String, &f64)| match value.abs() {
            0.0 | 1e-4..1e6 => format!("{name}={value}"),
            _ => format!("{name}={value:e}"),
        };
        let (lr, others): (Vec<_>, Vec<_>) =
            self.values.iter().partition(|(name, _)| *name == Self::LR);
        let schedule = self.schedule.map(|schedule| format!("schedule={schedule}"));
        let words = lr.into_iter().map(word).chain(schedule).chain(others.into_iter().map(word));
        f.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}
