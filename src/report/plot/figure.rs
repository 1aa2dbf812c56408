//! A chart and the words that go with it.

use crate::report::chart::{Axis, Chart, Series};
use crate::report::comparison::Comparison;

/// One plot of a report, 3.25 inches wide.
pub struct Figure {
    /// Its file's name without the extension, such as `pca_mnist-10k_gap-epochs`.
    pub name: String,
    /// What it shows.
    pub title: String,
    /// How to read it.
    pub caption: String,
    /// The case or cases that it is about.
    about: String,
    chart: Chart,
}

impl Figure {
    pub(super) fn new(name: &str, title: &str, caption: &str, chart: Chart) -> Self {
        let [name, title, caption] = [name, title, caption].map(str::to_owned);
        Self { name, title, caption, about: String::new(), chart }
    }

    /// Says what it is about, and puts `id` before its name.
    pub(super) fn of(self, id: &str, about: &str) -> Self {
        Self { name: format!("{id}_{}", self.name), about: about.into(), ..self }
    }

    pub(super) fn has_data(&self) -> bool {
        let mut series = self.chart.panels().iter().flat_map(|panel| &panel.series);
        series.any(|series| series.points().next().is_some())
    }

    /// A standalone SVG image.
    pub fn to_svg(&self) -> String {
        self.chart.to_svg(&self.description())
    }

    /// A PDF of one page, with its font embedded.
    pub fn to_pdf(&self) -> Vec<u8> {
        self.chart.to_pdf(&self.description())
    }

    fn description(&self) -> String {
        format!("{}. {}", self.title, self.about)
    }
}

pub fn xs(series: &[Series]) -> impl Iterator<Item = f64> {
    series.iter().flat_map(Series::points).map(|point| point.0)
}

pub fn ys(series: &[Series]) -> impl Iterator<Item = f64> {
    series.iter().flat_map(Series::points).map(|point| point.1)
}

/// A logarithmic axis on which runs that blew up from `start` cannot squeeze the others flat.
pub fn falling_axis(title: &str, start: Option<f64>, values: impl Iterator<Item = f64>) -> Axis {
    /// The axis ends at this many times the value at the start.
    const HEADROOM: f64 = 10.0;
    let top = start.map_or(f64::INFINITY, |start| HEADROOM * start);
    Axis::log(title, values.filter(|value| value.is_finite()).map(|value| value.min(top)))
}

/// The same for the gaps of a case.
pub fn gap_axis(title: &str, comparison: &Comparison, gaps: impl Iterator<Item = f64>) -> Axis {
    falling_axis(title, comparison.start().map(|start| comparison.floored(start)), gaps)
}
