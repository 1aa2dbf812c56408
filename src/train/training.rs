//! The loop of RMO's training. After each round the model is validated on whole runs from held-out
//! seeds, and the best so far is kept. All randomness comes from the number of the meta-step, so
//! training can stop after any round and go on to the same result.

use std::time::Instant;

use super::checkpoint::{Checkpoint, LogEntry, Origin};
use super::context::Context;
use super::recipe::Stage;
use super::round::{MetaStep, Round, Unfinished};
use super::{stages, warm_up};
use crate::Result;
use crate::linalg::rng;
use crate::run::Arena;
use crate::run::memory::Gauge;
use crate::tune::Tuned;

/// A round is a setback if it ends at this many times the best gap before it.
const SETBACK: f64 = 4.0;
/// A round gains if it lowers the logarithm of the best gap by this much.
const MIN_GAIN: f64 = 0.05;
/// A stage has levelled off after this share of its rounds in a row without a gain, or two if more.
const PATIENCE: f64 = 1.0 / 3.0;
/// A round may take up to this many times the work that is planned for it.
const OVERRUN: f64 = 2.0;

/// One training job.
pub struct Training<'a> {
    /// The task, the objective, and the budget of the runs to train for.
    pub arena: &'a Arena,
    /// The tuned RSGD, which gives the first step size and is the teacher for imitation.
    pub teacher: &'a Tuned,
    /// What is being trained, and how.
    pub origin: Origin,
    /// The most gradient work, that of tuning the teacher included.
    pub max_epochs: Option<f64>,
}

/// What training has cost so far.
struct Meter {
    gauge: Gauge,
    clock: Instant,
    earlier_seconds: f64,
    earlier_epochs: f64,
}

impl Meter {
    fn seconds(&self) -> f64 {
        self.earlier_seconds + self.clock.elapsed().as_secs_f64()
    }

    fn entry(&self, stage: Stage, MetaStep { loss, gradient_norm }: MetaStep) -> LogEntry {
        let (seconds, peak_bytes) = (self.seconds(), self.gauge.peak().unwrap_or(0));
        LogEntry { stage, loss, gradient_norm, validation: None, seconds, peak_bytes }
    }

    fn charge(&self, context: &Context, checkpoint: &mut Checkpoint) {
        checkpoint.seconds = self.seconds();
        checkpoint.epochs = self.earlier_epochs + context.epochs();
    }
}

impl Training<'_> {
    /// Trains from the start, or on from an unfinished checkpoint of the same origin. After each
    /// round, `on_round` gets the checkpoint and the fraction of the work that is done.
    pub fn run(
        &self,
        resumed: Option<Checkpoint>,
        on_round: &mut dyn FnMut(&Checkpoint, f64) -> Result<()>,
    ) -> Result<Checkpoint> {
        rayon::broadcast(|_| crate::linalg::release_buffers());
        let (gauge, clock) = (Gauge::start(), Instant::now());
        let context = &Context::new(self.arena, &self.teacher.settings, &self.origin)?;
        let plan = stages::plan(context);
        let mut checkpoint = resumed.unwrap_or_else(|| self.begin(context, &plan));
        let (earlier_seconds, earlier_epochs) = (checkpoint.seconds, checkpoint.epochs);
        let meter = Meter { gauge, clock, earlier_seconds, earlier_epochs };
        meter.charge(context, &mut checkpoint);
        while let Some(round) = next_round(context, &plan, &checkpoint.log)
            && self.affords(context, &round, checkpoint.epochs)
            && let Some(unfinished) = checkpoint.unfinished.take()
        {
            train_round(context, &round, unfinished, &mut checkpoint, &meter);
            meter.charge(context, &mut checkpoint);
            on_round(&checkpoint, share_done(context, &plan, &checkpoint.log))?;
        }
        checkpoint.unfinished = None;
        Ok(checkpoint)
    }

    fn affords(&self, context: &Context, round: &Round, spent: f64) -> bool {
        let steps = round.steps.len() as f64 * stages::cost(context, round.stage);
        self.max_epochs
            .is_none_or(|max| spent + OVERRUN * steps / self.arena.batches_per_epoch() <= max)
    }

    /// The untrained optimizer. The tuning of its teacher counts as part of its cost.
    fn begin(&self, context: &Context, plan: &[(Stage, usize)]) -> Checkpoint {
        let with_network = plan.first().is_none_or(|(stage, _)| stage.needs_network());
        let model = warm_up::first_model(context, with_network);
        let validation = context.validate(&model);
        Checkpoint {
            origin: self.origin.clone(),
            unfinished: Some(Unfinished::from(&model)),
            model,
            validation,
            log: vec![LogEntry { validation: Some(validation), ..LogEntry::default() }],
            seconds: 0.0,
            epochs: self.teacher.epochs,
            tuning_seconds: (!self.teacher.trials.is_empty()).then_some(self.teacher.seconds),
        }
    }
}

/// The round that follows the meta-steps of the log, unless those are all.
fn next_round(context: &Context, plan: &[(Stage, usize)], log: &[LogEntry]) -> Option<Round> {
    let mut first = 1;
    for &(stage, length) in plan {
        let done =
            log[first..].iter().take(length).take_while(|entry| entry.stage == stage).count();
        let round_length = stages::round_length(context, stage);
        let patience = ((PATIENCE * (length / round_length) as f64) as usize).max(2);
        let has_levelled_off = stages::may_end_early(context, stage)
            && rounds_without_gain(&log[..first + done], first) >= patience;
        if done < length && !has_levelled_off {
            let steps = done..length.min(done + round_length);
            return Some(Round { stage, first, steps, length, setbacks: setbacks(log, first) });
        }
        first += done;
    }
    None
}

/// The latest rounds since meta-step `first` that have brought no [gain](MIN_GAIN).
fn rounds_without_gain(log: &[LogEntry], first: usize) -> usize {
    let validations = |log: &[LogEntry]| Vec::from_iter(log.iter().filter_map(|e| e.validation));
    let mut to_beat = validations(&log[..first]).into_iter().fold(f64::INFINITY, f64::min);
    validations(&log[first..]).into_iter().fold(0, |rounds, validation| {
        if validation >= to_beat - MIN_GAIN {
            return rounds + 1;
        }
        to_beat = validation;
        0
    })
}

fn share_done(context: &Context, plan: &[(Stage, usize)], log: &[LogEntry]) -> f64 {
    let done: f64 = log[1..].iter().map(|entry| stages::cost(context, entry.stage)).sum();
    done / plan
        .iter()
        .map(|&(stage, steps)| steps as f64 * stages::cost(context, stage))
        .sum::<f64>()
}

/// Runs a round, logs it, and keeps its model if that is the best so far.
fn train_round(
    context: &Context,
    round: &Round,
    mut unfinished: Unfinished,
    best: &mut Checkpoint,
    meter: &Meter,
) {
    if round.steps.start == 0 {
        let network = context.recipe.network;
        if round.stage.needs_network() && best.model.architecture.network != network {
            best.model = best.model.with_network(network, &mut rng(context.seed, "network"));
            best.validation = context.validate(&best.model);
        }
        unfinished = Unfinished::from(&best.model);
    }
    let steps = stages::run(context, round, &mut unfinished);
    best.log.extend(steps.into_iter().map(|step| meter.entry(round.stage, step)));
    let validation = context.validate(&unfinished.current);
    best.log.last_mut().into_iter().for_each(|last| last.validation = Some(validation));
    if validation < best.validation {
        (best.model, best.validation) = (unfinished.current.clone(), validation);
    }
    if round.stage.retreats() && setbacks(&best.log, round.first) > round.setbacks {
        unfinished.current = best.model.clone();
    }
    best.unfinished = Some(unfinished);
}

/// The [`SETBACK`]s since meta-step `first`.
fn setbacks(log: &[LogEntry], first: usize) -> usize {
    let (mut best, mut setbacks) = (f64::INFINITY, 0);
    for (step, entry) in log.iter().enumerate() {
        let Some(validation) = entry.validation else { continue };
        setbacks += usize::from(step >= first && validation > best + SETBACK.ln());
        best = best.min(validation);
    }
    setbacks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_round_of_this_stage_far_behind_the_best_is_a_setback() {
        let log = [Some(-1.0), Some(3.0), Some(-4.0), None, Some(-3.0), Some(-2.0), Some(-2.5)]
            .map(|validation| LogEntry { validation, ..LogEntry::default() });
        assert_eq!([1, 2, 6, 7].map(|first| setbacks(&log, first)), [3, 2, 1, 0]);
    }

    #[test]
    fn small_gains_count_once_they_add_up() {
        let log = [Some(-1.0), Some(-1.03), None, Some(0.0), Some(-1.06), Some(-1.07)]
            .map(|validation| LogEntry { validation, ..LogEntry::default() });
        assert_eq!([2, 4, 5, 6].map(|end| rounds_without_gain(&log[..end], 1)), [1, 2, 0, 1]);
    }
}
