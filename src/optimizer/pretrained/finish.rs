//! The end of a run with epochs to spare: L-BFGS, preconditioned by what the batches have shown.

use super::clock::Clock;
use super::preconditioner::Preconditioner;
use crate::manifold::{Point, Tangent};
use crate::optimizer::rlbfgs::Rlbfgs;
use crate::optimizer::{Oracle, Stop};

/// The curvature pairs that are kept.
const MEMORY: usize = 20;

pub struct Finish {
    lbfgs: Rlbfgs,
    preconditioner: Preconditioner,
    power: f64,
    /// The length of the last step before.
    length: f64,
}

impl Finish {
    pub fn new(preconditioner: Preconditioner, power: f64, length: f64) -> Self {
        Self { lbfgs: Rlbfgs::new(MEMORY), preconditioner, power, length }
    }

    pub fn step(&mut self, oracle: &mut Oracle, point: &mut Point) -> Result<(), Stop> {
        let (manifold, length) = (oracle.manifold(), self.length);
        let precondition = |point: &Point, vector| {
            manifold.project(point, self.preconditioner.frozen(vector, self.power))
        };
        let guess =
            |oracle: &mut Oracle, point: &Point, gradient: &Tangent, direction: &Tangent| {
                newton_step(oracle, point, gradient, direction).unwrap_or(length / direction.norm())
            };
        self.lbfgs.descend(oracle, point, precondition, guess)
    }
}

/// The step size at the minimum along a direction, by one batch's curvature, if batches are cheap
/// and that is positive.
fn newton_step(
    oracle: &mut Oracle,
    point: &Point,
    gradient: &Tangent,
    direction: &Tangent,
) -> Option<f64> {
    if Clock::of(oracle).has_large_batches() {
        return None;
    }
    let batch = oracle.batch();
    let (_, of_batch) = oracle.gradient_on(&batch, point).ok()?;
    let hessian = oracle.hessian(&batch, point, &of_batch);
    let curvature = oracle.hessian_product(&hessian, direction).ok()?.dot(direction);
    Some(gradient.dot(direction) / curvature).filter(|rate| rate.is_normal() && *rate > 0.0)
}
