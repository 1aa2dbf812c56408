//! Riemannian limited-memory BFGS.

use std::collections::VecDeque;

use super::line_search::{Here, search};
use super::{Method, Optimizer, Oracle, Parameter, StepSize, Stop};
use crate::linalg::{Blocks, Shape};
use crate::manifold::{Point, Tangent};

/// M ← R(−tH∇f), with t from a line search, and H built by the two-loop recursion from the last 10
/// steps by default, each transported to the current point. A step without positive curvature is
/// left out. Huang, Gallivan and Absil, "A Broyden class of quasi-Newton methods for Riemannian
/// optimization" (2015).
struct Rlbfgs {
    memory: usize,
    pairs: VecDeque<Pair>,
    here: Option<Here>,
}

/// A step s, the change y of the gradient along it, and ⟨s, y⟩.
struct Pair {
    step: Tangent,
    change: Tangent,
    overlap: f64,
}

pub fn method() -> Method {
    Method::new("rlbfgs", "limited-memory BFGS with a line search", |settings, _| {
        Box::new(Rlbfgs { memory: settings["memory"] as usize, pairs: VecDeque::new(), here: None })
    })
    .step_size(StepSize::Initial)
    .parameter(Parameter::count("memory", 10, 2..=30))
}

impl Rlbfgs {
    /// H∇f.
    fn direction(&self, gradient: &Tangent) -> Tangent {
        let mut direction = gradient.clone();
        let Some(latest) = self.pairs.back() else { return direction };
        let mut shares = Blocks::zeros(Shape::matrix(1, self.pairs.len()));
        for (pair, share) in self.pairs.iter().zip(shares.iter_mut()).rev() {
            *share = pair.step.dot(&direction) / pair.overlap;
            direction = direction.plus(-*share, &pair.change);
        }
        direction = direction * (latest.overlap / latest.change.dot(&latest.change));
        for (pair, share) in self.pairs.iter().zip(shares.iter()) {
            let back = pair.change.dot(&direction) / pair.overlap;
            direction = direction.plus(share - back, &pair.step);
        }
        direction
    }
}

impl Optimizer for Rlbfgs {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        const CURVATURE: f64 = 0.9;
        let old = Here::resume(&mut self.here, oracle, point)?;
        let guess = if self.pairs.is_empty() { rate } else { 1.0 };
        let moved =
            match search(oracle, point, (&old, &self.direction(&old.gradient)), guess, CURVATURE) {
                Err(Stop::Converged) if !self.pairs.is_empty() => {
                    self.pairs.clear();
                    search(oracle, point, (&old, &old.gradient), rate, CURVATURE)?
                }
                other => other?,
            };

        let carry = |tangent| oracle.manifold().transport(&moved.previous, point, tangent);
        let (step, change) =
            (moved.direction * -moved.rate, moved.here.gradient.clone() - &carry(old.gradient));
        let overlap = step.dot(&change);
        let curves_up = overlap > 1e-10 * step.norm() * change.norm();
        if curves_up && self.pairs.len() == self.memory {
            self.pairs.pop_front();
        }
        for _ in 0..self.pairs.len() {
            let carried = self.pairs.pop_front().map(|pair| Pair {
                step: carry(pair.step),
                change: carry(pair.change),
                ..pair
            });
            self.pairs.extend(carried);
        }
        self.pairs.extend(curves_up.then_some(Pair { step, change, overlap }));
        self.here = Some(moved.here);
        Ok(())
    }
}
