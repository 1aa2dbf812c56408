//! A new task for every optimizer, RMO included: the direction that the samples vary least along.
//!
//! `cargo run --release --example own_task -- bench --task flattest --optimizers all`

use std::process::ExitCode;

use rmo::data::Dataset;
use rmo::linalg::{Blocks, Shape, product};
use rmo::manifold::{Manifold, Point, Stiefel};
use rmo::task::{Features, Options, Problem, Sampling, Task, TaskKind, check_gradient};
use rmo::{CountingAllocator, Registry};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// The mean of (xᵀm)² over the samples x, for m on the sphere.
struct Flattest {
    sphere: Stiefel,
    features: Features,
}

impl Task for Flattest {
    fn manifold(&self) -> &dyn Manifold {
        &self.sphere
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.features.count())
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (x, share) = (self.features.gather(batch), 1.0 / batch.len() as f64);
        let heights = product(&x, point);
        (share * heights.dot(&heights), product(x.t(), &heights) * (2.0 * share))
    }
}

fn build(dataset: &Dataset, _: &Options) -> rmo::Result<Problem> {
    let features = Features::of(dataset)?.centred();
    let task = Flattest { sphere: Stiefel(Shape::matrix(features.dimension(), 1)), features };
    check_gradient(&task, 0)?;
    Ok(Problem::new(task))
}

fn main() -> ExitCode {
    let kind =
        TaskKind::new("flattest", "sphere: the direction of least variance", &["letters"], build);
    rmo::cli::main(&Registry::default().with_task(kind))
}
