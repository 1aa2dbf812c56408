//! A Gaussian process that predicts a setting's result from those that were tried.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::space::{Candidate, Space};
use crate::linalg::{Blocks, Rng, Shape, cholesky, product, solve};

/// Before any fit, results are taken to be alike over this distance in the logarithm of the step,
const STEP_LENGTH: f64 = 1.5;
/// over this share of a number's range,
const NUMBER_LENGTH: f64 = 0.9;
/// and as if two options were the inverse of this apart.
const CHOICE_LENGTH: f64 = 2.0;
/// Likewise, this much of the variance is taken to be due to the seed.
const NOISE: f64 = 0.03;
/// The standard deviation of the prior on the logarithm of each of those.
const PRIOR_SPREAD: f64 = 0.8;

/// The scales of the model, which follow the data from one round to the next.
#[derive(Clone)]
pub struct Kernel {
    is_choice: Vec<bool>,
    /// The logarithms of the factors on the priors: the noise, the step, and then each axis.
    shifts: Vec<f64>,
}

/// The results that the model is fitted to, lower being better.
pub struct Observations<'a> {
    pub places: Vec<&'a Candidate>,
    pub values: Vec<f64>,
}

impl Observations<'_> {
    fn column(&self) -> Blocks {
        Blocks::from_slice(Shape::matrix(self.values.len(), 1), &self.values)
    }
}

impl Kernel {
    pub fn new(space: &Space) -> Self {
        let is_choice = Vec::from_iter(space.axes.iter().map(|axis| !axis.options().is_empty()));
        Self { shifts: vec![0.0; is_choice.len() + 2], is_choice }
    }

    /// Matérn's covariance of order 3/2, which allows for the sharp ridge next to divergence.
    fn covariance(&self) -> impl Fn(&Candidate, &Candidate) -> f64 {
        let of_step = (STEP_LENGTH * self.shifts[1].exp()).recip();
        let weights = Vec::from_iter(self.is_choice.iter().zip(&self.shifts[2..]).map(
            |(&is_choice, shift)| {
                (
                    is_choice,
                    (shift.exp() * if is_choice { CHOICE_LENGTH } else { NUMBER_LENGTH }).recip(),
                )
            },
        ));
        move |a, b| {
            let along = a.position.iter().zip(&b.position).zip(&weights).map(
                |((a, b), &(is_choice, weight))| {
                    weight * if is_choice { f64::from(a != b) } else { a - b }
                },
            );
            let square: f64 = along.chain([of_step * (a.step - b.step)]).map(|d| d * d).sum();
            let distance = (3.0 * square).sqrt();
            (1.0 + distance) * (-distance).exp()
        }
    }

    fn gram(&self, places: &[&Candidate]) -> Blocks {
        let (covariance, count) = (self.covariance(), places.len());
        // Each pair is computed once, doubled, and shared out by the symmetrization.
        let entry = |_, i: usize, j: usize| {
            if j < i { 2.0 * covariance(places[i], places[j]) } else { 0.0 }
        };
        let diagonal = 1.0 + NOISE * (2.0 * self.shifts[0]).exp();
        Blocks::from_fn(Shape::matrix(count, count), entry).symmetrized().plus_diagonal(diagonal)
    }

    /// The logarithm of the posterior density of these scales, but for a constant.
    fn log_posterior(&self, data: &Observations) -> f64 {
        let (gram, values) = (self.gram(&data.places), data.column());
        let half_log_det: f64 =
            cholesky(&gram).iter().step_by(values.len() + 1).map(|d| d.ln()).sum();
        let prior: f64 = self.shifts.iter().map(|shift| (shift / PRIOR_SPREAD).powi(2)).sum();
        -0.5 * (values.dot(&solve(&gram, values.clone())) + prior) - half_log_det
    }

    /// Tries a few random changes of the scales, and keeps those that explain the data better.
    pub fn refit(&mut self, data: &Observations, rng: &mut Rng) {
        const ATTEMPTS: usize = 6;
        const STRIDE: f64 = 0.5;
        let mut best = self.log_posterior(data);
        for _ in 0..ATTEMPTS {
            let mut changed = self.clone();
            changed.shifts[rng.random_range(0..self.shifts.len())] +=
                STRIDE * rng.sample::<f64, _>(StandardNormal);
            let posterior = changed.log_posterior(data);
            if posterior > best {
                (*self, best) = (changed, posterior);
            }
        }
    }

    /// The mean and the standard deviation of the result at each place, without a seed's noise.
    pub fn predict(&self, data: &Observations, places: &[&Candidate]) -> Vec<(f64, f64)> {
        let (covariance, gram) = (self.covariance(), self.gram(&data.places));
        let shape = Shape::matrix(places.len(), data.places.len());
        let across = Blocks::from_fn(shape, |_, i, j| covariance(places[i], data.places[j]));
        let weights = product(&across, &solve(&gram, Blocks::identity(gram.shape())));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let predict = |(weights, across)| {
            (dot(weights, &data.values), (1.0 - dot(weights, across)).max(0.0).sqrt())
        };
        weights.rows().zip(across.rows()).map(predict).collect()
    }
}

/// The costs as scores of about unit variance that depend on their order alone. Ties share one.
pub fn rank_scores(costs: &[f64]) -> Vec<f64> {
    /// The standard deviation of the logistic distribution, whose quantiles the scores are.
    const SPREAD: f64 = 1.8;
    let mut sorted = costs.to_vec();
    sorted.sort_by(f64::total_cmp);
    let score = |&cost: &f64| {
        let (below, not_above) =
            (sorted.partition_point(|&c| c < cost), sorted.partition_point(|&c| c <= cost));
        let quantile = (below + 1 + not_above) as f64 / (2 * (costs.len() + 1)) as f64;
        (quantile / (1.0 - quantile)).ln() / SPREAD
    };
    costs.iter().map(score).collect()
}
