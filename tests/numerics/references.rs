//! Optima that were computed with NumPy or by hand. An optimizer must also reach each.

use rmo::reference;
use rmo::task::{Optimum, Scores};

use super::*;

/// Checks the reference against `optimum`, and gives the scores where L-BFGS ends.
#[track_caller]
fn reach(task: &str, data: &str, flags: &str, optimum: f64, tolerance: f64) -> Scores {
    let problem = problem(task, data, flags);
    let found = reference::find(&problem.instances).unwrap()[0];
    assert!(found.exact);
    assert_close(found.loss, optimum, tolerance);
    let end = optimize(problem.task(), "rlbfgs lr=0.1", Budget::Epochs(300.0), None);
    assert_close(problem.task().train_loss(&end), optimum, tolerance);
    problem.task().scores(&end)
}

#[test]
fn clustering() {
    let scores = reach("clustering", "texture-covariances", "", 1.126632350224, 1e-12);
    assert_close(scores.test_loss.unwrap(), 1.1556413243, 1e-9);
    assert_eq!(scores.accuracy, Some(667.0 / 896.0));
    reach("clustering", "emg-covariances", "--init identity", 7.882272940624, 1e-11);
}

#[test]
fn pca() {
    for (flags, optimum) in [("", 13.2644145457), ("--no-center", 13.2788876406)] {
        let found = reference::find(&problem("pca", "mnist-10k", flags).instances).unwrap()[0];
        assert_close(found.loss, optimum, 1e-10);
    }
}

#[test]
fn eigenvector() {
    let scores = reach("eigenvector", "mnist-10k", "", -5.3807342038, 1e-10);
    assert_close(scores.metrics[0].1, 0.0, 1e-4);
}

#[test]
fn gmml() {
    assert_close(reach("gmml", "segment", "", 44.3602773713, 1e-9).accuracy.unwrap(), 0.964, 5e-4);
    reach("gmml", "letters", "", 51.4768677749, 1e-9);
}

#[test]
fn barycenter() {
    reach("barycenter", "emg-covariances", "", 26.2128817, 1e-7);
}

#[test]
fn brascamp_lieb() {
    for (data, constant) in [("young", 0.75f64.sqrt()), ("holder", 1.0), ("loomis-whitney", 1.0)] {
        let scores = reach("brascamp-lieb", data, "", -2.0 * constant.ln(), 1e-12);
        assert_close(scores.metrics[0].1, constant, 1e-12);
    }
}

#[test]
fn similarity() {
    let problem = problem("similarity", "fashion-features", "");
    let (task, identity) = (problem.task(), rmo::run::start(problem.task(), 0));
    assert_close(task.train_loss(&identity), 0.19551571, 1e-8);
    assert_eq!(task.scores(&identity).accuracy, Some(0.764));
    let Optimum::SameAs(free) = task.optimum() else {
        panic!("the infimum is at a singular matrix")
    };
    let end = optimize(&*free, "rlbfgs lr=10", Budget::Epochs(250.0), None);
    assert_close(free.train_loss(&end), 0.060971, 2e-6);
}
