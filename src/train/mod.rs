//! Meta-training of the learned optimizer, with a file for each scheme.
//!
//! Training is a list of stages, and a stage is a list of rounds of meta-steps. After each round
//! the model is validated on whole runs from held-out seeds, and the best so far is kept. All
//! randomness comes from the number of the meta-step, so training can stop after any round and
//! go on to the same result.

mod checkpoint;
mod context;
mod descent;
mod episode;
mod imitation;
mod implicit;
mod pes;
mod recipe;
mod search;
mod select;
mod tbptt;
mod warm_up;

pub use checkpoint::{Checkpoint, LogEntry, Origin};
pub use recipe::{Recipe, Stage};

pub use crate::optimizer::learned::{Addition, NetworkKind, WeightForm};

use std::time::Instant;

use crate::Result;
use crate::linalg::{Blocks, rng};
use crate::optimizer::learned::Model;
use crate::run::Arena;
use crate::run::memory::Gauge;
use crate::tune::Tuned;
use context::Context;

/// Training that has not ended.
#[derive(Debug, Clone, PartialEq)]
struct Unfinished {
    /// The model that meta-steps change.
    current: Model,
    /// What the stage's own optimizer remembers between rounds.
    memory: Vec<Blocks>,
}

/// What one meta-step measured. A step without a finite loss was skipped.
#[derive(Debug, Clone, Copy, Default)]
struct MetaStep {
    loss: Option<f64>,
    gradient_norm: Option<f64>,
}

/// One training job.
pub struct Training<'a> {
    /// The task, and the budget of the runs to train for.
    pub arena: &'a Arena,
    /// The tuned RSGD, which gives the first step size and is the teacher for imitation.
    pub teacher: &'a Tuned,
    /// What is being trained, and how.
    pub origin: Origin,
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
        let context = Context::new(self)?;
        let stages = self.origin.recipe.stages(&context);
        let mut checkpoint = resumed.unwrap_or_else(|| self.begin(&context, &stages));
        let (seconds, epochs) = (checkpoint.seconds, checkpoint.epochs);
        let total: f64 =
            stages.iter().map(|&(stage, steps)| steps as f64 * context.cost(stage)).sum();

        let (mut first, mut spent) = (1, 0.0);
        for &(stage, steps) in &stages {
            while checkpoint.log.len() < first + steps {
                let done = checkpoint.log.len() - first;
                let Some(mut unfinished) = checkpoint.unfinished.take() else {
                    return Ok(checkpoint);
                };
                if done == 0 {
                    checkpoint.enter(&context, stage);
                    unfinished =
                        Unfinished { current: checkpoint.model.clone(), memory: Vec::new() };
                }
                let round = Round {
                    stage,
                    first,
                    steps: done..steps.min(done + context.round_length(stage)),
                    length: steps,
                    setbacks: setbacks(&checkpoint.log, first),
                };
                for step in round.run(&context, &mut unfinished) {
                    let (seconds, peak_bytes) =
                        (seconds + clock.elapsed().as_secs_f64(), gauge.peak().unwrap_or(0));
                    let MetaStep { loss, gradient_norm } = step;
                    checkpoint.log.push(LogEntry {
                        stage,
                        loss,
                        gradient_norm,
                        validation: None,
                        seconds,
                        peak_bytes,
                    });
                }
                checkpoint.consider(&unfinished.current, context.validate(&unfinished.current));
                if stage.retreats() && setbacks(&checkpoint.log, first) > round.setbacks {
                    unfinished.current = checkpoint.model.clone();
                }
                checkpoint.unfinished = Some(unfinished);
                (checkpoint.seconds, checkpoint.epochs) =
                    (seconds + clock.elapsed().as_secs_f64(), epochs + context.epochs());
                on_round(
                    &checkpoint,
                    (spent + round.steps.end as f64 * context.cost(stage)) / total,
                )?;
            }
            (first, spent) = (first + steps, spent + steps as f64 * context.cost(stage));
        }
        (checkpoint.seconds, checkpoint.epochs) =
            (seconds + clock.elapsed().as_secs_f64(), epochs + context.epochs());
        checkpoint.unfinished = None;
        Ok(checkpoint)
    }

    /// The untrained optimizer. The tuning of its teacher counts as part of its cost.
    fn begin(&self, context: &Context, stages: &[(Stage, usize)]) -> Checkpoint {
        let model = warm_up::first_model(
            context,
            stages.first().is_none_or(|(stage, _)| stage.needs_network()),
        );
        let validation = context.validate(&model);
        let start = LogEntry {
            stage: Stage::Start,
            loss: None,
            gradient_norm: None,
            validation: Some(validation),
            seconds: 0.0,
            peak_bytes: 0,
        };
        Checkpoint {
            origin: self.origin.clone(),
            unfinished: Some(Unfinished { current: model.clone(), memory: Vec::new() }),
            model,
            validation,
            log: vec![start],
            seconds: 0.0,
            epochs: self.teacher.epochs,
            tuning_seconds: (!self.teacher.trials.is_empty()).then_some(self.teacher.seconds),
        }
    }
}

impl Checkpoint {
    /// Gives the best model its network, if this is the first stage that needs one.
    fn enter(&mut self, context: &Context, stage: Stage) {
        let network = context.recipe.network;
        if stage.needs_network() && self.model.architecture.network != network {
            self.model = self.model.with_network(network, &mut rng(context.seed, "network"));
            self.validation = context.validate(&self.model);
        }
    }

    /// Logs a validation, and keeps the model if it is the best so far.
    fn consider(&mut self, model: &Model, validation: f64) {
        if let Some(last) = self.log.last_mut() {
            last.validation = Some(validation);
        }
        if validation < self.validation {
            (self.model, self.validation) = (model.clone(), validation);
        }
    }
}

/// The rounds since meta-step `first` that ended at more than four times the best gap before them.
fn setbacks(log: &[LogEntry], first: usize) -> usize {
    let (mut best, mut setbacks) = (f64::INFINITY, 0);
    for (step, entry) in log.iter().enumerate() {
        let Some(validation) = entry.validation else { continue };
        setbacks += usize::from(step >= first && validation > best + 4f64.ln());
        best = best.min(validation);
    }
    setbacks
}

/// Some consecutive meta-steps of a stage.
struct Round {
    stage: Stage,
    /// The number, within the whole training, of the stage's first meta-step.
    first: usize,
    /// The meta-steps, counted within the stage.
    steps: std::ops::Range<usize>,
    /// The meta-steps of the whole stage.
    length: usize,
    /// The stage's [`setbacks`] so far.
    setbacks: usize,
}

impl Round {
    fn run(&self, context: &Context, unfinished: &mut Unfinished) -> Vec<MetaStep> {
        match self.stage {
            Stage::Start => Vec::new(),
            Stage::Select => select::round(context, self, &mut unfinished.current),
            Stage::Sprint | Stage::Search | Stage::Polish => {
                search::round(context, self, unfinished)
            }
            Stage::Implicit => implicit::round(context, self, unfinished),
            Stage::ImplicitAsPrinted => implicit::round_as_printed(context, self, unfinished),
            Stage::Tbptt => tbptt::round(context, self, unfinished, context.inner_steps()),
            Stage::Imitation => imitation::round(context, self, unfinished),
            Stage::Curriculum => imitation::lengthening_round(context, self, unfinished),
            Stage::Pes => pes::round(context, self, unfinished),
        }
    }

    /// How far through the stage a meta-step is.
    fn progress(&self, step: usize) -> f64 {
        step as f64 / self.length as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_round_of_this_stage_far_behind_the_best_is_a_setback() {
        let log = [Some(-1.0), Some(3.0), Some(-4.0), None, Some(-3.0), Some(-2.0), Some(-2.5)]
            .map(|validation| LogEntry {
                stage: Stage::Implicit,
                loss: None,
                gradient_norm: None,
                validation,
                seconds: 0.0,
                peak_bytes: 0,
            });
        assert_eq!([1, 2, 6, 7].map(|first| setbacks(&log, first)), [3, 2, 1, 0]);
    }
}
