//! Finished work on disk, each piece under a key made from its content. The cache and an output
//! folder's `store` are both of this kind. Writes are atomic, so processes can share either.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, files};

const VERSION: u32 = 1;

/// A hash of some bytes, as text.
pub fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes))
}

/// The key of whatever `content` describes.
pub fn key(content: &serde_json::Value) -> String {
    digest(content.to_string().as_bytes())
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format_version: u32,
    value: T,
}

/// A folder of keyed files.
pub struct Store(pub PathBuf);

impl Store {
    /// The store that all of a user's commands share.
    pub fn cache() -> Self {
        Self(files::cache_dir().join("work"))
    }

    pub fn path(&self, key: &str, extension: &str) -> PathBuf {
        self.0.join(format!("{key}.{extension}"))
    }

    /// What is stored under a key. A damaged file counts as missing, so its work is done again.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let stored: Versioned<T> =
            serde_json::from_slice(&std::fs::read(self.path(key, "json")).ok()?).ok()?;
        (stored.format_version == VERSION).then_some(stored.value)
    }

    pub fn put(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let path = self.path(key, "json");
        let json = serde_json::to_vec(&Versioned { format_version: VERSION, value });
        files::replace_without_sync(&path, json.map_err(|cause| Error::writing(&path, cause))?)
    }

    /// What is stored under a key, or else what `compute` gives, and whether it was stored.
    /// A cache that cannot be written costs only time, so that is a notice and not an error.
    pub fn get_or_compute<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<(T, bool)> {
        if let Some(value) = self.get(key) {
            return Ok((value, true));
        }
        let value = compute()?;
        self.put(key, &value).unwrap_or_else(super::progress::not_cached);
        Ok((value, false))
    }
}
