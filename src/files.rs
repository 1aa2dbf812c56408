//! Where rmo keeps files, and how it writes them: no reader sees half of one, and nothing that a
//! user made is replaced.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use crate::{Error, Result};

/// How the name of a file that is still being written begins.
const PARTIAL: &str = ".partial-";
/// No write takes this long, so a partial file of this age has no writer on any machine.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// How the name of a partial file ends. It tells the machines that share a folder apart.
static HOST_TAG: LazyLock<String> = LazyLock::new(|| {
    let host = sysinfo::System::host_name().unwrap_or_default();
    format!("@{:x}", xxhash_rust::xxh3::xxh3_64(host.as_bytes()))
});

/// The folder for everything that can be computed or downloaded again.
pub fn cache_dir() -> PathBuf {
    match std::env::var_os("RMO_CACHE_DIR") {
        Some(dir) if !dir.is_empty() => dir.into(),
        _ => dirs::cache_dir().unwrap_or_else(|| ".cache".into()).join("rmo"),
    }
}

/// Whether two paths lead to one existing file, by whatever links.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b)
}

/// Refuses to write `output` if that would lose something. Call it before the work begins.
///
/// One of the command's `inputs` is never replaced, nor a file directly in an input that is a
/// folder. Any other file is replaced only with `force`, or if `is_ours` finds that rmo wrote it.
pub fn check_output(
    output: &Path,
    inputs: &[PathBuf],
    force: bool,
    is_ours: impl FnOnce(&Path) -> bool,
) -> Result<()> {
    if !output.exists() {
        return Ok(());
    }
    let holds =
        |input: &PathBuf| is_same_file(input, output) || is_same_file(input, parent(output));
    let cause = if inputs.iter().any(holds) {
        "this command reads it, and never replaces an input; choose another --out"
    } else if output.is_dir() {
        "it is a folder, and --out names a file"
    } else if force || is_ours(output) {
        return Ok(());
    } else {
        "it holds something else; choose another --out, or pass --force"
    };
    Err(Error::in_file(output, cause))
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Removes what interrupted writes have left in a folder. Writers hold a shared lock on it, so
/// whoever gets the sole lock knows that nobody on this machine is writing there.
pub fn remove_partial_files(folder: &Path) {
    let lock = File::open(folder).ok().filter(|handle| handle.try_lock().is_ok());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_local = name.ends_with(&*HOST_TAG) || !name.contains('@');
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if name.starts_with(PARTIAL)
            && ((is_local && lock.is_some()) || age() > Some(ABANDONED_AFTER))
        {
            // One that cannot be removed does no harm.
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Lets `write` fill a temporary file beside `path`, then renames it to `path`.
fn write_and_rename(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    static TIDIED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let (folder, failed) = (parent(path), |cause: std::io::Error| Error::writing(path, cause));
    fs::create_dir_all(folder).map_err(failed)?;
    if let Ok(mut tidied) = TIDIED.lock()
        && tidied.insert(folder.into())
    {
        remove_partial_files(folder);
    }
    let _lock = File::open(folder).inspect(|handle| drop(handle.lock_shared()));
    // `File::create_new` gives the usual permissions, where a plain temporary file is private.
    let partial = tempfile::Builder::new()
        .prefix(PARTIAL)
        .suffix(&*HOST_TAG)
        .make_in(folder, |name| File::create_new(name))
        .map_err(failed)?
        .into_temp_path();
    write(&partial)?;
    partial.persist(path).map_err(|error| failed(error.error))
}

/// Replaces `path` with what `write` puts in a temporary file, whole or not at all.
pub fn replace_with(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    write_and_rename(path, |partial| {
        write(partial)?;
        let synced = File::options().write(true).open(partial).and_then(|file| file.sync_data());
        synced.map_err(|cause| Error::writing(path, cause))
    })
}

/// Replaces `path` with `contents`, whole or not at all.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace_with(path, |partial| {
        fs::write(partial, contents).map_err(|cause| Error::writing(path, cause))
    })
}

/// As [`replace`], without waiting for the disk. A power cut may then damage the file, so this is
/// for what can be made again and whose damage is noticed.
pub fn replace_without_sync(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_and_rename(path, |partial| {
        fs::write(partial, contents).map_err(|cause| Error::writing(path, cause))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_never_replaced_and_a_strangers_file_only_by_force() {
        let dir = tempfile::tempdir().unwrap();
        let (file, respelt) = (dir.path().join("a"), dir.path().join("./a"));
        assert_eq!(check_output(&file, &[], false, |_| false), Ok(()));
        fs::write(&file, "mine").unwrap();
        assert!(check_output(&file, &[respelt], true, |_| true).is_err());
        assert!(check_output(&file, &[dir.path().into()], true, |_| true).is_err());
        assert!(check_output(&file, &[], false, |_| false).is_err());
        assert_eq!(check_output(&file, &[], true, |_| false), Ok(()));
        assert_eq!(check_output(&file, &[], false, |_| true), Ok(()));
    }

    #[cfg(unix)]
    #[test]
    fn partial_files_go_unless_somebody_may_be_writing_them() {
        let dir = tempfile::tempdir().unwrap();
        let [stale, remote, out] =
            [".partial-a", ".partial-b@other", "out"].map(|name| dir.path().join(name));
        fs::write(&stale, "").and(fs::write(&remote, "")).unwrap();
        let write = |partial: &Path| {
            remove_partial_files(dir.path());
            assert!(partial.exists());
            Ok(())
        };
        replace_with(&out, write).unwrap();
        assert!(!stale.exists() && remote.exists() && out.exists());
    }
}
