//! `rmo sweep`: a grid of comparisons from a file, here or on a cluster.

use std::path::{Path, PathBuf};

use super::bench::run_in_folder;
use super::host::Host;
use super::output::{Verdict, print, show};
use crate::bench::{Manifest, Plan};
use crate::folder::{self, Session};
use crate::report::{Column, Table};
use crate::slurm::{self, Resources};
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
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "SLURM")]
struct ClusterArgs {
    /// Submit the work as job arrays. The folder, the data and rmo must be on a shared file system
    #[arg(long)]
    slurm: bool,
    /// Wait for the jobs, and print the results
    #[arg(long, requires = "slurm")]
    wait: bool,
    /// Pack the work into at most this many jobs, from 1 to 100000; each element of an array is one
    #[arg(long, value_name = "N", default_value_t = slurm::DEFAULT_MAX_JOBS as u32, requires = "slurm")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    max_jobs: u32,
    /// The partition
    #[arg(long, requires = "slurm")]
    partition: Option<String>,
    /// The account to charge
    #[arg(long, requires = "slurm")]
    account: Option<String>,
    /// The time limit of each job, such as 30 or 2:00:00
    #[arg(long, requires = "slurm")]
    time: Option<String>,
    /// The memory of each job, such as 2G
    #[arg(long, visible_alias = "memory", requires = "slurm")]
    mem: Option<String>,
    /// The cores of each job, from 1 to 1024, for tuning, training and evaluation
    #[arg(long, default_value_t = 1, requires = "slurm", value_parser = clap::value_parser!(u16).range(1..=1024))]
    cpus: u16,
}

impl ClusterArgs {
    fn resources(&self) -> Resources {
        let cpus = &Some(self.cpus.to_string());
        let flags = [
            ("partition", &self.partition),
            ("account", &self.account),
            ("time", &self.time),
            ("mem", &self.mem),
            ("cpus-per-task", cpus),
        ];
        let flags =
            flags.into_iter().filter_map(|(flag, value)| Some((flag, value.clone()?))).collect();
        Resources { flags, max_jobs: self.max_jobs as usize }
    }
}

pub fn run(args: &Args, host: &Host) -> Result<Verdict> {
    let (mut plan, out) = (Plan::read(&args.file)?, args.out.as_deref());
    if let Some(data) = &args.data {
        plan.data = vec![data.as_str().into()];
    }
    let in_file = |error| {
        if let Error::Input(cause) = error { Error::in_file(&args.file, cause) } else { error }
    };
    let (registry, monitor) = (&host.registry, || host.monitor.clone());
    if args.dry_run {
        // Another build's folder cannot take this plan, but how far it came can still be seen.
        let status = match out.map(folder::foreign_work).transpose()?.flatten().zip(out) {
            Some(((advice, manifest), dir)) => {
                let name = dir.display();
                status(
                    &manifest,
                    dir,
                    format!("{advice}. `rmo report {name}` shows its finished runs."),
                )
            }
            None => status_of(&Session::new(plan, registry, out, monitor()).map_err(in_file)?),
        };
        return print(&status?).map(|()| Verdict::Passed);
    }
    let mut session = Session::claim(plan, registry, out, monitor()).map_err(in_file)?;
    if !args.cluster.slurm {
        let results = run_in_folder(&mut session)?;
        return show(session.dir(), &results);
    }
    if out.map(slurm::has_live_jobs).transpose()? == Some(true) {
        if session.adds_work() {
            return Err(slurm::in_use(session.dir()));
        }
        host.monitor
            .notice("Jobs for this folder are still in the queue, so nothing new is submitted");
    } else {
        let jobs = slurm::submit(&mut session, &args.cluster.resources(), &host.job_command()?)?;
        host.monitor.notice(format!(
            "Submitted {jobs} jobs. Their logs and results go to {}",
            session.dir().display()
        ));
    }
    session.release();
    if !args.cluster.wait {
        return print(&status_of(&session)?).map(|()| Verdict::Passed);
    }
    slurm::wait(session.dir(), session.benchmark())?;
    // Had another command added to the folder meanwhile, this plan would now be less than its own.
    let mut session = Session::resume(session.dir(), registry, monitor())?;
    let results = session.collect()?;
    show(session.dir(), &results)
}

fn status_of(session: &Session) -> Result<String> {
    let time = session.benchmark().time_needed();
    let note = time.map(|time| format!("The rest would take roughly {time} on this machine."));
    status(session.benchmark().manifest(), session.dir(), note.unwrap_or_default())
}

/// The cases of a manifest, how many of their runs `dir` holds, and its jobs.
fn status(manifest: &Manifest, dir: &Path, note: String) -> Result<String> {
    let names = ["task", "dataset", "variant", "budget"].map(Column::left);
    let counts = ["batch", "rank", "optimizers", "runs", "done"].map(Column::right);
    let mut table = Table::new(names.into_iter().chain(counts));
    let (mut all, mut finished, mut optimizers) = (0, 0, Vec::new());
    for entry in &manifest.cases {
        let (case, runners) = (entry.case.clone(), entry.runners().count());
        let (runs, done) =
            (runners * manifest.settings.seeds, folder::finished_runs(dir, manifest, entry));
        let numbers = [case.batch_size, case.rank, Some(runners), Some(runs), Some(done)];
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
    table.note(format!("{finished} of {all} runs are done. {note}").trim_end());
    for job in if dir.as_os_str().is_empty() { Vec::new() } else { slurm::queued(dir)? } {
        table.note(format!("Job {job}"));
    }
    Ok(table.to_terminal())
}
