//! Opens a named set or a file, which is recognised by its first bytes.

use std::path::{Path, PathBuf};

use super::archive::Archive;
use super::format::input::{Input, stem};
use super::format::{datum, foreign, g2o, idx, libsvm, mat5, matrix_market, numpy};
use super::source::Request;
use super::stored::Stored;
use super::{DecimalMark, Source, catalog, hdf5, layout, table, wording};
use crate::{Error, Result};

/// Opens `request.source.data`.
pub fn named(request: Request) -> Result<Archive> {
    let name = request.source.data.as_str();
    let Some(set) = catalog::find(name) else {
        let is_bare = !name.contains(['/', '\\', '.']);
        if is_bare && !Path::new(name).exists() {
            return Err(Error::unknown("data set or file", name, catalog::names()));
        }
        return file(Path::new(name), request);
    };
    let archive = match (set.embedded, set.path()) {
        (Some(bytes), _) => {
            let failed = |cause| Error::writing(&std::env::temp_dir(), cause);
            let copy = tempfile::NamedTempFile::new().map_err(failed)?.into_temp_path();
            std::fs::write(&copy, bytes).map_err(failed)?;
            let archive = list(&copy, request).map_err(|e| Error::in_file(Path::new(name), e))?;
            Archive { _copy: Some(copy), notices: Vec::new(), ..archive }
        }
        (None, Some(path)) if path.exists() => file(&path, request)
            .map_err(|error| Error::input(format!("{error}. Run `rmo data fetch {name}`")))?,
        (None, _) => {
            return Err(Error::input(format!(
                "`{name}` has not been downloaded yet. Run `rmo data fetch {name}`"
            )));
        }
    };
    Ok(archive.named(name, name))
}

/// Opens the file at `path`.
pub fn file(path: &Path, request: Request) -> Result<Archive> {
    let mut archive = list(path, request).map_err(|cause| Error::in_file(path, cause))?;
    let origin = path.display().to_string();
    if !archive.notices.is_empty() {
        archive.notices = vec![format!("{origin}: {}", archive.notices.join("; "))];
    }
    Ok(archive.named(&stem(path), &origin))
}

/// The arrays of several files, each under the stem of its file.
pub fn files(paths: &[PathBuf], source: &Source) -> Result<Archive> {
    let mut all = Archive::default();
    for path in paths {
        let file = file(path, Request { source, wanted: None })?;
        let is_lone = file.arrays.len() == 1;
        // `train/X.npy` and `test/X.npy` differ only in their folders.
        let is_shared = paths.iter().filter(|other| stem(other) == file.name).count() > 1;
        let folder = path.parent().and_then(Path::file_name).filter(|_| is_shared);
        for mut array in file.arrays {
            if is_lone {
                array.name.clear();
            }
            let array =
                array.within(&file.name).within(&folder.unwrap_or_default().to_string_lossy());
            if let Some(other) = all.find(&array.name) {
                return Err(array.error(format!("{} has an array of that name too", other.file)));
            }
            all.arrays.push(array);
        }
        all.notices.extend(file.notices);
        all.has_table |= file.has_table;
    }
    all.origin = wording::list(paths.iter().map(|path| path.display()));
    Ok(all)
}

/// Every file that `source` reads, with those that its HDF5 files link to.
pub fn input_files(source: &Source) -> Vec<PathBuf> {
    let data = catalog::find(&source.data)
        .map_or_else(|| Some(source.data.clone().into()), catalog::Named::path);
    let arrays = [&source.x, &source.y, &source.test_x, &source.test_y]
        .into_iter()
        .flatten()
        .map(PathBuf::from);
    let named = data
        .into_iter()
        .chain(source.test_data.clone())
        .chain(arrays)
        .filter(|path| path.is_file());
    named.flat_map(|path| [hdf5::linked_files(&path), vec![path]].concat()).collect()
}

fn list(path: &Path, request: Request) -> Result<Archive, String> {
    let input = Input::new(path).map_err(|cause| cause.to_string())?;
    let start = input.start()?;
    let arrays = if start.is_empty() {
        return Err("the file is empty".into());
    } else if hdf5::has_signature(path) {
        return list_hdf5(path, request);
    } else if let Some(advice) = foreign::advice(path, &start) {
        return Err(advice);
    } else if datum::is_named(path) {
        datum::open(&input)?
    } else if start.starts_with(numpy::MAGIC) {
        vec![numpy::open_npy(input)?]
    } else if start.starts_with(b"PK\x03\x04") {
        numpy::open_npz(path)?
    } else if mat5::is_header(&start) {
        mat5::open(&input)?
    } else if idx::is_header(&start) {
        vec![idx::open(input)?]
    } else if start.starts_with(b"MATLAB") || start.starts_with(b"\x89HDF") {
        return Err("the file is cut short, damaged or packed with gzip".into());
    } else {
        return list_text(input.text()?, &stem(path), request);
    };
    Ok(arrays.into())
}

fn list_text(text: String, stem: &str, request: Request) -> Result<Archive, String> {
    if matrix_market::is_header(&text) {
        Ok(vec![matrix_market::open(&text, stem)?].into())
    } else if g2o::is_start(&text) {
        g2o::open(&text)
    } else if libsvm::is_start(&text) {
        Ok(libsvm::open(&text)?.into())
    } else if request.wants_graph() || table::edges::is_evident(&text, request.source) {
        table::edges::open(&text, request.source)
    } else {
        table::open(text, stem, request)
    }
}

fn list_hdf5(path: &Path, request: Request) -> Result<Archive, String> {
    let contents = hdf5::open(path)?;
    layout::check_version(&contents.attributes)?;
    let mut all = Archive::from(contents.arrays);
    // A pandas frame is read as the table that `to_csv` would write.
    let source =
        &Source { header: Some(1), decimal: Some(DecimalMark::Point), ..request.source.clone() };
    let request = Request { source, ..request };
    for (name, text) in contents.frames {
        let table = text.and_then(|text| match request.wants_graph() {
            true => table::edges::open(&text, source),
            false => table::open(text, "", request),
        });
        all.has_table = true;
        match table {
            Ok(table) => {
                all.arrays.extend(table.arrays.into_iter().map(|array| array.within(&name)));
                all.notices.extend(table.notices.iter().map(|note| format!("in `{name}`, {note}")));
            }
            Err(cause) => all.arrays.push(Stored::unreadable(&name, cause)),
        }
    }
    Ok(all)
}
