//! Choosing an output folder without harm to what is in it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Manifest, manifest};
use crate::{Error, Result};

/// A new folder under `results/runs`, named for the time and the task.
pub fn fresh(tasks: &[String]) -> Result<PathBuf> {
    let parent = Path::new("results").join("runs");
    fs::create_dir_all(&parent).map_err(|cause| Error::writing(&parent, cause))?;
    let time =
        humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace([':', '-'], "");
    let name = format!("{time}-{}", if let [task] = tasks { task } else { "sweep" });
    let mut dir = parent.join(&name);
    for number in 2.. {
        match fs::create_dir(&dir) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                dir = parent.join(format!("{name}-{number}"))
            }
            Err(cause) => return Err(Error::writing(&dir, cause)),
            Ok(()) => break,
        }
    }
    Ok(dir)
}

/// The manifest of earlier work in a folder; none if the folder is new or empty.
pub fn earlier_work(dir: &Path) -> Result<Option<Manifest>> {
    if dir.join(manifest::FILE).exists() {
        return Manifest::read(dir).map(Some);
    }
    match fs::read_dir(dir) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::in_file(dir, cause)),
        Ok(mut entries) => match entries.any(|entry| {
            entry.is_ok_and(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
        }) {
            true => Err(other_work(dir, "its files are not results of rmo")),
            false => Ok(None),
        },
    }
}

/// Refuses a folder unless the new work includes all of the earlier.
pub fn check_includes(dir: &Path, earlier: &Manifest, new: &Manifest) -> Result<()> {
    let (before, now) = (&earlier.settings, &new.settings);
    let lost = earlier.cases.iter().find_map(|entry| {
        let Some(twin) = new.entry(&entry.case) else {
            return Some(format!(
                "it also has {} on {}, {}",
                entry.case.task, entry.case.dataset, entry.case.budget
            ));
        };
        let changed =
            entry.entrants.iter().find(|old| twin.entrants.iter().all(|new| new.key != old.key))?;
        Some(format!("its `{}` has other settings or other code", changed.name))
    });
    let difference = earlier
        .difference(new, &["save-solutions", "diagnostics"])
        .or((earlier.source_hash != new.source_hash).then(|| "another build of rmo made it".into()))
        .or((before.seeds > now.seeds).then(|| format!("it has {} seeds", before.seeds)))
        .or(lost);
    difference.map_or(Ok(()), |difference| Err(other_work(dir, &difference)))
}

fn other_work(dir: &Path, difference: &str) -> Error {
    Error::in_file(
        dir,
        format!("this folder holds other work, as {difference}. Choose another --out"),
    )
}
