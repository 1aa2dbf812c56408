//! The work of one output folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::claim::{self, Lock};
use super::disk::Disk;
use super::read::row_counts;
use crate::bench::rows::Results;
use crate::bench::{Benchmark, Manifest, Monitor, Plan, Registry, manifest, roster};
use crate::{Error, Result, files, report};

/// Checks a plan, for work that is kept in memory but shares the user's cache.
pub fn benchmark(plan: Plan, registry: &Registry, monitor: Monitor) -> Result<Benchmark> {
    with_cache(Benchmark::new(plan, registry, monitor)?)
}

fn with_cache(mut benchmark: Benchmark) -> Result<Benchmark> {
    benchmark.cache_in(Arc::new(Disk::cache()));
    if let Some(dir) = benchmark.manifest().settings.baseline.clone() {
        benchmark.follow(Manifest::read(&dir)?, Arc::new(Disk::of_folder(&dir)));
    }
    Ok(benchmark)
}

/// A checked plan and the folder for its results.
pub struct Session {
    benchmark: Benchmark,
    /// Empty until work begins, if the user named none.
    dir: PathBuf,
    /// What the folder held when the plan was checked against it.
    earlier: Option<Manifest>,
    lock: Option<Lock>,
}

impl Session {
    /// Checks a plan against its data and against any earlier work in `out`. Nothing is written.
    /// Without `out`, a new folder under `results/runs` is made when the work begins.
    pub fn new(
        mut plan: Plan,
        registry: &Registry,
        out: Option<&Path>,
        monitor: Monitor,
    ) -> Result<Self> {
        let Some(dir) = out else {
            let benchmark = benchmark(plan, registry, monitor)?;
            return Ok(Self { benchmark, dir: PathBuf::new(), earlier: None, lock: None });
        };
        let earlier = claim::earlier_work(dir)?;
        if let Some(earlier) = &earlier {
            claim::check_build(dir, earlier)?;
            keep_optimizers(&mut plan, &earlier.plan_from(dir), registry)?;
        }
        claim::check_inputs(dir, &plan.inputs())?;
        let mut benchmark = benchmark(plan, registry, monitor)?;
        benchmark.keep_in(Arc::new(Disk::of_folder(dir)));
        if let Some(earlier) = &earlier {
            keep_rows(benchmark.manifest_mut(), earlier);
            claim::check_includes(dir, earlier, benchmark.manifest())?;
        }
        Ok(Self { benchmark, dir: dir.into(), earlier, lock: None })
    }

    /// As [`Self::new`], but a folder that another command is using is refused before any data is read.
    pub fn claim(
        plan: Plan,
        registry: &Registry,
        out: Option<&Path>,
        monitor: Monitor,
    ) -> Result<Self> {
        let lock = out.map(Lock::take_if_known).transpose()?.flatten();
        Ok(Self { lock, ..Self::new(plan, registry, out, monitor)? })
    }

    /// The session of a folder whose manifest is written. Its plan's paths must be readable as they are.
    pub(crate) fn resume(dir: &Path, registry: &Registry, monitor: Monitor) -> Result<Self> {
        let manifest = Manifest::read(dir)?;
        let mut benchmark = with_cache(Benchmark::resume(manifest.clone(), registry, monitor)?)?;
        benchmark.keep_in(Arc::new(Disk::of_folder(dir)));
        Ok(Self { benchmark, dir: dir.into(), earlier: Some(manifest), lock: None })
    }

    /// The work.
    pub fn benchmark(&self) -> &Benchmark {
        &self.benchmark
    }

    /// The output folder. If none was given, it is chosen when work begins.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Whether the plan has any work that the folder's earlier one has not.
    pub(crate) fn adds_work(&self) -> bool {
        let extent = |manifest: &Manifest| {
            let entrants: usize = manifest.cases.iter().map(|entry| entry.entrants.len()).sum();
            (entrants, manifest.settings.seeds, manifest.settings.sensitivity)
        };
        // It has been checked to include all of the earlier.
        self.earlier.as_ref().map(extent) != Some(extent(self.benchmark.manifest()))
    }

    /// Does the work that the folder lacks, writes its files, and gives all its rows.
    pub fn run(&mut self) -> Result<Results> {
        self.begin()?;
        let results = self.benchmark.run()?;
        self.write(results)
    }

    /// Makes the folder, takes it, and records the plan in it.
    pub(crate) fn begin(&mut self) -> Result<()> {
        if self.dir.as_os_str().is_empty() {
            self.dir = claim::fresh(&subject(self.benchmark.manifest()))?;
            self.benchmark.keep_in(Arc::new(Disk::of_folder(&self.dir)));
        }
        if self.lock.is_none() {
            self.lock = Some(Lock::take(&self.dir)?);
            if claim::earlier_work(&self.dir)? != self.earlier {
                return Err(claim::in_use(&self.dir));
            }
        }
        let (store, plots) = (Disk::of_folder(&self.dir), self.dir.join("plots"));
        store
            .folders()
            .into_iter()
            .chain([&*self.dir, &plots])
            .for_each(files::remove_partial_files);
        let manifest = self.benchmark.manifest_mut();
        let has_relative_paths = manifest.settings.inputs().iter().any(|path| path.is_relative());
        let (here, there) = (Path::new(".").canonicalize(), self.dir.canonicalize());
        let way = here
            .ok()
            .zip(there.ok())
            .map(|(here, there)| pathdiff::diff_paths(&here, there).unwrap_or(here));
        manifest.working_dir = way.filter(|_| has_relative_paths);
        self.write_manifest()
    }

    /// Lets other commands have the folder.
    pub(crate) fn release(&mut self) {
        self.lock = None;
    }

    /// Writes the files from what the store holds, without doing any work.
    pub(crate) fn collect(&mut self) -> Result<Results> {
        let results = self.benchmark.rows();
        self.write(results)
    }

    fn write(&mut self, results: Results) -> Result<Results> {
        if self.benchmark.manifest().settings.save_solutions {
            self.benchmark.solutions().write(&self.dir.join("solutions.h5"))?;
        }
        report::csv::write(&self.dir, &results)?;
        let manifests = std::slice::from_ref(self.benchmark.manifest());
        report::Report::new(&results).manifests(manifests).write_page(&self.dir)?;
        self.benchmark.manifest_mut().row_counts = row_counts(&results);
        self.write_manifest().map(|()| results)
    }

    fn write_manifest(&self) -> Result<()> {
        let path = self.dir.join(manifest::FILE);
        let json = serde_json::to_string_pretty(self.benchmark.manifest());
        files::replace(&path, json.map_err(|cause| Error::writing(&path, cause))? + "\n")
    }
}

/// What a new folder is named after.
fn subject(manifest: &Manifest) -> String {
    let task = &manifest.cases[0].case.task;
    match &manifest.suite {
        Some(_) => "suite".into(),
        None if manifest.cases.iter().all(|entry| entry.case.task == *task) => task.clone(),
        None => "sweep".into(),
    }
}

/// Adds the optimizers and the extra files of a folder's `earlier` plan that `plan` does not name again.
fn keep_optimizers(plan: &mut Plan, earlier: &Plan, registry: &Registry) -> Result<()> {
    let names = |plan: &Plan| -> Result<Vec<String>> {
        Ok(roster::names(plan, registry)?.into_iter().map(|contender| contender.name).collect())
    };
    let asked = names(plan)?;
    for (name, recipe) in &earlier.learned {
        plan.learned.entry(name.clone()).or_insert_with(|| recipe.clone());
    }
    for word in &earlier.optimizers {
        let mut alone = plan.clone();
        alone.optimizers = vec![word.clone()];
        // What this program cannot run keeps its rows all the same.
        let Ok(mut more) = names(&alone) else { continue };
        let is_builtin = !word.contains(['=', ':']);
        more.retain(|name| !asked.contains(name));
        if (is_builtin || !more.is_empty()) && !plan.optimizers.contains(word) {
            plan.optimizers.push(word.clone());
        }
        for assignment in &earlier.set {
            let optimizer = roster::split_assignment(assignment)?.0;
            if more.iter().any(|name| name == optimizer) && !plan.set.contains(assignment) {
                plan.set.push(assignment.clone());
            }
        }
    }
    plan.sensitivity |= earlier.sensitivity;
    Ok(())
}

/// Adds the entrants of `earlier` work that the new plan cannot name, such as another program's own.
fn keep_rows(manifest: &mut Manifest, earlier: &Manifest) {
    for entry in &mut manifest.cases {
        let twin = earlier.entry(&entry.case).filter(|twin| twin.problem_key == entry.problem_key);
        for old in twin.iter().flat_map(|twin| &twin.entrants) {
            if entry.entrant(&old.name).is_none() {
                entry.entrants.push(old.clone());
            }
        }
    }
}
