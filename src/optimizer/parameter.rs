//! A hyperparameter: its default, the values that it can have, and those that tuning tries.

use std::ops::RangeInclusive;

use super::Settings;
use crate::manifold::Manifold;

/// Which values a number can have, and how tuning spaces them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Scale {
    /// Positive, by its logarithm.
    Logarithmic,
    /// Positive, by its logarithm, for each step. Its default and range are for an epoch.
    PerStep,
    /// In [0, 1), by the logarithm of 1 − x.
    Decay,
    /// In [0, 1], by its square root.
    Share,
    /// A positive integer.
    Count,
    /// A positive integer of steps. Its default and the end of its range are in epochs.
    Steps,
}

/// A hyperparameter with its default, and the range or the options to tune it over.
#[derive(Debug, Clone)]
pub struct Parameter {
    /// The name for `--set`.
    pub name: String,
    /// The options of a choice, the default first. A number has none.
    options: Vec<String>,
    default: f64,
    range: RangeInclusive<f64>,
    scale: Scale,
    lengthens_steps: bool,
    /// A choice, and those of its options under which this parameter has an effect.
    condition: Option<(String, Vec<String>)>,
    /// Whether settings leave it out while it has its default.
    is_optional: bool,
    matters_on: fn(&dyn Manifold) -> bool,
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

impl Parameter {
    /// A positive number, tuned on a logarithmic scale.
    pub fn positive(name: &str, default: f64, range: RangeInclusive<f64>) -> Self {
        Self {
            name: name.into(),
            options: Vec::new(),
            default,
            range,
            scale: Scale::Logarithmic,
            lengthens_steps: false,
            condition: None,
            is_optional: false,
            matters_on: |_| true,
        }
    }

    /// The rate in [0, 1) at which an average forgets.
    pub fn decay(name: &str, default: f64, range: RangeInclusive<f64>) -> Self {
        Self { scale: Scale::Decay, ..Self::positive(name, default, range) }
    }

    /// A decay μ that makes steps 1/(1 − μ) times longer, which the tuner allows for.
    pub fn momentum(name: &str, default: f64, range: RangeInclusive<f64>) -> Self {
        Self { lengthens_steps: true, ..Self::decay(name, default, range) }
    }

    /// A number from 0 to 1.
    pub fn share(name: &str, default: f64, range: RangeInclusive<f64>) -> Self {
        Self { scale: Scale::Share, ..Self::positive(name, default, range) }
    }

    /// A positive integer.
    pub fn count(name: &str, default: u32, range: RangeInclusive<u32>) -> Self {
        let range = f64::from(*range.start())..=f64::from(*range.end());
        Self { scale: Scale::Count, ..Self::positive(name, default.into(), range) }
    }

    /// A number of steps from 1 up. The default and the maximum are in epochs of batches.
    pub fn steps(name: &str, default: f64, max: f64) -> Self {
        Self { scale: Scale::Steps, ..Self::positive(name, default, 1.0..=max) }
    }

    /// A positive rate for each step, whose default and range are given for an epoch.
    pub(super) fn per_step(name: &str, default: f64, range: RangeInclusive<f64>) -> Self {
        Self { scale: Scale::PerStep, ..Self::positive(name, default, range) }
    }

    /// One of some words, of which the first is the default. [`Settings::is`] reads it.
    pub fn choice(name: &str, options: &[&str]) -> Self {
        Self { options: owned(options), ..Self::positive(name, 1.0, 1.0..=1.0) }
    }

    /// Starts the range for tuning at `min`.
    pub fn at_least(self, min: f64) -> Self {
        Self { range: min..=*self.range.end(), ..self }
    }

    /// Makes it part of the settings only while an earlier choice is one of `options`.
    pub fn only_if(self, choice: &str, options: &[&str]) -> Self {
        Self { condition: Some((choice.into(), owned(options))), ..self }
    }

    /// Leaves it out of the settings while it has its default.
    pub(super) fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    /// Spares the tuner this parameter on the manifolds where it changes nothing.
    pub(super) fn only_on(self, matters_on: fn(&dyn Manifold) -> bool) -> Self {
        Self { matters_on, ..self }
    }

    /// The options of a choice, the default first. A number has none.
    pub fn options(&self) -> &[String] {
        &self.options
    }

    /// Whether it changes anything on this manifold.
    pub fn matters_on(&self, manifold: &dyn Manifold) -> bool {
        (self.matters_on)(manifold)
    }

    pub(crate) fn condition(&self) -> Option<(&str, &[String])> {
        self.condition.as_ref().map(|(choice, options)| (choice.as_str(), options.as_slice()))
    }

    /// Whether it has an effect under these settings.
    pub fn is_active(&self, settings: &Settings) -> bool {
        self.condition()
            .is_none_or(|(choice, options)| options.iter().any(|o| settings.is(choice, o)))
    }

    /// The least value to tune over, the default, and the greatest.
    fn landmarks(&self, batches_per_epoch: f64) -> [f64; 3] {
        let (min, max) = (*self.range.start(), *self.range.end());
        let steps = |epochs: f64| (epochs * batches_per_epoch).round().max(min);
        match self.scale {
            Scale::Steps => [min, steps(self.default), steps(max)],
            Scale::PerStep => [min, self.default, max].map(|v| rounded(v / batches_per_epoch, 3)),
            _ => [min, self.default, max],
        }
    }

    /// Where a value lies on the scale on which the tuner takes even steps.
    fn position(&self, value: f64) -> f64 {
        match self.scale {
            Scale::Decay => -(-value).ln_1p(),
            Scale::Share => value.sqrt(),
            _ => value.ln(),
        }
    }

    /// The inverse of [`Self::position`], rounded to a value that is easy to quote.
    fn value(&self, position: f64) -> f64 {
        match self.scale {
            Scale::Logarithmic | Scale::PerStep => rounded(position.exp(), 3),
            Scale::Decay => rounded(1.0 - rounded((-position).exp(), 2), 8),
            Scale::Share => (1e3 * position * position).round() / 1e3,
            Scale::Count | Scale::Steps => position.exp().round().max(1.0),
        }
    }

    /// How many times longer these settings' value of it makes the steps.
    pub(crate) fn gain(&self, settings: &Settings) -> f64 {
        let momentum = settings.get(&self.name).filter(|_| self.lengthens_steps);
        momentum.map_or(1.0, |momentum| (1.0 - momentum).recip())
    }

    /// The share of the way through its range at which a number's default lies.
    pub(crate) fn default_share(&self, batches_per_epoch: f64) -> f64 {
        let [min, default, max] =
            self.landmarks(batches_per_epoch).map(|value| self.position(value));
        if max > min { (default - min) / (max - min) } else { 0.0 }
    }

    /// Gives `settings` the option whose index is `position`, or the number that is that share of the
    /// way through the range.
    pub fn put(&self, settings: &mut Settings, position: f64, batches_per_epoch: f64) {
        if let Some(option) = self.options.get(position as usize) {
            if !(self.is_optional && position == 0.0) {
                settings.choose(&self.name, option);
            }
            return;
        }
        let [min, _, max] = self.landmarks(batches_per_epoch);
        let (low, high) = (self.position(min), self.position(max));
        let value = self.value(low + position * (high - low)).min(max).max(min);
        if !(self.is_optional && value == self.default) {
            settings.values.insert(self.name.clone(), value);
        }
    }

    /// Gives `settings` the default, unless they can do without.
    pub(super) fn put_default(&self, settings: &mut Settings, batches_per_epoch: f64) {
        match self.options.first() {
            _ if self.is_optional => {}
            Some(option) => settings.choose(&self.name, option),
            None => drop(
                settings.values.insert(self.name.clone(), self.landmarks(batches_per_epoch)[1]),
            ),
        }
    }

    /// What a number must be, if it is not.
    pub(super) fn validate(&self, value: f64) -> Result<(), &'static str> {
        let (valid, wanted) = match self.scale {
            Scale::Logarithmic | Scale::PerStep => {
                (value > 0.0 && value.is_finite(), "a positive number")
            }
            Scale::Decay => ((0.0..1.0).contains(&value), "at least 0 and below 1"),
            Scale::Share => ((0.0..=1.0).contains(&value), "from 0 to 1"),
            Scale::Count | Scale::Steps => {
                (value >= 1.0 && value.fract() == 0.0, "a positive integer")
            }
        };
        if valid { Ok(()) } else { Err(wanted) }
    }
}

/// `value` to so many significant digits.
pub(crate) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.0$e}", digits - 1).parse().unwrap_or(value)
}
