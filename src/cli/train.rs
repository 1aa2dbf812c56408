//! `rmo train`: fit the learned optimizer to a task.

use std::path::PathBuf;

use super::bench::WorkArgs;
use super::data_args::DataArgs;
use super::option_args::OptionArgs;
use super::output::print;
use crate::bench::progress::notice;
use crate::bench::{Plan, Registry, Session};
use crate::train::Recipe;
use crate::{Result, report};

const EXAMPLES: &str = "\
The budget is that of the runs to train for. After an interruption, the same command goes on.

Examples:
  rmo train --task clustering --epochs 5 --out clustering.h5
  rmo train --task pca --scheme implicit --inner-steps 50 --neumann 5 --weights dense
  rmo train --task faces --without fitted-map,momentum --out ablation.h5";

/// Train the learned optimizer, for `rmo bench --checkpoint`
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A task from `rmo list`
    #[arg(long)]
    task: String,
    /// The checkpoint. Its log goes beside it, as NAME.training.csv [default: rmo-TASK.h5]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Start again, and replace whatever the file holds
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    work: WorkArgs,
    #[command(flatten)]
    recipe: Recipe,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    data: DataArgs,
}

pub fn run(args: Args, registry: &Registry) -> Result<()> {
    let kind = registry.task(&args.task)?;
    let path = args.out.unwrap_or_else(|| format!("rmo-{}.h5", kind.name).into());
    let log = path.with_extension("training.csv");
    let plan = Plan {
        tasks: vec![args.task],
        optimizers: vec!["rmo".into()],
        learned: [("rmo".into(), args.recipe)].into(),
        ..args.work.plan(&args.data, args.options.0)
    };
    let write_log = |rows: &[_]| report::csv::write_training(&log, rows);
    let checkpoint =
        Session::plan(registry, plan, None)?.train_into(&path, args.force, &write_log)?;
    print(&report::training(&checkpoint))?;
    notice(format!("Wrote {} and {}", path.display(), log.display()));
    Ok(())
}
