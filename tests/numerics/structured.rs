//! The tasks on graphs, low rank, phases and two views against NumPy, and tasks in other geometries.

use rmo::data::{Edge, Graph, Poses};
use rmo::linalg::{product, rng};
use rmo::solve::{Request, Solved, solve};
use rmo::task::{check_gradient, check_hessian};

use super::*;

/// An array that `structured.py` computed.
pub fn expected(name: &str) -> Blocks {
    static FILE: std::sync::LazyLock<Document> =
        std::sync::LazyLock::new(|| Document::read(&fixture("structured.h5")).unwrap());
    blocks_in(&FILE, name)
}

/// A graph from each edge's ends and weight.
fn graph(count: usize, edges: &[f64]) -> Graph {
    let edge = |row: &[f64]| Edge { from: row[0] as u32, to: row[1] as u32, weight: row[2] };
    let nodes = (0..count).map(|node| format!("n{node}")).collect();
    Graph { nodes, edges: edges.chunks(3).map(edge).collect() }
}

fn cycle(first: usize, length: usize) -> Vec<f64> {
    let edge = |k: usize| [(first + k) as f64, (first + (k + 1) % length) as f64, 1.0];
    (0..length).flat_map(edge).collect()
}

fn poses(count: usize, edges: &[f64], dimension: usize, rotations: &[f64]) -> Content {
    Content::Poses(Poses { graph: graph(count, edges), dimension, rotations: rotations.into() })
}

fn rows(name: &str) -> Content {
    samples(vectors(&expected(name), std::iter::repeat(0)), None)
}

/// A problem that knows its planted answer.
fn generated(task: &str, name: &str) -> Problem {
    let kind = Registry::default().task(task).unwrap().clone();
    kind.build(&kind.load(&Source::named(name)).unwrap().dataset, &options("")).unwrap()
}

/// Solves a problem, and checks that `solve` and the reference both reach the optimum.
#[track_caller]
fn assert_optimum(problem: &Problem, optimum: f64, is_exact: bool) -> Solved {
    let solved = solve(problem, &Request::default()).unwrap();
    assert!(solved.converged, "{solved:?}");
    assert_close(solved.loss, optimum, 1e-9);
    let reference = rmo::reference::find(&problem.instances).unwrap()[0];
    assert_close(reference.loss, optimum, 1e-8);
    assert_eq!(reference.exact, is_exact);
    solved
}

#[test]
fn hessians_have_the_taylor_slope() {
    for (task, data, flags) in [
        ("max-cut", "synthetic:n=60", ""),
        ("max-cut", "synthetic:n=60", "--rank 3 --retraction cayley"),
        ("synchronization", "synthetic:n=20,d=2", ""),
        ("synchronization", "synthetic:n=20", "--retraction qr"),
        ("synchronization", "synthetic:n=20,d=5", ""),
        ("cca", "synthetic:n=100,d=9", "--first-view 6"),
    ] {
        let problem = problem(task, data, flags);
        assert!(problem.task().hessian(&rmo::run::start(problem.task(), 0), &[0]).is_some());
        let checks = [check_gradient(problem.task(), 0), check_hessian(problem.task(), 0)];
        assert_eq!(checks, [Ok(()), Ok(())], "{task} {data} {flags}");
    }
}

#[test]
fn max_cut_and_its_certificate_equal_numpy() {
    let edges = expected("max-cut/edges");
    let problem = build("max-cut", Content::Graph(graph(40, &edges)), "").unwrap();
    let point = problem.task().manifold().import(expected("max-cut/point"));
    let known = expected("max-cut/at_point");
    assert_close(problem.task().train_loss(&point), known[0], 1e-12);
    assert_close(problem.task().suboptimality(&point).unwrap(), known[1], 1e-8);

    let solved = assert_optimum(&problem, expected("max-cut/optimum")[0], true);
    let side = |node: f64| solved.solutions[0].parts[0].1.row(node as usize)[0] > 0.0;
    let cut: f64 = edges.rows().filter(|e| side(e[0]) != side(e[1])).map(|e| e[2]).sum();
    assert_close(solved.scores(&problem)[0].1, cut, 1e-12);
    assert!(cut > -0.8 * solved.loss && cut < -solved.loss);
}

#[test]
fn max_cut_adds_up_the_parts_of_a_disconnected_graph() {
    let content = Content::Graph(graph(10, &[cycle(0, 5), cycle(5, 4)].concat()));
    let problem = build("max-cut", content, "").unwrap();
    let solved = assert_optimum(&problem, -4.5225424859 - 4.0, true);
    assert_eq!(solved.scores(&problem), [("cut", 8.0)]);
}

#[test]
fn max_cut_at_too_low_a_rank_is_not_certified() {
    let problem = problem("max-cut", "synthetic:n=80", "--rank 2");
    assert!(!rmo::reference::find(&problem.instances).unwrap()[0].exact);
}

#[test]
fn synchronization_equals_numpy() {
    for side in 2..=4 {
        let read = |what: &str| expected(&format!("synchronization{side}/{what}"));
        // The sixteenth node has no edge.
        let content = poses(16, &read("edges"), side, &read("turns"));
        let problem = build("synchronization", content, "").unwrap();
        assert!(problem.notices[0].contains("2 separate parts"));
        assert_optimum(&problem, read("optimum")[0], true);
    }
}

#[test]
fn synchronization_recovers_planted_rotations() {
    let planted = generated("synchronization", "synthetic:n=30,noise=0");
    let solved = assert_optimum(&planted, 0.0, true);
    assert!(solved.is_certified() && solved.scores(&planted)[0].1 < 1e-12);
}

#[test]
fn a_twisted_local_minimum_is_not_certified() {
    let problem =
        build("synchronization", poses(12, &cycle(0, 12), 2, &[1.0, 0.0, 0.0, 1.0].repeat(12)), "");
    let (problem, shape) = (problem.unwrap(), Shape::new(12, 2, 2));
    let twisted = Blocks::from_fn(shape, |node, i, j| {
        let (sin, cos) = (node as f64 * std::f64::consts::TAU / 12.0).sin_cos();
        [[cos, -sin], [sin, cos]][i][j]
    });
    let (loss, gradient) = problem.task().train_gradient(&twisted);
    assert!(loss > 0.5 && gradient.norm() < 1e-14);
    assert_close(problem.task().suboptimality(&twisted).unwrap(), loss, 1e-12);
    assert_optimum(&problem, 0.0, true);
}

#[test]
fn low_rank_finds_the_truncated_svd_and_a_planted_matrix() {
    let full = build("low-rank", rows("low-rank/x"), "--rank 3 --observed 1").unwrap();
    let solved = assert_optimum(&full, expected("low-rank/optimum")[0], false);
    let [u, s, v] = [0, 1, 2].map(|k| &solved.solutions[0].parts[k].1);
    let errors = product(v, &product(s, u.t())) - &expected("low-rank/x");
    assert_close(errors.dot(&errors) / errors.len() as f64, solved.loss, 1e-13);

    let planted =
        problem("low-rank", "synthetic:n=80,d=60,rank=3,noise=0,observed=0.5", "--rank 3");
    assert!(assert_optimum(&planted, 0.0, true).scores(&planted)[0].1 < 1e-6);
}

#[test]
fn phase_retrieval_finds_the_signal_up_to_its_phase() {
    let own = build("phase-retrieval", rows("phase-retrieval/x"), "").unwrap();
    let solved = assert_optimum(&own, 0.0, true);
    let overlaps = product(solved.solutions[0].parts[0].1.t(), &expected("phase-retrieval/signal"));
    assert_close(overlaps.trace().hypot(overlaps[1] - overlaps[2]), 1.0, 1e-12);

    let planted = generated("phase-retrieval", "synthetic:n=200,d=8");
    assert!(assert_optimum(&planted, 0.0, true).scores(&planted)[1].1 < 1e-7);
}

#[test]
fn the_embedding_loss_and_ranks_equal_those_from_geoopts_distances() {
    let content = Content::Graph(graph(8, &expected("embedding/edges")));
    let (problem, point) =
        (build("embedding", content, "--dimension 3").unwrap(), expected("embedding/point"));
    let metrics = problem.task().scores(&point).metrics;
    let found = [problem.task().train_loss(&point), metrics[0].1, metrics[1].1];
    assert_near(
        &Blocks::from_slice(Shape::matrix(1, 3), &found),
        &expected("embedding/figures"),
        1e-12,
        "figures",
    );
}

#[test]
fn cca_equals_scipy_in_the_users_units() {
    let problem = build("cca", rows("cca/x"), "--rank 2").unwrap();
    let (task, optimum) = (problem.task(), expected("cca/optimum")[0]);
    let solved = assert_optimum(&problem, optimum, true);
    let [u, v] = [0, 1].map(|k| &solved.solutions[0].parts[k].1);
    let constraint = product(u.t(), &product(&expected("cca/constraint"), u));
    assert_near(&constraint, &Blocks::identity(Shape::matrix(2, 2)), 1e-10, "UᵀBU");
    assert_close(-u.dot(&product(&expected("cca/cross"), v)), optimum, 1e-10);
    assert_close(
        task.loss(&task.solve_directly().unwrap(), &task.sampling().all()),
        optimum,
        1e-10,
    );
}

#[test]
fn cca_takes_two_arrays() {
    let kind = Registry::default().task("cca").unwrap().clone();
    let load = |second: &str| {
        let file = Source::named(fixture("structured.h5").to_str().unwrap());
        kind.load(&Source { x: Some("views/a".into()), y: Some(second.into()), ..file })
    };
    let problem = kind.build(&load("views/b").unwrap().dataset, &options("--rank 2")).unwrap();
    let solved = assert_optimum(&problem, expected("cca/optimum")[0], true);
    assert_eq!(solved.solutions[0].parts[0].1.shape(), Shape::matrix(5, 2));
    assert!(load("low-rank/x").unwrap_err().to_string().contains("60 samples, and --y has 12"));
}

#[test]
fn warm_steps_allocate_nothing() {
    let registry = Registry::default();
    for task in ["max-cut", "synchronization", "low-rank", "phase-retrieval", "embedding", "cca"] {
        let (problem, method) =
            (problem(task, "synthetic:n=100", ""), registry.method("radam").unwrap());
        let settings = method.complete(Settings::default().with("lr", 1e-3), 20.0);
        assert_eq!(allocation::when_warm(problem.task(), method, &settings), 0, "{task}");
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let gaussian = |rows, cols| {
        let values = Blocks::gaussian(Shape::matrix(rows, cols), &mut rng(0, "test"));
        samples(vectors(&values, std::iter::repeat(0)), None)
    };
    let edges = |count, edges: &[f64]| Content::Graph(graph(count, edges));
    let turn = |matrix: [f64; 4]| poses(2, &[0.0, 1.0, 1.0], 2, &matrix);
    for (task, content, flags, phrase) in [
        ("max-cut", edges(2, &[1.0, 1.0, 1.0]), "", "`n1` to itself"),
        ("max-cut", edges(2, &[0.0, 1.0, 0.0]), "", "weights"),
        ("max-cut", edges(5, &cycle(0, 5)), "--rank 1", "from 2 to the 5 nodes"),
        ("max-cut", edges(5, &cycle(0, 5)), "--retraction exp", "it has polar, qr, cayley"),
        ("embedding", edges(3, &cycle(0, 3)), "", "no non-edge"),
        ("synchronization", turn([1.0, 0.0, 0.0, -1.0]), "", "not a rotation"),
        ("synchronization", turn([2.0, 0.0, 0.0, 2.0]), "", "not a rotation"),
        ("phase-retrieval", gaussian(9, 6), "", "odd number of columns"),
        ("low-rank", gaussian(4, 6), "--rank 5", "rank 5"),
        ("cca", gaussian(3, 10), "--rank 3", "at most 2 components"),
        ("cca", gaussian(3, 10), "--lambda 0", "raise --lambda"),
        ("cca", gaussian(9, 4), "--geometry log-euclidean", "only one geometry"),
    ] {
        let message = build(task, content, flags).err().expect(phrase).to_string();
        assert!(message.contains(phrase), "{message}");
    }
}

#[test]
fn every_geometry_and_retraction_reaches_the_same_optimum() {
    let spd =
        ["--geometry bures-wasserstein", "--geometry log-euclidean", "--retraction second-order"];
    let orthonormal = ["--retraction qr", "--retraction cayley"];
    for (task, variants) in [("barycenter", &spd[..]), ("clustering", &spd), ("pca", &orthonormal)]
    {
        let on = |flags| problem(task, "synthetic:n=40,d=4,condition=10", flags);
        let optimum = rmo::reference::find(&on("").instances).unwrap()[0].loss;
        for flags in variants {
            let problem = on(flags);
            assert_eq!(check_gradient(problem.task(), 0), Ok(()), "{task} {flags}");
            let end = optimize(problem.task(), "rlbfgs lr=0.1", Budget::Epochs(200.0), None);
            assert_close(problem.task().train_loss(&end), optimum, 1e-9);
            assert_close(rmo::reference::find(&problem.instances).unwrap()[0].loss, optimum, 1e-12);
        }
    }
}

#[test]
fn half_a_bures_wasserstein_gradient_step_is_the_barycenters_fixed_point() {
    // For matrices that commute, one such step lands on the barycenter.
    let diagonal = |a: f64, b: f64| [a, 0.0, 0.0, b];
    let values = Values::F64([diagonal(1.0, 16.0), diagonal(9.0, 4.0)].concat());
    let train =
        Split { shape: SampleShape::Spd(2), values, scale: 1.0, labels: None, cameras: None };
    let problem =
        build("barycenter", samples(train, None), "--geometry bures-wasserstein").unwrap();
    let (task, start) = (problem.task(), rmo::run::start(problem.task(), 0));
    let end = task.manifold().retract(&start, -0.5, &task.gradient(&start, &[0, 1]).1);
    assert_near(
        &task.manifold().export(&end),
        &Blocks::from_slice(end.shape(), &diagonal(4.0, 9.0)),
        1e-12,
        "mean",
    );
}
