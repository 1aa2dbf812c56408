//! Getting optimizers ready to run: tuned, trained, or as an earlier folder had them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::progress::{bar, notice};
use super::session::Stage;
use super::store::{Store, key};
use super::{Entrant, Entry, Manifest, Session};
use crate::optimizer::{Method, Settings, StepSize};
use crate::run::Arena;
use crate::train::Checkpoint;
use crate::tune::{self, Tuned};
use crate::{Error, Result};

/// How an entrant came by its settings.
#[derive(Default, Serialize, Deserialize)]
pub struct Prepared {
    pub tuned: Tuned,
    /// Whether the work was done by an earlier command.
    pub cached: bool,
}

/// An entrant's method and settings, or why it has none. The direct solution needs neither.
pub type Ready = Result<Option<(Method, Settings)>, String>;

/// Runs code that may be a user's own, and turns a panic into its message.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic
            .downcast_ref::<&str>()
            .copied()
            .or(panic.downcast_ref::<String>().map(String::as_str));
        format!("it panicked: {}", text.unwrap_or("no message"))
    })
}

/// Where a folder keeps an entrant's trained optimizer.
pub fn checkpoint_path(dir: &Path, entrant: &Entrant) -> PathBuf {
    Store(dir.join("checkpoints")).path(&entrant.key, "h5")
}

impl Session<'_> {
    /// Readies all runners: the tuned ones side by side, then the learned ones in turn.
    pub(super) fn prepare_all(&self, entry: &Entry, stage: &Stage) -> Result<Vec<Ready>> {
        let is_learned = |entrant: &Entrant| {
            self.method(entrant).is_ok_and(|method| method.step_size == StepSize::Learned)
        };
        let runners: Vec<&Entrant> = entry.runners().collect();
        let tuning = bar(
            "tuning",
            runners.iter().filter(|e| !e.direct && !is_learned(e)).count()
                * self.manifest.settings.trials,
        );
        tuning.set_message(format!("{} on {}", entry.case.task, entry.case.dataset));
        let prepare = |entrant: &&Entrant| {
            (!is_learned(entrant)).then(|| self.prepare(entry, entrant, stage, &tuning))
        };
        let tuned: Vec<_> = runners.par_iter().with_max_len(1).map(prepare).collect();
        drop(tuning);
        let learn = |entrant| self.prepare(entry, entrant, stage, &ProgressBar::hidden());
        runners
            .iter()
            .zip(tuned)
            .map(|(entrant, tuned)| tuned.unwrap_or_else(|| learn(entrant)))
            .collect()
    }

    fn method(&self, entrant: &Entrant) -> Result<Method> {
        self.manifest.settings.method(self.registry, &entrant.name)
    }

    /// Readies one entrant, and stores that in the folder.
    pub(super) fn prepare(
        &self,
        entry: &Entry,
        entrant: &Entrant,
        stage: &Stage,
        progress: &ProgressBar,
    ) -> Result<Ready> {
        if entrant.direct {
            return Ok(Ok(None));
        }
        let (method, store, path) =
            (self.method(entrant)?, self.store(), checkpoint_path(&self.dir, entrant));
        let learned = method.step_size == StepSize::Learned;
        let stored = |prepared: Prepared| {
            if learned {
                Checkpoint::read(&path).ok().map(|c| c.settings())
            } else {
                Some(prepared.tuned.settings)
            }
        };
        if let Some(settings) = store.get(&entrant.key).and_then(stored) {
            return Ok(Ok(Some((method, settings))));
        }
        let work = || -> Result<Settings> {
            if !learned {
                let prepared = match self.in_baseline(entry, entrant)? {
                    Some((_, settings)) => {
                        Prepared { tuned: Tuned { settings, ..Tuned::default() }, cached: true }
                    }
                    None => self.tune(
                        entry,
                        &stage.practice,
                        &method,
                        &self.manifest.settings.fixed(&method)?,
                        progress,
                    )?,
                };
                store.put(&entrant.key, &prepared)?;
                return Ok(prepared.tuned.settings);
            }
            let given = self.manifest.settings.checkpoint.clone().filter(|_| entrant.name == "rmo");
            let (checkpoint, cached) =
                match self.in_baseline(entry, entrant)?.map(|(path, _)| path).or(given) {
                    Some(path) => (self.read_given(entry, stage, &path)?, true),
                    None => self.train_in_cache(entry, &entrant.name, &stage.practice)?,
                };
            checkpoint.write(&path)?;
            store.put(&entrant.key, &Prepared { cached, ..Prepared::default() })?;
            Ok(checkpoint.settings())
        };
        match guarded(work) {
            Ok(settings) => Ok(Ok(Some((method.clone(), settings?)))),
            Err(panic) => Ok(Err(panic)),
        }
    }

    fn read_given(&self, entry: &Entry, stage: &Stage, path: &Path) -> Result<Checkpoint> {
        let checkpoint = Checkpoint::read(path)?;
        if !checkpoint.is_finished() {
            notice(format!(
                "{}: its training was interrupted, and this is its best optimizer so far",
                path.display()
            ));
        }
        let misfit = checkpoint.misfit(&entry.case.task, stage.arena.task());
        misfit.map_or(Ok(checkpoint), |cause| Err(Error::in_file(path, cause)))
    }

    /// An entrant's checkpoint and hyperparameters in the baseline, if there is one and it has them.
    fn in_baseline(&self, entry: &Entry, entrant: &Entrant) -> Result<Option<(PathBuf, Settings)>> {
        let Some(dir) = &self.manifest.settings.baseline else { return Ok(None) };
        let baseline = Manifest::read(dir)?;
        let twin = baseline
            .entry(&entry.case)
            .and_then(|twin| twin.entrants.iter().find(|old| old.name == entrant.name));
        Ok(twin.and_then(|twin| Some((checkpoint_path(dir, twin), twin.hyperparameters.clone()?))))
    }

    /// Tunes an optimizer, unless the cache has done so or the plan's `lr` rules it out.
    pub(super) fn tune(
        &self,
        entry: &Entry,
        arena: &Arena,
        method: &Method,
        fixed: &Settings,
        progress: &ProgressBar,
    ) -> Result<Prepared> {
        let plan = &self.manifest.settings;
        if plan.lr.is_some() {
            let settings = method.complete(fixed.clone(), arena.batches_per_epoch());
            return Ok(Prepared { tuned: Tuned { settings, ..Tuned::default() }, cached: false });
        }
        let code = self.registry.code(&method.name);
        let key = key(&json!([
            "tuning",
            entry.problem_key,
            entry.workload,
            method.name,
            code,
            fixed,
            plan.trials,
            plan.seed
        ]));
        let search = || {
            Ok(tune::tune(arena, method, fixed, plan.trials, tune::seed(plan.seed), &|| {
                progress.inc(1)
            }))
        };
        let (tuned, cached) = Store::cache().get_or_compute(&key, search)?;
        Ok(Prepared { tuned, cached })
    }
}
