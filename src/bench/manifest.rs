//! `manifest.json`: all the work of an output folder, and the machine that laid it out.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Plan;
use super::rows::Case;
use crate::data::Source;
use crate::optimizer::{Settings, Workload};
use crate::task::Options;
use crate::{Error, Result, files};

pub(super) const FILE: &str = "manifest.json";
pub(super) const VERSION: u32 = 1;

/// What an output folder holds, or will hold when its work is done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the folder's format.
    pub format_version: u32,
    /// The version of rmo.
    pub rmo_version: String,
    /// The hash of its sources.
    pub source_hash: String,
    /// The processor.
    pub cpu: String,
    /// The threads for tuning, training and evaluation. A timed run has one.
    pub threads: usize,
    /// The median seconds of the calibration workload in each case.
    pub calibration_s: Vec<Option<f64>>,
    /// What the user asked for.
    pub settings: Plan,
    /// The comparisons.
    pub cases: Vec<Entry>,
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
    /// The key of the task on this data, under which its reference is stored.
    pub problem_key: String,
    /// The rows.
    pub entrants: Vec<Entrant>,
}

/// One optimizer in one comparison.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entrant {
    /// The optimizer's name.
    pub name: String,
    /// The key of its tuning or training, from which those of its runs are made.
    pub key: String,
    /// Whether it is the task's own direct solution.
    pub direct: bool,
    /// Why it does not run.
    pub skipped: Option<String>,
    /// The hyperparameters that it ran with.
    pub hyperparameters: Option<Settings>,
}

impl Manifest {
    /// Reads an output folder's manifest.
    pub fn read(dir: &Path) -> Result<Self> {
        Self::check_version(dir)?;
        let path = dir.join(FILE);
        let bytes = std::fs::read(&path).map_err(|cause| {
            Error::in_file(&path, format!("not an output folder of rmo: {cause}"))
        })?;
        serde_json::from_slice(&bytes).map_err(|cause| Error::in_file(&path, cause))
    }

    /// Refuses a folder whose manifest says that it is of another format.
    pub(crate) fn check_version(dir: &Path) -> Result<()> {
        let path = dir.join(FILE);
        let json = std::fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
        match json
            .and_then(|json| json["format_version"].as_u64())
            .filter(|&version| version != u64::from(VERSION))
        {
            Some(version) => Err(Error::in_file(
                &path,
                format!("it has format version {version}, and this rmo reads {VERSION}"),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn write(&self, dir: &Path) -> Result<()> {
        let path = dir.join(FILE);
        files::replace(
            &path,
            serde_json::to_string_pretty(self).map_err(|cause| Error::writing(&path, cause))?
                + "\n",
        )
    }

    /// The comparison that rows name `case`.
    pub fn entry(&self, case: &Case) -> Option<&Entry> {
        self.cases.iter().find(|entry| entry.case == *case)
    }

    /// The first way in which `other` was run differently, so that results cannot stand side by side.
    /// More or fewer optimizers, or further cases, are no difference.
    pub fn difference(&self, other: &Self, also_alike: &[&str]) -> Option<String> {
        const ALIKE: [&str; 6] =
            ["seed", "repeats", "trials", "lr", "schedule", "optimize-on-test"];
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
        self.cases.iter().find_map(of_case).or_else(|| {
            ALIKE.iter().chain(also_alike).find_map(|name| differs(&ours, &theirs, name))
        })
    }
}

impl Entry {
    /// The entrants that run.
    pub fn runners(&self) -> impl Iterator<Item = &Entrant> {
        self.entrants.iter().filter(|entrant| entrant.skipped.is_none())
    }
}
