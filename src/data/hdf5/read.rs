//! Lists and reads the arrays of an HDF5 file.

use std::collections::BTreeMap;
use std::path::Path;

use hdf5::{DatatypeMessage as Datatype, H5Dataset, H5File};

use crate::data::stored::{Cells, Kind, Stored};
use crate::data::{Values, limits};

/// What a file holds.
pub struct Contents {
    /// The attributes of the root group, as text.
    pub attributes: BTreeMap<String, String>,
    pub arrays: Vec<Stored>,
}

fn damaged(cause: hdf5::Hdf5Error) -> String {
    format!("not a readable HDF5 file ({cause})")
}

/// Lists the file at `path`.
pub fn open(path: &Path) -> Result<Contents, String> {
    let size = path.metadata().map_err(|cause| cause.to_string())?.len();
    let list = || {
        let file = H5File::options().no_locking().open(path)?;
        let attribute = |name: String| Some((name.clone(), file.attr_string(&name).ok()?));
        let attributes = file.attr_names()?.into_iter().filter_map(attribute).collect();
        let array = |name: &String| describe(name, file.dataset(name)?, size);
        let arrays = file.dataset_names()?.iter().map(array).collect::<hdf5::Result<_>>()?;
        Ok(Contents { attributes, arrays })
    };
    list().map_err(damaged)
}

fn describe(name: &str, array: H5Dataset, file_size: u64) -> hdf5::Result<Stored> {
    let shape: Vec<usize> = array.shape()?.iter().map(|&length| length as usize).collect();
    let datatype = array.datatype()?;
    let kind = match datatype {
        Datatype::FixedPoint { .. } | Datatype::FloatingPoint { .. } => Kind::Numbers,
        Datatype::FixedString { .. } | Datatype::VarLenString { .. } => Kind::Text,
        other => return Ok(Stored::other(name, shape, other)),
    };
    let scale = match array.attr("scale_factor") {
        Ok(scale) => scale.read_numeric_as::<f64>()?.first().copied().unwrap_or(1.0),
        Err(_) => 1.0,
    };
    let room = file_size.saturating_mul(limits::MAX_COMPRESSION);
    let mut stored = Stored::new(name, shape.clone(), kind, move || {
        limits::admit(&shape, array.element_size(), room)?;
        read(&array, &datatype).map_err(damaged)
    });
    stored.scale = scale;
    Ok(stored)
}

fn read(array: &H5Dataset, datatype: &Datatype) -> hdf5::Result<Cells> {
    Ok(match datatype {
        Datatype::FixedPoint { size: 1, signed: false, .. } => {
            Cells::Numbers(Values::U8(array.read_numeric_as()?))
        }
        Datatype::FixedPoint { .. } => {
            Cells::from_integers(array.read_numeric_as::<i64>()?.iter().map(|&i| i.into()))
        }
        Datatype::FloatingPoint { size: ..=4, .. } => {
            Cells::Numbers(Values::F32(array.read_numeric_as()?))
        }
        Datatype::FloatingPoint { .. } => Cells::Numbers(Values::F64(array.read_numeric_as()?)),
        _ => Cells::Text(array.read_strings()?),
    })
}
