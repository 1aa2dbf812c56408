//! Reads a Brascamp-Lieb datum: linear maps and their weights.

use super::WeightedMap;
use super::archive::Archive;
use super::format::datum::fraction;
use super::stored::{Cells, Stored};
use crate::Result;

/// Whether `archive` holds a datum.
pub fn are_in(archive: &Archive) -> bool {
    let has_maps = archive.find("maps").is_some() || !numbered(archive).is_empty();
    has_maps && archive.find("weights").is_some()
}

/// The arrays `maps/0`, `maps/1` and so on, in order.
fn numbered(archive: &Archive) -> Vec<&Stored> {
    let number = |array: &Stored| array.name.strip_prefix("maps/")?.parse::<usize>().ok();
    let mut maps: Vec<&Stored> = archive.arrays.iter().filter(|a| number(a).is_some()).collect();
    maps.sort_by_key(|array| number(array));
    maps
}

/// The datum in the arrays `weights` and either `maps/N` or one `maps` whose first axis counts them.
pub fn read(archive: &Archive) -> Result<Vec<WeightedMap>> {
    let Some(weights) = archive.find("weights").filter(|_| are_in(archive)) else {
        return Err(archive.error(
            "the task takes maps and weights: a TOML or JSON file, or the arrays `weights` and \
             `maps/0`, `maps/1`, …",
        ));
    };
    let mut matrices = numbered(archive).into_iter().map(rows).collect::<Result<Vec<_>>>()?;
    if let Some(stack) = archive.find("maps").filter(|_| matrices.is_empty()) {
        let all = rows(stack)?;
        matrices.extend(all.chunks(all.len().div_ceil(stack.shape[0])).map(Vec::from));
    }
    let weights: Vec<Result<f64, String>> = match weights.read_along(0)? {
        Cells::Numbers(values) => values.iter().map(|value| Ok(value * weights.scale)).collect(),
        Cells::Text(texts) => texts.iter().map(fraction).collect(),
    };
    if weights.len() != matrices.len() {
        return Err(archive.error(format!(
            "{} weights for {} maps",
            weights.len(),
            matrices.len()
        )));
    }
    let maps = matrices.into_iter().zip(weights);
    checked(maps.map(|(rows, weight)| Ok(WeightedMap { rows, weight: weight? })))
        .map_err(|e| archive.error(e))
}

/// The runs of an array along its last axis.
fn rows(array: &Stored) -> Result<Vec<Vec<f64>>> {
    let Some(&width) = array.shape.last().filter(|_| !array.is_empty()) else {
        return Err(array.error("a map must have rows and columns"));
    };
    Ok(array.doubles()?.chunks(width).map(Vec::from).collect())
}

fn checked(
    maps: impl Iterator<Item = Result<WeightedMap, String>>,
) -> Result<Vec<WeightedMap>, String> {
    let check = |map: WeightedMap| {
        if !map.rows.iter().flatten().chain([&map.weight]).all(|value| value.is_finite()) {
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
