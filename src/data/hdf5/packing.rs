//! The attributes with which netCDF and the CF conventions pack numbers and mask missing ones.

use hdf5::{DatatypeMessage as Datatype, H5Dataset};

use crate::data::Values;
use crate::data::stored::Cells;

/// What netCDF leaves in a floating-point cell that was never written.
const NETCDF_FILL: f64 = 9.969_209_968_386_869e36;

/// A value is `stored × scale + offset`, unless the stored number marks it as missing.
pub struct Packing {
    scale: f64,
    offset: f64,
    /// The stored numbers that mean a missing value.
    marks: Vec<f64>,
    /// The least and the greatest stored number that is a value.
    valid: [f64; 2],
    /// What to add to a negative number in an array of signed integers that is meant as unsigned.
    wrap: f64,
}

/// The numbers in an attribute; none if it is absent, and NaN if it holds something else.
pub fn numbers(array: &H5Dataset, name: &str) -> hdf5::Result<Vec<f64>> {
    if !array.attr_names()?.iter().any(|known| known == name) {
        return Ok(Vec::new());
    }
    let attribute = array.attr(name)?;
    let signed = |_| Ok(attribute.read_numeric_as::<i64>()?.iter().map(|&n| n as f64).collect());
    let unsigned = |_: hdf5::Hdf5Error| {
        Ok(attribute.read_numeric_as::<u64>()?.iter().map(|&n| n as f64).collect())
    };
    let text = |_: hdf5::Hdf5Error| {
        vec![
            attribute
                .read_string()
                .ok()
                .and_then(|text| text.trim().parse().ok())
                .unwrap_or(f64::NAN),
        ]
    };
    Ok(attribute.read_numeric_as::<f64>().or_else(signed).or_else(unsigned).unwrap_or_else(text))
}

impl Packing {
    pub fn of(array: &H5Dataset, datatype: &Datatype) -> hdf5::Result<Self> {
        let single = |name, default| {
            numbers(array, name).map(|all| match all[..] {
                [] => default,
                [only] => only,
                _ => f64::NAN,
            })
        };
        let is_unsigned = || {
            array
                .attr("_Unsigned")
                .and_then(|flag| flag.read_string())
                .is_ok_and(|flag| flag.eq_ignore_ascii_case("true"))
        };
        let wrap = match *datatype {
            Datatype::FixedPoint { size, signed: true, .. } if is_unsigned() => {
                256f64.powi(size as i32)
            }
            _ => 0.0,
        };
        // A mark that is given as a double stands for the nearest number of the array's type.
        let as_stored = |number: f64| match datatype {
            Datatype::FloatingPoint { size: 4, .. } => f64::from(number as f32),
            _ if number < 0.0 => number + wrap,
            _ => number,
        };
        let mut marks = [numbers(array, "_FillValue")?, numbers(array, "missing_value")?].concat();
        marks.extend(array.attr("DIMENSION_LIST").is_ok().then_some(NETCDF_FILL));
        let valid = match numbers(array, "valid_range")?[..] {
            [least, greatest] => [least, greatest],
            _ => [single("valid_min", f64::NEG_INFINITY)?, single("valid_max", f64::INFINITY)?],
        };
        Ok(Self {
            scale: single("scale_factor", 1.0)?,
            offset: single("add_offset", 0.0)?,
            marks: marks.into_iter().map(as_stored).collect(),
            valid: valid.map(as_stored),
            wrap,
        })
    }

    /// What the result of [`Self::unpack`] is still to be multiplied by. A scale with no offset
    /// is left to the end, so that pixels stay bytes.
    pub fn remaining_scale(&self) -> f64 {
        if self.offset == 0.0 { self.scale } else { 1.0 }
    }

    /// The values that `cells` stand for, with NaN for the missing ones.
    pub fn unpack(&self, cells: Cells) -> Result<Cells, String> {
        let is_plain = self.offset == 0.0
            && self.wrap == 0.0
            && self.marks.is_empty()
            && !self.valid.iter().any(|bound| bound.is_finite());
        let (Cells::Numbers(stored), false) = (&cells, is_plain) else { return Ok(cells) };
        if !(self.offset + self.scale).is_finite() {
            return Err("its scale_factor and add_offset must each be one finite number".into());
        }
        let value = |number: f64| {
            let number = if number < 0.0 { number + self.wrap } else { number };
            if self.marks.contains(&number) || number < self.valid[0] || number > self.valid[1] {
                f64::NAN
            } else if self.offset == 0.0 {
                number
            } else {
                number * self.scale + self.offset
            }
        };
        Ok(Cells::Numbers(stored.iter().map(value).collect::<Values>()))
    }
}
