//! What a user asks for. A sweep file is a plan in TOML, and `rmo bench` makes one from its flags.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::Registry;
use crate::data::Source;
use crate::optimizer::{Budget, Method, PAPER, Schedule, Settings, StepSize};
use crate::task::Options;
use crate::train::Recipe;
use crate::{Error, Result, tune};

const VERSION: u32 = 1;
/// The most seeds, repeats or trials.
const MOST: usize = 100_000;

/// Tasks × data sets × optimizers × batch sizes × ranks × budgets × seeds. An empty list means the
/// task's default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Plan {
    /// The version of this format.
    pub version: u32,
    /// Names of tasks, or `all`.
    pub tasks: Vec<String>,
    /// The data sets.
    pub data: Vec<Data>,
    /// Names of optimizers, `paper` or `all`.
    pub optimizers: Vec<String>,
    /// Batch sizes.
    pub batch_sizes: Vec<usize>,
    /// Ranks, for the tasks that have one.
    pub ranks: Vec<usize>,
    /// Budgets in epochs.
    pub epochs: Vec<f64>,
    /// Budgets in steps.
    pub steps: Vec<u64>,
    /// Budgets in seconds.
    pub seconds: Vec<f64>,
    /// The number of seeds.
    pub seeds: usize,
    /// The first seed.
    pub seed: u64,
    /// How many times each run is timed, at least. The fastest counts.
    pub repeats: usize,
    /// The tuning trials of each optimizer.
    pub trials: usize,
    /// The gap that `time_to_target_s` waits for.
    pub target: Option<f64>,
    /// One step size for all, which skips tuning.
    pub lr: Option<f64>,
    /// One schedule for all.
    pub schedule: Option<Schedule>,
    /// Fixed hyperparameters, as `OPTIMIZER.NAME=VALUE`.
    pub set: Vec<String>,
    /// A trained optimizer for `rmo`.
    pub checkpoint: Option<PathBuf>,
    /// An output folder whose hyperparameters and trained optimizers are used as they are.
    pub baseline: Option<PathBuf>,
    /// Tune and train on the training split, and then optimize on the test split.
    pub optimize_on_test: bool,
    /// Write `solutions.h5`.
    pub save_solutions: bool,
    /// Write `diagnostics.csv`.
    pub diagnostics: bool,
    /// Options for the tasks.
    pub options: Options,
    /// Learned optimizers by name, each with its own recipe.
    pub learned: BTreeMap<String, Recipe>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            version: VERSION,
            tasks: Vec::new(),
            data: Vec::new(),
            optimizers: vec!["all".into()],
            batch_sizes: Vec::new(),
            ranks: Vec::new(),
            epochs: Vec::new(),
            steps: Vec::new(),
            seconds: Vec::new(),
            seeds: 5,
            seed: 0,
            repeats: 1,
            trials: tune::DEFAULT_TRIALS,
            target: None,
            lr: None,
            schedule: None,
            set: Vec::new(),
            checkpoint: None,
            baseline: None,
            optimize_on_test: false,
            save_solutions: false,
            diagnostics: false,
            options: Options::default(),
            learned: BTreeMap::new(),
        }
    }
}

/// A data set in a plan: a name or a path, or a table that also says how to read it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Data(pub Source);

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An untagged enum would hide which key is misspelt, and on which line.
        struct NameOrTable;

        impl<'de> Visitor<'de> for NameOrTable {
            type Value = Source;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a data set's name, a path or a table")
            }

            fn visit_str<E>(self, name: &str) -> Result<Source, E> {
                Ok(Source::named(name))
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Source, A::Error> {
                Source::deserialize(de::value::MapAccessDeserializer::new(table))
            }
        }
        deserializer.deserialize_any(NameOrTable).map(Self)
    }
}

impl Plan {
    /// Reads a sweep file. Paths in it are relative to the working folder, as flags are.
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(|cause| Error::in_file(path, cause))?;
        let plan: Self = toml::from_str(&text)
            .map_err(|cause| Error::in_file(path, cause.to_string().trim_end()))?;
        if plan.version != VERSION {
            return Err(Error::in_file(
                path,
                format!("version {} is not known; this rmo reads {VERSION}", plan.version),
            ));
        }
        Ok(plan)
    }

    /// The seeds of the reported runs.
    pub(crate) fn seed_range(&self) -> std::ops::Range<u64> {
        self.seed..self.seed + self.seeds as u64
    }

    pub(super) fn budgets(&self) -> Vec<Budget> {
        let epochs = self.epochs.iter().copied().map(Budget::Epochs);
        let steps = self.steps.iter().copied().map(Budget::Steps);
        epochs.chain(steps).chain(self.seconds.iter().copied().map(Budget::Seconds)).collect()
    }

    /// Checks everything that does not depend on the data.
    pub(super) fn check(&self, registry: &Registry) -> Result<()> {
        let counts = [("seeds", self.seeds), ("repeats", self.repeats), ("trials", self.trials)];
        if let Some((name, _)) = counts.iter().find(|(_, count)| !(1..=MOST).contains(count)) {
            return Err(Error::input(format!("`{name}` must be from 1 to {MOST}")));
        }
        for (name, value) in [("lr", self.lr), ("target", self.target)] {
            if value.is_some_and(|value| !(value > 0.0 && value.is_finite())) {
                return Err(Error::input(format!("`{name}` must be a positive number")));
            }
        }
        // Tuning, training and the instances of a task take their seeds from the higher bits.
        if self.seed >= 1 << 39 {
            return Err(Error::input("`seed` must be below 2^39"));
        }
        if self.tasks.is_empty() || self.optimizers.is_empty() {
            return Err(Error::input(
                "name at least one task and one optimizer; `rmo list` shows them",
            ));
        }
        let chosen = self.methods(registry)?;
        for assignment in &self.set {
            let (optimizer, ..) = split(assignment)?;
            let method = self.method(registry, optimizer)?;
            if !chosen.iter().any(|(other, _)| other.name == optimizer) {
                return Err(Error::input(format!(
                    "`{assignment}` sets an optimizer that is not among those to run"
                )));
            }
            self.fixed(&method)?;
        }
        Ok(())
    }

    /// The optimizer of this name, which may be one of the plan's own learned ones.
    pub(super) fn method(&self, registry: &Registry, name: &str) -> Result<Method> {
        let mut method =
            registry.method(if self.learned.contains_key(name) { "rmo" } else { name })?.clone();
        method.name = name.into();
        Ok(method)
    }

    /// The optimizers to run, each with whether it was asked for by name and not only by `all`.
    pub(super) fn methods(&self, registry: &Registry) -> Result<Vec<(Method, bool)>> {
        let mut chosen: Vec<(Method, bool)> = Vec::new();
        for word in &self.optimizers {
            let every =
                registry.methods().iter().map(|method| &method.name).chain(self.learned.keys());
            let names: Vec<&str> = match word.as_str() {
                "all" => every.map(String::as_str).collect(),
                "paper" => PAPER.into(),
                name => vec![name],
            };
            for name in names {
                match chosen.iter_mut().find(|(method, _)| method.name == name) {
                    Some((_, by_name)) => *by_name |= word != "all",
                    None => chosen.push((self.method(registry, name)?, word != "all")),
                }
            }
        }
        Ok(chosen)
    }

    /// The hyperparameters of an optimizer that the user has fixed.
    pub(super) fn fixed(&self, method: &Method) -> Result<Settings> {
        let mut fixed = Settings::default();
        fixed.schedule = self.schedule.filter(|_| method.step_size == StepSize::Scheduled);
        if let Some(lr) = self.lr.filter(|_| method.has_lr()) {
            fixed = fixed.with(Settings::LR, lr);
        }
        for assignment in &self.set {
            let (optimizer, name, value) = split(assignment)?;
            if optimizer == method.name {
                method.set(&mut fixed, name, value)?;
            }
        }
        if fixed.get(Settings::DECAY).is_some()
            && fixed.schedule.is_some_and(|schedule| schedule != Schedule::Inverse)
        {
            return Err(Error::input(format!(
                "{}.decay belongs to the schedule `inverse`",
                method.name
            )));
        }
        Ok(fixed)
    }
}

fn split(assignment: &str) -> Result<(&str, &str, &str)> {
    let parts = assignment
        .split_once('=')
        .and_then(|(key, value)| key.rsplit_once('.').map(|(o, n)| (o, n, value)));
    parts.ok_or_else(|| {
        Error::input(format!("`{assignment}` is not of the form OPTIMIZER.NAME=VALUE"))
    })
}
