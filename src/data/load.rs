//! From a [`Source`] to a checked [`Dataset`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::labels::{self, Numbering};
use super::stored::Stored;
use super::{Content, Dataset, SampleShape, Samples, Source, Split, Values, catalog, hdf5, spd};
use crate::{Error, Result};

/// The kind of data that a task takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wanted {
    /// Vectors; images are flattened.
    Vectors,
    /// Symmetric positive definite matrices.
    Spd,
    /// The observed entries of a matrix or, from a dense file, vectors.
    Entries,
    /// A Brascamp-Lieb datum.
    Maps,
}

/// A data set, and what the user should know about how it was read.
#[derive(Debug, Clone)]
pub struct Loaded {
    /// The data.
    pub dataset: Dataset,
    /// What was chosen or found lacking, a sentence each.
    pub notices: Vec<String>,
}

/// Reads and checks the data set that `source` names.
pub fn load(source: &Source, wanted: Wanted) -> Result<Loaded> {
    let origin = source.data.clone();
    let mut path = PathBuf::from(&origin);
    let copy = tempfile::NamedTempFile::new().map_err(Error::input)?;
    if let Some(set) = catalog::find(&origin) {
        std::fs::write(&copy, set.embedded.unwrap_or_default()).map_err(Error::input)?;
        path = set.path().unwrap_or(copy.path().into());
    }
    let mut arrays = hdf5::open(&path).map_err(|cause| Error::in_file(&path, cause))?.arrays;
    arrays.iter_mut().for_each(|array| array.file.clone_from(&origin));
    let find = |name: &str| arrays.iter().find(|array| array.name == name);
    let x = find("train/x").ok_or_else(|| Error::in_file(&path, "no /train/x"))?;
    let names = |x: Option<&Stored>, y| match (x, find(y)) {
        (Some(x), Some(y)) => labels::read(y, x.shape[0]),
        _ => Ok(Vec::new()),
    };
    let (y, test_y) = (names(Some(x), "train/y")?, names(find("test/x"), "test/y")?);
    let classes = Numbering::new(&y, &test_y);
    let split = |x: &Stored, y: &[String]| {
        let values = x.numbers_along(0)?.narrowed();
        let (shape, values, scale) = match (wanted, &x.shape[1..]) {
            (Wanted::Spd, &[d, e]) if d == e => {
                let values = spd::check(values, d, x.scale, source.shrinkage);
                (SampleShape::Spd(d), Values::F64(values.map_err(|e| x.error(e))?), 1.0)
            }
            (Wanted::Spd | Wanted::Maps, _) => return Err(x.error("wrong shape")),
            (_, sample) => (SampleShape::Vector(sample.iter().product()), values, x.scale),
        };
        let labels = (!y.is_empty()).then(|| classes.of(y));
        Ok(Split { shape, values, scale, labels, cameras: None })
    };
    let (train, test) = (split(x, &y)?, find("test/x").map(|x| split(x, &test_y)).transpose()?);
    let content =
        Content::Samples(Arc::new(Samples { train, test, classes: classes.into_names() }));
    let name = Path::new(&origin).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Loaded { dataset: Dataset { name, origin, content }, notices: Vec::new() })
}
