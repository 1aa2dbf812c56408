//! The gap and the gradient's norm, against work and against time.

use super::figure::{Figure, falling_axis, gap_axis, xs, ys};
use super::seeds::{self, Scales};
use super::style::{Lines, Style};
use crate::bench::median;
use crate::bench::rows::{CurveRow, SummaryRow};
use crate::report::chart::{Axis, Chart, Panel, Series};
use crate::report::comparison::Comparison;

/// Epochs are on a logarithmic axis if one optimizer did this many times the work of another,
/// as under a budget of steps.
const UNEVEN_WORK: f64 = 8.0;

#[derive(Clone, Copy, PartialEq)]
enum X {
    Epochs,
    Time,
}

#[derive(Clone, Copy, PartialEq)]
enum Y {
    Gap,
    /// In place of the gap, where there is no reference.
    Loss,
    Gradient,
}

pub fn figures(comparison: &Comparison, style: &Style) -> Vec<Figure> {
    let lines = style.lines_of(comparison);
    let result = if comparison.has_reference { Y::Gap } else { Y::Loss };
    let kinds = [result, Y::Gradient].into_iter().flat_map(|y| [(X::Epochs, y), (X::Time, y)]);
    let fair = kinds.filter(|&(x, _)| x != X::Time || comparison.same_hardware());
    fair.map(|(x, y)| figure(comparison, style, &lines, x, y)).collect()
}

fn figure(comparison: &Comparison, style: &Style, lines: &Lines, x: X, y: Y) -> Figure {
    let unit = comparison.time_unit();
    let log_x = x == X::Time || is_work_uneven(comparison, lines);
    let x_of =
        |point: &CurveRow| if x == X::Time { point.wall_s / unit.size } else { point.epochs };
    let y_of = |point: &CurveRow| match y {
        Y::Gap => point.gap.map(|gap| comparison.floored(gap)),
        Y::Loss => Some(point.train_loss),
        Y::Gradient => point.gradient_norm,
    };
    let of_row = |row: &&SummaryRow| {
        let name = &row.optimizer;
        // A start is at next to no time, and would stretch a logarithmic axis by decades.
        let own = comparison.curves.iter().filter(|point| point.optimizer == *name);
        let shown = own.filter(|point| !(log_x && comparison.is_start(point)));
        let samples = shown.filter_map(|point| Some((point.seed, (x_of(point), y_of(point)?))));
        let series = if x == X::Time { style.timed_series(row) } else { style.series(name) };
        seeds::summarize(series, comparison, name, Scales { log_x, log_y: y != Y::Loss }, samples)
    };
    let series = Vec::from_iter(lines.rows.iter().filter_map(of_row));

    let (x_name, x_title) = match x {
        X::Epochs => ("epochs", "epochs".into()),
        X::Time => ("time", format!("wall time ({})", unit.symbol)),
    };
    let x_axis =
        if log_x { Axis::log(&x_title, xs(&series)) } else { Axis::linear(&x_title, xs(&series)) };
    let (y_name, y_title, panel) = match y {
        Y::Gap => ("gap", "Gap", gap_panel(comparison, x_axis, series)),
        Y::Loss => ("loss", "Loss", loss_panel(comparison, x_axis, series)),
        Y::Gradient => ("gradient", "Gradient norm", gradient_panel(comparison, x_axis, series)),
    };
    let mut caption = "A line is the median seed, and its band spans the seeds.".to_owned();
    if lines.rows.iter().any(|row| row.diverged > 0) {
        caption += " A cross is where a seed diverged.";
    }
    let (name, title) = (format!("{y_name}-{x_name}"), format!("{y_title} against {x_name}"));
    Figure::new(&name, &title, &lines.caption(&caption), Chart::single(panel))
}

fn is_work_uneven(comparison: &Comparison, lines: &Lines) -> bool {
    // A method that converged early spent less, which says nothing about the budget.
    let unconverged = |row: &&&SummaryRow| {
        row.steps > Some(0.0)
            && comparison.level(row.gap, row.train_loss).is_some_and(|gap| gap != 0.0)
    };
    let least = lines.rows.iter().filter(unconverged).filter_map(|row| row.epochs);
    let most = lines.rows.iter().filter_map(|row| row.epochs).fold(0.0, f64::max);
    most > UNEVEN_WORK * least.fold(f64::INFINITY, f64::min)
}

fn gap_panel(comparison: &Comparison, x: Axis, series: Vec<Series>) -> Panel {
    let (floor, mut levels) = (comparison.floored(0.0), Vec::new());
    levels.extend(comparison.target().filter(|&target| target > floor).map(|at| ("target", at)));
    levels.extend(ys(&series).any(|gap| gap <= floor).then_some(("rounding error", floor)));
    let gaps = ys(&series).chain(levels.iter().map(|level| level.1));
    let y = gap_axis("optimality gap", comparison, gaps);
    Panel { levels, ..Panel::new("", x, y, series) }
}

/// The axis ends near the start, so that a run that blew up cannot squeeze the others flat.
fn loss_panel(comparison: &Comparison, x: Axis, series: Vec<Series>) -> Panel {
    let top = comparison.start().unwrap_or(f64::INFINITY);
    let y = Axis::linear("training loss", ys(&series).map(|loss| loss.min(top)));
    Panel::new("", x, y, series)
}

fn gradient_panel(comparison: &Comparison, x: Axis, series: Vec<Series>) -> Panel {
    let starts = comparison.curves.iter().filter(|point| comparison.is_start(point));
    let start = median(starts.filter_map(|point| point.gradient_norm));
    Panel::new("", x, falling_axis("Riemannian gradient norm", start, ys(&series)), series)
}
