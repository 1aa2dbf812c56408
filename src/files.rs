//! Where rmo keeps files, and how it writes them so that no reader sees half of one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// How the name of a file that is still being written begins.
const PARTIAL: &str = ".partial-";

/// Whether a file is what an interrupted write left behind.
pub fn is_partial(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PARTIAL))
}

/// The folder for everything that can be computed or downloaded again.
pub fn cache_dir() -> PathBuf {
    match std::env::var_os("RMO_CACHE_DIR") {
        Some(dir) if !dir.is_empty() => dir.into(),
        _ => dirs::cache_dir().unwrap_or_else(|| ".cache".into()).join("rmo"),
    }
}

/// Lets `write` fill a temporary file beside `path`, then renames it to `path`.
pub fn replace_with(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let failed = |cause: std::io::Error| Error::writing(path, cause);
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(failed)?;
    // `File::create_new` gives the usual permissions, where a plain temporary file is private.
    let partial = tempfile::Builder::new()
        .prefix(PARTIAL)
        .make_in(folder, |name| File::create_new(name))
        .map_err(failed)?
        .into_temp_path();
    write(&partial)?;
    File::options().write(true).open(&partial).and_then(|file| file.sync_data()).map_err(failed)?;
    partial.persist(path).map_err(|error| failed(error.error))
}

/// Replaces `path` with `contents`, whole or not at all.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace_with(path, |partial| {
        fs::write(partial, contents).map_err(|cause| Error::writing(path, cause))
    })
}
