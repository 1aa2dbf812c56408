//! The options that change a task. A task declares each as a [`TaskOption`], which makes it a flag,
//! a key of sweep files and a part of the cache's keys, and reads its value from [`Options`].

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Bound, RangeBounds, RangeInclusive};

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Error, Result};

/// An option's value, as a flag, a file or a program gives it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected true, false, a number, a word or a list")]
pub enum OptionValue {
    /// On or off.
    Switch(bool),
    /// A whole number.
    Count(usize),
    /// Any number.
    Number(f64),
    /// One of an option's choices, or a number that is still to be read.
    Text(String),
    /// Several values, each of which makes a case of its own.
    List(Vec<OptionValue>),
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for OptionValue {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(bool => Switch, usize => Count, f64 => Number, &str => Text, String => Text);

impl fmt::Display for OptionValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Number(number) if !number.is_finite() => write!(f, "{number}"),
            other => write!(f, "{}", serde_json::json!(other)),
        }
    }
}

/// The values that an option can have.
#[derive(Debug, Clone, PartialEq)]
enum Domain {
    Switch,
    Count(RangeInclusive<usize>),
    Number(Bound<f64>, Bound<f64>),
    Choice(Vec<String>),
}

/// An option that a task takes.
#[derive(Debug, Clone, PartialEq)]
pub struct TaskOption {
    /// The name of its flag, without the dashes.
    pub name: String,
    /// One line for `--help`, which ends with any default, as in `[default: 5]`.
    pub help: String,
    domain: Domain,
    each_by_default: Vec<OptionValue>,
}

impl TaskOption {
    fn new(name: &str, help: &str, domain: Domain) -> Self {
        Self { name: name.into(), help: help.into(), domain, each_by_default: Vec::new() }
    }

    /// A flag without a value.
    pub fn switch(name: &str, help: &str) -> Self {
        Self::new(name, help, Domain::Switch)
    }

    /// A whole number within `range`.
    pub fn count(name: &str, help: &str, range: RangeInclusive<usize>) -> Self {
        Self::new(name, help, Domain::Count(range))
    }

    /// A finite number within `range`, such as `0.0..`, `0.0..=1.0` or `..`.
    pub fn number(name: &str, help: &str, range: impl RangeBounds<f64>) -> Self {
        Self::new(
            name,
            help,
            Domain::Number(range.start_bound().cloned(), range.end_bound().cloned()),
        )
    }

    /// A finite number above 0.
    pub fn positive(name: &str, help: &str) -> Self {
        Self::number(name, help, (Bound::Excluded(0.0), Bound::Unbounded))
    }

    /// A number above 0 and at most 1.
    pub fn fraction(name: &str, help: &str) -> Self {
        Self::number(name, help, (Bound::Excluded(0.0), Bound::Included(1.0)))
    }

    /// One of some words.
    pub fn choice(name: &str, help: &str, choices: &[&str]) -> Self {
        Self::new(name, help, Domain::Choice(choices.iter().map(|&word| word.into()).collect()))
    }

    /// Makes a case for each of `values` where the user gives none.
    pub fn each_by_default<T: Into<OptionValue>>(
        self,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        Self { each_by_default: values.into_iter().map(Into::into).collect(), ..self }
    }

    /// `--rank`: the columns of the point. The task checks it against the data.
    pub fn rank() -> Self {
        /// Above any dimension whose dense matrices fit in memory.
        const MAX_RANK: usize = 1_000_000;
        Self::count("rank", "Columns of the point", 1..=MAX_RANK)
    }

    /// `--no-center`, for a task that subtracts the mean of its samples.
    pub fn no_center() -> Self {
        Self::switch("no-center", "Do not subtract the training mean")
    }

    /// `--unconstrained`, for a task that can also run in Euclidean space.
    pub fn unconstrained() -> Self {
        Self::switch("unconstrained", "Drop the manifold constraint")
    }

    /// What `--help` calls the value; none for a switch.
    pub(crate) fn placeholder(&self) -> Option<&'static str> {
        match self.domain {
            Domain::Switch => None,
            Domain::Count(_) => Some("N"),
            Domain::Number(..) => Some("X"),
            Domain::Choice(_) => Some("NAME"),
        }
    }

    /// The values that it takes, in words; none for a switch.
    pub(crate) fn limits(&self) -> Option<String> {
        match &self.domain {
            Domain::Switch => None,
            Domain::Count(range) => Some(format!("{} to {}", range.start(), range.end())),
            domain => Some(domain.to_string()),
        }
    }

    /// The words that it takes; none unless it is a choice.
    pub fn choices(&self) -> &[String] {
        if let Domain::Choice(choices) = &self.domain { choices } else { &[] }
    }

    /// The values to make cases of, given the user's. `None` leaves the option to the task.
    pub(super) fn values<'a>(
        &'a self,
        given: Option<&'a OptionValue>,
    ) -> Vec<Option<&'a OptionValue>> {
        let values = match given {
            Some(OptionValue::List(values)) => values,
            Some(value) => std::slice::from_ref(value),
            None => &self.each_by_default,
        };
        if values.is_empty() { vec![None] } else { values.iter().map(Some).collect() }
    }

    /// `value` in the one form that tasks and cache keys see, if it is valid.
    pub(super) fn validate(&self, value: &OptionValue) -> Result<OptionValue> {
        let text = value.to_string();
        let valid = match &self.domain {
            Domain::Switch => text.parse().ok().map(OptionValue::Switch),
            Domain::Count(range) => {
                text.parse().ok().filter(|count| range.contains(count)).map(OptionValue::Count)
            }
            Domain::Number(low, high) => {
                let fits = |number: &f64| number.is_finite() && (*low, *high).contains(number);
                text.parse().ok().filter(fits).map(OptionValue::Number)
            }
            Domain::Choice(choices) => choices.contains(&text).then(|| text.as_str().into()),
        };
        valid.ok_or_else(|| {
            Error::input(format!("--{} must be {}, not `{text}`", self.name, self.domain))
        })
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Switch => f.write_str("true or false"),
            Self::Count(range) => {
                write!(f, "a whole number from {} to {}", range.start(), range.end())
            }
            Self::Choice(choices) => write!(f, "one of {}", choices.join(", ")),
            Self::Number(low, high) => {
                let limit = |bound: &Bound<f64>, included, excluded| match bound {
                    Bound::Included(value) => Some(format!(" {included} {value}")),
                    Bound::Excluded(value) => Some(format!(" {excluded} {value}")),
                    Bound::Unbounded => None,
                };
                let limits = [limit(low, "of at least", "above"), limit(high, "at most", "below")];
                write!(
                    f,
                    "a finite number{}",
                    Vec::from_iter(limits.into_iter().flatten()).join(" and")
                )
            }
        }
    }
}

/// The options that a user gave, by the names of their flags.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Options(BTreeMap<String, OptionValue>);

impl<'de> Deserialize<'de> for Options {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = BTreeMap::<String, Option<OptionValue>>::deserialize(deserializer)?;
        Ok(given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }
}

impl FromIterator<(String, OptionValue)> for Options {
    fn from_iter<I: IntoIterator<Item = (String, OptionValue)>>(values: I) -> Self {
        values
            .into_iter()
            .fold(Self::default(), |options, (name, value)| options.with(&name, value))
    }
}

impl Options {
    /// These options with one replaced. A switch that is off is the same as none.
    pub fn with(mut self, name: &str, value: impl Into<OptionValue>) -> Self {
        match value.into() {
            OptionValue::Switch(false) => self.0.remove(name),
            value => self.0.insert(name.into(), value),
        };
        self
    }

    /// These options, with those of `other` in place of any of the same name.
    pub fn overridden_by(&self, other: &Self) -> Self {
        self.0.clone().into_iter().chain(other.0.clone()).collect()
    }

    /// An option's value, if it is given.
    pub fn get(&self, name: &str) -> Option<&OptionValue> {
        self.0.get(name)
    }

    /// The options that are given, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &OptionValue)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Whether a switch is on.
    pub fn switch(&self, name: &str) -> bool {
        self.get(name) == Some(&OptionValue::Switch(true))
    }

    /// A whole number, if it is given.
    pub fn count(&self, name: &str) -> Option<usize> {
        if let OptionValue::Count(count) = self.get(name)? { Some(*count) } else { None }
    }

    /// A number, if it is given.
    pub fn number(&self, name: &str) -> Option<f64> {
        if let OptionValue::Number(number) = self.get(name)? { Some(*number) } else { None }
    }

    /// The chosen word, if one is given.
    pub fn choice(&self, name: &str) -> Option<&str> {
        if let OptionValue::Text(word) = self.get(name)? { Some(word) } else { None }
    }

    /// The options other than the rank in words, such as `clusters=8 no-center`.
    pub(crate) fn variant(&self) -> String {
        let words =
            self.iter().filter(|(name, _)| *name != "rank").map(|(name, value)| match value {
                OptionValue::Switch(_) => name.to_owned(),
                value => format!("{name}={value}"),
            });
        words.collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_has_one_form_however_it_is_given() {
        let lambda = TaskOption::positive("lambda", "");
        for given in [OptionValue::from("2"), 2usize.into(), 2.0.into()] {
            assert_eq!(lambda.validate(&given), Ok(OptionValue::Number(2.0)));
        }
    }

    #[test]
    fn a_bad_value_is_refused_with_what_would_do() {
        let message =
            |option: TaskOption, text: &str| option.validate(&text.into()).unwrap_err().to_string();
        assert_eq!(
            message(TaskOption::fraction("observed", ""), "nan"),
            "--observed must be a finite number above 0 and at most 1, not `nan`"
        );
        assert!(message(TaskOption::positive("lambda", ""), "inf").contains("finite"));
        assert!(message(TaskOption::rank(), "2.5").contains("a whole number from 1"));
        assert!(message(TaskOption::choice("init", "", &["a", "b"]), "c").contains("one of a, b"));
    }
}
