//! Lists the arrays of an HDF5 file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::array::{damaged, describe};
use super::links::{Member, Tree, open_file};
use super::{mat73, pandas};
use crate::data::format::compressed;
use crate::data::stored::Stored;

/// What a file holds.
pub struct Contents {
    /// The attributes of the root group that are text or one integer.
    pub attributes: BTreeMap<String, String>,
    pub arrays: Vec<Stored>,
    /// The path of each pandas frame, and its rows as a table of text.
    pub frames: Vec<(String, Result<String, String>)>,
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

/// The other files that hold arrays of the file at `path`, if that is HDF5.
pub fn linked_files(path: &Path) -> Vec<PathBuf> {
    let tree = open_file(path).ok().and_then(|file| Tree::of(&file, path).ok());
    tree.map(|tree| tree.linked).unwrap_or_default()
}

/// Lists the file at `path`.
pub fn open(path: &Path) -> Result<Contents, String> {
    path.metadata().map_err(|cause| cause.to_string())?;
    if !has_signature(path) {
        return Err("not an HDF5 file".into());
    }
    let file = open_file(path).map_err(damaged)?;
    let attribute = |name: String| {
        let value = file.attr(&name).ok()?;
        let number = || Some(value.read_numeric_as::<i64>().ok()?.first()?.to_string());
        Some((name, number().or_else(|| value.read_string().ok())?))
    };
    let attributes =
        file.attr_names().map_err(damaged)?.into_iter().filter_map(attribute).collect();
    let mut tree = Tree::of(&file, path)?;
    let frames = pandas::take_frames(&mut tree);
    let mut arrays = take_sparse(&mut tree);
    if mat73::is_from_matlab(&tree) {
        arrays.extend(mat73::arrays(&mut tree));
    } else {
        arrays.extend(tree.arrays.into_iter().map(|(name, member)| stored(&name, member)));
    }
    Ok(Contents { attributes, arrays, frames })
}

fn stored(name: &str, member: Result<Member, String>) -> Stored {
    let described = member.and_then(|Member { array, file_size, is_alias }| {
        let mut stored = describe(name, array, file_size).map_err(damaged)?;
        stored.is_alias = is_alias;
        Ok(stored)
    });
    described.unwrap_or_else(|cause| Stored::unreadable(name, cause))
}

/// Takes the groups in which AnnData keeps SciPy's sparse matrices.
fn take_sparse(tree: &mut Tree) -> Vec<Stored> {
    let mut matrices = Vec::new();
    for path in Vec::from_iter(tree.groups.keys().cloned()) {
        let group = &tree.groups[&path];
        let encoding = group.attr_string("encoding-type").unwrap_or_default();
        let shape = group.attr("shape").and_then(|shape| shape.read_numeric_as::<u32>());
        let ("csr_matrix" | "csc_matrix", Ok(&[rows, columns])) =
            (encoding.as_str(), shape.as_deref())
        else {
            continue;
        };
        let mut parts = tree.take_group(&path);
        let arrays = ["indices", "indptr", "data"].map(|name| {
            stored(name, parts.remove(name).unwrap_or(Err(format!("it lacks `{name}`"))))
        });
        let mut matrix = compressed::matrix(
            &path,
            [rows as usize, columns as usize],
            arrays,
            encoding == "csr_matrix",
        );
        matrix.samples_first = true;
        matrices.push(matrix);
    }
    matrices
}
