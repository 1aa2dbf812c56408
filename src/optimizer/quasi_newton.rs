//! The limited-memory BFGS estimate of the inverse Hessian.

use std::collections::VecDeque;

use crate::linalg::{Blocks, Shape};
use crate::manifold::Tangent;

/// A pair is kept only if the cosine between its step and its change is above this.
const MIN_COSINE: f64 = 1e-10;

/// The latest curvature pairs, all in one tangent space.
pub struct CurvaturePairs {
    capacity: usize,
    pairs: VecDeque<Pair>,
}

/// A step s, the change y of the gradient along it, and ⟨s, y⟩.
struct Pair {
    step: Tangent,
    change: Tangent,
    inner: f64,
}

impl CurvaturePairs {
    pub fn new(capacity: usize) -> Self {
        /// A longer memory grows as it fills, since a user may ask for more than a run can use.
        const RESERVED: usize = 32;
        Self { capacity, pairs: VecDeque::with_capacity(capacity.min(RESERVED)) }
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn clear(&mut self) {
        self.pairs.clear();
    }

    /// Moves the old pairs by `transport`, and adds a new one if its curvature is positive.
    pub fn update(
        &mut self,
        step: Tangent,
        change: Tangent,
        transport: impl Fn(Tangent) -> Tangent,
    ) {
        let inner = step.dot(&change);
        let curves_up = inner > MIN_COSINE * step.norm() * change.norm();
        if curves_up && self.pairs.len() == self.capacity {
            self.pairs.pop_front();
        }
        for _ in 0..self.pairs.len() {
            let carried = self.pairs.pop_front().map(|pair| Pair {
                step: transport(pair.step),
                change: transport(pair.change),
                ..pair
            });
            self.pairs.extend(carried);
        }
        self.pairs.extend(curves_up.then_some(Pair { step, change, inner }));
    }

    /// H times a gradient, by the two-loop recursion. H starts from a multiple of the preconditioner,
    /// and without pairs it is that.
    pub fn apply(
        &self,
        mut direction: Tangent,
        precondition: impl Fn(Tangent) -> Tangent,
    ) -> Tangent {
        let Some(latest) = self.pairs.back() else { return precondition(direction) };
        let mut shares = Blocks::zeros(Shape::matrix(1, self.pairs.len()));
        for (pair, share) in self.pairs.iter().zip(shares.iter_mut()).rev() {
            *share = pair.step.dot(&direction) / pair.inner;
            direction = direction.plus(-*share, &pair.change);
        }
        direction = precondition(direction)
            * (latest.inner / precondition(latest.change.clone()).dot(&latest.change));
        for (pair, share) in self.pairs.iter().zip(shares.iter()) {
            let back = pair.change.dot(&direction) / pair.inner;
            direction = direction.plus(share - back, &pair.step);
        }
        direction
    }
}
