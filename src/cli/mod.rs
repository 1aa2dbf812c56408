//! Flags in, exit status out, with a file for each command.

mod bench;
mod compare;
mod data;
mod data_args;
mod job;
mod list;
mod option_args;
mod output;
mod report;
mod sweep;
mod train;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::bench::Registry;
use crate::bench::progress::notice;
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  rmo bench --task clustering --optimizers all    Tune, train and compare every optimizer
  rmo bench --task pca --data mine.h5 --rank 10   The same on your own data
  rmo train --task faces --out faces.h5           Train the learned optimizer
  rmo list                                        Show the tasks and the optimizers";

/// Compares Riemannian optimizers, hand-designed and learned
#[derive(Parser)]
#[command(name = "rmo", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Threads for tuning, training and evaluation; a timed run has one [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    #[arg(help_heading = "Global options")]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Bench(Box<bench::Args>),
    Train(Box<train::Args>),
    Compare(compare::Args),
    Report(report::Args),
    Sweep(sweep::Args),
    Data(data::Args),
    /// Show the tasks, the optimizers and their hyperparameters
    List,
    /// Print a script that completes rmo's commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Job(job::Args),
}

/// How a command that did its work ends.
enum Verdict {
    Passed,
    /// A run failed, or the gate found a regression.
    Failed,
}

/// The commands and their flags, those of the registry's tasks included.
fn grammar(registry: &Registry) -> clap::Command {
    Cli::command().mut_subcommands(|command| option_args::declare(command, registry.tasks()))
}

/// Runs the command line with the tasks and optimizers of `registry`.
pub fn main(registry: &Registry) -> ExitCode {
    let cli = Cli::from_arg_matches(&grammar(registry).get_matches());
    match run(cli.unwrap_or_else(|error| error.exit()), registry) {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::FAILURE,
        Err(error) => {
            notice(format!("error: {error}"));
            ExitCode::from(if matches!(error, Error::Input(_)) { 2 } else { 1 })
        }
    }
}

fn run(Cli { command, threads }: Cli, registry: &Registry) -> Result<Verdict> {
    if let Some(threads) = threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into());
        pool.build_global()
            .map_err(|cause| Error::Failed(format!("cannot start {threads} threads: {cause}")))?;
    }
    match command {
        Command::Bench(args) => return bench::run(*args, registry),
        Command::Compare(args) => return compare::run(&args),
        Command::Sweep(args) => return sweep::run(&args, registry),
        Command::Job(args) => return job::run(&args, registry),
        Command::Train(args) => train::run(*args, registry)?,
        Command::Report(args) => report::run(args)?,
        Command::Data(args) => data::run(args, registry)?,
        Command::List => list::run(registry)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut grammar(registry), "rmo", &mut script);
            output::print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(Verdict::Passed)
}
