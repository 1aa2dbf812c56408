//! The rows of one case, ranked.

use std::collections::{BTreeSet, HashMap};

use super::number::{self, Unit};
use crate::bench::median;
use crate::bench::rows::{
    Case, CurveRow, DiagnosticRow, Results, RunRow, SensitivityRow, Status, SummaryRow, TrainingRow,
};

/// Without a reference, the optimum is taken to lie this share of the whole descent below the lowest
/// loss. That gives ratios of losses a meaning which adding a constant does not change.
const ASSUMED_REMAINDER: f64 = 0.01;

/// The rounding error of a loss, as a share of it, where no reference gives a bound.
const ROUNDING: f64 = 1e-13;

/// What the rows of a case are ranked by: what their settings were tuned for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Objective {
    /// The final gap, or the final loss if there is no reference.
    Gap,
    /// The epochs until the gap met the target.
    Target,
}

/// Everything measured on one [`Case`].
pub struct Comparison<'a> {
    pub case: &'a Case,
    /// A row for each optimizer, best first. Never empty.
    pub ranking: Vec<&'a SummaryRow>,
    runs: Vec<&'a RunRow>,
    pub curves: Vec<&'a CurveRow>,
    pub sensitivity: Vec<&'a SensitivityRow>,
    pub training: Vec<&'a TrainingRow>,
    pub diagnostics: Vec<&'a DiagnosticRow>,
    /// The processors that the runs were timed on.
    pub cpus: BTreeSet<&'a str>,
    pub objective: Objective,
    /// Whether there are gaps. If not, losses stand in for them.
    pub has_reference: bool,
    /// Gaps of no greater magnitude than this are rounding error.
    pub floor: f64,
    /// The gap, or the loss, that [`Self::excess`] is measured from.
    origin: f64,
}

impl<'a> Comparison<'a> {
    /// Splits `results` by case, in the order of the summary.
    pub fn all(results: &'a Results) -> Vec<Self> {
        let mut summary = group(&results.summary, |row| &row.case);
        let mut runs = group(&results.runs, |row| &row.case);
        let mut curves = group(&results.curves, |row| &row.case);
        let mut sensitivity = group(&results.sensitivity, |row| &row.case);
        let mut training = group(&results.training, |row| &row.case);
        let mut diagnostics = group(&results.diagnostics, |row| &row.case);
        let comparison = |first: &'a SummaryRow| {
            let case = &first.case;
            let ranking = summary.remove(case)?;
            let runs = runs.remove(case).unwrap_or_default();
            let timed = runs.iter().filter(|run| run.wall_s.is_some() && !run.cpu.is_empty());
            let has_reference = ranking.iter().all(|row| row.reference_kind != "none");
            let mut comparison = Self {
                case,
                cpus: timed.map(|run| run.cpu.as_str()).collect(),
                objective: objective(&ranking),
                floor: floor(&ranking, has_reference),
                has_reference,
                origin: 0.0,
                ranking,
                runs,
                curves: curves.remove(case).unwrap_or_default(),
                sensitivity: sensitivity.remove(case).unwrap_or_default(),
                training: training.remove(case).unwrap_or_default(),
                diagnostics: diagnostics.remove(case).unwrap_or_default(),
            };
            comparison.origin = comparison.find_origin();
            comparison.rank();
            Some(comparison)
        };
        results.summary.iter().filter_map(comparison).collect()
    }

    /// Zero, unless the reference is missing or was beaten. A reference that was beaten by d is
    /// taken to be wrong by 2d.
    fn find_origin(&self) -> f64 {
        let levels = self.ranking.iter().filter_map(|row| self.level(row.gap, row.train_loss));
        let Some(lowest) = levels.clone().reduce(f64::min) else { return 0.0 };
        if self.has_reference {
            return 2.0 * lowest.min(0.0);
        }
        let highest = self.start().unwrap_or_else(|| levels.fold(lowest, f64::max));
        lowest - ASSUMED_REMAINDER * (highest - lowest).abs()
    }

    /// Orders by status, then by the objective. The final gap, and then the least work, break ties.
    fn rank(&mut self) {
        let mut ranking = std::mem::take(&mut self.ranking);
        let standing = |row: &SummaryRow| match row.status {
            Status::Ok => (0, 0),
            Status::Diverged => (1, row.diverged),
            Status::Failed => (2, 0),
            Status::Skipped => (3, 0),
        };
        let work = |row: &SummaryRow| row.epochs.unwrap_or(f64::INFINITY);
        ranking.sort_by(|a, b| {
            (standing(a).cmp(&standing(b)))
                .then(self.cost(a).total_cmp(&self.cost(b)))
                .then(self.final_excess(a).total_cmp(&self.final_excess(b)))
                .then(work(a).total_cmp(&work(b)))
        });
        self.ranking = ranking;
    }

    /// The gap, with rounding error as zero, or else the loss. `None` unless it is finite.
    pub fn level(&self, gap: Option<f64>, loss: Option<f64>) -> Option<f64> {
        let gap = gap.map(|gap| if gap.abs() <= self.floor { 0.0 } else { gap });
        if self.has_reference { gap } else { loss }.filter(|level| level.is_finite())
    }

    /// The median [`Self::level`] at which the runs start.
    pub fn start(&self) -> Option<f64> {
        let starts = self.curves.iter().filter(|point| self.is_start(point));
        median(starts.filter_map(|point| self.level(point.gap, Some(point.train_loss))))
    }

    /// Whether a point is where a run began. A direct solution takes no steps, and has no such point.
    pub fn is_start(&self, point: &CurveRow) -> bool {
        point.step == 0 && self.runs_of(&point.optimizer).any(|run| run.steps != Some(0))
    }

    /// A level as a positive distance from the optimum, so that ratios of them mean something. It is
    /// the gap itself if that is positive and none is negative. No level at all is infinitely far.
    pub fn excess(&self, level: Option<f64>) -> f64 {
        level.map_or(f64::INFINITY, |level| self.floored(level - self.origin))
    }

    pub fn final_excess(&self, row: &SummaryRow) -> f64 {
        self.excess(self.level(row.gap, row.train_loss))
    }

    /// A row's median on the objective. Lower is better.
    pub fn cost(&self, row: &SummaryRow) -> f64 {
        match self.objective {
            Objective::Gap => self.final_excess(row),
            Objective::Target => finite_or_worst(row.epochs_to_target),
        }
    }

    /// The same for one seed.
    pub fn run_cost(&self, run: &RunRow) -> f64 {
        match self.objective {
            _ if run.status != Status::Ok => f64::INFINITY,
            Objective::Gap => self.excess(self.level(run.gap, run.train_loss)),
            Objective::Target => finite_or_worst(run.epochs_to_target),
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

    /// What a run's result is called.
    pub fn level_name(&self) -> &'static str {
        if self.has_reference { "gap" } else { "loss" }
    }

    /// The row of one optimizer.
    pub fn row(&self, optimizer: &str) -> Option<&'a SummaryRow> {
        self.ranking.iter().copied().find(|row| row.optimizer == optimizer)
    }

    /// The seeds of one optimizer.
    pub fn runs_of(&self, optimizer: &str) -> impl Iterator<Item = &'a RunRow> {
        self.runs.iter().copied().filter(move |run| run.optimizer == optimizer)
    }

    /// How many different runs an optimizer's seeds gave. Two are the same if their losses agree all
    /// the way, as they do when neither the start nor the method is random.
    pub fn distinct_runs(&self, optimizer: &str) -> usize {
        let ran = |run: &&RunRow| matches!(run.status, Status::Ok | Status::Diverged);
        let mut losses = HashMap::<u64, Vec<f64>>::new();
        for run in self.runs_of(optimizer).filter(ran) {
            losses.insert(run.seed, Vec::from_iter(run.train_loss));
        }
        for point in self.curves.iter().filter(|point| point.optimizer == optimizer) {
            losses.entry(point.seed).and_modify(|losses| losses.push(point.train_loss));
        }
        let mut losses = Vec::from_iter(losses.into_values());
        losses.sort_by(|a, b| {
            let mut orders = a.iter().zip(b).map(|(a, b)| a.total_cmp(b));
            orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
        });
        let agree = |a: f64, b: f64| (a - b).abs() <= self.floor.max(ROUNDING * a.abs());
        losses.dedup_by(|a, b| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree(*a, *b)));
        losses.len()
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

/// The target, if every row that was tuned was tuned for it.
fn objective(rows: &[&SummaryRow]) -> Objective {
    let mut tuned = rows.iter().filter(|row| !row.tuned_for.is_empty()).peekable();
    let for_target = tuned.peek().is_some() && tuned.all(|row| row.tuned_for == "target");
    let has_target = rows.iter().any(|row| row.target_gap.is_some());
    if for_target && has_target { Objective::Target } else { Objective::Gap }
}

fn floor(rows: &[&SummaryRow], has_reference: bool) -> f64 {
    let stated = rows.iter().filter_map(|row| row.gap_floor).fold(0.0, f64::max);
    let lowest = rows.iter().filter_map(|row| row.train_loss).reduce(f64::min);
    lowest.filter(|_| !has_reference).map_or(stated, |loss| stated.max(ROUNDING * loss.abs()))
}

fn finite_or_worst(value: Option<f64>) -> f64 {
    value.filter(|value| value.is_finite()).unwrap_or(f64::INFINITY)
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

/// The epochs that tuning and training a row took. `None` if it was tuned and they were not recorded.
pub fn effort(row: &SummaryRow) -> Option<f64> {
    match (row.tuning_epochs, row.training_epochs) {
        (None, None) if row.tuning_s.is_some() => None,
        (tuning, training) => Some(tuning.unwrap_or(0.0) + training.unwrap_or(0.0)),
    }
}

/// Whether a row's optimizer is written in Python.
pub fn is_python(row: &SummaryRow) -> bool {
    row.language == "python"
}

fn group<Row>(rows: &[Row], case: fn(&Row) -> &Case) -> HashMap<&Case, Vec<&Row>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for row in rows {
        groups.entry(case(row)).or_default().push(row);
    }
    groups
}
