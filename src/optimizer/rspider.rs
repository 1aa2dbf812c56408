//! Riemannian SPIDER.

use super::rsrg::Recursion;
use super::variance_reduction::with_period;
use super::{Method, Optimizer, Oracle, Stop};
use crate::manifold::Point;

/// M ← R(−αv/‖v‖), with RSRG's estimate v. Zhou, Yuan and Feng, "Faster first-order methods for
/// stochastic non-convex optimization on Riemannian manifolds" (2019).
struct Rspider {
    period: u64,
    recursion: Recursion,
}

pub fn method() -> Method {
    with_period(Method::new(
        "rspider",
        "RSRG's estimate, with steps of a set length",
        |settings, _| {
            Box::new(Rspider { period: settings["m"] as u64, recursion: Recursion::default() })
        },
    ))
}

impl Optimizer for Rspider {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let is_due = self.recursion.age >= self.period;
        let estimate = self.recursion.estimate(oracle, point, is_due, self.period)?;
        let rate = rate / estimate.norm().max(f64::MIN_POSITIVE.sqrt());
        self.recursion.descend(oracle, point, rate, estimate);
        Ok(())
    }
}
