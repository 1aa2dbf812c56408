//! Riemannian stochastic gradient descent.

use super::{Family, Method, Optimizer, Oracle, Stop};
use crate::manifold::Point;

/// M ← R(−αg). Bonnabel, "Stochastic gradient descent on Riemannian manifolds" (2013).
struct Rsgd;

pub fn method() -> Method {
    Method::new("rsgd", "stochastic gradient descent", |_, _| Box::new(Rsgd)).family(Family::Sgd)
}

impl Optimizer for Rsgd {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let gradient = oracle.gradient(point)?;
        oracle.descend(point, rate, &gradient);
        Ok(())
    }
}
