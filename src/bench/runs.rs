//! The timed runs: one at a time, interleaved across optimizers, each archived as it finishes.

use super::context::Context;
use super::machine::{CPU, HOST, calibrate};
use super::manifest::{Entrant, Entry};
use super::monitor::Phase;
use super::records::{self, Prepared, Ready, StoredRun, bare_run, run_key, solution_key};
use super::rows::{CurveRow, DiagnosticRow, RunRow, Status};
use super::solutions::StoredSolution;
use super::timing::{self, Timing};
use crate::optimizer::Budget;
use crate::run::{Arena, Diagnostic, Evaluation, Measured, Reference};
use crate::{Result, guarded};

/// Does the runs of some entrants and seeds that the archive lacks.
pub fn measure(
    context: &Context,
    entry: &Entry,
    arena: &Arena,
    ready: &[(&Entrant, Ready)],
    seeds: &[u64],
) -> Result<()> {
    let (plan, mut due) = (context.plan(), Vec::new());
    for (entrant, ready) in ready {
        let missing = records::missing_seeds(&*context.archive, plan, entrant, seeds);
        missing.first().inspect(|_| timing::warm_up(arena, ready));
        due.extend(missing.into_iter().map(|seed| (*entrant, ready, seed)));
    }
    due.sort_by_key(|(_, _, seed)| *seed);
    // Under a budget in seconds the time is fixed, and it is the result that varies.
    let repeats = if is_on_the_clock(arena) { 1 } else { plan.repeats };
    let runs = Vec::from_iter(due.iter().map(|&(_, ready, seed)| (ready, seed)));
    let timings = timing::repeat(arena, &runs, repeats, &context.monitor)?;

    let progress = context.monitor.begin(Phase::Running, entry.title(), due.len().max(1));
    for (index, (&(entrant, ready, seed), fastest)) in due.iter().zip(timings).enumerate() {
        let subject = format!("{}: {}, seed {seed}", entry.title(), entrant.name);
        progress.report(&subject, index as f64 / due.len() as f64)?;
        let outcome = guarded(|| run(context, arena, entrant, ready, seed, fastest));
        let mut run =
            outcome.unwrap_or_else(|cause| Ok(bare_run(entrant, seed, Status::Failed, &cause)))?;
        (run.row.host, run.row.cpu) = (HOST.clone(), CPU.clone());
        if let Ready::Optimizer(_, settings) = ready {
            // Weights are not kept with each run.
            let prepared =
                || context.archive.record(&entrant.key).map(|prepared: Prepared| prepared.settings);
            run.settings = prepared().unwrap_or_else(|| settings.clone());
        }
        context.keep_record(&run_key(entrant, seed), &run)?;
    }
    Ok(())
}

fn is_on_the_clock(arena: &Arena) -> bool {
    matches!(arena.workload.budget, Budget::Seconds(_))
}

fn run(
    context: &Context,
    arena: &Arena,
    entrant: &Entrant,
    ready: &Ready,
    seed: u64,
    fastest: Timing,
) -> Result<StoredRun> {
    let bare = |status, reason: &str| bare_run(entrant, seed, status, reason);
    let (measured, calibration) = match ready {
        Ready::Failed(cause) => return Ok(bare(Status::Failed, cause)),
        Ready::Direct => calibrated(|| arena.measure_direct(seed)),
        Ready::Optimizer(method, settings) => {
            match method.shortfall(settings, arena.workload, arena.task().sampling()) {
                // Settings from another case may need more than this one's budget.
                Some(reason) => return Ok(bare(Status::Skipped, &reason)),
                None => calibrated(|| arena.measure(method, settings, seed)),
            }
        }
    };
    if measured.too_short {
        return Ok(bare(Status::Skipped, "the budget is too small for one step"));
    }
    let seconds = measured.curve.last().map_or(0.0, |end| end.stamp.seconds);
    let timing = match is_on_the_clock(arena) {
        true => Timing { seconds, calibration, runs: arena.tasks.len() },
        false => Timing::after(arena, ready, seed, seconds, calibration).min(fastest),
    };
    let (plan, mut run) =
        (context.plan(), rows(bare(Status::Ok, "").row, &arena.reference, &measured, timing));
    if let Ready::Optimizer(method, settings) = ready
        && plan.diagnostics
        && seed == plan.seed
    {
        let steps = arena.runs(method, settings, seed).take(1).flat_map(|run| run.diagnose());
        let finite = steps.filter(|step| (step.step_size + step.direction_norm).is_finite());
        let row = |Diagnostic { step, step_size, direction_norm, cosine, subspace_distance }| {
            DiagnosticRow {
                seed,
                step,
                step_size,
                direction_norm,
                cosine,
                subspace_distance,
                ..DiagnosticRow::default()
            }
        };
        run.diagnostics.extend(finite.map(row));
    }
    if plan.save_solutions {
        context
            .keep_record(&solution_key(entrant, seed), &StoredSolution::new(&measured.solutions))?;
    }
    Ok(run)
}

/// What `work` gives, and the seconds of the calibration just before it.
fn calibrated<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let before = calibrate();
    (work(), before)
}

/// The rows of a run, without its case and its gaps.
fn rows(mut row: RunRow, reference: &Reference, measured: &Measured, timing: Timing) -> StoredRun {
    let finite = |value: f64| value.is_finite().then_some(value);
    let Evaluation { stamp, train_loss, gradient_norm, scores } =
        measured.curve.last().cloned().unwrap_or_default();
    // The curve is on the clock of the fastest timing.
    let pace = finite(timing.seconds / stamp.seconds).unwrap_or(1.0);
    let point = |evaluation: &Evaluation| CurveRow {
        seed: row.seed,
        step: evaluation.stamp.steps.round() as u64,
        epochs: evaluation.stamp.epochs,
        wall_s: evaluation.stamp.seconds * pace,
        train_loss: evaluation.train_loss,
        test_loss: evaluation.scores.test_loss.and_then(finite),
        accuracy: evaluation.scores.accuracy,
        gradient_norm: finite(evaluation.gradient_norm),
        ..CurveRow::default()
    };
    let curve = measured
        .curve
        .iter()
        .filter(|evaluation| evaluation.train_loss.is_finite())
        .map(point)
        .collect();
    (row.steps, row.epochs) = (Some(stamp.steps.round() as u64), Some(stamp.epochs));
    (row.wall_s, row.timed_runs) = (Some(stamp.seconds * pace), Some(timing.runs as u64));
    (row.calibration_s, row.peak_bytes) = (Some(timing.calibration), measured.peak_bytes);
    row.oracle_s = measured.oracle_share.map(|share| share * stamp.seconds * pace);
    row.stop = measured.stop.to_string();
    if reference.is_diverged(train_loss) {
        row.status = Status::Diverged;
        row.reason = finite(train_loss).map_or("the loss is not finite".into(), |loss| {
            format!("the loss blew up to {loss:.1e}")
        });
    } else {
        (row.train_loss, row.gradient_norm) = (Some(train_loss), finite(gradient_norm));
        (row.test_loss, row.accuracy) = (scores.test_loss.and_then(finite), scores.accuracy);
        row.infeasibility = finite(measured.infeasibility);
        row.metrics = scores
            .metrics
            .iter()
            .filter_map(|(name, value)| Some((name.to_string(), finite(*value)?)))
            .collect();
    }
    StoredRun { row, curve, ..StoredRun::default() }
}
