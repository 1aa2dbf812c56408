//! Riemannian probabilistic gradient estimator.

use rand::RngExt;

use super::rsrg::Recursion;
use super::variance_reduction::{after_first_epoch, first_epoch_parameter, with_period};
use super::{Method, Optimizer, Oracle, Settings, Stop};
use crate::manifold::Point;

/// With probability 1/m, v is the full gradient; otherwise v ← g(M) − T(g(M_prev) − v);
/// M ← R(−αv). Demidovich, Malinovsky and Richtárik, "Streamlining in the Riemannian realm:
/// efficient Riemannian optimization with loopless variance reduction" (2024).
struct Rpage {
    period: u64,
    recursion: Recursion,
}

pub fn method() -> Method {
    let start = |settings: &Settings, _: &Point| {
        let rpage = Rpage { period: settings["m"] as u64, recursion: Recursion::default() };
        after_first_epoch(settings, rpage)
    };
    with_period(Method::new("rpage", "RSRG whose full gradients come at random", start))
        .parameter(first_epoch_parameter())
}

impl Optimizer for Rpage {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let is_due = oracle.rng().random_range(0..self.period) == 0;
        let estimate = self.recursion.estimate(oracle, point, is_due, self.period)?;
        self.recursion.descend(oracle, point, rate, estimate);
        Ok(())
    }
}
