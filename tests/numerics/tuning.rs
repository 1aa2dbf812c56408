//! The tuner, and the accounting that makes a comparison fair.

use std::sync::Mutex;

use rmo::manifold::{Euclidean, Manifold};
use rmo::optimizer::{Schedule, StepSize};
use rmo::run::{Arena, Reference};
use rmo::task::Sampling;
use rmo::tune::tune;

use super::*;

/// scale·(x² + 10y²)/2 from (1, 1), which notes each batch that it is asked about.
struct Bowl {
    manifold: Euclidean,
    scale: f64,
    batches: Mutex<Vec<Vec<usize>>>,
}

fn bowl(scale: f64) -> Bowl {
    Bowl { manifold: Euclidean::new(Shape::matrix(1, 2)), scale, batches: Mutex::default() }
}

impl Task for Bowl {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(50)
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        self.batches.lock().unwrap().push(batch.into());
        let gradient = Blocks::from_slice(point.shape(), &[point[0], 10.0 * point[1]]) * self.scale;
        (0.5 * gradient.dot(point), gradient)
    }

    fn start(&self, _: &mut rmo::linalg::Rng) -> Point {
        Blocks::filled(self.manifold.shape(), 1.0)
    }
}

#[test]
fn the_best_step_size_is_found_at_any_scale() {
    // The loss after ten constant steps α is (1 − α)²⁰ + 10(1 − 10α)²⁰, halved.
    let loss = |rate: f64| 0.5 * ((1.0 - rate).powi(20) + 10.0 * (1.0 - 10.0 * rate).powi(20));
    let least = (1..2000).map(|k| loss(f64::from(k) * 1e-4)).fold(f64::INFINITY, f64::min);
    for scale in [1e-12, 1.0, 1e12] {
        let workload = Workload::of(Budget::Steps(10), 5);
        let reference =
            Reference { loss: 0.0, exact: true, initial_gap: 5.5 * scale, ..Reference::default() };
        let arena = Arena::new(vec![Arc::new(bowl(scale))], workload, vec![reference]);
        let mut fixed = Settings::default();
        fixed.schedule = Some(Schedule::Constant);
        let tuned =
            tune(&arena, Registry::default().method("rsgd").unwrap(), &fixed, 32, 0, &|| ());
        assert_close(loss(tuned.settings["lr"] * scale), least, 1e-3 * least);
        assert!(tuned.trials.len() <= 32);
    }
}

#[test]
fn every_gradient_is_charged_and_no_budget_is_exceeded() {
    let registry = Registry::default();
    let applies = |method: &&rmo::optimizer::Method| {
        method.step_size != StepSize::Learned && method.unsupported(&bowl(1.0)).is_none()
    };
    for method in registry.methods().iter().filter(applies) {
        for epochs in [0.05, 0.9, 2.5, 7.0] {
            let settings = &method.complete(Settings::default().with("lr", 0.5), 50.0 / 8.0);
            let (task, workload) = (bowl(0.1), Workload::of(Budget::Epochs(epochs), 8));
            let charged =
                Run { task: &task, method, settings, workload, seed: 0 }.finish().epochs();
            let done = task.batches.lock().unwrap().concat().len() as f64 / 50.0;
            assert!(
                charged == done && done <= epochs,
                "{}: {charged}, {done}, {epochs}",
                method.name
            );
        }
    }
}

#[test]
fn all_optimizers_see_one_order_which_is_reshuffled_each_epoch() {
    let [plain, adaptive] = ["rsgd lr=0.01", "radam lr=0.5"].map(|words| {
        let task = bowl(1.0);
        optimize(&task, words, Budget::Epochs(4.0), Some(8));
        task.batches.into_inner().unwrap().concat()
    });
    assert_eq!(plain, adaptive);
    assert_ne!(plain[..50], plain[50..100]);
    for mut epoch in plain.chunks(50).map(Vec::from) {
        epoch.sort_unstable();
        assert_eq!(epoch, Vec::from_iter(0..50));
    }
}
