//! From the pieces in an archive to rows. It needs neither the tasks nor the optimizers.

use super::archive::Archive;
use super::manifest::{Entrant, Entry, Manifest};
use super::plan::Plan;
use super::records::{
    Prepared, StoredRun, StoredSensitivity, Yardstick, bare_run, run_key, sensitivity_key,
    yardstick_key,
};
use super::rows::{
    CurveRow, DiagnosticRow, Results, RunRow, SensitivityRow, Status, SummaryRow, TrainingRow,
    TrialRow,
};
use super::stats;

/// What becomes of a run that the archive lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    /// It is a failed row.
    Fails,
    /// It is left out, unless its optimizer has no run at all. So is a case without runs.
    LeftOut,
}

/// All the rows. It also notes the hyperparameters and the calibration in the manifest.
pub fn rows(manifest: &mut Manifest, archive: &dyn Archive, missing: Missing) -> Results {
    let (plan, mut results) = (&manifest.settings, Results::default());
    manifest.calibration_s.clear();
    for entry in &mut manifest.cases {
        let stored = |entrant: &Entrant| {
            let run = |seed| {
                (
                    seed,
                    entrant
                        .skipped
                        .is_none()
                        .then(|| archive.record(&run_key(entrant, seed)))
                        .flatten(),
                )
            };
            Vec::from_iter(plan.seed_range().map(run))
        };
        let runs: Vec<Vec<(u64, Option<StoredRun>)>> = entry.entrants.iter().map(stored).collect();
        let finished = || runs.iter().flatten().filter_map(|(_, run)| run.as_ref());
        manifest
            .calibration_s
            .push(stats::median(finished().filter_map(|run| run.row.calibration_s)));
        if missing == Missing::LeftOut && finished().next().is_none() {
            continue;
        }
        let mut yardstick: Yardstick = archive.record(&yardstick_key(entry)).unwrap_or_default();
        if yardstick.is_provisional {
            yardstick.loss = finished()
                .filter_map(|run| run.row.train_loss)
                .chain(yardstick.loss)
                .reduce(f64::min);
        }
        let collector = Collector { plan, archive, entry, yardstick, missing };
        let pairs = entry.entrants.iter().zip(runs);
        let prepared =
            Vec::from_iter(pairs.map(|(entrant, runs)| collector.add(entrant, runs, &mut results)));
        entry
            .entrants
            .iter_mut()
            .zip(prepared)
            .for_each(|(entrant, settings)| entrant.hyperparameters = settings);
    }
    results
}

/// Collects the rows of one case. Keys are made of content, so a piece may have been archived under
/// other names, and gets its case and its optimizer here.
struct Collector<'a> {
    plan: &'a Plan,
    archive: &'a dyn Archive,
    entry: &'a Entry,
    yardstick: Yardstick,
    missing: Missing,
}

impl Collector<'_> {
    fn gap(&self, loss: Option<f64>) -> Option<f64> {
        Some(loss? - self.yardstick.loss?)
    }

    fn target(&self) -> Option<f64> {
        self.plan.target.or(self.yardstick.target)
    }

    /// Adds an entrant's rows, and gives its hyperparameters.
    fn add(
        &self,
        entrant: &Entrant,
        runs: Vec<(u64, Option<StoredRun>)>,
        results: &mut Results,
    ) -> Option<crate::optimizer::Settings> {
        let (case, optimizer) = (|| self.entry.case.clone(), || entrant.name.clone());
        let (first, has_any) = (results.runs.len(), runs.iter().any(|(_, run)| run.is_some()));
        for (seed, run) in runs {
            let run = match (run, &entrant.skipped) {
                (Some(run), _) => run,
                (None, Some(reason)) => bare_run(entrant, seed, Status::Skipped, reason),
                (None, None) if has_any && self.missing == Missing::LeftOut => continue,
                (None, None) => bare_run(entrant, seed, Status::Failed, "it has not been run"),
            };
            self.add_run(entrant, run, results);
        }
        let prepared: Option<Prepared> = self.archive.record(&entrant.key);
        let settings = prepared.as_ref().map(|prepared| prepared.settings.clone());
        let Prepared { summary, trials, training, .. } = prepared.unwrap_or_default();
        let summary = SummaryRow {
            case: case(),
            optimizer: optimizer(),
            family: entrant.family.clone(),
            language: entrant.language.clone(),
            reference_loss: self.yardstick.loss,
            reference_kind: self.yardstick.kind.clone(),
            gap_floor: self.yardstick.floor,
            target_gap: self.target(),
            ..summary
        };
        results.summary.push(stats::summarize(&results.runs[first..], summary));
        results.tuning.extend(trials.into_iter().map(|row| TrialRow {
            case: case(),
            optimizer: optimizer(),
            ..row
        }));
        results.training.extend(training.into_iter().map(|row| TrainingRow {
            case: case(),
            optimizer: optimizer(),
            ..row
        }));
        settings
    }

    fn add_run(
        &self,
        entrant: &Entrant,
        StoredRun { row, curve, diagnostics, .. }: StoredRun,
        results: &mut Results,
    ) {
        let (case, optimizer, seed) =
            (|| self.entry.case.clone(), || entrant.name.clone(), row.seed);
        let point = |point: CurveRow| CurveRow {
            case: case(),
            optimizer: optimizer(),
            gap: self.gap(Some(point.train_loss)),
            ..point
        };
        let curve = Vec::from_iter(curve.into_iter().map(point));
        let meets_target = |point: &&CurveRow| {
            point.gap.zip(self.target()).is_some_and(|(gap, target)| gap <= target)
        };
        let reached = curve.iter().find(meets_target).filter(|_| row.status == Status::Ok);
        results.runs.push(RunRow {
            case: case(),
            optimizer: optimizer(),
            gap: self.gap(row.train_loss),
            time_to_target_s: reached.map(|point| point.wall_s),
            epochs_to_target: reached.map(|point| point.epochs),
            ..row
        });
        results.curves.extend(curve);
        let step = |step| DiagnosticRow { case: case(), optimizer: optimizer(), ..step };
        results.diagnostics.extend(diagnostics.into_iter().map(step));
        if self.plan.sensitivity {
            let grid: StoredSensitivity =
                self.archive.record(&sensitivity_key(entrant, seed)).unwrap_or_default();
            let point = |(lr, loss)| SensitivityRow {
                case: case(),
                optimizer: optimizer(),
                lr,
                seed,
                gap: self.gap(loss),
            };
            results.sensitivity.extend(grid.into_iter().map(point));
        }
    }
}
