//! A task's entry in the registry: its name, its defaults, and how to set it up on data.

use std::sync::Arc;

use super::{Options, Task};
use crate::data::{self, Dataset, Loaded, Source, Wanted};
use crate::{Error, Result};

/// A task set up on a data set.
#[derive(Clone)]
#[non_exhaustive]
pub struct Problem {
    /// What runs are reported on, averaged. Most tasks have one instance.
    pub instances: Vec<Arc<dyn Task>>,
    /// What tuning and training may see.
    pub practice: Vec<Arc<dyn Task>>,
    /// The name of the row for [`Task::solve_directly`].
    pub direct: Option<&'static str>,
}

impl Problem {
    /// A problem of one instance.
    pub fn new(task: impl Task + 'static) -> Self {
        let task: Arc<dyn Task> = Arc::new(task);
        Self { instances: vec![task.clone()], practice: vec![task], direct: None }
    }

    /// The first instance. All have the same manifold.
    pub fn task(&self) -> &dyn Task {
        &*self.instances[0]
    }
}

/// A task that users can name.
#[derive(Clone)]
#[non_exhaustive]
pub struct TaskKind {
    /// The name for `--task`.
    pub name: &'static str,
    /// One line for `rmo list`.
    pub summary: &'static str,
    /// The kind of data that it takes.
    pub wants: Wanted,
    /// The data sets to run on when none is named.
    pub default_data: &'static [&'static str],
    /// The default budget.
    pub default_epochs: f64,
    /// The optimizer steps that training the learned optimizer spends by default.
    pub training_steps: u64,
    /// The flags among [`Options`] that it takes, without their dashes.
    pub options: &'static [&'static str],
    build: fn(&Dataset, &Options) -> Result<Problem>,
    pub(crate) own_data: fn(&str) -> Option<Dataset>,
    pub(super) variants: fn(Options) -> Vec<Options>,
}

impl TaskKind {
    /// A task on vectors, with a budget of 10 epochs. The public fields change the defaults.
    pub fn new(
        name: &'static str,
        summary: &'static str,
        default_data: &'static [&'static str],
        build: fn(&Dataset, &Options) -> Result<Problem>,
    ) -> Self {
        Self {
            name,
            summary,
            wants: Wanted::Vectors,
            default_data,
            default_epochs: 10.0,
            training_steps: 50_000,
            options: &[],
            build,
            own_data: |_| None,
            variants: |options| vec![options],
        }
    }

    /// Loads data for this task.
    pub fn load(&self, source: &Source) -> Result<Loaded> {
        match (self.own_data)(&source.data) {
            Some(dataset) => Ok(Loaded { dataset, notices: Vec::new() }),
            None => data::load(source, self.wants),
        }
    }

    /// The sets of options to run, given the user's. Those of other tasks are dropped.
    pub(crate) fn variants(&self, options: &Options) -> Vec<Options> {
        (self.variants)(options.only(self.options))
    }

    /// Sets the task up, or says why the data does not fit it.
    pub fn build(&self, dataset: &Dataset, options: &Options) -> Result<Problem> {
        (self.build)(dataset, options).map_err(|cause| {
            Error::input(format!("{}: task `{}`: {cause}", dataset.origin, self.name))
        })
    }
}

/// Refuses input unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::input(format!($($message)*)));
        }
    };
}
pub(super) use require;

/// The rank to use, checked against the dimension.
pub(super) fn rank(options: &Options, default: usize, dimension: usize) -> Result<usize> {
    let rank = options.rank.unwrap_or(default.clamp(1, dimension));
    require!(rank >= 1, "the rank must be at least 1");
    require!(rank <= dimension, "rank {rank} is above the dimension of the data, {dimension}");
    Ok(rank)
}
