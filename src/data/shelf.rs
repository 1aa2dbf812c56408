//! The arrays that one data set is drawn from: those of a named set, a file or several files.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::stored::Stored;
use super::table::Request;
use super::{Source, Wanted, WeightedMap, catalog, format, maps};
use crate::{Error, Result};

/// Named arrays, and where they came from.
#[derive(Default)]
pub struct Shelf {
    /// The embedded name or the file's stem.
    pub name: String,
    /// What messages call it.
    pub origin: String,
    pub arrays: Vec<Stored>,
    /// How any tables were read.
    pub notices: Vec<String>,
    /// Whether any of the files is a table.
    pub has_table: bool,
    /// What a TOML or JSON file holds, in place of arrays.
    pub datum: Option<Vec<WeightedMap>>,
    /// The HDF5 crate reads only files, so an embedded set is copied to one.
    _copy: Option<TempPath>,
}

impl Shelf {
    /// Opens `source.data`.
    pub fn open(source: &Source, wanted: Option<Wanted>) -> Result<Self> {
        let name = source.data.as_str();
        let Some(set) = catalog::find(name) else {
            let is_bare = !name.contains(['/', '\\', '.']);
            if is_bare && !Path::new(name).exists() {
                return Err(Error::unknown("data set or file", name, catalog::names()));
            }
            return Self::of_file(Path::new(name), source, wanted);
        };
        let mut shelf = match (set.embedded, set.path()) {
            (Some(bytes), _) => {
                let failed = |cause| Error::writing(&std::env::temp_dir(), cause);
                let copy = tempfile::NamedTempFile::new().map_err(failed)?.into_temp_path();
                std::fs::write(&copy, bytes).map_err(failed)?;
                let shelf = Self::of_file(&copy, source, wanted)?;
                Self { _copy: Some(copy), ..shelf }
            }
            (None, Some(path)) if path.exists() => Self::of_file(&path, source, wanted)
                .map_err(|error| Error::input(format!("{error}. Run `rmo data fetch {name}`")))?,
            (None, _) => {
                return Err(Error::input(format!(
                    "`{name}` has not been downloaded yet. Run `rmo data fetch {name}`"
                )));
            }
        };
        (shelf.name, shelf.origin) = (name.into(), name.into());
        shelf.arrays.iter_mut().for_each(|array| array.file = name.into());
        Ok(shelf)
    }

    pub fn of_file(path: &Path, source: &Source, wanted: Option<Wanted>) -> Result<Self> {
        if maps::is_text_file(path) {
            return Self::of_datum(path);
        }
        let archive = format::open(path, Request { source, wanted });
        let format::Archive { mut arrays, table_notes } =
            archive.map_err(|cause| Error::in_file(path, cause))?;
        let origin = path.display().to_string();
        for array in &mut arrays {
            array.file.clone_from(&origin);
            array.samples_first |= matches!(array.name.as_str(), "train/x" | "test/x");
        }
        let has_table = table_notes.is_some();
        let notes = table_notes.filter(|notes| !notes.is_empty());
        let notices =
            notes.map(|notes| format!("{origin}: {}", notes.join("; "))).into_iter().collect();
        Ok(Self { name: format::stem(path), origin, arrays, notices, has_table, ..Self::default() })
    }

    /// A Brascamp-Lieb datum from a text file.
    fn of_datum(path: &Path) -> Result<Self> {
        let datum = Some(maps::read_text(path)?);
        Ok(Self {
            name: format::stem(path),
            origin: path.display().to_string(),
            datum,
            ..Self::default()
        })
    }

    /// The arrays of several files, each under the stem of its file.
    pub fn of_files(paths: &[PathBuf], source: &Source) -> Result<Self> {
        let mut all = Self::default();
        for path in paths {
            let file = Self::of_file(path, source, None)?;
            let is_lone = file.arrays.len() == 1;
            for mut array in file.arrays {
                if is_lone {
                    array.name.clear();
                }
                let mut array = array.within(&file.name);
                // `train/X.npy` and `test/X.npy` differ only in their folders.
                let is_shared = paths.iter().filter(|p| format::stem(p) == file.name).count() > 1;
                if let Some(folder) = path.parent().and_then(Path::file_name).filter(|_| is_shared)
                {
                    array = array.within(&folder.to_string_lossy());
                }
                if let Some(other) = all.find(&array.name) {
                    return Err(
                        array.error(format!("{} has an array of that name too", other.file))
                    );
                }
                all.arrays.push(array);
            }
            all.notices.extend(file.notices);
            all.has_table |= file.has_table;
        }
        all.origin = super::wording::list(paths.iter().map(|path| path.display()));
        Ok(all)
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
