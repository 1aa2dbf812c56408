//! MATLAB's v7.3 files: HDF5 with the axes reversed, structs as groups and cells as references.

use std::collections::BTreeMap;

use hdf5::{DatatypeMessage, H5Dataset, Hdf5Error};

use super::read::{admit, describe};
use crate::data::format::matlab;
use crate::data::stored::Stored;

/// The arrays not yet taken, by path. Each is taken once, so references cannot loop.
type Pool = BTreeMap<String, H5Dataset>;

fn class(array: &H5Dataset) -> Option<String> {
    array.attr("MATLAB_class").and_then(|class| class.read_string()).ok()
}

pub fn is_from_matlab(array: &H5Dataset) -> bool {
    class(array).is_some()
}

/// The arrays of every variable, as MATLAB shows them.
pub fn arrays(pool: &mut Pool, file_size: u64) -> hdf5::Result<Vec<Stored>> {
    // MATLAB keeps the elements of cells under `#refs#`, and objects under `#subsystem#`.
    let variables = pool.keys().filter(|path| !path.starts_with('#')).cloned().collect();
    take(pool, variables, "", file_size, 0)
}

/// Takes the arrays at `paths`, and names them relative to `parent`.
fn take(
    pool: &mut Pool,
    paths: Vec<String>,
    parent: &str,
    file_size: u64,
    depth: usize,
) -> hdf5::Result<Vec<Stored>> {
    let mut arrays = Vec::new();
    for path in paths {
        let Some(array) = pool.remove(&path) else { continue };
        let found = if matches!(array.datatype()?, DatatypeMessage::Reference { .. }) {
            cells(pool, &array, file_size, depth)?
        } else {
            vec![plain(array, file_size)?]
        };
        arrays.extend(found.into_iter().map(|array| array.within(&path[parent.len()..])));
    }
    Ok(arrays)
}

fn cells(pool: &mut Pool, cell: &H5Dataset, size: u64, depth: usize) -> hdf5::Result<Vec<Stored>> {
    if depth > matlab::MAX_DEPTH {
        return Err(Hdf5Error::Unsupported("cells nest too deeply".into()));
    }
    admit(cell, size).map_err(Hdf5Error::Unsupported)?;
    let mut elements = Vec::new();
    for reference in cell.read_references()? {
        let target = reference.path().unwrap_or_default().trim_start_matches('/');
        // `0` is the character after `/`, so this range is everything in the group.
        let fields = pool.range(format!("{target}/")..format!("{target}0")).map(|(path, _)| path);
        let paths = fields.cloned().chain([target.to_owned()]).collect();
        elements.push(take(pool, paths, target, size, depth + 1)?);
    }
    Ok(matlab::elements(elements))
}

fn plain(array: H5Dataset, file_size: u64) -> hdf5::Result<Stored> {
    // An empty array is stored as the list of its lengths.
    if array.attr("MATLAB_empty").is_ok() {
        return Ok(Stored::other("", vec![0, 0], "nothing"));
    } else if array.attr("MATLAB_object_decode").is_ok() {
        return Ok(Stored::other("", Vec::new(), matlab::OBJECT));
    }
    let is_text = class(&array).is_some_and(|class| class == "char");
    let mut stored = matlab::column_major(describe("", array, file_size)?);
    stored.shape.reverse();
    Ok(if is_text { matlab::text(stored) } else { stored })
}
