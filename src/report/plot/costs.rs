//! Time and memory.

use super::{Plot, xs};
use crate::bench::rows::{RunRow, SummaryRow};
use crate::report::chart::{Axis, Chart, Mark, Palette, Panel, Series};
use crate::report::comparison::{Comparison, peak_bytes};
use crate::report::table::one_line;

/// One panel: a median from the summary, and the same figure for a single seed.
struct Cost {
    title: &'static str,
    is_time: bool,
    median: fn(&SummaryRow) -> Option<f64>,
    of_seed: fn(&RunRow) -> Option<f64>,
}

const COSTS: [Cost; 3] = [
    Cost { title: "Wall time", is_time: true, median: |row| row.wall_s, of_seed: |run| run.wall_s },
    Cost {
        title: "Time to the target",
        is_time: true,
        median: |row| row.time_to_target_s,
        of_seed: |run| run.time_to_target_s,
    },
    Cost {
        title: "Peak memory",
        is_time: false,
        median: peak_bytes,
        of_seed: |run| run.peak_bytes.map(|bytes| bytes as f64),
    },
];

pub fn plot<'a>(comparison: &Comparison<'a>, palette: &Palette) -> Plot<'a> {
    let ran = |row: &&SummaryRow| COSTS.iter().any(|cost| (cost.median)(row).is_some());
    let rows: Vec<_> = comparison.ranking.iter().copied().filter(ran).collect();
    let comparable = COSTS.iter().filter(|cost| !cost.is_time || comparison.same_hardware());
    let panels = comparable.map(|cost| panel(comparison, palette, &rows, cost));
    let panels = panels.filter(|panel| !panel.series.is_empty()).collect();
    Plot {
        name: "costs",
        title: "Time and memory",
        caption: "A dot is the median seed and its whisker spans the seeds. An optimizer whose \
                  median seed never reached the target has no time to it.",
        chart: Chart::grid(panels, COSTS.len(), 80 + 19 * rows.len() as u32),
    }
}

fn panel<'a>(
    comparison: &Comparison,
    palette: &Palette,
    rows: &[&'a SummaryRow],
    cost: &Cost,
) -> Panel<'a> {
    let unit = if cost.is_time { comparison.time_unit() } else { comparison.memory_unit() };
    let of_row = |(index, row): (usize, &&'a SummaryRow)| {
        let median = (cost.median)(row)?;
        let seeds = || comparison.runs_of(&row.optimizer).filter_map(cost.of_seed);
        let at = |value: f64| (value / unit.size, Axis::row(index));
        let (low, high) = (at(seeds().fold(median, f64::min)), at(seeds().fold(median, f64::max)));
        let marks = vec![
            (low, Mark::Whisker(high)),
            (at(median), Mark::Dot),
            (high, Mark::Label(unit.format(median))),
        ];
        Some(Series { marks, ..Series::new(&row.optimizer, palette) })
    };
    let series: Vec<_> = rows.iter().enumerate().filter_map(of_row).collect();
    let x = Axis::log(unit.symbol, xs(&series)).extended(0.14);
    let y = Axis::names(rows.iter().map(|row| one_line(&row.optimizer)).collect());
    Panel::new(cost.title, x, y, series)
}
