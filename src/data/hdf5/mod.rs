//! HDF5 files. No other module touches the HDF5 crate.

mod mat73;
mod read;
mod write;

use std::collections::BTreeMap;
use std::path::Path;

pub(super) use read::{Contents, has_signature, open};
pub(super) use write::{Writer, Written, create};

use super::stored::{Kind, Stored};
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
}

impl Document {
    /// Reads every attribute of the root, and every array that is not text.
    pub fn read(path: &Path) -> Result<Self> {
        let Contents { attributes, arrays } =
            open(path).map_err(|cause| Error::in_file(path, cause))?;
        let read = |mut array: Stored| {
            array.file = path.display().to_string();
            let values = array.numbers_along(0)?.into_f64();
            Ok((array.name, Array { shape: array.shape, values }))
        };
        let arrays = arrays.into_iter().filter(|array| array.kind != Kind::Text);
        Ok(Self { attributes, arrays: arrays.map(read).collect::<Result<_>>()? })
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
            Ok(())
        })
    }
}
