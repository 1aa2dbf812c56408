//! An array as some file stores it. Every format is read into these, and nothing later cares which.

use std::fmt::Display;
use std::rc::Rc;

use super::texts::Texts;
use super::values::{Axis, gather};
use super::{Values, limits, wording};
use crate::{Error, Result};

/// The elements of an array.
#[derive(Debug, Clone, PartialEq)]
pub enum Cells {
    Numbers(Values),
    Text(Texts),
}

impl Cells {
    /// Integers as numbers or, if a double would round any, as digits: they can only be labels.
    pub fn from_integers(integers: impl Iterator<Item = i128> + Clone) -> Self {
        if integers.clone().all(|integer| integer.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS) {
            Self::Numbers(integers.map(|integer| integer as i64 as f64).collect())
        } else {
            Self::Text(integers.map(|integer| integer.to_string()).collect())
        }
    }
}

/// What an array's header says that it holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Numbers,
    Text,
    /// Something that cannot be data, described to follow "it holds".
    Other(String),
}

/// The order of an array's elements in its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The last axis varies fastest, as in C and NumPy.
    RowMajor,
    /// The first axis varies fastest, as in Fortran and MATLAB.
    ColumnMajor,
}

/// A named array whose elements are read only on demand.
#[derive(Clone)]
pub struct Stored {
    /// What messages call its file.
    pub file: String,
    /// Its path in the file, with no leading slash.
    pub name: String,
    /// The shape as the program that saved it shows it.
    pub shape: Vec<usize>,
    pub kind: Kind,
    pub order: Order,
    /// Multiplies every value.
    pub scale: f64,
    /// Whether its format or its name says that the first axis counts the samples.
    pub samples_first: bool,
    /// Whether it is also one element of a stacked array, and so is used only by name.
    pub is_piece: bool,
    read: Rc<dyn Fn() -> Result<Cells, String>>,
}

impl Stored {
    /// A row-major array that `read` yields, of a file yet to be named.
    pub fn new(
        name: &str,
        shape: Vec<usize>,
        kind: Kind,
        read: impl Fn() -> Result<Cells, String> + 'static,
    ) -> Self {
        Self {
            file: String::new(),
            name: name.trim_start_matches('/').into(),
            shape,
            kind,
            order: Order::RowMajor,
            scale: 1.0,
            samples_first: false,
            is_piece: false,
            read: Rc::new(read),
        }
    }

    /// Something that is listed but cannot be read, such as "complex numbers".
    pub fn other(name: &str, shape: Vec<usize>, holds: impl Display) -> Self {
        let cause = format!("it holds {holds}");
        Self::new(name, shape, Kind::Other(holds.to_string()), move || Err(cause.clone()))
    }

    /// An error that names the file and the array.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::input(format!("{}: {self}: {cause}", self.file))
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The lengths of the axes that are longer than 1.
    pub fn long_axes(&self) -> Vec<usize> {
        self.shape.iter().copied().filter(|&length| length != 1).collect()
    }

    /// The same array, inside the group or variable `parent`.
    pub fn within(mut self, parent: &str) -> Self {
        self.name = format!("{parent}/{}", self.name).trim_matches('/').into();
        self
    }

    /// The elements in row-major order, after `axis` is moved to the front.
    pub fn read_along(&self, axis: usize) -> Result<Cells> {
        self.cells_along(axis).map_err(|cause| self.error(cause))
    }

    /// As [`Self::read_along`], with an error that does not name the array.
    pub fn cells_along(&self, axis: usize) -> Result<Cells, String> {
        let count = limits::count(&self.shape)?;
        if count == 0 {
            return Ok(Cells::Numbers(Values::default()));
        }
        let mut cells = (self.read)()?;
        let (found, bytes) = match &cells {
            Cells::Numbers(values) => (values.len(), values.size_in_bytes()),
            Cells::Text(texts) => (texts.codes.len(), size_of_val(&texts.codes[..])),
        };
        if found != count {
            return Err(format!("it has {found} values: the file is cut short or damaged"));
        } else if axis == 0 && self.order == Order::RowMajor {
            return Ok(cells);
        }
        limits::reserve(bytes)?;
        let mut axes = self.axes();
        if axis > 0 {
            axes[..=axis].rotate_right(1);
        }
        match &mut cells {
            Cells::Numbers(values) => values.gather(&axes),
            Cells::Text(texts) => gather(&mut texts.codes, &axes),
        }
        Ok(cells)
    }

    /// As [`Self::read_along`], for an array that must hold numbers.
    pub fn numbers_along(&self, axis: usize) -> Result<Values> {
        match self.read_along(axis)? {
            Cells::Numbers(values) => Ok(values),
            Cells::Text(_) if self.kind == Kind::Text => {
                Err(self.error("it holds text, not numbers"))
            }
            Cells::Text(_) => {
                Err(self.error("it holds integers beyond 2⁵³, which would be rounded"))
            }
        }
    }

    fn axes(&self) -> Vec<Axis> {
        let faster = |axis: usize| match self.order {
            Order::RowMajor => &self.shape[axis + 1..],
            Order::ColumnMajor => &self.shape[..axis],
        };
        let axis = |(axis, &length)| Axis { length, stride: faster(axis).iter().product() };
        self.shape.iter().enumerate().map(axis).collect()
    }
}

impl Display for Stored {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` ({})", self.name, wording::shape(&self.shape))
    }
}
