//! MATLAB's v7.3 files: HDF5 with the axes reversed, structs as groups and cells as references.

use hdf5::{DatatypeMessage, H5Dataset};

use super::array::{check_size, damaged, describe};
use super::links::{Member, Tree};
use crate::data::format::{compressed, matlab};
use crate::data::stored::{Cells, Stored};

fn class(array: &H5Dataset) -> Option<String> {
    array.attr("MATLAB_class").and_then(|class| class.read_string()).ok()
}

/// The number of rows of the sparse matrix that the group at `path` is, if it is one.
fn sparse_rows(tree: &Tree, path: &str) -> Option<usize> {
    let rows = tree.groups.get(path)?.attr("MATLAB_sparse").ok()?.read_numeric_as::<u32>().ok()?;
    rows.first().map(|&rows| rows as usize)
}

pub fn is_from_matlab(tree: &Tree) -> bool {
    tree.arrays.values().flatten().any(|member| class(&member.array).is_some())
        || tree.groups.keys().any(|path| sparse_rows(tree, path).is_some())
}

/// The arrays of every variable, as MATLAB shows them.
pub fn arrays(tree: &mut Tree) -> Vec<Stored> {
    // MATLAB keeps the elements of cells under `#refs#`, and objects under `#subsystem#`.
    let variables = tree.arrays.keys().filter(|path| !path.starts_with('#')).cloned().collect();
    take(tree, variables, "", 0)
}

/// Takes the arrays at `paths`, and names them relative to `parent`. Each is taken once, so
/// references cannot loop.
fn take(tree: &mut Tree, paths: Vec<String>, parent: &str, depth: usize) -> Vec<Stored> {
    let mut arrays = Vec::new();
    for path in &paths {
        let group = path.rsplit_once('/').map_or("", |(group, _)| group);
        let (path, found) = if let Some(rows) = sparse_rows(tree, group) {
            tree.groups.remove(group);
            (group, sparse(tree, group, rows).map(|matrix| vec![matrix]))
        } else if let Some(member) = tree.arrays.remove(path) {
            (path.as_str(), member.and_then(|member| variable(tree, member, depth)))
        } else {
            continue;
        };
        let found = found.unwrap_or_else(|cause| vec![Stored::unreadable("", cause)]);
        let name = path.strip_prefix(parent).unwrap_or(path);
        arrays.extend(found.into_iter().map(|array| array.within(name)));
    }
    arrays
}

fn variable(tree: &mut Tree, member: Member, depth: usize) -> Result<Vec<Stored>, String> {
    let Member { array, file_size, .. } = member;
    if !matches!(array.datatype().map_err(damaged)?, DatatypeMessage::Reference { .. }) {
        return Ok(vec![plain(array, file_size).map_err(damaged)?]);
    } else if depth > matlab::MAX_DEPTH {
        return Err(format!("cells and structs nest more than {} deep", matlab::MAX_DEPTH));
    }
    check_size(&array, file_size)?;
    let mut elements = Vec::new();
    for reference in array.read_references().map_err(damaged)? {
        let target = reference.path().unwrap_or_default().trim_start_matches('/');
        // `0` is the character after `/`, so this range is everything in the group.
        let fields = tree.arrays.range(format!("{target}/")..format!("{target}0"));
        let paths = fields.map(|(path, _)| path.clone()).chain([target.to_owned()]).collect();
        elements.push(take(tree, paths, target, depth + 1));
    }
    Ok(matlab::elements(elements))
}

/// The matrix in the arrays `ir`, `jc` and `data` of `group`. One of zeros has only `jc`.
fn sparse(tree: &mut Tree, group: &str, rows: usize) -> Result<Stored, String> {
    let mut parts = tree.take_group(group);
    let mut part = |name| match parts.remove(name).transpose()? {
        Some(Member { array, file_size, .. }) => describe(name, array, file_size).map_err(damaged),
        None => Ok(Stored::of_cells(name, vec![0], Cells::Numbers(Default::default()))),
    };
    let arrays = [part("ir")?, part("jc")?, part("data")?];
    let columns = arrays[1].shape.iter().copied().max().unwrap_or(0).saturating_sub(1);
    Ok(matlab::column_major(compressed::matrix("", [rows, columns], arrays, false)))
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
