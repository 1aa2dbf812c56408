//! The keys of a generator: their defaults, their limits, and how they are read from a name.

use std::ops::Index;

use crate::data::{Content, Dataset, Source, is_synthetic};
use crate::linalg::{Rng, Shape, rng};
use crate::{Error, Result};

/// The most numbers in a generated set, which take 2 GB.
const MAX_VALUES: f64 = (1u64 << 28) as f64;

/// One number that a user can set.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Key {
    /// What stands before the `=`.
    pub name: &'static str,
    /// Its value if it is left out.
    pub default: f64,
    min: f64,
    max: f64,
    is_integer: bool,
}

impl Key {
    /// `seed`, from which [`Keys::rng`] comes.
    pub const SEED: Self = Self::count("seed", 0, 0, u32::MAX);

    /// `power-law`: 1 for variances that fall as a power of their rank, and not geometrically.
    pub const POWER_LAW: Self = Self::count("power-law", 0, 0, 1);
    /// `tails`: how much the samples differ in length. At 0 they are Gaussian.
    pub const TAILS: Self = Self::number("tails", 0.0, 0.0, 2.0);
    /// `scale`, the factor on all values.
    pub const SCALE: Self = Self::number("scale", 1.0, 1e-6, 1e6);
    /// `offset`, the distance of the mean from the origin before that.
    pub const OFFSET: Self = Self::number("offset", 0.0, 0.0, 1e6);

    /// A whole number from `min` to `max`.
    pub const fn count(name: &'static str, default: u32, min: u32, max: u32) -> Self {
        Self { is_integer: true, ..Self::number(name, default as f64, min as f64, max as f64) }
    }

    /// A real number from `min` to `max`.
    pub const fn number(name: &'static str, default: f64, min: f64, max: f64) -> Self {
        Self { name, default, min, max, is_integer: false }
    }

    /// `n`, the number of training samples.
    pub const fn samples(default: u32) -> Self {
        Self::count("n", default, 2, 10_000_000)
    }

    /// `d`, the length of a vector or the side of a matrix.
    pub const fn dimension(default: u32) -> Self {
        Self::count("d", default, 2, 1_000_000)
    }

    /// `condition`, the ratio of the largest eigenvalue to the smallest. Beyond its limit the
    /// smallest would keep too few digits.
    pub const fn condition(default: f64) -> Self {
        Self::number("condition", default, 1.0, 1e10)
    }

    /// `noise`, from 0 to `max`.
    pub const fn noise(default: f64, max: f64) -> Self {
        Self::number("noise", default, 0.0, max)
    }

    fn parse(&self, text: &str) -> Result<f64> {
        let Self { name, min, max, is_integer, .. } = *self;
        let is_valid =
            |value: &f64| (min..=max).contains(value) && (!is_integer || value.fract() == 0.0);
        text.parse().ok().filter(is_valid).ok_or_else(|| {
            let kind = if is_integer { "a whole number" } else { "a number" };
            Error::input(format!("`{name}` must be {kind} from {min} to {max}, not `{text}`"))
        })
    }
}

/// The value of every key of a generator. Index it by name.
#[derive(Debug, Clone, PartialEq)]
pub struct Keys(Vec<(&'static str, f64)>);

impl Index<&str> for Keys {
    type Output = f64;

    fn index(&self, name: &str) -> &f64 {
        let found = self.0.iter().find(|(known, _)| *known == name);
        &found.unwrap_or_else(|| panic!("the generator declares no key `{name}`")).1
    }
}

impl Keys {
    /// A whole number.
    pub fn count(&self, name: &str) -> usize {
        self[name] as usize
    }

    /// The stream of random numbers for one purpose, from the key `seed`.
    pub fn rng(&self, purpose: &str) -> Rng {
        rng(self["seed"] as u64, &format!("synthetic {purpose}"))
    }

    /// The size of the test split: a quarter of `n`, but no more than scores need to be steady.
    pub fn test_count(&self) -> usize {
        const MAX_TEST_SAMPLES: usize = 2000;
        self.count("n").div_ceil(4).min(MAX_TEST_SAMPLES)
    }

    /// The shape of the data, if it is within the limit. Call this before allocating.
    pub fn checked(&self, shape: Shape) -> Result<Shape> {
        let size = shape.count as f64 * shape.rows as f64 * shape.cols as f64;
        if size > MAX_VALUES {
            return Err(Error::input(format!(
                "that makes {size} numbers, and the limit is {MAX_VALUES}; lower `n` or `d`"
            )));
        }
        Ok(shape)
    }
}

/// A family of generated data sets.
#[derive(Debug, Clone, Copy)]
pub struct Generator {
    /// What users can set. Include `n`, `d`, `condition`, `noise` and `seed` where they have a meaning.
    pub keys: &'static [Key],
    /// Makes the data, or says which keys contradict each other.
    pub draw: fn(&Keys) -> Result<Content>,
}

impl Generator {
    /// The data set of this name.
    pub fn generate(&self, name: &str) -> Result<Dataset> {
        let content = self.parse(name).and_then(|keys| (self.draw)(&keys));
        let content = content.map_err(|cause| Error::input(format!("{name}: {cause}")))?;
        Ok(Dataset { name: name.into(), origin: name.into(), content })
    }

    /// The data set that `source` names. Flags for reading files are refused, not ignored.
    pub(crate) fn load(&self, source: &Source) -> Result<Dataset> {
        if *source != Source::named(&source.data) {
            return Err(Error::input(format!(
                "{}: generated data takes no flags for reading files. Its keys are {}",
                source.data,
                self.defaults()
            )));
        }
        self.generate(&source.data)
    }

    /// The keys that made a data set, if it was generated.
    pub fn keys_of(&self, dataset: &Dataset) -> Option<Keys> {
        is_synthetic(&dataset.origin).then(|| self.parse(&dataset.origin).ok()).flatten()
    }

    /// Every key with its default, as a user would type them.
    pub fn defaults(&self) -> String {
        Vec::from_iter(self.keys.iter().map(|key| format!("{}={}", key.name, key.default)))
            .join(",")
    }

    fn parse(&self, name: &str) -> Result<Keys> {
        let mut given = vec![None; self.keys.len()];
        let pairs = name.split_once(':').map_or("", |(_, pairs)| pairs);
        for pair in pairs.split(',').map(str::trim).filter(|pair| !pair.is_empty()) {
            let Some((key, text)) = pair.split_once('=') else {
                return Err(Error::input(format!(
                    "`{pair}` is not KEY=VALUE. The keys and their defaults are {}",
                    self.defaults()
                )));
            };
            let (key, names) = (key.trim(), self.keys.iter().map(|key| key.name));
            let index = names.clone().position(|known| known == key);
            let index = index.ok_or_else(|| Error::unknown("key", key, names))?;
            if given[index].replace(self.keys[index].parse(text.trim())?).is_some() {
                return Err(Error::input(format!("`{key}` is given twice")));
            }
        }
        let values = self.keys.iter().zip(given);
        Ok(Keys(values.map(|(key, value)| (key.name, value.unwrap_or(key.default))).collect()))
    }
}
