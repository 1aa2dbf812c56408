//! Hyperparameters as coordinates, along which nearby places give similar runs.

use std::ops::ControlFlow;

use crate::guarded;
use crate::optimizer::{Budget, Method, Parameter, Settings, Workload, rounded};
use crate::run::{Arena, Run};

/// The length of the first step at the centre of the search for a step size. It is a fraction of
/// the distances on a curved manifold, whatever the data's units.
const FIRST_LENGTH: f64 = 0.3;

/// A place in the space.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    /// The logarithm of the step size at the middle of the run, momentum included. Holding that fixed, and
    /// not `lr`, keeps a change of schedule or momentum from being mistaken for one of step size.
    pub step: f64,
    /// For each axis, the index of an option, or the share of the way through a number's range.
    pub position: Vec<f64>,
}

impl Candidate {
    pub fn with_step(&self, step: f64) -> Self {
        Self { step, ..self.clone() }
    }

    pub fn with(&self, axis: usize, position: f64) -> Self {
        let mut moved = self.clone();
        moved.position[axis] = position;
        moved
    }
}

/// What is open to tuning.
pub struct Space<'a> {
    pub arena: &'a Arena,
    pub method: &'a Method,
    fixed: Settings,
    /// The parameters that are open, other than `lr`.
    pub axes: Vec<Parameter>,
    /// Whether `lr` is open.
    pub has_step: bool,
    /// About how many batches a run takes.
    horizon: f64,
}

impl<'a> Space<'a> {
    pub fn new(arena: &'a Arena, method: &'a Method, fixed: &Settings) -> Self {
        /// Stands in for the steps of a budget in seconds.
        const SOME_STEPS: u64 = 1000;
        let (fixed, mut axes) = (method.with_implied(fixed.clone()), method.tunable());
        axes.retain(|axis| !fixed.has(&axis.name) && axis.matters_on(arena.task().manifold()));
        // A parameter that depends on a choice is open if that choice is, or is fixed in its favour.
        let open = Vec::from_iter(axes.iter().map(|axis| axis.name.clone()));
        axes.retain(|axis| {
            axis.is_active(&fixed)
                || axis
                    .condition()
                    .is_some_and(|(choice, _)| open.iter().any(|name| name == choice))
        });
        let horizon =
            arena.workload.steps(arena.task().sampling()).unwrap_or(SOME_STEPS).max(1) as f64;
        let has_step = method.has_lr() && !fixed.has(Settings::LR);
        Self { arena, method, fixed, axes, has_step, horizon }
    }

    /// Whether there is anything to tune.
    pub fn is_open(&self) -> bool {
        self.has_step || !self.axes.is_empty()
    }

    fn default_position(&self, axis: &Parameter) -> f64 {
        if axis.options().is_empty() {
            axis.default_share(self.arena.batches_per_epoch())
        } else {
            0.0
        }
    }

    /// The defaults, at a step size of 1. In place of a constant step size comes the linear
    /// schedule, which is the best more often. If the budget is too small for them, numbers are cut.
    pub fn first(&self) -> Candidate {
        let position = |axis: &Parameter| match axis.options() {
            [first, ..] if first == "constant" => {
                axis.options().iter().position(|o| o == "linear").unwrap_or(0) as f64
            }
            _ => self.default_position(axis),
        };
        let first = Candidate { step: 0.0, position: self.axes.iter().map(position).collect() };
        let cut = (0..self.axes.len()).map(|axis| first.with(axis, 0.0));
        let fitting = [first.clone()].into_iter().chain(cut).find(|c| self.fits(&self.settings(c)));
        fitting.unwrap_or(first)
    }

    /// Whether the budget lets the method be the one that it names.
    pub fn fits(&self, settings: &Settings) -> bool {
        self.method.shortfall(settings, self.arena.workload, self.arena.task().sampling()).is_none()
    }

    /// Whether an axis has an effect at a candidate's choices.
    pub fn is_active(&self, candidate: &Candidate, axis: usize) -> bool {
        let Some((choice, options)) = self.axes[axis].condition() else { return true };
        let chosen =
            self.axes.iter().zip(&candidate.position).find(|(other, _)| other.name == choice);
        chosen.is_none_or(|(choice, &index)| options.contains(&choice.options()[index as usize]))
    }

    /// The candidate within the ranges, and with its inactive axes at their defaults.
    pub fn normalized(&self, mut candidate: Candidate) -> Candidate {
        for (index, axis) in self.axes.iter().enumerate() {
            if !self.is_active(&candidate, index) {
                candidate.position[index] = self.default_position(axis);
            } else if axis.options().is_empty() {
                candidate.position[index] = candidate.position[index].clamp(0.0, 1.0);
            }
        }
        candidate
    }

    pub fn settings(&self, candidate: &Candidate) -> Settings {
        let (mut settings, batches) = (self.fixed.clone(), self.arena.batches_per_epoch());
        for (index, axis) in self.axes.iter().enumerate() {
            if self.is_active(candidate, index) {
                axis.put(&mut settings, candidate.position[index], batches);
            }
        }
        let settings = self.method.complete(settings, batches);
        if !self.has_step {
            return settings;
        }
        let gain: f64 = self.method.parameters.iter().map(|p| p.gain(&settings)).product();
        let lr = candidate.step.exp() / (gain * settings.rate((0.5 * self.horizon) as u64, 0.5));
        settings.with(Settings::LR, rounded(lr, 4))
    }

    /// A candidate with some axes at the values that these `name=value` words give, if all are open.
    /// A number is given by the share of the way through its range.
    pub fn with_words(&self, candidate: &Candidate, words: &[(&str, &str)]) -> Option<Candidate> {
        words.iter().try_fold(candidate.clone(), |candidate, (name, value)| {
            let Some(axis) = self.axes.iter().position(|axis| axis.name == *name) else {
                return Some(candidate);
            };
            let option = self.axes[axis].options().iter().position(|option| option == value);
            Some(candidate.with(axis, option.map(|index| index as f64).or(value.parse().ok())?))
        })
    }

    /// The `step` that makes a candidate's first step [`FIRST_LENGTH`] long.
    pub fn natural_step(&self, candidate: &Candidate, seed: u64) -> f64 {
        /// So small that no step is capped.
        const TINY: f64 = 1e-30;
        let (task, method) = (self.arena.task(), self.method);
        let settings = &self.settings(candidate).with(Settings::LR, TINY);
        // One epoch is too little for a line search, and then the gradient stands in for the step.
        let workload = Workload { budget: Budget::Epochs(1.0), ..self.arena.workload };
        let length = || {
            let end = Run { task, method, settings, workload, seed }.watch(|run| {
                run.oracle.watching = true;
                if run.steps() == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            let recorded =
                end.oracle.last_step.map(|(rate, direction)| rate / TINY * direction.norm());
            recorded
                .filter(|length| length.is_normal())
                .unwrap_or_else(|| task.train_gradient(&end.point).1.norm())
        };
        let step = guarded(length).map(|length| (FIRST_LENGTH / length).ln());
        step.ok().filter(|step| step.is_finite()).unwrap_or(0.0)
    }
}
