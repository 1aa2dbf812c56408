//! The store of a folder of format version 1, read as one of today's. It is never written.

use serde::Serialize;
use serde_json::Value;

use super::disk::Disk;
use crate::bench::records::{Prepared, YARDSTICK, Yardstick};
use crate::bench::rows::{Division, SummaryRow, TrialRow};
use crate::bench::{Archive, Piece, PieceKind, trainer};
use crate::optimizer::Settings;
use crate::{Error, Result};

pub struct Version1(pub Disk);

impl Version1 {
    fn value(&self, key: &str) -> Option<Value> {
        let bytes = std::fs::read(self.0.path(PieceKind::Record, key)).ok()?;
        Some(serde_json::from_slice::<Value>(&bytes).ok()?.get_mut("value")?.take())
    }

    /// The figures as that version derived them, so that the rows are those that it would have written.
    fn yardstick(&self, problem_key: &str) -> Option<Yardstick> {
        let optima = self.value(problem_key)?;
        let optima = optima["instances"].as_array()?;
        let mean = |name| {
            Some(
                optima.iter().map(|optimum| optimum[name].as_f64()).sum::<Option<f64>>()?
                    / optima.len() as f64,
            )
        };
        let (loss, initial_gap) = (mean("loss")?, mean("initial_gap")?);
        Some(Yardstick {
            loss: Some(loss),
            is_provisional: false,
            kind: if optima.iter().all(|optimum| optimum["exact"] == true) {
                "exact"
            } else {
                "best-found"
            }
            .into(),
            floor: Some((1e-13 * loss.abs().max(0.1 * initial_gap)).max(f64::MIN_POSITIVE)),
            target: Some(0.01 * loss.abs().max(1e-3 * initial_gap)),
        })
    }

    fn prepared(&self, key: &str, value: &Value) -> Option<Prepared> {
        let (tuned, cached) = (&value["tuned"], value["cached"] == true);
        if let Some(Piece::Checkpoint(checkpoint)) = self.0.get(PieceKind::Checkpoint, key) {
            return Some(trainer::prepared(&checkpoint, cached));
        }
        let settings_of =
            |value: &Value| serde_json::from_value::<Settings>(value["settings"].clone()).ok();
        let settings = settings_of(tuned)?;
        let row = |(number, trial): (usize, &Value)| {
            let tried = settings_of(trial)?;
            Some(TrialRow {
                trial: number,
                lr: tried.get(Settings::LR),
                hyperparameters: tried.to_string(),
                score: trial["score"].as_f64(),
                chosen: tried == settings,
                ..TrialRow::default()
            })
        };
        let trials: Vec<TrialRow> =
            tuned["trials"].as_array()?.iter().enumerate().map(row).collect::<Option<_>>()?;
        let was_tuned = !trials.is_empty();
        let summary = SummaryRow {
            hyperparameters: settings.to_string(),
            tuning_s: tuned["seconds"].as_f64().filter(|_| was_tuned),
            tuning_epochs: tuned["epochs"].as_f64().filter(|_| was_tuned),
            tuning_cached: cached && was_tuned,
            division: Some(if was_tuned { Division::Tuned } else { Division::Untuned }),
            ..SummaryRow::default()
        };
        Some(Prepared { settings, summary, trials, ..Prepared::default() })
    }
}

fn record(value: impl Serialize) -> Option<Piece> {
    serde_json::to_string(&value).ok().map(Piece::Record)
}

impl Archive for Version1 {
    fn get(&self, kind: PieceKind, key: &str) -> Option<Piece> {
        if kind == PieceKind::Checkpoint {
            return self.0.get(kind, key);
        }
        if let Some(problem_key) = key.strip_suffix(YARDSTICK) {
            return record(self.yardstick(problem_key)?);
        }
        match self.value(key)? {
            value if value.get("tuned").is_some() => record(self.prepared(key, &value)?),
            run => record(run),
        }
    }

    fn put(&self, _key: &str, _piece: Piece) -> Result<()> {
        Err(Error::Failed("a folder of format version 1 is only read".into()))
    }
}
