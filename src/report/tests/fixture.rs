//! Made-up results with the shape of real ones.

use crate::bench::rows::{
    Case, CurveRow, DiagnosticRow, Division, Results, RunRow, SensitivityRow, Status, SummaryRow,
    TrainingRow, TrialRow,
};
use crate::report::{Part, Report};
use tempfile::TempDir;

pub const OPTIMIZERS: [&str; 17] = [
    "rsgd", "rsgdm", "rsvrg", "rsrg", "rsrg+", "rasa", "rasa-l", "rasa-r", "radam", "ramsgrad",
    "rdog", "muon", "landing", "rgd", "rcg", "rlbfgs", "rmo",
];

/// A name with every character that one of the formats gives a meaning to.
pub const AWKWARD: &str = "=<b>&_|\"x\",\n$5%#{~^\\}/../*";

/// The gap of a seed that diverged.
pub const DIVERGED: f64 = f64::INFINITY;

const REFERENCE: f64 = 1.125;
const TARGET: f64 = 0.01125;
const POINTS: u64 = 25;

pub fn case(dataset: &str) -> Case {
    Case {
        task: "clustering".into(),
        dataset: dataset.into(),
        budget: "10 epochs".into(),
        batch_size: Some(128),
        ..Case::default()
    }
}

/// One case, from the final gap of each optimizer's seeds. Later optimizers are slower.
pub fn results(gaps: &[(&str, &[f64])]) -> Results {
    let mut results = Results::default();
    for (index, (optimizer, gaps)) in gaps.iter().enumerate() {
        add(&mut results, &case("textures"), optimizer, gaps, 1e-3 * (index + 1) as f64);
    }
    results
}

/// Every built-in optimizer on each data set, with rows in every file.
pub fn full(datasets: &[&str]) -> Results {
    let mut results = Results::default();
    for (shift, dataset) in datasets.iter().enumerate() {
        let case = case(dataset);
        for (index, optimizer) in OPTIMIZERS.into_iter().enumerate() {
            let gap = 0.1f64.powf(1.0 + 0.5 * ((7 * index + 3 * shift) % 17) as f64);
            let gaps = match optimizer {
                "rcg" => [0.0, -2e-16, 0.0, 2e-16, 0.0],
                "muon" => [gap, DIVERGED, 2.0 * gap, DIVERGED, DIVERGED],
                _ => [1.0, 0.6, 1.4, 0.8, 2.1].map(|factor| factor * gap),
            };
            add(
                &mut results,
                &case,
                optimizer,
                &gaps,
                1e-3 * (1 + (5 * index + shift) % 13) as f64,
            );
            results.tuning.extend((0..32).map(|number| trial(&case, optimizer, gap, number)));
            results.sensitivity.extend((0..21).map(|run| varied(&case, optimizer, gap, run)));
            results.diagnostics.extend((1..=20).map(|step| diagnostic(&case, index, step)));
        }
        results.training.extend((0..60).map(|step| meta_step(&case, step)));
        let learned = results.summary.last_mut().unwrap();
        (learned.training_s, learned.training_epochs) = (Some(2.5), Some(4200.0));
        learned.division = Some(Division::Trained);
    }
    results
}

/// A new folder with the CSV files of `results`.
pub fn written(results: &Results) -> TempDir {
    let dir = TempDir::new().unwrap();
    crate::report::csv::write(dir.path(), results).unwrap();
    dir
}

/// Adds an optimizer's summary, runs and curves.
pub fn add(results: &mut Results, case: &Case, optimizer: &str, gaps: &[f64], wall_s: f64) {
    let runs: Vec<_> = (0..)
        .zip(gaps)
        .map(|(seed, &gap)| {
            let wall_s = wall_s * (1.0 + 0.01 * seed as f64);
            let finished = Some(gap).filter(|gap| gap.is_finite());
            let run = RunRow {
                case: case.clone(),
                optimizer: optimizer.into(),
                seed,
                status: if finished.is_some() { Status::Ok } else { Status::Diverged },
                train_loss: finished.map(|gap| REFERENCE + gap),
                gap: finished,
                wall_s: Some(wall_s),
                time_to_target_s: (gap < TARGET).then_some(wall_s / 2.0),
                epochs_to_target: (gap < TARGET).then_some(2500.0 * wall_s),
                cpu: "Zen 5".into(),
                ..RunRow::default()
            };
            results.curves.extend(curve(&run));
            run
        })
        .collect();
    results.summary.push(summary(&runs, wall_s));
    results.runs.extend(runs);
}

fn summary(runs: &[RunRow], wall_s: f64) -> SummaryRow {
    let mut gaps: Vec<f64> = runs.iter().filter_map(|run| run.gap).collect();
    gaps.sort_by(f64::total_cmp);
    let gap = gaps.get(runs.len() / 2).copied();
    SummaryRow {
        case: runs[0].case.clone(),
        optimizer: runs[0].optimizer.clone(),
        status: if gaps.len() == runs.len() { Status::Ok } else { Status::Diverged },
        seeds: runs.len(),
        diverged: runs.len() - gaps.len(),
        hyperparameters: "lr=0.31 schedule=linear".into(),
        steps: Some(250.0),
        epochs: Some(10.0),
        train_loss: gap.map(|gap| REFERENCE + gap),
        train_loss_min: gaps.first().map(|gap| REFERENCE + gap),
        train_loss_max: gaps.last().map(|gap| REFERENCE + gap),
        test_loss: gap.map(|gap| 1.15 + gap),
        reference_loss: Some(REFERENCE),
        reference_kind: "exact".into(),
        gap,
        gap_floor: Some(1e-14),
        target_gap: Some(TARGET),
        accuracy: gap.map(|gap| 0.75 - gap / 10.0),
        wall_s: Some(wall_s),
        wall_s_min: Some(0.97 * wall_s),
        wall_s_max: Some(1.05 * wall_s),
        step_us: Some(wall_s / 250e-6),
        time_to_target_s: gap.filter(|&gap| gap < TARGET).map(|_| wall_s / 2.0),
        peak_bytes: Some((2e7 * wall_s) as u64),
        epochs_to_target: gap.filter(|&gap| gap < TARGET).map(|_| 2500.0 * wall_s),
        tuning_s: Some(32.0 * wall_s),
        tuning_epochs: Some(320.0),
        tuned_for: "gap".into(),
        division: Some(Division::Tuned),
        family: family(&runs[0].optimizer).into(),
        ..SummaryRow::default()
    }
}

/// A fall from a gap of 3 to the run's own, or a short rise that ends in NaN.
fn curve(run: &RunRow) -> impl Iterator<Item = CurveRow> {
    let last = if run.gap.is_some() { POINTS - 1 } else { 6 + run.seed };
    (0..=last).map(move |point| {
        let progress = point as f64 / (POINTS - 1) as f64;
        let gap = match run.gap {
            Some(gap) if point == last => gap,
            // Each seed takes its own way down.
            Some(gap) => {
                3.0 * (gap.max(1e-20) / 3.0).powf(progress.powf(0.6 + 0.01 * run.seed as f64))
            }
            None if point == last => f64::NAN,
            None => 3.0 * 10f64.powi((point * point) as i32),
        };
        CurveRow {
            case: run.case.clone(),
            optimizer: run.optimizer.clone(),
            seed: run.seed,
            step: 10 * point,
            epochs: 10.0 * progress,
            wall_s: run.wall_s.unwrap() * progress,
            train_loss: REFERENCE + gap,
            gap: Some(gap),
            gradient_norm: Some(gap.sqrt()),
            ..CurveRow::default()
        }
    })
}

fn trial(case: &Case, optimizer: &str, gap: f64, trial: usize) -> TrialRow {
    let decades = (trial as f64 - 20.0) / 6.0;
    TrialRow {
        case: case.clone(),
        optimizer: optimizer.into(),
        trial,
        lr: (optimizer != "rlbfgs").then_some(10f64.powf(decades)),
        hyperparameters: "schedule=linear".into(),
        score: (trial < 28).then_some(gap.powf(1.0 / (1.0 + decades * decades))),
        chosen: trial == 20,
    }
}

fn meta_step(case: &Case, meta_step: usize) -> TrainingRow {
    let step = meta_step as f64;
    TrainingRow {
        case: case.clone(),
        optimizer: "rmo".into(),
        meta_step,
        stage: if meta_step < 20 { "search" } else { "implicit" }.into(),
        meta_loss: (meta_step != 30).then_some(0.3 * step.sin() - step.sqrt()),
        meta_gradient_norm: (meta_step >= 20).then_some((1.5 + step.cos()) / step),
        validation: meta_step.is_multiple_of(5).then_some(0.5 - step.sqrt()),
        wall_s: 0.04 * step,
        peak_bytes: 1 << 20,
    }
}

fn diagnostic(case: &Case, index: usize, step: u64) -> DiagnosticRow {
    let decay = 1.0 / (1.0 + 0.02 * (index as u64 + 1) as f64 * step as f64);
    DiagnosticRow {
        case: case.clone(),
        optimizer: OPTIMIZERS[index].into(),
        seed: 0,
        step,
        step_size: decay,
        direction_norm: decay.powi(3),
        cosine: Some(decay),
        subspace_distance: None,
    }
}

fn family(optimizer: &str) -> &'static str {
    match OPTIMIZERS.iter().position(|name| *name == optimizer) {
        Some(0..=1 | 11..=12) => "sgd",
        Some(2..=4) => "variance-reduced",
        Some(5..=10) => "adaptive",
        Some(13..=15) => "full-gradient",
        Some(_) => "learned",
        None => "",
    }
}

/// Three seeds at each of seven step sizes, of which the largest diverges.
fn varied(case: &Case, optimizer: &str, gap: f64, run: u64) -> SensitivityRow {
    let doublings = (run / 3) as i32 - 3;
    SensitivityRow {
        case: case.clone(),
        optimizer: optimizer.into(),
        lr: 0.31 * 2f64.powi(doublings),
        seed: run % 3,
        gap: (doublings < 3).then_some(gap * (1 + run % 3) as f64 * 3f64.powi(doublings.abs())),
    }
}

/// The cells of the first Markdown table of a `part` under `heading`, from the top.
pub fn column(results: &Results, part: Part, heading: &str) -> Vec<String> {
    let markdown = Report::new(results).markdown_parts(&[part]);
    let lines = markdown.lines().skip_while(|line| !line.starts_with('|'));
    let lines = lines.take_while(|line| line.starts_with('|'));
    let rows: Vec<Vec<_>> = lines.map(|line| line.split('|').map(str::trim).collect()).collect();
    let Some(index) = rows[0].iter().position(|&cell| cell == heading) else { return Vec::new() };
    rows[2..].iter().map(|row| row[index].to_owned()).collect()
}

#[track_caller]
pub fn assert_says(results: &Results, sentence: &str) {
    let markdown = Report::new(results).to_markdown();
    assert!(markdown.contains(sentence), "{markdown}");
}
