//! The values of an optimizer's hyperparameters.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// How the step size changes during a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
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

impl Schedule {
    const ALL: [Self; 4] = [Self::Constant, Self::Linear, Self::Inverse, Self::InverseSqrt];
    /// Their names, in the same order.
    pub(super) const NAMES: [&str; 4] = ["constant", "linear", "inverse", "inverse-sqrt"];

    fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The hyperparameters of one run. Index it by name for a number.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The schedule of the step size, for an optimizer that has one.
    pub schedule: Option<Schedule>,
    /// `lr`, `decay` and the other numbers.
    pub values: BTreeMap<String, f64>,
    /// The option taken for each other choice.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    choices: BTreeMap<String, String>,
    #[serde(skip)]
    weights: Option<Weights>,
}

/// What training found, in a type that only its method knows.
#[derive(Debug, Clone)]
struct Weights(Arc<dyn Any + Send + Sync>);

impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Settings {
    /// The name of the step size.
    pub const LR: &str = "lr";
    /// The name of its schedule.
    pub const SCHEDULE: &str = "schedule";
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

    /// Takes one option of a choice.
    pub fn choose(&mut self, name: &str, option: &str) {
        if name == Self::SCHEDULE {
            self.choices.remove(name);
            self.schedule = Schedule::ALL.into_iter().find(|schedule| schedule.name() == option);
            if self.schedule.is_some() {
                return;
            }
        }
        self.choices.insert(name.into(), option.into());
    }

    /// The option of a choice, if it is set.
    pub fn choice(&self, name: &str) -> Option<&str> {
        let schedule = self.schedule.filter(|_| name == Self::SCHEDULE).map(Schedule::name);
        schedule.or_else(|| self.choices.get(name).map(String::as_str))
    }

    /// Whether a choice is set to this option.
    pub fn is(&self, name: &str, option: &str) -> bool {
        self.choice(name) == Some(option)
    }

    /// Whether a number or a choice is set.
    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name) || self.choice(name).is_some()
    }

    /// These settings with the trained weights of a learned optimizer.
    pub fn with_weights(self, weights: impl Any + Send + Sync) -> Self {
        Self { weights: Some(Weights(Arc::new(weights))), ..self }
    }

    /// The trained weights, if there are some of this type.
    pub fn weights<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.weights.clone()?.0.downcast().ok()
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
        let number = |(name, &value): (&String, &f64)| match value.abs() {
            0.0 | 1e-4..1e6 => format!("{name}={value}"),
            _ => format!("{name}={value:e}"),
        };
        let (lr, others): (Vec<_>, Vec<_>) =
            self.values.iter().partition(|(name, _)| *name == Self::LR);
        let words = (lr.into_iter().map(number))
            .chain(self.schedule.map(|schedule| format!("schedule={schedule}")))
            .chain(self.choices.iter().map(|(name, option)| format!("{name}={option}")))
            .chain(others.into_iter().map(number));
        f.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}
