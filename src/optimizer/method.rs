//! An optimizer's entry in the registry: its name, its hyperparameters, and how to start it.

use std::fmt;
use std::sync::Arc;

use super::{MinBudget, Optimizer, Parameter, Schedule, Settings, Workload, averaging, warm_up};
use crate::manifold::{Manifold, Point};
use crate::task::{Sampling, Task};
use crate::{Error, Fingerprint, Result};

/// How an optimizer uses the step size.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepSize {
    /// It follows a schedule.
    Scheduled,
    /// It has no schedule.
    Constant,
    /// It is only the first guess of a line search.
    Initial,
    /// The optimizer finds its own. The `rate` that it gets is 1, less during a warm-up.
    Automatic,
    /// The optimizer is trained, not tuned.
    Learned,
}

/// The kind of an optimizer, by which lists and plots are grouped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Family {
    /// Steps along a batch's gradient, or an average of those.
    Sgd,
    /// Corrects a batch's gradient by full ones.
    VarianceReduced,
    /// Scales a batch's gradient by its past sizes.
    Adaptive,
    /// Needs no step size.
    ParameterFree,
    /// Made for matrices with orthonormal columns.
    Orthogonal,
    /// Takes no batches.
    FullGradient,
    /// Trained.
    Learned,
    /// A user's own.
    Own,
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sgd => "sgd",
            Self::VarianceReduced => "variance-reduced",
            Self::Adaptive => "adaptive",
            Self::ParameterFree => "parameter-free",
            Self::Orthogonal => "orthogonal",
            Self::FullGradient => "full-gradient",
            Self::Learned => "learned",
            Self::Own => "own",
        })
    }
}

type Start = dyn Fn(&Settings, &dyn Manifold, &Point) -> Box<dyn Optimizer> + Send + Sync;
type Unsupported = dyn Fn(&dyn Task) -> Option<String> + Send + Sync;

/// An optimizer that users can name.
#[derive(Clone)]
#[non_exhaustive]
pub struct Method {
    /// The name for `--optimizers`.
    pub name: String,
    /// One line for `rmo list`.
    pub summary: String,
    /// Its kind.
    pub family: Family,
    /// What identifies its code in the cache.
    pub fingerprint: Fingerprint,
    /// The language that it is written in, for the report; empty for Rust.
    pub language: String,
    /// How it uses the step size.
    pub step_size: StepSize,
    /// Its own hyperparameters. [`Self::tunable`] adds those that it shares with others.
    pub parameters: Vec<Parameter>,
    is_averaged_by_default: bool,
    start: Arc<Start>,
    unsupported: Arc<Unsupported>,
    min_budget: fn(&Settings, f64) -> MinBudget,
}

impl Method {
    /// A method with a scheduled step size that applies to every task. `start` makes the state of
    /// a run from the settings and the starting point.
    pub fn new(
        name: &str,
        summary: &str,
        start: impl Fn(&Settings, &Point) -> Box<dyn Optimizer> + Send + Sync + 'static,
    ) -> Self {
        Self::on_manifold(name, summary, move |settings, _, point| start(settings, point))
    }

    /// The same, for a state that also depends on the manifold, such as a zero tangent.
    pub fn on_manifold(
        name: &str,
        summary: &str,
        start: impl Fn(&Settings, &dyn Manifold, &Point) -> Box<dyn Optimizer> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            summary: summary.into(),
            family: Family::Own,
            fingerprint: Fingerprint::default(),
            language: String::new(),
            step_size: StepSize::Scheduled,
            parameters: Vec::new(),
            is_averaged_by_default: false,
            start: Arc::new(start),
            unsupported: Arc::new(|_| None),
            min_budget: |_, batches_per_epoch| MinBudget::step(batches_per_epoch.recip()),
        }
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

    /// Makes the polynomial average of its iterates the default.
    pub fn averaged_by_default(self) -> Self {
        Self { is_averaged_by_default: true, ..self }
    }

    /// Sets its kind.
    pub fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// Sets what identifies its code in the cache.
    pub fn fingerprint(self, fingerprint: Fingerprint) -> Self {
        Self { fingerprint, ..self }
    }

    /// Skips any task for which `reason` gives one.
    pub fn unless<Reason: Into<String>>(
        self,
        reason: impl Fn(&dyn Task) -> Option<Reason> + Send + Sync + 'static,
    ) -> Self {
        Self { unsupported: Arc::new(move |task| reason(task).map(Into::into)), ..self }
    }

    /// Sets the least budget in which it is the method that it names, given the settings and the
    /// batches in an epoch. For a setting that is missing, it must assume the cheapest value.
    pub fn needs(self, min_budget: fn(&Settings, f64) -> MinBudget) -> Self {
        Self { min_budget, ..self }
    }

    /// Why this method does not apply to a task, if it does not.
    pub fn unsupported(&self, task: &dyn Task) -> Option<String> {
        (self.unsupported)(task)
    }

    /// The budget that it needs with these settings, in words, if the workload's is smaller.
    pub fn shortfall(
        &self,
        settings: &Settings,
        workload: Workload,
        sampling: Sampling,
    ) -> Option<String> {
        let settings = self.with_implied(settings.clone());
        (self.min_budget)(&settings, workload.batches_per_epoch(sampling))
            .shortfall(workload.budget)
    }

    /// The state for a new run.
    pub fn start(
        &self,
        settings: &Settings,
        manifold: &dyn Manifold,
        point: &Point,
    ) -> Box<dyn Optimizer> {
        let mut optimizer = (self.start)(settings, manifold, point);
        if self.is_offered(&warm_up::NAMES) {
            optimizer = warm_up::around(optimizer, settings);
        }
        if self.is_offered(&averaging::NAMES) && manifold.has_nearest() {
            optimizer = averaging::around(optimizer, settings);
        }
        optimizer
    }

    /// Whether it gets a shared feature: it must be stochastic, and not use these names itself.
    fn is_offered(&self, names: &[&str]) -> bool {
        !matches!(self.step_size, StepSize::Initial | StepSize::Learned)
            && !matches!(self.family, Family::FullGradient | Family::Learned)
            && self.parameters.iter().all(|own| !names.contains(&own.name.as_str()))
    }

    /// Whether it has a step size `lr`.
    pub fn has_lr(&self) -> bool {
        !matches!(self.step_size, StepSize::Automatic | StepSize::Learned)
    }

    /// All its hyperparameters but `lr`: the schedule, its own, and for a stochastic method the
    /// warm-up and the averaging.
    pub fn tunable(&self) -> Vec<Parameter> {
        let mut all = Vec::new();
        if self.step_size == StepSize::Scheduled {
            all.extend(schedule_parameters(&[]));
        }
        all.extend(self.parameters.iter().cloned());
        if self.is_offered(&averaging::NAMES) {
            all.extend(averaging::parameters(self.is_averaged_by_default));
        }
        all.extend(self.is_offered(&warm_up::NAMES).then(warm_up::parameter));
        all
    }

    /// The names that `--set` takes.
    pub fn setting_names(&self) -> Vec<String> {
        let lr = self.has_lr().then(|| Settings::LR.to_owned());
        lr.into_iter().chain(self.tunable().into_iter().map(|p| p.name)).collect()
    }

    /// Sets one of `settings` from text, if this method has it and the value is valid.
    pub fn set(&self, settings: &mut Settings, name: &str, text: &str) -> Result<()> {
        let lr = self.has_lr().then(|| Parameter::positive(Settings::LR, 1.0, 1.0..=1.0));
        let Some(parameter) = lr.into_iter().chain(self.tunable()).find(|p| p.name == name) else {
            let (kind, names) = (format!("setting of {}", self.name), self.setting_names());
            return Err(Error::unknown(&kind, name, names.iter().map(String::as_str)));
        };
        let options = parameter.options().iter().map(String::as_str);
        if parameter.options().is_empty() {
            let value = text.parse().unwrap_or(f64::NAN);
            parameter.validate(value).map_err(|wanted| {
                Error::input(format!("{}.{name} must be {wanted}, not `{text}`", self.name))
            })?;
            settings.values.insert(name.into(), value);
        } else {
            let option = options.clone().find(|option| option.eq_ignore_ascii_case(text));
            settings.choose(name, option.ok_or_else(|| Error::unknown(name, text, options))?);
        }
        Ok(())
    }

    /// Refuses settings of which one has no effect under another.
    pub fn validate(&self, settings: &Settings) -> Result<()> {
        let settings = self.with_implied(settings.clone());
        for parameter in self.tunable().iter().filter(|p| settings.has(&p.name)) {
            if let Some((choice, options)) = parameter.condition()
                && !parameter.is_active(&settings)
            {
                let (name, options) = (&parameter.name, options.join("` or `"));
                let cause = format!("{}.{name} belongs to the {choice} `{options}`", self.name);
                return Err(Error::input(cause));
            }
        }
        Ok(())
    }

    /// `settings` with the choices that their other values call for, as `decay` does for `inverse`.
    pub(crate) fn with_implied(&self, mut settings: Settings) -> Settings {
        for parameter in self.tunable() {
            if let Some((choice, [option, ..])) = parameter.condition()
                && settings.has(&parameter.name)
                && !settings.has(choice)
            {
                settings.choose(choice, option);
            }
        }
        settings
    }

    /// `settings` with defaults for whatever they lack, the step size aside.
    pub fn complete(&self, settings: Settings, batches_per_epoch: f64) -> Settings {
        let mut settings = self.with_implied(settings);
        for parameter in self.tunable() {
            if !settings.has(&parameter.name) && parameter.is_active(&settings) {
                parameter.put_default(&mut settings, batches_per_epoch);
            }
        }
        settings
    }
}

/// The choice of a schedule, after any `alternatives` to one, and the `decay` of `inverse`, with
/// which the step size halves in the first epoch by default.
pub(super) fn schedule_parameters(alternatives: &[&str]) -> [Parameter; 2] {
    [
        Parameter::choice(Settings::SCHEDULE, &[alternatives, &Schedule::NAMES].concat()),
        Parameter::per_step(Settings::DECAY, 1.0, 0.01..=300.0)
            .only_if(Settings::SCHEDULE, &["inverse"]),
    ]
}
