//! Riemannian stochastic quasi-Newton with variance reduction.

use super::quasi_newton::CurvaturePairs;
use super::rsvrg::Rsvrg;
use super::variance_reduction::{
    after_first_epoch, first_epoch, first_epoch_parameter, min_period, period, with_period,
};
use super::{Method, Optimizer, Oracle, Parameter, Settings, Stop};
use crate::manifold::{Point, Tangent};

/// M ← R(−αHv), with RSVRG's estimate v and L-BFGS's H. Its pairs are the moves between snapshots
/// and the changes of the full gradient, and H is applied at the latest snapshot. Kasai, Sato and
/// Mishra, "Riemannian stochastic quasi-Newton algorithm with variance reduction" (2018).
///
/// Until there is a pair it is RSVRG. Hv has other units than v, so from then on `newton` takes the
/// place of `lr`, under the same schedule.
struct Rsqnvr {
    rsvrg: Rsvrg,
    pairs: CurvaturePairs,
    /// `newton` over `lr`.
    gain: f64,
    /// The steps since the snapshot, added up at the current point.
    displacement: Tangent,
}

pub fn method() -> Method {
    let summary = "RSVRG's estimate through L-BFGS";
    let method = Method::on_manifold("rsqnvr", summary, |settings, manifold, _| {
        let rsqnvr = Rsqnvr {
            rsvrg: Rsvrg::new(settings),
            pairs: CurvaturePairs::new(settings["memory"] as usize),
            gain: settings["newton"] / settings.get(Settings::LR).unwrap_or(1.0),
            displacement: Tangent::zeros(manifold.tangent_shape()),
        };
        after_first_epoch(settings, rsqnvr)
    });
    with_period(method)
        .parameter(first_epoch_parameter())
        .parameter(Parameter::positive("newton", 0.1, 1e-3..=2.0))
        .parameter(Parameter::count("memory", 4, 1..=10))
        .needs(|settings, batches| {
            // The first pair takes a whole period and the start of another.
            let whole = settings.get("m").map_or(min_period(settings), |m| m as u64);
            first_epoch(settings, batches)
                + period(whole, batches)
                + period(min_period(settings), batches)
        })
}

impl Optimizer for Rsqnvr {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let manifold = oracle.manifold();
        let (estimate, replaced) = self.rsvrg.estimate(oracle, point)?;
        if let Some((old, old_gradient)) = replaced {
            let transport = |tangent| manifold.transport_along(&old, point, tangent);
            let step = std::mem::replace(&mut self.displacement, Tangent::zeros(estimate.shape()));
            self.pairs.update(step, estimate.clone() - &transport(old_gradient), transport);
        }
        let (rate, direction) = match &self.rsvrg.snapshot {
            Some((snapshot, _)) if !self.pairs.is_empty() => {
                let there =
                    self.pairs.apply(manifold.transport_along(point, snapshot, estimate), |v| v);
                (rate * self.gain, manifold.transport_along(snapshot, point, there))
            }
            _ => (rate, estimate),
        };
        let previous = oracle.descend(point, rate, &direction);
        let displacement = direction.zip(&self.displacement, move |d, sum| sum - rate * d);
        self.displacement = manifold.transport_along(&previous, point, displacement);
        Ok(())
    }
}
