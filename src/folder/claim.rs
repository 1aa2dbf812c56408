//! Taking an output folder without harm to what is in it, or to another command that is using it.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::read::how_to_go_on;
use crate::bench::{Manifest, manifest};
use crate::{Error, Result, files};

const LOCK: &str = ".lock";
/// What file managers leave in folders, apart from names that begin with a dot.
const LITTER: [&str; 2] = ["Thumbs.db", "desktop.ini"];
/// The files that are written at the top of a folder.
const WRITTEN: [&str; 11] = [
    manifest::FILE,
    "summary.csv",
    "runs.csv",
    "curves.csv",
    "tuning.csv",
    "training.csv",
    "diagnostics.csv",
    "sensitivity.csv",
    "leaderboard.csv",
    "solutions.h5",
    "report.html",
];

/// A new folder under `results/runs`, named for the time and for what is run.
pub fn fresh(subject: &str) -> Result<PathBuf> {
    let parent = Path::new("results").join("runs");
    fs::create_dir_all(&parent).map_err(|cause| Error::writing(&parent, cause))?;
    let time =
        humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace([':', '-'], "");
    let name = format!("{time}-{}", subject.replace(|c: char| !c.is_alphanumeric(), "-"));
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

/// The sole use of a folder. It ends when this is dropped, or with the process however that ends.
pub struct Lock(#[expect(dead_code, reason = "it is held for its lock")] File);

impl Lock {
    /// Makes the folder if need be, and takes it unless another command has it.
    pub fn take(dir: &Path) -> Result<Self> {
        let open = || File::options().create(true).append(true).open(dir.join(LOCK));
        let file = fs::create_dir_all(dir)
            .and_then(|()| open())
            .map_err(|cause| Error::writing(dir, cause))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(in_use(dir)),
            // Some shared file systems have no locks, and that must not stop all work on them.
            _ => Ok(Self(file)),
        }
    }

    /// Takes a folder if any command has ever taken it, and otherwise leaves it untouched.
    pub fn take_if_known(dir: &Path) -> Result<Option<Self>> {
        dir.join(LOCK).exists().then(|| Self::take(dir)).transpose()
    }
}

pub fn in_use(dir: &Path) -> Error {
    Error::in_file(
        dir,
        "another command is writing to this folder. Wait for it to end, or choose another --out",
    )
}

/// The manifest of earlier work in a folder; none if the folder is new or empty.
pub fn earlier_work(dir: &Path) -> Result<Option<Manifest>> {
    if dir.join(manifest::FILE).exists() {
        return Manifest::read(dir).map(Some);
    }
    let entries = match fs::read_dir(dir) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        entries => entries.map_err(|cause| Error::in_file(dir, cause))?,
    };
    let mut names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    match names.all(|name| name.starts_with('.') || LITTER.contains(&name.as_str())) {
        true => Ok(None),
        false => Err(other_work(dir, "its files are not results of rmo")),
    }
}

/// Refuses a folder in which the work would replace one of its own inputs.
pub fn check_inputs(dir: &Path, inputs: &[PathBuf]) -> Result<()> {
    WRITTEN.iter().try_for_each(|name| files::check_output(&dir.join(name), inputs, true, |_| true))
}

/// If another build has worked in a folder: how to go on from there, and its manifest.
pub fn foreign_work(dir: &Path) -> Result<Option<(String, Manifest)>> {
    let earlier = earlier_work(dir)?.filter(|earlier| check_build(dir, earlier).is_err());
    Ok(earlier.map(|manifest| (how_to_go_on(&manifest), manifest)))
}

/// Refuses a folder that another build has worked in.
pub fn check_build(dir: &Path, earlier: &Manifest) -> Result<()> {
    if earlier.source_hash == crate::bench::SOURCE_HASH {
        return Ok(());
    }
    let (name, advice) = (dir.display(), how_to_go_on(earlier));
    Err(Error::in_file(
        dir,
        format!(
            "this folder holds other work. {advice}. `rmo report {name}` shows its finished runs"
        ),
    ))
}

/// Refuses a folder unless the new work includes all of the earlier.
pub fn check_includes(dir: &Path, earlier: &Manifest, new: &Manifest) -> Result<()> {
    let (before, now) = (&earlier.settings, &new.settings);
    let lost = earlier.cases.iter().find_map(|entry| {
        let Some(twin) = new.entry(&entry.case) else {
            return Some(format!("it also has {}, {}", entry.title(), entry.case.budget));
        };
        let changed =
            entry.entrants.iter().find(|old| twin.entrants.iter().all(|new| new.key != old.key))?;
        Some(format!("its `{}` has other settings or other code", changed.name))
    });
    let difference = (earlier.difference(new, &["diagnostics"]))
        .or((before.seeds > now.seeds).then(|| format!("it has {} seeds", before.seeds)))
        .or((before.save_solutions != now.save_solutions)
            .then(|| "`save-solutions` differs".into()))
        .or(lost);
    difference.map_or(Ok(()), |difference| Err(other_work(dir, &difference)))
}

fn other_work(dir: &Path, difference: &str) -> Error {
    Error::in_file(
        dir,
        format!("this folder holds other work, as {difference}. Choose another --out"),
    )
}
