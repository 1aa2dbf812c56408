//! The plots of a report, a file for each kind.

mod convergence;
mod costs;
mod diagnostics;
mod profile;
mod seeds;
mod sensitivity;
mod training;

use super::chart::{Axis, Chart, Palette, Series};
use super::comparison::Comparison;
pub use profile::profiles;

/// A chart and the words that go with it.
pub struct Plot<'a> {
    /// The end of its file's name.
    pub name: &'static str,
    pub title: &'static str,
    /// How to read it.
    pub caption: &'static str,
    pub chart: Chart<'a>,
}

/// The plots for which a case has data.
pub fn of_case<'a>(comparison: &Comparison<'a>, palette: &Palette) -> Vec<Plot<'a>> {
    let kinds = [
        convergence::by_epochs,
        convergence::by_time,
        costs::plot,
        sensitivity::plot,
        training::plot,
        training::costs,
        diagnostics::plot,
    ];
    let plots = kinds.into_iter().map(|plot| plot(comparison, palette));
    plots.filter(|plot| plot.chart.panels.iter().any(|panel| !panel.series.is_empty())).collect()
}

fn xs(series: &[Series]) -> impl Iterator<Item = f64> {
    series.iter().flat_map(Series::points).map(|point| point.0)
}

fn ys(series: &[Series]) -> impl Iterator<Item = f64> {
    series.iter().flat_map(Series::points).map(|point| point.1)
}

/// A logarithmic axis of gaps, on which runs that blew up cannot squeeze the others flat.
fn gap_axis(title: &str, comparison: &Comparison, gaps: impl Iterator<Item = f64>) -> Axis {
    /// The axis ends at this many times the gap at the start.
    const HEADROOM: f64 = 10.0;
    let starts = comparison.curves.iter().filter(|point| point.step == 0);
    let start = starts.filter_map(|point| Some(comparison.floored(point.gap?))).reduce(f64::max);
    let top = start.map_or(f64::INFINITY, |start| HEADROOM * start);
    Axis::log(title, gaps.filter(|gap| gap.is_finite()).map(|gap| gap.min(top)))
}
