//! rmo with an `rsgd` whose steps take 30% longer, for measuring the regression gate.

use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::Instant;

use rmo::manifold::Point;
use rmo::optimizer::{Method, Optimizer, Oracle, Stop};
use rmo::{CountingAllocator, Registry};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

static BUILT_IN: LazyLock<Registry> = LazyLock::new(Registry::default);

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
    let slowed = Method::new("rsgd", "slowed on purpose", |settings, start| {
        Box::new(Slowed(BUILT_IN.method("rsgd").expect("it is built in").start(settings, start)))
    });
    rmo::cli::main(&BUILT_IN.clone().with_optimizer(slowed))
}
