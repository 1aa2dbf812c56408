//! The gate's answer, as a table or as JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::change::{Change, Side, TIME, Tolerances};
use super::timing::{FAR_BEYOND_NOISE, MIN_SEEDS, Ratios, is_brief};
use crate::bench::rows::{Case, Results, RunRow, Status, SummaryRow};
use crate::report::number::{self, count, list, significant};
use crate::report::table::{Cell, Column, Table};

/// The version of the JSON.
const FORMAT_VERSION: u32 = 1;

/// What fails the gate.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub tolerances: Tolerances,
    /// Slowdowns are shown, but do not fail.
    pub advisory_time: bool,
    /// Whatever could not be judged fails.
    pub strict: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    /// Everything was judged, and nothing is worse.
    Passed,
    /// Nothing is known to be worse, but not everything could be judged.
    Inconclusive,
    Regression,
}

/// The changes from a baseline.
#[derive(Debug, Serialize)]
pub struct Changes {
    format_version: u32,
    outcome: Outcome,
    /// Whether the command exits with 1.
    pub fails: bool,
    thresholds: Tolerances,
    /// A row for each row of the baseline.
    rows: Vec<Change>,
    pub notes: Vec<String>,
}

fn runs_by_row(results: &Results) -> BTreeMap<(&Case, &str), Vec<&RunRow>> {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for run in &results.runs {
        rows.entry((&run.case, run.optimizer.as_str())).or_default().push(run);
    }
    rows
}

fn key(row: &SummaryRow) -> (&Case, &str) {
    (&row.case, &row.optimizer)
}

impl Changes {
    /// Sets each row of `baseline` against its twin in `current`.
    pub fn new(baseline: &Results, current: &Results, policy: Policy) -> Self {
        let (old_runs, new_runs) = (runs_by_row(baseline), runs_by_row(current));
        let times = Ratios::by_row(&baseline.runs, &current.runs);
        let mut twins = BTreeMap::from_iter(current.summary.iter().map(|row| (key(row), row)));
        let rows = Vec::from_iter(baseline.summary.iter().map(|row| {
            let [old, new] =
                [&old_runs, &new_runs].map(|all| all.get(&key(row)).map_or(&[][..], Vec::as_slice));
            let twin = twins.remove(&key(row)).map(|row| Side { row, runs: new });
            let ratios = times.get(&key(row)).map_or(&[][..], Vec::as_slice);
            Change::new(Side { row, runs: old }, twin, ratios, policy.tolerances)
        }));

        let blocks =
            |faults: &[&str]| faults.iter().any(|&fault| fault != TIME || !policy.advisory_time);
        let nothing_judged = rows.iter().all(|row| !row.has_result);
        let outcome = if rows.iter().any(|row| !row.worse.is_empty()) {
            Outcome::Regression
        } else if nothing_judged || rows.iter().any(|row| !row.unjudged.is_empty()) {
            Outcome::Inconclusive
        } else {
            Outcome::Passed
        };
        let fails = nothing_judged
            || rows
                .iter()
                .any(|row| blocks(&row.worse) || (policy.strict && blocks(&row.unjudged)));
        let notes = notes(&rows, twins.len());
        Self {
            format_version: FORMAT_VERSION,
            outcome,
            fails,
            thresholds: policy.tolerances,
            rows,
            notes,
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the changes are plain data") + "\n"
    }

    pub fn table(&self) -> Table {
        let has_gaps = self.rows.iter().any(|row| row.gap_before.is_some());
        let [before, now] =
            if has_gaps { ["gap before", "gap now"] } else { ["loss before", "loss now"] };
        let figures = [before, now, "accuracy", "time", "memory"].map(Column::right);
        let names = ["case", "optimizer"].map(Column::left);
        let mut table =
            Table::new(names.into_iter().chain(figures).chain([Column::left("verdict")]));
        let cases = BTreeSet::from_iter(self.rows.iter().map(|row| &row.case));
        let percent = |change: Option<f64>| change.map(|share| format!("{:+.1}%", 100.0 * share));
        for row in &self.rows {
            let result = |gap: Option<f64>, loss: Option<f64>| match has_gaps {
                true => gap.map(|gap| number::gap(gap, row.gap_floor)),
                false => loss.map(|loss| significant(loss, 6)),
            };
            let verdict = match (row.worse.join(", "), row.unjudged.join(", ")) {
                (worse, _) if !worse.is_empty() => Cell::from(format!("WORSE: {worse}")).bold(true),
                (_, open) if !open.is_empty() => format!("{open} not judged").into(),
                _ if row.has_result => "ok".into(),
                _ => "no result".into(),
            };
            let cells = [
                Some(label(&row.case, &cases)),
                Some(row.optimizer.clone()),
                result(row.gap_before, row.loss_before),
                result(row.gap_now, row.loss_now),
                percent(row.accuracy_change),
                percent(row.time_ratio.map(|ratio| ratio - 1.0)),
                percent(row.memory_ratio.map(|ratio| ratio - 1.0)),
            ];
            table.row(
                cells.into_iter().map(|text| text.unwrap_or_default().into()).chain([verdict]),
            );
        }
        let threshold = significant(100.0 * self.thresholds.time, 2);
        table.caption(format!(
            "Changes from the baseline. Time is calibrated, and its threshold is {threshold}%."
        ));
        for note in self.notes.iter().chain([&self.conclusion()]) {
            table.note(note);
        }
        table.drop_empty_columns();
        table
    }

    fn conclusion(&self) -> String {
        let rows = |test: fn(&Change) -> bool| {
            count(self.rows.iter().filter(|row| test(row)).count(), "row")
        };
        match self.outcome {
            Outcome::Passed => "No regression.".into(),
            Outcome::Inconclusive if self.rows.iter().all(|row| !row.has_result) => {
                "Inconclusive: the baseline has no result to compare with.".into()
            }
            Outcome::Inconclusive => format!(
                "Inconclusive: {} could not be judged in full. Nothing that was judged is worse.",
                rows(|row| !row.unjudged.is_empty())
            ),
            Outcome::Regression => format!(
                "Regression: {} worse in results or memory, and {} slower.",
                rows(|row| row.worse.iter().any(|&fault| fault != TIME)),
                rows(|row| row.worse.contains(&TIME)),
            ),
        }
    }
}

fn label(case: &Case, all: &BTreeSet<&Case>) -> String {
    [vec![case.task.clone()], case.distinctions(all.iter().copied())].concat().join(" ")
}

fn notes(rows: &[Change], added: usize) -> Vec<String> {
    let open = rows.iter().filter(|row| row.unjudged.contains(&TIME)).count();
    let retuned = rows.iter().filter(|row| row.retuned).count();
    let notes = [
        (open, "Noise leaves the time of {} open. More --repeats or --seeds would settle it."),
        (
            retuned,
            "{} ran with other hyperparameters; `rmo bench --baseline` keeps the baseline's.",
        ),
        (added, "The baseline has nothing to compare with {} of the new folder."),
    ];
    let told = notes.into_iter().filter(|(rows, _)| *rows > 0);
    told.map(|(rows, note)| note.replace("{}", &count(rows, "row"))).collect()
}

/// A sentence on the rows whose time the gate could not judge, if these results were its baseline.
pub fn unjudged(results: &Results) -> Option<String> {
    /// The most rows that are named.
    const MAX_NAMED: usize = 4;
    let runs = runs_by_row(results);
    let cases = BTreeSet::from_iter(results.summary.iter().map(|row| &row.case));
    let (mut names, mut causes) = (Vec::new(), BTreeSet::new());
    for (&(case, optimizer), runs) in &runs {
        let cause = match runs.iter().filter(|run| run.status == Status::Ok).count() {
            0 => continue,
            1..MIN_SEEDS => format!("fewer than {MIN_SEEDS} seeds finished"),
            _ if is_brief(runs) => "the runs are too brief".into(),
            _ => continue,
        };
        causes.insert(cause);
        names.push(format!("{optimizer} on {}", label(case, &cases)));
    }
    let rows = match names.len() {
        0 => return None,
        1..=MAX_NAMED => list(names.iter().map(String::as_str)),
        many => count(many, "row"),
    };
    Some(format!(
        "As a baseline for `rmo compare`, this cannot show a slowdown of less than {FAR_BEYOND_NOISE} \
         times in {rows}: {}.",
        Vec::from_iter(causes).join(", or ")
    ))
}
