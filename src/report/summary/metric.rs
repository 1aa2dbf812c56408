//! How a task's own figures are named, shown and ranked.

use std::collections::BTreeSet;

use crate::bench::rows::SummaryRow;
use crate::report::number;
use crate::report::table::Column;

/// The half-width of the 95% interval of the accuracy, shown beside it.
const ACCURACY_INTERVAL: &str = "accuracy_ci95";

/// Which end of a column is best.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Best {
    Lowest,
    Highest,
    Neither,
}

/// A figure that a task reports besides its loss.
#[derive(Debug, Clone, Copy)]
pub struct Metric<'a> {
    name: &'a str,
    heading: &'a str,
    unit: &'static str,
    pub best: Best,
}

/// The figures of the built-in tasks, the most telling first.
const KNOWN: [Metric; 14] = [
    Metric::percent("accuracy", "accuracy"),
    Metric::percent("explained_variance", "explained"),
    Metric { name: "angle_deg", heading: "angle", unit: "degrees", best: Best::Lowest },
    Metric { name: "rmse", heading: "RMSE", unit: "", best: Best::Lowest },
    Metric::plain("constant"),
    Metric::percent("map", "mAP"),
    Metric::percent("rank1", "rank-1"),
    Metric::percent("rank5", "rank-5"),
    Metric::percent("rank10", "rank-10"),
    Metric { name: "mean_rank", heading: "mean", unit: "rank", best: Best::Lowest },
    Metric { name: "cut", heading: "cut", unit: "", best: Best::Highest },
    Metric { name: "amari_distance", heading: "Amari", unit: "distance", best: Best::Lowest },
    Metric { name: "adjusted_rand_index", heading: "ARI", unit: "", best: Best::Highest },
    Metric { name: "planted_distance", heading: "planted", unit: "distance", best: Best::Lowest },
];

impl<'a> Metric<'a> {
    const fn percent(name: &'a str, heading: &'a str) -> Self {
        Self { name, heading, unit: "%", best: Best::Highest }
    }

    const fn plain(name: &'a str) -> Self {
        Self { name, heading: name, unit: "", best: Best::Neither }
    }

    /// The figures that any of `rows` has. The first is the task's headline.
    pub fn among(rows: &[&'a SummaryRow]) -> Vec<Self> {
        let names: BTreeSet<_> = rows.iter().flat_map(|row| row.metrics.keys()).collect();
        let others = names.into_iter().map(String::as_str).filter(|&name| {
            name != ACCURACY_INTERVAL && KNOWN.iter().all(|known| known.name != name)
        });
        let all = KNOWN.into_iter().chain(others.map(Self::plain));
        all.filter(|metric| rows.iter().any(|row| metric.value(row).is_some())).collect()
    }

    pub fn column(self) -> Column {
        Column::right(self.heading).unit(self.unit)
    }

    pub fn value(self, row: &SummaryRow) -> Option<f64> {
        let field = row.accuracy.filter(|_| self.name == "accuracy");
        field.or_else(|| row.metrics.get(self.name).copied())
    }

    pub fn format(self, value: f64) -> String {
        match self.unit {
            "%" => format!("{:.2}", 100.0 * value),
            _ => number::significant(value, 4),
        }
    }

    /// What follows the value in its cell: the interval, for an accuracy that has one.
    pub fn suffix(self, row: &SummaryRow) -> String {
        let interval = row.metrics.get(ACCURACY_INTERVAL).filter(|_| self.name == "accuracy");
        self.value(row)
            .and(interval)
            .map(|&half_width| format!("±{}", self.format(half_width)))
            .unwrap_or_default()
    }
}
