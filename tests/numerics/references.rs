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

#[test]
fn lanczos_finds_the_planted_spectrum() {
    // The variances are 100^(−k/399), and half of that from the fourth on.
    let name = "synthetic:n=800,d=400,noise=0,rank=3,gap=0.5";
    let variance = |k: i32| 100f64.powf(f64::from(-k) / 399.0);
    let optimum = -(variance(0) + variance(1) * 2.0 / 3.0 + variance(2) / 3.0);
    let found = reference::find(&problem("eigenvector", name, "--rank 3").instances).unwrap()[0];
    assert!(found.exact && found.error < 1e-12);
    assert_close(found.loss, optimum, found.floor());
}

#[test]
fn lanczos_copes_with_equal_eigenvalues_and_low_rank() {
    let white = problem("pca", "synthetic:n=800,d=400,noise=0,condition=1", "--rank 2");
    let found = reference::find(&white.instances).unwrap()[0];
    assert_close(found.loss, 398.0, found.floor());
    let rng = &mut rmo::linalg::rng(0, "test");
    let [left, right] =
        [(400, 3), (3, 500)].map(|(n, d)| Blocks::gaussian(Shape::matrix(n, d), rng));
    let rows = rmo::linalg::product(&left, &right);
    let flat = build("pca", samples(vectors(&rows, (0..2).cycle()), None), "--rank 4").unwrap();
    let found = reference::find(&flat.instances).unwrap()[0];
    assert!(found.exact && found.floor() < 1e-9);
    assert_close(found.loss, 0.0, found.floor());
}

#[test]
fn an_optimal_start_is_within_the_floor() {
    let multiples_of_identity = |factor: f64| {
        let matrices = Blocks::identity(Shape::new(9, 4, 4)) * factor;
        rmo::task::synthetic::spd_samples(matrices, None, 0)
    };
    let problems = [
        problem("pca", "synthetic:d=8", "--rank 8"),
        problem("eigenvector", "synthetic:d=8,condition=1,noise=0", "--rank 3"),
        build("clustering", multiples_of_identity(1.0), "").unwrap(),
        build("clustering", multiples_of_identity(3.7e-9), "").unwrap(),
        build("barycenter", multiples_of_identity(1234.5), "").unwrap(),
    ];
    for (index, problem) in problems.iter().enumerate() {
        let found = reference::find(&problem.instances).unwrap()[0];
        assert!(found.exact && found.initial_gap <= found.floor(), "{index}: {found:?}");
        for seed in 0..20 {
            let loss = problem.task().train_loss(&rmo::run::start(problem.task(), seed));
            assert_close(loss, found.loss, found.floor());
        }
    }
}

#[test]
fn references_follow_the_units_of_the_data() {
    for (task, power) in
        [("pca", 2), ("eigenvector", 2), ("gmml", 0), ("clustering", 0), ("barycenter", 1)]
    {
        let kind = Registry::default().task(task).unwrap().clone();
        let dataset = kind.load(&Source::named("synthetic:n=100,d=6")).unwrap().dataset;
        let Content::Samples(stored) = &dataset.content else { panic!("they are samples") };
        let in_units = |scale: f64| {
            let problem = build(task, samples(Split { scale, ..stored.train.clone() }, None), "");
            reference::find(&problem.unwrap().instances).unwrap()[0]
        };
        for scale in [1e-29, 1e29] {
            let (found, factor) = (in_units(scale), scale.powi(power));
            assert!(found.exact && found.floor() < 1e-10 * found.loss.abs(), "{task}: {found:?}");
            assert_close(found.loss, in_units(1.0).loss * factor, found.floor());
        }
    }
}

#[test]
fn certificates_bound_the_gap() {
    for name in ["pca", "eigenvector", "gmml", "clustering", "barycenter"] {
        let problem = problem(name, "synthetic:n=100,d=6", "");
        let (task, optimum) = (problem.task(), reference::find(&problem.instances).unwrap()[0]);
        for epochs in [1.0, 4.0, 12.0] {
            let point = optimize(task, "rlbfgs lr=0.1", Budget::Epochs(epochs), None);
            let gap = task.train_loss(&point) - optimum.loss;
            assert!(gap <= task.suboptimality(&point).unwrap() + optimum.floor(), "{name}");
        }
    }
}

#[test]
fn a_cap_marks_only_a_search_that_it_cuts_short() {
    let within = |task, data, epochs| {
        reference::find_within(&problem(task, data, "").instances, epochs, &|_| ()).unwrap()
    };
    let small = within("clustering", "texture-covariances", 0.01);
    assert!(!small.capped && small.optima[0].exact);
    let large = within("similarity", "synthetic:n=30000,d=2", 1.0);
    assert!(large.capped && !large.optima[0].exact);
}
