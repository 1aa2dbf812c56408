//! The hidden command that each SLURM job of a sweep runs.

use std::path::PathBuf;

use super::host::Host;
use super::output::{Verdict, show};
use crate::{Result, slurm};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The output folder
    dir: PathBuf,
    /// The job's number in the folder's list of work
    number: usize,
}

pub fn run(args: &Args, host: &Host) -> Result<Verdict> {
    let results = slurm::do_job(&args.dir, args.number, &host.registry, host.monitor.clone())?;
    results.map_or(Ok(Verdict::Passed), |results| show(&args.dir, &results))
}
