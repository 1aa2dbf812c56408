//! A task's entry in the registry: its name, its defaults, and how to set it up on data.

use std::sync::Arc;

use super::precision::require_moderate;
use super::synthetic::{self, Generator};
use super::{Options, Task, TaskOption, variant};
use crate::data::{self, Dataset, Loaded, Source, Wanted};
use crate::{Error, Fingerprint, Result};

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

/// A task set up on a data set.
#[derive(Clone)]
#[non_exhaustive]
pub struct Problem {
    /// What runs are reported on, averaged. Most tasks have one instance.
    pub instances: Vec<Arc<dyn Task>>,
    /// What tuning and training may see.
    pub practice: Vec<Arc<dyn Task>>,
    /// The name of the row for [`Task::solve_directly`] or [`Task::classical_step`].
    pub direct: Option<&'static str>,
    /// What the user should know about how it was set up, a line each.
    pub notices: Vec<String>,
}

impl Problem {
    /// A problem of one instance.
    pub fn new(task: impl Task + 'static) -> Self {
        let task: Arc<dyn Task> = Arc::new(task);
        Self {
            instances: vec![task.clone()],
            practice: vec![task],
            direct: None,
            notices: Vec::new(),
        }
    }

    /// The first instance. All have the same manifold.
    pub fn task(&self) -> &dyn Task {
        &*self.instances[0]
    }
}

/// What a task keeps from tuning and training, which decides what `--optimize-on-test` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestSplit {
    /// The test samples. The runs then optimize on them, and are scored on them.
    Samples,
    /// Whole classes. The runs then optimize on those, and are scored on the training classes.
    Classes,
    /// Episodes of unseen classes, on which the runs optimize in any case.
    Episodes,
}

type Build = dyn Fn(&Dataset, &Options) -> Result<Problem> + Send + Sync;
type OwnData = dyn Fn(&str) -> Option<Dataset> + Send + Sync;

/// A task that users can name.
#[derive(Clone)]
#[non_exhaustive]
pub struct TaskKind {
    /// The name for `--task`.
    pub name: String,
    /// One line for `rmo list`, as `MANIFOLD: what it finds`. The list is grouped by the first part.
    pub summary: String,
    /// The kind of data that it takes.
    pub wants: Wanted,
    /// The data sets to run on when none is named.
    pub default_data: Vec<String>,
    /// The default budget.
    pub default_epochs: f64,
    /// The optimizer steps that training the learned optimizer spends by default.
    pub training_steps: u64,
    /// The options that it takes.
    pub options: Vec<TaskOption>,
    /// What `--data synthetic:…` draws; if none, the usual generator for the data that it wants.
    pub generator: Option<Generator>,
    /// What it holds out.
    pub test_split: TestSplit,
    /// What identifies its code in the cache.
    pub fingerprint: Fingerprint,
    /// Whether `--y` names a second array of samples, and not labels.
    pub has_two_views: bool,
    build: Arc<Build>,
    pub(crate) own_data: Arc<OwnData>,
}

impl TaskKind {
    /// A task on vectors, with a budget of 10 epochs. The public fields change the defaults.
    pub fn new(
        name: impl Into<String>,
        summary: impl Into<String>,
        default_data: &[&str],
        build: impl Fn(&Dataset, &Options) -> Result<Problem> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            summary: summary.into(),
            wants: Wanted::Vectors,
            default_data: default_data.iter().map(|&name| name.into()).collect(),
            default_epochs: 10.0,
            training_steps: 50_000,
            options: Vec::new(),
            generator: None,
            test_split: TestSplit::Samples,
            fingerprint: Fingerprint::default(),
            has_two_views: false,
            build: Arc::new(build),
            own_data: Arc::new(|_| None),
        }
    }

    /// Lets `make` answer the names of data sets that the task generates itself.
    pub fn own_data(self, make: impl Fn(&str) -> Option<Dataset> + Send + Sync + 'static) -> Self {
        Self { own_data: Arc::new(make), ..self }
    }

    /// Loads data for this task.
    pub fn load(&self, source: &Source) -> Result<Loaded> {
        if data::is_synthetic(&source.data) {
            let missing = || Error::input(format!("task `{}` has no synthetic data", self.name));
            let generator = self.generator.or(synthetic::usual(self.wants)).ok_or_else(missing)?;
            return Ok(Loaded { dataset: generator.load(source)?, notices: Vec::new() });
        }
        match (self.own_data)(&source.data) {
            Some(dataset) => Ok(Loaded { dataset, notices: Vec::new() }),
            None if self.has_two_views && source.y.is_some() => data::load_views(source),
            None => data::load(source, self.wants),
        }
    }

    /// Its own options, and then `--geometry`, `--retraction` and `--precision`, which every task has.
    pub fn all_options(&self) -> impl Iterator<Item = &TaskOption> {
        self.options.iter().chain(&*variant::OPTIONS)
    }

    /// The option of this name, if the task takes it.
    pub fn option(&self, name: &str) -> Option<&TaskOption> {
        self.all_options().find(|option| option.name == name)
    }

    /// The valid options of each case to run: one for each combination of the values in lists.
    /// The options of other tasks are dropped.
    pub fn variants(&self, given: &Options) -> Result<Vec<Options>> {
        /// Far more cases than could be run.
        const MAX_VARIANTS: usize = 10_000;
        self.all_options().try_fold(vec![Options::default()], |variants, option| {
            let values = option.values(given.get(&option.name));
            require!(
                variants.len() * values.len() <= MAX_VARIANTS,
                "the lists of options make more than {MAX_VARIANTS} cases"
            );
            let pairs = variants
                .iter()
                .flat_map(|options| values.iter().map(move |value| (options.clone(), value)));
            pairs
                .map(|(options, value)| match value {
                    Some(value) => Ok(options.with(&option.name, option.validate(value)?)),
                    None => Ok(options),
                })
                .collect()
        })
    }

    /// Sets the task up, or says why the options or the data do not fit it.
    pub fn build(&self, dataset: &Dataset, options: &Options) -> Result<Problem> {
        let valid = options.iter().map(|(name, value)| {
            let foreign = || Error::input(format!("`{name}` is not an option of {}", self.name));
            Ok((name.to_owned(), self.option(name).ok_or_else(foreign)?.validate(value)?))
        });
        let valid = valid.collect::<Result<_>>()?;
        let build = |()| variant::apply((self.build)(dataset, &valid)?, &valid);
        require_moderate(&dataset.content).and_then(build).map_err(|cause| {
            Error::input(format!("{}: task `{}`: {cause}", dataset.origin, self.name))
        })
    }
}

/// The rank to use, checked against the dimension.
pub(super) fn rank(options: &Options, default: usize, dimension: usize) -> Result<usize> {
    let rank = options.count("rank").unwrap_or(default.clamp(1, dimension));
    require!(rank <= dimension, "rank {rank} is above the dimension of the data, {dimension}");
    Ok(rank)
}
