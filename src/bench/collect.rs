//! From the stored pieces of a folder to its rows.

use super::prepare::{Prepared, checkpoint_path};
use super::rows::{Results, Status, SummaryRow, TrialRow};
use super::runs::{StoredRun, bare_row, run_key};
use super::session::Optima;
use super::trainer::log_rows;
use super::{Entrant, Entry, Session, median, stats};
use crate::Result;
use crate::data::hdf5::Document;
use crate::optimizer::Settings;
use crate::run::Reference;
use crate::train::Checkpoint;

impl Session<'_> {
    /// Gives all rows, completes the manifest, and writes `solutions.h5` if it is wanted. A run that
    /// the folder lacks is a failed row.
    pub(crate) fn collect(&mut self) -> Result<Results> {
        let (mut results, mut manifest) = (Results::default(), self.manifest.clone());
        manifest.calibration_s.clear();
        for entry in &mut manifest.cases {
            let optima: Option<Optima> = self.store().get(&entry.problem_key);
            let (reference, first) =
                (optima.map(|optima| Reference::mean(&optima.instances)), results.runs.len());
            for index in 0..entry.entrants.len() {
                entry.entrants[index].hyperparameters =
                    self.collect_entrant(entry, &entry.entrants[index], reference, &mut results);
            }
            manifest
                .calibration_s
                .push(median(results.runs[first..].iter().filter_map(|run| run.calibration_s)));
        }
        if manifest.settings.save_solutions {
            self.solutions()?.write(&self.dir.join("solutions.h5"))?;
        }
        manifest.write(&self.dir)?;
        self.manifest = manifest;
        Ok(results)
    }

    /// Adds an entrant's rows, and gives its hyperparameters.
    fn collect_entrant(
        &self,
        entry: &Entry,
        entrant: &Entrant,
        reference: Option<Reference>,
        results: &mut Results,
    ) -> Option<Settings> {
        let (plan, store, first) = (&self.manifest.settings, self.store(), results.runs.len());
        let target = plan.target.or(reference.map(|reference| reference.target()));
        for seed in plan.seed_range() {
            let absent = |status, reason| StoredRun {
                row: bare_row(entry, entrant, seed, status, reason),
                ..StoredRun::default()
            };
            let StoredRun { mut row, mut curve, mut diagnostics } = match &entrant.skipped {
                Some(reason) => absent(Status::Skipped, reason),
                None => store
                    .get(&run_key(entrant, seed))
                    .unwrap_or_else(|| absent(Status::Failed, "it has not been run")),
            };
            let reached = curve
                .iter()
                .find(|point| point.gap.zip(target).is_some_and(|(gap, target)| gap <= target));
            row.time_to_target_s =
                reached.map(|point| point.wall_s).filter(|_| row.status == Status::Ok);
            // The key is made of the data's content, so the run may have been stored under another name.
            row.case = entry.case.clone();
            curve.iter_mut().for_each(|point| point.case = entry.case.clone());
            diagnostics.iter_mut().for_each(|step| step.case = entry.case.clone());
            results.runs.push(row);
            results.curves.extend(curve);
            results.diagnostics.extend(diagnostics);
        }
        let mut summary = SummaryRow {
            case: entry.case.clone(),
            optimizer: entrant.name.clone(),
            reference_loss: reference.map(|reference| reference.loss),
            reference_kind: reference
                .map_or("", |reference| if reference.exact { "exact" } else { "best-found" })
                .into(),
            gap_floor: reference.map(|reference| reference.floor()),
            target_gap: target,
            ..stats::summarize(&results.runs[first..])
        };
        let prepared: Option<Prepared> = store.get(&entrant.key);
        if let Some(Prepared { tuned, cached }) = &prepared {
            summary.hyperparameters = tuned.settings.to_string();
            if !tuned.trials.is_empty() {
                (summary.tuning_s, summary.tuning_cached) = (Some(tuned.seconds), *cached);
            }
            results.tuning.extend(tuned.trials.iter().enumerate().map(|(number, trial)| {
                TrialRow {
                    case: entry.case.clone(),
                    optimizer: entrant.name.clone(),
                    trial: number,
                    lr: trial.settings.get(Settings::LR),
                    hyperparameters: trial.settings.to_string(),
                    score: trial.score,
                    chosen: trial.settings == tuned.settings,
                }
            }));
            if let Ok(checkpoint) = Checkpoint::read(&checkpoint_path(&self.dir, entrant)) {
                summary.hyperparameters = checkpoint.description();
                (summary.training_s, summary.training_epochs) =
                    (Some(checkpoint.seconds), Some(checkpoint.epochs));
                (summary.tuning_s, summary.tuning_cached) =
                    (checkpoint.tuning_seconds, *cached && checkpoint.tuning_seconds.is_some());
                summary.training_cached = *cached;
                summary.training_peak_bytes = checkpoint
                    .log
                    .iter()
                    .map(|entry| entry.peak_bytes)
                    .max()
                    .filter(|&bytes| bytes > 0);
                results.training.extend(log_rows(&entry.case, &entrant.name, &checkpoint));
            }
        }
        results.summary.push(summary);
        prepared.map(|prepared| prepared.tuned.settings)
    }

    /// Every stored solution, at `/TASK/DATASET/OPTIMIZER/SEED`.
    fn solutions(&self) -> Result<Document> {
        let (mut all, cases) = (Document::default(), &self.manifest.cases);
        all.attributes.insert("format_version".into(), super::manifest::VERSION.to_string());
        for entry in cases {
            let twins = cases
                .iter()
                .map(|other| &other.case)
                .filter(|other| other.dataset == entry.case.dataset);
            let group = [vec![entry.case.dataset.clone()], entry.case.distinctions(twins)]
                .concat()
                .join(" ");
            for (entrant, seed) in entry
                .runners()
                .flat_map(|e| self.manifest.settings.seed_range().map(move |seed| (e, seed)))
            {
                let path = self.store().path(&run_key(entrant, seed), "h5");
                if path.exists() {
                    let name = format!("{}/{group}/{}/{seed}", entry.case.task, entrant.name);
                    all.arrays.extend(
                        Document::read(&path)?
                            .arrays
                            .into_values()
                            .map(|array| (name.clone(), array)),
                    );
                }
            }
        }
        Ok(all)
    }
}
