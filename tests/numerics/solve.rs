//! Solving without a comparison, and solutions in the user's units.

use rmo::linalg::product;
use rmo::solve::{Request, Solved, Start, solve};
use rmo::task::Solution;

use super::*;

fn request(change: impl FnOnce(&mut Request)) -> Request {
    let mut request = Request::default();
    change(&mut request);
    request
}

fn score(solved: &Solved, problem: &Problem, name: &str) -> f64 {
    solved.scores(problem).iter().find(|(own, _)| *own == name).unwrap().1
}

/// The samples of a task's generated data, with each feature in its own large units and off centre.
fn in_odd_units(task: &str) -> [Split; 2] {
    let kind = Registry::default().task(task).unwrap().clone();
    let dataset = kind.load(&Source::named("synthetic:n=120,d=6,classes=4")).unwrap().dataset;
    let Content::Samples(stored) = &dataset.content else { panic!("they are samples") };
    [&stored.train, stored.test.as_ref().unwrap()].map(|split| {
        let rows = rows(split);
        let odd = |_, i, j: usize| rows.row(i)[j] * (100 << j) as f64 + 500.0;
        vectors(&Blocks::from_fn(rows.shape(), odd), split.labels.clone().unwrap())
    })
}

fn rows(split: &Split) -> Blocks {
    let mut rows = Blocks::zeros(Shape::matrix(split.count(), split.shape.width()));
    rows.rows_mut().enumerate().for_each(|(sample, row)| split.read(sample, row));
    rows
}

#[test]
fn means_are_the_planted_ones() {
    for task in ["clustering", "barycenter"] {
        for keys in ["n=200,d=4", "n=40,d=30,condition=1e4", "n=40,d=3,noise=2", "n=8,noise=0"] {
            let kind = Registry::default().task(task).unwrap().clone();
            let loaded = kind.load(&Source::named(&format!("synthetic:{keys}"))).unwrap();
            let problem = kind.build(&loaded.dataset, &Options::default()).unwrap();
            let solved = solve(&problem, &request(|r| r.tolerance = 1e-11)).unwrap();
            assert!(solved.converged && solved.epochs < 40.0, "{task} {keys}: {solved:?}");
            assert_close(score(&solved, &problem, "planted_distance"), 0.0, 1e-6);
        }
    }
}

#[test]
fn small_units_do_not_pass_for_convergence() {
    let kind = Registry::default().task("barycenter").unwrap().clone();
    let dataset = kind.load(&Source::named("synthetic:n=50")).unwrap().dataset;
    let Content::Samples(stored) = &dataset.content else { panic!("they are samples") };
    let mean = |scale: f64| {
        let problem =
            build("barycenter", samples(Split { scale, ..stored.train.clone() }, None), "");
        let solved = solve(&problem.unwrap(), &Request::default()).unwrap();
        assert!(solved.converged, "{scale}");
        solved.solutions[0].parts[0].1.clone() * scale.recip()
    };
    for scale in [1e-20, 1e20] {
        assert_near(&mean(scale), &mean(1.0), 1e-7, "the mean");
    }
}

#[test]
fn a_spent_budget_is_not_convergence() {
    let problem = problem("faces", "synthetic:n=100,d=12", "");
    let solved = solve(&problem, &request(|r| r.epochs = 3.0)).unwrap();
    assert!(!solved.converged && solved.gradient_norm > 1e-4 && solved.epochs <= 3.0);
}

#[test]
fn a_named_optimizer_needs_no_step_size() {
    let problem = problem("barycenter", "synthetic:n=30,d=3,condition=3", "");
    for name in ["rsgd", "rcg"] {
        let method = Registry::default().method(name).unwrap().clone();
        let optimizer = Some((method, Settings::default()));
        let solved = solve(&problem, &request(|r| r.optimizer = optimizer)).unwrap();
        assert!(solved.converged && solved.method == name, "{solved:?}");
    }
}

#[test]
fn every_solution_is_a_start_with_the_same_loss() {
    let folder = tempfile::tempdir().unwrap();
    for kind in Registry::default().tasks() {
        let flags = if kind.option("episodes").is_some() { "--episodes 3" } else { "" };
        let problem = problem(&kind.name, "synthetic", flags);
        let (path, first) = (folder.path().join("x.h5"), request(|r| r.epochs = 4.0));
        let solved = solve(&problem, &first).unwrap();
        solved.write(&path).unwrap();
        let again = request(|r| (r.start, r.epochs) = (Some(Start::read(&path).unwrap()), 0.5));
        let loss = solve(&problem, &again).unwrap().loss;
        assert!((loss / solved.loss - 1.0).abs() < 1e-9, "{}: {loss}, {}", kind.name, solved.loss);
    }
}

#[test]
fn a_start_that_does_not_fit_is_refused() {
    let problem = problem("barycenter", "synthetic:n=9,d=2", "");
    for (shape, values, phrase) in [
        (vec![3, 3], vec![1.0; 9], "has the shape [3, 3], not [2, 2]"),
        (vec![2, 2], vec![1.0, 0.0, 0.0, -1.0], "not positive definite"),
    ] {
        let start = Some(Start::new([("", rmo::data::hdf5::Array { shape, values })]));
        let message = solve(&problem, &request(|r| r.start = start)).unwrap_err().to_string();
        assert!(message.contains(phrase), "{message}");
    }
}

#[test]
fn a_learned_metric_gives_the_reported_accuracy_on_the_stored_data() {
    for task in ["gmml", "similarity"] {
        let [train, test] = in_odd_units(task);
        let problem = build(task, samples(train.clone(), Some(test.clone())), "").unwrap();
        let solved = solve(&problem, &request(|r| r.epochs = 40.0)).unwrap();
        let (metric, gallery, queries) =
            (&solved.solutions[0].parts[0].1, rows(&train), rows(&test));
        let distance = |query: usize, sample: usize| {
            let apart =
                queries.row_range(query..query + 1) - &gallery.row_range(sample..sample + 1);
            product(&apart, metric).dot(&apart)
        };
        let correct = (0..30).filter(|&query| {
            let nearest =
                (0..120).min_by(|&a, &b| distance(query, a).total_cmp(&distance(query, b)));
            nearest.unwrap() % 4 == query % 4
        });
        assert_eq!(correct.count() as f64 / 30.0, score(&solved, &problem, "accuracy"), "{task}");
    }
}

#[test]
fn pair_solutions_give_the_reported_loss_on_the_stored_data() {
    let [train, _] = in_odd_units("similarity");
    let (x, unseen) = (rows(&train), vectors(&rows(&train), (4..8).cycle()));
    for task in ["similarity", "reid"] {
        let problem = build(task, samples(train.clone(), Some(unseen.clone())), "").unwrap();
        let solved = solve(&problem, &request(|r| r.epochs = 10.0)).unwrap();
        let Solution { parts, mean, .. } = &solved.solutions[0];
        assert_close(mean.as_ref().unwrap()[0], x.rows().map(|row| row[0] / 120.0).sum(), 1e-9);
        let metric = match &parts[0].1 {
            map if task == "reid" => product(map, map.t()),
            metric => metric.clone(),
        };
        let mut loss = 0.0;
        for (i, j) in (0..120).flat_map(|i| (0..i).map(move |j| (i, j))) {
            let apart = x.row_range(i..i + 1) - &x.row_range(j..j + 1);
            let distance = product(&apart, &metric).dot(&apart).sqrt();
            let (excess, pairs) =
                if i % 4 == j % 4 { (distance - 0.5, 1740.0) } else { (1.2 - distance, 5400.0) };
            loss += excess.max(0.0).powi(2) / pairs;
        }
        assert_close(loss, solved.loss, 1e-12);
    }
}

#[test]
fn solutions_name_their_classes() {
    for task in ["clustering", "faces"] {
        let problem = problem(task, "synthetic:n=48,d=12,classes=12", "");
        let solution = problem.task().solution(&rmo::run::start(problem.task(), 0));
        assert_eq!(solution.classes[9..], ["9", "10", "11"]);
    }
}
