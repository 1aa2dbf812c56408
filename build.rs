//! Hashes all that decides results, so that what other code has cached is not used.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use xxhash_rust::xxh3::Xxh3;

/// The modules that only show or store results. A change to them keeps the cache.
const PRESENTATION: [&str; 5] = ["cli", "folder", "report", "slurm", "main.rs"];

fn sorted_entries(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(dir)?.map(|entry| Ok(entry?.path()));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}

fn hash_sources(path: &Path, hasher: &mut Xxh3) -> io::Result<()> {
    if path.is_dir() {
        return sorted_entries(path)?.iter().try_for_each(|entry| hash_sources(entry, hasher));
    }
    if path.extension().is_some_and(|extension| extension == "rs" || extension == "json") {
        hasher.update(&fs::read(path)?);
    }
    Ok(())
}

/// The files that lock the dependencies: rmo's own, and that of a crate which depends on rmo. Cargo
/// does not say where the latter is, but the target folder is beside it unless it has been moved.
fn lock_files() -> Vec<PathBuf> {
    let nearest = |variable| {
        let start = PathBuf::from(env::var_os(variable)?);
        start.ancestors().map(|dir| dir.join("Cargo.lock")).find(|file| file.is_file())
    };
    let mut files =
        Vec::from_iter(["CARGO_MANIFEST_DIR", "OUT_DIR"].into_iter().filter_map(nearest));
    files.dedup();
    files
}

fn main() -> io::Result<()> {
    let mut hasher = Xxh3::new();
    for module in sorted_entries(Path::new("src"))? {
        if !PRESENTATION.iter().any(|name| module.ends_with(name)) {
            hash_sources(&module, &mut hasher)?;
        }
    }
    println!("cargo::rerun-if-changed=src");
    for file in lock_files() {
        hasher.update(&fs::read(&file)?);
        println!("cargo::rerun-if-changed={}", file.display());
    }
    println!("cargo::rustc-env=RMO_SOURCE_HASH={:016x}", hasher.digest());
    Ok(())
}
