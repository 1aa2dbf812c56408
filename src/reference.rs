//! The optimum of a task: its closed form, or else the best that a search reaches.
//!
//! A reference is exact only if there is a small bound on its distance from the optimum. That bound
//! and the rounding error of the loss make its [error](Reference::error).

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use crate::linalg::Precision;
use crate::manifold::{Point, square_product_operations};
use crate::optimizer::{Method, Settings, Stop, rlbfgs};
use crate::run::{Reference, start};
use crate::solve::anderson::{self, Iterate};
use crate::solve::descent::Descent;
use crate::solve::{CERTIFIED, built_in};
use crate::task::{Optimum, Strategy, Task};
use crate::{Error, Result};

/// Searches for an optimum that may be a local one.
const STARTS: u64 = 4;
/// The most work of one search.
const MAX_EPOCHS: f64 = 1500.0;
/// A search for a local optimum ends when this many steps together gain less than [`STALLED`].
const PATIENCE: u64 = 20;
/// As a share of the loss. Local optima differ by far more.
const STALLED: f64 = 1e-7;
/// The multiplications that are allowed however brief the comparison is: about a second's worth.
const FREE_OPERATIONS: f64 = 2e10;

/// The optima of a task's instances.
#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    /// One for each instance.
    pub optima: Vec<Reference>,
    /// Whether the cap cut a search short, so that runs may well beat it.
    pub capped: bool,
}

/// The optimum of each instance of a task, however long that takes.
pub fn find(tasks: &[Arc<dyn Task>]) -> Result<Vec<Reference>> {
    Ok(find_within(tasks, f64::INFINITY, &|_| ())?.optima)
}

/// The same, spending at most `epochs` on each instance, or about a second on all if that is more.
///
/// The cap counts work and not time, so the result is the same on every run. If there is a search,
/// `announce` first gets an estimate of the most seconds that it takes.
pub fn find_within(tasks: &[Arc<dyn Task>], epochs: f64, announce: &dyn Fn(f64)) -> Result<Found> {
    let (first, count) = (&*tasks[0], tasks.len() as f64);
    let starts = if tasks.len() == 1 { STARTS } else { 1 };
    let free = FREE_OPERATIONS / (count * operations(first));
    let allowance = epochs.max(free).min(starts as f64 * MAX_EPOCHS).floor();
    let searches: Vec<_> =
        tasks.par_iter().map(|task| Search::new(&**task, allowance, starts)).collect();
    let optima: Vec<Optimum> = tasks.par_iter().map(|task| task.optimum()).collect();
    if !matches!(optima[0], Optimum::At(_)) {
        announce(searches[0].seconds_per_epoch() * allowance * count);
    }
    let each = searches
        .par_iter()
        .zip(optima)
        .map(|(search, optimum)| search.reference(optimum, first.precision()));
    let (optima, capped): (Vec<Reference>, Vec<bool>) = each.unzip();
    if optima
        .iter()
        .any(|optimum| !(optimum.loss + optimum.initial_gap + optimum.error).is_finite())
    {
        return Err(Error::input("the loss is not finite on this data; rescale it nearer to 1"));
    }
    Ok(Found { optima, capped: capped.contains(&true) })
}

/// Roughly the multiplications in an epoch.
fn operations(task: &dyn Task) -> f64 {
    /// What a term and a step cost however small they are, in multiplications.
    const OVERHEAD: [f64; 2] = [30.0, 1e5];
    /// The products in the projections, retractions and transports of one step of a search.
    const GEOMETRY_PRODUCTS: f64 = 20.0;
    let geometry = GEOMETRY_PRODUCTS * square_product_operations(task.manifold());
    let terms = task.sampling().epoch() as f64 * (task.term_operations() + OVERHEAD[0]);
    terms + geometry + OVERHEAD[1]
}

fn timed_loss(task: &dyn Task, point: &Point) -> (f64, f64) {
    let clock = Instant::now();
    (task.train_loss(point), clock.elapsed().as_secs_f64())
}

/// A point that may be the optimum.
struct Candidate {
    point: Point,
    loss: f64,
    /// A bound on how far `loss` is above the optimum.
    bound: Option<f64>,
    epochs: f64,
    capped: bool,
}

/// The search for one instance's optimum.
struct Search<'a> {
    task: &'a dyn Task,
    allowance: f64,
    starts: u64,
    /// The typical start, and its loss.
    start: Point,
    start_loss: f64,
    /// The time that this loss took.
    seconds: f64,
}

impl<'a> Search<'a> {
    fn new(task: &'a dyn Task, allowance: f64, starts: u64) -> Self {
        let start = start(task, Reference::SEED);
        let (start_loss, seconds) = timed_loss(task, &start);
        Self { task, allowance, starts, start, start_loss, seconds }
    }

    /// An estimate: a gradient takes about twice as long as a loss.
    fn seconds_per_epoch(&self) -> f64 {
        /// A briefer timing is mostly cold caches and the start of threads, so it is repeated.
        const RELIABLE_SECONDS: f64 = 0.1;
        let repeats = if self.seconds < RELIABLE_SECONDS { 0..2 } else { 0..0 };
        2.0 * repeats.map(|_| timed_loss(self.task, &self.start).1).fold(self.seconds, f64::min)
    }

    /// The reference for runs in some precision, and whether it is capped. The search is in `f64`.
    fn reference(&self, optimum: Optimum, precision: Precision) -> (Reference, bool) {
        let task = self.task;
        let best = match optimum {
            Optimum::At(point) => Candidate {
                loss: task.train_loss(&point),
                bound: Some(task.suboptimality(&point).unwrap_or(0.0)),
                point,
                epochs: 0.0,
                capped: false,
            },
            Optimum::Convex => self.convex(),
            Optimum::Unknown => self.best_of_several(),
            Optimum::SameAs(other) => {
                let search = Search::new(&*other, self.allowance, self.starts);
                let (found, capped) = search.reference(other.optimum(), precision);
                let initial_gap = (self.start_loss - found.loss).max(0.0);
                return (Reference { initial_gap, ..found }, capped);
            }
        };
        let (exact, rounding) = (self.is_exact(&best), task.rounding_error(&best.point));
        let mut error = rounding + best.bound.filter(|_| exact).unwrap_or(0.0);
        error += Reference::precision_error(task, &best.point, precision);
        let initial_gap = (self.start_loss - best.loss).max(0.0);
        // A start that rounding cannot tell from the optimum is optimal.
        if initial_gap <= 2.0 * error {
            error = error.max(initial_gap);
        }
        let reference =
            Reference { loss: best.loss, exact, initial_gap, error, ..Reference::default() };
        (reference, best.capped && !exact)
    }

    fn is_exact(&self, Candidate { point, loss, bound, .. }: &Candidate) -> bool {
        let scale = loss.abs().max(self.start_loss - loss);
        bound.is_some_and(|bound| {
            bound <= CERTIFIED * scale || bound <= self.task.rounding_error(point)
        })
    }

    /// The task's optimizer. A classical iteration shares the work with L-BFGS, as they often end
    /// in different local minima and either may be the lower.
    fn descend(&self, start: Point, stalled: f64, epochs: f64) -> Candidate {
        let Strategy::Optimizer(name) = self.task.strategy() else {
            return self.descend_by(&rlbfgs(), start, stalled, epochs);
        };
        let method = built_in(name).unwrap_or_else(|_| rlbfgs());
        if name != Strategy::CLASSICAL {
            return self.descend_by(&method, start, stalled, epochs);
        }
        let first = self.descend_by(&method, start.clone(), stalled, 0.5 * epochs);
        let second = self.descend_by(&rlbfgs(), start, stalled, epochs - first.epochs);
        let (epochs, capped) = (first.epochs + second.epochs, first.capped || second.capped);
        Candidate { epochs, capped, ..if second.loss < first.loss { second } else { first } }
    }

    /// Runs until [`PATIENCE`] steps gain less than the share `stalled` of the loss.
    fn descend_by(&self, method: &Method, start: Point, stalled: f64, epochs: f64) -> Candidate {
        let (task, mut last) = (self.task, f64::INFINITY);
        // One gradient gives only the direction.
        if epochs < 2.0 {
            let loss = if start == self.start { self.start_loss } else { task.train_loss(&start) };
            return Candidate { point: start, loss, bound: None, epochs: 0.0, capped: true };
        }
        let settings = Settings::default();
        let descent =
            Descent { task, method, settings, epochs: epochs.min(MAX_EPOCHS), tolerance: 0.0 };
        let end = descent.run(start, |steps, loss| {
            steps % PATIENCE == 0 && {
                let gain = std::mem::replace(&mut last, loss()) - last;
                gain <= stalled * last.abs() + f64::EPSILON * self.start_loss.abs()
            }
        });
        let capped = end.stop == Some(Stop::Budget) && epochs < MAX_EPOCHS;
        let (loss, bound) = (task.train_loss(&end.point), task.suboptimality(&end.point));
        Candidate { point: end.point, loss, bound, epochs: end.epochs, capped }
    }

    /// Goes on from a candidate as far as rounding allows.
    fn polish(&self, rough: Candidate) -> Candidate {
        if self.allowance - rough.epochs < 2.0 {
            return Candidate { capped: true, ..rough };
        }
        let fine = self.descend(rough.point, 0.0, self.allowance - rough.epochs);
        Candidate { epochs: rough.epochs + fine.epochs, ..fine }
    }

    fn convex(&self) -> Candidate {
        let task = self.task;
        if let Strategy::FixedPoint(iteration) = task.strategy() {
            let bound = |at: &Iterate| iteration.certificate(&at.point, &at.gradient);
            // The bound adds to the rounding error, so it should be the smaller by far.
            let rounding = OnceCell::new();
            let is_done = |at: &Iterate, epochs: u64| {
                bound(at) <= 0.1 * rounding.get_or_init(|| task.rounding_error(&at.point))
                    || epochs as f64 >= self.allowance
            };
            let (end, epochs) = anderson::iterate(task, iteration, iteration.guess(), is_done);
            let (bound, Iterate { point, loss, .. }) = (Some(bound(&end)), end);
            let found = Candidate { point, loss, bound, epochs: epochs as f64, capped: false };
            if found.loss.is_finite() {
                return if self.is_exact(&found) { found } else { self.polish(found) };
            }
        }
        let mut found = self.descend(self.start.clone(), 0.0, self.allowance);
        if found.bound.is_none() && found.epochs > 0.0 {
            // By convexity the gap is at most the gradient's norm times the distance to the
            // minimiser, which is taken to be less than the way that the search has come, plus 1.
            let distance = 1.0 + task.manifold().distance(&self.start, &found.point);
            found.bound = Some(task.train_gradient(&found.point).1.norm() * distance);
        }
        found
    }

    fn best_of_several(&self) -> Candidate {
        let start_of = |index| start(self.task, Reference::SEED + index);
        let mut best = self.descend(self.start.clone(), STALLED, self.allowance);
        // A task that has certificates needs no other start once one holds.
        if best.bound.is_some() {
            best = self.polish(best);
        }
        if best.capped || self.is_exact(&best) || self.starts == 1 || start_of(1) == self.start {
            return best;
        }
        let epochs = (self.allowance - best.epochs) / (self.starts - 1) as f64;
        if epochs < 2.0 {
            return Candidate { capped: true, ..best };
        }
        let others = (1..self.starts).into_par_iter();
        let others: Vec<_> = others.map(|k| self.descend(start_of(k), STALLED, epochs)).collect();
        let capped = others.iter().any(|other| other.capped);
        let better =
            |best: Candidate, other: Candidate| if other.loss < best.loss { other } else { best };
        Candidate { capped, ..others.into_iter().fold(best, better) }
    }
}
