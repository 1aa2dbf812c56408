//! Flags in, exit status out.

pub mod data_args;

use std::process::ExitCode;

use clap::Parser;

/// Compares Riemannian optimizers.
#[derive(Parser)]
#[command(name = "rmo", version)]
struct Cli {}

/// Runs the command line.
pub fn main() -> ExitCode {
    Cli::parse();
    ExitCode::SUCCESS
}
