//! `rmo solve`: the answer to a task, without a comparison.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::Host;
use super::data_args::DataArgs;
use super::option_args::OptionArgs;
use super::output::{Verdict, print};
use crate::bench::progress::notice;
use crate::bench::{Phase, Preparation, Registry};
use crate::data::Source;
use crate::optimizer::{Method, Settings, Stop};
use crate::solve::{Request, Solved, Start, is_solution_file, solve};
use crate::task::Sampling;
use crate::{Error, Result, files, guarded};

/// Such gradients are cheap, and `max-cut` on a grid of 800 nodes takes 20,000 of them.
const EPOCHS_WITHOUT_BATCHES: f64 = 100_000.0;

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
    /// The HDF5 file for the solution [default: solution-TASK.h5]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The norm of the gradient that counts as converged [default: 1e-8]
    #[arg(long, value_name = "NORM", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// The most full gradients to spend [default: 10000, or 100000 for a task without batches]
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

/// A solution with the task's other figures.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Answer {
    /// The solution, and how it was found.
    pub solved: Solved,
    /// Its test loss, accuracy and so on, each with the name of its column in `runs.csv`.
    pub scores: Vec<(&'static str, f64)>,
}

/// Solves from `start` or else from `--start`, and writes a file only under `--out`.
pub fn answer(args: Args, host: &Host, start: Option<Start>) -> Result<Answer> {
    let Host { registry, monitor, .. } = host;
    let (kind, mut source) = (registry.task(&args.task)?, args.data.source());
    if source.data.is_empty() {
        source.data = kind.default_data.first().cloned().unwrap_or_default();
    }
    if let Some(out) = &args.out {
        files::check_output(out, &inputs(&args, &source), args.force, is_solution_file)?;
    }
    if args.options.0.choice("precision") == Some("f32") {
        return Err(Error::input("solving is in f64; --precision f32 is for comparisons"));
    }
    let (usual, watcher) = (Request::default(), monitor.clone());
    let mut request = Request {
        tolerance: args.tolerance.unwrap_or(usual.tolerance),
        epochs: args.epochs.unwrap_or(usual.epochs),
        optimizer: args.optimizer.map(|name| optimizer(registry, &name, &args.set)).transpose()?,
        start: start.or(args.start.as_deref().map(Start::read).transpose()?),
        seed: args.seed,
        is_cancelled: Arc::new(move || watcher.poll().is_err()),
    };

    let loaded = registry.load_data(kind, &source)?;
    loaded.notices.iter().for_each(|text| monitor.notice(text));
    let work = || {
        let _progress = monitor.begin(Phase::Running, &kind.name, 0);
        let clock = Instant::now();
        let problem = kind.build(&loaded.dataset, &args.options.0)?;
        let setup_seconds = Some(clock.elapsed().as_secs_f64());
        problem.notices.iter().for_each(|text| monitor.notice(text));
        if args.epochs.is_none() && problem.task().sampling() == Sampling::Whole {
            request.epochs = EPOCHS_WITHOUT_BATCHES;
        }
        let mut solved = solve(&problem, &request)?;
        monitor.poll()?;
        solved.setup_seconds = setup_seconds;
        args.out.iter().try_for_each(|out| solved.write(out))?;
        Ok(Answer { scores: solved.scores(&problem), solved })
    };
    guarded(work).map_err(|cause| Error::Failed(format!("solving failed: {cause}")))?
}

/// The files that the command may read.
fn inputs(args: &Args, source: &Source) -> Vec<PathBuf> {
    let arrays = [&source.x, &source.y, &source.test_x, &source.test_y].into_iter().flatten();
    let scripts =
        args.optimizer.iter().chain([&args.task]).filter_map(|word| word.rsplit_once(':'));
    let names =
        arrays.chain([&source.data]).map(String::as_str).chain(scripts.map(|(file, _)| file));
    names.map(PathBuf::from).chain(source.test_data.clone()).chain(args.start.clone()).collect()
}

pub fn run(mut args: Args, host: &Host) -> Result<Verdict> {
    let usual = format!("solution-{}.h5", host.registry.task(&args.task)?.name);
    let out = args.out.get_or_insert(usual.into()).clone();
    let Answer { solved, scores } = answer(args, host, None)?;
    let lines = scores
        .iter()
        .map(|(name, value)| format!("{name:<18} {}\n", crate::optimizer::rounded(*value, 6)));
    print(&(summary(&solved) + &String::from_iter(lines)))?;
    notice(format!("Wrote {}", out.display()));
    if solved.converged {
        return Ok(Verdict::Passed);
    }
    notice(match solved.stop {
        Some(Stop::Budget) => {
            "The budget ran out. Raise --epochs, or go on with --start and another --out."
        }
        Some(Stop::Diverged) => {
            "The optimizer diverged. Lower its step size with --set lr=…, or leave out --optimizer."
        }
        _ => {
            "No step makes the gradient smaller, as rounding or a kink in the loss is in the way. Raise --tolerance."
        }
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
    let work = match *epochs {
        0.0 => String::new(),
        1.0 => "1 epoch and ".into(),
        _ => format!("{epochs:.0} epochs and "),
    };
    let certified = if solved.is_certified() { " (certified)" } else { "" };
    let bound = solved
        .suboptimality
        .map(|bound| format!("{:<18} {bound:.1e}{certified}\n", "suboptimality"));
    format!(
        "{verdict}: {method} took {work}{seconds:.4} s\n{:<18} {loss:?}\n{:<18} {gradient_norm:.1e}\n",
        "loss", "gradient_norm"
    ) + &bound.unwrap_or_default()
}
