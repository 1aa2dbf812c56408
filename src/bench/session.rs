//! The work of one output folder.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::progress::{bar, notice, spinner};
use super::rows::Results;
use super::store::Store;
use super::{Entry, Manifest, Plan, Registry, agenda, folder, machine, manifest};
use crate::optimizer::Workload;
use crate::run::{Arena, Reference};
use crate::task::Problem;
use crate::{Error, Result, reference};

/// A checked plan and the folder for its results.
pub struct Session<'a> {
    pub(super) registry: &'a Registry,
    pub(super) manifest: Manifest,
    pub(super) dir: PathBuf,
    /// The problem that was set up last, and its key. Only one is in memory at a time.
    kept: Option<(String, Problem)>,
}

/// A case, ready to work on.
pub(super) struct Stage {
    /// For tuning and training.
    pub practice: Arena,
    /// For the reported runs.
    pub arena: Arena,
}

/// The optimum of every instance of a problem.
#[derive(Serialize, Deserialize)]
pub(super) struct Optima {
    pub instances: Vec<Reference>,
    practice: Vec<Reference>,
}

impl<'a> Session<'a> {
    /// Checks a plan against its data and against any earlier work in `out`. Nothing is written.
    pub fn plan(registry: &'a Registry, mut plan: Plan, out: Option<&Path>) -> Result<Self> {
        let earlier = out.map(folder::earlier_work).transpose()?.flatten();
        // The folder keeps the rows of optimizers that are not named again.
        for name in earlier.iter().flat_map(|earlier| &earlier.settings.optimizers) {
            if !plan.optimizers.contains(name) {
                plan.optimizers.push(name.clone());
            }
        }
        let (cases, last) = agenda::lay_out(&plan, registry)?;
        let kept = cases.last().map(|entry| entry.problem_key.clone()).zip(last);
        let manifest = Manifest {
            format_version: manifest::VERSION,
            rmo_version: env!("CARGO_PKG_VERSION").into(),
            source_hash: env!("RMO_SOURCE_HASH").into(),
            cpu: machine::CPU.clone(),
            threads: rayon::current_num_threads(),
            calibration_s: Vec::new(),
            settings: plan,
            cases,
        };
        if let Some((dir, earlier)) = out.zip(earlier) {
            folder::check_includes(dir, &earlier, &manifest)?;
        }
        Ok(Self { registry, manifest, dir: out.map(Path::to_owned).unwrap_or_default(), kept })
    }

    /// The session of a folder whose manifest is written.
    pub(crate) fn reopen(registry: &'a Registry, dir: &Path) -> Result<Self> {
        let manifest = Manifest::read(dir)?;
        if manifest.source_hash != env!("RMO_SOURCE_HASH") {
            return Err(Error::in_file(dir, "another build of rmo laid out this work"));
        }
        Ok(Self { registry, manifest, dir: dir.into(), kept: None })
    }

    /// The cases and their entrants.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The output folder. If none was given, it is chosen when work begins.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn store(&self) -> Store {
        Store(self.dir.join("store"))
    }

    /// Makes the folder and records the plan in it.
    pub(super) fn begin(&mut self) -> Result<()> {
        if self.dir.as_os_str().is_empty() {
            self.dir = folder::fresh(&self.manifest.settings.tasks)?;
        }
        self.manifest.write(&self.dir)
    }

    /// Does the work that the folder lacks, and gives all its rows.
    pub fn run(&mut self) -> Result<Results> {
        self.begin()?;
        let cases = self.manifest.cases.clone();
        let overall = (cases.len() > 1).then(|| bar("cases", cases.len()));
        for entry in &cases {
            let seeds = Vec::from_iter(
                self.manifest.settings.seed_range().filter(|&seed| self.missing(entry, seed) > 0),
            );
            if !seeds.is_empty() {
                self.work_on(entry, &seeds)?;
            }
            overall.iter().for_each(|bar| bar.inc(1));
        }
        self.collect()
    }

    /// Tunes, trains and then runs one case for some seeds.
    pub(super) fn work_on(&mut self, entry: &Entry, seeds: &[u64]) -> Result<()> {
        let stage = self.stage(entry)?;
        let ready = self.prepare_all(entry, &stage)?;
        self.run_seeds(entry, &stage.arena, &ready, seeds)
    }

    fn problem(&mut self, entry: &Entry) -> Result<Problem> {
        if let Some((_, problem)) = self.kept.as_ref().filter(|(key, _)| *key == entry.problem_key)
        {
            return Ok(problem.clone());
        }
        self.kept = None;
        let kind = self.registry.task(&entry.case.task)?;
        let dataset = kind.load(&entry.source)?.dataset;
        if dataset.hash() != entry.data_hash {
            return Err(Error::input(format!(
                "{}: the data has changed since the work was laid out",
                dataset.origin
            )));
        }
        let problem = agenda::set_up(
            kind,
            &dataset,
            &entry.options,
            self.manifest.settings.optimize_on_test,
        )?;
        Ok(self.kept.insert((entry.problem_key.clone(), problem)).1.clone())
    }

    /// Sets a case up, and finds its reference if neither the folder nor the cache has it.
    pub(super) fn stage(&mut self, entry: &Entry) -> Result<Stage> {
        let Problem { instances, practice, .. } = self.problem(entry)?;
        let find = || {
            notice(format!("Finding the optimum of {} on {}", entry.case.task, entry.case.dataset));
            let _spinner = spinner();
            let named = |cause| Error::input(format!("{}: {cause}", entry.source.data));
            let found = reference::find(&instances).map_err(named)?;
            let same = std::sync::Arc::ptr_eq(&instances[0], &practice[0]);
            Ok(Optima {
                practice: if same {
                    found.clone()
                } else {
                    reference::find(&practice).map_err(named)?
                },
                instances: found,
            })
        };
        let in_use = !self.dir.as_os_str().is_empty();
        let optima = match self.store().get(&entry.problem_key).filter(|_| in_use) {
            Some(optima) => optima,
            None => {
                let (optima, _) = Store::cache().get_or_compute(&entry.problem_key, find)?;
                in_use.then(|| self.store().put(&entry.problem_key, &optima)).transpose()?;
                optima
            }
        };
        // A test split may be smaller than a batch.
        let batch_size = entry.workload.batch_size.min(instances[0].sampling().count());
        Ok(Stage {
            practice: Arena::new(practice, entry.workload, optima.practice),
            arena: Arena::new(
                instances,
                Workload { batch_size, ..entry.workload },
                optima.instances,
            ),
        })
    }
}
