//! Measures the tuner against a search of 2,000 trials, for each stochastic method on each case.
//!
//! `tuner FOLDER [TRIALS] [SEED]` keeps the long searches' results in FOLDER, so that only its first
//! run is slow. Both sides are scored by their median gap on seeds that neither has seen.

mod long_search;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rmo::data::Source;
use rmo::optimizer::{Budget, Family, Method, Settings, Workload};
use rmo::run::Arena;
use rmo::task::Options;
use rmo::{Registry, Result, reference, tune};

/// The task, the data, the rank if any, the epochs and the batch size.
const CASES: [(&str, &str, Option<usize>, f64, usize); 22] = [
    ("clustering", "texture-covariances", None, 3.0, 128),
    ("clustering", "synthetic:n=320,d=4,classes=3", None, 10.0, 32),
    ("clustering", "synthetic:n=400,d=3,classes=2,seed=1", None, 2.0, 16),
    ("barycenter", "synthetic:n=240,d=4", None, 5.0, 24),
    ("barycenter", "synthetic:n=160,d=3,condition=1000,seed=1", None, 12.0, 16),
    ("pca", "letters", Some(4), 0.5, 128),
    ("pca", "segment", Some(3), 5.0, 128),
    ("pca", "synthetic:n=400,d=24,seed=1", Some(4), 8.0, 40),
    ("eigenvector", "letters", Some(1), 1.0, 128),
    ("eigenvector", "segment", Some(2), 8.0, 128),
    ("eigenvector", "synthetic:n=300,d=30,seed=2", Some(1), 20.0, 30),
    ("faces", "segment", None, 3.0, 64),
    ("faces", "synthetic:n=300,d=16,classes=4", None, 8.0, 30),
    ("texture", "synthetic:n=240,d=12,classes=3,condition=1000,seed=3", None, 4.0, 12),
    ("similarity", "synthetic:n=80,d=6,classes=3", None, 4.0, 20),
    ("similarity", "synthetic:n=60,d=4,classes=2,condition=10,seed=1", None, 8.0, 20),
    ("reid", "synthetic:n=120,d=8,classes=8", None, 5.0, 20),
    ("completion", "synthetic:n=120,d=20,rank=2", Some(2), 5.0, 15),
    ("gmml", "segment", None, 20.0, 0),
    ("gmml", "letters", None, 8.0, 0),
    ("brascamp-lieb", "random", None, 20.0, 0),
    ("brascamp-lieb", "young", None, 10.0, 0),
];
/// The seeds that both sides are scored on.
const FRESH_SEEDS: std::ops::Range<u64> = 1000..1021;
/// A method counts as converging linearly if the long search gains this many decades.
const LINEAR_DECADES: f64 = 6.0;

/// The decades of the initial gap that each side gains, and the tuner's diverged seeds.
struct Row {
    name: String,
    tuned: f64,
    searched: f64,
    diverged: usize,
}

fn arena(registry: &Registry, case: usize) -> Result<Arena> {
    let (task, data, rank, epochs, batch_size) = CASES[case];
    let kind = registry.task(task)?;
    let options = rank.map_or_else(Options::default, |rank| Options::default().with("rank", rank));
    let tasks = kind.build(&kind.load(&Source::named(data))?.dataset, &options)?.practice;
    let workload =
        Workload::new(Budget::Epochs(epochs), Some(batch_size.max(1)), tasks[0].sampling())?;
    let optima = reference::find(&tasks)?;
    Ok(Arena::new(tasks, workload, optima))
}

fn remembered(path: &Path, search: impl FnOnce() -> Settings) -> Settings {
    let stored = std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    stored.unwrap_or_else(|| {
        let settings = search();
        std::fs::write(path, serde_json::json!(settings).to_string())
            .expect("the folder is writable");
        settings
    })
}

fn measure(arena: &Arena, method: &Method, path: &Path, trials: usize, seed: u64) -> Row {
    let gaps = |settings: &Settings| {
        let mut gaps =
            Vec::from_iter(FRESH_SEEDS.map(|seed| arena.assess(method, settings, seed).gap));
        gaps.sort_by(f64::total_cmp);
        gaps
    };
    let searched = remembered(path, || long_search::search(arena, method));
    let tuned = tune::tune(arena, method, &Settings::default(), trials, tune::seed(seed), &|| ());
    let (ours, theirs) = (gaps(&tuned.settings), gaps(&searched));
    let reference = arena.reference;
    let decades = |gaps: &[f64]| {
        (reference.initial_gap / gaps[gaps.len() / 2].max(reference.floor())).log10()
    };
    Row {
        name: format!("{}\n    tuned    {}\n    searched {searched}", method.name, tuned.settings),
        tuned: decades(&ours),
        searched: decades(&theirs),
        diverged: ours.iter().filter(|gap| gap.is_infinite()).count(),
    }
}

fn summarize(rows: &[Row]) {
    let ratio = |row: &Row| 10f64.powf(row.searched - row.tuned);
    let (linear, others): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| row.searched >= LINEAR_DECADES);
    for (name, rows) in
        [("all rows", &Vec::from_iter(rows)), ("rows that do not converge linearly", &others)]
    {
        let mut ratios = Vec::from_iter(rows.iter().map(|row| ratio(row)));
        ratios.sort_by(f64::total_cmp);
        let within =
            ratios.iter().filter(|&&ratio| ratio <= 3.0).count() as f64 / rows.len() as f64;
        let median = ratios[ratios.len() / 2];
        println!(
            "{} {name}: a median ratio of {median:.3}, and {:.1}% within 3×",
            rows.len(),
            100.0 * within
        );
    }
    let mut shares = Vec::from_iter(linear.iter().map(|row| row.tuned / row.searched));
    shares.sort_by(f64::total_cmp);
    let (good, median) =
        (shares.iter().filter(|&&share| share >= 0.9).count(), shares[shares.len() / 2]);
    println!(
        "{} rows that do: a median of {:.1}% of the decades, and {good} with 90%",
        linear.len(),
        100.0 * median
    );
    let diverged: usize = rows.iter().map(|row| row.diverged).sum();
    println!("{diverged} of {} fresh seeds diverged", rows.len() * FRESH_SEEDS.count());
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let folder = PathBuf::from(arguments.next().expect("usage: tuner FOLDER [TRIALS] [SEED]"));
    let mut number =
        |default| arguments.next().map_or(default, |text| text.parse().expect("a number"));
    let (trials, seed) = (number(tune::DEFAULT_TRIALS), number(0) as u64);
    std::fs::create_dir_all(&folder).map_err(|cause| rmo::Error::writing(&folder, cause))?;
    let (registry, mut rows) = (Registry::default(), Vec::new());
    for (case, (task, data, ..)) in CASES.iter().enumerate() {
        let arena = arena(&registry, case)?;
        let applies = |method: &&Method| {
            let shortfall =
                method.shortfall(&Settings::default(), arena.workload, arena.task().sampling());
            !matches!(method.family, Family::FullGradient | Family::Learned)
                && method.unsupported(arena.task()).or(shortfall).is_none()
        };
        let path = |method: &Method| folder.join(format!("{case}-{}.json", method.name));
        let methods = registry.methods().par_iter().filter(applies);
        let more: Vec<Row> =
            methods.map(|method| measure(&arena, method, &path(method), trials, seed)).collect();
        for Row { name, tuned, searched, diverged } in &more {
            println!(
                "{task} on {data}: {tuned:.2} of {searched:.2} decades, {diverged} diverged: {name}"
            );
        }
        rows.extend(more);
    }
    summarize(&rows);
    Ok(())
}
