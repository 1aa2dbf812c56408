//! The final gap against the step size, as a multiple of each optimizer's tuned one.

use super::figure::{Figure, gap_axis, xs, ys};
use super::seeds;
use super::style::Style;
use crate::bench::median;
use crate::bench::rows::{SensitivityRow, SummaryRow};
use crate::report::chart::{Axis, Chart, Panel, Series};
use crate::report::comparison::Comparison;

pub fn figure(comparison: &Comparison, style: &Style) -> Figure {
    let was_varied =
        |row: &&SummaryRow| comparison.sensitivity.iter().any(|run| run.optimizer == row.optimizer);
    let lines = style.lines(comparison.ranking.iter().copied().filter(was_varied));
    let series = Vec::from_iter(lines.rows.iter().filter_map(|row| curve(comparison, style, row)));
    let x = Axis::log("step size / chosen step size", xs(&series));
    let y = gap_axis("final optimality gap", comparison, ys(&series));
    let caption = "The other settings stay as chosen. A marker is the median seed, and the band spans \
                   the seeds. A cross on the top edge is a step size at which most of them diverged.";
    let chart = Chart::single(Panel::new("", x, y, series));
    Figure::new("sensitivity", "Sensitivity to the step size", &lines.caption(caption), chart)
}

fn curve(comparison: &Comparison, style: &Style, row: &SummaryRow) -> Option<Series> {
    let mut runs = comparison.sensitivity.clone();
    runs.retain(|run| run.optimizer == row.optimizer);
    runs.sort_by(|a, b| a.lr.total_cmp(&b.lr));
    let stated =
        row.hyperparameters.split(' ').find_map(|word| word.strip_prefix("lr=")?.parse().ok());
    let chosen: f64 = stated.or_else(|| median(runs.iter().map(|run| run.lr)))?;
    let gap = |run: &&SensitivityRow| run.gap.map_or(f64::INFINITY, |gap| comparison.floored(gap));
    let steps = runs.chunk_by(|a, b| a.lr == b.lr);
    let samples = steps.map(|seeds| (seeds[0].lr / chosen, seeds.iter().map(gap).collect()));
    Some(seeds::at_each(style.series(&row.optimizer), samples))
}
