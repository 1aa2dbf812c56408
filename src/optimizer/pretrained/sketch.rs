//! The left preconditioner: the leading eigenpairs of the mean of ggᵀ, for gradients g of length 1.

use crate::linalg::{Blocks, Eigen, Rng, Shape, add_product, polar, product, symmetric_product};

/// The rank is half the batch size, which makes the sketch cost less than the gradient, within
/// these bounds.
const RANKS: (usize, usize) = (12, 64);
/// The steps between updates of the basis grow by this share of the steps so far.
const UPDATE_GROWTH: f64 = 0.4;
/// The old basis counts as this share of the gradients that it came from.
const MEMORY: f64 = 0.5;
/// So much of the old basis is always kept, so that the new one has full rank.
const RIDGE: f64 = 1e-5;
/// From few gradients small eigenvalues mean nothing. They are floored at this share of the
/// largest, over the number of columns seen.
const FLOOR: f64 = 0.1;

/// It follows the eigenpairs by one subspace iteration now and then.
pub struct Sketch {
    /// Orthonormal columns.
    basis: Blocks,
    /// Their eigenvalues, in ascending order.
    values: Blocks,
    /// The logarithm of each over the floor, or 0 if it is below.
    excess: Blocks,
    /// Σ ggᵀ·basis over the gradients since the last update.
    sum: Blocks,
    summed: f64,
    seen: f64,
}

impl Sketch {
    /// A sketch for a part of this shape, if that is one matrix with rows to mix.
    pub fn new(shape: Shape, batch_size: usize, rng: &mut Rng) -> Option<Self> {
        let rank = (batch_size / 2).clamp(RANKS.0, RANKS.1).min(shape.rows);
        let (tall, row) = (Shape::matrix(shape.rows, rank), Shape::matrix(1, rank));
        (shape.count == 1 && shape.rows > 2).then(|| Self {
            basis: polar(&Blocks::gaussian(tall, rng)),
            values: Blocks::zeros(row),
            excess: Blocks::zeros(row),
            sum: Blocks::zeros(tall),
            summed: 0.0,
            seen: 0.0,
        })
    }

    /// The logarithm of the largest eigenvalue over the floor.
    pub fn spread(&self) -> f64 {
        self.excess[self.excess.len() - 1]
    }

    /// Takes in a gradient, and gives it preconditioned.
    pub fn absorb(&mut self, gradient: Blocks, power: f64) -> Blocks {
        let mut along = product(self.basis.t(), &gradient);
        add_product(&mut self.sum, 1.0, &gradient, along.t());
        (self.summed, self.seen) = (self.summed + 1.0, self.seen + 1.0);
        if self.summed > UPDATE_GROWTH * (self.seen - self.summed) {
            self.update(gradient.shape().cols);
            along = product(self.basis.t(), &gradient);
        }
        self.shrink(gradient, along, power)
    }

    /// Divides each eigendirection above the floor by a power of its eigenvalue over the floor.
    pub fn apply(&self, vector: Blocks, power: f64) -> Blocks {
        let along = product(self.basis.t(), &vector);
        self.shrink(vector, along, power)
    }

    fn shrink(&self, mut vector: Blocks, along: Blocks, power: f64) -> Blocks {
        let shape = along.shape();
        let by_rows = along.reshaped(Shape::new(shape.rows, 1, shape.cols));
        let change = by_rows.scale_blocks(|k| (-power * self.excess[k]).exp() - 1.0);
        add_product(&mut vector, 1.0, &self.basis, &change.reshaped(shape));
        vector
    }

    fn update(&mut self, columns: usize) {
        let (rank, old) = (self.values.len(), MEMORY * (self.seen - self.summed));
        let share = (old + self.summed).recip();
        let ridge = RIDGE * (self.sum.norm() + old * self.values[rank - 1]) + f64::EPSILON;
        let entry = |_, i: usize, j: usize| {
            share * (self.sum.row(i)[j] + (old * self.values[j] + ridge) * self.basis.row(i)[j])
        };
        let image = Blocks::from_fn(self.basis.shape(), entry);
        let eigen = Eigen::of(&symmetric_product(image.t(), &image));
        let least = RIDGE.powi(3) * eigen.values[rank - 1];
        self.values =
            eigen.values.map(move |square| square.max(least).sqrt()).reshaped(self.values.shape());
        let rotation = eigen
            .vectors
            .reshaped(Shape::new(rank, 1, rank))
            .scale_blocks(|k| self.values[k].recip());
        self.basis = product(&image, rotation.reshaped(Shape::matrix(rank, rank)).t());
        let trusted = (FLOOR / (self.seen * columns as f64)).max(RIDGE) * self.values[rank - 1];
        let floor = self.values[0].max(trusted);
        self.excess = self.values.map(move |value| (value / floor).max(1.0).ln());
        self.sum.fill(0.0);
        self.summed = 0.0;
    }
}
