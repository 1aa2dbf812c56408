//! `rmo train`: fit the learned optimizer to a task.

use std::path::PathBuf;

use super::bench::WorkArgs;
use super::data_args::DataArgs;
use super::host::Host;
use super::option_args::OptionArgs;
use super::output::print;
use super::recipe_args::RecipeArgs;
use crate::bench::family::Family;
use crate::bench::progress::notice;
use crate::bench::{Plan, roster};
use crate::{Result, folder, report};

const EXAMPLES: &str = "\
The budget is that of the runs to train for. After an interruption, the same command goes on.
Each count under Training is at most 100000.

Examples:
  rmo train --task clustering --epochs 5 --out clustering.h5
  rmo train --task pca --scheme implicit --inner-steps 50 --neumann 5 --weights dense
  rmo train --task faces --without fitted-map,momentum --out ablation.h5
  rmo train --family mine.toml --out mine.h5";

/// Train a learned optimizer, for `rmo bench --checkpoint`
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A task from `rmo list`
    #[arg(long, required_unless_present = "family")]
    task: Option<String>,
    /// Train `pretrained` instead, on the family `standard` or on that of a TOML file
    #[arg(long, value_name = "NAME|FILE.toml")]
    #[arg(conflicts_with_all = ["task", "data", "budget", "batch_size", "seed"])]
    #[arg(conflicts_with_all = ["sampling", "tune_for", "target", "effort", "reference"])]
    family: Option<String>,
    /// The length of that training, up to a million [default: the family's own]
    #[arg(long, value_name = "N", requires = "family", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    generations: Option<u32>,
    /// The checkpoint. Its log goes beside it, as NAME.training.csv [default: rmo-TASK.h5 or pretrained.h5]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Start again, and replace whatever the file holds unless it is an input
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    work: WorkArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    data: DataArgs,
}

/// What `rmo train` made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trained {
    /// The checkpoint, for `--checkpoint`.
    pub path: PathBuf,
    /// Its log, in the columns of `training.csv`.
    pub log: PathBuf,
    /// The table that the command prints.
    pub summary: String,
}

pub fn train(args: Args, host: &Host) -> Result<Trained> {
    if let Some(name) = &args.family {
        let (mut family, path) =
            (Family::read(name)?, args.out.unwrap_or_else(|| "pretrained.h5".into()));
        family.generations = args.generations.map_or(family.generations, |count| count as usize);
        let (log, summary) =
            folder::train_family(&family, (&host.registry, &host.monitor), &path, args.force)?;
        return Ok(Trained { path, log, summary });
    }
    let task = args.task.unwrap_or_default();
    let (kind, name) = (host.registry.task(&task)?, &roster::trainable(&host.registry)?.name);
    let path = args.out.unwrap_or_else(|| format!("{name}-{}.h5", kind.name).into());
    let plan = Plan {
        tasks: vec![task],
        optimizers: vec![name.clone()],
        learned: [(name.clone(), args.recipe.recipe())].into(),
        ..args.work.plan(&args.data, args.options.0)
    };
    let benchmark = folder::benchmark(plan, &host.registry, host.monitor.clone())?;
    let (checkpoint, log) = folder::train_into(&benchmark, &path, args.force)?;
    Ok(Trained { path, log, summary: report::training(&checkpoint) })
}

pub fn run(args: Args, host: &Host) -> Result<()> {
    let Trained { path, log, summary } = train(args, host)?;
    print(&summary)?;
    notice(format!("Wrote {} and {}", path.display(), log.display()));
    Ok(())
}
