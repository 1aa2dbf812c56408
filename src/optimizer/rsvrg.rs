//! Riemannian stochastic variance-reduced gradient.

use super::method::needs_batches;
use super::{Method, Optimizer, Oracle, Parameter, Stop};
use crate::manifold::{Point, Tangent};

/// Every m steps, a snapshot S and its full gradient ḡ; v = g(M) − T(g(S) − ḡ); M ← R(−αv). By
/// default m is half an epoch of batches. Zhang, Reddi and Sra, "Riemannian SVRG" (2016).
///
/// At the snapshot itself v is ḡ, so that step takes no batch. When the budget no longer covers a
/// snapshot, the last one is kept.
struct Rsvrg {
    period: u64,
    age: u64,
    snapshot: Option<(Point, Tangent)>,
}

pub fn method() -> Method {
    Method::new("rsvrg", "variance-reduced by snapshots of the full gradient", |settings, _| {
        Box::new(Rsvrg { period: settings["m"] as u64, age: 0, snapshot: None })
    })
    .parameter(Parameter::steps("m", 0.5, 5.0))
    .unless(needs_batches)
}

impl Optimizer for Rsvrg {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        match &self.snapshot {
            Some((snapshot, full)) if self.age < self.period || !oracle.affords_full_gradient() => {
                let [here, there] = oracle.gradients([point, snapshot])?;
                let correction = oracle.manifold().transport(snapshot, point, there - full);
                oracle.descend(point, rate, &(here - &correction));
                self.age += 1;
            }
            _ => {
                let (_, full) = oracle.full_gradient(point)?;
                self.snapshot = Some((oracle.descend(point, rate, &full), full));
                self.age = 1;
            }
        }
        Ok(())
    }
}
