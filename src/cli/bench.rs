//! `rmo bench`: one comparison, or one for each task.

use std::path::PathBuf;

use super::data_args::DataArgs;
use super::option_args::OptionArgs;
use super::{Verdict, output};
use crate::Result;
use crate::bench::{Data, Manifest, Plan, Registry, Session};
use crate::optimizer::Schedule;
use crate::task::Options;

const EXAMPLES: &str = "\
Examples:
  rmo bench --task clustering --optimizers all
  rmo bench --task pca --optimizers paper --epochs 1 --batch-size 64
  rmo bench --task faces --data faces.h5 --optimizers rsgd,rsgdm --set rsgdm.momentum=0.9
  rmo bench --baseline results/baseline --out current";

/// The budget of each run, and the size of its batches.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Budget")]
pub struct WorkArgs {
    /// The work of this many full gradients [default: the task's own]
    #[arg(long, value_name = "E", group = "budget")]
    epochs: Option<f64>,
    /// This many updates, whatever they cost
    #[arg(long, value_name = "N", group = "budget")]
    steps: Option<u64>,
    /// Samples in a batch [default: 128, or n/8 if that is smaller]
    #[arg(long, value_name = "B")]
    batch_size: Option<usize>,
    /// The first seed
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
}

impl WorkArgs {
    /// A plan with these flags, on the given data.
    pub fn plan(&self, data: &DataArgs, options: Options) -> Plan {
        Plan {
            data: vec![Data(data.source())],
            epochs: Vec::from_iter(self.epochs),
            steps: Vec::from_iter(self.steps),
            batch_sizes: Vec::from_iter(self.batch_size),
            seed: self.seed,
            options,
            ..Plan::default()
        }
    }
}

/// Tune, train and compare optimizers on a task
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Tasks from `rmo list`, or `all`
    #[arg(long, value_name = "TASK", value_delimiter = ',', required_unless_present = "baseline")]
    task: Vec<String>,
    /// Optimizers from `rmo list`, `paper` for the paper's six, or `all`
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "all")]
    optimizers: Vec<String>,
    /// The output folder. Work that it already holds is not done again [default: a new one under results/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run an earlier folder's cases again with its settings and hyperparameters, for `rmo compare`
    #[arg(long, value_name = "DIR", conflicts_with_all = PLAN_FLAGS)]
    baseline: Option<PathBuf>,
    /// The gap that the time to the target waits for [default: 1% of the reference loss]
    #[arg(long, value_name = "GAP")]
    target: Option<f64>,
    /// Write each run's final point to solutions.h5
    #[arg(long)]
    save_solutions: bool,
    /// Write diagnostics.csv: the first seed's steps against the full gradient
    #[arg(long)]
    diagnostics: bool,
    /// Tune and train on the training split, then optimize on the test split
    #[arg(long)]
    optimize_on_test: bool,

    #[command(flatten)]
    work: WorkArgs,
    /// This long on the clock
    #[arg(long, value_name = "S", group = "budget", help_heading = "Budget")]
    seconds: Option<f64>,
    /// The number of seeds
    #[arg(long, value_name = "K", default_value_t = Plan::default().seeds, help_heading = "Budget")]
    seeds: usize,
    /// Time each run R times or more, over R seconds up to 10, and keep the fastest
    #[arg(long, value_name = "R", default_value_t = 1, help_heading = "Budget")]
    repeats: usize,

    /// One step size for all optimizers, which skips tuning
    #[arg(long, value_name = "X", help_heading = "Hyperparameters")]
    lr: Option<f64>,
    /// One schedule for all optimizers
    #[arg(long, value_name = "NAME", help_heading = "Hyperparameters")]
    schedule: Option<Schedule>,
    /// Fix one hyperparameter; the rest are still tuned
    #[arg(long, value_name = "OPTIMIZER.NAME=VALUE", help_heading = "Hyperparameters")]
    set: Vec<String>,
    /// The most tuning trials for each optimizer
    #[arg(long, value_name = "N", default_value_t = Plan::default().trials, help_heading = "Hyperparameters")]
    trials: usize,
    /// A file from `rmo train` [default: train one, and cache it]
    #[arg(long, value_name = "FILE", help_heading = "Hyperparameters")]
    checkpoint: Option<PathBuf>,

    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    data: DataArgs,
}

/// The flags, and groups of flags, whose values a baseline supplies.
const PLAN_FLAGS: [&str; 18] = [
    "task",
    "optimizers",
    "target",
    "save_solutions",
    "diagnostics",
    "optimize_on_test",
    "WorkArgs",
    "seconds",
    "seeds",
    "repeats",
    "lr",
    "schedule",
    "set",
    "trials",
    "checkpoint",
    super::option_args::GROUP,
    "data",
    "Source",
];

pub fn run(args: Args, registry: &Registry) -> Result<Verdict> {
    let plan = match args.baseline {
        Some(dir) => {
            Plan { checkpoint: None, baseline: Some(dir.clone()), ..Manifest::read(&dir)?.settings }
        }
        None => Plan {
            tasks: args.task,
            optimizers: args.optimizers,
            seconds: Vec::from_iter(args.seconds),
            seeds: args.seeds,
            repeats: args.repeats,
            trials: args.trials,
            target: args.target,
            lr: args.lr,
            schedule: args.schedule,
            set: args.set,
            checkpoint: args.checkpoint,
            optimize_on_test: args.optimize_on_test,
            save_solutions: args.save_solutions,
            diagnostics: args.diagnostics,
            ..args.work.plan(&args.data, args.options.0)
        },
    };
    let mut session = Session::plan(registry, plan, args.out.as_deref())?;
    let results = session.run()?;
    output::publish(session.dir(), &results)
}
