//! Axes that accept any numbers: a value beyond the range is drawn on its edge.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

/// The share of the data's span that is left clear at each end.
const MARGIN: f64 = 0.04;

/// The range, scale and title of one axis.
#[derive(Debug, Clone)]
pub struct Axis {
    pub title: String,
    scale: Scale,
    /// The ends, in decades on a logarithmic scale.
    low: f64,
    high: f64,
}

#[derive(Debug, Clone)]
enum Scale {
    Linear,
    Log,
    /// The name at index `i` is at `-i`, so that the first is on top.
    Names(Vec<String>),
}

impl Axis {
    /// A linear axis that covers the finite `values`.
    pub fn linear(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        /// Keeps the search for ticks within the precision of a float.
        const LARGEST: f64 = 1e12;
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = ends(finite.map(|value| value.clamp(-LARGEST, LARGEST)));
        let least_span = if low == high { 1.0 } else { 1e-4 };
        Self::covering(title, Scale::Linear, (low, high), least_span * high.abs().max(1.0))
    }

    /// A logarithmic axis that covers the finite, positive `values`, and at least a decade.
    pub fn log(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let decades = values.into_iter().map(f64::log10).filter(|decade| decade.is_finite());
        Self::covering(title, Scale::Log, ends(decades), 1.0)
    }

    /// A vertical axis with a row for each name. [`Axis::row`] gives their positions.
    pub fn names(names: Vec<String>) -> Self {
        let low = Self::row(names.len()) + 0.3;
        Self { title: String::new(), scale: Scale::Names(names), low, high: 0.7 }
    }

    /// The position of a name on an axis of [`Axis::names`].
    pub fn row(index: usize) -> f64 {
        -(index as f64)
    }

    fn covering(title: &str, scale: Scale, (low, high): (f64, f64), least_span: f64) -> Self {
        let reach = (0.5 + MARGIN) * (high - low).max(least_span);
        let middle = low.midpoint(high);
        Self { title: title.into(), scale, low: middle - reach, high: middle + reach }
    }

    /// Lengthens the axis by a `share` of itself, to make room for labels.
    pub fn extended(self, share: f64) -> Self {
        Self { high: self.high + share * (self.high - self.low), ..self }
    }

    /// The characters in the longest tick label, near enough to lay a panel out.
    pub fn label_length(&self) -> usize {
        match &self.scale {
            Scale::Names(names) => names.iter().map(|name| name.chars().count()).max().unwrap_or(0),
            _ => 5,
        }
    }

    /// Whole decades, or 1, 2 and 5 in each decade where there is room.
    fn log_ticks(&self, most: usize) -> Vec<f64> {
        let span = self.high - self.low;
        let multiples: &[f64] = if 3.0 * span <= most as f64 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let stride = (span / most as f64).ceil() as i32;
        let decades = (self.low.floor() as i32..=self.high.floor() as i32)
            .filter(|decade| decade % stride == 0);
        decades
            .flat_map(|decade| multiples.iter().map(move |times| times * 10f64.powi(decade)))
            .filter(|tick| (self.low..=self.high).contains(&tick.log10()))
            .collect()
    }
}

/// The least and the greatest, or zeros if there are none.
fn ends(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let pairs = values.map(|value| (value, value));
    pairs.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (start, end): (i32, i32)) -> i32 {
        let position =
            if matches!(self.scale, Scale::Log) { value.max(0.0).log10() } else { value };
        let share = ((position - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        start + (share * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            return Vec::new();
        }
        match &self.scale {
            Scale::Linear => RangedCoordf64::from(self.range()).key_points(hint),
            Scale::Log => self.log_ticks(hint.max_num_points()),
            Scale::Names(names) => (0..names.len()).map(Self::row).collect(),
        }
    }

    fn range(&self) -> Range<f64> {
        match self.scale {
            Scale::Log => 10f64.powf(self.low)..10f64.powf(self.high),
            _ => self.low..self.high,
        }
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &tick: &f64) -> String {
        match &self.scale {
            Scale::Names(names) => names[-tick as usize].clone(),
            Scale::Log if self.low < -3.5 || self.high > 4.5 => format!("{tick:.0e}"),
            // Adding zero turns -0 into 0.
            _ => ((tick * 1e6).round() / 1e6 + 0.0).to_string(),
        }
    }
}
