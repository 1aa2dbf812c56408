//! A data set from arrays in memory, with the checks that a file gets.

use super::archive::Archive;
use super::source::Request;
use super::stored::{Cells, Stored};
use super::{Loaded, Source, Values, Wanted, limits, load, wording};
use crate::Result;

/// Numbers or names in memory.
#[derive(Debug, Clone, PartialEq)]
pub struct Array {
    shape: Vec<usize>,
    cells: Cells,
}

impl Array {
    /// Doubles in this shape, with the last axis varying fastest.
    pub fn new(shape: &[usize], values: Vec<f64>) -> Self {
        Self::of_values(shape, Values::F64(values))
    }

    /// As [`Self::new`], for bytes and single precision too.
    pub fn of_values(shape: &[usize], values: Values) -> Self {
        Self { shape: shape.into(), cells: Cells::Numbers(values) }
    }

    /// A list of whole numbers, such as labels or nodes.
    pub fn integers(integers: impl IntoIterator<Item = i64>) -> Self {
        let integers: Vec<i64> = integers.into_iter().collect();
        let cells = Cells::from_integers(integers.iter().map(|&integer| integer.into()));
        Self { shape: vec![integers.len()], cells }
    }

    /// A list of names.
    pub fn texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let texts: super::texts::Texts = texts.into_iter().collect();
        Self { shape: vec![texts.codes.len()], cells: Cells::Text(texts) }
    }
}

/// The arrays of one data set, under their paths in rmo's layout.
///
/// ```
/// use rmo::data::{Array, Arrays, Source, Wanted};
///
/// let x = Array::new(&[4, 2], vec![0.0, 1.0, 0.5, 1.5, 4.0, 2.0, 5.0, 2.5]);
/// let arrays = Arrays::samples(x).labels(Array::texts(["a", "a", "b", "b"]));
/// let dataset = arrays.load("mine", &Source::default(), Some(Wanted::Vectors))?.dataset;
/// assert_eq!(dataset.name, "mine");
/// # Ok::<(), rmo::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Arrays(Vec<(String, Array)>);

impl Arrays {
    /// Training samples: n×d vectors, or n×d×d SPD matrices. For `completion`, NaN is unobserved.
    pub fn samples(x: Array) -> Self {
        Self::default().with("train/x", x)
    }

    /// Adds a label for each training sample.
    pub fn labels(self, y: Array) -> Self {
        self.with("train/y", y)
    }

    /// Adds test samples, and their labels if there are any.
    pub fn test(self, x: Array, y: Option<Array>) -> Self {
        self.with("test/x", x).with_any("test/y", y)
    }

    /// The observed entries of a matrix, as three lists of one length.
    pub fn ratings(rows: Array, columns: Array, values: Array) -> Self {
        Self::default()
            .with("train/row", rows)
            .with("train/column", columns)
            .with("train/value", values)
    }

    /// Adds held-out entries.
    pub fn test_ratings(self, rows: Array, columns: Array, values: Array) -> Self {
        self.with("test/row", rows).with("test/column", columns).with("test/value", values)
    }

    /// A graph, as the two ends of each edge and any weights.
    pub fn edges(from: Array, to: Array, weights: Option<Array>) -> Self {
        Self::default()
            .with("edges/from", from)
            .with("edges/to", to)
            .with_any("edges/weight", weights)
    }

    /// Sets any array of the layout, such as `train/camera`, `nodes` or `edges/rotation`.
    pub fn with(mut self, path: &str, array: Array) -> Self {
        self.0.retain(|(known, _)| known != path);
        self.0.push((path.into(), array));
        self
    }

    fn with_any(self, path: &str, array: Option<Array>) -> Self {
        array.into_iter().fold(self, |arrays, array| arrays.with(path, array))
    }

    /// Checks the arrays, and makes them the data set called `name`.
    ///
    /// `reading` has choices such as `test_fraction` and `shrinkage`; its `data` is not used.
    /// Without `wanted`, the arrays are read as the kind of data that they are.
    pub fn load(self, name: &str, reading: &Source, wanted: Option<Wanted>) -> Result<Loaded> {
        let mut archive = Archive::default().named(name, name);
        for (path, Array { shape, cells }) in self.0 {
            if limits::count(&shape).map_err(|cause| archive.error(cause))? != cells.len() {
                let (found, shape) = (cells.len(), wording::shape(&shape));
                return Err(archive.error(format!("`{path}`: {found} values do not fill {shape}")));
            }
            archive.arrays.push(Stored::of_cells(&path, shape, cells));
        }
        load::read(&archive.named(name, name), Request { source: reading, wanted })
    }
}
