//! `rmo sweep`: a grid of comparisons from a file, here or on a cluster.

use std::path::PathBuf;
use std::time::Duration;

use super::Verdict;
use super::output::{print, publish};
use crate::bench::progress::{bar, notice};
use crate::bench::slurm::Resources;
use crate::bench::{Data, Entry, Plan, Registry, Session};
use crate::data::Source;
use crate::report::{Column, Table};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  rmo sweep grid.toml --dry-run                              List the work
  rmo sweep grid.toml --out results/grid                     Do it; after an interruption, go on
  rmo sweep grid.toml --out /scratch/grid --slurm --time 30  Submit it to a cluster
  rmo sweep grid.toml --out /scratch/grid --status           See how far it is";

/// Run the grid of comparisons in a TOML file
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The sweep file
    file: PathBuf,
    /// The output folder. Work that it already holds is not done again [default: a new one under results/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Use this data set in place of the file's
    #[arg(long, value_name = "NAME|FILE")]
    data: Option<String>,
    /// List the work, and what of it the folder holds or SLURM has queued, without doing any
    #[arg(long, visible_alias = "status")]
    dry_run: bool,
    /// Submit the work as job arrays. The folder, the data and rmo must be on a shared file system
    #[arg(long, help_heading = "SLURM")]
    slurm: bool,
    /// Wait for the jobs, and print the results
    #[arg(long, requires = "slurm", help_heading = "SLURM")]
    wait: bool,
    #[command(flatten)]
    resources: Resources,
}

pub fn run(args: &Args, registry: &Registry) -> Result<Verdict> {
    let mut plan = Plan::read(&args.file)?;
    if let Some(data) = &args.data {
        plan.data = vec![Data(Source::named(data))];
    }
    let in_file = |error| {
        if let Error::Input(cause) = error { Error::in_file(&args.file, cause) } else { error }
    };
    let mut session =
        Session::plan(registry, plan.absolute(), args.out.as_deref()).map_err(in_file)?;
    if !args.dry_run && !args.slurm {
        let results = session.run()?;
        return publish(session.dir(), &results);
    }
    if !args.dry_run {
        if session.queued()?.is_empty() {
            let jobs = session.submit(&args.resources)?;
            notice(format!(
                "Submitted {jobs} jobs. Their logs and results go to {}",
                session.dir().display()
            ));
        } else {
            notice("Jobs for this folder are still in the queue, so nothing new is submitted");
        }
    }
    if args.dry_run || !args.wait {
        print(&status(&session)?)?;
        return Ok(Verdict::Passed);
    }
    let progress =
        bar("waiting", session.manifest().cases.iter().map(|entry| tally(&session, entry).0).sum());
    while !session.queued()?.is_empty() {
        progress.set_position(
            session.manifest().cases.iter().map(|entry| tally(&session, entry).1 as u64).sum(),
        );
        std::thread::sleep(Duration::from_secs(2));
    }
    drop(progress);
    let results = session.collect()?;
    publish(session.dir(), &results)
}

/// The runs of a case, and how many of them are done.
fn tally(session: &Session, entry: &Entry) -> (usize, usize) {
    let seeds = session.manifest().settings.seed_range();
    let runs = entry.runners().count() * seeds.clone().count();
    (runs, runs - seeds.map(|seed| session.missing(entry, seed)).sum::<usize>())
}

fn status(session: &Session) -> Result<String> {
    let names = ["task", "dataset", "variant", "budget"].map(Column::left);
    let mut table = Table::new(
        names.into_iter().chain(["batch", "rank", "optimizers", "runs", "done"].map(Column::right)),
    );
    let (mut all, mut finished, mut optimizers) = (0, 0, Vec::new());
    for entry in &session.manifest().cases {
        let (case, (runs, done)) = (entry.case.clone(), tally(session, entry));
        let numbers =
            [case.batch_size, case.rank, Some(entry.runners().count()), Some(runs), Some(done)];
        let numbers =
            numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default());
        table.row([case.task, case.dataset, case.variant, case.budget].into_iter().chain(numbers));
        (all, finished) = (all + runs, finished + done);
        for entrant in entry.runners() {
            if !optimizers.contains(&entrant.name) {
                optimizers.push(entrant.name.clone());
            }
        }
    }
    table.drop_empty_columns().note(format!("Optimizers: {}.", optimizers.join(", ")));
    table.note(format!("{finished} of {all} runs are done."));
    for job in session.queued()? {
        table.note(format!("Job {job}"));
    }
    Ok(table.to_terminal())
}
