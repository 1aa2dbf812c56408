//! What every stage shares: the runs to train for, their seeds, and what they cost.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rand::RngExt;
use rayon::prelude::*;

use super::{Recipe, Stage, Training, WeightForm, descent, pes, search};
use crate::linalg::{Blocks, Rng, rng};
use crate::manifold::{Manifold, Point, Tangent};
use crate::optimizer::learned::{self, Architecture, Model};
use crate::optimizer::{Budget, Method, Settings};
use crate::run::{Arena, Reference, Run};
use crate::task::{Sampling, Task};
use crate::{Error, Result};

/// The runs of a validation.
const VALIDATION_RUNS: usize = 4;
/// The allowance holds at least this many runs. Longer budgets are trained for in a shorter form.
const FEWEST_RUNS: u64 = 100;

pub struct Context<'a> {
    pub recipe: &'a Recipe,
    pub architecture: Architecture,
    pub teacher: &'a Settings,
    /// The task with its gradients counted, and a budget in steps.
    pub arena: Arena,
    /// The steps of a run.
    pub horizon: u64,
    /// The optimizer steps that default training may spend.
    pub allowance: f64,
    pub seed: u64,
    /// Whether even the tuned RSGD ends near the target.
    is_ample: bool,
    method: Method,
    work: Arc<AtomicU64>,
}

impl<'a> Context<'a> {
    pub fn new(Training { arena, teacher, origin }: &'a Training) -> Result<Self> {
        let (sampling, manifold) =
            (arena.task().sampling(), arena.task().manifold().differentiable());
        let manifold = manifold
            .ok_or_else(|| Error::input("the task's manifold has no adjoints to train with"))?;
        let longest = (origin.allowance / FEWEST_RUNS).max(1);
        let horizon = arena.workload.steps(sampling).unwrap_or(longest).min(longest);
        if horizon == 0 {
            return Err(Error::input("the budget is too small for one step"));
        }
        let (mut arena, work) = (Arena::clone(arena), Arc::new(AtomicU64::new(0)));
        arena.workload.budget = Budget::Steps(horizon);
        for task in &mut arena.tasks {
            *task = Arc::new(Counted { task: task.clone(), work: work.clone() });
        }
        let near = 10.0 * arena.reference.target();
        Ok(Self {
            is_ample: teacher.trials.iter().any(|trial| trial.score.is_some_and(|gap| gap <= near)),
            recipe: &origin.recipe,
            architecture: origin.recipe.architecture(manifold)?,
            teacher: &teacher.settings,
            arena,
            horizon,
            allowance: origin.allowance as f64,
            seed: origin.seed,
            method: learned::method(),
            work,
        })
    }

    /// The gradient work so far.
    pub fn epochs(&self) -> f64 {
        self.work.load(Relaxed) as f64 / self.arena.task().sampling().epoch() as f64
    }

    pub fn inner_steps(&self) -> u64 {
        (self.recipe.inner_steps.unwrap_or(5) as u64).min(self.horizon)
    }

    pub fn neumann(&self) -> usize {
        self.recipe.neumann.unwrap_or(10)
    }

    /// The meta-steps between validations.
    pub fn round_length(&self, stage: Stage) -> usize {
        match stage {
            Stage::Start | Stage::Select => 4,
            Stage::Search | Stage::Polish => 3,
            Stage::Sprint => 8,
            Stage::Pes => self.horizon.div_ceil(self.inner_steps()) as usize,
            _ => self.recipe.refresh.unwrap_or(10),
        }
    }

    /// About what a meta-step costs, in optimizer steps. It plans the work, so it must not be timed.
    pub fn cost(&self, stage: Stage) -> f64 {
        /// A step backward costs about this many forward.
        const BACKWARD: f64 = 3.0;
        let (run, inner) = (self.horizon as f64, self.inner_steps() as f64);
        let objective = self.arena.batches_per_epoch().min(descent::MOST_BATCHES) / 2.0;
        let from_pool = |steps: f64| {
            descent::SAMPLES as f64 * (steps + objective) + run / self.round_length(stage) as f64
        };
        let own = match stage {
            Stage::Start | Stage::Select => 4.0 * run,
            Stage::Search | Stage::Polish => search::POPULATION as f64 * run,
            Stage::Sprint => search::POPULATION as f64 * self.early_step().unwrap_or(0) as f64,
            Stage::Implicit | Stage::ImplicitAsPrinted => {
                from_pool(inner + BACKWARD * (self.neumann() + 1) as f64)
            }
            Stage::Tbptt | Stage::Curriculum => from_pool((1.0 + BACKWARD) * inner),
            Stage::Imitation => from_pool(1.0 + BACKWARD),
            Stage::Pes => 2.0 * pes::PAIRS as f64 * (inner + objective / BACKWARD),
        };
        let rows = self.architecture.state_shape().rows as f64;
        let dense = stage.needs_network() && self.architecture.weights == WeightForm::Dense;
        let weight = if dense { (rows / 48.0).max(1.0) } else { 1.0 };
        weight * (own + VALIDATION_RUNS as f64 * run / self.round_length(stage) as f64)
    }

    /// The generator for one purpose in one meta-step.
    pub fn rng(&self, purpose: &str, meta_step: usize) -> Rng {
        rng(self.seed, &format!("training {purpose} {meta_step}"))
    }

    /// The run that a seed picks, and the optimum of its instance.
    pub fn run<'b>(
        &'b self,
        method: &'b Method,
        settings: &'b Settings,
        seed: u64,
    ) -> (Run<'b>, Reference) {
        let (task, reference) = self.arena.instance(seed);

        (Run { task, method, settings, workload: self.arena.workload, seed }, reference)
    }

    /// The step by which a run with budget to spare should be near the target: 2 epochs, or 60 steps
    /// if that is more.
    pub fn early_step(&self) -> Option<u64> {
        let step = (2.0 * self.arena.batches_per_epoch()).max(60.0) as u64;
        (self.is_ample && 4 * step < self.horizon).then_some(step)
    }

    /// The log gap after each of these numbers of steps, and that of the default target.
    fn log_gaps<const N: usize>(
        &self,
        model: Model,
        seed: u64,
        marks: [u64; N],
    ) -> ([f64; N], f64) {
        let settings = Settings::default().with_weights(model);
        let (run, reference) = self.run(&self.method, &settings, seed);
        let mut gaps = [log_gap(&reference, f64::INFINITY); N];
        run.watch(|running| {
            if marks.contains(&running.steps()) {
                let gap = log_gap(&reference, run.task.train_loss(&running.solution()));
                let due = gaps.iter_mut().zip(marks).filter(|(_, mark)| *mark == running.steps());
                due.for_each(|(slot, _)| *slot = gap);
            }
            let goes_on = marks.iter().any(|&mark| mark > running.steps());
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        (gaps, reference.target().ln())
    }

    /// How far the log gap is above the target's at the [early step](Self::early_step).
    pub fn lag(&self, model: Model, seed: u64) -> f64 {
        self.early_step().map_or(0.0, |step| {
            let ([early], target) = self.log_gaps(model, seed, [step]);
            (early - target).max(0.0)
        })
    }

    /// The log gap at the end of a whole run, with a charge for its [lag](Self::lag). The log gap
    /// after a quarter counts a little, so that of two optimizers that converge the quicker wins.
    pub fn objective(&self, model: Model, seed: u64) -> f64 {
        const QUARTER_WEIGHT: f64 = 0.05;
        const LAG_WEIGHT: f64 = 3.0;
        let marks = [self.early_step().unwrap_or(self.horizon), self.horizon / 4, self.horizon];
        let ([early, quarter, last], target) = self.log_gaps(model, seed, marks);
        let lag = self.early_step().map_or(0.0, |_| (early - target).max(0.0));
        last + QUARTER_WEIGHT * (quarter - last) + LAG_WEIGHT * lag
    }

    /// The mean objective on seeds that no meta-step uses.
    pub fn validate(&self, model: &Model) -> f64 {
        let mut rng = self.rng("validation", 0);
        let seeds: [u64; VALIDATION_RUNS] = std::array::from_fn(|_| held_apart(&mut rng));
        let objectives: Vec<f64> =
            seeds.par_iter().map(|&seed| self.objective(model.clone(), seed)).collect();
        objectives.iter().sum::<f64>() / VALIDATION_RUNS as f64
    }
}

/// A seed for training. Its top bit keeps it apart from those of reported runs.
pub fn held_apart(rng: &mut Rng) -> u64 {
    rng.random::<u64>() | 1 << 63
}

/// The logarithm of the gap, floored at rounding error. Divergence gets a large but finite value.
pub fn log_gap(reference: &Reference, loss: f64) -> f64 {
    reference.score(loss).clamp(reference.floor(), 1e18 * reference.floor()).ln()
}

/// A task that counts its gradients.
struct Counted {
    task: Arc<dyn Task>,
    work: Arc<AtomicU64>,
}

impl Counted {
    fn charged(&self, batch: &[usize]) -> &dyn Task {
        self.work.fetch_add(self.sampling().work(batch.len()), Relaxed);
        &*self.task
    }
}

impl Task for Counted {
    fn manifold(&self) -> &dyn Manifold {
        self.task.manifold()
    }

    fn sampling(&self) -> Sampling {
        self.task.sampling()
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        self.charged(batch).euclidean_gradient(point, batch)
    }

    fn gradient(&self, point: &Point, batch: &[usize]) -> (f64, Tangent) {
        self.charged(batch).gradient(point, batch)
    }

    fn train_loss(&self, point: &Point) -> f64 {
        self.task.train_loss(point)
    }

    fn start(&self, rng: &mut Rng) -> Point {
        self.task.start(rng)
    }
}
