//! Labels, however they are stored, to class numbers.

use std::collections::{HashMap, HashSet};

use super::stored::{Cells, Stored};
use super::texts::Texts;
use crate::Result;

/// Reads one class name for each of `count` samples, from a list or a one-hot matrix. A missing
/// label is the empty name.
pub fn read(array: &Stored, count: usize) -> Result<Texts> {
    const REMEDY: &str = "Name other labels with --y or --label, or pass --no-labels";
    if array.long_axes().len() > 1 {
        return one_hot(array, count)?.map_err(|sample| {
            array.error(format!(
                "a matrix of labels must be one-hot, and sample {sample} (from 0) is not. {REMEDY}"
            ))
        });
    }
    let names =
        names_or_gaps(array).map_err(|error| crate::Error::input(format!("{error}. {REMEDY}")))?;
    if names.codes.len() != count {
        return Err(array.error(format!("{} labels for {count} samples", names.codes.len())));
    }
    Ok(names)
}

/// Reads a list of names: text, or whole numbers of any type.
pub fn names(array: &Stored) -> Result<Texts> {
    let names = names_or_gaps(array)?;
    match first_missing(&names) {
        Some(at) => Err(array.error(format!("element {at} (from 0) is missing"))),
        None => Ok(names),
    }
}

/// The place of the first name that is missing.
pub fn first_missing(names: &Texts) -> Option<usize> {
    names.iter().position(str::is_empty)
}

/// As [`names`], with an empty name for each NaN.
pub fn names_or_gaps(array: &Stored) -> Result<Texts> {
    let values = match array.read_along(0)? {
        Cells::Text(names) => return Ok(names),
        Cells::Numbers(values) => values,
    };
    if let Some(at) = values.iter().position(|value| value.fract() != 0.0 && !value.is_nan()) {
        let value = values.get(at);
        return Err(array.error(format!(
            "element {at} (from 0) is {value}, where a whole number or text should be"
        )));
    }
    let name = |bits| {
        Some(f64::from_bits(bits)).filter(|value| !value.is_nan()).map(|value| value.to_string())
    };
    // Adding 0 turns −0 into 0.
    Ok(Texts::of_keys(values.iter().map(|value| (value + 0.0).to_bits()), |bits| {
        name(bits).unwrap_or_default()
    }))
}

/// The classes of a one-hot matrix, or the first sample that has no single one.
fn one_hot(array: &Stored, count: usize) -> Result<Result<Texts, usize>> {
    let axis = array.shape.iter().position(|&length| length == count);
    let Some(axis) = axis else {
        return Err(array.error(format!("these are not the labels of {count} samples")));
    };
    let values = array.numbers_along(axis)?;
    let classes = values.len() / count;
    let class = |sample: usize| {
        let row = (0..classes).map(|class| (class, values.get(sample * classes + class)));
        match row.filter(|&(_, value)| value != 0.0).collect::<Vec<_>>()[..] {
            [(class, 1.0)] => Ok(class.to_string()),
            _ => Err(sample),
        }
    };
    Ok((0..count).map(class).collect())
}

/// The names in two splits, numbered: the first's in sorted order, then those only in the second.
pub struct Numbering {
    /// The names, in the order of their numbers.
    pub names: Vec<String>,
}

impl Numbering {
    pub fn new(first: Option<&Texts>, second: Option<&Texts>) -> Self {
        let mut seen = HashSet::new();
        let [mut names, later] = [first, second].map(|texts| {
            sorted(
                texts
                    .into_iter()
                    .flat_map(|texts| &texts.names)
                    .map(String::as_str)
                    .filter(|name| seen.insert(*name)),
            )
        });
        names.extend(later);
        Self { names }
    }

    /// The number of each element of a list that [`Self::new`] was given.
    pub fn of(&self, texts: &Texts) -> Vec<usize> {
        let numbers: HashMap<&str, usize> =
            self.names.iter().map(String::as_str).zip(0..).collect();
        let by_code: Vec<usize> = texts.names.iter().map(|name| numbers[name.as_str()]).collect();
        texts.codes.iter().map(|&code| by_code[code as usize]).collect()
    }
}

/// Sorts by value if every name is an integer, so that 10 follows 9 in any type of file.
fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names: Vec<String> = names.map(String::from).collect();
    names.sort_unstable();
    if names.iter().all(|name| name.parse::<i128>().is_ok()) {
        names.sort_by_cached_key(|name| name.parse::<i128>().ok());
    }
    names
}
