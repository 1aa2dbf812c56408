//! About how long the work will take, so that the user hears of a long wait before it begins.

use std::ops::ControlFlow;

use super::context::Context;
use super::manifest::{Entrant, Entry, Pace};
use super::records::{self, Prepared};
use super::registry::Preparation;
use super::{sensitivity, trainer, tuning};
use crate::optimizer::{Budget, Family, Settings, Workload, rsgd};
use crate::run::{Run, evaluation_epochs};
use crate::task::Problem;
use crate::train::allowance;

/// Work that takes longer than this many seconds is announced.
const LONG_WAIT: f64 = 60.0;
/// Steps are timed until there are this many of them, or they have taken this many seconds.
const PROBE: (u64, f64) = (8, 0.05);
/// The average optimizer's step, as a multiple of plain SGD's.
const TYPICAL_STEP: f64 = 1.3;
/// The same for a step in training, which runs a network and validates as it goes.
const TRAINING_STEP: f64 = 1.8;
/// The runs in an average tuning trial: most settings are ruled out on their first seed.
const RUNS_PER_TRIAL: f64 = 1.2;

/// Times a few steps of plain SGD.
pub fn pace(problem: &Problem, workload: Workload) -> Pace {
    /// So short that no step leaves the start, whatever the scale of the loss.
    const TINY_STEP: f64 = 1e-100;
    let (task, method) = (&*problem.practice[0], &rsgd());
    let batches_per_epoch = workload.batches_per_epoch(task.sampling());
    let max_training_steps = allowance::max_steps(task, workload);
    let settings =
        &method.complete(Settings::default().with(Settings::LR, TINY_STEP), batches_per_epoch);
    let workload = Workload { budget: Budget::Steps(PROBE.0), ..workload };
    let (mut before, mut step) = (0.0, f64::INFINITY);
    // A task that fails here fails again in its runs, where that is recorded.
    let _ = crate::guarded(|| {
        Run { task, method, settings, workload, seed: 0 }.watch(|run| {
            if run.steps() > 0 {
                step = step.min(run.seconds() - before);
            }
            before = run.seconds();
            if before < PROBE.1 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    });
    let instances = (problem.instances.len(), problem.practice.len());
    let step = if step.is_finite() { step } else { 0.0 };
    // Evaluation takes gradients, and no steps.
    let (batch, geometry) = workload.step_operations(task);
    let gradient = step * batch / (batch + geometry);
    let evaluation = evaluation_epochs(problem.task()) * batches_per_epoch * gradient;
    Pace { step, evaluation, max_training_steps, batches_per_epoch, instances }
}

/// Seconds on the clock, by the kind of work.
#[derive(Debug, Default)]
pub struct Estimate {
    tuning: f64,
    training: f64,
    running: f64,
    sensitivity: f64,
}

impl Estimate {
    /// The work that neither the archive nor the cache has, given the seeds that each case lacks.
    pub fn of(context: &Context, due: &[(&Entry, Vec<u64>)]) -> Self {
        let (plan, threads, mut estimate) =
            (context.plan(), rayon::current_num_threads() as f64, Self::default());
        let prepared_here = due.iter().map(|(entry, _)| *entry).filter(|_| plan.tune_on.is_empty());
        for entry in prepared_here
            .chain(&context.manifest.tuning_cases)
            .filter(|_| context.baseline.is_none())
        {
            entry
                .runners()
                .for_each(|entrant| estimate.add_preparation(context, entry, entrant, threads));
        }
        for (entry, seeds) in due {
            let Pace { evaluation, instances: (instances, _), .. } = entry.pace;
            for entrant in entry.runners().filter(|entrant| !entrant.direct) {
                let count = (records::missing_seeds(&*context.archive, plan, entrant, seeds).len()
                    * instances) as f64;
                let run = run_seconds(entry, entrant);
                estimate.running += count * (run * plan.repeats as f64 + evaluation / threads);
                if plan.sensitivity {
                    estimate.sensitivity +=
                        (sensitivity::POINTS * seeds.len() * instances) as f64 * run / threads;
                }
            }
        }
        estimate
    }

    fn add_preparation(
        &mut self,
        context: &Context,
        entry: &Entry,
        entrant: &Entrant,
        threads: f64,
    ) {
        let is_due = context.archive.record::<Prepared>(&entrant.key).is_none();
        let Some(contender) = context.contender(entrant).filter(|_| is_due) else { return };
        let (plan, Pace { step, batches_per_epoch, instances: (_, instances), .. }) =
            (context.plan(), entry.pace);
        let effort = plan.effort.map(|epochs| epochs * batches_per_epoch * step);
        match contender.preparation {
            Preparation::Tuned
                if contender.is_tuned && !tuning::is_cached(context, entry, contender) =>
            {
                let trials =
                    (plan.trials * instances) as f64 * RUNS_PER_TRIAL * run_seconds(entry, entrant);
                self.tuning += effort.map_or(trials, |seconds| TYPICAL_STEP * seconds) / threads;
            }
            Preparation::Trained
                if contender.checkpoint.is_none()
                    && !trainer::is_cached(context, entry, contender) =>
            {
                self.training += training_seconds(context, entry);
            }
            _ => {}
        }
    }

    /// All the seconds.
    pub fn seconds(&self) -> f64 {
        self.tuning + self.training + self.running + self.sensitivity
    }

    /// How long the work takes and what would shorten it most, if it is long.
    pub fn warning(&self, context: &Context) -> Option<String> {
        let (plan, by_effort) = (context.plan(), "a smaller --effort");
        let parts = [
            (
                self.tuning,
                "tuning",
                if plan.effort.is_some() { by_effort } else { "fewer --trials or --optimizers" },
            ),
            (
                self.training,
                "training",
                if plan.effort.is_some() {
                    by_effort
                } else {
                    "a limit by --effort, or a --checkpoint,"
                },
            ),
            (
                self.running,
                "the runs",
                if plan.repeats > 1 {
                    "fewer --repeats or --seeds"
                } else {
                    "fewer --seeds or --optimizers"
                },
            ),
            (self.sensitivity, "--sensitivity", "fewer --seeds or --optimizers"),
        ];
        let (_, most, remedy) = parts.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
        (self.seconds() > LONG_WAIT).then(|| {
            format!("This will take roughly {}. The largest part is {most}, which {remedy} would shorten", duration(self.seconds()))
        })
    }
}

fn training_seconds(context: &Context, entry: &Entry) -> f64 {
    let default = context.registry.task(&entry.case.task).map_or(0, |kind| kind.training_steps);
    let steps =
        context.plan().effort.map_or(default.min(entry.pace.max_training_steps) as f64, |epochs| {
            epochs * entry.pace.batches_per_epoch
        });
    TRAINING_STEP * steps * entry.pace.step / rayon::current_num_threads() as f64
}

/// How long one training takes and what would shorten it, if it is long.
pub fn training_warning(context: &Context, entry: &Entry) -> Option<String> {
    let is_default = context.roster.iter().all(|contender| contender.recipe.outer_steps.is_none());
    let seconds = Some(training_seconds(context, entry))
        .filter(|&seconds| is_default && seconds > LONG_WAIT)?;
    Some(format!(
        "This will take roughly {}; --effort or --outer-steps would shorten it",
        duration(seconds)
    ))
}

/// The seconds of one run on one instance.
fn run_seconds(entry: &Entry, entrant: &Entrant) -> f64 {
    let Pace { step, batches_per_epoch, .. } = entry.pace;
    let takes_all = entrant.family == Family::FullGradient.to_string();
    match entry.workload.budget {
        Budget::Epochs(epochs) => TYPICAL_STEP * step * epochs * batches_per_epoch,
        Budget::Steps(steps) => {
            TYPICAL_STEP * step * steps as f64 * if takes_all { batches_per_epoch } else { 1.0 }
        }
        Budget::Seconds(seconds) => seconds,
    }
}

/// A rough length of time, in the largest unit of which it has two.
pub fn duration(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let (length, unit) =
        units.into_iter().find(|(length, _)| seconds >= 2.0 * length).unwrap_or((1.0, "seconds"));
    format!("{:.0} {unit}", (seconds / length).max(2.0))
}
