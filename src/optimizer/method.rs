//! An optimizer's entry in the registry: its name, its hyperparameters, and how to start it.

use std::ops::RangeInclusive;

use clap::ValueEnum;

use super::{Optimizer, Schedule, Settings};
use crate::manifold::Point;
use crate::task::{Sampling, Task};
use crate::{Error, Result};

/// How an optimizer uses the step size.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepSize {
    /// It follows a schedule.
    Scheduled,
    /// It is only the first guess of a line search.
    Initial,
    /// The optimizer finds its own.
    Automatic,
    /// The optimizer is trained, not tuned.
    Learned,
}

/// How a parameter is spaced for the tuner, and which values it can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Scale {
    /// Positive, by its logarithm.
    Logarithmic,
    /// In [0, 1), by the logarithm of 1 − x.
    Decay,
    /// A positive integer.
    Count,
    /// A positive integer of steps, whose default and range are given in epochs.
    Steps,
}

/// A hyperparameter with its default and the range to tune it in.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    /// The name for `--set`.
    pub name: &'static str,
    default: f64,
    range: RangeInclusive<f64>,
    scale: Scale,
    lengthens_steps: bool,
}

impl Parameter {
    /// A positive number, tuned on a logarithmic scale.
    pub fn positive(name: &'static str, default: f64, range: RangeInclusive<f64>) -> Self {
        Self { name, default, range, scale: Scale::Logarithmic, lengthens_steps: false }
    }

    /// The rate in [0, 1) at which an average forgets.
    pub fn decay(name: &'static str, default: f64, range: RangeInclusive<f64>) -> Self {
        Self { scale: Scale::Decay, ..Self::positive(name, default, range) }
    }

    /// A decay μ that makes steps 1/(1 − μ) times longer, which the tuner allows for.
    pub fn momentum(name: &'static str, default: f64, range: RangeInclusive<f64>) -> Self {
        Self { lengthens_steps: true, ..Self::decay(name, default, range) }
    }

    /// A positive integer.
    pub fn count(name: &'static str, default: u32, range: RangeInclusive<u32>) -> Self {
        let range = f64::from(*range.start())..=f64::from(*range.end());
        Self { scale: Scale::Count, ..Self::positive(name, default.into(), range) }
    }

    /// A number of steps from 1 up. The default and the most are in epochs of batches.
    pub fn steps(name: &'static str, default: f64, most: f64) -> Self {
        Self { scale: Scale::Steps, ..Self::positive(name, default, 0.0..=most) }
    }

    /// The least value to tune over, the default, and the most.
    pub(crate) fn landmarks(&self, batches_per_epoch: f64) -> [f64; 3] {
        let values = [*self.range.start(), self.default, *self.range.end()];
        match self.scale {
            Scale::Steps => values.map(|epochs| (epochs * batches_per_epoch).round().max(1.0)),
            _ => values,
        }
    }

    /// Where a value lies on the scale on which the tuner takes even steps.
    pub(crate) fn position(&self, value: f64) -> f64 {
        if self.scale == Scale::Decay { -(-value).ln_1p() } else { value.ln() }
    }

    /// The inverse of [`Self::position`], rounded to a value that is easy to quote.
    pub(crate) fn value(&self, position: f64) -> f64 {
        match self.scale {
            Scale::Logarithmic => rounded(position.exp(), 3),
            Scale::Decay => rounded(1.0 - rounded((-position).exp(), 2), 8),
            Scale::Count | Scale::Steps => position.exp().round().max(1.0),
        }
    }

    /// How many times longer this value makes the steps.
    pub(crate) fn gain(&self, value: f64) -> f64 {
        if self.lengthens_steps { (1.0 - value).recip() } else { 1.0 }
    }

    fn check(&self, value: f64) -> Result<(), &'static str> {
        let (valid, wanted) = match self.scale {
            Scale::Logarithmic => (value > 0.0 && value.is_finite(), "a positive number"),
            Scale::Decay => ((0.0..1.0).contains(&value), "at least 0 and below 1"),
            Scale::Count | Scale::Steps => {
                (value >= 1.0 && value.fract() == 0.0, "a positive integer")
            }
        };
        if valid { Ok(()) } else { Err(wanted) }
    }
}

/// `value` to so many significant digits.
pub(crate) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.0$e}", digits - 1).parse().unwrap_or(value)
}

/// An optimizer that users can name.
#[derive(Clone)]
#[non_exhaustive]
pub struct Method {
    /// The name for `--optimizers`.
    pub name: String,
    /// One line for `rmo list`.
    pub summary: &'static str,
    /// How it uses the step size.
    pub step_size: StepSize,
    /// Its hyperparameters, other than the step size and its schedule.
    pub parameters: Vec<Parameter>,
    start: fn(&Settings, &Point) -> Box<dyn Optimizer>,
    objection: fn(&dyn Task) -> Option<&'static str>,
}

impl Method {
    /// A method with a scheduled step size that applies to every task. `start` makes the state of
    /// a run from the settings and the starting point.
    pub fn new(
        name: &str,
        summary: &'static str,
        start: fn(&Settings, &Point) -> Box<dyn Optimizer>,
    ) -> Self {
        let (step_size, parameters) = (StepSize::Scheduled, Vec::new());
        Self { name: name.into(), summary, step_size, parameters, start, objection: |_| None }
    }

    /// Adds a hyperparameter.
    pub fn parameter(mut self, parameter: Parameter) -> Self {
        self.parameters.push(parameter);
        self
    }

    /// Sets how the step size is used.
    pub fn step_size(self, step_size: StepSize) -> Self {
        Self { step_size, ..self }
    }

    /// Skips any task for which `objection` gives a reason.
    pub fn unless(self, objection: fn(&dyn Task) -> Option<&'static str>) -> Self {
        Self { objection, ..self }
    }

    /// Why this method does not apply to a task, if it does not.
    pub fn objection(&self, task: &dyn Task) -> Option<&'static str> {
        (self.objection)(task)
    }

    /// The state for a new run.
    pub fn start(&self, settings: &Settings, point: &Point) -> Box<dyn Optimizer> {
        (self.start)(settings, point)
    }

    /// The names that `--set` takes.
    pub fn setting_names(&self) -> Vec<&'static str> {
        let shared: &[&str] = match self.step_size {
            StepSize::Scheduled => &[Settings::LR, "schedule", Settings::DECAY],
            StepSize::Initial => &[Settings::LR],
            StepSize::Automatic | StepSize::Learned => &[],
        };
        shared.iter().copied().chain(self.parameters.iter().map(|p| p.name)).collect()
    }

    /// Sets one of `settings` from text, if this method has it and the value is valid.
    pub fn set(&self, settings: &mut Settings, name: &str, text: &str) -> Result<()> {
        let names = self.setting_names();
        let Some(&name) = names.iter().find(|known| **known == name) else {
            return Err(Error::unknown(&format!("setting of {}", self.name), name, names));
        };
        if name == "schedule" {
            let known: Vec<String> =
                Schedule::value_variants().iter().map(ToString::to_string).collect();
            let unknown = |_| Error::unknown("schedule", text, known.iter().map(String::as_str));
            settings.schedule = Some(Schedule::from_str(text, true).map_err(unknown)?);
            return Ok(());
        }
        let shared = Parameter::positive(name, 1.0, 1.0..=1.0);
        let parameter = self.parameters.iter().find(|p| p.name == name).unwrap_or(&shared);
        let value = text.parse().unwrap_or(f64::NAN);
        parameter.check(value).map_err(|wanted| {
            Error::input(format!("{}.{name} must be {wanted}, not `{text}`", self.name))
        })?;
        settings.values.insert(name.into(), value);
        Ok(())
    }

    /// `settings` with defaults for whatever they lack, the step size aside.
    pub fn complete(&self, mut settings: Settings, batches_per_epoch: f64) -> Settings {
        for parameter in &self.parameters {
            let [_, default, _] = parameter.landmarks(batches_per_epoch);
            settings.values.entry(parameter.name.into()).or_insert(default);
        }
        if self.step_size == StepSize::Scheduled {
            let implied =
                settings.get(Settings::DECAY).map_or(Schedule::Constant, |_| Schedule::Inverse);
            if *settings.schedule.get_or_insert(implied) == Schedule::Inverse {
                // By default the step size halves in the first epoch.
                settings
                    .values
                    .entry(Settings::DECAY.into())
                    .or_insert(rounded(batches_per_epoch.recip(), 3));
            }
        }
        settings
    }
}

/// The objection of the methods that reduce the variance of batches.
pub(super) fn needs_batches(task: &dyn Task) -> Option<&'static str> {
    (task.sampling() == Sampling::Whole).then_some("the task has only full gradients")
}
