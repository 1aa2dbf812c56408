//! A task's own classical iteration, such as EM, run on the same budget and clock as any optimizer.

use super::{Family, Method, Optimizer, Oracle, StepSize, Stop};
use crate::manifold::Point;
use crate::task::Strategy;

pub fn method() -> Method {
    Method::new(Strategy::CLASSICAL, "The task's own iteration", |_, _| Box::new(Classical))
        .family(Family::FullGradient)
        .step_size(StepSize::Automatic)
}

struct Classical;

impl Optimizer for Classical {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, _rate: f64) -> Result<(), Stop> {
        *point = oracle.classical_step(point)?;
        Ok(())
    }
}
