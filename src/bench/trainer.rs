//! Training that is saved as it goes: into the cache for a comparison, or into a file of its own.

use std::time::{Duration, Instant};

use serde_json::json;

use super::archive::{Piece, key};
use super::context::Context;
use super::manifest::Entry;
use super::monitor::Phase;
use super::records::Prepared;
use super::registry::is_anonymous;
use super::roster::Contender;
use super::rows::{Case, Division, SummaryRow, TrainingRow};
use super::setup::capped_losses;
use super::tuning::Search;
use crate::optimizer::{Budget, Workload, rsgd};
use crate::run::Arena;
use crate::train::{Checkpoint, LogEntry, Origin, Training, allowance};
use crate::tune::Effort;
use crate::{Error, Fingerprint, Result};

/// The most work that an interruption loses.
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// Dense weights are slow to write, so training goes on for this many times as long as a save took.
const WORK_PER_SAVE: u32 = 10;
/// The share of a given effort that goes to tuning the RSGD that training starts from.
const TEACHER_SHARE: f64 = 0.2;

/// All that decides the training of an optimizer on a case.
pub fn origin(context: &Context, entry: &Entry, contender: &Contender) -> Result<Origin> {
    let (plan, kind) = (context.plan(), context.registry.task(&entry.case.task)?);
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
        recipe: contender.recipe.clone(),
        allowance: kind.training_steps,
        seed: plan.seed,
        code: key(&json!([
            entry.problem_key,
            contender.code,
            plan.protocol(),
            plan.schedule,
            capped_losses(context, entry)
        ])),
    })
}

/// Whether a checkpoint's origin is the one that is asked for. The allowance that it was trained
/// with follows from the rest.
pub fn is_same(old: &Origin, asked: &Origin) -> bool {
    *old == Origin { allowance: old.allowance, ..asked.clone() }
}

/// Trains from the start, or on from `resumed`. `save` gets the checkpoint now and then, and at the end.
pub fn train(
    context: &Context,
    entry: &Entry,
    mut origin: Origin,
    arena: &Arena,
    resumed: Option<Checkpoint>,
    save: &dyn Fn(&Checkpoint) -> Result<()>,
) -> Result<Checkpoint> {
    // As the built-in method, the teacher shares its tuning with the row of `rsgd`.
    let method = &rsgd().fingerprint(Fingerprint::BuiltIn);
    let (plan, mut arena) = (context.plan(), arena.clone());
    arena.workload = origin.workload.unwrap_or(arena.workload);
    let progress = context.monitor.begin(Phase::Tuning, entry.title(), plan.trials);
    let effort =
        plan.effort.map_or(plan.tuning_effort(), |epochs| Effort::Epochs(TEACHER_SHARE * epochs));
    let search = Search {
        entry,
        method,
        fixed: &plan.fixed_for_all(method),
        effort: plan.lr.is_none().then_some(effort),
    };
    let (teacher, _) = search.run(context, &arena, &progress)?;
    drop(progress);
    if let Some(failure) = teacher.failure {
        return Err(Error::Failed(failure));
    }
    origin.allowance = match plan.effort {
        Some(epochs) => ((epochs - teacher.epochs).max(0.0) * arena.batches_per_epoch()) as u64,
        None => origin.allowance.min(allowance::max_steps(arena.task(), arena.workload)),
    };

    let (progress, mut due) =
        (context.monitor.begin(Phase::Training, entry.title(), 1), Instant::now());
    let mut on_round = |checkpoint: &Checkpoint, done| {
        progress.report(&format!("best validation {:.2}", checkpoint.validation), done)?;
        let now = Instant::now();
        if now >= due {
            save(checkpoint)?;
            due = Instant::now() + SAVE_EVERY.max(WORK_PER_SAVE * now.elapsed());
        }
        Ok(())
    };
    let checkpoint = Training { arena: &arena, teacher: &teacher, origin, max_epochs: plan.effort }
        .run(resumed, &mut on_round)?;
    context.monitor.poll()?;
    save(&checkpoint)?;
    Ok(checkpoint)
}

fn in_cache(context: &Context, origin: &Origin) -> Option<Checkpoint> {
    context.cache.checkpoint(&key(&json!(origin)))
}

/// Whether the cache has an optimizer's whole training.
pub fn is_cached(context: &Context, entry: &Entry, contender: &Contender) -> bool {
    let cached =
        origin(context, entry, contender).ok().and_then(|origin| in_cache(context, &origin));
    cached.is_some_and(|checkpoint| checkpoint.is_finished())
}

/// An optimizer trained on a case, and whether the cache had it.
pub fn train_in_cache(
    context: &Context,
    entry: &Entry,
    contender: &Contender,
    arena: &Arena,
) -> Result<(Checkpoint, bool)> {
    let (origin, name) = (origin(context, entry, contender)?, &contender.name);
    let Case { task, dataset, .. } = &entry.case;
    match in_cache(context, &origin) {
        Some(checkpoint) if checkpoint.is_finished() => {
            context.monitor.notice(format!("Using the cached {name} for {task} on {dataset}"));
            Ok((checkpoint, true))
        }
        resumed => {
            context.monitor.notice(format!(
                "Training {name} for {task} on {dataset}, as no --checkpoint is given"
            ));
            let key = key(&json!(origin));
            let save = |checkpoint: &Checkpoint| match is_anonymous(&entry.code) {
                true => Ok(()),
                false => {
                    context.keep_in_cache(&key, Piece::Checkpoint(Box::new(checkpoint.clone())))
                }
            };
            Ok((train(context, entry, origin, arena, resumed, &save)?, false))
        }
    }
}

/// What the rows say of a trained optimizer.
pub fn prepared(checkpoint: &Checkpoint, cached: bool) -> Prepared {
    let peak_bytes = checkpoint.log.iter().map(|entry| entry.peak_bytes).max();
    let summary = SummaryRow {
        hyperparameters: checkpoint.description(),
        division: Some(Division::Trained),
        training_s: Some(checkpoint.seconds),
        training_epochs: Some(checkpoint.epochs),
        training_peak_bytes: peak_bytes.filter(|&bytes| bytes > 0),
        training_cached: cached,
        tuning_s: checkpoint.tuning_seconds,
        tuning_cached: cached && checkpoint.tuning_seconds.is_some(),
        ..SummaryRow::default()
    };
    Prepared {
        has_checkpoint: true,
        summary,
        training: log_rows(&Case::default(), "", checkpoint),
        ..Prepared::default()
    }
}

/// What a checkpoint was trained on, in words.
pub fn trained_on(Origin { task, variant, dataset, workload, .. }: &Origin) -> String {
    let details =
        [variant.clone(), workload.map(|workload| workload.budget.to_string()).unwrap_or_default()];
    let details = details.into_iter().filter(|detail| !detail.is_empty());
    Vec::from_iter([format!("{task} on {dataset}")].into_iter().chain(details)).join(", ")
}

/// A checkpoint's log as rows.
pub fn log_rows(case: &Case, optimizer: &str, checkpoint: &Checkpoint) -> Vec<TrainingRow> {
    let row = |(meta_step, entry): (usize, &LogEntry)| TrainingRow {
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
