//! Training into a file that is saved as it goes, for `rmo train` and for the cache of `rmo bench`.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use super::progress::{bar, not_cached, notice};
use super::rows::{Case, TrainingRow};
use super::store::{Store, key};
use super::{Entry, Session};
use crate::optimizer::{Budget, Settings, Workload, rsgd};
use crate::run::Arena;
use crate::train::{Checkpoint, Origin, Training};
use crate::{Error, Result};

/// The most work that an interruption loses.
const SAVE_EVERY: Duration = Duration::from_secs(1);

impl Session<'_> {
    fn origin(&self, entry: &Entry, name: &str) -> Result<Origin> {
        let (plan, kind) = (&self.manifest.settings, self.registry.task(&entry.case.task)?);
        // What a second holds depends on the machine, and a trained optimizer should not.
        let budget = match entry.workload.budget {
            Budget::Seconds(_) => Budget::Epochs(kind.default_epochs),
            budget => budget,
        };
        Ok(Origin {
            task: entry.case.task.clone(),
            variant: entry.options.variant(),
            dataset: entry.case.dataset.clone(),
            data_hash: entry.data_hash.clone(),
            workload: Some(Workload { budget, ..entry.workload }),
            recipe: plan.learned.get(name).cloned().unwrap_or_default(),
            allowance: kind.training_steps,
            seed: plan.seed,
            code: key(&json!([entry.problem_key, plan.trials, plan.lr, plan.schedule])),
        })
    }

    /// Trains the optimizer `name` from the start, or on from `resumed`. `save` gets it now and then.
    fn train(
        &self,
        entry: &Entry,
        origin: Origin,
        arena: &Arena,
        resumed: Option<Checkpoint>,
        save: &dyn Fn(&Checkpoint) -> Result<()>,
    ) -> Result<Checkpoint> {
        const TICKS: f64 = 1000.0;
        let plan = &self.manifest.settings;
        let (mut arena, mut entry) = (arena.clone(), entry.clone());
        arena.workload = origin.workload.unwrap_or(arena.workload);
        entry.workload = arena.workload;
        let mut fixed =
            plan.lr.map_or_else(Settings::default, |lr| Settings::default().with(Settings::LR, lr));
        fixed.schedule = plan.schedule;
        let teacher =
            self.tune(&entry, &arena, &rsgd(), &fixed, &bar("tuning", plan.trials))?.tuned;

        let (progress, mut due) = (bar("training", TICKS as usize), Instant::now());
        let checkpoint = Training { arena: &arena, teacher: &teacher, origin }.run(
            resumed,
            &mut |checkpoint, done| {
                progress.set_position((done * TICKS) as u64);
                progress.set_message(format!("best validation {:.2}", checkpoint.validation));
                let now = Instant::now();
                if now >= due {
                    save(checkpoint)?;
                    // Dense weights are slow to write, so they are saved less often.
                    due = Instant::now() + SAVE_EVERY.max(10 * now.elapsed());
                }
                Ok(())
            },
        )?;
        save(&checkpoint)?;
        Ok(checkpoint)
    }

    /// The trained optimizer `name`, and whether the cache had it.
    pub(super) fn train_in_cache(
        &self,
        entry: &Entry,
        name: &str,
        arena: &Arena,
    ) -> Result<(Checkpoint, bool)> {
        let origin = self.origin(entry, name)?;
        let path = Store::cache().path(&key(&json!(origin)), "h5");
        let Case { task, dataset, .. } = &entry.case;
        match Checkpoint::read(&path).ok() {
            Some(checkpoint) if checkpoint.is_finished() => {
                notice(format!("Using the cached {name} for {task} on {dataset}"));
                Ok((checkpoint, true))
            }
            resumed => {
                notice(format!(
                    "Training {name} for {task} on {dataset}, as no --checkpoint is given; it will be cached"
                ));
                let save = |checkpoint: &Checkpoint| {
                    checkpoint.write(&path).unwrap_or_else(not_cached);
                    Ok(())
                };
                Ok((self.train(entry, origin, arena, resumed, &save)?, false))
            }
        }
    }

    /// Trains `rmo` for the plan's only case into `path`, going on from what an interrupted run left
    /// there. `on_save` gets the log whenever the file is written.
    pub(crate) fn train_into(
        &mut self,
        path: &Path,
        force: bool,
        on_save: &dyn Fn(&[TrainingRow]) -> Result<()>,
    ) -> Result<Checkpoint> {
        let entry = match &self.manifest.cases[..] {
            [entry] => entry.clone(),
            _ => {
                return Err(Error::input(
                    "this task has several cases by default; choose one with --data or --shots",
                ));
            }
        };
        if let Some(reason) = &entry.entrants[0].skipped {
            return Err(Error::input(format!("cannot train: {reason}")));
        }
        let origin = self.origin(&entry, "rmo")?;
        let resumed = Checkpoint::read(path).ok().filter(|old| !force && old.origin == origin);
        crate::files::check_output(path, &[entry.source.data.clone().into()], force, |_| {
            resumed.is_some()
        })?;
        let save = |checkpoint: &Checkpoint| {
            checkpoint.write(path).and_then(|()| on_save(&log_rows(&entry.case, "rmo", checkpoint)))
        };
        match &resumed {
            Some(checkpoint) if checkpoint.is_finished() => {
                notice(format!("{} already holds this training", path.display()));
                return Ok(checkpoint.clone());
            }
            Some(checkpoint) => {
                notice(format!("Resuming after meta-step {}", checkpoint.log.len() - 1))
            }
            None => {}
        }
        let arena = self.stage(&entry)?.practice;
        self.train(&entry, origin, &arena, resumed, &save)
    }
}

/// A checkpoint's log as rows.
pub(super) fn log_rows(case: &Case, optimizer: &str, checkpoint: &Checkpoint) -> Vec<TrainingRow> {
    let row = |(meta_step, entry): (usize, &crate::train::LogEntry)| TrainingRow {
        case: case.clone(),
        optimizer: optimizer.into(),
        meta_step,
        stage: entry.stage.to_string(),
        meta_loss: entry.loss,
        meta_gradient_norm: entry.gradient_norm,
        validation: entry.validation,
        wall_s: entry.seconds,
        peak_bytes: entry.peak_bytes,
    };
    checkpoint.log.iter().enumerate().map(row).collect()
}
