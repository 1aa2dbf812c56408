//! Time and memory.

use super::figure::{Figure, xs};
use super::style::{Style, timed_name};
use crate::bench::rows::{RunRow, SummaryRow};
use crate::report::chart::{Axis, Chart, Mark, Panel, Series};
use crate::report::comparison::{Comparison, peak_bytes};

/// One panel: a median from the summary, and the same figure for a single seed.
struct Cost {
    title: &'static str,
    is_time: bool,
    median: fn(&SummaryRow) -> Option<f64>,
    of_seed: fn(&RunRow) -> Option<f64>,
}

const COSTS: [Cost; 3] = [
    Cost { title: "wall time", is_time: true, median: |row| row.wall_s, of_seed: |run| run.wall_s },
    Cost {
        title: "to the target",
        is_time: true,
        median: |row| row.time_to_target_s,
        of_seed: |run| run.time_to_target_s,
    },
    Cost {
        title: "peak memory",
        is_time: false,
        median: peak_bytes,
        of_seed: |run| run.peak_bytes.map(|bytes| bytes as f64),
    },
];

pub fn figure(comparison: &Comparison, style: &Style) -> Figure {
    let ran = |row: &&SummaryRow| COSTS.iter().any(|cost| (cost.median)(row).is_some());
    let rows: Vec<_> = comparison.ranking.iter().copied().filter(ran).collect();
    let comparable = COSTS.iter().filter(|cost| !cost.is_time || comparison.same_hardware());
    let panels = comparable.map(|cost| panel(comparison, style, &rows, cost));
    Figure::new(
        "costs",
        "Time and memory",
        "A marker is the median seed and its whisker spans the seeds. An optimizer whose median \
         seed never reached the target has no time to it.",
        Chart::SideBySide(panels.filter(|panel| !panel.series.is_empty()).collect()),
    )
}

fn panel(comparison: &Comparison, style: &Style, rows: &[&SummaryRow], cost: &Cost) -> Panel {
    let unit = if cost.is_time { comparison.time_unit() } else { comparison.memory_unit() };
    let of_row = |(index, row): (usize, &&SummaryRow)| {
        let median = (cost.median)(row)? / unit.size;
        let seeds = comparison.runs_of(&row.optimizer).filter_map(cost.of_seed);
        let seeds = Vec::from_iter(seeds.map(|value| value / unit.size));
        Some(whisker(style.series(&row.optimizer), index, median, &seeds))
    };
    let series: Vec<_> = rows.iter().enumerate().filter_map(of_row).collect();
    let names = Axis::names(rows.iter().map(|row| timed_name(row)).collect());
    Panel::new(cost.title, Axis::log(unit.symbol, xs(&series)), names, series)
}

/// A marker at `median` in a row of an axis of names, on a line that spans the `values`.
pub fn whisker(series: Series, row: usize, median: f64, values: &[f64]) -> Series {
    let at = |value| (value, Axis::row(row));
    let [low, high] =
        [f64::min, f64::max].map(|pick| at(values.iter().copied().fold(median, pick)));
    Series { marks: vec![(low, Mark::Whisker(high)), (at(median), Mark::Marker)], ..series }
}
