//! Flags in, exit status out, with a file for each command.

mod bench;
mod compare;
mod data;
mod data_args;
mod host;
mod job;
mod list;
mod option_args;
mod output;
mod recipe_args;
mod report;
mod solve;
mod sweep;
mod train;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use bench::Benched;
pub use host::Host;
use output::Verdict;
pub use solve::Answer;
pub use train::Trained;

use crate::bench::Registry;
use crate::bench::progress::notice;
use crate::solve::Start;
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  rmo bench --task clustering --optimizers all    Tune, train and compare every optimizer
  rmo bench --task pca --data mine.h5 --rank 10   The same on your own data
  rmo bench --suite quick                         Rank them over several problems
  rmo solve --task clustering --out means.h5      Just find the answer
  rmo train --task faces --out faces.h5           Train the learned optimizer
  rmo list                                        Show the tasks and the optimizers";

/// Compares Riemannian optimizers, hand-designed and learned
#[derive(Parser)]
#[command(name = "rmo", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Threads for tuning, training and evaluation, from 1 to 1024. A timed run has one [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    #[arg(help_heading = "Global options")]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Bench(Box<bench::Args>),
    Solve(Box<solve::Args>),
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

/// Runs the process's command line with the tasks and optimizers of `registry`.
pub fn main(registry: &Registry) -> ExitCode {
    Host::new(registry.clone()).run(std::env::args_os().skip(1)).into()
}

impl Host {
    /// Runs a command line, given without the program's name. It prints as `rmo` does, and gives the
    /// exit status.
    pub fn run(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
        let outcome = self.parse(words(&[], arguments)).and_then(|(host, parsed)| match parsed {
            Ok(Cli { command, threads }) => {
                with_threads(threads, || dispatch(command, &host)).map(|verdict| verdict as u8)
            }
            Err(usage) => {
                // With the stream closed there is nobody to tell.
                let _ = usage.print();
                Ok(usage.exit_code() as u8)
            }
        });
        outcome.unwrap_or_else(|error| {
            notice(format!("error: {error}"));
            if matches!(error, Error::Input(_)) { 2 } else { 1 }
        })
    }

    /// Does what `rmo bench` does with these flags, but prints no table, and writes a folder only
    /// under `--out`.
    pub fn bench(&self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Benched> {
        match self.parse(words(&["bench"], flags))? {
            (host, Ok(Cli { command: Command::Bench(args), threads })) => {
                with_threads(threads, || bench::results(*args, &host))
            }
            (_, other) => Err(misused(other.err())),
        }
    }

    /// Does what `rmo solve` does with these flags, but prints nothing, and writes a file only under
    /// `--out`. A `start` from memory takes the place of `--start`.
    pub fn solve(
        &self,
        flags: impl IntoIterator<Item = impl Into<OsString>>,
        start: Option<Start>,
    ) -> Result<Answer> {
        match self.parse(words(&["solve"], flags))? {
            (host, Ok(Cli { command: Command::Solve(args), threads })) => {
                with_threads(threads, || solve::answer(*args, &host, start))
            }
            (_, other) => Err(misused(other.err())),
        }
    }

    /// Does what `rmo train` does with these flags, but prints no table.
    pub fn train(&self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Trained> {
        match self.parse(words(&["train"], flags))? {
            (host, Ok(Cli { command: Command::Train(args), threads })) => {
                with_threads(threads, || train::train(*args, &host))
            }
            (_, other) => Err(misused(other.err())),
        }
    }

    /// Parses a command line, and gives this host with any task that the line takes from a file.
    /// Such a task is loaded first, since its options are among the flags.
    fn parse(&self, words: Vec<OsString>) -> Result<(Self, Result<Cli, clap::Error>)> {
        let (mut host, texts) =
            (self.clone(), Vec::from_iter(words.iter().map(|word| word.to_string_lossy())));
        for pair in texts.windows(2) {
            let tasks =
                if pair[0] == "--task" { Some(&*pair[1]) } else { pair[1].strip_prefix("--task=") };
            tasks
                .iter()
                .flat_map(|list| list.split(','))
                .try_for_each(|word| host.registry.load_task(word))?;
        }
        let matches = grammar(&host.registry).try_get_matches_from(&words);
        Ok((host, matches.and_then(|matches| Cli::from_arg_matches(&matches))))
    }
}

/// A whole command line.
fn words(command: &[&str], rest: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<OsString> {
    ["rmo"]
        .iter()
        .chain(command)
        .map(OsString::from)
        .chain(rest.into_iter().map(Into::into))
        .collect()
}

/// What is wrong with some flags, without the advice that is meant for a terminal.
fn misused(error: Option<clap::Error>) -> Error {
    let text = error.map(|error| error.to_string()).unwrap_or_default();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let cause =
        paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more"));
    Error::input(Vec::from_iter(cause).join("\n"))
}

/// The commands and their flags, those of the registry's tasks included.
fn grammar(registry: &Registry) -> clap::Command {
    Cli::command().mut_subcommands(|command| option_args::declare(command, registry.tasks()))
}

/// Does some work on a pool of its own, if the number of threads is given.
fn with_threads<T: Send>(
    threads: Option<u16>,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let Some(threads) = threads else { return work() };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build();
    pool.map_err(|cause| Error::Failed(format!("cannot start {threads} threads: {cause}")))?
        .install(work)
}

fn dispatch(command: Command, host: &Host) -> Result<Verdict> {
    let registry = &host.registry;
    match command {
        Command::Bench(args) => return bench::run(*args, host),
        Command::Solve(args) => return solve::run(*args, host),
        Command::Compare(args) => return compare::run(&args),
        Command::Sweep(args) => return sweep::run(&args, host),
        Command::Job(args) => return job::run(&args, host),
        Command::Train(args) => train::run(*args, host)?,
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
