//! Describes and reads one array of an HDF5 file.

use hdf5::{ByteOrder, DatatypeMessage as Datatype, H5Dataset, Hdf5Error, StorageLayout};

use super::packing::Packing;
use crate::data::format::binary::{Class, Element};
use crate::data::stored::{COMPLEX_NUMBERS, Cells, Kind, Stored};
use crate::data::{Values, limits};

/// The message for an error of the HDF5 crate.
pub fn damaged(cause: Hdf5Error) -> String {
    let text = cause.to_string();
    if text.to_lowercase().contains("unsupported") || text.contains("not supported") {
        return format!(
            "the file is damaged, or uses a part of HDF5 that rmo does not read ({text}). \
             `h5repack -f GZIP=4 IN OUT` changes its compression"
        );
    }
    format!("the HDF5 file is cut short or damaged ({text})")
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
        Datatype::Compound { members, .. } => {
            let is_complex =
                matches!(&members[..], [real, _] if ["r", "real"].contains(&real.name.as_str()));
            let holds = if is_complex {
                COMPLEX_NUMBERS
            } else {
                "records; save each field as an array of its own"
            };
            return Ok(Stored::other(name, shape, holds));
        }
        other => return Ok(Stored::other(name, shape, format!("the HDF5 type {other}"))),
    };
    let packing = Packing::of(&array, &datatype)?;
    let scale = packing.remaining_scale();
    let mut stored = Stored::new(name, shape.clone(), kind, move || {
        check_size(&array, file_size)?;
        packing.unpack(match raw_element(&datatype) {
            Some(element) => element.read(
                &mut &array.read_raw_bytes().map_err(damaged)?[..],
                &shape,
                u64::MAX,
            )?,
            None => read(&array, &datatype).map_err(damaged)?,
        })
    });
    stored.scale = scale;
    Ok(stored)
}

fn lengths(shape: &[u64]) -> Vec<usize> {
    shape.iter().map(|&length| length as usize).collect()
}

/// Checks what reading `array` would allocate against the limits and the size of its file.
pub fn check_size(array: &H5Dataset, file_size: u64) -> Result<(), String> {
    let is_elsewhere = array.storage_layout().map_err(damaged)? == StorageLayout::Virtual
        || !array.external_files().map_err(damaged)?.is_empty();
    let capacity =
        if is_elsewhere { u64::MAX } else { file_size.saturating_mul(limits::MAX_COMPRESSION) };
    for shape in [array.shape().map_err(damaged)?].into_iter().chain(array.chunk_dims()) {
        limits::check_size(&lengths(&shape), array.element_size(), capacity)?;
    }
    Ok(())
}

/// The types that the crate does not convert: enumerations, such as h5py's booleans, and byte
/// strings, which h5py marks as ASCII whatever they hold.
fn raw_element(datatype: &Datatype) -> Option<Element> {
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
