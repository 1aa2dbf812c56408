//! What every part of the work has at hand.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde::Serialize;

use super::archive::{self, Archive, Piece};
use super::manifest::{Entrant, Manifest};
use super::monitor::Monitor;
use super::plan::Plan;
use super::registry::Registry;
use super::roster::Contender;
use crate::Result;
use crate::task::Problem;

/// A checked plan, and the places for its work.
pub struct Context {
    pub manifest: Manifest,
    pub registry: Registry,
    pub roster: Vec<Contender>,
    pub monitor: Monitor,
    /// All the work of this plan, timed runs included.
    pub archive: Arc<dyn Archive>,
    /// The references, tunings and trainings that plans share.
    pub cache: Arc<dyn Archive>,
    /// Earlier work whose settings are used as they are.
    pub baseline: Option<(Manifest, Arc<dyn Archive>)>,
    /// The problem that was set up last, under its key. Only one is kept in memory.
    pub problem: Mutex<Option<(String, Problem)>>,
    /// Whether the user has been told that the cache cannot be written.
    pub cache_has_failed: AtomicBool,
}

impl Context {
    pub fn plan(&self) -> &Plan {
        &self.manifest.settings
    }

    /// The optimizer behind an entrant. A direct solution has none, nor has a row that an earlier
    /// program left in the archive.
    pub fn contender(&self, entrant: &Entrant) -> Option<&Contender> {
        self.roster.iter().find(|contender| !entrant.direct && contender.name == entrant.name)
    }

    /// Archives a piece. After a cancellation it may be cut short, so then it is refused.
    pub fn keep(&self, key: &str, piece: Piece) -> Result<()> {
        self.monitor.poll()?;
        self.archive.put(key, piece)
    }

    pub fn keep_record(&self, key: &str, value: &impl Serialize) -> Result<()> {
        self.keep(key, archive::record(value)?)
    }

    /// Caches a piece. A cache that cannot be written costs only time, so that is just a notice.
    pub fn keep_in_cache(&self, key: &str, piece: Piece) -> Result<()> {
        self.monitor.poll()?;
        if let Err(cause) = self.cache.put(key, piece)
            && !self.cache_has_failed.swap(true, Ordering::Relaxed)
        {
            self.monitor.notice(format!("Going on without the cache: {cause}"));
        }
        Ok(())
    }

    /// Caches a record, unless the code behind it is `anonymous`, so that no later key would match.
    pub fn keep_record_in_cache(
        &self,
        key: &str,
        value: &impl Serialize,
        anonymous: bool,
    ) -> Result<()> {
        if anonymous { Ok(()) } else { self.keep_in_cache(key, archive::record(value)?) }
    }
}
