//! Riemannian stochastic variance-reduced gradient.

use super::variance_reduction::{
    affords_period, after_first_epoch, first_epoch_parameter, with_period,
};
use super::{Method, Optimizer, Oracle, Settings, Stop};
use crate::manifold::{Point, Tangent};

/// Every m steps, a snapshot S and its full gradient ḡ; v = g(M) − T(g(S) − ḡ); M ← R(−αv).
/// Zhang, Reddi and Sra, "Riemannian SVRG" (2016).
///
/// At the snapshot itself v is ḡ, so that step takes no batch. When the budget no longer covers a
/// snapshot and a few steps after it, the last one is kept.
pub(super) struct Rsvrg {
    period: u64,
    age: u64,
    pub snapshot: Option<(Point, Tangent)>,
}

pub fn method() -> Method {
    let summary = "variance-reduced by snapshots of the full gradient";
    let start = |settings: &Settings, _: &Point| after_first_epoch(settings, Rsvrg::new(settings));
    with_period(Method::new("rsvrg", summary, start)).parameter(first_epoch_parameter())
}

impl Rsvrg {
    pub fn new(settings: &Settings) -> Self {
        Self { period: settings["m"] as u64, age: 0, snapshot: None }
    }

    /// v at `point`, and the old snapshot if a new one has just replaced it.
    pub fn estimate(
        &mut self,
        oracle: &mut Oracle,
        point: &Point,
    ) -> Result<(Tangent, Option<(Point, Tangent)>), Stop> {
        match &self.snapshot {
            Some((snapshot, full))
                if self.age < self.period || !affords_period(oracle, self.period) =>
            {
                let [here, there] = oracle.gradients([point, snapshot])?;
                self.age += 1;
                Ok((here - &oracle.manifold().transport_along(snapshot, point, there - full), None))
            }
            _ => {
                let (_, full) = oracle.full_gradient(point)?;
                self.age = 1;
                Ok((full.clone(), self.snapshot.replace((point.clone(), full))))
            }
        }
    }
}

impl Optimizer for Rsvrg {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let (estimate, _) = self.estimate(oracle, point)?;
        oracle.descend(point, rate, &estimate);
        Ok(())
    }
}
