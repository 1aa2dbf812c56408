//! Getting optimizers ready to run: tuned, trained, given, or as a baseline had them.

use rayon::prelude::*;
use serde_json::json;

use super::archive::{Piece, key};
use super::context::Context;
use super::manifest::{Entrant, Entry};
use super::monitor::{Phase, Progress};
use super::records::{self, Prepared, Ready};
use super::registry::Preparation;
use super::roster::Contender;
use super::rows::{Division, SummaryRow};
use super::setup::set_up;
use super::transfer::Contest;
use super::{trainer, tuning};
use crate::optimizer::Settings;
use crate::run::Arena;
use crate::train::Checkpoint;
use crate::{Error, Result, guarded};

/// What preparing an optimizer gave, with its weights if it has any, or else why it failed.
type Outcome = Result<(Prepared, Option<Checkpoint>), String>;

/// Readies some entrants of a case. `practice` is what they may be tuned or trained on.
///
/// The tuned ones go side by side. The others go in turn, as each of them uses all threads.
pub fn prepare(
    context: &Context,
    entry: &Entry,
    entrants: &[&Entrant],
    practice: &Arena,
) -> Result<Vec<Ready>> {
    let is_tuned_here = |entrant: &Entrant| {
        let preparation = context.contender(entrant).map(|contender| contender.preparation);
        matches!(preparation, Some(Preparation::Tuned)) && entrant.tuned_on.is_empty()
    };
    let trials =
        entrants.iter().filter(|entrant| is_tuned_here(entrant)).count() * context.plan().trials;
    let ready = |entrant: &Entrant, progress: &Progress| {
        let Some(contender) = context.contender(entrant) else { return Ok(Ready::Direct) };
        let outcome = Job { context, entry, entrant, contender, practice, progress }.run()?;
        Ok(match outcome.and_then(|prepared| settings(contender, prepared)) {
            Ok(settings) => Ready::Optimizer(Box::new(contender.method.clone()), settings),
            Err(cause) => Ready::Failed(cause),
        })
    };
    let progress = context.monitor.begin(Phase::Tuning, entry.title(), trials.max(1));
    let tune = |entrant: &&Entrant| is_tuned_here(entrant).then(|| ready(entrant, &progress));
    let tuned: Vec<Option<Result<Ready>>> = entrants.par_iter().with_max_len(1).map(tune).collect();
    drop(progress);
    let in_turn = |entrant: &Entrant| {
        let steps =
            entrant.tuned_on.len() * context.plan().trials + Contest::runs(entrant.tuned_on.len());
        ready(entrant, &context.monitor.begin(Phase::Tuning, &entrant.name, steps.max(1)))
    };
    entrants
        .iter()
        .zip(tuned)
        .map(|(entrant, tuned)| tuned.unwrap_or_else(|| in_turn(entrant)))
        .collect()
}

/// The settings that a prepared optimizer runs with, its weights included.
fn settings(
    contender: &Contender,
    (prepared, checkpoint): (Prepared, Option<Checkpoint>),
) -> Result<Settings, String> {
    match (contender.preparation, checkpoint) {
        (Preparation::Pretrained(load), _) => {
            let path = contender.checkpoint.as_ref().map(|(path, _)| path.as_path());
            load(path).map(|frozen| frozen.settings).map_err(|cause| cause.to_string())
        }
        (_, Some(checkpoint)) => Ok(checkpoint.settings()),
        _ => Ok(prepared.settings),
    }
}

/// The preparation of one entrant.
#[derive(Clone, Copy)]
struct Job<'a> {
    context: &'a Context,
    entry: &'a Entry,
    entrant: &'a Entrant,
    contender: &'a Contender,
    practice: &'a Arena,
    progress: &'a Progress<'a>,
}

/// An entrant's preparation, if the archive has it.
fn archived(context: &Context, entrant: &Entrant) -> Option<(Prepared, Option<Checkpoint>)> {
    let prepared = records::prepared(&*context.archive, entrant)?;
    let checkpoint =
        prepared.has_checkpoint.then(|| context.archive.checkpoint(&entrant.key)).flatten();
    Some((prepared, checkpoint))
}

impl Job<'_> {
    /// Prepares the entrant unless the archive has done so, and keeps the result there.
    fn run(self) -> Result<Outcome> {
        let Self { context, entrant, .. } = self;
        if let Some(done) = archived(context, entrant) {
            return Ok(Ok(done));
        }
        let outcome = guarded(|| self.work()).unwrap_or_else(|cause| Ok(Err(cause)))?;
        context.monitor.poll()?;
        if let Ok((prepared, checkpoint)) = &outcome {
            if let Some(checkpoint) = checkpoint {
                context.keep(&entrant.key, Piece::Checkpoint(Box::new(checkpoint.clone())))?;
            }
            context.keep_record(&entrant.key, prepared)?;
        }
        Ok(outcome)
    }

    fn work(self) -> Result<Outcome> {
        let Self { context, entry, contender, practice, progress, .. } = self;
        if let Some(earlier) = self.in_baseline()? {
            return Ok(Ok(earlier));
        }
        let path = contender.checkpoint.as_ref().map(|(path, _)| path.as_path());
        Ok(match (contender.preparation, path) {
            _ if !self.entrant.tuned_on.is_empty() => self.transfer()?,
            (Preparation::Tuned, _) => {
                tuning::prepare(context, entry, contender, practice, progress)?
                    .map(|prepared| (prepared, None))
            }
            (Preparation::Trained, None) => {
                let (checkpoint, cached) =
                    trainer::train_in_cache(context, entry, contender, practice)?;
                Ok(self.trained_here(checkpoint, cached))
            }
            (Preparation::Trained, Some(path)) => {
                let checkpoint = Checkpoint::read(path)?;
                if !checkpoint.is_finished() {
                    context.monitor.notice(format!(
                        "{}: its training was interrupted, and this is its best optimizer so far",
                        path.display()
                    ));
                }
                Ok(self.given(checkpoint))
            }
            (Preparation::Pretrained(load), path) => {
                let frozen = load(path)?;
                let summary = SummaryRow {
                    hyperparameters: frozen.description,
                    prepared_on: frozen.trained_on,
                    division: Some(Division::Untuned),
                    ..SummaryRow::default()
                };
                Ok((Prepared { summary, ..Prepared::default() }, None))
            }
        })
    }

    fn trained_here(self, checkpoint: Checkpoint, cached: bool) -> (Prepared, Option<Checkpoint>) {
        let mut prepared = trainer::prepared(&checkpoint, cached);
        prepared.summary.tuned_for = tuning::objective_name(self.practice).into();
        (prepared, Some(checkpoint))
    }

    /// An optimizer that was trained before, and perhaps on other data.
    fn given(self, checkpoint: Checkpoint) -> (Prepared, Option<Checkpoint>) {
        let mut prepared = trainer::prepared(&checkpoint, true);
        prepared.summary.prepared_on = trainer::trained_on(&checkpoint.origin);
        if checkpoint.origin.data_hash != self.entry.data_hash {
            prepared.summary.division = Some(Division::Untuned);
        }
        (prepared, Some(checkpoint))
    }

    /// The entrant's settings or weights in the baseline, if there is one and it has them.
    fn in_baseline(self) -> Result<Option<(Prepared, Option<Checkpoint>)>> {
        let Some((baseline, archive)) = &self.context.baseline else { return Ok(None) };
        let twin =
            baseline.entry(&self.entry.case).and_then(|twin| twin.entrant(&self.entrant.name));
        let Some((twin, settings)) =
            twin.and_then(|twin| Some((twin, twin.hyperparameters.clone()?)))
        else {
            return Ok(None);
        };
        let lost = |what| {
            Error::input(format!(
                "the baseline's `{}` ran from a checkpoint that is {what}",
                twin.name
            ))
        };
        match self.contender.preparation {
            Preparation::Tuned => {
                let settings =
                    self.contender.method.complete(settings, self.practice.batches_per_epoch());
                let was_tuned = self.contender.is_tuned;
                let summary = SummaryRow {
                    hyperparameters: settings.to_string(),
                    division: Some(if was_tuned && twin.tuned_on.is_empty() {
                        Division::Tuned
                    } else {
                        Division::Untuned
                    }),
                    tuned_for: if was_tuned { tuning::objective_name(self.practice) } else { "" }
                        .into(),
                    ..SummaryRow::default()
                };
                Ok(Some((Prepared { settings, summary, ..Prepared::default() }, None)))
            }
            Preparation::Trained => {
                let checkpoint = archive
                    .checkpoint(&twin.key)
                    .ok_or_else(|| lost("missing from its folder, or damaged"))?;
                let was_given = twin.checkpoint.is_some() || baseline.settings.checkpoint.is_some();
                let is_from_elsewhere = was_given || !twin.tuned_on.is_empty();
                Ok(Some(if is_from_elsewhere {
                    self.given(checkpoint)
                } else {
                    self.trained_here(checkpoint, true)
                }))
            }
            Preparation::Pretrained(_) if twin.checkpoint != self.entrant.checkpoint => {
                Err(lost("gone or changed"))
            }
            Preparation::Pretrained(_) => Ok(None),
        }
    }

    /// Tries every candidate on every case, unless another case to run has had that done.
    fn contest(
        self,
        twins: &[(&Entry, &Entrant)],
        candidates: &[(Prepared, Option<Checkpoint>)],
    ) -> Result<Contest> {
        let (Self { context, contender, .. }, mut contest) = (self, Contest::default());
        let key = key(&json!([
            "transfer",
            Vec::from_iter(twins.iter().map(|(_, entrant)| &entrant.key))
        ]));
        if let Some(done) = context.archive.record(&key) {
            return Ok(done);
        }
        let all =
            Vec::from_iter(candidates.iter().flat_map(|each| settings(contender, each.clone())));
        for (entry, _) in twins.iter().filter(|_| all.len() > 1) {
            let arena = set_up(context, entry)?.practice;
            contest.add(&arena, &contender.method, &all, context.plan().seed, self.progress)?;
        }
        context.keep_record(&key, &contest).map(|()| contest)
    }

    /// Prepares the entrant on each of its cases to tune on, and takes what does best on all of them.
    fn transfer(self) -> Result<Outcome> {
        let Self { context, contender, .. } = self;
        let cases =
            self.entrant.tuned_on.iter().map(|&index| &context.manifest.tuning_cases[index]);
        let twins = Vec::from_iter(
            cases.filter_map(|entry| Some((entry, entry.entrant(&contender.name)?))),
        );
        let mut candidates = Vec::new();
        for &(entry, entrant) in &twins {
            let outcome = match archived(context, entrant) {
                Some(done) => Ok(done),
                None => Job { entry, entrant, practice: &set_up(context, entry)?.practice, ..self }
                    .run()?,
            };
            match outcome {
                Ok(candidate) => candidates.push(candidate),
                Err(cause) => return Ok(Err(format!("{}: {cause}", entry.title()))),
            }
        }

        let contest = self.contest(&twins, &candidates)?;
        let total = |figure: fn(&SummaryRow) -> Option<f64>, more: f64| {
            let figures = candidates.iter().filter_map(|(prepared, _)| figure(&prepared.summary));
            figures.chain((more > 0.0).then_some(more)).reduce(|a, b| a + b)
        };
        let (winner, checkpoint) = candidates[contest.winner()].clone();
        let saw_the_case =
            twins.iter().any(|(entry, _)| entry.problem_key == self.entry.problem_key);
        let summary = SummaryRow {
            tuning_s: total(|row| row.tuning_s, contest.seconds),
            tuning_epochs: total(|row| row.tuning_epochs, contest.epochs),
            training_s: total(|row| row.training_s, 0.0),
            training_epochs: total(|row| row.training_epochs, 0.0),
            division: if saw_the_case { winner.summary.division } else { Some(Division::Untuned) },
            prepared_on: match &twins[..] {
                [_, _, _, _, ..] => format!("{} cases", twins.len()),
                few => Vec::from_iter(
                    few.iter()
                        .map(|(entry, _)| format!("{}, {}", entry.title(), entry.case.budget)),
                )
                .join("; "),
            },
            ..winner.summary
        };
        // The trials and the training's log tell of another case.
        Ok(Ok((
            Prepared { summary, trials: Vec::new(), training: Vec::new(), ..winner },
            checkpoint,
        )))
    }
}
