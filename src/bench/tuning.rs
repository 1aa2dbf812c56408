//! Tuning through the cache.

use serde_json::{Value, json};

use super::archive::key;
use super::context::Context;
use super::entrants::deciding_cpu;
use super::manifest::Entry;
use super::monitor::Progress;
use super::records::Prepared;
use super::registry::{code_hash, is_anonymous};
use super::roster::Contender;
use super::rows::{Division, SummaryRow, TrialRow};
use super::setup::capped_losses;
use crate::optimizer::{Method, Settings, Workload};
use crate::run::{Arena, Objective};
use crate::tune::{self, Effort, Tuned};
use crate::{Result, fail, guarded};

/// One search for hyperparameters.
pub struct Search<'a> {
    pub entry: &'a Entry,
    pub method: &'a Method,
    /// What is not to be tuned.
    pub fixed: &'a Settings,
    /// What it may spend; none to take the defaults.
    pub effort: Option<Effort>,
}

impl Search<'_> {
    fn key(&self, context: &Context, workload: Workload) -> String {
        let optimizer: Value =
            json!([self.method.name, code_hash(&self.method.fingerprint), self.fixed]);
        let case = json!([
            self.entry.problem_key,
            workload,
            deciding_cpu(workload),
            capped_losses(context, self.entry)
        ]);
        key(&json!(["tuning", case, optimizer, self.effort, context.plan().protocol()]))
    }

    /// What the search finds, and whether the cache had it.
    pub fn run(
        &self,
        context: &Context,
        arena: &Arena,
        progress: &Progress,
    ) -> Result<(Tuned, bool)> {
        let Self { method, fixed, effort, .. } = *self;
        let Some(effort) = effort else {
            let settings = method.complete(fixed.clone(), arena.batches_per_epoch());
            return Ok((Tuned { settings, ..Tuned::default() }, false));
        };
        let key = self.key(context, arena.workload);
        if let Some(tuned) = context.cache.record(&key) {
            return Ok((tuned, true));
        }
        let on_trial = || progress.advance().unwrap_or_else(|cancelled| fail(cancelled));
        let search =
            || tune::tune(arena, method, fixed, effort, tune::seed(context.plan().seed), &on_trial);
        let tuned = guarded(search)
            .unwrap_or_else(|cause| Tuned { failure: Some(cause), ..Tuned::default() });
        context.monitor.poll()?;
        if tuned.failure.is_none() {
            let anonymous =
                is_anonymous(&self.entry.code) || is_anonymous(&code_hash(&method.fingerprint));
            context.keep_record_in_cache(&key, &tuned, anonymous)?;
        }
        Ok((tuned, false))
    }
}

fn search<'a>(context: &Context, entry: &'a Entry, contender: &'a Contender) -> Search<'a> {
    Search {
        entry,
        method: &contender.method,
        fixed: &contender.fixed,
        effort: contender.is_tuned.then(|| context.plan().tuning_effort()),
    }
}

/// Whether the cache has an optimizer's tuning.
pub fn is_cached(context: &Context, entry: &Entry, contender: &Contender) -> bool {
    context
        .cache
        .record::<Tuned>(&search(context, entry, contender).key(context, entry.workload))
        .is_some()
}

/// Tunes an optimizer on a case, or says why every trial failed.
pub fn prepare(
    context: &Context,
    entry: &Entry,
    contender: &Contender,
    arena: &Arena,
    progress: &Progress,
) -> Result<Result<Prepared, String>> {
    let mut delegating = arena.clone();
    delegating.delegate = (context.registry.delegator)(entry, arena, &contender.method);
    let (tuned, cached) = search(context, entry, contender).run(context, &delegating, progress)?;
    if let Some(failure) = tuned.failure {
        return Ok(Err(failure));
    }
    let mut summary = SummaryRow {
        hyperparameters: tuned.settings.to_string(),
        division: Some(Division::Untuned),
        ..SummaryRow::default()
    };
    if !tuned.trials.is_empty() {
        (summary.tuning_s, summary.tuning_epochs) = (Some(tuned.seconds), Some(tuned.epochs));
        summary.tuning_cached = cached;
    }
    // Where nothing could be chosen, the result owes nothing to the case.
    if tuned.trials.iter().any(|trial| trial.settings != tuned.settings)
        || was_probed(contender, &tuned)
    {
        (summary.division, summary.tuned_for) =
            (Some(Division::Tuned), objective_name(arena).into());
    }
    // Without an optimum the tuner measures from the start's loss, and the rows give the loss itself.
    let offset = if arena.reference.is_known() { 0.0 } else { arena.reference.loss };
    let row = |(number, trial): (usize, &tune::Trial)| TrialRow {
        trial: number,
        lr: trial.settings.get(Settings::LR),
        hyperparameters: trial.settings.to_string(),
        score: trial.score.map(|gap| gap + offset),
        chosen: trial.settings == tuned.settings,
        ..TrialRow::default()
    };
    let trials = tuned.trials.iter().enumerate().map(row).collect();
    Ok(Ok(Prepared { settings: tuned.settings, summary, trials, ..Prepared::default() }))
}

/// Whether the step size came from the case, as even that of a single trial does.
fn was_probed(contender: &Contender, tuned: &Tuned) -> bool {
    contender.fixed.get(Settings::LR).is_none() && tuned.settings.get(Settings::LR).is_some()
}

/// What an arena prepares for, as [`SummaryRow::tuned_for`] has it.
pub fn objective_name(arena: &Arena) -> &'static str {
    if arena.objective == Objective::Target { "target" } else { "gap" }
}
