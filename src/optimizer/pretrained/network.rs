//! The controller: a perceptron of one hidden layer, with a linear bypass.

use std::sync::{Arc, LazyLock};

use super::controls::{self, Controls, squash};
use super::signals::{self, Inputs};
use crate::linalg::{Blocks, Rng, Shape, vectorized};

const HIDDEN: usize = 16;
/// The weights of one input: to each output, and then to each hidden unit.
const ROW: usize = controls::COUNT + HIDDEN;
/// The weights of all inputs. Those from each hidden unit to the outputs follow them.
const FIRST_LAYER: usize = signals::COUNT * ROW;

/// The weights of the pretrained optimizer.
#[derive(Debug, Clone, PartialEq)]
pub struct Weights(Vec<f64>);

impl Weights {
    /// How many there are.
    pub const COUNT: usize = FIRST_LAYER + HIDDEN * controls::COUNT;

    /// Those that ship with rmo, from `rmo train --family standard`.
    pub fn built_in() -> Arc<Self> {
        static BUILT_IN: LazyLock<Arc<Weights>> = LazyLock::new(|| {
            let values = serde_json::from_str(include_str!("weights.json")).ok();
            Arc::new(values.and_then(Weights::new).expect("the embedded weights are whole"))
        });
        BUILT_IN.clone()
    }

    /// Weights from their values, if there are as many as it takes and all are finite.
    pub fn new(values: Vec<f64>) -> Option<Self> {
        let is_whole = values.len() == Self::COUNT && values.iter().all(|value| value.is_finite());
        is_whole.then_some(Self(values))
    }

    /// The values.
    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// These weights, each plus `shift` of its index.
    pub fn shifted(&self, shift: impl Fn(usize) -> f64) -> Self {
        Self(self.0.iter().enumerate().map(|(index, value)| value + shift(index)).collect())
    }

    /// Outputs that are all zero, whatever the inputs.
    pub fn constant() -> Self {
        Self(vec![0.0; Self::COUNT])
    }

    /// Where training starts: random hidden units that nothing reads yet, and a leaning towards full
    /// gradients where there are many epochs left or the batches are large.
    pub fn untrained(rng: &mut Rng) -> Self {
        /// With inputs of about unit size, this keeps the hidden units off their flat ends.
        const SPREAD: f64 = 0.25;
        let mut weights = Self::constant();
        let noise = Blocks::<f64>::gaussian(Shape::matrix(signals::COUNT, HIDDEN), rng) * SPREAD;
        for (row, noise) in weights.0.chunks_exact_mut(ROW).zip(noise.rows()) {
            row[controls::COUNT..].copy_from_slice(noise);
        }
        weights.0[signals::EPOCHS_LEFT * ROW + controls::FINISH_URGE] = 1.0;
        weights.0[signals::LARGE_BATCHES * ROW + controls::FINISH_URGE] = 1.5;
        weights
    }

    /// Whether a weight is the constant part of an output, which is all that the control trains.
    pub fn is_bias(index: usize) -> bool {
        index < controls::COUNT
    }

    /// These weights, made far keener on snapshots.
    pub fn urged_to_snapshots(mut self) -> Self {
        self.0[controls::SNAPSHOT_URGE] += 1.5;
        self
    }

    pub(super) fn controls(&self, inputs: &Inputs) -> Controls {
        let (first, second) = self.0.split_at(FIRST_LAYER);
        let outputs = vectorized! {
            let mut sums = [0.0; ROW];
            for (row, input) in first.as_chunks::<ROW>().0.iter().zip(inputs) {
                for (sum, weight) in sums.iter_mut().zip(row) {
                    *sum = input.mul_add(*weight, *sum);
                }
            }
            let mut outputs = [0.0; controls::COUNT];
            outputs.copy_from_slice(&sums[..controls::COUNT]);
            for (row, &sum) in second.as_chunks::<{ controls::COUNT }>().0.iter().zip(&sums[controls::COUNT..]) {
                let hidden = squash(sum);
                for (output, weight) in outputs.iter_mut().zip(row) {
                    *output = hidden.mul_add(*weight, *output);
                }
            }
            outputs
        };
        Controls::from_outputs(outputs)
    }
}
