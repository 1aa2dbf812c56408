//! RMO, the learned optimizer of Gao, Wu, Fan, Harandi and Jia, "Learning to optimize on Riemannian
//! manifolds" (2023). `docs/learned-optimizer.md` lists where it departs from the paper, and why.

mod architecture;
pub mod controls;
mod geometry;
mod lstm;
mod model;
mod network;
mod step;
mod tape;

pub use architecture::{Addition, Architecture, NetworkKind, WeightForm};
pub use model::{Model, Tensor};
pub use step::{Clock, Rule, State};
pub use tape::{Cotangents, Id, Tape, Var};

use super::{Family, Method, Optimizer, Oracle, StepSize, Stop};
use crate::manifold::{Manifold, Point};

/// A trained rule, run without a tape and with its network in single precision.
struct Rmo {
    rule: Rule<f32>,
    state: Option<State<f32>>,
}

pub fn method() -> Method {
    Method::new(
        "rmo",
        "the learned optimizer: two gmLSTMs, trained on the task",
        |settings, start| {
            let model =
                settings.weights::<Model>().expect("a learned optimizer is trained before it runs");
            let rule = Rule::new(&model);
            Box::new(Rmo { state: Some(rule.start(start)), rule })
        },
    )
    .family(Family::Learned)
    .step_size(StepSize::Learned)
    .unless(|task| {
        task.manifold().differentiable().is_none().then_some("the manifold has no adjoints")
    })
}

impl Optimizer for Rmo {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, _rate: f64) -> Result<(), Stop> {
        let clock = Clock {
            progress: oracle.progress(),
            horizon: oracle.horizon(),
            epochs: oracle.epochs(),
        };
        let gradient = Var::constant(oracle.gradient(point)?);
        let (manifold, state) =
            oracle.manifold().differentiable().zip(self.state.take()).ok_or(Stop::Converged)?;
        let observe = |rate, direction: &_| oracle.record(rate, direction);
        let state = self.rule.step(&Tape::off(), manifold, state, gradient, clock, observe);
        point.copy_from_slice(&state.point);
        self.state = Some(state);
        Ok(())
    }

    fn solution(&self, manifold: &dyn Manifold, point: &Point) -> Point {
        self.state.as_ref().map_or_else(|| point.clone(), |state| state.solution(manifold))
    }
}
