//! Axes that accept any numbers: a value beyond the range is drawn on its edge.

use super::drawing::Label;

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
    /// Where the ticks are, if not at round numbers.
    fixed_ticks: Vec<f64>,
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
        /// Keeps the span finite.
        const LARGEST: f64 = 1e100;
        /// Keeps the ticks apart in the digits that they are given.
        const MIN_RELATIVE_SPAN: f64 = 1e-4;
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = ends(finite.map(|value| value.clamp(-LARGEST, LARGEST)));
        let size = high.abs().max(low.abs());
        let min_span = if size < 1.0 / LARGEST { 1.0 } else { MIN_RELATIVE_SPAN * size };
        Self::covering(title, Scale::Linear, (low, high), min_span)
    }

    /// A logarithmic axis that covers the finite, positive `values`, and at least a factor of five.
    pub fn log(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let decades = values.into_iter().map(f64::log10).filter(|decade| decade.is_finite());
        Self::covering(title, Scale::Log, ends(decades), 5f64.log10())
    }

    /// A vertical axis with a row for each name. [`Axis::row`] gives their positions.
    pub fn names(names: Vec<String>) -> Self {
        let low = Self::row(names.len()) + 0.3;
        let scale = Scale::Names(names);
        Self { title: String::new(), scale, low, high: 0.7, fixed_ticks: Vec::new() }
    }

    /// The position of a name on an axis of [`Axis::names`].
    pub fn row(index: usize) -> f64 {
        -(index as f64)
    }

    /// Puts the ticks at these values, which are in ascending order.
    pub fn ticks_at(self, fixed_ticks: Vec<f64>) -> Self {
        Self { fixed_ticks, ..self }
    }

    fn covering(title: &str, scale: Scale, (low, high): (f64, f64), min_span: f64) -> Self {
        let reach = (0.5 + MARGIN) * (high - low).max(min_span);
        let (low, high) = (low.midpoint(high) - reach, low.midpoint(high) + reach);
        Self { title: title.into(), scale, low, high, fixed_ticks: Vec::new() }
    }

    /// How far along the axis a value is, from 0 to 1. NaN is at the top, with infinity.
    pub(super) fn share(&self, value: f64) -> f64 {
        let position = match self.scale {
            _ if value.is_nan() => f64::INFINITY,
            Scale::Log => value.max(0.0).log10(),
            _ => value,
        };
        ((position - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// About `max` round values with their labels, or all the names.
    pub(super) fn ticks(&self, max: usize) -> Vec<(f64, Label)> {
        let plain = |value: f64| (value, decimal(value));
        match &self.scale {
            _ if !self.fixed_ticks.is_empty() => {
                self.fixed_ticks.iter().copied().map(plain).collect()
            }
            Scale::Linear => self.linear_ticks(max).map(plain).collect(),
            Scale::Log => self.log_ticks(max),
            Scale::Names(names) => {
                let labels = names.iter().map(|name| Label::from(name.as_str()));
                (0..).map(Self::row).zip(labels).collect()
            }
        }
    }

    /// Multiples of 1, 2 or 5 times a power of ten.
    fn linear_ticks(&self, max: usize) -> impl Iterator<Item = f64> {
        let finest = (self.high - self.low) / max as f64;
        let power = 10f64.powf(finest.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|times| times * power);
        let step = steps.into_iter().find(|&step| step >= finest).unwrap_or(10.0 * power);
        ((self.low / step).ceil() as i64..=(self.high / step).floor() as i64)
            .map(move |index| index as f64 * step)
    }

    /// Whole decades, or 1, 2 and 5 in each decade of a short axis.
    fn log_ticks(&self, max: usize) -> Vec<(f64, Label)> {
        let span = self.high - self.low;
        let multiples: &[u8] = if span < 2.0 { &[1, 2, 5] } else { &[1] };
        let stride = (span / max as f64).ceil() as i32;
        let is_short_in_decimals = self.low > -2.5 && self.high < 3.7;
        let tick = |decade: i32, times: u8| {
            let value = f64::from(times) * 10f64.powi(decade);
            let label = if is_short_in_decimals { decimal(value) } else { power(times, decade) };
            (self.low..=self.high).contains(&value.log10()).then_some((value, label))
        };
        (self.low.floor() as i32..=self.high.floor() as i32)
            .filter(|decade| decade % stride == 0)
            .flat_map(|decade| multiples.iter().filter_map(move |&times| tick(decade, times)))
            .collect()
    }
}

/// A tick's value without the noise in its last digits, and with an exponent only if it is long.
fn decimal(value: f64) -> Label {
    let rounded: f64 = format!("{value:.9e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) {
        // Adding zero turns -0 into 0.
        return Label::from(minus(rounded + 0.0).as_str());
    }
    let scientific = format!("{rounded:e}");
    scientific.split_once('e').map_or_else(Label::default, |(times, decade)| power(times, decade))
}

fn power(times: impl ToString, decade: impl ToString) -> Label {
    let times = minus(times);
    let text = if times == "1" { "10".into() } else { format!("{times}×10") };
    Label { text, exponent: minus(decade) }
}

fn minus(number: impl ToString) -> String {
    number.to_string().replace('-', "−")
}

/// The least and the greatest, or zeros if there are none.
fn ends(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let pairs = values.map(|value| (value, value));
    pairs.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
}
