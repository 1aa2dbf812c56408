//! Flags in, exit status out.

pub mod data_args;
pub mod report;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::Error;

/// Compares Riemannian optimizers.
#[derive(Parser)]
#[command(name = "rmo", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Report(report::Args),
}

/// Runs the command line.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Report(args) => report::run(args),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::from(match error {
        Error::Input(_) => 2,
        Error::Failed(_) => 1,
    })
}
