//! HDF5 files. No other module touches the HDF5 crate.

mod array;
mod links;
mod mat73;
mod packing;
mod pandas;
mod read;
mod write;

use std::collections::BTreeMap;
use std::path::Path;

use read::Contents;
pub(super) use read::{has_signature, linked_files, open};
pub(super) use write::{Writer, Written, create};

use super::stored::{Cells, Kind, Stored};
use crate::{Error, Result};

/// An array of doubles.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The elements, with the last axis varying fastest.
    pub values: Vec<f64>,
}

/// A whole HDF5 file of doubles and text attributes, such as a checkpoint.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Document {
    /// The attributes of the root group.
    pub attributes: BTreeMap<String, String>,
    /// The arrays by path, such as `task/data/rsgd/0`.
    pub arrays: BTreeMap<String, Array>,
    /// The lists of strings by path.
    pub texts: BTreeMap<String, Vec<String>>,
    /// Attributes of the root to write as doubles. They are not read back.
    pub numbers: BTreeMap<String, f64>,
    /// Attributes of the root to write as NumPy's booleans. They are not read back.
    pub flags: BTreeMap<String, bool>,
}

impl Document {
    /// Reads every array, and the attributes of the root that are text.
    pub fn read(path: &Path) -> Result<Self> {
        let Contents { attributes, arrays, .. } =
            open(path).map_err(|cause| Error::in_file(path, cause))?;
        let read = |mut array: Stored| {
            array.file = path.display().to_string();
            let values = array.numbers_along(0)?.into_f64();
            Ok((array.name, Array { shape: array.shape, values }))
        };
        let read_text = |array: Stored| match array.read_along(0)? {
            Cells::Text(texts) => Ok((array.name, texts.iter().map(String::from).collect())),
            Cells::Numbers(_) => Err(Error::in_file(path, format!("{} is not text", array.name))),
        };
        let (texts, arrays): (Vec<_>, Vec<_>) =
            arrays.into_iter().partition(|array| array.kind == Kind::Text);
        Ok(Self {
            attributes,
            arrays: arrays.into_iter().map(read).collect::<Result<_>>()?,
            texts: texts.into_iter().map(read_text).collect::<Result<_>>()?,
            ..Self::default()
        })
    }

    /// Replaces the file at `path`, whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        create(path, |file| {
            for (name, text) in &self.attributes {
                file.attribute(name, text)?;
            }
            for (name, array) in &self.arrays {
                file.numbers(name, &array.shape, &array.values, 1.0)?;
            }
            for (name, texts) in &self.texts {
                file.texts(name, &Vec::from_iter(texts.iter().map(String::as_str)))?;
            }
            self.numbers.iter().try_for_each(|(name, value)| file.number_attribute(name, value))?;
            let flag = |(name, &flag): (&String, _)| {
                file.number_attribute(name, &hdf5::types::HBool::from(flag))
            };
            self.flags.iter().try_for_each(flag)
        })
    }
}
