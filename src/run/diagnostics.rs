//! How a run's steps compare with the full gradient (the paper's Fig. 16).

use std::ops::ControlFlow;

use super::Run;
use crate::linalg::{Blocks, polar, product};

/// One step, set against the full gradient at the point that it left.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Diagnostic {
    /// The step's number, from 1.
    pub step: u64,
    /// The step size.
    pub step_size: f64,
    /// The norm of the search direction.
    pub direction_norm: f64,
    /// The cosine between the direction and the full gradient.
    pub cosine: Option<f64>,
    /// The projection distance between their column spaces. Square blocks have none.
    pub subspace_distance: Option<f64>,
}

/// ‖AAᵀ − BBᵀ‖/√2, for orthonormal bases A and B of the column spaces.
fn projection_distance(a: &Blocks, b: &Blocks) -> f64 {
    let (a, b) = (polar(a), polar(b));
    (product(&a, &product(a.t(), &b)) - &b).norm()
}

impl Run<'_> {
    /// Repeats the run off the clock, and examines about 100 of its steps.
    pub fn diagnose(&self) -> Vec<Diagnostic> {
        const SPACING: f64 = 0.01;
        let (all, shape) = (self.task.sampling().all(), self.task.manifold().tangent_shape());
        let (mut diagnostics, mut due, mut left) = (Vec::new(), 0.0, None);
        self.watch(|run| {
            if let Some(((step_size, direction), point)) =
                run.oracle.last_step.take().zip(left.take())
            {
                let (_, full) = self.task.gradient(&point, &all);
                let finite = |value: f64| value.is_finite().then_some(value);
                diagnostics.push(Diagnostic {
                    step: run.steps(),
                    step_size,
                    direction_norm: direction.norm(),
                    cosine: finite(direction.dot(&full) / (direction.norm() * full.norm())),
                    subspace_distance: (shape.rows > shape.cols)
                        .then(|| projection_distance(&direction, &full))
                        .and_then(finite),
                });
            }
            run.oracle.watching = run.oracle.progress() >= due;
            if run.oracle.watching {
                (due, left) = (run.oracle.progress() + SPACING, Some(run.point.clone()));
            }
            ControlFlow::Continue(())
        });
        diagnostics
    }
}
