//! An archive of files. Writes are atomic, so processes can share one.

use std::path::{Path, PathBuf};

use crate::bench::{Archive, Piece, PieceKind, digest};
use crate::train::Checkpoint;
use crate::{Result, files};

/// A record's file is this, the hash of the value, [`MIDDLE`], the value and `}`.
const START: &str = r#"{"format_version":2,"checksum":""#;
const MIDDLE: &str = r#"","value":"#;

/// A folder of records and a folder of checkpoints.
pub struct Disk {
    records: PathBuf,
    checkpoints: PathBuf,
}

impl Disk {
    /// The archive that all of a user's commands share.
    pub fn cache() -> Self {
        let dir = files::cache_dir().join("work");
        Self { records: dir.clone(), checkpoints: dir }
    }

    /// The archive of an output folder.
    pub fn of_folder(dir: &Path) -> Self {
        Self { records: dir.join("store"), checkpoints: dir.join("checkpoints") }
    }

    pub fn path(&self, kind: PieceKind, key: &str) -> PathBuf {
        match kind {
            PieceKind::Record => self.records.join(format!("{key}.json")),
            PieceKind::Checkpoint => self.checkpoints.join(format!("{key}.h5")),
        }
    }

    /// The two folders.
    pub fn folders(&self) -> [&Path; 2] {
        [&self.records, &self.checkpoints]
    }
}

impl Archive for Disk {
    fn get(&self, kind: PieceKind, key: &str) -> Option<Piece> {
        let path = self.path(kind, key);
        if kind == PieceKind::Checkpoint {
            return Some(Piece::Checkpoint(Box::new(Checkpoint::read(&path).ok()?)));
        }
        let text = std::fs::read_to_string(path).ok()?;
        let (checksum, json) = text.strip_prefix(START)?.strip_suffix('}')?.split_once(MIDDLE)?;
        (digest(json.as_bytes()) == checksum).then(|| Piece::Record(json.into()))
    }

    fn put(&self, key: &str, piece: Piece) -> Result<()> {
        let path = self.path(piece.kind(), key);
        match piece {
            Piece::Checkpoint(checkpoint) => checkpoint.write(&path),
            Piece::Record(json) => {
                let checksum = digest(json.as_bytes());
                files::replace_without_sync(&path, format!("{START}{checksum}{MIDDLE}{json}}}"))
            }
        }
    }
}
