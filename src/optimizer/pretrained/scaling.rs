//! The other two preconditioners: a scale for each row or block, as in Adam, and the
//! orthogonalization of the columns, as in Muon.

use super::controls::Controls;
use super::signals::TINY;
use crate::linalg::{Blocks, Shape, add_product, inverse_sqrt, product};

/// A ridge above this changes too little to be worth the work.
const MAX_RIDGE: f64 = 20.0;

/// The running mean square of the entries of each block, or of each row of a single matrix.
pub struct Diagonal {
    /// The part's entries, with a block for each scale.
    units: Shape,
    moments: Blocks,
}

impl Diagonal {
    pub fn new(shape: Shape) -> Self {
        let count = match shape {
            Shape { count: 1, rows: 1, cols } => cols,
            Shape { count: 1, rows, .. } => rows,
            Shape { count, .. } => count,
        };
        let units = Shape::new(count, shape.size() / count, 1);
        Self { units, moments: Blocks::zeros(Shape::new(count, 1, 1)) }
    }

    /// The sum of the mean squares of all entries.
    pub fn total(&self) -> f64 {
        self.moments.iter().sum::<f64>() * self.units.rows as f64
    }

    /// Takes in a gradient after `steps` others, and divides each unit by the root of its moment
    /// over `mean`, plus the ridge.
    pub fn absorb(&mut self, gradient: Blocks, steps: f64, mean: f64, ridge: f64) -> Blocks {
        /// The moments are of about the last fifty gradients.
        const RATE: f64 = 0.02;
        let (shape, units) = (gradient.shape(), gradient.reshaped(self.units));
        let (rate, share) = (RATE.max((steps + 1.0).recip()), (self.units.rows as f64).recip());
        self.moments.update(&units.block_dots(&units), move |old, square| {
            old + rate * (share * square - old)
        });
        if ridge > MAX_RIDGE {
            return units.reshaped(shape);
        }
        let scales = self
            .moments
            .map(move |moment| ((1.0 + ridge) / (moment / (mean + TINY) + ridge)).sqrt());
        units.scale_blocks(|k| scales[k]).reshaped(shape)
    }
}

/// The running mean of DᵀD for the directions D, each scaled to columns of mean length 1.
pub struct Polar {
    gram: Blocks,
    inverse_root: Option<Blocks>,
    /// The steps between two inverse roots, and those until the next.
    period: usize,
    wait: usize,
}

impl Polar {
    /// The state for a part of this shape, if that is one tall matrix with columns to mix.
    pub fn new(Shape { count, rows, cols }: Shape, batch_size: usize) -> Option<Self> {
        /// An inverse root costs about this many products of p×p matrices for each one in a step.
        const ROOT_COST: usize = 24;
        (count == 1 && (2..=rows).contains(&cols)).then(|| Self {
            gram: Blocks::identity(Shape::matrix(cols, cols)),
            inverse_root: None,
            period: 1 + ROOT_COST * cols * cols / (rows * (batch_size + cols)),
            wait: 0,
        })
    }

    /// The logarithm of the mean squared eigenvalue, which is 0 for orthonormal columns.
    pub fn anisotropy(&self) -> f64 {
        (self.gram.dot(&self.gram) / self.gram.shape().cols as f64).ln()
    }

    /// Takes in a direction, and gives D(mean DᵀD + ridge)^(−1/2) at D's length on average.
    pub fn absorb(&mut self, direction: Blocks, controls: &Controls) -> Blocks {
        let (square, rate, ridge) =
            (direction.dot(&direction), controls.polar_rate, controls.polar_ridge);
        if !square.is_normal() {
            return direction;
        }
        let columns = direction.shape().cols as f64;
        let weight = rate * columns / square;
        self.gram.iter_mut().for_each(|entry| *entry *= 1.0 - rate);
        add_product(&mut self.gram, weight, direction.t(), &direction);
        if self.wait == 0 {
            let root = || {
                let root = inverse_sqrt(&self.gram.clone().plus_diagonal(ridge), ridge);
                // tr RGR is the mean square of the results, in units where the directions have `columns`.
                let square = product(&root, &self.gram).dot(&root);
                root * (columns / square).sqrt()
            };
            (self.inverse_root, self.wait) = ((ridge <= MAX_RIDGE).then(root), self.period);
        }
        self.wait -= 1;
        match &self.inverse_root {
            Some(inverse_root) => product(&direction, inverse_root),
            None => direction,
        }
    }
}
