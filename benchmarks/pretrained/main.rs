//! Measures `pretrained` on real data, against rivals that are tuned on each case.
//!
//! `pretrained FOLDER SET [WEIGHTS.h5]…` keeps the rivals' results in FOLDER, so that only its first
//! run is slow. SET is `development`, `unseen`, `all` or `robustness`. Further weights, such as the
//! control's, are set beside the built-in ones.

mod cases;
mod robustness;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cases::Case;
use rayon::prelude::*;
use rmo::optimizer::{Family, Method, Settings, StepSize};
use rmo::run::Arena;
use rmo::{Error, FamilyCheckpoint, Registry, Result, reference, tune};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const SEEDS: std::ops::Range<u64> = 0..5;

/// The median final loss of one rival, and the seconds of its tuning.
#[derive(Serialize, Deserialize)]
struct Rival {
    loss: f64,
    tuning_seconds: f64,
    settings: Settings,
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    0.5 * (values[(values.len() - 1) / 2] + values[values.len() / 2])
}

fn median_loss(arena: &Arena, method: &Method, settings: &Settings) -> f64 {
    let loss = |seed| {
        let losses = arena
            .runs(method, settings, seed)
            .map(|run| run.task.train_loss(&run.finish().solution()));
        // `min` also turns NaN into the largest loss.
        (losses.sum::<f64>() / arena.tasks.len() as f64).min(f64::MAX / 4.0)
    };
    median(SEEDS.map(loss))
}

fn runs_on(arena: &Arena, method: &Method) -> bool {
    let shortfall = method.shortfall(&Settings::default(), arena.workload, arena.task().sampling());
    method.family != Family::Learned && method.unsupported(arena.task()).or(shortfall).is_none()
}

/// What a file holds, or else what `compute` gives, which it then holds.
fn remembered<T: Serialize + DeserializeOwned>(
    path: &Path,
    compute: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if let Some(stored) =
        std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
    {
        return Ok(stored);
    }
    let value = compute()?;
    std::fs::write(path, serde_json::json!(value).to_string())
        .map_err(|cause| Error::writing(path, cause))?;
    Ok(value)
}

fn arena(registry: &Registry, case: &Case, folder: &Path) -> Result<Arena> {
    /// The work that the search for an optimum may take.
    const REFERENCE_EPOCHS: f64 = 600.0;
    let (tasks, workload) = case.set_up(registry)?;
    let find = || Ok(reference::find_within(&tasks, REFERENCE_EPOCHS, &|_| ())?.optima);
    let optima = remembered(&folder.join(format!("{case} optima.json")), find)?;
    Ok(Arena::new(tasks, workload, optima))
}

fn rivals(registry: &Registry, arena: &Arena) -> BTreeMap<String, Rival> {
    let tuned = |method: &Method| {
        let tuned = tune::tune(
            arena,
            method,
            &Settings::default(),
            tune::DEFAULT_TRIALS,
            tune::seed(0),
            &|| (),
        );
        let loss = median_loss(arena, method, &tuned.settings);
        (
            method.name.clone(),
            Rival { loss, tuning_seconds: tuned.seconds, settings: tuned.settings },
        )
    };
    registry.methods().par_iter().filter(|method| runs_on(arena, method)).map(tuned).collect()
}

/// The name of each figure of one case, and its value. Lower is better for `pretrained`.
type Ratios = Vec<(String, f64)>;

fn measure(
    registry: &Registry,
    case: &Case,
    folder: &Path,
    others: &[(String, Settings)],
) -> Result<Ratios> {
    let (arena, pretrained) = (&arena(registry, case, folder)?, registry.method("pretrained")?);
    let rivals = remembered(&folder.join(format!("{case}.json")), || Ok(rivals(registry, arena)))?;
    let best = |takes: &dyn Fn(Family) -> bool| {
        let taken =
            rivals.iter().filter(|(name, _)| registry.method(name).is_ok_and(|m| takes(m.family)));
        taken.map(|(_, rival)| rival.loss).fold(f64::INFINITY, f64::min)
    };
    let is_untuned =
        |method: &&Method| method.step_size == StepSize::Automatic && runs_on(arena, method);
    let untuned = registry.methods().iter().filter(is_untuned).map(|method| {
        median_loss(arena, method, &method.complete(Settings::default(), arena.batches_per_epoch()))
    });
    let mut losses = vec![
        (
            "one batch a step".to_owned(),
            best(&|f| !matches!(f, Family::VarianceReduced | Family::FullGradient)),
        ),
        ("all tuned".to_owned(), best(&|_| true)),
        ("untuned".to_owned(), untuned.fold(f64::INFINITY, f64::min)),
    ];
    losses.extend(
        others
            .iter()
            .map(|(name, settings)| (name.clone(), median_loss(arena, pretrained, settings))),
    );
    let ours = median_loss(arena, pretrained, &Settings::default());
    // A loss that is d below a best-found reference shows that the optimum is lower: say by 2d.
    let lowest = losses.iter().map(|(_, loss)| *loss).fold(ours, f64::min);
    let optimum = arena.reference.loss.min(2.0 * lowest - arena.reference.loss);
    let gap = |loss: f64| (loss - optimum).max(10.0 * arena.reference.floor());
    let mut ratios =
        Vec::from_iter(losses.into_iter().map(|(name, loss)| (name, gap(ours) / gap(loss))));

    let seconds =
        |method, settings: &Settings| median(SEEDS.map(|seed| arena.time(method, settings, seed)));
    let (ours, rsgd) = (seconds(pretrained, &Settings::default()), &rivals["rsgd"]);
    let theirs = seconds(registry.method("rsgd")?, &rsgd.settings);
    let tuning = rsgd.tuning_seconds / arena.tasks.len() as f64;
    ratios.extend([
        ("time of a run".into(), ours / theirs),
        ("time to an answer".into(), ours / (tuning + theirs)),
    ]);
    Ok(ratios)
}

fn summarize(title: &str, rows: &[&Ratios]) {
    println!("\n{title}: {} cases", rows.len());
    for (column, (name, _)) in rows.first().into_iter().flat_map(|row| row.iter().enumerate()) {
        let ratios = || rows.iter().map(|row| row[column].1);
        let (as_good, far) =
            (ratios().filter(|&r| r <= 1.0).count(), ratios().filter(|&r| r > 10.0).count());
        let (median, worst) = (median(ratios()), ratios().fold(0.0, f64::max));
        println!(
            "  {name:<20} median {median:.3}, as good in {as_good}, over 10 in {far}, at worst {worst:.3}"
        );
    }
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [folder, set, weights @ ..] = &arguments[..] else {
        return Err(Error::input("usage: pretrained FOLDER SET [WEIGHTS.h5]…"));
    };
    let (registry, folder) = (Registry::default(), PathBuf::from(folder));
    std::fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
    if set == "robustness" {
        return robustness::run(&registry, &|case| arena(&registry, case, &folder));
    }
    let read =
        |path: &String| Ok((path.clone(), FamilyCheckpoint::read(Path::new(path))?.settings()));
    let others = weights.iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    for case in cases::of_set(set)? {
        let ratios = measure(&registry, &case, &folder, &others)?;
        println!(
            "{:<56}{}",
            case.to_string(),
            String::from_iter(ratios.iter().map(|(_, r)| format!(" {r:9.2e}")))
        );
        rows.push((case, ratios));
    }
    summarize(set, &Vec::from_iter(rows.iter().map(|(_, ratios)| ratios)));
    let new_kinds = rows.iter().filter(|(case, _)| !case.is_of_a_trained_kind());
    summarize(
        "kinds of task that training never saw",
        &Vec::from_iter(new_kinds.map(|(_, ratios)| ratios)),
    );
    Ok(())
}
