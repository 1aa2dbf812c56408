//! Each step, set against the full gradient.

use super::figure::{Figure, xs, ys};
use super::seeds::{self, Scales};
use super::style::Style;
use crate::bench::rows::{DiagnosticRow, SummaryRow};
use crate::report::chart::{Axis, Chart, Panel};
use crate::report::comparison::Comparison;

type Value = fn(&DiagnosticRow) -> Option<f64>;

/// A title, whether the axis is logarithmic, and the value.
const PANELS: [(&str, bool, Value); 4] = [
    ("step size", true, |row| Some(row.step_size)),
    ("direction's norm", true, |row| Some(row.direction_norm)),
    ("cosine", false, |row| row.cosine),
    ("subspace distance", false, |row| row.subspace_distance),
];

pub fn figure(comparison: &Comparison, style: &Style) -> Figure {
    let lines = style.lines_of(comparison);
    let panels = PANELS.into_iter().filter_map(|(title, log_y, value)| {
        let of_row = |row: &&SummaryRow| {
            let name = &row.optimizer;
            let own = comparison.diagnostics.iter().filter(|step| step.optimizer == *name);
            let samples =
                own.filter_map(|step| Some((step.seed, (step.step as f64, value(step)?))));
            let scales = Scales { log_x: false, log_y };
            seeds::summarize(style.series(name), comparison, name, scales, samples)
        };
        let series = Vec::from_iter(lines.rows.iter().filter_map(of_row));
        let y =
            if log_y { Axis::log(title, ys(&series)) } else { Axis::linear(title, ys(&series)) };
        let x = Axis::linear("step", xs(&series));
        (!series.is_empty()).then(|| Panel::new("", x, y, series))
    });
    let caption = "The search direction of each step, and its cosine with and subspace distance from \
                   the full gradient: the median seed, in a band that spans the seeds.";
    let chart = Chart::Stacked(panels.collect());
    Figure::new("diagnostics", "Step diagnostics", &lines.caption(caption), chart)
}
