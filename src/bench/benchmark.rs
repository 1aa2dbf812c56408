//! A checked plan, and the steps that turn it into rows.

use std::sync::{Arc, Mutex};

use super::archive::{Archive, Memory};
use super::collect::{self, Missing};
use super::context::Context;
use super::estimate::{self, Estimate};
use super::layout::Layout;
use super::manifest::{self, Entrant, Entry, Manifest};
use super::monitor::{Monitor, Phase};
use super::plan::Plan;
use super::records::{self, Ready, Yardstick, yardstick_key};
use super::registry::{Registry, SOURCE_HASH, code_hash, is_anonymous};
use super::roster::{self, Contender};
use super::rows::Results;
use super::setup::{self, Setup};
use super::{machine, prepare, runs, sensitivity, solutions, trainer};
use crate::data::hdf5::Document;
use crate::task::Problem;
use crate::train::{Checkpoint, Origin};
use crate::{Error, Result, guarded};

/// A plan that has been checked against its data. [`Self::run`] does all of its work; that is, for
/// each case, [`Self::set_up`], [`Self::prepare`] and [`Self::measure`], and then [`Self::rows`].
pub struct Benchmark(Context);

impl Benchmark {
    /// Checks a plan and lays it out. Its work is kept in memory, and no cache is used.
    pub fn new(mut plan: Plan, registry: &Registry, monitor: Monitor) -> Result<Self> {
        let suite = plan.inline_suites()?;
        plan.validate()?;
        let (registry, roster) = resolve(&plan, registry)?;
        let mut layout = Layout {
            plan: &plan,
            registry: &registry,
            roster: &roster,
            monitor: &monitor,
            last_problem: None,
        };
        let ((cases, tuning_cases), problem) = (layout.cases()?, layout.last_problem);
        let manifest = Manifest {
            format_version: manifest::VERSION,
            rmo_version: env!("CARGO_PKG_VERSION").into(),
            source_hash: SOURCE_HASH.into(),
            cpu: machine::CPU.clone(),
            threads: rayon::current_num_threads(),
            calibration_s: Vec::new(),
            row_counts: [].into(),
            working_dir: None,
            suite,
            settings: plan,
            cases,
            tuning_cases,
        };
        Ok(Self::assemble(manifest, registry, roster, monitor, problem))
    }

    /// Takes up work that another process laid out, if its code is still the same.
    pub(crate) fn resume(
        manifest: Manifest,
        registry: &Registry,
        monitor: Monitor,
    ) -> Result<Self> {
        let (registry, roster) = resolve(&manifest.settings, registry)?;
        let check = |name: &str, before: &str, now: &str| match before == now
            || is_anonymous(before)
        {
            true => Ok(()),
            false => Err(Error::input(format!("`{name}` has changed since the work was laid out"))),
        };
        check("rmo", &manifest.source_hash, SOURCE_HASH)?;
        for entry in &manifest.cases {
            check(
                &entry.case.task,
                &entry.code,
                &code_hash(&registry.task(&entry.case.task)?.fingerprint),
            )?;
            for (entrant, contender) in
                roster.iter().filter_map(|each| Some((entry.entrant(&each.name)?, each)))
            {
                check(&entrant.name, &entrant.code, &contender.code)?;
                if let Some((before, (path, now))) =
                    entrant.checkpoint.as_ref().zip(contender.checkpoint.as_ref())
                {
                    check(&path.to_string_lossy(), before, now)?;
                }
            }
        }
        Ok(Self::assemble(manifest, registry, roster, monitor, None))
    }

    fn assemble(
        manifest: Manifest,
        registry: Registry,
        roster: Vec<Contender>,
        monitor: Monitor,
        problem: Option<(String, Problem)>,
    ) -> Self {
        Self(Context {
            manifest,
            registry,
            roster,
            monitor,
            archive: Arc::new(Memory::default()),
            cache: Arc::new(Memory::default()),
            baseline: None,
            problem: Mutex::new(problem),
            cache_has_failed: false.into(),
        })
    }

    /// Keeps the work in `archive`. What that already holds is not done again.
    pub fn keep_in(&mut self, archive: Arc<dyn Archive>) {
        self.0.archive = archive;
    }

    /// Shares references, tunings and trainings with other plans through `cache`.
    pub fn cache_in(&mut self, cache: Arc<dyn Archive>) {
        self.0.cache = cache;
    }

    /// Uses the hyperparameters and the trained optimizers of earlier work as they are.
    pub(crate) fn follow(&mut self, baseline: Manifest, archive: Arc<dyn Archive>) {
        self.0.baseline = Some((baseline, archive));
    }

    /// The cases and their entrants.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    pub(crate) fn manifest_mut(&mut self) -> &mut Manifest {
        &mut self.0.manifest
    }

    pub(crate) fn monitor(&self) -> &Monitor {
        &self.0.monitor
    }

    /// Does the work that the archive lacks, and gives all the rows.
    pub fn run(&mut self) -> Result<Results> {
        let (context, due) = (&self.0, self.due());
        if context.plan().baseline.is_some() && context.baseline.is_none() {
            return Err(Error::input("a baseline is an output folder, so it needs `rmo::folder`"));
        }
        Estimate::of(context, &due)
            .warning(context)
            .iter()
            .for_each(|warning| context.monitor.notice(warning));
        let progress = (due.len() > 1).then(|| context.monitor.begin(Phase::Cases, "", due.len()));
        for (index, (entry, seeds)) in due.iter().enumerate() {
            let subject = format!(
                "Case {} of {}: {}, {}",
                index + 1,
                due.len(),
                entry.title(),
                entry.case.budget
            );
            progress.iter().try_for_each(|progress| {
                progress.report(&subject, index as f64 / due.len() as f64)
            })?;
            self.work_on(entry, seeds)?;
        }
        drop(progress);
        Ok(self.rows())
    }

    /// Sets a case up, prepares its entrants, and measures them for some seeds.
    pub(crate) fn work_on(&self, entry: &Entry, seeds: &[u64]) -> Result<()> {
        let setup = self.set_up(entry)?;
        let ready = self.prepare(entry, &setup, &self.runners(entry))?;
        self.measure(entry, &setup, &ready, seeds)
    }

    /// The entrants of a case that this program can run.
    pub fn runners<'a>(&self, entry: &'a Entry) -> Vec<&'a Entrant> {
        entry
            .runners()
            .filter(|entrant| entrant.direct || self.0.contender(entrant).is_some())
            .collect()
    }

    /// Builds a case's problem, and finds its reference.
    pub fn set_up(&self, entry: &Entry) -> Result<Setup> {
        setup::set_up(&self.0, entry)
    }

    /// Tunes or trains some of a case's [runners](Self::runners).
    pub fn prepare<'a>(
        &self,
        entry: &Entry,
        setup: &Setup,
        entrants: &[&'a Entrant],
    ) -> Result<Vec<(&'a Entrant, Ready)>> {
        let ready = prepare::prepare(&self.0, entry, entrants, &setup.practice)?;
        Ok(entrants.iter().copied().zip(ready).collect())
    }

    /// Times and evaluates the runs of prepared entrants. Nothing else should be running.
    pub fn measure(
        &self,
        entry: &Entry,
        setup: &Setup,
        ready: &[(&Entrant, Ready)],
        seeds: &[u64],
    ) -> Result<()> {
        runs::measure(&self.0, entry, &setup.arena, ready, seeds)?;
        match self.0.plan().sensitivity {
            true => sensitivity::measure(&self.0, entry, &setup.arena, ready, seeds),
            false => Ok(()),
        }
    }

    /// The rows of all the work so far. A run that has not been done is a failed row.
    pub fn rows(&mut self) -> Results {
        collect::rows(&mut self.0.manifest, &*self.0.archive, Missing::Fails)
    }

    /// The final point of every run, under `save_solutions`, as `solutions.h5` has them.
    pub fn solutions(&self) -> Document {
        solutions::of_all(&self.0.manifest, &*self.0.archive)
    }

    /// Whether the archive has a case's reference.
    pub(crate) fn is_set_up(&self, entry: &Entry) -> bool {
        self.0.archive.record::<Yardstick>(&yardstick_key(entry)).is_some()
    }

    /// Whether the archive has an entrant's preparation, or it needs none.
    pub(crate) fn is_prepared(&self, entrant: &Entrant) -> bool {
        entrant.direct || records::prepared(&*self.0.archive, entrant).is_some()
    }

    /// The seeds for which the archive lacks some work of a case.
    pub(crate) fn due_seeds(&self, entry: &Entry) -> Vec<u64> {
        let (archive, plan, runners) = (&*self.0.archive, self.0.plan(), self.runners(entry));
        let lacks = |entrant: &&Entrant, seed: u64| {
            !records::missing_seeds(archive, plan, entrant, &[seed]).is_empty()
                || (plan.sensitivity && !sensitivity::is_done(archive, entrant, seed))
        };
        // What is prepared anew may need all its runs again.
        let is_ready =
            self.is_set_up(entry) && runners.iter().all(|entrant| self.is_prepared(entrant));
        plan.seed_range()
            .filter(|&seed| !is_ready || runners.iter().any(|entrant| lacks(entrant, seed)))
            .collect()
    }

    fn due(&self) -> Vec<(&Entry, Vec<u64>)> {
        let all = self.0.manifest.cases.iter().map(|entry| (entry, self.due_seeds(entry)));
        all.filter(|(_, seeds)| !seeds.is_empty()).collect()
    }

    /// Roughly how long the missing work would take on this machine, in words; none if there is none.
    pub(crate) fn time_needed(&self) -> Option<String> {
        Some(Estimate::of(&self.0, &self.due()).seconds())
            .filter(|&seconds| seconds > 0.0)
            .map(estimate::duration)
    }

    /// The plan's only case, and all that decides the training of its only optimizer there.
    pub(crate) fn only_training(&self) -> Result<(&Entry, Origin)> {
        let ([entry], [contender]) = (&self.0.manifest.cases[..], &self.0.roster[..]) else {
            return Err(Error::input(
                "this makes several cases; choose one with --data or the task's options",
            ));
        };
        if let Some(reason) = &entry.entrants[0].skipped {
            return Err(Error::input(format!("cannot train: {reason}")));
        }
        Ok((entry, trainer::origin(&self.0, entry, contender)?))
    }

    /// Trains the only optimizer of a plan with one case, from the start or on from `resumed`.
    /// `save` gets the checkpoint about once a second, and at the end.
    pub fn train(
        &self,
        resumed: Option<Checkpoint>,
        save: &dyn Fn(&Checkpoint) -> Result<()>,
    ) -> Result<Checkpoint> {
        let (entry, origin) = self.only_training()?;
        estimate::training_warning(&self.0, entry)
            .iter()
            .for_each(|warning| self.0.monitor.notice(warning));
        let arena = self.set_up(entry)?.practice;
        guarded(|| trainer::train(&self.0, entry, origin, &arena, resumed, save))
            .map_err(|cause| Error::Failed(format!("training failed: {cause}")))?
    }
}

/// The registry with the tasks that the plan takes from files, and the plan's optimizers.
fn resolve(plan: &Plan, registry: &Registry) -> Result<(Registry, Vec<Contender>)> {
    let mut registry = registry.clone();
    plan.task_words().try_for_each(|word| registry.load_task(word))?;
    let roster = roster::of(plan, &registry)?;
    Ok((registry, roster))
}
