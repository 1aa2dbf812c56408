//! The rows of one case, ranked.

use std::collections::{BTreeSet, HashMap};

use super::number::{self, Unit};
use crate::bench::rows::{
    Case, CurveRow, DiagnosticRow, Results, RunRow, Status, SummaryRow, TrainingRow, TrialRow,
};

/// Everything measured on one [`Case`].
pub struct Comparison<'a> {
    pub case: &'a Case,
    /// A row for each optimizer, best first. Never empty.
    pub ranking: Vec<&'a SummaryRow>,
    runs: Vec<&'a RunRow>,
    pub curves: Vec<&'a CurveRow>,
    pub trials: Vec<&'a TrialRow>,
    pub training: Vec<&'a TrainingRow>,
    pub diagnostics: Vec<&'a DiagnosticRow>,
    /// The processors that the runs were timed on.
    pub cpus: BTreeSet<&'a str>,
    /// Gaps of no greater magnitude than this are rounding error.
    pub floor: f64,
}

impl<'a> Comparison<'a> {
    /// Splits `results` by case, in the order of the summary.
    pub fn all(results: &'a Results) -> Vec<Self> {
        let mut summary = group(&results.summary, |row| &row.case);
        let mut runs = group(&results.runs, |row| &row.case);
        let mut curves = group(&results.curves, |row| &row.case);
        let mut trials = group(&results.tuning, |row| &row.case);
        let mut training = group(&results.training, |row| &row.case);
        let mut diagnostics = group(&results.diagnostics, |row| &row.case);
        let comparison = |first: &'a SummaryRow| {
            let case = &first.case;
            let ranking = summary.remove(case)?;
            let runs = runs.remove(case).unwrap_or_default();
            let timed = runs.iter().filter(|run| run.wall_s.is_some() && !run.cpu.is_empty());
            let mut comparison = Self {
                case,
                cpus: timed.map(|run| run.cpu.as_str()).collect(),
                floor: ranking.iter().filter_map(|row| row.gap_floor).fold(0.0, f64::max),
                ranking,
                runs,
                curves: curves.remove(case).unwrap_or_default(),
                trials: trials.remove(case).unwrap_or_default(),
                training: training.remove(case).unwrap_or_default(),
                diagnostics: diagnostics.remove(case).unwrap_or_default(),
            };
            comparison.rank();
            Some(comparison)
        };
        results.summary.iter().filter_map(comparison).collect()
    }

    /// Orders by status, then by median gap, then by time to the target.
    fn rank(&mut self) {
        let mut ranking = std::mem::take(&mut self.ranking);
        let standing = |row: &SummaryRow| match row.status {
            Status::Ok => (0, 0),
            Status::Diverged => (1, row.diverged),
            Status::Failed => (2, 0),
            Status::Skipped => (3, 0),
        };
        let time = |row: &SummaryRow| {
            row.time_to_target_s.filter(|_| self.same_hardware()).unwrap_or(f64::INFINITY)
        };
        ranking.sort_by(|a, b| {
            (standing(a).cmp(&standing(b)))
                .then(self.score(a.gap).total_cmp(&self.score(b.gap)))
                .then(time(a).total_cmp(&time(b)))
        });
        self.ranking = ranking;
    }

    /// A gap as it is ranked: rounding error is zero, and no gap at all is the worst.
    pub fn score(&self, gap: Option<f64>) -> f64 {
        match gap {
            Some(gap) if gap.abs() <= self.floor => 0.0,
            Some(gap) if gap.is_finite() => gap,
            _ => f64::INFINITY,
        }
    }

    /// A gap for a logarithm or a ratio: no less than rounding error. NaN stays NaN.
    pub fn floored(&self, gap: f64) -> f64 {
        let floor = if self.floor > 0.0 { self.floor } else { f64::EPSILON };
        if gap < floor { floor } else { gap }
    }

    /// The gap that the time to the target waits for.
    pub fn target(&self) -> Option<f64> {
        self.ranking.iter().find_map(|row| row.target_gap)
    }

    /// The optimizers' names, best first.
    pub fn optimizers(&self) -> impl Iterator<Item = &'a str> {
        self.ranking.iter().map(|row| row.optimizer.as_str())
    }

    /// The seeds of one optimizer.
    pub fn runs_of(&self, optimizer: &str) -> impl Iterator<Item = &'a RunRow> {
        self.runs.iter().copied().filter(move |run| run.optimizer == optimizer)
    }

    /// Whether timings may be set against each other.
    pub fn same_hardware(&self) -> bool {
        self.cpus.len() <= 1
    }

    /// The unit of the runs' times, in the table and the plots alike.
    pub fn time_unit(&self) -> Unit {
        Unit::of_time(self.ranking.iter().filter_map(|row| row.wall_s))
    }

    /// The unit of their memory.
    pub fn memory_unit(&self) -> Unit {
        Unit::of_memory(self.ranking.iter().filter_map(|row| peak_bytes(row)))
    }

    /// The task, the data set and the variant.
    pub fn name(&self) -> String {
        let Case { task, dataset, variant, .. } = self.case;
        let on = if dataset.is_empty() { String::new() } else { format!(" on {dataset}") };
        let with = if variant.is_empty() { String::new() } else { format!(" ({variant})") };
        format!("{task}{on}{with}")
    }

    /// The name, then the budget, batch, rank and seeds.
    pub fn title(&self) -> String {
        let seeds = self.ranking.iter().map(|row| row.seeds).max().unwrap_or(0);
        let mut settings = vec![self.case.budget.clone()];
        settings.extend(self.case.batch_size.map(|size| format!("batch {size}")));
        settings.extend(self.case.rank.map(|rank| format!("rank {rank}")));
        settings.push(number::count(seeds, "seed"));
        format!("{}: {}", self.name(), settings.join(", "))
    }
}

/// The gap of a row's best seed.
pub fn best_gap(row: &SummaryRow) -> Option<f64> {
    Some(row.train_loss_min? - row.reference_loss?)
}

/// The gap of a row's worst seed, if every seed finished.
pub fn worst_gap(row: &SummaryRow) -> Option<f64> {
    Some(row.train_loss_max.filter(|_| row.status == Status::Ok)? - row.reference_loss?)
}

/// A row's peak memory.
pub fn peak_bytes(row: &SummaryRow) -> Option<f64> {
    row.peak_bytes.map(|bytes| bytes as f64)
}

fn group<Row>(rows: &[Row], case: fn(&Row) -> &Case) -> HashMap<&Case, Vec<&Row>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for row in rows {
        groups.entry(case(row)).or_default().push(row);
    }
    groups
}
