//! The tasks of estimation and metric learning against SciPy, scikit-learn and pyRiemann.

use rmo::linalg::{product, rng};
use rmo::reference;
use rmo::run::{Arena, Measured, Reference};
use rmo::solve::{Request, Solved, solve};
use rmo::task::{check_gradient, check_hessian};

use super::*;

/// An array that `estimation.py` computed.
fn peer(name: &str) -> Blocks {
    static FILE: std::sync::LazyLock<Document> =
        std::sync::LazyLock::new(|| Document::read(&fixture("estimation.h5")).unwrap());
    let array = FILE.arrays.get(name).unwrap_or_else(|| panic!("no array {name}"));
    let mut sizes = array.shape.iter().rev().copied().chain([1; 3]);
    let [cols, rows, count] = std::array::from_fn(|_| sizes.next().unwrap());
    Blocks::from_slice(Shape::new(count, rows, cols), &array.values)
}

fn three_classes(rows: &Blocks) -> Split {
    vectors(rows, (0..3).cycle())
}

fn on_rows(task: &str, rows: &Blocks, flags: &str) -> rmo::Result<Problem> {
    build(task, samples(three_classes(rows), None), flags)
}

/// A task on the two splits of a group of the fixture.
fn on_splits(task: &str, group: &str, flags: &str) -> Problem {
    let [train, test] = ["x", "test"].map(|name| three_classes(&peer(&format!("{group}/{name}"))));
    build(task, samples(train, Some(test)), flags).unwrap()
}

/// Solves, and checks that the solution leads back to a point with the same loss.
#[track_caller]
fn solved(problem: &Problem) -> (Solved, Vec<Blocks>) {
    let solved = solve(problem, &Request::default()).unwrap();
    assert!(solved.converged, "the gradient is {:e}: {:?}", solved.gradient_norm, solved.stop);
    let parts = Vec::from_iter(solved.solutions[0].parts.iter().map(|(_, part)| part.clone()));
    let again = problem.task().train_loss(&problem.task().import(parts.clone()));
    assert_close(again, solved.loss, 1e-10 * (1.0 + solved.loss.abs()));
    (solved, parts)
}

/// The reference must be exact, and within its error of `optimum`, which is good to `digits`.
#[track_caller]
fn assert_exact(problem: &Problem, optimum: f64, digits: f64) {
    let found = reference::find(&problem.instances).unwrap()[0];
    assert!(found.exact, "{found:?}");
    assert_close(found.loss, optimum, found.floor() + digits);
}

fn classical(problem: &Problem, epochs: f64) -> Measured {
    let workload = Workload::of(Budget::Epochs(epochs), 1);
    Arena::new(problem.instances.clone(), workload, vec![Reference::default()]).measure_direct(0)
}

fn end_loss(measured: &Measured) -> f64 {
    measured.curve.last().unwrap().train_loss
}

fn score(problem: &Problem, solved: &Solved, name: &str) -> f64 {
    solved.scores(problem).into_iter().find(|score| score.0 == name).unwrap().1
}

#[test]
fn gradients_and_hessians_hold_for_short_and_long_samples() {
    for data in ["synthetic:n=150,d=5", "synthetic:n=150,d=50"] {
        for name in ["procrustes", "ica", "tyler", "diagonalization"] {
            let problem = problem(name, data, "");
            assert!(problem.task().hessian(&rmo::run::start(problem.task(), 0), &[0, 1]).is_some());
            check_gradient(problem.task(), 2).unwrap_or_else(|e| panic!("{name} {data}: {e}"));
            check_hessian(problem.task(), 2).unwrap_or_else(|e| panic!("{name} {data}: {e}"));
        }
        for name in ["mixture", "network", "mmc", "lmnn", "itml"] {
            let problem = problem(name, data, "");
            check_gradient(problem.task(), 2).unwrap_or_else(|e| panic!("{name} {data}: {e}"));
        }
    }
}

#[test]
fn the_hessian_from_the_covariance_is_that_from_the_samples() {
    for name in ["pca", "eigenvector"] {
        let problem = problem(name, "synthetic:n=100,d=9", "--rank 3");
        let (task, point) = (problem.task(), rmo::run::start(problem.task(), 0));
        let (all, tangent) = (task.sampling().all(), task.train_gradient(&point).1);
        let [fast, plain] = [task.train_hessian(&point), task.hessian(&point, &all)];
        assert_near(&fast.unwrap()(&tangent), &plain.unwrap()(&tangent), 1e-13, name);
    }
}

#[test]
fn procrustes_equals_scipy_where_the_answer_is_a_reflection() {
    let problem = on_rows("procrustes", &peer("procrustes/x"), "").unwrap();
    let optimum = peer("procrustes/loss")[0];
    assert_exact(&problem, optimum, 1e-14);
    assert_near(&solved(&problem).1[0], &peer("procrustes/solution"), 1e-12, "solution");
    assert_close(end_loss(&classical(&problem, 1.0)), optimum, 1e-13);
    let end = optimize(problem.task(), "rlbfgs lr=0.1", Budget::Epochs(100.0), None);
    assert_close(problem.task().train_loss(&end), optimum, 1e-12);
    let shorter = on_rows("procrustes", &peer("procrustes/x"), "--rank 2").unwrap();
    assert!(shorter.direct.is_none());
    let Content::Samples(both) = samples(three_classes(&peer("procrustes/x")), None) else {
        unreachable!()
    };
    let two_arrays = build("procrustes", Content::Views(both, 4), "").unwrap();
    assert_eq!(solved(&two_arrays).1, solved(&shorter).1);
}

#[test]
fn ica_equals_scikit_learn() {
    for rank in [4, 2] {
        let problem = on_rows("ica", &peer("ica/x"), &format!("--rank {rank}")).unwrap();
        let ((solved, parts), optimum) = (solved(&problem), peer(&format!("ica/loss{rank}"))[0]);
        assert_close(solved.loss, optimum, 1e-10);
        assert_close(end_loss(&classical(&problem, 100.0)), optimum, 1e-10);
        // The sources are the same, but for their order and signs.
        let overlap = product(parts[0].t(), &peer(&format!("ica/mixing{rank}")));
        assert_close(overlap.iter().map(|entry| entry.abs()).sum(), rank as f64, 1e-5);
    }
}

#[test]
fn tyler_equals_pyriemann() {
    let small = on_rows("tyler", &peer("tyler/x"), "").unwrap();
    assert_exact(&small, peer("tyler/loss")[0], 1e-12);
    assert_near(&solved(&small).1[0], &peer("tyler/solution"), 1e-6, "scatter");
    let letters = problem("tyler", "letters", "");
    assert_exact(&letters, peer("tyler/letters")[0], 1e-12);
    assert_close(end_loss(&classical(&letters, 30.0)), peer("tyler/letters")[0], 1e-11);
}

#[test]
fn diagonalization_equals_pyriemann() {
    let (problem, optimum) =
        (problem("diagonalization", "emg-covariances", ""), peer("diagonalization/loss")[0]);
    assert_close(
        problem.task().train_loss(&peer("diagonalization/solution")),
        optimum,
        1e-11 * optimum,
    );
    assert_close(reference::find(&problem.instances).unwrap()[0].loss, optimum, 1e-7 * optimum);
}

#[test]
fn mixture_equals_scikit_learn() {
    let parts = ["weights", "means", "covariances"].map(|part| peer(&format!("mixture/{part}")));
    let problem = on_splits("mixture", "mixture", "--components 3 --prior 1e-15");
    let (task, optimum) = (problem.task(), peer("mixture/loss")[0]);
    let point = task.import(parts.to_vec());
    let ((loss, gradient), scores) = (task.train_gradient(&point), task.scores(&point));
    assert_close(loss, optimum, 1e-12);
    assert_close(gradient.norm(), 0.0, 1e-10);
    assert_close(scores.test_loss.unwrap(), peer("mixture/test_loss")[0], 1e-12);
    assert_close(scores.metrics[0].1, peer("mixture/rand")[0], 1e-12);
    assert_close(task.train_loss(&task.classical_step(&point).unwrap()), optimum, 1e-12);

    let problem = on_splits("mixture", "mixture", "--components 3 --prior 0.01");
    assert_close(
        problem.task().train_loss(&point),
        optimum + 0.01 * peer("mixture/prior")[0],
        1e-12,
    );
    let least = reference::find(&problem.instances).unwrap()[0].loss;
    assert!(least <= solved(&problem).0.loss + 1e-6);
    let curve = classical(&problem, 1000.0).curve;
    assert!(curve.is_sorted_by(|a, b| b.train_loss <= a.train_loss + 1e-13) && curve.len() > 20);
    let end = curve.last().unwrap();
    assert!(end.stamp.epochs == 1000.0 && end.gradient_norm < 1e-8, "{end:?}");
}

#[test]
fn network_equals_numpy_on_the_data_as_stored() {
    let names = ["hidden", "hidden_bias", "output", "output_bias"];
    let (problem, parts) = (
        on_splits("network", "network", "--hidden 2"),
        names.map(|part| peer(&format!("network/{part}"))),
    );
    let (task, point) = (problem.task(), problem.task().import(parts.to_vec()));
    assert_close(task.manifold().infeasibility(&point), 0.0, 1e-14);
    assert_close(task.train_loss(&point), peer("network/loss")[0], 1e-13);
    assert_eq!(task.scores(&point).accuracy, Some(peer("network/accuracy")[0]));
    let solution = task.solution(&point);
    assert_near(&solution.parts[0].1, &parts[0], 1e-15, "hidden weights");
    assert_eq!(solution.classes, ["c0", "c1", "c2"]);
}

#[test]
fn a_network_is_the_same_on_sparse_samples_as_on_shifted_ones() {
    let noise = Blocks::<f64>::gaussian(Shape::matrix(50, 130), &mut rng(0, "sparse"));
    let sparse = Blocks::from_fn(noise.shape(), |_, i, j| match noise.row(i)[j] {
        _ if j == 0 => 1e9,
        entry => (entry - 1.0).max(0.0),
    });
    let dense = sparse.map(|entry| entry + 1.0);
    let [sparse, dense] =
        [sparse, dense].map(|rows| on_rows("network", &rows, "--hidden 128").unwrap());
    let point = rmo::run::start(dense.task(), 0);
    let [found, expected] = [sparse, dense].map(|problem| problem.task().train_gradient(&point));
    assert_close(found.0, expected.0, 1e-13);
    assert_near(&found.1, &expected.1, 1e-13, "gradient");
}

#[test]
fn metrics_equal_scipy() {
    for (name, flags) in [("mmc", "--partners 99"), ("lmnn", ""), ("itml", "--partners 99")] {
        let (problem, peer) =
            (on_splits(name, "metric", flags), |what| peer(&format!("metric/{name}/{what}")));
        let (task, optimum) = (problem.task(), peer("loss")[0]);
        assert_exact(&problem, optimum, 1e-11);
        let (solved, parts) = solved(&problem);
        assert_near(&parts[0], &peer("solution"), 1e-5 * parts[0].norm(), name);
        assert_eq!(score(&problem, &solved, "accuracy"), peer("accuracy")[0]);
        // A certificate is never less than the gap.
        let (best, rng) = (task.import(parts), &mut rng(0, "certificates"));
        for distance in [1e-4, 1e-2, 0.1, 1.0] {
            let point =
                best.clone().plus(distance * best.norm(), &Blocks::gaussian(best.shape(), rng));
            let bound = task.suboptimality(&point).unwrap_or(f64::INFINITY);
            assert!(task.train_loss(&point) - optimum <= bound, "{name} at {distance}");
        }
    }
}

#[test]
fn planted_answers_are_found() {
    for (task, data, metric, expected, tolerance) in [
        ("procrustes", "synthetic:n=100,noise=0", "planted_distance", 0.0, 1e-11),
        ("ica", "synthetic:d=4", "amari_distance", 0.0, 0.03),
        ("tyler", "synthetic:n=20000,d=3", "planted_distance", 0.0, 0.06),
        ("diagonalization", "synthetic:n=50,noise=0", "amari_distance", 0.0, 1e-5),
        ("mixture", "synthetic:n=400,classes=2,noise=0.1", "adjusted_rand_index", 1.0, 0.0),
    ] {
        let kind = Registry::default().task(task).unwrap().clone();
        let dataset = kind.load(&Source::named(data)).unwrap().dataset;
        let problem = kind.build(&dataset, &Options::default()).unwrap();
        assert_close(score(&problem, &solved(&problem).0, metric), expected, tolerance);
    }
}

/// Gaussian columns, of which the third is `third(row)`.
fn with_column(count: usize, third: fn(&[f64]) -> f64) -> Blocks {
    let mut rows = Blocks::gaussian(Shape::matrix(count, 4), &mut rng(0, "columns"));
    rows.rows_mut().for_each(|row| row[2] = third(row));
    rows
}

#[test]
fn constant_and_collinear_columns_are_no_obstacle() {
    for rows in [with_column(60, |_| 0.1), with_column(60, |row| row[0] - 3.0 * row[1])] {
        for task in ["procrustes", "ica", "mixture", "mmc", "lmnn", "itml"] {
            let problem = on_rows(task, &rows, "").unwrap();
            assert!(solved(&problem).1.iter().all(Blocks::is_finite), "{task}");
        }
        assert!(on_rows("ica", &rows, "").unwrap().notices[0].contains("only 3 directions"));
    }
}

#[test]
fn unfit_data_is_refused_with_the_cause() {
    let plain = with_column(30, |row| row[2]);
    let repeated = Blocks::from_fn(plain.shape(), |_, i, j| plain.row(i.min(15))[j]);
    let same = Blocks::filled(plain.shape(), 2.5);
    for (task, rows, flags, phrase) in [
        ("procrustes", &plain, "--rank 3", "need 6 columns, and there are 4"),
        ("ica", &plain.row_range(0..3), "--rank 3", "3 samples of length 4 vary in 2"),
        ("ica", &plain, "--rank 1", "at least 2"),
        ("tyler", &plain.row_range(0..4), "", "more than 4 samples"),
        ("tyler", &with_column(30, |_| 0.1), "", "column 2 (from 0) is constant"),
        (
            "tyler",
            &with_column(30, |row| row[0] + row[1]),
            "",
            "column 2 (from 0) is a combination",
        ),
        ("tyler", &repeated, "", "too many samples lie on one line"),
        ("diagonalization", &plain, "", "SPD"),
        ("mixture", &repeated, "--components 17", "there are 16"),
        ("mixture", &same, "", "all training samples are the same"),
        ("network", &same, "", "all training samples are the same"),
        ("network", &plain, "--hidden 5", "the dimension is only 4"),
        ("lmnn", &plain.row_range(0..3), "", "two samples of one class"),
    ] {
        let message =
            on_rows(task, rows, flags).err().unwrap_or_else(|| panic!("{phrase}")).to_string();
        assert!(message.starts_with("mine.h5") && message.contains(phrase), "{message}");
    }
    for task in ["network", "mmc", "lmnn", "itml"] {
        let one_class = build(task, samples(vectors(&plain, [0; 30]), None), "");
        assert!(one_class.err().unwrap().to_string().contains("two classes"), "{task}");
    }
}
