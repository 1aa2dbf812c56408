//! Points and tangents as NumPy arrays. Every crossing is a copy, so neither side can change or
//! free what the other holds.

use numpy::{Complex64, Element, PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use rmo::linalg::{Blocks, Shape};
use rmo::manifold::{Geometry, Part};

use crate::interpreter::InputError;

/// The form of one array.
#[derive(Clone, FromPyObject)]
pub struct Slot {
    pub shape: Vec<usize>,
    pub is_complex: bool,
}

impl Slot {
    /// A matrix, a stack of matrices, or a row for each vector on a manifold of vectors.
    pub fn of(part: &Part) -> Self {
        let Shape { count, rows, cols } = part.shape;
        let cols = if part.is_complex { cols / 2 } else { cols };
        let shape = match (part.geometry, count) {
            (Geometry::ComplexSphere | Geometry::ComplexCircle, _) => vec![rows],
            (Geometry::Ball | Geometry::Simplex, 1) => vec![rows],
            (Geometry::Ball | Geometry::Simplex, _) => vec![count, rows],
            (_, 1) => vec![rows, cols],
            _ => vec![count, rows, cols],
        };
        Self { shape, is_complex: part.is_complex }
    }

    /// The blocks that store it. A vector is a column.
    pub fn stored(&self) -> Shape {
        let width = 1 + usize::from(self.is_complex);
        match self.shape[..] {
            [] => Shape::matrix(1, width),
            [rows] => Shape::matrix(rows, width),
            [ref stack @ .., rows, cols] => Shape::new(stack.iter().product(), rows, cols * width),
        }
    }

    fn len(&self) -> usize {
        self.stored().size()
    }

    pub fn write<'py>(&self, py: Python<'py>, values: &[f64]) -> Bound<'py, PyAny> {
        match self.is_complex {
            true => filled::<Complex64>(py, &self.shape, values),
            false => filled::<f64>(py, &self.shape, values),
        }
    }

    fn read(&self, value: &Bound<'_, PyAny>, what: &str, out: &mut [f64]) -> PyResult<()> {
        static COERCE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let copy = if self.is_complex { copied::<Complex64> } else { copied::<f64> };
        if copy(value, &self.shape, out) {
            return Ok(());
        }
        let coerce = COERCE.import(value.py(), "rmo._arrays", "coerce")?;
        let array = coerce.call1((value, &self.shape, self.is_complex, what))?;
        match copy(&array, &self.shape, out) {
            true => Ok(()),
            false => Err(InputError::new_err(format!("{what} cannot be read as an array"))),
        }
    }
}

fn filled<'py, T: Element>(py: Python<'py>, shape: &[usize], values: &[f64]) -> Bound<'py, PyAny> {
    assert_eq!(shape.iter().product::<usize>() * size_of::<T>(), size_of_val(values));
    // SAFETY: the new array is contiguous, has as many bytes as `values`, and is filled at once.
    unsafe {
        let array = PyArrayDyn::<T>::new(py, shape, false);
        array.data().cast::<f64>().copy_from_nonoverlapping(values.as_ptr(), values.len());
        array.into_any()
    }
}

/// Copies `value` if it is a contiguous array of this type and shape.
fn copied<T: Element>(value: &Bound<'_, PyAny>, shape: &[usize], out: &mut [f64]) -> bool {
    let Ok(array) = value.cast::<PyArrayDyn<T>>() else { return false };
    let fits = array.shape() == shape && array.is_c_contiguous();
    if fits {
        assert_eq!(array.len() * size_of::<T>(), size_of_val(out));
        // SAFETY: both have this many bytes, and no Python code runs meanwhile.
        unsafe { array.data().cast::<u8>().copy_to(out.as_mut_ptr().cast(), size_of_val(out)) };
    }
    fits
}

/// The arrays that stand for one value: a plain array if there is one, and otherwise `rmo.Parts`.
#[derive(Clone)]
pub struct Layout {
    pub slots: Vec<Slot>,
    shape: Shape,
}

impl Layout {
    pub fn new(slots: Vec<Slot>, shape: Shape) -> Self {
        Self { slots, shape }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn write<'py>(&self, py: Python<'py>, value: &Blocks) -> PyResult<Bound<'py, PyAny>> {
        static PARTS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let [only] = &self.slots[..] {
            return Ok(only.write(py, value));
        }
        let mut rest = &value[..];
        let arrays = self.slots.iter().map(|slot| {
            slot.write(py, rest.split_off(..slot.len()).expect("the slots fill the value"))
        });
        PARTS.import(py, "rmo._arrays", "Parts")?.call1((PyTuple::new(py, arrays)?,))
    }

    /// `what` names the value in the message if it does not fit.
    pub fn read(&self, value: &Bound<'_, PyAny>, what: &str) -> PyResult<Blocks> {
        static SPLIT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let [Slot { shape, is_complex: false }] = &self.slots[..]
            && let Ok(array) = value.cast::<PyArrayDyn<f64>>()
            && array.shape() == shape
            && array.is_c_contiguous()
            // SAFETY: no Python code runs while the slice is in use.
            && let Ok(values) = unsafe { array.as_slice() }
        {
            return Ok(Blocks::from_slice(self.shape, values));
        }
        let mut blocks = Blocks::zeros(self.shape);
        if let [only] = &self.slots[..] {
            only.read(value, what, &mut blocks)?;
            return Ok(blocks);
        }
        let split = SPLIT.import(value.py(), "rmo._arrays", "split")?;
        let arrays: Vec<Bound<PyAny>> = split.call1((value, self.slots.len(), what))?.extract()?;
        let mut rest = &mut blocks[..];
        for (index, (slot, array)) in self.slots.iter().zip(&arrays).enumerate() {
            let out = rest.split_off_mut(..slot.len()).expect("the slots fill the value");
            slot.read(array, &format!("part {index} of {what}"), out)?;
        }
        Ok(blocks)
    }
}

pub fn indices<'py>(py: Python<'py>, samples: &[usize]) -> Bound<'py, PyAny> {
    let samples = Vec::from_iter(samples.iter().map(|&index| index as isize));
    PyArray1::from_slice(py, &samples).into_any()
}

/// Whether no entry is NaN, infinite or too large to square. It is one pass in SIMD.
pub fn is_finite(value: &Blocks) -> bool {
    value.dot(value).is_finite()
}
