//! Schedule-free SGD on a manifold.

use super::{Family, Method, Optimizer, Oracle, Parameter, StepSize, Stop};
use crate::manifold::{Point, Tangent};

/// Defazio et al., "The road less scheduled" (2024), take steps from z, with gradients at
/// y = βx + (1 − β)z, where x is the mean of the z so far, weighted by α². β = 0.9 by default.
///
/// The Riemannian form is ours. The point is x, and z − x is a tangent d there:
/// y = R((1 − β)d); d ← d − αTg(y); x ← R(cd); d ← T((1 − c)d), with c = α²/Σα².
struct ScheduleFree {
    beta: f64,
    weights: f64,
    lead: Tangent,
}

pub fn method() -> Method {
    let summary = "no schedule: gradients between the iterate and its average";
    Method::on_manifold("schedule-free", summary, |settings, manifold, _| {
        let lead = Tangent::zeros(manifold.tangent_shape());
        Box::new(ScheduleFree { beta: settings["beta"], weights: 0.0, lead })
    })
    .family(Family::Sgd)
    .step_size(StepSize::Constant)
    .parameter(Parameter::decay("beta", 0.9, 0.5..=0.99))
}

impl Optimizer for ScheduleFree {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let manifold = oracle.manifold();
        let between = manifold.retract(point, 1.0 - self.beta, &self.lead);
        let gradient = manifold.transport_along(&between, point, oracle.gradient(&between)?);
        let lead = self.lead.clone().plus(-rate, &gradient);
        self.weights += rate * rate;
        let share = rate * rate / self.weights.max(f64::MIN_POSITIVE);
        oracle.record(rate, &gradient);
        let next = manifold.retract(point, share, &lead);
        self.lead = manifold.transport_along(point, &next, lead * (1.0 - share));
        *point = next;
        Ok(())
    }
}
