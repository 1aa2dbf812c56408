//! Which stages a recipe has, how long each is, and which scheme runs it.

use super::context::{Context, VALIDATION_RUNS};
use super::recipe::{Scheme, Stage};
use super::round::{MetaStep, Round, Unfinished};
use super::{descent, imitation, implicit, pes, rollout, search, select, tbptt};
use crate::optimizer::learned::{NetworkKind, WeightForm};

/// The stages, each with its number of meta-steps.
pub fn plan(context: &Context) -> Vec<(Stage, usize)> {
    let recipe = context.recipe;
    // Each stage has a share of the allowance. The selection has a fixed length, and takes the rest.
    let shares: &[(Stage, f64)] = match (recipe.scheme, recipe.network) {
        (None, NetworkKind::None) => &[(Stage::Select, 0.0), (Stage::Search, 0.85)],
        (None, _) => &[
            (Stage::Select, 0.0),
            (Stage::Search, 0.64),
            (Stage::Implicit, 0.1),
            (Stage::Polish, 0.11),
        ],
        (Some(Scheme::Implicit), _) => &[(Stage::Implicit, 1.0)],
        (Some(Scheme::ImplicitAsPrinted), _) => &[(Stage::ImplicitAsPrinted, 1.0)],
        (Some(Scheme::Tbptt), _) => &[(Stage::Tbptt, 1.0)],
        (Some(Scheme::Imitation), _) => &[(Stage::Imitation, 0.2), (Stage::Curriculum, 0.8)],
        (Some(Scheme::Pes), _) => &[(Stage::Pes, 1.0)],
    };
    let steps = |stage, share: f64| match (stage, recipe.outer_steps) {
        (Stage::Select, asked) => select::STEPS.min(asked.unwrap_or(usize::MAX)),
        (_, Some(asked)) => asked,
        _ => ((share * context.allowance / cost(context, stage)) as usize).max(2),
    };
    let planned = shares.iter().map(|&(stage, share)| (stage, steps(stage, share)));
    planned.filter(|(_, steps)| *steps > 0).collect()
}

/// Whether a stage ends once it has levelled off. A length that the user gives is kept, and so is
/// that of a scheme on its own, which is there to be compared with others at equal work.
pub fn may_end_early(context: &Context, stage: Stage) -> bool {
    context.recipe.scheme.is_none()
        && context.recipe.outer_steps.is_none()
        && stage != Stage::Select
}

/// The meta-steps between validations.
pub fn round_length(context: &Context, stage: Stage) -> usize {
    match stage {
        Stage::Start | Stage::Select => 4,
        Stage::Sprint | Stage::Search | Stage::Polish => 3,
        Stage::Pes => context.horizon.div_ceil(context.inner_steps()) as usize,
        _ => context.recipe.refresh.unwrap_or(10),
    }
}

/// About what a meta-step costs, in optimizer steps. It plans the work, so it must not be timed.
pub fn cost(context: &Context, stage: Stage) -> f64 {
    /// A step backward costs about this many forward.
    const BACKWARD: f64 = 3.0;
    /// With this many rows, dense weights cost as much as the rest of a step.
    const BALANCED_ROWS: f64 = 48.0;
    let (run, inner) = (context.horizon as f64, context.inner_steps() as f64);
    let per_round = run / round_length(context, stage) as f64;
    let objective = context.arena.batches_per_epoch().min(rollout::MAX_BATCHES) / 2.0;
    let from_pool = |steps: f64| descent::SAMPLES as f64 * (steps + objective) + per_round;
    let own = match stage {
        Stage::Start | Stage::Select => select::USUAL_RUNS * run,
        Stage::Sprint | Stage::Search | Stage::Polish => search::POPULATION as f64 * run,
        Stage::Implicit | Stage::ImplicitAsPrinted => {
            from_pool(inner + BACKWARD * (context.neumann() + 1) as f64)
        }
        Stage::Tbptt | Stage::Curriculum => from_pool((1.0 + BACKWARD) * inner),
        Stage::Imitation => from_pool(1.0 + BACKWARD),
        Stage::Pes => 2.0 * pes::PAIRS as f64 * (inner + objective / BACKWARD),
    };
    let rows = context.architecture.state_shape().rows as f64;
    let is_dense = stage.needs_network() && context.architecture.weights == WeightForm::Dense;
    let weight = if is_dense { (rows / BALANCED_ROWS).max(1.0) } else { 1.0 };
    weight * (own + VALIDATION_RUNS as f64 * per_round)
}

pub fn run(context: &Context, round: &Round, unfinished: &mut Unfinished) -> Vec<MetaStep> {
    match round.stage {
        Stage::Start => Vec::new(),
        Stage::Select => select::round(context, round, &mut unfinished.current),
        Stage::Sprint | Stage::Search | Stage::Polish => search::round(context, round, unfinished),
        Stage::Implicit => implicit::round(context, round, unfinished),
        Stage::ImplicitAsPrinted => implicit::round_as_printed(context, round, unfinished),
        Stage::Tbptt => tbptt::round(context, round, unfinished, context.inner_steps()),
        Stage::Imitation => imitation::round(context, round, unfinished),
        Stage::Curriculum => imitation::lengthening_round(context, round, unfinished),
        Stage::Pes => pes::round(context, round, unfinished),
    }
}
