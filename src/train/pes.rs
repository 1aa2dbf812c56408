//! Persistent evolution strategies (Vicol, Metz and Sohl-Dickstein, 2021). Mirrored particles get a
//! new perturbation for each inner loop and keep their state, and the loss is correlated with the sum
//! of all their perturbations so far, which removes the bias of truncation.

use rayon::prelude::*;

use super::context::{Context, training_seed};
use super::descent::{Estimate, update};
use super::rollout::Rollout;
use super::round::{MetaStep, Round, Unfinished};
use crate::linalg::{Blocks, Rng};
use crate::optimizer::learned::{Model, Rule, Tape};

/// The pairs of particles.
pub const PAIRS: usize = 2;
/// The size of a perturbation, in units of each weight's sensitivity.
const SIGMA: f64 = 0.5;

struct Pair<'a> {
    particles: [Rollout<'a, f32>; 2],
    /// The sum of the standard normal perturbations so far.
    history: Vec<Blocks>,
    rng: Rng,
}

impl Pair<'_> {
    fn advance(&mut self, model: &Model, steps: u64) -> Estimate {
        let noise: Vec<Blocks> =
            model.tensors.iter().map(|t| Blocks::gaussian(t.shape(), &mut self.rng)).collect();
        let [above, below] = [(0, SIGMA), (1, -SIGMA)].map(|(side, size)| {
            let mut perturbed = model.clone();
            for (index, noise) in noise.iter().enumerate() {
                let shift =
                    noise.zip(&model.sensitivity(index), |noise, sensitivity| noise * sensitivity);
                perturbed.tensors[index].update(&shift, move |weight, shift| weight + size * shift);
            }
            let rule = Rule::new(&perturbed);
            self.particles[side] = self.particles[side].clone().advance(&Tape::off(), &rule, steps);
            self.particles[side].log_gap()
        });
        self.history
            .iter_mut()
            .zip(&noise)
            .for_each(|(sum, noise)| sum.update(noise, |a, b| a + b));
        let slope = (above - below) / (2.0 * SIGMA);
        Estimate {
            loss: 0.5 * (above + below),
            gradient: self.history.iter().map(|sum| sum.clone() * slope).collect(),
        }
    }
}

/// A round is one whole run of every particle.
pub fn round(context: &Context, round: &Round, unfinished: &mut Unfinished) -> Vec<MetaStep> {
    let (model, rule) = (&unfinished.current, Rule::new(&unfinished.current));
    let new_pair = |pair: usize| {
        let mut rng = context.rng(&format!("particle {pair}"), round.first + round.steps.start);
        let start = Rollout::new(context, &rule, training_seed(&mut rng));
        let history = model.tensors.iter().map(|tensor| Blocks::zeros(tensor.shape())).collect();
        Pair { particles: [start.clone(), start], history, rng }
    };
    let mut pairs: Vec<Pair> = (0..PAIRS).map(new_pair).collect();
    let meta_step = |step: usize| {
        let estimates = pairs
            .par_iter_mut()
            .map(|pair| pair.advance(&unfinished.current, context.inner_steps()))
            .collect();
        update(unfinished, round, step, estimates)
    };
    round.steps.clone().map(meta_step).collect()
}
