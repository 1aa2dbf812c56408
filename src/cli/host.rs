//! What a program brings to the command line.

use std::ffi::OsString;

use crate::bench::{Monitor, Registry};
use crate::{Error, Result};

/// The program that the commands run in. Change its public fields as needed.
#[derive(Clone)]
#[non_exhaustive]
pub struct Host {
    /// What can be named.
    pub registry: Registry,
    /// Shows progress, and can cancel the work. By default it draws bars on standard error.
    pub monitor: Monitor,
    /// The words that start this program's command line in a SLURM job, such as `python -m rmo`.
    /// If there are none, jobs call the running executable.
    pub command: Vec<OsString>,
}

impl Host {
    /// A host with the default monitor and command.
    pub fn new(registry: Registry) -> Self {
        Self { registry, monitor: Monitor::terminal(), command: Vec::new() }
    }

    pub(super) fn job_command(&self) -> Result<Vec<OsString>> {
        if !self.command.is_empty() {
            return Ok(self.command.clone());
        }
        let own = std::env::current_exe()
            .map_err(|cause| Error::Failed(format!("cannot find this program: {cause}")))?;
        Ok(vec![own.into()])
    }
}
