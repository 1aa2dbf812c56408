//! Every task's gradient, its metrics, and the input that it refuses.

use rmo::data::{Entries, Entry, WeightedMap};
use rmo::linalg::{product, rng};
use rmo::manifold::{Manifold, Spd, Stiefel};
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
fn evaluation_gives_the_loss_and_gradient_over_all_samples() {
    for kind in Registry::default().tasks() {
        let problem = problem(&kind.name, "synthetic", "");
        assert_evaluation_is_plain(problem.task(), &kind.name);
    }
    for name in ["pca", "eigenvector"] {
        assert_evaluation_is_plain(problem(name, "synthetic:n=30", "--rank 3").task(), name);
    }
}

fn assert_evaluation_is_plain(task: &dyn Task, name: &str) {
    let point = rmo::run::start(task, 0);
    let (loss, gradient) = task.gradient(&point, &task.sampling().all());
    let (fast_loss, fast_gradient) = task.train_gradient(&point);
    assert_close(task.train_loss(&point), loss, 1e-11 * loss.abs());
    assert_close(fast_loss, loss, 1e-11 * loss.abs());
    assert_near(&fast_gradient, &gradient, 1e-11 * gradient.norm(), name);
}

#[test]
fn hessians_equal_differences_of_gradients() {
    let tasks = [
        ("pca", ""),
        ("eigenvector", "--rank 3"),
        ("faces", ""),
        ("faces", "--unconstrained"),
        ("gmml", ""),
    ];
    for (name, flags) in tasks {
        let problem = problem(name, "synthetic:n=300,d=12", flags);
        let (task, rng) = (problem.task(), &mut rng(0, "test"));
        let (manifold, batch) = (task.manifold(), task.sampling().all());
        let point = manifold.random(rng);
        let tangent = manifold.project(&point, Blocks::gaussian(point.shape(), rng));
        let gradient_at = |t| {
            let near = manifold.retract(&point, t, &tangent);
            manifold.transport_along(&near, &point, task.gradient(&near, &batch).1)
        };
        let difference = (gradient_at(1e-5) - &gradient_at(-1e-5)) * 0.5e5;
        let own = task.hessian(&point, &batch).unwrap()(&tangent);
        assert_near(&own, &difference, 1e-7 * own.norm(), name);
    }
}

#[test]
fn sampled_pairs_are_within_their_error_of_all_pairs() {
    let problem = problem("similarity", "synthetic:n=20001,d=2,classes=3", "");
    let (task, point) = (problem.task(), rmo::run::start(problem.task(), 0));
    let (all, error) = (task.loss(&point, &task.sampling().all()), task.rounding_error(&point));
    assert!(error < 0.01 * all);
    assert_close(task.train_loss(&point), all, error);
    assert_close(task.train_gradient(&point).0, task.train_loss(&point), 1e-13);
}

#[test]
fn centroid_accuracy_equals_a_plain_search() {
    let name = "synthetic:n=400,d=3,condition=3,noise=0.7,classes=7";
    let kind = Registry::default().task("clustering").unwrap().clone();
    let dataset = kind.load(&Source::named(name)).unwrap().dataset;
    let Content::Samples(samples) = &dataset.content else { panic!("they are samples") };
    let (test, one) = (samples.test.as_ref().unwrap(), Shape::matrix(3, 3));
    let problem = kind.build(&dataset, &Options::default()).unwrap();
    let task = problem.task();
    for point in [rmo::run::start(task, 0), optimize(task, "rsgd lr=0.5", Budget::Steps(9), None)] {
        let correct = (0..test.count()).filter(|&sample| {
            let mut matrix = Blocks::zeros(one);
            test.read(sample, &mut matrix);
            let distance = |k| {
                Spd::new(1, 3)
                    .distance(&Blocks::from_slice(one, point.block(k)), &Spd::point(&matrix))
            };
            (0..7).min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
                == test.labels.as_ref().map(|labels| labels[sample])
        });
        assert_eq!(task.scores(&point).accuracy, Some(correct.count() as f64 / 100.0));
    }
}

#[test]
fn equal_eigenvalues_have_no_angle() {
    for (condition, rank, angles) in [(1, 1, 0), (1, 4, 0), (2, 1, 1), (2, 4, 1)] {
        let name = format!("synthetic:n=40,d=4,noise=0,condition={condition}");
        let problem = problem("eigenvector", &name, &format!("--rank {rank}"));
        let scores = problem.task().scores(&rmo::run::start(problem.task(), 0));
        assert_eq!(scores.metrics.len(), angles, "{name}");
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
    refused("completion", entries(&gaussian(4, 4), |_, _| false), "", "no entry is observed");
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
