//! `rmo bench`: one comparison, or one for each task.

use std::path::PathBuf;

use super::data_args::DataArgs;
use super::host::Host;
use super::option_args::OptionArgs;
use super::output::{Verdict, show};
use super::recipe_args::any_of;
use crate::bench::rows::Results;
use crate::bench::{Benchmark, CaseSpec, Data, Manifest, Plan, ReferenceChoice};
use crate::data::hdf5::Document;
use crate::folder::{self, Session};
use crate::optimizer::{Draw, Schedule};
use crate::run::Objective;
use crate::task::Options;
use crate::{Result, slurm};

const EXAMPLES: &str = "\
Examples:
  rmo bench --task clustering --optimizers all
  rmo bench --task pca --optimizers paper --epochs 1 --batch-size 64
  rmo bench --task faces --data faces.h5 --optimizers rsgd,rsgdm --set rsgdm.momentum=0.9
  rmo bench --task pca --optimizers rsgdm,heavy=rsgdm --set heavy.momentum=0.99 --sensitivity
  rmo bench --task pca --data letters --rank 4 --tune-on segment
  rmo bench --suite quick
  rmo bench --baseline results/baseline --out current";

/// The runs to prepare for, and how.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Budget")]
pub struct WorkArgs {
    /// The work of this many full gradients, up to 1e9 [default: the task's own]
    #[arg(long, value_name = "E", group = "budget")]
    epochs: Option<f64>,
    /// This many updates, whatever they cost, up to 1e9
    #[arg(long, value_name = "N", group = "budget")]
    steps: Option<u64>,
    /// Samples in a batch, up to all of them [default: 128, or n/8 if that is smaller]
    #[arg(long, value_name = "B")]
    batch_size: Option<usize>,
    /// The first seed, below 2^39
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Visit each sample once in an epoch, or draw each independently
    #[arg(long, value_name = "HOW", default_value = "reshuffle")]
    #[arg(value_parser = any_of([Draw::Reshuffle, Draw::Replacement]))]
    sampling: Draw,

    /// Tune and train for the least final gap, or for the least work to reach the target
    #[arg(long, value_name = "WHAT", default_value = "gap", help_heading = "Preparation")]
    #[arg(value_parser = any_of([Objective::Gap, Objective::Target]))]
    tune_for: Objective,
    /// The gap that counts as reaching the target [default: 0.1% of the gap at the start]
    #[arg(long, value_name = "GAP", help_heading = "Preparation")]
    target: Option<f64>,
    /// Give each optimizer this many epochs for its tuning or training, up to 1e9
    #[arg(long, value_name = "EPOCHS", help_heading = "Preparation")]
    effort: Option<f64>,
    /// The optimum that gaps are measured from: `auto` finds it, and `none` compares losses alone
    #[arg(
        long,
        value_name = "auto|none|LOSS",
        default_value = "auto",
        allow_hyphen_values = true,
        help_heading = "Preparation"
    )]
    reference: ReferenceChoice,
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
            sampling: self.sampling,
            tune_for: self.tune_for,
            target: self.target,
            effort: self.effort,
            reference: self.reference,
            options,
            ..Plan::default()
        }
    }
}

/// Tune, train and compare optimizers on a task
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Tasks from `rmo list`, `all`, or FILE.py:NAME
    #[arg(long, value_name = "TASK", value_delimiter = ',', required_unless_present_any = ["baseline", "suite"])]
    task: Vec<String>,
    /// A fixed list of cases: `standard`, `quick` or a file
    #[arg(long, value_name = "NAME|FILE.toml", conflicts_with = "task")]
    suite: Option<String>,
    /// Optimizers from `rmo list`, `paper`, `untuned`, `all` or FILE.py:NAME. NEW=NAME enters one under another name, and NAME:untuned with its defaults
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "all")]
    optimizers: Vec<String>,
    /// The output folder. Work that it already holds is not done again [default: a new one under results/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run an earlier folder's cases again with its settings and hyperparameters, for `rmo compare`
    #[arg(long, value_name = "DIR", conflicts_with_all = PLAN_FLAGS)]
    baseline: Option<PathBuf>,
    /// Write each run's final point to solutions.h5
    #[arg(long)]
    save_solutions: bool,
    /// Write diagnostics.csv: the first seed's steps against the full gradient
    #[arg(long)]
    diagnostics: bool,
    /// Write sensitivity.csv: every seed at step sizes from 1/100 to 100 times the chosen one
    #[arg(long)]
    sensitivity: bool,
    /// Tune and train on the training split, then optimize on the test split
    #[arg(long)]
    optimize_on_test: bool,

    #[command(flatten)]
    work: WorkArgs,
    /// This many seconds on the clock, up to 1e9
    #[arg(long, value_name = "S", group = "budget", help_heading = "Budget")]
    seconds: Option<f64>,
    /// The number of seeds, up to 100000
    #[arg(long, value_name = "K", default_value_t = Plan::default().seeds, help_heading = "Budget")]
    seeds: usize,
    /// Time each run R times or more (R up to 100000), over R seconds up to 10, and keep the fastest
    #[arg(long, value_name = "R", default_value_t = 1, help_heading = "Budget")]
    repeats: usize,

    /// One step size for all optimizers, which skips tuning
    #[arg(long, value_name = "X", help_heading = "Preparation")]
    lr: Option<f64>,
    /// One schedule for all optimizers
    #[arg(long, value_name = "NAME", help_heading = "Preparation")]
    schedule: Option<Schedule>,
    /// Fix one hyperparameter; the rest are still tuned
    #[arg(long, value_name = "OPTIMIZER.NAME=VALUE", help_heading = "Preparation")]
    set: Vec<String>,
    /// The most tuning trials for each optimizer, up to 100000
    #[arg(long, value_name = "N", default_value_t = Plan::default().trials, conflicts_with = "effort", help_heading = "Preparation")]
    trials: usize,
    /// A file from `rmo train` [default: train one, and cache it]
    #[arg(long, value_name = "FILE", help_heading = "Preparation")]
    checkpoint: Option<PathBuf>,
    /// Tune and train on this data or suite alone, and run the result unchanged. Repeat it for several
    #[arg(long, value_name = "DATA|SUITE", help_heading = "Preparation")]
    tune_on: Vec<String>,

    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    data: DataArgs,
}

/// The flags, and groups of flags, whose values a baseline supplies.
const PLAN_FLAGS: [&str; 20] = [
    "task",
    "optimizers",
    "suite",
    "sensitivity",
    "tune_on",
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

impl Args {
    /// The plan, and the folder for it.
    fn plan(self) -> Result<(Plan, Option<PathBuf>)> {
        if let Some(dir) = self.baseline {
            let mut plan = Manifest::read(&dir)?.plan_from(&dir);
            // The folder has its own copy of an optimizer that was trained for its cases.
            plan.checkpoint = plan.checkpoint.filter(|path| path.exists());
            return Ok((Plan { baseline: Some(dir), ..plan }, self.out));
        }
        let plan = Plan {
            tasks: self.task,
            suite: self.suite,
            optimizers: self.optimizers,
            seconds: Vec::from_iter(self.seconds),
            seeds: self.seeds,
            repeats: self.repeats,
            trials: self.trials,
            lr: self.lr,
            schedule: self.schedule,
            set: self.set,
            checkpoint: self.checkpoint,
            tune_on: self.tune_on.iter().map(|data| CaseSpec::on(data)).collect(),
            optimize_on_test: self.optimize_on_test,
            save_solutions: self.save_solutions,
            diagnostics: self.diagnostics,
            sensitivity: self.sensitivity,
            ..self.work.plan(&self.data, self.options.0)
        };
        Ok((plan, self.out))
    }
}

/// What `rmo bench` found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Benched {
    /// The rows of the CSV files.
    pub results: Results,
    /// The cases, the protocol and the machine.
    pub manifest: Manifest,
    /// What `solutions.h5` holds; no arrays without `--save-solutions`.
    pub solutions: Document,
}

/// Does the work, in memory unless there is an `--out`.
pub fn results(args: Args, host: &Host) -> Result<Benched> {
    let benched = |results, benchmark: &Benchmark| Benched {
        results,
        manifest: benchmark.manifest().clone(),
        solutions: benchmark.solutions(),
    };
    match args.plan()? {
        (plan, None) => {
            let mut benchmark = folder::benchmark(plan, &host.registry, host.monitor.clone())?;
            Ok(benched(benchmark.run()?, &benchmark))
        }
        (plan, Some(dir)) => {
            let mut session =
                Session::claim(plan, &host.registry, Some(&dir), host.monitor.clone())?;
            Ok(benched(run_in_folder(&mut session)?, session.benchmark()))
        }
    }
}

/// Does a folder's work here, unless a cluster is doing it.
pub fn run_in_folder(session: &mut Session) -> Result<Results> {
    if session.dir().is_dir() && slurm::has_live_jobs(session.dir())? {
        return Err(slurm::in_use(session.dir()));
    }
    session.run()
}

pub fn run(args: Args, host: &Host) -> Result<Verdict> {
    let (plan, out) = args.plan()?;
    let mut session = Session::claim(plan, &host.registry, out.as_deref(), host.monitor.clone())?;
    let results = run_in_folder(&mut session)?;
    show(session.dir(), &results)
}
