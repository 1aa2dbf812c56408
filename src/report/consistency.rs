//! Whether the CSV files of a folder agree with each other, as they do unless one is damaged.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::bench::median;
use crate::bench::rows::{Case, Results, RunRow, Status, SummaryRow};
use crate::{Error, Result};

/// How far a median may move when a spreadsheet saves its digits again.
const RESAVING: f64 = 1e-9;

type Key<'a> = (&'a Case, &'a str);

/// A file's name, a row, and what is wrong with that row there.
type Fault<'a> = (&'static str, Key<'a>, String);

/// Refuses rows that are missing, doubled or changed in one of the files.
pub fn check_files(dir: &Path, results: &Results) -> Result<()> {
    find_fault(results).map_err(|fault| refusal(dir, fault))
}

fn refusal(dir: &Path, (file, (case, optimizer), cause): Fault) -> Error {
    let Case { task, dataset, budget, .. } = case;
    Error::in_file(
        &dir.join(file),
        format!(
            "`{optimizer}` for {task} on {dataset} ({budget}) {cause}. The file is damaged or cut short; \
             the command that made this folder writes it again"
        ),
    )
}

fn key(row: &SummaryRow) -> Key<'_> {
    (&row.case, &row.optimizer)
}

fn find_fault(results: &Results) -> Result<(), Fault<'_>> {
    let mut runs = HashMap::<Key, Vec<&RunRow>>::new();
    for run in &results.runs {
        runs.entry((&run.case, &run.optimizer)).or_default().push(run);
    }
    let curve_ends: HashSet<_> = (results.curves.iter())
        .map(|point| ((&point.case, point.optimizer.as_str()), point.seed, point.step))
        .collect();
    let tuned: HashSet<Key> =
        results.tuning.iter().map(|trial| (&trial.case, trial.optimizer.as_str())).collect();

    let mut seen = HashSet::new();
    for row in &results.summary {
        let fault = |file, cause: String| Err((file, key(row), cause));
        let own = runs.get(&key(row)).map_or(&[][..], Vec::as_slice);
        let ran = own.iter().filter(|run| matches!(run.status, Status::Ok | Status::Diverged));
        let (count, seeds) = (ran.clone().count(), row.seeds);
        if !seen.insert(key(row)) {
            return fault("summary.csv", "has two rows".into());
        } else if count != seeds {
            return fault("runs.csv", format!("has {count} runs, but summary.csv says {seeds}"));
        }
        let loss = median(ran.map(|run| run.train_loss.unwrap_or(f64::INFINITY)));
        if loss.zip(row.train_loss).is_some_and(|(a, b)| (a - b).abs() > RESAVING * a.abs()) {
            return fault("summary.csv", "has a loss that is not the median of runs.csv".into());
        }
        let is_cut = |run: &&&RunRow| {
            let ends = |steps| curve_ends.contains(&(key(row), run.seed, steps));
            run.status == Status::Ok && run.steps.is_some_and(|steps| !ends(steps))
        };
        if let Some(run) = own.iter().find(is_cut) {
            return fault("curves.csv", format!("lacks the last point of seed {}", run.seed));
        } else if row.tuning_s.is_some()
            && row.training_s.is_none()
            && row.prepared_on.is_empty()
            && !tuned.contains(&key(row))
        {
            return fault("tuning.csv", "has no trials, but summary.csv says it was tuned".into());
        }
    }
    let mut keys = results.runs.iter().map(|run| (&run.case, run.optimizer.as_str()));
    match keys.find(|key| !seen.contains(key)) {
        Some(key) => Err(("summary.csv", key, "is missing, but runs.csv has it".into())),
        None => Ok(()),
    }
}
