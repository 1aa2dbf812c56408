//! Labels, however they are stored, to class numbers.

use std::collections::{HashMap, HashSet};

use super::stored::{Cells, Stored};
use crate::Result;

/// Reads one name for each of `count` samples, from a list or a one-hot matrix.
pub(super) fn read(array: &Stored, count: usize) -> Result<Vec<String>> {
    if array.long_axes().len() > 1 {
        return one_hot(array, count);
    }
    let names = match array.read_along(0)? {
        Cells::Text(names) => names,
        Cells::Numbers(values) => {
            if let Some(sample) = values.iter().position(|value| value.fract() != 0.0) {
                return Err(array.error(format!(
                    "sample {sample} (from 0) has the label {}, but classes are whole numbers or \
                     text. Name other labels with --y, or pass --no-labels",
                    values.get(sample)
                )));
            }
            // Adding 0 turns −0 into 0.
            values.iter().map(|value| (value + 0.0).to_string()).collect()
        }
    };
    if names.len() != count {
        return Err(array.error(format!("{} labels for {count} samples", names.len())));
    }
    Ok(names)
}

fn one_hot(array: &Stored, count: usize) -> Result<Vec<String>> {
    let axis = array.shape.iter().position(|&length| length == count);
    let Some(axis) = axis.filter(|_| !array.is_empty()) else {
        return Err(array.error(format!("these are not the labels of {count} samples")));
    };
    let values = array.numbers_along(axis)?;
    let classes = values.len() / count;
    let class = |sample: usize| {
        let row = (0..classes).map(|class| (class, values.get(sample * classes + class)));
        match row.filter(|&(_, value)| value != 0.0).collect::<Vec<_>>()[..] {
            [(class, 1.0)] => Ok(class.to_string()),
            _ => Err(array.error(format!(
                "a matrix of labels must be one-hot, and sample {sample} (from 0) is not. Name \
                 other labels with --y, or pass --no-labels"
            ))),
        }
    };
    (0..count).map(class).collect()
}

/// Numbers the names of two splits: the first's in sorted order, then those only in the second.
pub(super) struct Numbering<'a> {
    /// The names, in the order of their numbers.
    pub names: Vec<&'a str>,
    /// How many of them the first split has.
    pub in_first: usize,
    numbers: HashMap<&'a str, usize>,
}

impl<'a> Numbering<'a> {
    pub fn new(first: &'a [String], second: &'a [String]) -> Self {
        let mut seen = HashSet::new();
        let mut new_names = |names: &'a [String]| {
            sorted(names.iter().map(String::as_str).filter(|name| seen.insert(*name)).collect())
        };
        let mut names = new_names(first);
        let in_first = names.len();
        names.extend(new_names(second));
        let numbers = names.iter().copied().zip(0..).collect();
        Self { names, in_first, numbers }
    }

    /// The number of each name, which must be one that [`Self::new`] was given.
    pub fn of(&self, names: &[String]) -> Vec<usize> {
        names.iter().map(|name| self.numbers[name.as_str()]).collect()
    }

    pub fn into_names(self) -> Vec<String> {
        self.names.into_iter().map(String::from).collect()
    }
}

/// Sorts by value if every name is an integer, so that 10 follows 9 in any type of file.
fn sorted(mut names: Vec<&str>) -> Vec<&str> {
    names.sort_unstable();
    if names.iter().all(|name| name.parse::<i128>().is_ok()) {
        names.sort_by_cached_key(|name| name.parse::<i128>().ok());
    }
    names
}
