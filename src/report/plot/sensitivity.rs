//! The final gap of each tuning trial against its step size.

use super::{Plot, gap_axis, xs, ys};
use crate::report::chart::{Axis, Chart, Mark, Palette, Panel, Series};
use crate::report::comparison::Comparison;

const COLUMNS: usize = 5;

pub fn plot<'a>(comparison: &Comparison<'a>, palette: &Palette) -> Plot<'a> {
    let tuned = comparison.optimizers().map(|name| trials(comparison, palette, name));
    let series: Vec<_> = tuned.filter(|series| !series.marks.is_empty()).collect();
    let y = gap_axis("final gap", comparison, ys(&series));
    let panels = series.into_iter().map(|series| {
        let (name, series) = (series.name, vec![series]);
        Panel::new(name, Axis::log("step size", xs(&series)), y.clone(), series)
    });
    Plot {
        name: "step-size",
        title: "Sensitivity to the step size",
        caption: "The final gap of each tuning trial; the other settings vary between trials too. \
                  The ring is the trial chosen, and × on the top edge is one that diverged.",
        chart: Chart::grid(panels.collect(), COLUMNS, 200),
    }
}

fn trials<'a>(comparison: &Comparison, palette: &Palette, name: &'a str) -> Series<'a> {
    let mut series = Series::new(name, palette);
    for trial in comparison.trials.iter().filter(|trial| trial.optimizer == name) {
        let Some(step_size) = trial.lr else { continue };
        let (gap, mark) = match trial.score.filter(|score| score.is_finite()) {
            Some(score) => (comparison.floored(score), Mark::Speck),
            None => (f64::INFINITY, Mark::Cross),
        };
        series.marks.push(((step_size, gap), mark));
        series.marks.extend(trial.chosen.then_some(((step_size, gap), Mark::Ring)));
    }
    series
}
