//! Riemannian stochastic recursive gradient.

use super::variance_reduction::{
    MIN_PERIOD, affords_period, after_first_epoch, first_epoch_parameter, with_period,
};
use super::{Method, Optimizer, Oracle, Parameter, Settings, Stop};
use crate::manifold::{Point, Tangent};

/// The recursive estimate v of the full gradient, which RSPIDER and RPAGE use too.
#[derive(Default)]
pub(super) struct Recursion {
    /// The steps since the last full gradient.
    pub age: u64,
    /// The previous point and v there.
    previous: Option<(Point, Tangent)>,
}

impl Recursion {
    /// The full gradient if one is due, and otherwise g(M) − T(g(M_prev) − v). When the budget no
    /// longer covers a full gradient and a few steps after it, the recursion goes on.
    pub fn estimate(
        &mut self,
        oracle: &mut Oracle,
        point: &Point,
        is_due: bool,
        period: u64,
    ) -> Result<Tangent, Stop> {
        match &self.previous {
            Some((previous, estimate)) if !is_due || !affords_period(oracle, period) => {
                let [here, there] = oracle.gradients([point, previous])?;
                self.age += 1;
                Ok(here - &oracle.manifold().transport_along(previous, point, there - estimate))
            }
            _ => {
                self.age = 1;
                Ok(oracle.full_gradient(point)?.1)
            }
        }
    }

    /// M ← R(−`rate`·v).
    pub fn descend(
        &mut self,
        oracle: &mut Oracle,
        point: &mut Point,
        rate: f64,
        estimate: Tangent,
    ) {
        self.previous = Some((oracle.descend(point, rate, &estimate), estimate));
    }
}

/// Every m steps v is the full gradient v₀; otherwise v ← g(M) − T(g(M_prev) − v); M ← R(−αv).
/// RSRG+ also restarts once ‖v‖ < γ‖v₀‖, with γ = 0.05 by default, but not within five steps.
/// Kasai, Sato and Mishra, "Riemannian stochastic recursive gradient algorithm" (2018).
struct Rsrg {
    period: u64,
    gamma: Option<f64>,
    recursion: Recursion,
    /// ‖v₀‖.
    first_norm: f64,
    /// Whether ‖v‖ < γ‖v₀‖.
    is_small: bool,
}

fn variant(name: &str, summary: &str) -> Method {
    let start = |settings: &Settings, _: &Point| {
        let (period, gamma) = (settings["m"] as u64, settings.get("gamma"));
        let recursion = Recursion::default();
        after_first_epoch(
            settings,
            Rsrg { period, gamma, recursion, first_norm: 0.0, is_small: false },
        )
    };
    with_period(Method::new(name, summary, start)).parameter(first_epoch_parameter())
}

pub fn method() -> Method {
    variant("rsrg", "variance-reduced by a recursive gradient")
}

pub fn with_restarts() -> Method {
    variant("rsrg+", "RSRG that restarts once its estimate is small")
        .parameter(Parameter::positive("gamma", 0.05, 0.005..=0.9))
}

impl Optimizer for Rsrg {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let age = self.recursion.age;
        let is_due = age >= self.period || (self.is_small && age >= MIN_PERIOD);
        let estimate = self.recursion.estimate(oracle, point, is_due, self.period)?;
        if let Some(gamma) = self.gamma {
            let norm = estimate.norm();
            if self.recursion.age == 1 {
                self.first_norm = norm;
            }
            self.is_small = norm < gamma * self.first_norm;
        }
        self.recursion.descend(oracle, point, rate, estimate);
        Ok(())
    }
}
