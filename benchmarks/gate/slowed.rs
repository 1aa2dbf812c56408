//! rmo with an `rsgd` whose steps take 30% longer, for measuring the regression gate.

use std::process::ExitCode;
use std::time::Instant;

use rmo::manifold::Point;
use rmo::optimizer::{Method, Optimizer, Oracle, Settings, Stop};
use rmo::{CountingAllocator, Registry};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

struct Slowed(Box<dyn Optimizer>);

impl Optimizer for Slowed {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let clock = Instant::now();
        self.0.step(oracle, point, rate)?;
        let due = clock.elapsed().mul_f64(1.3);
        while clock.elapsed() < due {}
        Ok(())
    }
}

fn main() -> ExitCode {
    let rsgd = Registry::default().method("rsgd").expect("it is built in").clone();
    let slowed =
        Method::on_manifold("rsgd", "RSGD, slowed on purpose", move |_, manifold, start| {
            Box::new(Slowed(rsgd.start(&Settings::default(), manifold, start)))
        });
    rmo::cli::main(&Registry::default().with_optimizer(slowed))
}
