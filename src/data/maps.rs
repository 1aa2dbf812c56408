//! Reads a Brascamp-Lieb datum: linear maps and their weights.

use std::path::Path;

use serde::Deserialize;

use super::WeightedMap;
use super::format::Input;
use super::shelf::Shelf;
use super::stored::{Cells, Stored};
use super::wording::quoted;
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Datum {
    maps: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    matrix: Vec<Vec<Number>>,
    weight: Number,
}

/// A number, or a fraction in quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or a fraction such as \"2/3\"")]
enum Number {
    Plain(f64),
    Fraction(String),
}

impl Number {
    fn value(&self) -> Result<f64, String> {
        match self {
            Self::Plain(value) => Ok(*value),
            Self::Fraction(text) => fraction(text),
        }
    }
}

fn fraction(text: &str) -> Result<f64, String> {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    match [above, below].map(|part| part.trim().parse::<f64>()) {
        [Ok(above), Ok(below)] => Ok(above / below),
        _ => Err(format!("{} is not a number or a fraction such as 2/3", quoted(text))),
    }
}

/// Whether `path` is named as a TOML or JSON file, which only a datum is.
pub fn is_text_file(path: &Path) -> bool {
    ["toml", "json"].iter().any(|name| has_extension(path, name))
}

fn has_extension(path: &Path, name: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(name))
}

/// The datum in a TOML or JSON file.
pub fn read_text(path: &Path) -> Result<Vec<WeightedMap>> {
    let read = || {
        let text = Input::new(path).map_err(|cause| cause.to_string())?.text()?;
        let text = text.trim_start_matches('\u{feff}');
        let datum: Datum = if has_extension(path, "json") {
            serde_json::from_str(text).map_err(|cause| cause.to_string())?
        } else {
            toml::from_str(text).map_err(|cause| cause.to_string())?
        };
        let row = |row: &Vec<Number>| row.iter().map(Number::value).collect::<Result<_, _>>();
        let map = |map: &Written| {
            let rows = map.matrix.iter().map(row).collect::<Result<_, _>>()?;
            Ok(WeightedMap { rows, weight: map.weight.value()? })
        };
        checked(datum.maps.iter().map(map))
    };
    read().map_err(|cause| Error::in_file(path, cause))
}

/// Whether `shelf` holds a datum.
pub fn are_on(shelf: &Shelf) -> bool {
    let has_maps = shelf.find("maps").is_some() || !numbered(shelf).is_empty();
    shelf.datum.is_some() || (has_maps && shelf.find("weights").is_some())
}

/// The arrays `maps/0`, `maps/1` and so on, in order.
fn numbered(shelf: &Shelf) -> Vec<&Stored> {
    let number = |array: &Stored| array.name.strip_prefix("maps/")?.parse::<usize>().ok();
    let mut maps: Vec<&Stored> = shelf.arrays.iter().filter(|a| number(a).is_some()).collect();
    maps.sort_by_key(|array| number(array));
    maps
}

/// The datum in the arrays `weights` and either `maps/N` or one `maps` whose first axis counts them.
pub fn read(shelf: &Shelf) -> Result<Vec<WeightedMap>> {
    if let Some(datum) = &shelf.datum {
        return Ok(datum.clone());
    }
    let Some(weights) = shelf.find("weights").filter(|_| are_on(shelf)) else {
        return Err(shelf.error(
            "the task takes maps and weights: a TOML or JSON file, or the arrays `weights` and \
             `maps/0`, `maps/1`, …",
        ));
    };
    let mut matrices = numbered(shelf).into_iter().map(rows).collect::<Result<Vec<_>>>()?;
    if let Some(stack) = shelf.find("maps").filter(|_| matrices.is_empty()) {
        let all = rows(stack)?;
        matrices.extend(all.chunks(all.len().div_ceil(stack.shape[0])).map(Vec::from));
    }
    let weights: Vec<Result<f64, String>> = match weights.read_along(0)? {
        Cells::Numbers(values) => values.iter().map(Ok).collect(),
        Cells::Text(texts) => texts.iter().map(fraction).collect(),
    };
    if weights.len() != matrices.len() {
        return Err(shelf.error(format!("{} weights for {} maps", weights.len(), matrices.len())));
    }
    let maps = matrices.into_iter().zip(weights);
    checked(maps.map(|(rows, weight)| Ok(WeightedMap { rows, weight: weight? })))
        .map_err(|e| shelf.error(e))
}

/// The runs of an array along its last axis.
fn rows(array: &Stored) -> Result<Vec<Vec<f64>>> {
    let Some(&width) = array.shape.last().filter(|_| !array.is_empty()) else {
        return Err(array.error("a map must have rows and columns"));
    };
    Ok(array.numbers_along(0)?.into_f64().chunks(width).map(Vec::from).collect())
}

fn checked(
    maps: impl Iterator<Item = Result<WeightedMap, String>>,
) -> Result<Vec<WeightedMap>, String> {
    let check = |map: WeightedMap| {
        let width = map.rows.first().map_or(0, Vec::len);
        if width == 0 || map.rows.iter().any(|row| row.len() != width) {
            Err("its rows must have one length, above 0".into())
        } else if !map.rows.iter().flatten().chain([&map.weight]).all(|value| value.is_finite()) {
            Err("its entries and weight must be finite".into())
        } else {
            Ok(map)
        }
    };
    let placed = maps
        .zip(1..)
        .map(|(map, at)| map.and_then(check).map_err(|e| format!("map {at} (from 1): {e}")));
    let maps: Vec<WeightedMap> = placed.collect::<Result<_, _>>()?;
    if maps.is_empty() { Err("there are no maps".into()) } else { Ok(maps) }
}
