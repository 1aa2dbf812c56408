//! The steps on batches, which the network steers.

use std::sync::Arc;

use super::clock::Clock;
use super::controls::Controls;
use super::estimator::{Estimate, Estimator};
use super::finish::Finish;
use super::network::Weights;
use super::preconditioner::Preconditioner;
use super::signals::{Signals, Situation, TINY};
use crate::manifold::{Geometry, Manifold, Point, Tangent};
use crate::optimizer::{Oracle, Stop};

/// After a blow-up, the logarithm of the step's length is cut by this much.
const RETREAT: f64 = 1.5;
/// A gradient counts as at most this many times as long as the recent mean.
const MAX_NORM_RATIO: f64 = 10.0;
/// Unless the network says otherwise, steps on plain batches fall as this power of their number.
const DECAY: f64 = 0.25;
/// Changes of the step's length halve over about three times this many steps.
const SETTLING_STEPS: f64 = 4.0;
/// L-BFGS needs a first gradient, and more than one trial to be of use.
const MIN_FINISH_EPOCHS: f64 = 3.0;

pub struct Steering {
    weights: Arc<Weights>,
    estimator: Estimator,
    signals: Signals,
    /// It is made in the first step, which has the oracle.
    preconditioner: Option<Preconditioner>,
    /// It is not transported: the direction is projected anyway.
    momentum: Tangent,
    average: Point,
    /// The last point whose loss was usual.
    safe: Point,
    /// The root of the point's columns: the scale of distances on a curved manifold.
    natural_length: f64,
    is_flat: bool,
    /// The logarithm of the step's length, in natural lengths.
    log_length: f64,
    last_length: f64,
    /// The direction's length for a gradient of length 1, which a snapshot freezes.
    gain: f64,
    snapshot_urge: f64,
    finish_urge: f64,
    finish_power: f64,
}

impl Steering {
    pub fn new(weights: Arc<Weights>, manifold: &dyn Manifold, start: &Point) -> Self {
        let columns: usize =
            manifold.tangent_parts().iter().map(|p| p.shape.count * p.shape.cols).sum();
        Self {
            weights,
            estimator: Estimator::default(),
            signals: Signals::new(manifold.tangent_shape()),
            preconditioner: None,
            momentum: Tangent::zeros(manifold.tangent_shape()),
            average: start.clone(),
            safe: start.clone(),
            natural_length: (columns as f64).sqrt(),
            is_flat: manifold.geometry() == Geometry::Euclidean,
            log_length: 0.0,
            last_length: 0.0,
            gain: 0.0,
            snapshot_urge: 0.0,
            finish_urge: 0.0,
            finish_power: 0.0,
        }
    }

    /// The point to score.
    pub fn average(&self, manifold: &dyn Manifold) -> Point {
        if manifold.has_nearest() {
            manifold.nearest(self.average.clone())
        } else {
            self.average.clone()
        }
    }

    /// L-BFGS from the average, if the network has asked for that and the budget allows it.
    pub fn hand_over(
        &mut self,
        manifold: &dyn Manifold,
        point: &mut Point,
        clock: Clock,
    ) -> Option<Finish> {
        let is_due = self.finish_urge >= 1.0 && clock.epochs_left() >= MIN_FINISH_EPOCHS;
        let preconditioner = self.preconditioner.take_if(|_| is_due)?;
        *point = self.average(manifold);
        Some(Finish::new(preconditioner, self.finish_power, self.last_length))
    }

    pub fn step(
        &mut self,
        oracle: &mut Oracle,
        point: &mut Point,
        clock: Clock,
    ) -> Result<(), Stop> {
        let estimate = self.estimate(oracle, point, clock)?;
        // Flat space has no scale of its own, so there steps may grow with the point.
        let reach = self.natural_length.max(if self.is_flat { point.norm() } else { 0.0 });
        if self.signals.has_blown_up(&estimate, reach) {
            self.retreat(point);
            return Ok(());
        }
        if estimate.norm <= TINY {
            return Ok(());
        }
        let is_usual = self.signals.is_usual(estimate.loss);
        let mut preconditioner =
            self.preconditioner.take().unwrap_or_else(|| Preconditioner::new(oracle));
        // A step size that depended on its own batch would bias the mean of the steps wherever the
        // noise is skewed. So the network sees a batch only afterwards, if it has seen any before.
        let is_first = self.signals.steps == 0.0 || estimate.is_snapshot;
        if is_first {
            self.signals.observe(&estimate, &self.momentum);
        }
        let controls = self.decide(&estimate, &preconditioner, clock);
        let length = self.length(&estimate, &controls);
        if !is_first {
            self.signals.observe(&estimate, &self.momentum);
        }
        let fade = match estimate.snapshot_norm {
            Some(_) => 1.0,
            None => (1.0 - clock.progress()).powf(controls.fade),
        };

        let scaled = preconditioner.left(estimate.gradient * estimate.norm.recip(), &controls);
        let (kept, new) = (controls.momentum, length / (scaled.norm() / MAX_NORM_RATIO).max(1.0));
        self.momentum.update(&scaled, move |old, entry| kept * old + (1.0 - kept) * new * entry);
        let bypass = controls.bypass;
        let blend = self
            .momentum
            .zip(&scaled, move |old, entry| (1.0 - bypass) * old + bypass * new * entry);
        let direction = oracle.manifold().project(point, preconditioner.right(blend, &controls));
        self.preconditioner = Some(preconditioner);

        let norm = direction.norm() + TINY;
        let rate = reach * (self.log_length.exp() * controls.step_factor * fade).min(norm.recip());
        self.last_length = rate * norm;
        self.signals.record(rate, &direction, self.last_length);
        let previous = oracle.descend(point, rate, &direction);
        if is_usual {
            self.safe = previous;
        }
        let share = -(-(controls.window * self.signals.age).recip()).exp_m1();
        let kept = if oracle.manifold().has_nearest() { 1.0 - share } else { 0.0 };
        self.average.update(point, move |mean, entry| kept.mul_add(mean - entry, entry));
        Ok(())
    }

    /// A snapshot at the average if the network has asked for one, and otherwise the next batch.
    fn estimate(
        &mut self,
        oracle: &mut Oracle,
        point: &mut Point,
        clock: Clock,
    ) -> Result<Estimate, Stop> {
        if self.snapshot_urge >= 1.0 && !clock.has_large_batches() && clock.affords(clock.per_epoch)
        {
            let average = self.average(oracle.manifold());
            let estimate = self.estimator.snapshot(oracle, &average)?;
            (*point, self.snapshot_urge) = (average, 0.0);
            self.momentum.fill(0.0);
            return Ok(estimate);
        }
        if !clock.affords(self.estimator.cost()) {
            return Err(Stop::Budget);
        }
        self.estimator.next(oracle, point)
    }

    /// Asks the network, and keeps what lasts of its answer.
    fn decide(
        &mut self,
        estimate: &Estimate,
        preconditioner: &Preconditioner,
        clock: Clock,
    ) -> Controls {
        let (spread, anisotropy) = (preconditioner.spread(), preconditioner.anisotropy());
        let situation = Situation { clock, log_length: self.log_length, spread, anisotropy };
        let controls = self.weights.controls(&self.signals.inputs(estimate, &situation));
        self.log_length += match self.signals.steps {
            0.0 => controls.first_length,
            steps => {
                let decay =
                    if estimate.snapshot_norm.is_some() { 0.0 } else { DECAY / (1.0 + steps) };
                controls.step_change / (1.0 + self.signals.age / SETTLING_STEPS).sqrt() - decay
            }
        };
        self.log_length = self.log_length.min(1.0);
        let epochs =
            if estimate.is_snapshot { 1.0 } else { self.estimator.cost() / clock.per_epoch };
        self.snapshot_urge += controls.snapshot_urge / clock.per_epoch;
        self.finish_urge += controls.finish_urge * epochs;
        self.finish_power = controls.finish_power;
        controls
    }

    /// The length of this gradient's share of the direction, which is in proportion to it. After a
    /// snapshot the proportion is fixed, as linear convergence needs.
    fn length(&mut self, estimate: &Estimate, controls: &Controls) -> f64 {
        if estimate.snapshot_norm.is_some() {
            return self.gain * estimate.norm;
        }
        let mean = self.signals.mean_norm(controls.quickness);
        self.gain = (mean / self.signals.max_norm()).powf(controls.follows_trend) / mean;
        self.gain * estimate.norm.min(MAX_NORM_RATIO * mean)
    }

    fn retreat(&mut self, point: &mut Point) {
        point.copy_from_slice(&self.safe);
        self.average.copy_from_slice(&self.safe);
        self.momentum.fill(0.0);
        self.log_length -= RETREAT;
    }
}
