//! The pretrained optimizer, which has no hyperparameters. `docs/pretrained.md` has its design.
//!
//! A small network, trained once on synthetic problems, reads signals that have neither units nor
//! shape, and sets the controls of a preconditioned momentum method. It can also ask for a
//! snapshot to reduce the variance, or hand the rest of the run to L-BFGS.

mod clock;
mod controls;
mod estimator;
mod finish;
mod network;
mod preconditioner;
mod scaling;
mod signals;
mod sketch;
mod steering;

pub use network::Weights;

use super::{Family, Method, Optimizer, Oracle, StepSize, Stop};
use crate::manifold::{Manifold, Point};
use clock::Clock;
use finish::Finish;
use steering::Steering;

enum Pretrained {
    Steering(Box<Steering>),
    Finishing(Box<Finish>),
}

/// Its entry in the registry. It runs with the settings' [`Weights`], or else the built-in ones.
pub fn method() -> Method {
    let summary = "needs no tuning: a controller trained once, on synthetic problems";
    Method::on_manifold("pretrained", summary, |settings, manifold, start| {
        let weights = settings.weights().unwrap_or_else(Weights::built_in);
        Box::new(Pretrained::Steering(Box::new(Steering::new(weights, manifold, start))))
    })
    .family(Family::Learned)
    .step_size(StepSize::Automatic)
}

impl Optimizer for Pretrained {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, _rate: f64) -> Result<(), Stop> {
        let clock = Clock::of(oracle);
        if let Self::Steering(steering) = self
            && let Some(finish) = steering.hand_over(oracle.manifold(), point, clock)
        {
            *self = Self::Finishing(Box::new(finish));
        }
        match self {
            Self::Steering(steering) if clock.affords(1.0) => steering.step(oracle, point, clock),
            Self::Finishing(finish) if clock.affords(clock.per_epoch) => finish.step(oracle, point),
            _ => Err(Stop::Budget),
        }
    }

    fn solution(&self, manifold: &dyn Manifold, point: &Point) -> Point {
        match self {
            Self::Steering(steering) => steering.average(manifold),
            Self::Finishing(_) => point.clone(),
        }
    }
}
