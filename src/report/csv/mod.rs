//! The CSV files of an output folder.
//!
//! The row types of [`crate::bench::rows`] define the columns. A field is a column, a nested
//! struct is a column for each of its fields, and a map of metrics is a column for each key.

mod reader;
mod writer;

use std::path::Path;

use crate::bench::rows::Results;
use crate::{Error, Result};

const SUMMARY: &str = "summary.csv";
const RUNS: &str = "runs.csv";
const CURVES: &str = "curves.csv";
const TUNING: &str = "tuning.csv";
const TRAINING: &str = "training.csv";
const DIAGNOSTICS: &str = "diagnostics.csv";
const SENSITIVITY: &str = "sensitivity.csv";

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

/// Writes the CSV files into `dir`, each whole or not at all.
///
/// `training.csv`, `diagnostics.csv` and `sensitivity.csv` exist only when they have rows.
pub fn write(dir: &Path, results: &Results) -> Result<()> {
    writer::write(&dir.join(RUNS), &results.runs)?;
    writer::write(&dir.join(CURVES), &results.curves)?;
    writer::write(&dir.join(TUNING), &results.tuning)?;
    writer::write_optional(&dir.join(TRAINING), &results.training)?;
    writer::write_optional(&dir.join(DIAGNOSTICS), &results.diagnostics)?;
    writer::write_optional(&dir.join(SENSITIVITY), &results.sensitivity)?;
    // Last, so that a folder with a summary has the other files too.
    writer::write(&dir.join(SUMMARY), &super::verdict::marked(results))
}

/// Reads back what [`write()`] wrote. Columns may be in any order.
pub fn read(dir: &Path) -> Result<Results> {
    if !dir.is_dir() {
        return Err(Error::in_file(dir, "not a folder; expected one that `rmo bench` wrote"));
    }
    Ok(Results {
        summary: reader::read(&dir.join(SUMMARY))?,
        runs: reader::read(&dir.join(RUNS))?,
        curves: reader::read(&dir.join(CURVES))?,
        tuning: reader::read(&dir.join(TUNING))?,
        training: reader::read_optional(&dir.join(TRAINING))?,
        diagnostics: reader::read_optional(&dir.join(DIAGNOSTICS))?,
        sensitivity: reader::read_optional(&dir.join(SENSITIVITY))?,
    })
}

/// Writes the log of one training, in the columns of `training.csv`.
pub fn write_training(path: &Path, rows: &[crate::bench::rows::TrainingRow]) -> Result<()> {
    writer::write(path, rows)
}
