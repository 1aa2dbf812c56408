//! The arrays that one data set is drawn from: those of a named set, a file or several files.

use std::fmt::Display;

use tempfile::TempPath;

use super::stored::Stored;
use crate::Error;

/// Named arrays, and where they came from.
#[derive(Default)]
pub struct Archive {
    /// The embedded name or the file's stem.
    pub name: String,
    /// What messages call it.
    pub origin: String,
    pub arrays: Vec<Stored>,
    /// How any tables were read.
    pub notices: Vec<String>,
    /// Whether any of the files is a table.
    pub has_table: bool,
    /// The HDF5 crate reads only files, so an embedded set is copied to one.
    pub _copy: Option<TempPath>,
}

impl From<Vec<Stored>> for Archive {
    fn from(arrays: Vec<Stored>) -> Self {
        Self { arrays, ..Self::default() }
    }
}

impl Archive {
    /// Names the archive and its arrays for messages.
    pub fn named(mut self, name: &str, origin: &str) -> Self {
        (self.name, self.origin) = (name.into(), origin.into());
        for array in &mut self.arrays {
            array.file = origin.into();
            array.samples_first |= matches!(array.name.as_str(), "train/x" | "test/x");
        }
        self
    }

    /// The arrays, less those that are pieces of another.
    pub fn listed(&self) -> impl Iterator<Item = &Stored> {
        self.arrays.iter().filter(|array| !array.is_piece)
    }

    /// The array at `path`, which may also be spelled as in MATLAB: `runs{2}.X`.
    pub fn find(&self, path: &str) -> Option<&Stored> {
        let parts = path.split(['/', '.', '{', '}', '(', ')']).filter(|part| !part.is_empty());
        let spellings = [path.trim_start_matches('/'), &parts.collect::<Vec<_>>().join("/")];
        spellings.iter().find_map(|name| self.arrays.iter().find(|array| array.name == *name))
    }

    /// An error that names the data set.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::input(format!("{}: {cause}", self.origin))
    }
}
