//! Writes HDF5 files.

use std::collections::HashSet;
use std::path::Path;

use hdf5::{H5File, H5Type};

use crate::{Error, Result, files};

/// The outcome of a write.
pub type Written = hdf5::Result<()>;

/// A file being written. Groups are made as the paths of arrays need them.
pub struct Writer {
    file: H5File,
    groups: HashSet<String>,
}

/// Replaces the file at `path` with what `fill` writes, whole or not at all.
pub fn create(path: &Path, fill: impl FnOnce(&mut Writer) -> Written) -> Result<()> {
    let write = |partial: &Path| {
        // Nobody else knows the partial file, and cluster file systems often lack locks.
        let file = H5File::options().no_locking().create(partial)?;
        let mut writer = Writer { file, groups: HashSet::new() };
        fill(&mut writer)?;
        writer.file.close_no_sync()
    };
    files::replace_with(path, |partial| write(partial).map_err(|cause| Error::writing(path, cause)))
}

impl Writer {
    /// Sets a text attribute of the root group.
    pub fn attribute(&mut self, name: &str, text: &str) -> Written {
        self.file.set_attr_string(name, text)
    }

    /// Sets a numeric attribute of the root group.
    pub fn number_attribute<T: H5Type>(&mut self, name: &str, value: &T) -> Written {
        self.file.set_attr_numeric(name, value)
    }

    /// Writes a row-major array, with a `scale_factor` attribute unless `scale` is 1.
    pub fn numbers<T: H5Type>(
        &mut self,
        path: &str,
        shape: &[usize],
        values: &[T],
        scale: f64,
    ) -> Written {
        self.make_groups(path)?;
        let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
        let array = self.file.new_dataset::<T>().shape(shape).create(path)?;
        if scale != 1.0 {
            array.new_attr::<f64>().shape(()).create("scale_factor")?.write_numeric(&scale)?;
        }
        array.write_raw(values)
    }

    /// Writes a list of strings.
    pub fn texts(&mut self, path: &str, texts: &[&str]) -> Written {
        self.make_groups(path)?;
        self.file.write_vlen_strings(path, texts).map(drop)
    }

    fn make_groups(&mut self, path: &str) -> Written {
        for (end, _) in path.match_indices('/').filter(|&(end, _)| end > 0) {
            if self.groups.insert(path[..end].into()) {
                self.file.create_group(&path[..end])?;
            }
        }
        Ok(())
    }
}
