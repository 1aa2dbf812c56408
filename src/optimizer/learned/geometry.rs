//! A manifold's operations and a task's gradient, on the tape.

use super::{Tape, Var};
use crate::manifold::Differentiable;
use crate::task::Task;

impl<'a> Tape<'a> {
    /// The projection onto the tangent space.
    pub fn project(&self, manifold: &'a dyn Differentiable, point: &Var, ambient: Var) -> Var {
        let kept = self.keep(|| (point.clone(), ambient.clone()));
        self.result(manifold.project(point, ambient.value), kept, |(point, ambient), back, all| {
            all.add(point.id, || manifold.project_adjoint(point, ambient, &back));
            all.add(ambient.id, || manifold.project(point, back));
        })
    }

    /// The retraction.
    pub fn retract(&self, manifold: &'a dyn Differentiable, point: &Var, step: &Var) -> Var {
        let kept = self.keep(|| (point.clone(), step.clone()));
        self.result(manifold.retract(point, 1.0, step), kept, |(point, step), back, all| {
            let [of_point, of_step] = manifold.retract_adjoint(point, step, &back);
            all.add(point.id, || of_point);
            all.add(step.id, || of_step);
        })
    }

    /// The Riemannian gradient of a batch. Its adjoint needs a Hessian–vector product, for which a
    /// central difference of the Euclidean gradient serves on every task.
    pub fn gradient(
        &self,
        manifold: &'a dyn Differentiable,
        task: &'a dyn Task,
        point: &Var,
        batch: &[usize],
    ) -> Var {
        /// The Riemannian length of the difference.
        const SPACING: f64 = 1e-6;
        let kept =
            self.keep(|| (point.clone(), task.euclidean_gradient(point, batch).1, batch.to_vec()));
        self.result(task.gradient(point, batch).1, kept, |(point, euclidean, batch), back, all| {
            let [of_point, along] = manifold.gradient_adjoint(point, euclidean, &back);
            let step = SPACING / manifold.project(point, back).norm();
            let beside =
                |step| task.euclidean_gradient(&point.value.clone().plus(step, &along), batch).1;
            all.add(point.id, || match step.is_infinite() {
                true => of_point,
                false => of_point.plus(0.5 / step, &(beside(step) - &beside(-step))),
            });
        })
    }
}
