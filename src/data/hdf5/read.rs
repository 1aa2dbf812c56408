//! Lists and reads the arrays of an HDF5 file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use hdf5::{ByteOrder, DatatypeMessage as Datatype, H5Dataset, H5File, StorageLayout};

use super::mat73;
use crate::data::format::binary::{Class, Element};
use crate::data::stored::{Cells, Kind, Stored};
use crate::data::{Values, limits};

/// What a file holds.
pub struct Contents {
    /// The attributes of the root group that are text or one integer.
    pub attributes: BTreeMap<String, String>,
    pub arrays: Vec<Stored>,
}

pub fn damaged(cause: hdf5::Hdf5Error) -> String {
    format!("the HDF5 file is cut short or damaged ({cause})")
}

/// Whether the file is HDF5. The signature follows any user block, such as MATLAB's header.
pub fn has_signature(path: &Path) -> bool {
    let Ok(mut file) = File::open(path) else { return false };
    let read_at = |offset| {
        let mut bytes = [0; 8];
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
        Some(bytes)
    };
    let offsets = [0].into_iter().chain((9..40).map(|power| 1 << power));
    offsets.map_while(read_at).any(|bytes| &bytes == b"\x89HDF\r\n\x1a\n")
}

/// Lists the file at `path`.
pub fn open(path: &Path) -> Result<Contents, String> {
    let size = path.metadata().map_err(|cause| cause.to_string())?.len();
    if !has_signature(path) {
        return Err("not an HDF5 file".into());
    }
    let list = || {
        // A lock would refuse a file that a notebook holds open, or one on a cluster file system.
        let file = H5File::options().no_locking().open(path)?;
        let attribute = |name: String| {
            let value = file.attr(&name).ok()?;
            let number = || Some(value.read_numeric_as::<i64>().ok()?.first()?.to_string());
            Some((name, number().or_else(|| value.read_string().ok())?))
        };
        let attributes = file.attr_names()?.into_iter().filter_map(attribute).collect();
        let mut arrays = BTreeMap::new();
        for name in file.dataset_names()? {
            arrays.insert(name.trim_start_matches('/').to_owned(), file.dataset(&name)?);
        }
        let arrays = if arrays.values().any(mat73::is_from_matlab) {
            mat73::arrays(&mut arrays, size)?
        } else {
            arrays
                .into_iter()
                .map(|(name, array)| describe(&name, array, size))
                .collect::<hdf5::Result<_>>()?
        };
        Ok(Contents { attributes, arrays })
    };
    list().map_err(damaged)
}

/// An array of a file that is `file_size` bytes long.
pub fn describe(name: &str, array: H5Dataset, file_size: u64) -> hdf5::Result<Stored> {
    let shape = if array.is_null() { vec![0] } else { lengths(&array.shape()?) };
    let datatype = array.datatype()?;
    let kind = match datatype {
        Datatype::FixedPoint { .. } | Datatype::FloatingPoint { .. } | Datatype::Enum { .. } => {
            Kind::Numbers
        }
        Datatype::FixedString { .. } | Datatype::VarLenString { .. } => Kind::Text,
        Datatype::Compound { .. } => {
            return Ok(Stored::other(name, shape, "records or complex numbers"));
        }
        other => return Ok(Stored::other(name, shape, format!("the HDF5 type {other}"))),
    };
    let scale = scale_factor(&array)?;
    let mut stored = Stored::new(name, shape.clone(), kind, move || {
        admit(&array, file_size)?;
        match packed(&datatype) {
            Some(element) => {
                element.read(&mut &array.read_raw_bytes().map_err(damaged)?[..], &shape, u64::MAX)
            }
            None => read(&array, &datatype).map_err(damaged),
        }
    });
    stored.scale = scale;
    Ok(stored)
}

fn lengths(shape: &[u64]) -> Vec<usize> {
    shape.iter().map(|&length| length as usize).collect()
}

/// Checks what reading `array` would allocate against the limits and the size of its file.
pub fn admit(array: &H5Dataset, file_size: u64) -> Result<(), String> {
    let is_elsewhere = array.storage_layout().map_err(damaged)? == StorageLayout::Virtual
        || !array.external_files().map_err(damaged)?.is_empty();
    let room =
        if is_elsewhere { u64::MAX } else { file_size.saturating_mul(limits::MAX_COMPRESSION) };
    for shape in [array.shape().map_err(damaged)?].into_iter().chain(array.chunk_dims()) {
        limits::admit(&lengths(&shape), array.element_size(), room)?;
    }
    Ok(())
}

/// The `scale_factor` attribute: 1 if there is none, and NaN if it is not one number.
fn scale_factor(array: &H5Dataset) -> hdf5::Result<f64> {
    const NAME: &str = "scale_factor";
    if !array.attr_names()?.iter().any(|name| name == NAME) {
        return Ok(1.0);
    }
    let scale = array.attr(NAME)?;
    let whole =
        |_| scale.read_numeric_as::<i64>().map(|all| all.iter().map(|&i| i as f64).collect());
    Ok(match scale.read_numeric_as::<f64>().or_else(whole).as_deref() {
        Ok(&[scale]) => scale,
        _ => f64::NAN,
    })
}

/// The types that the crate does not convert: enumerations, such as h5py's booleans, and byte
/// strings, which h5py marks as ASCII whatever they hold.
fn packed(datatype: &Datatype) -> Option<Element> {
    let (class, size, byte_order) = match datatype {
        Datatype::FixedString { size, padding: 0 | 1, .. } => {
            (Class::Utf8, *size, ByteOrder::LittleEndian)
        }
        Datatype::Enum { base, .. } => match **base {
            Datatype::FixedPoint { size, byte_order, signed, .. } => {
                (if signed { Class::Signed } else { Class::Unsigned }, size, byte_order)
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Element { class, size: size as usize, big_endian: byte_order == ByteOrder::BigEndian })
}

fn read(array: &H5Dataset, datatype: &Datatype) -> hdf5::Result<Cells> {
    fn integers<T: hdf5::ReadNumeric + Copy + Into<i128>>(
        array: &H5Dataset,
    ) -> hdf5::Result<Cells> {
        Ok(Cells::from_integers(array.read_numeric_as::<T>()?.iter().map(|&i| i.into())))
    }
    match *datatype {
        Datatype::FixedPoint { size, signed, .. } => match (size, signed) {
            (1, false) => Ok(Cells::Numbers(Values::U8(array.read_numeric_as()?))),
            (..=2, true) => integers::<i16>(array),
            (..=2, false) => integers::<u16>(array),
            (..=4, true) => integers::<i32>(array),
            (_, true) => integers::<i64>(array),
            (_, false) => integers::<u64>(array),
        },
        Datatype::FloatingPoint { size: ..=4, .. } => {
            Ok(Cells::Numbers(Values::F32(array.read_numeric_as()?)))
        }
        Datatype::FloatingPoint {
            size: size @ 10..,
            exponent_size: 15,
            mantissa_size: 64,
            byte_order: ByteOrder::LittleEndian,
            ..
        } => {
            let bytes = array.read_raw_bytes()?;
            Ok(Cells::Numbers(bytes.chunks_exact(size as usize).map(long_double).collect()))
        }
        Datatype::FloatingPoint { .. } => Ok(Cells::Numbers(Values::F64(array.read_numeric_as()?))),
        Datatype::VarLenString { .. } => {
            Ok(Cells::Text(array.read_vlen_strings()?.iter().collect()))
        }
        _ => Ok(Cells::Text(array.read_strings()?.iter().collect())),
    }
}

/// NumPy's `longdouble` on x86, rounded to a double.
fn long_double(bytes: &[u8]) -> f64 {
    const EXPONENT_BIAS: i32 = 16383;
    let mantissa = u64::from_le_bytes(std::array::from_fn(|at| bytes[at]));
    let top = i16::from_le_bytes([bytes[8], bytes[9]]);
    let exponent = i32::from(top & i16::MAX) - EXPONENT_BIAS;
    (mantissa as f64 / 2f64.powi(63) * 2f64.powi(exponent)).copysign(top.into())
}
