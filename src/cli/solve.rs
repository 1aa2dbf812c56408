//! `rmo solve`: the answer to a task, without a comparison.

use std::fmt::Write;
use std::path::PathBuf;

use super::Verdict;
use super::data_args::DataArgs;
use super::option_args::OptionArgs;
use super::output::print;
use crate::bench::progress::notice;
use crate::bench::{Preparation, Registry};
use crate::optimizer::{Method, Settings, Stop};
use crate::solve::{Request, Solved, Start, is_solution_file, solve};
use crate::{Error, Result, files};

const EXAMPLES: &str = "\
The exit status is 1 if the tolerance is not met. The file is written either way.

Examples:
  rmo solve --task clustering --data covariances.h5 --out means.h5
  rmo solve --task pca --data mine.npz --rank 10 --out subspace.h5
  rmo solve --task faces --start first.h5 --tolerance 1e-10 --out second.h5";

/// Find a task's solution, with no tuning and no comparison
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A task from `rmo list`
    #[arg(long)]
    task: String,
    /// The HDF5 file for the solution
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The norm of the gradient that counts as converged [default: 1e-8]
    #[arg(long, value_name = "NORM", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// The most full gradients to spend [default: 10000]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    epochs: Option<f64>,
    /// An optimizer from `rmo list` [default: what measures best for the task]
    #[arg(long, value_name = "NAME")]
    optimizer: Option<String>,
    /// A hyperparameter of --optimizer, such as lr=0.1
    #[arg(long, value_name = "NAME=VALUE", requires = "optimizer")]
    set: Vec<String>,
    /// Start from an earlier solution
    #[arg(long, value_name = "FILE")]
    start: Option<PathBuf>,
    /// The seed of the start, where that is random
    #[arg(long, default_value_t = 0, conflicts_with = "start")]
    seed: u64,
    /// Replace --out even if it holds something other than a solution
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    data: DataArgs,
}

pub fn run(args: Args, registry: &Registry) -> Result<Verdict> {
    let mut registry = registry.clone();
    registry.load_task(&args.task)?;
    let (kind, mut source) = (registry.task(&args.task)?, args.data.source());
    if source.data.is_empty() {
        source.data = kind.default_data.first().cloned().unwrap_or_default();
    }
    let mut inputs = source.files();
    inputs.extend(args.start.clone());
    files::check_output(&args.out, &inputs, args.force, is_solution_file)?;
    let usual = Request::default();
    let request = Request {
        tolerance: args.tolerance.unwrap_or(usual.tolerance),
        epochs: args.epochs.unwrap_or(usual.epochs),
        optimizer: args.optimizer.map(|name| optimizer(&registry, &name, &args.set)).transpose()?,
        start: args.start.as_deref().map(Start::read).transpose()?,
        seed: args.seed,
    };

    let loaded = registry.load_data(kind, &source)?;
    let problem = kind.build(&loaded.dataset, &args.options.0)?;
    loaded.notices.iter().chain(&problem.notices).for_each(notice);
    let solved = solve(&problem, &request)?;
    solved.write(&args.out)?;
    let mut text = summary(&solved);
    for (name, value) in solved.scores(&problem) {
        let _ = writeln!(text, "{name:<18} {value:.6}");
    }
    print(&text)?;
    notice(format!("Wrote {}", args.out.display()));
    if solved.converged {
        return Ok(Verdict::Passed);
    }
    notice(match solved.stop {
        Some(Stop::Budget) => "The budget ran out. Raise --epochs, or go on with --start and another --out.",
        Some(Stop::Diverged) => "The optimizer diverged. Lower its step size with --set lr=…, or leave out --optimizer.",
        _ => "No step makes the gradient smaller, as rounding or a kink in the loss is in the way. Raise --tolerance.",
    });
    Ok(Verdict::Failed)
}

fn optimizer(registry: &Registry, name: &str, set: &[String]) -> Result<(Method, Settings)> {
    let method = registry.load_method(name)?;
    let mut settings = match registry.preparation(&method) {
        Preparation::Pretrained(frozen) => frozen(None)?.settings,
        _ => Settings::default(),
    };
    let mut names = Vec::new();
    for pair in set {
        let malformed = || Error::input(format!("--set takes NAME=VALUE, not `{pair}`"));
        let (key, value) = pair.split_once('=').ok_or_else(malformed)?;
        let key = key.strip_prefix(&format!("{}.", method.name)).unwrap_or(key);
        if names.contains(&key) {
            return Err(Error::input(format!("--set gives `{key}` twice")));
        }
        names.push(key);
        method.set(&mut settings, key, value)?;
    }
    Ok((method, settings))
}

fn summary(solved: &Solved) -> String {
    let Solved { method, epochs, seconds, loss, gradient_norm, .. } = solved;
    let verdict = if solved.converged { "Converged" } else { "Did not converge" };
    let work = if *epochs > 0.0 { format!("{epochs:.0} epochs and ") } else { String::new() };
    format!(
        "{verdict}: {method} took {work}{seconds:.4} s\n{:<18} {loss}\n{:<18} {gradient_norm:.1e}\n",
        "loss", "gradient_norm"
    )
}
