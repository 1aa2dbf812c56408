//! Every task's gradient, its metrics, and the input that it refuses.

use rmo::data::{Entries, Entry, WeightedMap};
use rmo::linalg::{product, rng};
use rmo::manifold::{Manifold, Stiefel};
use rmo::task::{Sampling, check_gradient};

use super::*;

fn gaussian(rows: usize, cols: usize) -> Blocks {
    Blocks::gaussian(Shape::matrix(rows, cols), &mut rng((rows * cols) as u64, "test"))
}

#[test]
fn every_gradient_equals_finite_differences() {
    let variants = [("unconstrained", ""), ("no-center", ""), ("rank", "3"), ("clusters", "4")];
    for kind in Registry::default().tasks() {
        let own = variants.iter().filter(|(name, _)| kind.option(name).is_some());
        for flags in own.map(|(name, value)| format!("--{name} {value}")).chain([String::new()]) {
            for data in &kind.default_data {
                let problem = problem(&kind.name, data, &flags);
                check_gradient(problem.task(), 1)
                    .unwrap_or_else(|e| panic!("{} {flags}: {e}", kind.name));
            }
        }
    }
}

#[test]
fn the_check_finds_a_wrong_gradient() {
    struct Halved(Stiefel);
    impl Task for Halved {
        fn manifold(&self) -> &dyn Manifold {
            &self.0
        }
        fn sampling(&self) -> Sampling {
            Sampling::Whole
        }
        fn euclidean_gradient(&self, point: &Point, _: &[usize]) -> (f64, Blocks) {
            (point.dot(&gaussian(5, 2)), gaussian(5, 2) * 0.5)
        }
    }
    assert!(check_gradient(&Halved(Stiefel(Shape::matrix(5, 2))), 0).is_err());
}

#[test]
fn the_fast_training_loss_is_the_loss_over_all_samples() {
    for (task, data) in [("pca", "letters"), ("pca", "orl-faces"), ("eigenvector", "segment")] {
        let problem = problem(task, data, "--rank 3");
        let (task, point) = (problem.task(), rmo::run::start(problem.task(), 0));
        let plain = task.loss(&point, &task.sampling().all());
        assert_close(task.train_loss(&point), plain, 1e-11 * plain.abs());
    }
}

#[test]
fn pair_batches_are_unbiased() {
    let problem =
        build("similarity", samples(vectors(&gaussian(6, 3), [0, 0, 0, 1, 1, 2]), None), "");
    let problem = problem.unwrap();
    let (task, point) = (problem.task(), problem.task().manifold().random(&mut rng(0, "test")));
    let batches = (0..64u32).filter(|set| set.count_ones() == 3);
    let gradients = batches
        .map(|set| task.gradient(&point, &Vec::from_iter((0..6).filter(|k| set >> k & 1 == 1))).1);
    let mean = gradients.fold(Blocks::zeros(point.shape()), |sum, part| sum.plus(0.05, &part));
    assert_near(&mean, &task.gradient(&point, &task.sampling().all()).1, 1e-13, "mean gradient");
}

#[test]
fn tiles_of_pairs_add_up_to_the_gradient() {
    let problem =
        build("reid", samples(vectors(&gaussian(1200, 4), (0..8).cycle()), None), "").unwrap();
    let (task, point) = (problem.task(), rmo::run::start(problem.task(), 0));
    let (_, gradient) = task.gradient(&point, &task.sampling().all());
    let along = |t| task.train_loss(&task.manifold().retract(&point, t, &gradient));
    let square = gradient.dot(&gradient);
    assert_close((along(1e-4) - along(-1e-4)) / 2e-4, square, 1e-6 * square);
}

#[test]
fn retrieval_equals_scikit_learn() {
    let numbers = |name| Vec::from_iter(expected(name).iter().map(|&value| value as usize));
    for (cameras, name) in [(None, "reid/plain"), (Some(numbers("reid/camera")), "reid/by_camera")]
    {
        let test = Split { cameras, ..vectors(&expected("reid/x"), numbers("reid/y")) };
        let content = samples(vectors(&gaussian(20, 4), (50..52).cycle()), Some(test));
        let problem = build("reid", content, "--rank 2").unwrap();
        let scores = problem.task().scores(&Blocks::identity(Shape::matrix(4, 2)));
        let (names, values): (Vec<_>, Vec<_>) = scores.metrics.into_iter().unzip();
        assert_eq!(names, ["map", "rank1", "rank5", "rank10"]);
        assert_near(
            &Blocks::from_slice(Shape::matrix(1, 4), &values),
            &expected(name),
            1e-12,
            name,
        );
    }
}

#[test]
fn queries_without_a_match_are_left_out_and_counted() {
    // The lone sample of class 4 is no query, but comes between the two of class 3.
    let line = Blocks::from_slice(Shape::matrix(5, 1), &[0.0, 1.0, 10.0, 13.0, 11.0]);
    let test = vectors(&line, [2, 2, 3, 3, 4]);
    let content = samples(vectors(&gaussian(8, 1), (0..2).cycle()), Some(test));
    let problem = build("reid", content, "").unwrap();
    assert!(problem.notices[0].contains("1 of 5 queries"));
    let scores = problem.task().scores(&Blocks::identity(Shape::matrix(1, 1)));
    assert_eq!(scores.metrics[..2], [("map", 0.75), ("rank1", 0.5)]);
}

#[test]
fn on_the_test_split_no_sample_meets_its_own_copy() {
    let registry = Registry::default();
    for first_test_class in [0, 10] {
        let labels = (first_test_class..first_test_class + 10).cycle();
        let test = Some(vectors(&gaussian(300, 6), labels));
        let content = samples(vectors(&gaussian(200, 6), (0..10).cycle()), test);
        let dataset = Dataset { name: "noise".into(), origin: "noise".into(), content };
        for task in ["reid", "few-shot", "similarity", "gmml"] {
            let kind = registry.task(task).unwrap();
            let problem = kind.build_on_test(&dataset, &Options::default()).unwrap();
            let rates = problem.instances.iter().map(|task| {
                let point = task.solve_directly().unwrap_or_else(|| rmo::run::start(&**task, 0));
                let scores = task.scores(&point);
                scores.accuracy.unwrap_or_else(|| scores.metrics[1].1)
            });
            // Chance is 0.1 or 0.2.
            assert_close(rates.sum::<f64>() / problem.instances.len() as f64, 0.15, 0.1);
        }
    }
}

fn entries(matrix: &Blocks, is_observed: impl Fn(usize, usize) -> bool) -> Content {
    let Shape { rows, cols, .. } = matrix.shape();
    let all = (0..rows * cols).map(|at| Entry {
        row: (at / cols) as u32,
        column: (at % cols) as u32,
        value: matrix[at],
    });
    let (train, test) =
        all.partition(|entry| is_observed(entry.row as usize, entry.column as usize));
    let names = |count: usize| (0..count).map(|index| format!("n{index}")).collect();
    Content::Entries(Entries { rows: names(rows), columns: names(cols), train, test })
}

#[test]
fn completion_recovers_a_planted_matrix() {
    let (matrix, noise) = (product(&gaussian(60, 3), &gaussian(3, 90)), gaussian(60, 90));
    let content = entries(&matrix, |i, j| noise.row(i)[j] > 0.0);
    let problem = build("completion", content, "--rank 3 --lambda 1e-10").unwrap();
    let end = optimize(problem.task(), "rlbfgs lr=0.01", Budget::Epochs(200.0), None);
    assert_close(problem.task().scores(&end).metrics[0].1, 0.0, 1e-8);
}

#[test]
fn few_shot_practises_on_other_classes_than_it_reports() {
    // Base classes are noise, and novel ones are far apart.
    let noise = gaussian(80, 4);
    let rows = Blocks::from_fn(noise.shape(), |_, i, j| {
        0.01 * noise.row(i)[j] + f64::from(i % 8 == j + 4)
    });
    let content = samples(vectors(&rows, (0..8).cycle()), None);
    let problem = build("few-shot", content, "--ways 4 --shots 2 --episodes 16").unwrap();
    let accuracy = |tasks: &[Arc<dyn Task>]| {
        let each =
            tasks.iter().map(|task| task.scores(&task.solve_directly().unwrap()).accuracy.unwrap());
        each.sum::<f64>() / tasks.len() as f64
    };
    assert_eq!(accuracy(&problem.instances), 1.0);
    assert_close(accuracy(&problem.practice), 0.25, 0.1);
}

#[test]
fn unfit_data_is_refused_with_the_cause() {
    let refused = |task, content, flags, phrase: &str| {
        let Err(rmo::Error::Input(message)) = build(task, content, flags) else {
            panic!("{phrase}")
        };
        assert!(message.starts_with("mine.h5") && message.contains(phrase), "{message}");
    };
    let labelled = |classes| samples(vectors(&gaussian(24, 3), (0..classes).cycle()), None);
    refused("pca", labelled(2), "--rank 4", "rank 4 is above the dimension");
    refused("faces", labelled(4), "", "4 classes");
    refused("gmml", labelled(1), "", "two classes");
    refused("clustering", labelled(2), "", "SPD");
    refused("few-shot", labelled(12), "--shots 2", "too few for 2 shots");
    refused(
        "completion",
        entries(&gaussian(4, 4), |_, j| j != 2),
        "",
        "`n2` has no observed entry",
    );
    let lonely =
        samples(vectors(&gaussian(8, 3), (0..2).cycle()), Some(vectors(&gaussian(3, 3), 2..)));
    refused("reid", lonely, "", "no test sample has another of its class");
    for scale in [1e150, 1e-150] {
        let scaled = samples(vectors(&(gaussian(24, 3) * scale), (0..4).cycle()), None);
        for task in ["pca", "faces", "gmml", "similarity", "completion"] {
            refused(task, scaled.clone(), "", "Rescale the data");
        }
    }
    let noise = gaussian(50, 4);
    let timed = Blocks::from_fn(noise.shape(), |_, i, j| noise.row(i)[j] * [1.0, 1.0, 1e8, 1.0][j]);
    for task in ["pca", "eigenvector"] {
        refused(task, samples(vectors(&timed, 0..), None), "--rank 2", "column 2 (from 0)");
    }

    let maps = |maps: &[(&[f64], f64)]| {
        Content::Maps(
            maps.iter()
                .map(|&(row, weight)| WeightedMap { rows: vec![row.into()], weight })
                .collect(),
        )
    };
    let [x, y]: [&[f64]; 2] = [&[1.0, 0.0], &[0.0, 1.0]];
    refused("brascamp-lieb", maps(&[(x, 1.0), (&[1.0], 1.0)]), "", "map 2 has 1 columns");
    refused("brascamp-lieb", maps(&[(x, 1.0), (y, 0.5)]), "", "add up to 1.5");
    refused("brascamp-lieb", maps(&[(x, 1.5), (y, 0.5)]), "", "infeasible");
    refused("brascamp-lieb", maps(&[(x, 1.05), (y, 0.5), (&[1.0, 1.0], 0.45)]), "", "infeasible");
}
