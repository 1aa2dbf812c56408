//! What MATLAB's v5 and v7.3 files share: text, cells and structs, laid out as named arrays.
//!
//! A field is `struct/field`, and an element is `cell/1`. Elements of one shape are also stacked
//! into one array, so that a cell of n matrices, or a field of n structs, is n samples.

use std::collections::HashMap;

use crate::data::stored::{Cells, Kind, Order, Stored};
use crate::data::{Values, limits};

/// How deep cells and structs may nest.
pub const MAX_DEPTH: usize = 32;

/// What to tell the owner of a `string`, `table` or `categorical`, whose formats are private.
pub const OBJECT: &str = "a MATLAB object; convert it with cellstr, double or table2array";

/// Turns an array of UTF-16 code units, or of whole characters, into a list of its rows, less their padding.
pub fn text(units: Stored) -> Stored {
    let rows = if units.is_empty() { 1 } else { units.shape.first().copied().unwrap_or(1) };
    Stored::new(&units.name.clone(), vec![rows], Kind::Text, move || {
        let Cells::Numbers(values) = units.cells_along(0)? else {
            return Err("its characters are damaged".into());
        };
        let length = values.len() / rows;
        let row = |row: usize| {
            let mut units = Vec::new();
            for code in (0..length).map(|at| values.get(row * length + at) as u32) {
                match char::from_u32(code) {
                    Some(character) => units.extend(&*character.encode_utf16(&mut [0; 2])),
                    None => units.push(code as u16),
                }
            }
            let text = String::from_utf16(&units);
            text.map(|text| text.trim_end().to_owned()).map_err(|cause| cause.to_string())
        };
        (0..rows).map(row).collect::<Result<_, _>>().map(Cells::Text)
    })
}

/// The arrays of a cell or struct array, given the arrays of each of its elements.
pub fn elements(mut elements: Vec<Vec<Stored>>) -> Vec<Stored> {
    if elements.len() == 1 {
        return elements.remove(0);
    }
    let mut by_name = HashMap::<&str, Vec<&Stored>>::new();
    for array in elements.iter().flatten().filter(|array| !array.is_piece) {
        by_name.entry(&array.name).or_default().push(array);
    }
    let complete = by_name.into_values().filter(|pieces| pieces.len() == elements.len());
    let mut arrays: Vec<Stored> = complete.filter_map(|pieces| stack(&pieces)).collect();
    arrays.sort_by(|a, b| a.name.cmp(&b.name));
    let stacks = arrays.len();
    for (number, element) in (1..).zip(elements) {
        for mut array in element {
            array.is_piece |=
                arrays[..stacks].binary_search_by(|s| s.name.cmp(&array.name)).is_ok();
            arrays.push(array.within(&format!("{number}")));
        }
    }
    arrays
}

/// One array whose first axis counts `pieces`, if they are alike.
fn stack(pieces: &[&Stored]) -> Option<Stored> {
    let first = pieces.first()?;
    let piece_shape = first.long_axes();
    let is_alike = |piece: &&Stored| piece.kind == first.kind && piece.long_axes() == piece_shape;
    if first.is_empty() || piece_shape.len() > 2 || !pieces.iter().all(is_alike) {
        return None;
    }
    let shape = [vec![pieces.len()], piece_shape].concat();
    let pieces: Vec<Stored> = pieces.iter().copied().cloned().collect();
    let mut stacked = Stored::new(&first.name, shape.clone(), first.kind.clone(), move || {
        limits::check_size(&shape, size_of::<f64>(), u64::MAX)?;
        let (mut values, mut texts) = (Values::default(), Vec::new());
        for piece in &pieces {
            match piece.cells_along(0)? {
                Cells::Numbers(more) => values.extend(more.iter()),
                Cells::Text(more) => texts.extend(more.iter().map(String::from)),
            }
        }
        Ok(if texts.is_empty() {
            Cells::Numbers(values)
        } else {
            Cells::Text(texts.iter().collect())
        })
    });
    stacked.samples_first = true;
    Some(stacked)
}

/// Marks an array as stored by MATLAB, column by column.
pub fn column_major(mut array: Stored) -> Stored {
    array.order = Order::ColumnMajor;
    array
}
