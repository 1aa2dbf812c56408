//! The leaderboard as tables.

use super::standings::{Leaderboard, MAX_GAP_RATIO, MAX_WORK_RATIO, SIGNIFICANCE, Standing};
use crate::bench;
use crate::bench::rows::{Division, Status, SummaryRow};
use crate::report::comparison::{Comparison, Objective, effort};
use crate::report::number;
use crate::report::table::{Cell, Column, Table};

/// The longest words that fit under a task's name, in the heading of a column of gaps.
const MAX_HEADING: usize = 12;

impl Leaderboard<'_> {
    /// A row for each optimizer, by division.
    pub fn table(&self, highlight: Option<&str>) -> Table {
        let mut table = Table::new([
            Column::right("row"),
            Column::left("optimizer"),
            Column::left("division"),
            Column::right("score"),
            Column::right("mean").unit("rank"),
            Column::right("cases"),
            Column::right("effort").unit("epochs"),
            Column::left("beats"),
        ]);
        let beaten = self.beaten();
        let best_score = self.standings.iter().map(|each| each.score).fold(0.0, f64::max);
        let best_rank = self.standings.iter().map(|each| each.mean_rank).fold(f64::MAX, f64::min);
        for (place, (standing, beaten)) in self.standings.iter().zip(&beaten).enumerate() {
            if place > 0 && self.standings[place - 1].division != standing.division {
                table.rule();
            }
            table.row([
                Cell::from((place + 1).to_string()),
                name(standing, highlight),
                Cell::from(division(standing.division)),
                Cell::from(format!("{:.3}", standing.score)).bold(standing.score == best_score),
                Cell::from(format!("{:.1}", standing.mean_rank))
                    .bold(standing.mean_rank == best_rank),
                Cell::from(standing.cases.to_string()),
                Cell::from(self.typical_effort(standing)),
                Cell::from(places(beaten)),
            ]);
        }
        table.drop_empty_columns();
        table.caption(format!("Leaderboard of {} cases", self.comparisons.len()));
        table.note(self.finding(&beaten)).note(self.scoring());
        table
    }

    /// The epochs of tuning and training in the median case that it ran.
    fn typical_effort(&self, standing: &Standing) -> String {
        let rows = self.comparisons.iter().filter_map(|each| each.row(standing.optimizer));
        let efforts: Option<Vec<f64>> = rows.filter(|row| row.seeds > 0).map(effort).collect();
        efforts.and_then(bench::median).map_or("?".into(), |epochs| format!("{epochs:.0}"))
    }

    fn finding(&self, beaten: &[Vec<usize>]) -> String {
        let test = format!(
            "Wilcoxon's signed-rank test on the cases that both ran, at {}% after Holm's correction",
            100.0 * SIGNIFICANCE
        );
        let (cases, needed) = (self.comparisons.len(), self.cases_needed());
        if beaten.iter().any(|beaten| !beaten.is_empty()) {
            format!("A row beats those listed by {test}. No other difference holds.")
        } else if cases < needed {
            let optimizers = number::count(self.standings.len(), "optimizer");
            format!(
                "{cases} cases are too few for any difference to hold; with {optimizers} it takes {needed}."
            )
        } else {
            format!("No difference holds by {test}.")
        }
    }

    fn scoring(&self) -> String {
        let uses = |objective| self.comparisons.iter().any(|each| each.objective == objective);
        let mut limits = Vec::new();
        limits.extend(uses(Objective::Gap).then(|| format!("{MAX_GAP_RATIO} times the best gap")));
        limits.extend(
            uses(Objective::Target)
                .then(|| format!("{MAX_WORK_RATIO} times the least work to the target")),
        );
        format!(
            "The score is the area under the performance profile: a case gives 1 to the best of all \
             divisions, and 0 from {} on. A case that was skipped or not finished gives 0 and the last rank. \
             Effort is the tuning and training of the median case.",
            limits.join(" or ")
        )
    }

    /// Each optimizer's median in each case, in tables of at most `width` cases.
    pub fn by_case(&self, width: usize, highlight: Option<&str>) -> Vec<Table> {
        let all = self.comparisons.len();
        let width = all.div_ceil(all.div_ceil(width));
        let table = |(index, part): (usize, &[Comparison])| {
            let first = index * width + 1;
            let numbered = || (first..).zip(part);
            let columns = numbered().map(|(number, each)| {
                let words = each.case.distinctions(self.comparisons.iter().map(|other| other.case));
                let unit = match words.join(" ") {
                    words if words.is_empty() || words.len() > MAX_HEADING => {
                        format!("case {number}")
                    }
                    words => format!("{number}: {words}"),
                };
                Column::right(&each.case.task).unit(&unit)
            });
            let mut table = Table::new([Column::left("optimizer")].into_iter().chain(columns));
            for (place, standing) in self.standings.iter().enumerate() {
                if place > 0 && self.standings[place - 1].division != standing.division {
                    table.rule();
                }
                let cells = part.iter().map(|each| median(each, standing.optimizer));
                table.row([name(standing, highlight)].into_iter().chain(cells));
            }
            let which = match part.len() {
                count if count == all => "each case".into(),
                count => format!("cases {first} to {} of {all}", first + count - 1),
            };
            table.caption(format!("Median final gap in {which}"));
            let key = numbered().map(|(number, each)| {
                let instead = match each.objective {
                    Objective::Target => "; epochs to the target are shown",
                    Objective::Gap if !each.has_reference => "; the loss is shown",
                    Objective::Gap => "",
                };
                format!("Case {number} is {}{instead}.", each.title())
            });
            table.note(Vec::from_iter(key).join(" "));
            table.note("The best of a case is in bold, ≈0 is rounding error, and – did not run.");
            table
        };
        self.comparisons.chunks(width).enumerate().map(table).collect()
    }
}

fn name(standing: &Standing, highlight: Option<&str>) -> Cell {
    Cell::from(standing.optimizer).bold(highlight == Some(standing.optimizer))
}

fn division(division: Option<Division>) -> &'static str {
    match division {
        Some(Division::Untuned) => "untuned",
        Some(Division::Tuned) => "tuned",
        Some(Division::Trained) => "trained",
        None => "",
    }
}

/// An optimizer's result on a case's objective, in bold if no other optimizer's reads better.
fn median(comparison: &Comparison, optimizer: &str) -> Cell {
    let figure = |row: &SummaryRow| match comparison.objective {
        Objective::Target => row.epochs_to_target.map(|epochs| number::significant(epochs, 3)),
        Objective::Gap if comparison.has_reference => {
            row.gap.map(|gap| number::gap(gap, comparison.floor))
        }
        Objective::Gap => row.train_loss.map(|loss| number::significant(loss, 6)),
    };
    let best = comparison.ranking.iter().find(|row| row.division.is_some());
    let row = comparison.row(optimizer);
    match row.map_or(Status::Skipped, |row| row.status) {
        Status::Skipped => "–".into(),
        Status::Diverged => "diverged".into(),
        Status::Failed => "failed".into(),
        Status::Ok => row.and_then(figure).map_or("missed".into(), |text| {
            Cell::from(&text).bold(best.and_then(|best| figure(best)) == Some(text))
        }),
    }
}

/// Ascending indices as places from 1, with runs of them joined: `2, 5–7`.
fn places(indices: &[usize]) -> String {
    let runs = indices.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{}–{}", first + 1, last + 1),
        _ => (run[0] + 1).to_string(),
    });
    Vec::from_iter(runs).join(", ")
}
