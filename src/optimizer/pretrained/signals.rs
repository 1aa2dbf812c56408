//! What the network reads. Each input is a ratio or a cosine of about unit size, so none depends on
//! the loss's units or offset, or on the point's shape.

use super::clock::Clock;
use super::controls::squash;
use super::estimator::Estimate;
use crate::linalg::Shape;
use crate::manifold::Tangent;

/// The number of inputs. The first is constant.
pub const COUNT: usize = 32;
/// The place of the logarithm of the epochs that are left.
pub const EPOCHS_LEFT: usize = 1;
/// The place of the input that says whether batches are large.
pub const LARGE_BATCHES: usize = 2;

pub type Inputs = [f64; COUNT];

/// The rates of the three running means of a cosine: over about 2, 7 and 33 steps.
const COSINE_RATES: [f64; 3] = [0.5, 0.15, 0.03];
/// The rates of the quick and the slow mean of a norm or a loss.
const LEVEL_RATES: [f64; 2] = [0.3, 0.05];
/// The rate of the other running means.
const RATE: f64 = 0.15;
/// Keeps 0/0 away, and is below any figure that has units.
pub const TINY: f64 = 1e-300;

/// The state of the rest of the optimizer, as far as the network sees it.
pub struct Situation {
    pub clock: Clock,
    pub log_length: f64,
    /// The logarithm of the sketch's condition number.
    pub spread: f64,
    /// How far the direction's columns are from orthonormal, as a logarithm.
    pub anisotropy: f64,
}

/// Running means of what the steps so far have shown.
pub struct Signals {
    pub steps: f64,
    /// The steps since the start or the last snapshot.
    pub age: f64,
    last_gradient: Tangent,
    last_norm: f64,
    with_last: [f64; 3],
    with_momentum: [f64; 3],
    squared_cosine: f64,
    norms: [f64; 2],
    max_norm: f64,
    first_loss: f64,
    losses: [f64; 2],
    loss_variance: f64,
    surprise: f64,
    predicted_fall: f64,
    displacement: Tangent,
    path: f64,
}

/// Moves a running mean of `count` earlier values, which is their plain mean while they are few.
pub fn follow(mean: &mut f64, value: f64, rate: f64, count: f64) {
    *mean += rate.max((count + 1.0).recip()) * (value - *mean);
}

impl Signals {
    pub fn new(shape: Shape) -> Self {
        Self {
            steps: 0.0,
            age: 0.0,
            last_gradient: Tangent::zeros(shape),
            last_norm: 0.0,
            with_last: [0.0; 3],
            with_momentum: [0.0; 3],
            squared_cosine: 0.0,
            norms: [0.0; 2],
            max_norm: 0.0,
            first_loss: 0.0,
            losses: [0.0; 2],
            loss_variance: 0.0,
            surprise: 0.0,
            predicted_fall: 0.0,
            displacement: Tangent::zeros(shape),
            path: TINY,
        }
    }

    /// The recent mean of the gradient's norm, between the slow one and the quick one.
    pub fn mean_norm(&self, quickness: f64) -> f64 {
        self.norms[1] + quickness * (self.norms[0] - self.norms[1])
    }

    /// The highest slow mean so far.
    pub fn max_norm(&self) -> f64 {
        self.max_norm
    }

    /// Whether a loss is no higher than those just before.
    pub fn is_usual(&self, loss: f64) -> bool {
        loss <= self.losses[0]
    }

    /// Whether a loss is far above what batches or a step of length `reach` could explain.
    pub fn has_blown_up(&self, estimate: &Estimate, reach: f64) -> bool {
        /// Single samples of heavy-tailed data stay below this many of the usual changes.
        const FAR: f64 = 30.0;
        let usual_change = self.loss_variance.sqrt() + self.max_norm * reach;
        let is_far = self.max_norm > 0.0 && estimate.loss - self.losses[1] > FAR * usual_change;
        is_far || !(estimate.loss + estimate.norm).is_finite()
    }

    /// Takes in a step's gradient and loss.
    pub fn observe(&mut self, estimate: &Estimate, momentum: &Tangent) {
        let Estimate { loss, gradient, norm, .. } = estimate;
        if estimate.is_snapshot {
            (self.age, self.with_last, self.with_momentum) = (0.0, [0.0; 3], [0.0; 3]);
        }
        if self.steps == 0.0 {
            (self.first_loss, self.losses) = (*loss, [*loss; 2]);
        }
        if self.age > 0.0 {
            let with_last = gradient.dot(&self.last_gradient) / norm / self.last_norm;
            let with_momentum = gradient.dot(momentum) / norm / (momentum.norm() + TINY);
            for (k, rate) in COSINE_RATES.into_iter().enumerate() {
                follow(&mut self.with_last[k], with_last, rate, self.age - 1.0);
                follow(&mut self.with_momentum[k], with_momentum, rate, self.age - 1.0);
            }
            follow(&mut self.squared_cosine, with_momentum.powi(2), RATE, self.age - 1.0);
        }
        let change = loss - self.losses[0];
        follow(&mut self.loss_variance, change * change, RATE, self.steps);
        self.surprise = change / (self.loss_variance.sqrt() + TINY);
        for (k, rate) in LEVEL_RATES.into_iter().enumerate() {
            follow(&mut self.norms[k], *norm, rate, self.age);
            follow(&mut self.losses[k], *loss, rate, self.age);
        }
        self.max_norm = self.max_norm.max(self.norms[1]);
        self.last_gradient.copy_from_slice(gradient);
        self.last_norm = *norm;
    }

    /// Takes in a step of −`rate`·`direction`, whose length is `length`.
    pub fn record(&mut self, rate: f64, direction: &Tangent, length: f64) {
        /// The path is that of about the last ten steps.
        const KEPT: f64 = 0.9;
        let fall = rate * self.last_gradient.dot(direction).abs();
        follow(&mut self.predicted_fall, fall, RATE, self.age);
        self.displacement.update(direction, move |sum, entry| KEPT * sum + rate * entry);
        self.path = KEPT * self.path + length;
        (self.steps, self.age) = (self.steps + 1.0, self.age + 1.0);
    }

    /// The factors and offsets bring each input to about unit size on the problems of training, and
    /// the bounds keep longer runs from looking like nothing that it has seen.
    pub fn inputs(&self, estimate: &Estimate, situation: &Situation) -> Inputs {
        let Situation { clock, log_length, spread, anisotropy } = *situation;
        let (progress, typical_cosine) = (clock.progress(), self.squared_cosine.sqrt() + 1e-9);
        let noise = self.loss_variance.sqrt() + TINY;
        let plain = |input: f64| if estimate.snapshot_norm.is_some() { 0.0 } else { input };
        let lag = LEVEL_RATES[1].recip();
        [
            2.0,
            (0.6 * (clock.epochs_left() + 0.05).ln() - 0.5).min(2.5),
            2.0 * f64::from(clock.has_large_batches()),
            // The budget.
            2.0 * progress - 1.0,
            0.5 * (1.0 - progress).max(1e-3).ln() + 0.5,
            (0.5 * (self.steps + 1.0).ln() - 1.7).min(1.7),
            (0.7 * (clock.total.ln() - 4.5)).min(1.6),
            2.0 / (1.0 + self.steps),
            1.5 - 0.5 * clock.per_epoch.ln().min(6.0),
            plain(clock.epochs().fract() - 0.5),
            plain(clock.epochs().min(2.0) - 1.0),
            // Directions.
            2.0 * self.with_last[0],
            3.0 * self.with_last[1],
            3.0 * self.with_last[2],
            2.0 * self.with_momentum[0],
            3.0 * self.with_momentum[1],
            1.5 * squash(self.with_momentum[1] / typical_cosine),
            2.0 * squash(self.with_momentum[2] / typical_cosine),
            2.0 * typical_cosine - 0.5,
            2.0 * self.displacement.norm() / self.path - 1.0,
            // Norms and losses.
            2.0 * squash((self.last_norm / self.norms[0]).ln()),
            2.0 * squash((self.norms[0] / self.norms[1]).ln()),
            2.0 * squash((self.norms[0] / self.max_norm).ln() / 3.0),
            2.0 * squash((self.losses[0] - self.losses[1]) / (lag * self.predicted_fall + TINY)),
            squash(self.surprise),
            squash((self.first_loss - self.losses[0]) / (3.0 * noise)),
            // The optimizer's own state.
            2.0 * squash((log_length + 3.0) / 4.0),
            spread / 3.0 - 0.5,
            squash(anisotropy),
            1.5 - plain(1.5),
            2.0 * f64::from(estimate.is_snapshot),
            estimate
                .snapshot_norm
                .map_or(0.0, |full| 2.0 * squash(0.5 * (self.last_norm / full).ln())),
        ]
    }
}
