//! Arrays from Python as a data set.

use numpy::{PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rmo::data::{Array, Arrays, Values, Wanted};

/// An array as `rmo._data` gives it.
#[derive(FromPyObject)]
enum Cells<'py> {
    Doubles(PyReadonlyArrayDyn<'py, f64>),
    Singles(PyReadonlyArrayDyn<'py, f32>),
    Bytes(PyReadonlyArrayDyn<'py, u8>),
    Integers(PyReadonlyArrayDyn<'py, i64>),
    Names(Vec<String>),
}

/// A copy of the arrays of an `rmo._data.Data`, laid out for what a task wants.
pub fn arrays(data: &Bound<'_, PyAny>, wanted: Wanted) -> PyResult<Arrays> {
    let named: Vec<(String, Cells)> =
        data.call_method1("layout", (format!("{wanted:?}").to_lowercase(),))?.extract()?;
    named.into_iter().try_fold(Arrays::default(), |arrays, (path, cells)| {
        let array = match cells {
            Cells::Doubles(array) => Array::new(array.shape(), array.as_slice()?.into()),
            Cells::Singles(array) => {
                Array::of_values(array.shape(), Values::F32(array.as_slice()?.into()))
            }
            Cells::Bytes(array) => {
                Array::of_values(array.shape(), Values::U8(array.as_slice()?.into()))
            }
            Cells::Integers(array) => Array::integers(array.as_slice()?.iter().copied()),
            Cells::Names(names) => Array::texts(names),
        };
        Ok(arrays.with(&path, array))
    })
}
