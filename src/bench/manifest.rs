//! All the work of a plan, and the machine that laid it out. An output folder has it as `manifest.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::rows::Case;
use crate::data::Source;
use crate::optimizer::{Settings, Workload};
use crate::task::Options;
use crate::{Error, Result};

pub const FILE: &str = "manifest.json";
/// Version 1 is release 0.1's. It lacks the fields that have defaults.
pub const VERSION: u32 = 2;

/// What an output folder holds, or will hold when its work is done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the folder's format.
    pub format_version: u32,
    /// The version of rmo.
    pub rmo_version: String,
    /// The hash of the sources and the dependencies that decide its results.
    pub source_hash: String,
    /// The processor.
    pub cpu: String,
    /// The threads for tuning, training and evaluation. A timed run has one.
    pub threads: usize,
    /// The median seconds of the calibration workload in each case.
    pub calibration_s: Vec<Option<f64>>,
    /// The rows in each CSV file. It is empty until those are written.
    #[serde(default)]
    pub row_counts: BTreeMap<String, usize>,
    /// The way from the folder to where the plan's relative paths start, if it has any.
    #[serde(default)]
    pub working_dir: Option<PathBuf>,
    /// The name and the revision of the suite that gave the cases.
    #[serde(default)]
    pub suite: Option<String>,
    /// What the user asked for.
    pub settings: Plan,
    /// The comparisons.
    pub cases: Vec<Entry>,
    /// The cases that optimizers are tuned or trained on, if not on the comparisons.
    #[serde(default)]
    pub tuning_cases: Vec<Entry>,
}

/// One comparison.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// How the rows name it.
    pub case: Case,
    /// Where its data is.
    pub source: Source,
    /// The hash of the data's content.
    pub data_hash: String,
    /// The task's options.
    pub options: Options,
    /// The budget and the batch size.
    pub workload: Workload,
    /// The shape of a point, in words.
    #[serde(default)]
    pub shape: String,
    /// The hash of the task's code.
    #[serde(default)]
    pub code: String,
    /// The key of the task on this data, under which its reference is stored.
    pub problem_key: String,
    /// The rows.
    pub entrants: Vec<Entrant>,
    /// About how long its work takes on this machine.
    #[serde(skip)]
    pub(super) pace: Pace,
}

/// The seconds of a case's kinds of work on one thread, from a few steps.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Pace {
    /// A step on one batch.
    pub step: f64,
    /// The seconds that one core takes to evaluate a run.
    pub evaluation: f64,
    /// The most steps that default training takes.
    pub max_training_steps: u64,
    /// The batches in an epoch.
    pub batches_per_epoch: f64,
    /// The instances that a reported run covers, and those that a tuning trial does.
    pub instances: (usize, usize),
}

/// One optimizer in one comparison.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entrant {
    /// The name of its row.
    pub name: String,
    /// The key of its tuning or training, from which those of its runs are made.
    pub key: String,
    /// The hash of its code.
    #[serde(default)]
    pub code: String,
    /// The kind of method that it is; empty for a user's own.
    #[serde(default)]
    pub family: String,
    /// The language that it is written in; empty for Rust.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub language: String,
    /// Whether it is the task's own direct solution.
    pub direct: bool,
    /// Why it does not run.
    pub skipped: Option<String>,
    /// Which of [`Manifest::tuning_cases`] it is prepared on; none if on its own case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tuned_on: Vec<usize>,
    /// The hash of the checkpoint that it was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
    /// The hyperparameters that it ran with.
    pub hyperparameters: Option<Settings>,
}

impl Manifest {
    /// Reads an output folder's manifest.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE);
        let refuse = |cause: String| Error::in_file(&path, cause);
        let bytes = std::fs::read(&path)
            .map_err(|cause| refuse(format!("not an output folder of rmo: {cause}")))?;
        let json: serde_json::Value =
            serde_json::from_slice(&bytes).map_err(|cause| refuse(cause.to_string()))?;
        let version = json["format_version"].as_u64().unwrap_or(1);
        if version > VERSION.into() {
            return Err(refuse(format!(
                "it has format version {version}, and this rmo reads up to {VERSION}"
            )));
        }
        serde_json::from_value(json)
            .map_err(|cause| refuse(format!("not a manifest of format version {version}: {cause}")))
    }

    /// The plan, with its paths readable from the present working folder. `dir` holds the manifest.
    pub(crate) fn plan_from(&self, dir: &Path) -> Plan {
        let base = self.working_dir.as_ref().and_then(|way| dir.join(way).canonicalize().ok());
        base.iter().fold(self.settings.clone(), |plan, base| plan.relative_to(base))
    }

    /// The comparison that rows name `case`.
    pub fn entry(&self, case: &Case) -> Option<&Entry> {
        self.cases.iter().find(|entry| entry.case == *case)
    }

    /// The first way in which `other` was run differently, so that results cannot stand side by side.
    /// More or fewer optimizers, or further cases, are no difference.
    pub fn difference(&self, other: &Self, also_alike: &[&str]) -> Option<String> {
        const ALIKE: [&str; 10] = [
            "seed",
            "repeats",
            "trials",
            "effort",
            "tune-for",
            "sampling",
            "reference",
            "lr",
            "schedule",
            "optimize-on-test",
        ];
        let differs = |ours: &serde_json::Value, theirs: &serde_json::Value, name: &str| {
            (ours[name] != theirs[name]).then(|| {
                format!("`{name}` is {} in one and {} in the other", ours[name], theirs[name])
            })
        };
        let [ours, theirs] = [self, other].map(|manifest| serde_json::json!(manifest.settings));
        let of_case = |entry: &Entry| match other.entry(&entry.case) {
            Some(twin) => (twin.data_hash != entry.data_hash)
                .then(|| format!("the data `{}` has other content", entry.case.dataset)),
            None => {
                let mut new = other.cases.iter().filter(|new| self.entry(&new.case).is_none());
                let all_new = new.clone().count() == other.cases.len();
                let nearest = new
                    .clone()
                    .find(|new| new.case.task == entry.case.task)
                    .or(new.next().filter(|_| all_new))?;
                let [ours, theirs] = [entry, nearest].map(|entry| serde_json::json!(entry.case));
                ["task", "dataset", "budget", "batch_size", "rank", "variant"]
                    .iter()
                    .find_map(|name| differs(&ours, &theirs, name))
            }
        };
        let tuned_alike = self.tuning_cases.iter().all(|entry| {
            other
                .tuning_cases
                .iter()
                .any(|twin| (&twin.case, &twin.data_hash) == (&entry.case, &entry.data_hash))
        }) && self.tuning_cases.is_empty() == other.tuning_cases.is_empty();
        (self.cases.iter().find_map(of_case))
            .or_else(|| {
                ALIKE.iter().chain(also_alike).find_map(|name| differs(&ours, &theirs, name))
            })
            .or((!tuned_alike).then(|| "`tune-on` names other cases".into()))
    }
}

impl Entry {
    /// The entrant of this name.
    pub fn entrant(&self, name: &str) -> Option<&Entrant> {
        self.entrants.iter().find(|entrant| entrant.name == name)
    }

    /// The task and its data, in words.
    pub(crate) fn title(&self) -> String {
        format!("{} on {}", self.case.task, self.case.dataset)
    }

    /// The entrants that run.
    pub fn runners(&self) -> impl Iterator<Item = &Entrant> {
        self.entrants.iter().filter(|entrant| entrant.skipped.is_none())
    }
}
