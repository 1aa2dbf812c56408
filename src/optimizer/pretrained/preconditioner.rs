//! The three preconditioners together, for each part of a tangent.

use super::controls::Controls;
use super::scaling::{Diagonal, Polar};
use super::signals::{TINY, follow};
use super::sketch::Sketch;
use crate::manifold::{Part, Tangent, map_parts};
use crate::optimizer::Oracle;

/// The mean length is that of about the last twelve results.
const LENGTH_RATE: f64 = 0.08;

pub struct Preconditioner {
    parts: Vec<Part>,
    sketches: Vec<Option<Sketch>>,
    diagonals: Vec<Diagonal>,
    polars: Vec<Option<Polar>>,
    /// The mean square of an entry, over all parts.
    mean_square: f64,
    mean_length: f64,
    steps: f64,
}

impl Preconditioner {
    pub fn new(oracle: &mut Oracle) -> Self {
        let (parts, batch_size) = (oracle.manifold().tangent_parts(), oracle.workload().batch_size);
        Self {
            sketches: parts
                .iter()
                .map(|part| Sketch::new(part.shape, batch_size, oracle.rng()))
                .collect(),
            diagonals: parts.iter().map(|part| Diagonal::new(part.shape)).collect(),
            polars: parts.iter().map(|part| Polar::new(part.shape, batch_size)).collect(),
            mean_square: (oracle.manifold().tangent_shape().size() as f64).recip(),
            mean_length: 0.0,
            steps: 0.0,
            parts,
        }
    }

    pub fn spread(&self) -> f64 {
        self.sketches.iter().flatten().map(Sketch::spread).fold(0.0, f64::max)
    }

    pub fn anisotropy(&self) -> f64 {
        self.polars.iter().flatten().map(Polar::anisotropy).fold(0.0, f64::max)
    }

    /// Takes in a gradient of length 1, and gives it with its rows mixed and scaled, at a length of 1
    /// on average. Dividing by its own length would bias the mean of the gradients, and keep the
    /// errors of an epoch's batches from cancelling.
    pub fn left(&mut self, gradient: Tangent, controls: &Controls) -> Tangent {
        let scaled = map_parts(&self.parts, gradient, |k, mut part| {
            if let Some(sketch) = &mut self.sketches[k] {
                part = sketch.absorb(part, controls.sketch_power);
            }
            self.diagonals[k].absorb(part, self.steps, self.mean_square, controls.diagonal_ridge)
        });
        self.mean_square =
            self.diagonals.iter().map(Diagonal::total).sum::<f64>() / scaled.len() as f64;
        follow(&mut self.mean_length, scaled.norm(), LENGTH_RATE, self.steps);
        self.steps += 1.0;
        scaled * (self.mean_length + TINY).recip()
    }

    /// Takes in a direction, and gives it with its columns mixed.
    pub fn right(&mut self, direction: Tangent, controls: &Controls) -> Tangent {
        map_parts(&self.parts, direction, |k, part| match &mut self.polars[k] {
            Some(polar) => polar.absorb(part, controls),
            None => part,
        })
    }

    /// The sketches alone, which take nothing in.
    pub fn frozen(&self, vector: Tangent, power: f64) -> Tangent {
        map_parts(&self.parts, vector, |k, part| match &self.sketches[k] {
            Some(sketch) => sketch.apply(part, power),
            None => part,
        })
    }
}
