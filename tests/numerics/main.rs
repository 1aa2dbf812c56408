//! The mathematics against closed forms, finite differences, NumPy, scikit-learn and Geoopt.

mod allocation;
mod estimation;
mod geometries;
mod linalg;
mod manifolds;
mod optimizers;
mod precision;
mod pretrained;
mod references;
mod runs;
mod solve;
mod sparse;
mod structured;
mod synthetic;
mod tasks;
mod tuning;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmo::Registry;
use rmo::data::hdf5::Document;
use rmo::data::{Content, Dataset, SampleShape, Samples, Source, Split, Values};
use rmo::linalg::{Blocks, Shape};
use rmo::manifold::Point;
use rmo::optimizer::{Budget, Method, Settings, Workload};
use rmo::run::Run;
use rmo::task::{Options, Problem, Task};

/// Seeded and quick.
fn cases(count: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: count,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

#[track_caller]
fn assert_near(found: &Blocks, expected: &Blocks, tolerance: f64, what: &str) {
    let miss = (found.clone() - expected).norm();
    assert!(miss <= tolerance, "{what}: off by {miss:e}, and {tolerance:e} is allowed");
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance:e}");
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/numerics").join(name)
}

/// An array that `make.py` computed.
fn expected(name: &str) -> Blocks {
    static FILE: std::sync::LazyLock<Document> =
        std::sync::LazyLock::new(|| Document::read(&fixture("expected.h5")).unwrap());
    blocks_in(&FILE, name)
}

fn blocks_in(file: &Document, name: &str) -> Blocks {
    let array = file.arrays.get(name).unwrap_or_else(|| panic!("no array {name}"));
    let mut sizes = array.shape.iter().rev().copied().chain([1; 3]);
    let [cols, rows, count] = std::array::from_fn(|_| sizes.next().unwrap());
    Blocks::from_slice(Shape::new(count, rows, cols), &array.values)
}

/// The options that these flags set.
fn options(flags: &str) -> Options {
    let option = |flag: &str| match flag.trim().split_once([' ', '=']) {
        Some((name, value)) => (name.to_owned(), value.into()),
        None => (flag.trim().to_owned(), true.into()),
    };
    flags.split("--").skip(1).map(option).collect()
}

fn problem(task: &str, data: &str, flags: &str) -> Problem {
    let dataset = Registry::default().task(task).unwrap().load(&Source::named(data)).unwrap();
    build(task, dataset.dataset.content, flags).unwrap()
}

fn build(task: &str, content: Content, flags: &str) -> rmo::Result<Problem> {
    let dataset = Dataset { name: "mine".into(), origin: "mine.h5".into(), content };
    Registry::default().task(task)?.build(&dataset, &options(flags))
}

fn vectors(rows: &Blocks, labels: impl IntoIterator<Item = usize>) -> Split {
    Split {
        shape: SampleShape::Vector(rows.shape().cols),
        values: Values::F64(rows.to_vec()),
        scale: 1.0,
        labels: Some(labels.into_iter().take(rows.shape().rows).collect()),
        cameras: None,
    }
}

fn samples(train: Split, test: Option<Split>) -> Content {
    let classes = (0..100).map(|class| format!("c{class}")).collect();
    Content::Samples(Arc::new(Samples { train, test, classes }))
}

/// An optimizer and its settings, from its name and then `name=value` words.
fn parsed(words: &str) -> (Method, Settings) {
    let (mut words, mut settings) = (words.split_whitespace(), Settings::default());
    let method = Registry::default().method(words.next().unwrap()).unwrap().clone();
    for (name, value) in words.map(|word| word.split_once('=').unwrap()) {
        method.set(&mut settings, name, value).unwrap();
    }
    (method, settings)
}

/// The scored point after a run of the optimizer that `words` describe.
fn optimize(task: &dyn Task, words: &str, budget: Budget, batch_size: Option<usize>) -> Point {
    let (ref method, settings) = parsed(words);
    let workload = Workload::new(budget, batch_size, task.sampling()).unwrap();
    let settings = &method.complete(settings, workload.batches_per_epoch(task.sampling()));
    Run { task, method, settings, workload, seed: 0 }.finish().solution()
}
