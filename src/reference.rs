//! The optimum of a task: its closed form, or else what L-BFGS reaches.

use std::ops::ControlFlow;
use std::sync::Arc;

use rayon::prelude::*;

use crate::optimizer::{Budget, Settings, Workload, rlbfgs};
use crate::run::{Reference, Run, start};
use crate::task::{Optimum, Task};
use crate::{Error, Result};

/// Far from the seeds of reported runs.
const SEED: u64 = 1 << 63;
/// Searches for an optimum that may be a local one.
const STARTS: u64 = 4;
/// The most work of one search.
const MOST_EPOCHS: f64 = 1500.0;
/// A search ends when this many steps together gain less than [`STALLED`] of the loss's scale.
const PATIENCE: u64 = 20;
const STALLED: [f64; 2] = [1e-15, 1e-7];
/// The fall of the gradient's norm that certifies a convex problem's solution.
const TINY_GRADIENT: f64 = 1e-7;

/// The optimum of each instance of a task.
pub fn find(tasks: &[Arc<dyn Task>]) -> Result<Vec<Reference>> {
    let starts = if tasks.len() == 1 { STARTS } else { 1 };
    let each: Vec<Reference> = tasks.par_iter().map(|task| of_one(&**task, starts)).collect();
    if each.iter().any(|optimum| !(optimum.loss + optimum.initial_gap).is_finite()) {
        return Err(Error::input("the loss is not finite on this data; rescale it nearer to 1"));
    }
    Ok(each)
}

fn of_one(task: &dyn Task, starts: u64) -> Reference {
    let (loss, exact) = match task.optimum() {
        Optimum::At(point) => (task.train_loss(&point), true),
        Optimum::Convex => search(task, SEED, STALLED[0]),
        Optimum::SameAs(other) => (of_one(&*other, starts).loss, false),
        Optimum::Unknown => {
            let starts = if start(task, SEED) == start(task, SEED + 1) { 1 } else { starts };
            let losses = (0..starts).into_par_iter().map(|k| search(task, SEED + k, STALLED[1]).0);
            (losses.reduce(|| f64::INFINITY, f64::min), false)
        }
    };
    Reference {
        loss,
        exact,
        initial_gap: (task.train_loss(&start(task, SEED)) - loss).max(0.0),
        ..Reference::default()
    }
}

/// The loss that L-BFGS reaches, and whether its gradient has become tiny.
fn search(task: &dyn Task, seed: u64, stalled: f64) -> (f64, bool) {
    let all = task.sampling().all();
    let (first_loss, first_gradient) = task.gradient(&start(task, seed), &all);
    let method = rlbfgs();
    let settings =
        method.complete(Settings::default().with(Settings::LR, first_gradient.norm().recip()), 1.0);
    let workload = Workload::of(Budget::Epochs(MOST_EPOCHS), 0);
    let mut last = f64::INFINITY;
    let end = Run { task, method: &method, settings: &settings, workload, seed }.watch(|run| {
        if run.steps() % PATIENCE == 0 {
            let loss = task.train_loss(&run.point);
            let gain = std::mem::replace(&mut last, loss) - loss;
            if gain <= stalled * loss.abs() + f64::EPSILON * first_loss.abs() {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    });
    let scale = first_gradient.norm().max(first_loss.abs());
    (task.train_loss(&end.point), task.gradient(&end.point, &all).1.norm() <= TINY_GRADIENT * scale)
}
