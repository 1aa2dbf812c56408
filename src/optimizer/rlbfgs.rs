//! Riemannian limited-memory BFGS.

use super::line_search::{self, Evaluated, search};
use super::quasi_newton::CurvaturePairs;
use super::{Family, Method, Optimizer, Oracle, Parameter, StepSize, Stop};
use crate::manifold::{Point, Tangent};

/// The usual Wolfe constant for quasi-Newton steps, which seldom need a second trial.
const CURVATURE: f64 = 0.9;

/// M ← R(−tH∇f), with t from a line search, and H built from the last 10 steps by default, each
/// transported to the current point. Huang, Gallivan and Absil, "A Broyden class of quasi-Newton
/// methods for Riemannian optimization" (2015).
pub(super) struct Rlbfgs {
    pairs: CurvaturePairs,
    current: Option<Evaluated>,
}

pub fn method() -> Method {
    Method::new("rlbfgs", "limited-memory BFGS with a line search", |settings, _| {
        Box::new(Rlbfgs::new(settings["memory"] as usize))
    })
    .family(Family::FullGradient)
    .step_size(StepSize::Initial)
    .parameter(Parameter::count("memory", 10, 2..=30))
    .needs(line_search::min_budget)
}

impl Optimizer for Rlbfgs {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        self.descend(oracle, point, |_, vector| vector, |_, _, _, _| rate)
    }
}

impl Rlbfgs {
    pub fn new(memory: usize) -> Self {
        Self { pairs: CurvaturePairs::new(memory), current: None }
    }

    /// One step. Without pairs, `guess` gives the first trial from the point, the gradient and the
    /// direction. If a search fails, the pairs are dropped and it is tried once more.
    pub fn descend(
        &mut self,
        oracle: &mut Oracle,
        point: &mut Point,
        precondition: impl Fn(&Point, Tangent) -> Tangent,
        guess: impl Fn(&mut Oracle, &Point, &Tangent, &Tangent) -> f64,
    ) -> Result<(), Stop> {
        let old = Evaluated::resume(&mut self.current, oracle, point)?;
        let step = loop {
            let direction =
                self.pairs.apply(old.gradient.clone(), |vector| precondition(point, vector));
            let rate = if self.pairs.is_empty() {
                guess(oracle, point, &old.gradient, &direction)
            } else {
                1.0
            };
            match search(oracle, point, (&old, &direction), rate, CURVATURE) {
                Err(Stop::LineSearchFailed) if !self.pairs.is_empty() => self.pairs.clear(),
                other => break other?,
            }
        };
        let transport = |tangent| oracle.manifold().transport_along(&step.previous, point, tangent);
        let change = step.end.gradient.clone() - &transport(old.gradient);
        self.pairs.update(step.direction * -step.rate, change, transport);
        self.current = Some(step.end);
        Ok(())
    }
}
