//! The hidden command that each SLURM job of a sweep runs.

use std::path::PathBuf;

use super::Verdict;
use super::output::publish;
use crate::Result;
use crate::bench::slurm::Wave;
use crate::bench::{Registry, Session};

#[derive(Debug, clap::Args)]
pub struct Args {
    dir: PathBuf,
    wave: Wave,
    case: usize,
    item: u64,
}

pub fn run(args: &Args, registry: &Registry) -> Result<Verdict> {
    let mut session = Session::reopen(registry, &args.dir)?;
    if args.wave == Wave::Collect {
        return publish(&args.dir, &session.collect()?);
    }
    session.do_job(args.wave, (args.case, args.item)).map(|()| Verdict::Passed)
}
