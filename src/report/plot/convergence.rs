//! The gap against work and against time.

use super::seeds::{self, Scales};
use super::{Plot, gap_axis, xs, ys};
use crate::bench::rows::CurveRow;
use crate::report::chart::{Axis, Chart, Legend, Palette, Panel};
use crate::report::comparison::Comparison;

/// Epochs are on a logarithmic axis if one optimizer did this many times the work of another,
/// as under a budget of steps.
const UNEVEN_WORK: f64 = 8.0;

pub fn by_epochs<'a>(comparison: &Comparison<'a>, palette: &Palette) -> Plot<'a> {
    // A method that converged early spent less, which says nothing about the budget.
    let unconverged = comparison.ranking.iter().filter(|row| comparison.score(row.gap) != 0.0);
    let work = unconverged.filter(|row| row.gap.is_some()).filter_map(|row| row.epochs);
    let most = comparison.curves.iter().map(|point| point.epochs).fold(0.0, f64::max);
    let log_x = most > UNEVEN_WORK * work.fold(f64::INFINITY, f64::min);
    Plot {
        name: "gap-epochs",
        title: "Gap against work",
        caption: "A line is the median seed and its band spans the seeds; × is where one diverged. \
                  Zero and negative gaps lie on the line of rounding error.",
        chart: chart(comparison, palette, "epochs", log_x, |point| Some(point.epochs)),
    }
}

pub fn by_time<'a>(comparison: &Comparison<'a>, palette: &Palette) -> Plot<'a> {
    let unit = comparison.time_unit();
    let time = |point: &CurveRow| comparison.same_hardware().then_some(point.wall_s / unit.size);
    Plot {
        name: "gap-time",
        title: "Gap against time",
        caption: "The same runs against the clock, which stops during evaluation. \
                  The legend runs from the highest final gap down to the lowest.",
        chart: chart(comparison, palette, &format!("wall time ({})", unit.symbol), true, time),
    }
}

fn chart<'a>(
    comparison: &Comparison<'a>,
    palette: &Palette,
    x_title: &str,
    log_x: bool,
    x: impl Fn(&CurveRow) -> Option<f64>,
) -> Chart<'a> {
    // A start is at next to no time, and would stretch a logarithmic axis by decades.
    let takes_steps = |name: &str| comparison.runs_of(name).any(|run| run.steps > Some(0));
    let shown = |point: &&&CurveRow| !(log_x && point.step == 0 && takes_steps(&point.optimizer));
    let samples = comparison.curves.iter().filter(shown).filter_map(|&point| {
        Some((point.optimizer.as_str(), point.seed, (x(point)?, comparison.floored(point.gap?))))
    });
    let series = seeds::series(comparison, palette, Scales { log_x, log_y: true }, samples);

    let mut levels = Vec::new();
    levels.extend(comparison.target().map(|target| ("target", comparison.floored(target))));
    let floor = comparison.floored(0.0);
    if comparison.curves.iter().any(|point| point.gap.is_some_and(|gap| gap <= floor)) {
        levels.retain(|level| level.1 > floor);
        levels.push(("rounding error", floor));
    }
    let gaps = ys(&series).chain(levels.iter().map(|level| level.1));
    let y = gap_axis("gap to the reference loss", comparison, gaps);
    let x =
        if log_x { Axis::log(x_title, xs(&series)) } else { Axis::linear(x_title, xs(&series)) };
    Chart::single(Panel { levels, ..Panel::new("", x, y, series) }, Legend::FirstAtBottom)
}
