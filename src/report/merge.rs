//! The rows of several output folders as one set.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::selection::edit_rows;
use crate::bench::Manifest;
use crate::bench::rows::{Case, Results, SummaryRow};
use crate::{Error, Result};

/// Two targets are the same if they are within this share of the gap.
const SAME_TARGET: f64 = 0.01;

/// What an output folder holds.
pub struct Folder {
    pub path: PathBuf,
    pub results: Results,
    /// CSV files can be reported without one.
    pub manifest: Option<Manifest>,
}

/// Joins the folders, with each case's gaps measured from one reference.
///
/// An optimizer that a later folder ran again on a case is dropped if its results are the same, and
/// otherwise takes that folder's name after its own.
pub fn merge(folders: Vec<Folder>) -> Result<(Results, Vec<Manifest>)> {
    for (index, later) in folders.iter().enumerate() {
        folders[..index].iter().try_for_each(|earlier| check_same_problems(earlier, later))?;
    }
    let references = lowest_references(&folders);
    let (mut all, mut manifests) = (Results::default(), Vec::new());
    for Folder { path, mut results, manifest } in folders {
        measure_from(&mut results, &references);
        let (same, different) = repeats(&all, &results);
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        let is_taken = all.summary.iter().any(|row| row.optimizer.ends_with(&format!(" ({name})")));
        let name = if is_taken { path.to_string_lossy() } else { name };
        edit_rows(&mut results, |case, optimizer| {
            if different.contains(optimizer) {
                *optimizer = format!("{optimizer} ({name})");
            }
            !same.contains(&(case.clone(), optimizer.clone()))
        });
        append(&mut all, results);
        manifests.extend(manifest);
    }
    drop_unequal_targets(&mut all);
    Ok((all, manifests))
}

/// Rows of one case compete, so it must mean the same in both folders.
fn check_same_problems(a: &Folder, b: &Folder) -> Result<()> {
    let Some((ours, theirs)) = a.manifest.as_ref().zip(b.manifest.as_ref()) else { return Ok(()) };
    for (entry, twin) in
        ours.cases.iter().filter_map(|entry| Some((entry, theirs.entry(&entry.case)?)))
    {
        let cause = if entry.data_hash != twin.data_hash {
            format!("the data `{}` has other content in each", entry.case.dataset)
        } else if ours.settings.optimize_on_test != theirs.settings.optimize_on_test {
            "only one of them optimized on the test split".into()
        } else {
            continue;
        };
        let [a, b] = [a, b].map(|folder| folder.path.display());
        return Err(Error::input(format!("{a} and {b} cannot be merged: {cause}")));
    }
    Ok(())
}

/// For each case the row with the best reference: an exact one, or else the lowest.
fn lowest_references(folders: &[Folder]) -> BTreeMap<Case, SummaryRow> {
    let mut references = BTreeMap::<Case, SummaryRow>::new();
    let order = |row: &SummaryRow| (row.reference_kind != "exact", row.reference_loss);
    let rows = folders.iter().flat_map(|folder| &folder.results.summary);
    for row in rows.filter(|row| row.reference_loss.is_some()) {
        if references.get(&row.case).is_none_or(|known| order(row) < order(known)) {
            references.insert(row.case.clone(), row.clone());
        }
    }
    references
}

/// Measures the gaps of one folder anew, in the cases that have a better reference elsewhere.
fn measure_from(results: &mut Results, references: &BTreeMap<Case, SummaryRow>) {
    // The new reference, and what it adds to a gap.
    let mut moved = BTreeMap::<Case, (f64, f64)>::new();
    for row in &mut results.summary {
        let best =
            references.get(&row.case).filter(|best| best.reference_loss != row.reference_loss);
        let Some((best, loss)) = best.and_then(|best| Some((best, best.reference_loss?))) else {
            continue;
        };
        let shift = row.reference_loss.map_or(0.0, |old| old - loss);
        moved.insert(row.case.clone(), (loss, shift));
        row.gap = row.train_loss.map(|own| own - loss);
        row.target_gap = row.target_gap.map(|gap| gap + shift);
        (row.reference_loss, row.gap_floor) = (Some(loss), best.gap_floor);
        row.reference_kind.clone_from(&best.reference_kind);
    }
    for run in &mut results.runs {
        if let Some((loss, _)) = moved.get(&run.case) {
            run.gap = run.train_loss.map(|own| own - loss);
        }
    }
    for point in &mut results.curves {
        if let Some((loss, _)) = moved.get(&point.case) {
            point.gap = Some(point.train_loss - loss);
        }
    }
    for run in &mut results.sensitivity {
        if let Some((_, shift)) = moved.get(&run.case) {
            run.gap = run.gap.map(|gap| gap + shift);
        }
    }
}

/// The rows of `later` that `earlier` has with the same results, and the optimizers that it has with
/// other results in any case.
fn repeats(earlier: &Results, later: &Results) -> (BTreeSet<(Case, String)>, BTreeSet<String>) {
    let known =
        BTreeMap::from_iter(earlier.summary.iter().map(|row| ((&row.case, &row.optimizer), row)));
    let outcome = |row: &SummaryRow| (row.status, row.seeds, row.train_loss, row.train_loss_max);
    let (mut same, mut different) = (BTreeSet::new(), BTreeSet::new());
    for row in &later.summary {
        match known.get(&(&row.case, &row.optimizer)) {
            Some(twin) if outcome(twin) == outcome(row) => {
                same.insert((row.case.clone(), row.optimizer.clone()))
            }
            Some(_) => different.insert(row.optimizer.clone()),
            None => false,
        };
    }
    (same, different)
}

fn append(all: &mut Results, more: Results) {
    let Results { summary, runs, curves, tuning, training, diagnostics, sensitivity } = more;
    all.summary.extend(summary);
    all.runs.extend(runs);
    all.curves.extend(curves);
    all.tuning.extend(tuning);
    all.training.extend(training);
    all.diagnostics.extend(diagnostics);
    all.sensitivity.extend(sensitivity);
}

/// Rows that waited for different targets cannot be compared on reaching them.
fn drop_unequal_targets(results: &mut Results) {
    let (mut targets, mut unequal) = (BTreeMap::new(), BTreeSet::new());
    for row in results.summary.iter().filter(|row| row.seeds > 0) {
        let is_same = match (*targets.entry(&row.case).or_insert(row.target_gap), row.target_gap) {
            (Some(first), Some(own)) => (first - own).abs() <= SAME_TARGET * first.abs(),
            (first, own) => first == own,
        };
        unequal.extend((!is_same).then(|| row.case.clone()));
    }
    for row in results.summary.iter_mut().filter(|row| unequal.contains(&row.case)) {
        (row.target_gap, row.time_to_target_s, row.epochs_to_target) = (None, None, None);
    }
    for run in results.runs.iter_mut().filter(|run| unequal.contains(&run.case)) {
        (run.time_to_target_s, run.epochs_to_target) = (None, None);
    }
}
