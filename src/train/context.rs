//! What every stage shares: the runs to train for, their seeds, and what they cost.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rand::RngExt;
use rayon::prelude::*;

use super::checkpoint::Origin;
use super::recipe::Recipe;
use crate::linalg::{Blocks, Precision, Rng, rng};
use crate::manifold::{Manifold, Point, Tangent};
use crate::optimizer::learned::{self, Architecture, Model};
use crate::optimizer::{Budget, Method, Settings};
use crate::run::{Arena, Reference, Run};
use crate::task::{Sampling, Task};
use crate::{Error, Fingerprint, Result};

/// The runs of a validation.
pub const VALIDATION_RUNS: usize = 4;
/// The allowance holds at least this many runs. Longer budgets are trained for in a shorter form.
const MIN_RUNS: u64 = 100;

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
    method: Method,
    work: Arc<AtomicU64>,
}

impl<'a> Context<'a> {
    pub fn new(arena: &Arena, teacher: &'a Settings, origin: &'a Origin) -> Result<Self> {
        let (sampling, manifold) =
            (arena.task().sampling(), arena.task().manifold().differentiable());
        let manifold = manifold
            .ok_or_else(|| Error::input("the task's manifold has no adjoints to train with"))?;
        let longest = (origin.allowance / MIN_RUNS).max(1);
        let horizon = arena.workload.steps(sampling).unwrap_or(longest).min(longest);
        if horizon == 0 {
            return Err(Error::input("the budget is too small for one step"));
        }
        let (mut arena, work) = (Arena::clone(arena), Arc::new(AtomicU64::new(0)));
        arena.workload.budget = Budget::Steps(horizon);
        for task in &mut arena.tasks {
            *task = Arc::new(Counted { task: task.clone(), work: work.clone() });
        }
        Ok(Self {
            recipe: &origin.recipe,
            architecture: origin.recipe.architecture(manifold)?,
            teacher,
            arena,
            horizon,
            allowance: origin.allowance as f64,
            seed: origin.seed,
            method: learned::method().fingerprint(Fingerprint::BuiltIn),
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

    /// The arena's objective for a whole run, as the tuner sees it. Divergence is large but finite.
    pub fn objective(&self, model: Model, seed: u64) -> f64 {
        let settings = Settings::default().with_weights(model);
        let worst = log_gap(&self.arena.reference, f64::INFINITY);
        let rehearsed = self.arena.rehearse(&self.method, &settings, seed);
        let assess = || self.arena.assess_one(&self.method, &settings, seed);
        rehearsed.unwrap_or_else(assess).cost.min(worst)
    }

    /// The mean objective on seeds that no meta-step uses.
    pub fn validate(&self, model: &Model) -> f64 {
        let mut rng = self.rng("validation", 0);
        let seeds: [u64; VALIDATION_RUNS] = std::array::from_fn(|_| training_seed(&mut rng));
        let objectives: Vec<f64> =
            seeds.par_iter().map(|&seed| self.objective(model.clone(), seed)).collect();
        objectives.iter().sum::<f64>() / VALIDATION_RUNS as f64
    }
}

/// A seed for training. Its top bit keeps it apart from those of reported runs.
pub fn training_seed(rng: &mut Rng) -> u64 {
    rng.random::<u64>() | 1 << 63
}

/// The logarithm of the gap, for the schemes that need a derivative. It is level within rounding
/// error, goes on falling below a reference that is not the optimum, and is finite after divergence.
pub fn log_gap(reference: &Reference, loss: f64) -> f64 {
    /// No gap that has not diverged is this many times the rounding error.
    const CEILING: f64 = 1e18;
    let floor = reference.floor();
    match reference.score(loss) {
        gap if gap > 0.0 => gap.min(CEILING * floor).ln(),
        gap => floor.ln() - (-gap / floor).ln(),
    }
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

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        self.task.loss(point, batch)
    }

    fn precision(&self) -> Precision {
        self.task.precision()
    }

    fn train_loss(&self, point: &Point) -> f64 {
        self.task.train_loss(point)
    }

    fn start(&self, rng: &mut Rng) -> Point {
        self.task.start(rng)
    }
}
