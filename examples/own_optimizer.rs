//! A new optimizer beside the built-in ones, with tuning, seeds and reports.
//!
//! `cargo run --release --example own_optimizer -- bench --task pca --optimizers clipped,paper`

use std::process::ExitCode;

use rmo::manifold::Point;
use rmo::optimizer::{Method, Optimizer, Oracle, Parameter, Stop};
use rmo::{CountingAllocator, Registry};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// M ← R(−α·min(1, limit/‖g‖)·g).
struct Clipped {
    limit: f64,
}

impl Optimizer for Clipped {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let gradient = oracle.gradient(point)?;
        let shrink = (self.limit / gradient.norm()).min(1.0);
        oracle.descend(point, rate, &(gradient * shrink));
        Ok(())
    }
}

fn main() -> ExitCode {
    let clipped =
        Method::new("clipped", "RSGD with a limit on the gradient's norm", |settings, _| {
            Box::new(Clipped { limit: settings["limit"] })
        });
    let clipped = clipped.parameter(Parameter::positive("limit", 1.0, 1e-3..=1e3));
    rmo::cli::main(&Registry::default().with_optimizer(clipped))
}
