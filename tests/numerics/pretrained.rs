//! What the pretrained optimizer promises, whatever its weights have learned.

use rmo::manifold::{Euclidean, Manifold};
use rmo::task::{Sampling, Textbook};

use super::*;

/// `scale` times a task's loss, plus `offset`.
struct InOtherUnits<'a> {
    task: &'a dyn Task,
    scale: f64,
    offset: f64,
}

impl Task for InOtherUnits<'_> {
    fn manifold(&self) -> &dyn Manifold {
        self.task.manifold()
    }

    fn sampling(&self) -> Sampling {
        self.task.sampling()
    }

    fn start(&self, rng: &mut rmo::linalg::Rng) -> Point {
        self.task.start(rng)
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (loss, gradient) = self.task.euclidean_gradient(point, batch);
        (self.scale * (loss + self.offset), gradient * self.scale)
    }
}

#[test]
fn its_result_does_not_depend_on_the_losss_units() {
    for (task, data, epochs) in
        [("pca", "letters", 0.3), ("clustering", "emg-covariances", 4.0), ("gmml", "letters", 8.0)]
    {
        let problem = problem(task, data, "");
        let end = |scale, offset| {
            let task = InOtherUnits { task: problem.task(), scale, offset };
            optimize(&task, "pretrained", Budget::Epochs(epochs), None)
        };
        for (scale, offset) in [(1e-30, 0.0), (3e20, 0.0), (1.0, 100.0)] {
            assert_near(&end(scale, offset), &end(1.0, 0.0), 1e-6, task);
        }
    }
}

#[test]
fn a_budget_in_steps_buys_that_many_batches_of_work() {
    let (problem, (method, settings)) =
        (problem("clustering", "synthetic:n=200", ""), &parsed("pretrained"));
    let workload = Workload::of(Budget::Steps(60), 20);
    let end = Run { task: problem.task(), method, settings, workload, seed: 0 }.finish();
    assert!((4.0..=6.0).contains(&end.epochs()), "{}", end.epochs());
}

#[test]
fn it_finds_the_scale_of_flat_space() {
    for centre in [1e-4, 1.0, 1e3] {
        let samples =
            Blocks::<f64>::gaussian(Shape::matrix(200, 3), &mut rmo::linalg::rng(0, "test"))
                .map(|x| centre * (1.0 + 0.1 * x));
        let loss = |point: &Blocks, batch: &[usize]| {
            let misses = batch.iter().map(|&k| point.clone() - &samples.row_range(k..k + 1));
            let share = (batch.len() as f64).recip();
            misses.fold((0.0, Blocks::zeros(point.shape())), |(loss, sum), miss| {
                (loss + share * miss.dot(&miss), sum.plus(2.0 * share, &miss))
            })
        };
        let task = Textbook::new(Euclidean::new(Shape::matrix(1, 3)), Sampling::Samples(200), loss);
        let end = optimize(&task, "pretrained", Budget::Epochs(20.0), Some(10));
        assert_near(&end, &Blocks::filled(end.shape(), centre), 0.05 * centre, "the mean");
    }
}

#[test]
fn it_beats_the_untuned_rdog_on_real_data() {
    for (task, data) in [("pca", "segment"), ("barycenter", "emg-covariances"), ("cca", "letters")]
    {
        let problem = problem(task, data, "");
        let loss = |words| {
            problem.task().train_loss(&optimize(problem.task(), words, Budget::Epochs(2.0), None))
        };
        assert!(loss("pretrained") < loss("rdog"), "{task}");
    }
}
