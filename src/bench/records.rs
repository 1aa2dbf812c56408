//! What an archive keeps of each piece of work. Records are plain figures, so that any later build
//! can collect rows from them.

use serde::{Deserialize, Serialize};

use super::archive::{Archive, PieceKind};
use super::manifest::{Entrant, Entry};
use super::plan::Plan;
use super::rows::{CurveRow, DiagnosticRow, RunRow, Status, SummaryRow, TrainingRow, TrialRow};
use crate::optimizer::{Method, Settings};

/// What a case's losses are measured against.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Yardstick {
    /// The reference loss, if there is one.
    pub loss: Option<f64>,
    /// As [`SummaryRow::reference_kind`].
    pub kind: String,
    /// Gaps of smaller magnitude are rounding error.
    pub floor: Option<f64>,
    /// Whether its search was cut short, so that any lower loss of a run takes its place.
    pub is_provisional: bool,
    /// The default target.
    pub target: Option<f64>,
}

/// How an entrant came by its settings.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Prepared {
    /// The settings, without any weights.
    pub settings: Settings,
    /// Whether its weights are in the archive, as a checkpoint under the same key.
    pub has_checkpoint: bool,
    /// The figures of its summary that tell of its preparation.
    pub summary: SummaryRow,
    pub trials: Vec<TrialRow>,
    pub training: Vec<TrainingRow>,
}

/// All that is kept of one run. Its gaps are found when rows are collected.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StoredRun {
    pub row: RunRow,
    pub curve: Vec<CurveRow>,
    pub diagnostics: Vec<DiagnosticRow>,
    /// The settings that it ran with. A tuning that is done again on the clock may choose others.
    #[serde(default)]
    pub settings: Settings,
}

/// Step sizes, each with the final training loss unless it diverged.
pub type StoredSensitivity = Vec<(f64, Option<f64>)>;

/// An entrant after its preparation.
#[derive(Clone)]
#[non_exhaustive]
pub enum Ready {
    /// It runs this method with these settings.
    Optimizer(Box<Method>, Settings),
    /// It is the task's own direct solution.
    Direct,
    /// Its preparation failed, for this reason.
    Failed(String),
}

/// How the key of a [`Yardstick`] ends.
pub const YARDSTICK: &str = ".yardstick";

pub fn yardstick_key(entry: &Entry) -> String {
    format!("{}{YARDSTICK}", entry.problem_key)
}

pub fn run_key(entrant: &Entrant, seed: u64) -> String {
    format!("{}-{seed}", entrant.key)
}

pub fn solution_key(entrant: &Entrant, seed: u64) -> String {
    format!("{}.solution.{seed}", entrant.key)
}

pub fn sensitivity_key(entrant: &Entrant, seed: u64) -> String {
    format!("{}.sensitivity.{seed}", entrant.key)
}

/// A run that has only its names, and why it has no more.
pub fn bare_run(entrant: &Entrant, seed: u64, status: Status, reason: &str) -> StoredRun {
    let (optimizer, reason) = (entrant.name.clone(), reason.into());
    StoredRun {
        row: RunRow { optimizer, seed, status, reason, ..RunRow::default() },
        ..StoredRun::default()
    }
}

/// An entrant's preparation, if the archive has all of it.
pub fn prepared(archive: &dyn Archive, entrant: &Entrant) -> Option<Prepared> {
    let is_whole = |prepared: &Prepared| {
        !prepared.has_checkpoint || archive.checkpoint(&entrant.key).is_some()
    };
    archive.record(&entrant.key).filter(is_whole)
}

/// The seeds whose run the archive lacks. One that failed, or that had other settings, is lacking.
pub fn missing_seeds(
    archive: &dyn Archive,
    plan: &Plan,
    entrant: &Entrant,
    seeds: &[u64],
) -> Vec<u64> {
    let settings = archive.record(&entrant.key).map(|prepared: Prepared| prepared.settings);
    let is_done = |seed: u64| {
        archive.record(&run_key(entrant, seed)).is_some_and(|run: StoredRun| {
            let has_solution = || {
                run.row.status == Status::Skipped
                    || archive.get(PieceKind::Record, &solution_key(entrant, seed)).is_some()
            };
            run.row.status != Status::Failed
                && settings.as_ref().is_none_or(|settings| *settings == run.settings)
                && (!plan.save_solutions || has_solution())
        })
    };
    seeds.iter().copied().filter(|&seed| !is_done(seed)).collect()
}
