//! The search for the weights. Each mirrored pair runs on a problem of its own, and the difference
//! of its scores weighs its perturbation (Salimans et al., "Evolution strategies as a scalable
//! alternative to reinforcement learning", 2017).

use std::time::Instant;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::checkpoint::{FamilyCheckpoint, LogLine};
use super::member::{Attempt, Member};
use crate::Result;
use crate::linalg::{Blocks, Rng, Shape, rng};
use crate::optimizer::pretrained::{self, Weights};
use crate::optimizer::{Method, Settings};
use crate::train::adam;
use crate::train::generation::Generation;

/// The pairs of a generation.
const PAIRS: usize = 48;
/// The standard deviation of a weight's perturbation. An output sums some fifty terms, and so moves
/// by about a quarter.
const SPREAD: f64 = 0.035;
/// The same for the control, each of whose outputs has one weight.
const CONTROL_SPREAD: f64 = 0.12;
/// Adam's first step size, in units of the spread. It falls linearly to zero.
const RATE: f64 = 0.2;
/// The pull of each weight towards where it started, against Adam's steps of about 1.
const DECAY: f64 = 0.02;
/// Differences of the score, a logarithm, count in full up to about this size. Otherwise the few
/// runs that converge linearly would decide everything.
const SOFT_LIMIT: f64 = 1.5;
/// Larger ones still count by this slope, so that a rare disaster is worse than a small loss.
const OUTER_SLOPE: f64 = 0.08;
/// For this share of a training from scratch, one pair in [`URGED_PAIRS`] is urged to take snapshots,
/// so that the network learns to use them before it chooses whether to.
const URGED_SHARE: f64 = 0.15;
const URGED_PAIRS: usize = 4;
/// The generations between two lines of the log.
const ROUND: usize = 100;
/// The fixed runs on the training members that each line of the log reports.
const VALIDATION_RUNS: usize = 256;
/// The runs on each member when it is reported on.
const REPORT_RUNS: usize = 8;

/// One training job.
pub struct Evolution<'a> {
    /// The problems to train on.
    pub members: &'a [Member],
    /// The weights to start from.
    pub start: &'a Weights,
    /// Whether those are untrained.
    pub is_from_scratch: bool,
    /// Whether only the constant part of each output is trained.
    pub is_control: bool,
    /// The length of the training.
    pub generations: usize,
    /// The seed of its runs and perturbations.
    pub seed: u64,
}

fn mean_score(attempts: &[Attempt], method: &Method, settings: &Settings) -> f64 {
    let scores: Vec<f64> =
        attempts.par_iter().map(|attempt| attempt.score(method, settings)).collect();
    scores.iter().sum::<f64>() / scores.len() as f64
}

impl Evolution<'_> {
    /// Goes on from `checkpoint` to the end. All randomness comes from the number of the generation,
    /// so an interruption changes nothing. `on_round` gets the checkpoint after each line of the log.
    pub fn run(
        &self,
        checkpoint: &mut FamilyCheckpoint,
        on_round: &mut dyn FnMut(&FamilyCheckpoint) -> Result<()>,
    ) -> Result<()> {
        let (method, clock) = (pretrained::method(), Instant::now());
        let validation = self.attempts(VALIDATION_RUNS, &mut rng(self.seed, "family validation"));
        let earlier_seconds = checkpoint.log.last().map_or(0.0, |line| line.seconds);
        while checkpoint.generations() < self.generations {
            let round =
                checkpoint.generations()..self.generations.min(checkpoint.generations() + ROUND);
            let total: f64 =
                round.clone().map(|number| self.evolve(&method, checkpoint, number)).sum();
            checkpoint.log.push(LogLine {
                generations: round.end,
                score: total / round.len() as f64,
                validation: mean_score(&validation, &method, &checkpoint.settings()),
                seconds: earlier_seconds + clock.elapsed().as_secs_f64(),
            });
            on_round(checkpoint)?;
        }
        Ok(())
    }

    /// The mean score of an optimizer on some members. Every optimizer gets the same runs.
    pub fn report(&self, members: &[&Member], method: &Method, settings: &Settings) -> f64 {
        let rng = &mut rng(self.seed, "family report");
        let repeated = members.iter().flat_map(|member| [member; REPORT_RUNS]);
        mean_score(&Vec::from_iter(repeated.map(|member| member.attempt(rng))), method, settings)
    }

    fn attempts(&self, count: usize, rng: &mut Rng) -> Vec<Attempt<'_>> {
        (0..count).filter_map(|_| Some(self.members.choose(rng)?.attempt(rng))).collect()
    }

    /// Changes the weights by one generation, and gives its mean score.
    fn evolve(&self, method: &Method, checkpoint: &mut FamilyCheckpoint, number: usize) -> f64 {
        let rng = &mut rng(self.seed, &format!("family generation {number}"));
        let (attempts, progress) =
            (self.attempts(PAIRS, rng), number as f64 / self.generations as f64);
        let spreads = Blocks::from_fn(Shape::matrix(1, Weights::COUNT), |_, _, index| {
            match self.is_control {
                true => CONTROL_SPREAD * f64::from(Weights::is_bias(index)),
                false => SPREAD,
            }
        });
        let urged = (self.is_from_scratch && progress < URGED_SHARE)
            .then(|| rng.random_range(0..URGED_PAIRS));
        let generation = Generation::run((PAIRS, Weights::COUNT), rng, |pair, sample| {
            let mut weights = checkpoint.weights.shifted(|k| spreads[k] * sample[k]);
            if urged == Some(pair % URGED_PAIRS) {
                weights = weights.urged_to_snapshots();
            }
            attempts[pair].score(method, &Settings::default().with_weights(weights))
        });
        let utilities = generation.scores.as_chunks().0.iter().flat_map(|[above, below]| {
            let difference = (above - below) / SOFT_LIMIT;
            [difference.tanh() + OUTER_SLOPE * difference, 0.0]
        });
        let gradient = generation.weighted_sum(&Vec::from_iter(utilities));
        let direction = adam::direction(&mut checkpoint.moments, &gradient, number);
        let (now, start) = (checkpoint.weights.values(), self.start.values());
        let step = |k: usize| {
            -RATE * (1.0 - progress) * spreads[k] * (direction[k] + DECAY * (now[k] - start[k]))
        };
        checkpoint.weights = checkpoint.weights.shifted(step);
        generation.scores.iter().sum::<f64>() / generation.scores.len() as f64
    }
}
