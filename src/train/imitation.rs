//! Imitation, then a curriculum, after Chen et al., "Training stronger baselines for learning to
//! optimize" (2020).

use super::context::Context;
use super::descent::{Estimate, from_pool, own_states};
use super::round::{MetaStep, Round, Unfinished};
use super::tbptt;
use crate::optimizer::learned::{Cotangents, Tape};

/// Brings the learned step to the tuned RSGD's from the same point and batch. The loss is their
/// squared distance over that of the teacher's step.
pub fn round(context: &Context, round: &Round, unfinished: &mut Unfinished) -> Vec<MetaStep> {
    let pool = own_states(context, round, &unfinished.current, 1);
    from_pool(context, round, unfinished, &pool, |model, rule, rollout| {
        let here = &rollout.state.point.value;
        let rate = context.teacher.rate(rollout.step, rollout.step as f64 / rollout.horizon as f64);
        let (_, gradient) = rollout.task.gradient(here, rollout.batches.clone().draw());
        let taught = rollout.manifold.retract(here, -rate, &gradient);
        let scale = (taught.clone() - here).norm().powi(-2);

        let (tape, mut cotangents) = (Tape::on(), Cotangents::default());
        let learned = rollout.advance(&tape, rule, 1).state.point;
        let miss = learned.value - &taught;
        let loss = scale * miss.dot(&miss);
        cotangents.add(learned.id, || miss * (2.0 * scale));
        tape.backward(&mut cotangents);
        Estimate::collect::<f32>(loss, model, &mut cotangents)
    })
}

/// TBPTT through an unroll that grows evenly to the length of the inner loop.
pub fn lengthening_round(
    context: &Context,
    round: &Round,
    unfinished: &mut Unfinished,
) -> Vec<MetaStep> {
    let steps = (context.inner_steps() as f64 * round.progress(round.steps.end)).ceil() as u64;
    tbptt::round(context, round, unfinished, steps)
}
