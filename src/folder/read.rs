//! The rows of an output folder, finished or not.

use std::collections::BTreeMap;
use std::path::Path;

use super::disk::Disk;
use super::version1::Version1;
use crate::bench::collect::{self, Missing};
use crate::bench::progress::notice;
use crate::bench::records::{StoredRun, run_key};
use crate::bench::rows::{Results, Status};
use crate::bench::{Archive, Entry, Manifest, SOURCE_HASH, manifest};
use crate::report::csv;
use crate::{Error, Result};

/// The rows of an output folder. CSV files that have lost rows are refused. An interrupted folder
/// gives the runs that it finished, and says so on standard error.
pub fn read(dir: &Path) -> Result<Results> {
    rows(dir, check_whole)
}

/// As [`read`], with CSV files taken as they are.
pub fn read_as_is(dir: &Path) -> Result<Results> {
    rows(dir, |_, _, _| Ok(()))
}

fn rows(dir: &Path, check: fn(&Path, &Manifest, &Results) -> Result<()>) -> Result<Results> {
    if !dir.join(manifest::FILE).exists() {
        return csv::read(dir);
    }
    let mut manifest = Manifest::read(dir)?;
    if is_finished(dir, &manifest) {
        let results = csv::read(dir)?;
        return check(dir, &manifest, &results).map(|()| results);
    }
    let (archive, advice) = (archive(dir, &manifest), how_to_go_on(&manifest));
    let results = collect::rows(&mut manifest, &*archive, Missing::LeftOut);
    let runners: usize = manifest.cases.iter().map(|entry| entry.runners().count()).sum();
    let done = results
        .runs
        .iter()
        .filter(|run| run.status != Status::Failed && !run.host.is_empty())
        .count();
    if done == 0 {
        return Err(Error::in_file(
            dir,
            format!("its work has not ended, and no run is finished. {advice}"),
        ));
    }
    let all = runners * manifest.settings.seeds;
    notice(format!(
        "{}: its work has not ended. These are the {done} of its {all} runs that are finished. {advice}",
        dir.display()
    ));
    Ok(results)
}

/// How many runs of a case a folder has finished. One that is not yet chosen has none.
pub fn finished_runs(dir: &Path, manifest: &Manifest, entry: &Entry) -> usize {
    let archive = archive(dir, manifest);
    let keys = entry
        .runners()
        .flat_map(|entrant| manifest.settings.seed_range().map(move |seed| run_key(entrant, seed)));
    let runs = keys.filter(|_| dir.is_dir()).filter_map(|key| archive.record::<StoredRun>(&key));
    runs.filter(|run| run.row.status != Status::Failed).count()
}

/// The store of a folder, whatever its version.
fn archive(dir: &Path, manifest: &Manifest) -> Box<dyn Archive> {
    match manifest.format_version {
        1 => Box::new(Version1(Disk::of_folder(dir))),
        _ => Box::new(Disk::of_folder(dir)),
    }
}

/// Whether the CSV files are those of all the manifest's work.
fn is_finished(dir: &Path, manifest: &Manifest) -> bool {
    match manifest.format_version {
        1 => !manifest.calibration_s.is_empty() && dir.join("summary.csv").exists(),
        _ => !manifest.row_counts.is_empty(),
    }
}

/// How the work of a folder can be finished.
pub fn how_to_go_on(manifest: &Manifest) -> String {
    if manifest.source_hash == SOURCE_HASH {
        return "The same command with the same --out does the rest".into();
    }
    format!(
        "Another build of rmo (version {}) began it, and runs of two builds are never mixed. Finish it \
         with that build, or give the same command a new --out",
        manifest.rmo_version
    )
}

/// The number of rows in each CSV file.
pub fn row_counts(results: &Results) -> BTreeMap<String, usize> {
    let Results { summary, runs, curves, tuning, training, diagnostics, sensitivity } = results;
    let counts = [
        ("summary", summary.len()),
        ("runs", runs.len()),
        ("curves", curves.len()),
        ("tuning", tuning.len()),
        ("training", training.len()),
        ("diagnostics", diagnostics.len()),
        ("sensitivity", sensitivity.len()),
    ];
    counts.map(|(name, count)| (format!("{name}.csv"), count)).into()
}

/// Refuses files with other numbers of rows than were written.
fn check_whole(dir: &Path, manifest: &Manifest, results: &Results) -> Result<()> {
    // Version 1 noted no counts, but two of them follow from its cases.
    let entrants: usize = manifest.cases.iter().map(|entry| entry.entrants.len()).sum();
    let mut written = BTreeMap::from([
        ("summary.csv".into(), entrants),
        ("runs.csv".into(), entrants * manifest.settings.seeds),
    ]);
    written.extend(manifest.row_counts.clone());
    for (name, found) in row_counts(results) {
        if let Some(count) = written.get(&name).filter(|&&count| count != found) {
            let remedy = match dir.join("store").is_dir() && manifest.source_hash == SOURCE_HASH {
                true => "The command that made the folder writes it anew, with the same --out",
                false => "Restore it, or run the comparison again",
            };
            return Err(Error::in_file(
                &dir.join(name),
                format!("it has {found} rows, and {count} were written. {remedy}"),
            ));
        }
    }
    Ok(())
}
