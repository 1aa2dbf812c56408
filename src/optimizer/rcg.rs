//! Riemannian conjugate gradients.

use super::line_search::{self, Evaluated, search};
use super::{Family, Method, Optimizer, Oracle, Parameter, StepSize, Stop};
use crate::manifold::{Point, Tangent};

/// d ← ∇f + βTd; M ← R(−td), with t from a line search and Polak and Ribière's
/// β = max(0, ⟨∇f, ∇f − T∇f_prev⟩/‖∇f_prev‖²). It restarts where d does not descend. Absil, Mahony
/// and Sepulchre, "Optimization algorithms on matrix manifolds" (2008), section 8.3.
struct Rcg {
    curvature: f64,
    /// The next direction, and the first guess of its step.
    next: Option<(Tangent, f64)>,
    current: Option<Evaluated>,
}

pub fn method() -> Method {
    Method::new("rcg", "conjugate gradients with a line search", |settings, _| {
        Box::new(Rcg { curvature: settings["curvature"], next: None, current: None })
    })
    .family(Family::FullGradient)
    .needs(line_search::min_budget)
    .step_size(StepSize::Initial)
    .parameter(Parameter::decay("curvature", 0.4, 0.05..=0.95))
}

impl Optimizer for Rcg {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let old = Evaluated::resume(&mut self.current, oracle, point)?;
        let (direction, guess) = self.next.take().unwrap_or_else(|| (old.gradient.clone(), rate));
        let step = search(oracle, point, (&old, &direction), guess, self.curvature)?;

        let (gradient, old_square) = (&step.end.gradient, old.gradient.dot(&old.gradient));
        // The curvature along the last step stands in for that along the next.
        let curvature = (old.gradient.dot(&direction) - gradient.dot(&step.direction))
            / (step.rate * direction.dot(&direction));
        let carried = oracle.manifold().transport_along(&step.previous, point, old.gradient);
        let beta = (gradient.dot(gradient) - gradient.dot(&carried)) / old_square;
        let conjugate = gradient.clone().plus(beta.max(0.0), &step.direction);
        let next = if conjugate.dot(gradient) > 0.0 { conjugate } else { gradient.clone() };
        let guess = next.dot(gradient) / (curvature * next.dot(&next));
        self.next = Some((next, if guess > 0.0 && guess.is_finite() { guess } else { step.rate }));
        self.current = Some(step.end);
        Ok(())
    }
}
