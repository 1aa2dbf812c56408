//! `rmo compare`: the regression gate.

use std::path::{Path, PathBuf};

use super::Verdict;
use super::output::print;
use super::report::read_folder;
use crate::bench::Manifest;
use crate::bench::rows::Results;
use crate::report::consistency;
use crate::report::gate::{Changes, Policy, Tolerances};
use crate::{Error, Result, folder};

const EXAMPLES: &str = "\
It exits with 1 on a regression, and with 2 if the folders were run with different settings or data.

Examples:
  rmo bench --task clustering --repeats 5 --out baseline   Record a baseline
  rmo bench --baseline baseline --out current              Later, run it again
  rmo compare baseline current
  rmo compare baseline current --format markdown           For a pull request";

/// Check an output folder against a baseline for regressions
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The output folder to compare with
    baseline: PathBuf,
    /// The output folder to check
    current: PathBuf,
    /// How to print the changes
    #[arg(long, value_enum, default_value_t = Format::Terminal)]
    format: Format,
    /// The slowdown that counts as a regression
    #[arg(long, visible_alias = "threshold", value_name = "PERCENT", default_value = "15", value_parser = percent)]
    time_threshold: f64,
    /// The growth in peak memory that counts as one
    #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = percent)]
    memory_threshold: f64,
    /// The growth in the gap, past the baseline's worst seed, that counts as one
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = percent)]
    loss_threshold: f64,
    /// The fall in accuracy, past the baseline's worst seed, that counts as one
    #[arg(long, value_name = "POINTS", default_value = "0.5", value_parser = percent)]
    accuracy_threshold: f64,
    /// Show slowdowns, but do not fail on them
    #[arg(long)]
    advisory_time: bool,
    /// Also fail on whatever could not be judged
    #[arg(long)]
    strict: bool,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    Terminal,
    Markdown,
    Json,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let value = text.trim_end_matches('%').parse().ok().filter(|value: &f64| *value >= 0.0);
    value.map(|value| value / 100.0).ok_or("expected a percentage, such as 15")
}

/// As [`read_folder`], except that a row which is gone from every file is left for the gate to name.
fn read_current(dir: &Path, manifest: &Manifest) -> Result<Results> {
    read_folder(dir).map(|folder| folder.results).or_else(|damage| {
        let listed: usize = manifest.cases.iter().map(|entry| entry.entrants.len()).sum();
        let has_only_lost_rows = |results: &Results| {
            results.summary.len() < listed && consistency::check_files(dir, results).is_ok()
        };
        folder::read_as_is(dir).ok().filter(has_only_lost_rows).ok_or(damage)
    })
}

pub fn run(args: &Args) -> Result<Verdict> {
    let (before, after) = (Manifest::read(&args.baseline)?, Manifest::read(&args.current)?);
    if let Some(difference) = before.difference(&after, &["seeds", "set", "learned"]) {
        let [baseline, current] = [&args.baseline, &args.current].map(|dir| dir.display());
        return Err(Error::input(format!(
            "{baseline} and {current} cannot be compared: {difference}"
        )));
    }
    let tolerances = Tolerances {
        time: args.time_threshold,
        memory: args.memory_threshold,
        loss: args.loss_threshold,
        accuracy: args.accuracy_threshold,
    };
    let policy = Policy { tolerances, advisory_time: args.advisory_time, strict: args.strict };
    let (baseline, current) = (read_folder(&args.baseline)?, read_current(&args.current, &after)?);
    let mut changes = Changes::new(&baseline.results, &current, policy);
    if before.cpu != after.cpu {
        changes.notes.push(format!(
            "The CPUs differ ({} and {}), which calibration makes up for only in part.",
            before.cpu, after.cpu
        ));
    }
    print(&match args.format {
        Format::Terminal => changes.table().to_terminal(),
        Format::Markdown => changes.table().to_markdown(),
        Format::Json => changes.to_json(),
    })?;
    Ok(if changes.fails { Verdict::Failed } else { Verdict::Passed })
}
