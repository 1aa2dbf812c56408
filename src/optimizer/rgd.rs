//! Riemannian gradient descent.

use super::line_search::{Here, search};
use super::{Method, Optimizer, Oracle, Parameter, StepSize, Stop};
use crate::manifold::Point;

/// M ← R(−t∇f), with t from a line search. Its first guess is Barzilai and Borwein's, so that most
/// steps cost one gradient. Absil, Mahony and Sepulchre, "Optimization algorithms on matrix
/// manifolds" (2008), chapter 4.
struct Rgd {
    curvature: f64,
    guess: Option<f64>,
    here: Option<Here>,
}

pub fn method() -> Method {
    Method::new("rgd", "full gradient descent with a line search", |settings, _| {
        Box::new(Rgd { curvature: settings["curvature"], guess: None, here: None })
    })
    .step_size(StepSize::Initial)
    .parameter(Parameter::decay("curvature", 0.9, 0.1..=0.999))
}

impl Optimizer for Rgd {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let here = Here::resume(&mut self.here, oracle, point)?;
        let moved = search(
            oracle,
            point,
            (&here, &here.gradient),
            self.guess.unwrap_or(rate),
            self.curvature,
        )?;
        let change = moved.direction.clone() - &moved.here.gradient;
        let guess = moved.rate * moved.direction.dot(&change) / change.dot(&change);
        self.guess = Some(if guess > 0.0 { guess } else { moved.rate });
        self.here = Some(moved.here);
        Ok(())
    }
}
