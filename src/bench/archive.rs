//! Where finished work is kept, each piece under a key made from all that decides it.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::train::Checkpoint;
use crate::{Error, Result};

/// A hash of some bytes, as text.
pub fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes))
}

/// The key of whatever `content` describes.
pub fn key(content: &serde_json::Value) -> String {
    digest(content.to_string().as_bytes())
}

/// A piece of finished work.
#[derive(Debug, Clone)]
pub enum Piece {
    /// A reference, a tuning, a run or its solution, in JSON.
    Record(String),
    /// A trained optimizer.
    Checkpoint(Box<Checkpoint>),
}

/// The variants of [`Piece`]. One key may hold one of each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PieceKind {
    /// [`Piece::Record`].
    Record,
    /// [`Piece::Checkpoint`].
    Checkpoint,
}

impl Piece {
    /// Which variant it is.
    pub fn kind(&self) -> PieceKind {
        match self {
            Self::Record(_) => PieceKind::Record,
            Self::Checkpoint(_) => PieceKind::Checkpoint,
        }
    }
}

/// A place for finished work.
pub trait Archive: Send + Sync {
    /// What a key holds. A damaged piece counts as missing, so that its work is done again.
    fn get(&self, kind: PieceKind, key: &str) -> Option<Piece>;

    /// Keeps a piece, whole or not at all.
    fn put(&self, key: &str, piece: Piece) -> Result<()>;
}

impl dyn Archive + '_ {
    pub(crate) fn record<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let Piece::Record(json) = self.get(PieceKind::Record, key)? else { return None };
        serde_json::from_str(&json).ok()
    }

    pub(crate) fn checkpoint(&self, key: &str) -> Option<Checkpoint> {
        let Piece::Checkpoint(checkpoint) = self.get(PieceKind::Checkpoint, key)? else {
            return None;
        };
        Some(*checkpoint)
    }
}

/// A value as a piece.
pub fn record(value: &impl Serialize) -> Result<Piece> {
    serde_json::to_string(value)
        .map(Piece::Record)
        .map_err(|cause| Error::Failed(cause.to_string()))
}

/// An archive that lasts as long as the value does.
#[derive(Debug, Default)]
pub struct Memory(Mutex<HashMap<(PieceKind, String), Piece>>);

impl Archive for Memory {
    fn get(&self, kind: PieceKind, key: &str) -> Option<Piece> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&(kind, key.into())).cloned()
    }

    fn put(&self, key: &str, piece: Piece) -> Result<()> {
        let mut pieces = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        pieces.insert((piece.kind(), key.into()), piece);
        Ok(())
    }
}
