//! An array as some file stores it. Every format is read into these, and nothing later cares which.

use std::fmt::Display;
use std::ops::Range;
use std::rc::Rc;

use super::texts::Texts;
use super::values::{Axis, gather};
use super::{Entry, Values, limits, wording};
use crate::{Error, Result};

/// The elements of an array.
#[derive(Debug, Clone, PartialEq)]
pub enum Cells {
    Numbers(Values),
    Text(Texts),
}

/// What an array of complex numbers holds, and the way on.
pub const COMPLEX_NUMBERS: &str =
    "complex numbers; save their moduli, or the real and imaginary parts side by side";

impl Cells {
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Text(texts) => texts.codes.len(),
        }
    }

    /// The elements, which must be numbers.
    pub fn into_numbers(self) -> Result<Values, String> {
        match self {
            Self::Numbers(values) => Ok(values),
            Self::Text(_) => Err("it holds text or integers beyond 2⁵³, not numbers".into()),
        }
    }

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
    /// A member that cannot be opened, such as a link to a missing file, with the cause.
    Unreadable(String),
}

/// The order of an array's elements in its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The last axis varies fastest, as in C and NumPy.
    RowMajor,
    /// The first axis varies fastest, as in Fortran and MATLAB.
    ColumnMajor,
}

type ReadEntries = Rc<dyn Fn() -> Result<Vec<Entry>, String>>;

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
    /// Whether it was reached through a link, and so may be listed under another name too.
    pub is_alias: bool,
    /// The feature numbers that its columns stand for, where the file states no width (libsvm).
    pub features: Option<Range<usize>>,
    read: Rc<dyn Fn() -> Result<Cells, String>>,
    sparse: Option<ReadEntries>,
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
            is_alias: false,
            features: None,
            read: Rc::new(read),
            sparse: None,
        }
    }

    /// An array that is in memory already.
    pub fn of_cells(name: &str, shape: Vec<usize>, cells: Cells) -> Self {
        let kind = if matches!(cells, Cells::Text(_)) { Kind::Text } else { Kind::Numbers };
        Self::new(name, shape, kind, move || Ok(cells.clone()))
    }

    /// A sparse matrix. As numbers, an absent entry is 0 and repeated ones add up.
    pub fn sparse(
        name: &str,
        [height, width]: [usize; 2],
        read: impl Fn() -> Result<Vec<Entry>, String> + 'static,
    ) -> Self {
        let checked: ReadEntries = Rc::new(move || {
            let entries = read()?;
            match entries.iter().all(|e| (e.row as usize) < height && (e.column as usize) < width) {
                true => Ok(entries),
                false => Err("an entry lies outside the matrix: the file is damaged".into()),
            }
        });
        let sparse = Some(Rc::clone(&checked));
        let fill = move || {
            let mut full =
                vec![0.0; limits::check_size(&[height, width], size_of::<f64>(), u64::MAX)?];
            for entry in checked()? {
                full[entry.row as usize * width + entry.column as usize] += entry.value;
            }
            Ok(Cells::Numbers(Values::F64(full)))
        };
        Self { sparse, ..Self::new(name, vec![height, width], Kind::Numbers, fill) }
    }

    /// A member that cannot be opened. It is an obstacle only if it is needed.
    pub fn unreadable(name: &str, cause: impl Display) -> Self {
        let cause = cause.to_string();
        Self::new(name, Vec::new(), Kind::Unreadable(cause.clone()), move || Err(cause.clone()))
    }

    /// Whether the file stores only some of its entries.
    pub fn is_sparse(&self) -> bool {
        self.sparse.is_some()
    }

    /// The entries that a sparse matrix stores; `None` for any other array.
    pub fn entries(&self) -> Option<Result<Vec<Entry>>> {
        self.sparse.as_ref().map(|read| read().map_err(|cause| self.error(cause)))
    }

    /// Gives two arrays with [`Self::features`] the same columns: those that either has.
    pub fn align_features(&mut self, other: &mut Self) {
        let (Some(a), Some(b)) = (&self.features, &other.features) else { return };
        let all = a.start.min(b.start)..a.end.max(b.end);
        for array in [self, other] {
            let (Some(read), Some(own)) = (array.sparse.clone(), &array.features) else { continue };
            let shift = (own.start - all.start) as u32;
            let shifted = move |entry: Entry| Entry { column: entry.column + shift, ..entry };
            let wider = Self::sparse("", [array.shape[0], all.len()], move || {
                Ok(read()?.into_iter().map(shifted).collect())
            });
            (array.shape, array.read, array.sparse) = (wider.shape, wider.read, wider.sparse);
            array.features = Some(all.clone());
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
        let found = cells.len();
        let bytes = match &cells {
            Cells::Numbers(values) => values.size_in_bytes(),
            Cells::Text(texts) => size_of_val(&texts.codes[..]),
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

    /// The numbers in row-major order, times the scale.
    pub fn doubles(&self) -> Result<Vec<f64>> {
        let mut values = self.numbers_along(0)?.into_f64();
        values.iter_mut().for_each(|value| *value *= self.scale);
        Ok(values)
    }

    fn axes(&self) -> Vec<Axis> {
        let faster = |axis: usize| match self.order {
            Order::ColumnMajor if !self.is_sparse() => &self.shape[..axis],
            _ => &self.shape[axis + 1..],
        };
        let axis = |(axis, &length)| Axis { length, stride: faster(axis).iter().product() };
        self.shape.iter().enumerate().map(axis).collect()
    }
}

impl Display for Stored {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.kind {
            Kind::Unreadable(_) => write!(f, "`{}`", self.name),
            _ => write!(f, "`{}` ({})", self.name, wording::shape(&self.shape)),
        }
    }
}
