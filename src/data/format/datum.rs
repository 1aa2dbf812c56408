//! A Brascamp-Lieb datum in a TOML or JSON file.

use std::path::Path;

use serde::Deserialize;

use super::input::Input;
use crate::data::Values;
use crate::data::stored::{Cells, Stored};
use crate::data::wording::quoted;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Datum {
    maps: Vec<Map>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Map {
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

/// The value of a number or a fraction such as `2/3`.
pub fn fraction(text: &str) -> Result<f64, String> {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    match [above, below].map(|part| part.trim().parse::<f64>()) {
        [Ok(above), Ok(below)] => Ok(above / below),
        _ => Err(format!("{} is not a number or a fraction such as 2/3", quoted(text))),
    }
}

/// Whether `path` is named as a TOML or JSON file, which only a datum is.
pub fn is_named(path: &Path) -> bool {
    ["toml", "json"].iter().any(|name| has_extension(path, name))
}

fn has_extension(path: &Path, name: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(name))
}

/// The arrays `maps/0`, `maps/1` and so on, and `weights`.
pub fn open(input: &Input) -> Result<Vec<Stored>, String> {
    let text = input.text()?;
    let text = text.trim_start_matches('\u{feff}');
    let datum: Datum = if has_extension(&input.path, "json") {
        serde_json::from_str(text).map_err(|cause| {
            format!("{cause}. JSON is read only as maps and weights; save other data as CSV")
        })?
    } else {
        toml::from_str(text).map_err(|cause| cause.to_string())?
    };
    if datum.maps.is_empty() {
        return Err("there are no maps".into());
    }
    let numbers = |name: &str, shape, values| {
        Stored::of_cells(name, shape, Cells::Numbers(Values::F64(values)))
    };
    let (mut arrays, mut weights) = (Vec::new(), Vec::new());
    for (at, Map { matrix, weight }) in datum.maps.iter().enumerate() {
        let placed = |cause: String| format!("map {} (from 1): {cause}", at + 1);
        let width = matrix.first().map_or(0, Vec::len);
        if width == 0 || matrix.iter().any(|row| row.len() != width) {
            return Err(placed("its rows must have one length, above 0".into()));
        }
        let values = matrix.iter().flatten().map(Number::value).collect::<Result<_, _>>();
        arrays.push(numbers(
            &format!("maps/{at}"),
            vec![matrix.len(), width],
            values.map_err(placed)?,
        ));
        weights.push(weight.value().map_err(placed)?);
    }
    arrays.push(numbers("weights", vec![weights.len()], weights));
    Ok(arrays)
}
