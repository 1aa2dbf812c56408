//! Each step, set against the full gradient.

use super::seeds::{self, Scales};
use super::{Plot, xs, ys};
use crate::bench::rows::DiagnosticRow;
use crate::report::chart::{Axis, Chart, Legend, Palette, Panel};
use crate::report::comparison::Comparison;

type Value = fn(&DiagnosticRow) -> Option<f64>;

/// A title, whether the axis is logarithmic, and the value.
const PANELS: [(&str, bool, Value); 4] = [
    ("Step size", true, |row| Some(row.step_size)),
    ("Norm of the direction", true, |row| Some(row.direction_norm)),
    ("Cosine with the full gradient", false, |row| row.cosine),
    ("Subspace distance from the full gradient", false, |row| row.subspace_distance),
];

pub fn plot<'a>(comparison: &Comparison<'a>, palette: &Palette) -> Plot<'a> {
    let panels = PANELS.into_iter().filter_map(|(title, log_y, value)| {
        let samples = comparison.diagnostics.iter().filter_map(|&row| {
            Some((row.optimizer.as_str(), row.seed, (row.step as f64, value(row)?)))
        });
        let series = seeds::series(comparison, palette, Scales { log_x: false, log_y }, samples);
        let y = if log_y { Axis::log("", ys(&series)) } else { Axis::linear("", ys(&series)) };
        let x = Axis::linear("step", xs(&series));
        (!series.is_empty()).then(|| Panel::new(title, x, y, series))
    });
    Plot {
        name: "diagnostics",
        title: "Step diagnostics",
        caption: "The search direction of each step: the median seed, in a band that spans the seeds.",
        chart: Chart {
            panels: panels.collect(),
            columns: 2,
            panel_size: (520, 270),
            legend: Some(Legend::FirstOnTop),
        },
    }
}
