//! What the variance-reduced methods share: their period, their budget, and a first epoch of SGD.

use super::{Family, Method, MinBudget, Optimizer, Oracle, Parameter, Settings, Stop};
use crate::manifold::Point;
use crate::task::Sampling;

/// The fewest steps from one full gradient to the next that tuning allows. With fewer, the method
/// is gradient descent under another name.
pub const MIN_PERIOD: u64 = 5;

/// `method` with the period `m`, by default half an epoch of batches, for tasks that have batches.
pub fn with_period(method: Method) -> Method {
    let has_no_batches = |sampling| sampling == Sampling::Whole;
    method
        .family(Family::VarianceReduced)
        .parameter(Parameter::steps("m", 0.5, 5.0).at_least(MIN_PERIOD as f64))
        .unless(move |task| {
            has_no_batches(task.sampling()).then_some("the task has only full gradients")
        })
        .needs(|settings, batches| {
            first_epoch(settings, batches) + period(min_period(settings), batches)
        })
}

/// The steps that must follow a full gradient: [`MIN_PERIOD`], unless the user has set fewer.
pub fn min_period(settings: &Settings) -> u64 {
    settings.get("m").map_or(MIN_PERIOD, |m| MIN_PERIOD.min(m as u64))
}

/// The cost of a period: a full gradient, and two gradients of a batch for each further step.
pub fn period(steps: u64, batches_per_epoch: f64) -> MinBudget {
    MinBudget { epochs: 1.0 + 2.0 * (steps - 1) as f64 / batches_per_epoch, steps }
}

/// The cost of the first epoch of SGD, if there is one.
pub fn first_epoch(settings: &Settings, batches_per_epoch: f64) -> MinBudget {
    let steps = if settings.is("first-epoch", "sgd") { batches_per_epoch.floor() } else { 0.0 };
    MinBudget { epochs: steps / batches_per_epoch, steps: steps as u64 }
}

/// Whether the budget covers a full gradient and the fewest steps of a period.
pub fn affords_period(oracle: &Oracle, period_steps: u64) -> bool {
    oracle.affords(period(period_steps.min(MIN_PERIOD), oracle.batches_per_epoch()).epochs)
}

/// The choice of how to begin. Far from the optimum a full gradient is little better than a
/// batch's, so Sato, Kasai and Mishra, "Riemannian stochastic variance reduced gradient algorithm
/// with retraction and vector transport" (2019), spend the first epoch on SGD.
pub fn first_epoch_parameter() -> Parameter {
    Parameter::choice("first-epoch", &["full", "sgd"])
}

struct SgdFirst<O>(O);

/// `optimizer`, after an epoch of SGD if the settings ask for one.
pub fn after_first_epoch(
    settings: &Settings,
    optimizer: impl Optimizer + 'static,
) -> Box<dyn Optimizer> {
    match settings.is("first-epoch", "sgd") {
        true => Box::new(SgdFirst(optimizer)),
        false => Box::new(optimizer),
    }
}

impl<O: Optimizer> Optimizer for SgdFirst<O> {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        if (oracle.steps() + 1) as f64 > oracle.batches_per_epoch() {
            return self.0.step(oracle, point, rate);
        }
        let gradient = oracle.gradient(point)?;
        oracle.descend(point, rate, &gradient);
        Ok(())
    }
}
