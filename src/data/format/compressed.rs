//! Compressed sparse columns and rows, as MATLAB and SciPy store sparse matrices.

use crate::data::stored::Stored;
use crate::data::{Entry, Values};

const DAMAGED: &str = "its sparse indices are damaged";

/// The entries of a matrix whose column j has `rows[starts[j]..starts[j + 1]]`.
pub fn by_column(rows: &[usize], starts: &[usize], values: &Values) -> Result<Vec<Entry>, String> {
    let count = *starts.last().ok_or(DAMAGED)?;
    if !starts.is_sorted() || count > rows.len().min(values.len()) {
        return Err(DAMAGED.into());
    }
    let mut entries = Vec::with_capacity(count);
    for (column, span) in (0..).zip(starts.windows(2)) {
        for (at, &row) in (span[0]..).zip(&rows[span[0]..span[1]]) {
            let row = row.try_into().map_err(|_| DAMAGED)?;
            entries.push(Entry { row, column, value: values.get(at) });
        }
    }
    Ok(entries)
}

/// The whole numbers in `array`.
pub fn indices(array: &Stored) -> Result<Vec<usize>, String> {
    let index = |value: f64| Some(value as usize).filter(|&index| index as f64 == value);
    let values = array.cells_along(0)?.into_numbers()?;
    values.iter().map(index).collect::<Option<_>>().ok_or_else(|| DAMAGED.into())
}

/// The matrix that these arrays make up. `starts` has an element for each row if `is_by_row`, and
/// otherwise for each column.
pub fn matrix(name: &str, shape: [usize; 2], arrays: [Stored; 3], is_by_row: bool) -> Stored {
    let [positions, starts, values] = arrays;
    Stored::sparse(name, shape, move || {
        let values = values.cells_along(0)?.into_numbers()?;
        let mut entries = by_column(&indices(&positions)?, &indices(&starts)?, &values)?;
        if is_by_row {
            entries.iter_mut().for_each(|e| std::mem::swap(&mut e.row, &mut e.column));
        }
        Ok(entries)
    })
}
