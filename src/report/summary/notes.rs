//! What a reader of a case's table needs in order not to be misled.

use super::columns::PYTHON;
use crate::bench::rows::{Status, SummaryRow};
use crate::report::comparison::{Comparison, best_gap, effort, is_python};
use crate::report::number::{self, count, duration};

/// The value of `stop` for a run whose line search found no lower loss.
const LINE_SEARCH_FAILED: &str = "line-search-failed";

pub fn all(comparison: &Comparison) -> Vec<String> {
    let rows = comparison.ranking.as_slice();
    let mut notes = shared(rows, trouble);
    notes.extend(shared(rows, |row| failed_line_search(comparison, row)));
    notes.extend(shared(rows, |row| {
        let elsewhere = &row.prepared_on;
        (!elsewhere.is_empty()).then(|| format!("ran as trained or tuned on {elsewhere}"))
    }));
    notes.extend(rows.iter().filter_map(|row| training(row)));
    notes.extend(python(rows));
    if !comparison.same_hardware() {
        let cpus = number::list(comparison.cpus.iter().copied());
        notes.push(format!("Timings are not ranked: they come from different CPUs ({cpus})."));
    }
    notes.extend(key(comparison));
    notes
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Ok => "",
        Status::Diverged => "diverged",
        Status::Failed => "failed",
        Status::Skipped => "skipped",
    }
}

/// A sentence for each different `story`, about all the rows that have it.
fn shared(rows: &[&SummaryRow], story: impl Fn(&SummaryRow) -> Option<String>) -> Vec<String> {
    let mut stories: Vec<(String, Vec<&str>)> = Vec::new();
    for (row, story) in rows.iter().filter_map(|row| Some((row, story(row)?))) {
        match stories.iter_mut().find(|(known, _)| *known == story) {
            Some((_, names)) => names.push(&row.optimizer),
            None => stories.push((story, vec![&row.optimizer])),
        }
    }
    stories.into_iter().map(|(story, names)| format!("{} {story}.", number::list(names))).collect()
}

/// Why a row diverged, failed or was skipped.
fn trouble(row: &SummaryRow) -> Option<String> {
    let mut story = (row.status != Status::Ok).then(|| status(row.status).to_owned())?;
    if row.status == Status::Diverged {
        story += &format!(" on {} of {}", row.diverged, count(row.seeds, "seed"));
    }
    if !row.reason.is_empty() {
        story += &format!(": {}", row.reason.trim_end_matches('.'));
    }
    Some(story)
}

fn failed_line_search(comparison: &Comparison, row: &SummaryRow) -> Option<String> {
    let failed = comparison.runs_of(&row.optimizer).filter(|run| run.stop == LINE_SEARCH_FAILED);
    let (failed, seeds) = (failed.count(), count(row.seeds, "seed"));
    (failed > 0).then(|| format!("stopped early on {failed} of {seeds}: the line search failed"))
}

fn training(row: &SummaryRow) -> Option<String> {
    let time = duration(row.training_s?);
    let work = row.training_epochs.map(|epochs| format!(" and {epochs:.0} epochs of gradients"));
    let memory = row.training_peak_bytes.map(|bytes| format!(", in {:.1} MB", bytes as f64 / 1e6));
    let cached = if row.training_cached { " (cached)" } else { "" };
    let [work, memory] = [work, memory].map(Option::unwrap_or_default);
    Some(format!("Training {} took {time}{work}{memory}{cached}.", row.optimizer))
}

/// Splits the time of each row in Python into the oracle's, which all rows pay, and its own.
fn python(rows: &[&SummaryRow]) -> Option<String> {
    let mut in_python = rows.iter().filter(|row| is_python(row)).peekable();
    in_python.peek()?;
    let split = |row: &&SummaryRow| {
        let (oracle, own) = (row.oracle_s?, (row.wall_s? - row.oracle_s?).max(0.0));
        let [oracle, own] = [oracle, own].map(duration);
        Some(format!(" {} spent {oracle} in the oracle and {own} in its own code.", row.optimizer))
    };
    Some(format!("{PYTHON} Written in Python.{}", String::from_iter(in_python.filter_map(split))))
}

/// The signs that the table uses.
fn key(comparison: &Comparison) -> Option<String> {
    let rows = &comparison.ranking;
    let gaps = rows.iter().flat_map(|row| [row.gap, best_gap(row)]);
    let mut gaps = gaps.filter_map(|gap| comparison.level(gap, None));
    let mut key = Vec::new();
    if gaps.clone().any(|gap| gap < 0.0) {
        key.push("A negative gap is a loss below the reference.".into());
    }
    if gaps.any(|gap| gap == 0.0) {
        key.push(format!("≈0 is rounding error: a gap within {:.1e}.", comparison.floor));
    }
    if rows.iter().any(|row| effort(row).is_none()) {
        key.push("The epochs that tuning took were not recorded.".into());
    }
    (!key.is_empty()).then(|| key.join(" "))
}
