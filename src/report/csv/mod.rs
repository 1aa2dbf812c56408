//! The CSV files of an output folder.
//!
//! The row types of [`crate::bench::rows`] define the columns. A field is a column, a nested
//! struct is a column for each of its fields, and a map of metrics is a column for each key.

mod reader;
mod upgrade;
mod writer;

use std::fs;
use std::path::Path;

use super::comparison::Comparison;
use super::leaderboard::Leaderboard;
use super::verdict;
use crate::bench::rows::{Results, SummaryRow, TrainingRow};
use crate::{Error, Result, files};

const SUMMARY: &str = "summary.csv";
const RUNS: &str = "runs.csv";
const CURVES: &str = "curves.csv";
const TUNING: &str = "tuning.csv";
const TRAINING: &str = "training.csv";
const DIAGNOSTICS: &str = "diagnostics.csv";
const SENSITIVITY: &str = "sensitivity.csv";
const LEADERBOARD: &str = "leaderboard.csv";

/// The files that exist only when they have rows.
const OPTIONAL: [&str; 4] = [TRAINING, DIAGNOSTICS, SENSITIVITY, LEADERBOARD];

/// Columns that the folders of release 0.1 lack. They read as empty.
const LATER_COLUMNS: [&str; 12] = [
    "best",
    "tuning_epochs",
    "epochs_to_target",
    "gradient_norm",
    "tuned_for",
    "division",
    "family",
    "prepared_on",
    "language",
    "oracle_s",
    "stop",
    "timed_runs",
];

/// Written before text that a spreadsheet would otherwise take for a formula.
const TEXT_MARK: char = '\'';

/// Written before the name of a metric that would otherwise clash with another column.
const METRIC_MARK: &str = "metric.";

/// The name and text of each file. `summary.csv` is last, so that a folder that has it has the rest.
pub fn texts(results: &Results) -> Result<Vec<(&'static str, String)>> {
    let comparisons = Comparison::all(results);
    let standings = Leaderboard::new(&comparisons).map(|board| board.standings).unwrap_or_default();
    let files = [
        (RUNS, writer::encode(&results.runs)),
        (CURVES, writer::encode(&results.curves)),
        (TUNING, writer::encode(&results.tuning)),
        (TRAINING, writer::encode(&results.training)),
        (DIAGNOSTICS, writer::encode(&results.diagnostics)),
        (SENSITIVITY, writer::encode(&results.sensitivity)),
        (LEADERBOARD, writer::encode(&standings)),
        (SUMMARY, writer::encode(&verdict::marked(results))),
    ];
    let mut texts = Vec::new();
    for (name, text) in files {
        let text = text.map_err(|cause| Error::writing(Path::new(name), cause))?;
        if !OPTIONAL.contains(&name) || text.lines().nth(1).is_some() {
            texts.push((name, text));
        }
    }
    Ok(texts)
}

/// Writes the CSV files into `dir`, each whole or not at all.
pub fn write(dir: &Path, results: &Results) -> Result<()> {
    let texts = texts(results)?;
    for name in OPTIONAL.into_iter().filter(|name| texts.iter().all(|text| text.0 != *name)) {
        let path = dir.join(name);
        if path.exists() {
            fs::remove_file(&path).map_err(|cause| Error::writing(&path, cause))?;
        }
    }
    texts.iter().try_for_each(|(name, text)| files::replace(&dir.join(name), text))
}

/// Reads back what [`write()`] wrote. Columns may be in any order.
pub fn read(dir: &Path) -> Result<Results> {
    if !dir.is_dir() {
        return Err(Error::in_file(dir, "not a folder; expected one that `rmo bench` wrote"));
    }
    Ok(Results {
        summary: read_summary(&dir.join(SUMMARY))?,
        runs: reader::read(&dir.join(RUNS))?,
        curves: reader::read(&dir.join(CURVES))?,
        tuning: reader::read(&dir.join(TUNING))?,
        training: reader::read_optional(&dir.join(TRAINING))?,
        diagnostics: reader::read_optional(&dir.join(DIAGNOSTICS))?,
        sensitivity: reader::read_optional(&dir.join(SENSITIVITY))?,
    })
}

fn read_summary(path: &Path) -> Result<Vec<SummaryRow>> {
    let mut rows = reader::read(path)?;
    upgrade::classify(&mut rows);
    Ok(rows)
}

/// Writes the log of one training, in the columns of `training.csv`.
pub fn write_training(path: &Path, rows: &[TrainingRow]) -> Result<()> {
    files::replace(path, writer::encode(rows).map_err(|cause| Error::writing(path, cause))?)
}
