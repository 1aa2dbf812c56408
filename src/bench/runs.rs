//! The timed runs: one at a time, interleaved across optimizers, each stored as it finishes.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::machine::{CPU, HOST, calibrate};
use super::prepare::{Ready, guarded};
use super::progress::bar;
use super::rows::{CurveRow, DiagnosticRow, RunRow, Status};
use super::{Entrant, Entry, Session};
use crate::Result;
use crate::data::hdf5::{Array, Document};
use crate::linalg::Blocks;
use crate::optimizer::{Budget, Method, Settings};
use crate::run::{Arena, Diagnostic, Evaluation, Measured};

pub const TOO_SMALL: &str = "the budget is too small for one step";

/// All that is kept of one run.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredRun {
    pub row: RunRow,
    pub curve: Vec<CurveRow>,
    pub diagnostics: Vec<DiagnosticRow>,
}

pub fn run_key(entrant: &Entrant, seed: u64) -> String {
    format!("{}-{seed}", entrant.key)
}

/// A row that has only its names.
pub fn bare_row(
    entry: &Entry,
    entrant: &Entrant,
    seed: u64,
    status: Status,
    reason: &str,
) -> RunRow {
    RunRow {
        case: entry.case.clone(),
        optimizer: entrant.name.clone(),
        seed,
        status,
        reason: reason.into(),
        ..RunRow::default()
    }
}

/// What `work` gives, and the seconds of the calibration just before it.
fn calibrated<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let before = calibrate();
    (work(), before)
}

/// A run that the folder lacks, and the least times of its repeats so far.
struct Due<'a> {
    entrant: &'a Entrant,
    ready: &'a Ready,
    seed: u64,
    seconds: f64,
    calibration: f64,
}

/// Times all the runs in turn, for all but the last of `repeats`. A shared machine is slow for
/// seconds at a time, so brief runs are repeated more often, until each repeat has had a second.
fn time_again(arena: &Arena, due: &mut [Due], repeats: usize) {
    const MOST_SECONDS: usize = 10;
    let timeable = due.iter().any(|due| matches!(due.ready, Ok(Some(_))));
    if repeats == 1 || !timeable {
        return;
    }
    let (clock, span) = (Instant::now(), Duration::from_secs(repeats.min(MOST_SECONDS) as u64));
    let progress = bar("repeating", (repeats - 1) * due.len());
    for _ in (1..).take_while(|&round| round < repeats || clock.elapsed() < span) {
        for due in due.iter_mut() {
            progress.inc(1);
            let Ok(Some((method, settings))) = due.ready else { continue };
            let (seconds, calibration) =
                calibrated(|| guarded(|| arena.time(method, settings, due.seed)));
            due.seconds = due.seconds.min(seconds.unwrap_or(f64::INFINITY));
            due.calibration = due.calibration.min(calibration);
        }
    }
}

impl Session<'_> {
    fn is_done(&self, entrant: &Entrant, seed: u64) -> bool {
        self.store()
            .get(&run_key(entrant, seed))
            .is_some_and(|run: StoredRun| run.row.status != Status::Failed)
    }

    /// How many runs of a case and seed the folder lacks. A failed one counts as lacking.
    pub(crate) fn missing(&self, entry: &Entry, seed: u64) -> usize {
        entry
            .runners()
            .filter(|entrant| self.dir.as_os_str().is_empty() || !self.is_done(entrant, seed))
            .count()
    }

    pub(super) fn run_seeds(
        &self,
        entry: &Entry,
        arena: &Arena,
        ready: &[Ready],
        seeds: &[u64],
    ) -> Result<()> {
        for (method, settings) in ready.iter().flatten().flatten() {
            // A panic here comes again in the run itself, where it is recorded.
            let _ = guarded(|| warm_up(arena, method, settings));
        }
        let due_with = |&seed: &u64| {
            let runs = entry.runners().zip(ready).map(move |(entrant, ready)| Due {
                entrant,
                ready,
                seed,
                seconds: f64::INFINITY,
                calibration: f64::INFINITY,
            });
            runs.filter(|due| !self.is_done(due.entrant, due.seed))
        };
        let mut due: Vec<Due> = seeds.iter().flat_map(due_with).collect();
        // Under a budget in seconds the time is fixed, and it is the result that varies.
        if !matches!(entry.workload.budget, Budget::Seconds(_)) {
            time_again(arena, &mut due, self.manifest.settings.repeats);
        }
        let progress = bar("running", due.len());
        for due @ &Due { entrant, seed, .. } in &due {
            progress.set_message(format!(
                "{} on {}: {}, seed {seed}",
                entry.case.task, entry.case.dataset, entrant.name
            ));
            let outcome = due.ready.clone();
            let outcome =
                outcome.and_then(|ready| guarded(|| self.run_one(entry, arena, due, ready)));
            let failed = |reason: String| {
                Ok(StoredRun {
                    row: bare_row(entry, entrant, seed, Status::Failed, &reason),
                    ..StoredRun::default()
                })
            };
            let mut run = outcome.unwrap_or_else(failed)?;
            (run.row.host, run.row.cpu) = (HOST.clone(), CPU.clone());
            self.store().put(&run_key(entrant, seed), &run)?;
            progress.inc(1);
        }
        Ok(())
    }

    fn run_one(
        &self,
        entry: &Entry,
        arena: &Arena,
        due @ &Due { entrant, seed, .. }: &Due,
        ready: Option<(Method, Settings)>,
    ) -> Result<StoredRun> {
        let (measured, calibration) = calibrated(|| match &ready {
            Some((method, settings)) => arena.measure(method, settings, seed),
            None => arena.measure_direct(),
        });
        if measured.too_short {
            return Ok(StoredRun {
                row: bare_row(entry, entrant, seed, Status::Skipped, TOO_SMALL),
                ..StoredRun::default()
            });
        }
        let mut run =
            rows(bare_row(entry, entrant, seed, Status::Ok, ""), arena, &measured, due.seconds);
        run.row.calibration_s = Some(calibration.min(due.calibration));
        let plan = &self.manifest.settings;
        if let Some((method, settings)) = ready.filter(|_| plan.diagnostics && seed == plan.seed) {
            let diagnostics =
                arena.runs(&method, &settings, seed).take(1).flat_map(|run| run.diagnose());
            let finite =
                diagnostics.filter(|step| (step.step_size + step.direction_norm).is_finite());
            run.diagnostics.extend(finite.map(
                |Diagnostic { step, step_size, direction_norm, cosine, subspace_distance }| {
                    let (case, optimizer) = (entry.case.clone(), entrant.name.clone());
                    DiagnosticRow {
                        case,
                        optimizer,
                        seed,
                        step,
                        step_size,
                        direction_norm,
                        cosine,
                        subspace_distance,
                    }
                },
            ));
        }
        if plan.save_solutions {
            let mut document = Document::default();
            document.arrays.insert(
                "solution".into(),
                as_array(&Vec::from_iter(measured.solutions.iter().map(|s| s.parts[0].1.clone()))),
            );
            document.write(&self.store().path(&run_key(entrant, seed), "h5"))?;
        }
        Ok(run)
    }
}

/// A few untimed steps, which bring code and data into the caches.
fn warm_up(arena: &Arena, method: &Method, settings: &Settings) {
    const STEPS: u64 = 3;
    for run in arena.runs(method, settings, u64::MAX).take(1) {
        run.watch(|run| {
            if run.steps() < STEPS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    }
}

/// The instances' solutions as one array, without an axis for a single instance or a single block.
fn as_array(solutions: &[Blocks]) -> Array {
    let shape = solutions[0].shape();
    let leading = [solutions.len(), shape.count].into_iter().filter(|&length| length > 1);
    Array {
        shape: leading.chain([shape.rows, shape.cols]).collect(),
        values: solutions.iter().flat_map(|s| s.iter().copied()).collect(),
    }
}

fn rows(mut row: RunRow, arena: &Arena, measured: &Measured, fastest: f64) -> StoredRun {
    let finite = |value: f64| value.is_finite().then_some(value);
    let Evaluation { stamp, train_loss, scores, .. } =
        measured.curve.last().cloned().unwrap_or_default();
    // The curve is on the clock of the fastest repeat.
    let (seconds, optimum) = (stamp.seconds.min(fastest), arena.reference.loss);
    let pace = finite(seconds / stamp.seconds).unwrap_or(1.0);
    let point = |evaluation: &Evaluation| CurveRow {
        case: row.case.clone(),
        optimizer: row.optimizer.clone(),
        seed: row.seed,
        step: evaluation.stamp.steps.round() as u64,
        epochs: evaluation.stamp.epochs,
        wall_s: evaluation.stamp.seconds * pace,
        train_loss: evaluation.train_loss,
        test_loss: evaluation.scores.test_loss.and_then(finite),
        gap: Some(evaluation.train_loss - optimum),
        gradient_norm: None,
        accuracy: evaluation.scores.accuracy,
    };
    let curve = measured
        .curve
        .iter()
        .filter(|evaluation| evaluation.train_loss.is_finite())
        .map(point)
        .collect();
    (row.steps, row.epochs) = (Some(stamp.steps.round() as u64), Some(stamp.epochs));
    (row.wall_s, row.peak_bytes) = (Some(stamp.seconds * pace), measured.peak_bytes);
    if arena.reference.is_diverged(train_loss) {
        row.status = Status::Diverged;
        row.reason = finite(train_loss).map_or("the loss is not finite".into(), |loss| {
            format!("the loss blew up to {loss:.1e}")
        });
    } else {
        (row.train_loss, row.gap) = (Some(train_loss), Some(train_loss - optimum));
        (row.test_loss, row.accuracy) = (scores.test_loss.and_then(finite), scores.accuracy);
        row.infeasibility = finite(measured.infeasibility);
        row.metrics = scores
            .metrics
            .iter()
            .filter_map(|&(name, value)| Some((name.into(), finite(value)?)))
            .collect();
    }
    StoredRun { row, curve, diagnostics: Vec::new() }
}
