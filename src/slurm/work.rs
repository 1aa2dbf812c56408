//! The work that a folder lacks, packed into a limited number of jobs, and the doing of one job.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::bench::rows::Results;
use crate::bench::{Benchmark, Entry, Manifest, Monitor, Ready, Registry};
use crate::folder::Session;
use crate::{Error, Result, files};

/// One piece of work. Cases and runners are named by their indices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Item {
    /// The optimum of a case's problem.
    Reference(usize),
    /// The tuning or training of one of a case's runners.
    Prepare(usize, usize),
    /// All optimizers of one case and seed, so that they are timed on one node.
    Run(usize, u64),
    /// The tables and the report.
    Collect,
}

/// Jobs that can run side by side, and their name.
pub type Wave = (&'static str, Vec<Vec<Item>>);

/// The file that lists each job's items.
fn list(dir: &Path) -> PathBuf {
    dir.join("slurm").join("work.json")
}

/// The work that a folder lacks, in at most `max_jobs` jobs.
pub fn waves(benchmark: &Benchmark, max_jobs: usize) -> Vec<Wave> {
    let cases = &benchmark.manifest().cases;
    let (mut references, mut preparations, mut runs) = (Vec::new(), Vec::new(), Vec::new());
    for (case, entry) in cases.iter().enumerate() {
        let is_first = cases[..case].iter().all(|other| other.problem_key != entry.problem_key);
        references
            .extend((is_first && !benchmark.is_set_up(entry)).then_some(Item::Reference(case)));
        let unready = benchmark
            .runners(entry)
            .into_iter()
            .enumerate()
            .filter(|(_, entrant)| !benchmark.is_prepared(entrant));
        preparations.extend(unready.map(|(runner, _)| Item::Prepare(case, runner)));
        runs.extend(benchmark.due_seeds(entry).into_iter().map(|seed| Item::Run(case, seed)));
    }
    pack(
        vec![
            ("reference", references),
            ("prepare", preparations),
            ("run", runs),
            ("collect", vec![Item::Collect]),
        ],
        max_jobs,
    )
}

/// Deals the items of each wave out to jobs, of which the waves get equal shares as far as they need them.
fn pack(mut waves: Vec<(&'static str, Vec<Item>)>, max_jobs: usize) -> Vec<Wave> {
    waves.retain(|(_, items)| !items.is_empty());
    if max_jobs < waves.len() {
        return vec![("run", vec![waves.into_iter().flat_map(|(_, items)| items).collect()])];
    }
    let mut by_size = Vec::from_iter(0..waves.len());
    by_size.sort_by_key(|&wave| waves[wave].1.len());
    let (mut shares, mut left) = (vec![0; waves.len()], max_jobs);
    for (served, &wave) in by_size.iter().enumerate() {
        shares[wave] = waves[wave].1.len().min(left / (waves.len() - served));
        left -= shares[wave];
    }
    let deal = |((name, items), share): ((&'static str, Vec<Item>), usize)| {
        (
            name,
            (0..share)
                .map(|job| items.iter().copied().skip(job).step_by(share).collect())
                .collect(),
        )
    };
    waves.into_iter().zip(shares).map(deal).collect()
}

/// Records the items of every job, where [`do_job`] finds them by the job's number.
pub fn write(dir: &Path, waves: &[Wave]) -> Result<()> {
    let jobs = Vec::from_iter(waves.iter().flat_map(|(_, jobs)| jobs));
    files::replace(&list(dir), serde_json::json!(jobs).to_string())
}

/// Does one job of a folder, whose path is absolute. It gives the rows if the job was to collect them.
/// An item that fails does not stop the others.
pub fn do_job(
    dir: &Path,
    number: usize,
    registry: &Registry,
    monitor: Monitor,
) -> Result<Option<Results>> {
    let unreadable = |cause: &dyn std::fmt::Display| Error::in_file(&list(dir), cause);
    let bytes = std::fs::read(list(dir)).map_err(|cause| unreadable(&cause))?;
    let jobs: Vec<Vec<Item>> =
        serde_json::from_slice(&bytes).map_err(|cause| unreadable(&cause))?;
    let items = jobs.get(number).ok_or_else(|| unreadable(&format!("there is no job {number}")))?;
    if let Some(start) = Manifest::read(dir)?.working_dir.map(|way| dir.join(way)) {
        std::env::set_current_dir(&start).map_err(|cause| Error::in_file(&start, cause))?;
    }
    let (mut session, mut failure) = (Session::resume(dir, registry, monitor.clone())?, None);
    for &item in items {
        if let Err(error) = do_item(session.benchmark(), item) {
            monitor.notice(format!("{item:?} failed: {error}"));
            failure = Some(error);
        }
    }
    match failure {
        _ if items.contains(&Item::Collect) => session.collect().map(Some),
        Some(error) => Err(error),
        None => Ok(None),
    }
}

fn do_item(benchmark: &Benchmark, item: Item) -> Result<()> {
    let unknown = || Error::input("the manifest has no such work");
    let entry = |case: usize| -> Result<&Entry> {
        benchmark.manifest().cases.get(case).ok_or_else(unknown)
    };
    match item {
        Item::Reference(case) => benchmark.set_up(entry(case)?).map(drop),
        Item::Prepare(case, runner) => {
            let entry = entry(case)?;
            let entrant = *benchmark.runners(entry).get(runner).ok_or_else(unknown)?;
            match benchmark.prepare(entry, &benchmark.set_up(entry)?, &[entrant])?.pop() {
                Some((_, Ready::Failed(cause))) => Err(Error::Failed(cause)),
                _ => Ok(()),
            }
        }
        Item::Run(case, seed) => benchmark.work_on(entry(case)?, &[seed]),
        Item::Collect => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn packing_keeps_every_item_in_order_within_the_limit(sizes in [0..40usize, 0..40, 0..40], max_jobs in 1..150usize) {
            let wave = |wave: usize| ("", Vec::from_iter((0..sizes[wave]).map(|item| Item::Prepare(wave, item))));
            let waves = vec![wave(0), wave(1), wave(2), ("", vec![Item::Collect])];
            let all = Vec::from_iter(waves.iter().flat_map(|(_, items)| items.clone()));
            let jobs = Vec::from_iter(pack(waves, max_jobs).into_iter().flat_map(|(_, jobs)| jobs));
            assert!(jobs.len() <= max_jobs && jobs.iter().all(|job| !job.is_empty()));
            assert!(max_jobs < 4 || jobs.len() == max_jobs.min(all.len()));
            let packed = jobs.concat();
            assert!(packed.len() == all.len() && all.iter().all(|item| packed.contains(item)));
            assert_eq!(packed.last(), Some(&Item::Collect));
        }
    }
}
