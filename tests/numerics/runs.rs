//! The accounting that makes a comparison fair, and the reasons for which a run ends.

use std::ops::ControlFlow;
use std::sync::Mutex;

use rmo::manifold::{Euclidean, Manifold};
use rmo::optimizer::{Draw, Method, Optimizer, Oracle, StepSize, Stop};
use rmo::task::{Sampling, Textbook};

use super::*;

/// scale·(x² + 10y²)/2 from (1, 1), which notes each batch that it is asked about.
pub struct Bowl {
    manifold: Euclidean,
    scale: f64,
    pub batches: Mutex<Vec<Vec<usize>>>,
}

pub fn bowl(scale: f64) -> Bowl {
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

/// The reason for which a run ends, its steps, its epochs and its scored point.
fn ending(task: &dyn Task, words: &str, workload: Workload) -> (Stop, u64, f64, Point) {
    let (method, settings) = parsed(words);
    let settings = &method.complete(settings, workload.batches_per_epoch(task.sampling()));
    let end = Run { task, method: &method, settings, workload, seed: 0 }.finish();
    (end.stop.unwrap(), end.steps(), end.epochs(), end.solution())
}

#[test]
fn every_gradient_is_charged_and_no_budget_is_exceeded() {
    let registry = Registry::default();
    let applies = |method: &&Method| {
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

fn samples_seen(words: &str, draw: Draw) -> Vec<usize> {
    let task = bowl(1.0);
    ending(&task, words, Workload { draw, ..Workload::of(Budget::Epochs(4.0), 8) });
    task.batches.into_inner().unwrap().concat()
}

#[test]
fn all_optimizers_see_one_order_which_is_reshuffled_each_epoch() {
    let plain = samples_seen("rsgd lr=0.01", Draw::Reshuffle);
    assert_eq!(plain, samples_seen("radam lr=0.5", Draw::Reshuffle));
    assert_ne!(plain[..50], plain[50..100]);
    for mut epoch in plain.chunks(50).map(Vec::from) {
        epoch.sort_unstable();
        assert_eq!(epoch, Vec::from_iter(0..50));
    }
}

#[test]
fn with_replacement_an_epoch_misses_about_a_third_of_the_samples() {
    let seen = samples_seen("rsgd lr=0.01", Draw::Replacement);
    assert_eq!(seen, samples_seen("radam lr=0.5", Draw::Replacement));
    let distinct = |epoch: &[usize]| std::collections::BTreeSet::from_iter(epoch).len();
    assert_close(seen.chunks(50).map(distinct).sum::<usize>() as f64 / 200.0, 0.636, 0.08);
}

#[test]
fn a_first_epoch_of_sgd_comes_before_the_first_full_gradient() {
    for method in ["rsvrg", "rsrg", "rpage"] {
        let task = bowl(1.0);
        ending(
            &task,
            &format!("{method} lr=0.01 first-epoch=sgd"),
            Workload::of(Budget::Epochs(3.0), 10),
        );
        let sizes = Vec::from_iter(task.batches.into_inner().unwrap().iter().map(Vec::len));
        assert_eq!(sizes[..8], [10, 10, 10, 10, 10, 50, 10, 10], "{method}");
    }
}

#[test]
fn a_run_stops_at_the_tolerance_and_says_so() {
    let workload = Workload { tolerance: Some(1e-6), ..Workload::of(Budget::Epochs(1e3), 10) };
    for words in ["rsgd lr=0.1", "rsvrg lr=0.1", "rlbfgs lr=0.1", "rnag lr=0.1", "rtr"] {
        let (stop, _, epochs, point) = ending(&bowl(1.0), words, workload);
        assert!(stop == Stop::Tolerance && epochs < 200.0, "{words}: {stop} after {epochs}");
        assert!(bowl(1.0).train_gradient(&point).1.norm() <= 1e-6, "{words}");
    }
    assert_eq!(ending(&bowl(1.0), "rsgd lr=1e-9", workload).0, Stop::Budget);
    assert_eq!(ending(&bowl(1.0), "rsgd lr=9", workload).0, Stop::Diverged);
}

#[test]
fn a_failed_line_search_is_neither_convergence_nor_a_small_budget() {
    let flat = || Euclidean::new(Shape::matrix(1, 2));
    let uphill = Textbook::new(flat(), Sampling::Whole, |x: &Blocks, _: &[usize]| {
        (x.dot(x), x.clone() * -2.0)
    });
    let bowl_at_one = Textbook::new(flat(), Sampling::Whole, |x: &Blocks, _: &[usize]| {
        (1.0 + x.map(|x| x.cosh()).iter().sum::<f64>(), x.map(f64::sinh))
    });
    for words in ["rgd lr=0.1", "rcg lr=0.1", "rlbfgs lr=0.1"] {
        for epochs in [4.0, 1e3] {
            let (stop, ..) = ending(&uphill, words, Workload::of(Budget::Epochs(epochs), 0));
            assert_eq!(stop, Stop::LineSearchFailed, "{words}");
        }
        let (stop, ..) = ending(&bowl_at_one, words, Workload::of(Budget::Epochs(1e4), 0));
        assert_eq!(stop, Stop::Converged, "{words}");
    }
}

#[test]
fn the_first_line_search_takes_few_epochs_from_any_guess() {
    let problem = problem("barycenter", "emg-covariances", "");
    for method in ["rgd", "rcg", "rlbfgs"] {
        for lr in [1e-2, 1.0, 1e3] {
            let words = format!("{method} lr={lr}");
            let (_, steps, epochs, _) =
                ending(problem.task(), &words, Workload::of(Budget::Steps(1), 128));
            assert!(steps == 1 && epochs <= 5.0, "{words}: {epochs} epochs");
        }
    }
}

#[test]
fn a_step_that_ends_after_the_time_is_up_is_undone_with_the_optimizers_own_state() {
    /// Counts its steps in the point and in a state of its own, and sleeps through the fourth.
    struct Sleeper(f64);
    impl Optimizer for Sleeper {
        fn step(&mut self, oracle: &mut Oracle, point: &mut Point, _: f64) -> Result<(), Stop> {
            oracle.gradient(point)?;
            self.0 += 1.0;
            point[0] = self.0;
            std::thread::sleep(std::time::Duration::from_millis(if self.0 < 4.0 {
                15
            } else {
                600
            }));
            Ok(())
        }
        fn solution(&self, _: &dyn Manifold, point: &Point) -> Point {
            Blocks::filled(point.shape(), self.0)
        }
    }
    let (method, settings) =
        (&Method::new("sleeper", "", |_, _| Box::new(Sleeper(0.0))), &Settings::default());
    let (task, workload) = (&bowl(1.0), Workload::of(Budget::Seconds(0.5), 10));
    let mut seen = 0;
    let end = Run { task, method, settings, workload, seed: 0 }.watch(|run| {
        seen = run.steps();
        ControlFlow::Continue(())
    });
    assert!(end.steps() == seen && seen < 4 && end.seconds() <= 0.5);
    assert_eq!((end.solution()[0], end.epochs()), (seen as f64, seen as f64 / 5.0));
}

#[test]
fn a_held_batch_is_charged_for_each_use_and_differences_stand_in_for_a_hessian() {
    let task = bowl(1.0);
    let mut oracle = Oracle::new(&task, Workload::of(Budget::Epochs(0.6), 10), 0);
    let (batch, point) = (oracle.batch(), rmo::run::start(&task, 0));
    let (loss, gradient) = oracle.gradient_on(&batch, &point).unwrap();
    assert_eq!((loss, oracle.loss_on(&batch, &point)), (5.5, Ok(5.5)));
    let hessian = oracle.hessian(&batch, &point, &gradient);
    let product = oracle.hessian_product(&hessian, &point).unwrap();
    assert_near(&product, &Blocks::from_slice(point.shape(), &[1.0, 10.0]), 1e-8, "Hessian");
    assert_eq!(oracle.hessian_product(&hessian, &point), Err(Stop::Budget));
    assert_eq!(*task.batches.lock().unwrap(), [batch.samples(); 3]);
}
