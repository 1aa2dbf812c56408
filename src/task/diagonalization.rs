//! Joint diagonalization of covariances by one rotation (Cardoso and Souloumiac, 1996).

use super::amari::amari_distance;
use super::features::CHUNK;
use super::kind::require;
use super::parallel::mean_gradient;
use super::standardized::{PART, all, pick, scale_columns, scale_rows};
use super::synthetic::{Generator, Key, Keys, Rotation, deviations, spd_samples};
use super::{HessianProduct, Options, Problem, Sampling, Scores, Task, TaskKind, covariances};
use crate::Result;
use crate::data::{Content, Dataset, Split, Wanted};
use crate::linalg::{Blocks, Shape, add_product, exp, product, symmetric_product};
use crate::manifold::{Manifold, Point, Stiefel, Tangent, riemannian_hessian};

pub fn kind() -> TaskKind {
    let summary = "Stiefel: the rotation that makes all covariances most nearly diagonal";
    let mut kind = TaskKind::new("diagonalization", summary, &["emg-covariances"], build);
    (kind.wants, kind.default_epochs, kind.generator) = (Wanted::Spd, 20.0, Some(COMMON_AXES));
    kind
}

/// mean ‖off(MᵀCM)‖², where off sets the diagonal to zero.
struct Diagonalization {
    manifold: Stiefel,
    /// A matrix in each row.
    train: Blocks,
    test: Option<Blocks>,
    planted: Option<Blocks>,
}

fn build(dataset: &Dataset, _options: &Options) -> Result<Problem> {
    let (samples, side) = covariances::samples(dataset)?;
    require!(side >= 2, "matrices of size 1×1 are diagonal already");
    let rows = |split: &Split| {
        let matrices = covariances::matrices(split, side, &Vec::from_iter(0..split.count()));
        matrices.reshaped(Shape::matrix(split.count(), side * side))
    };
    Ok(Problem::new(Diagonalization {
        manifold: Stiefel(Shape::matrix(side, side)),
        train: rows(&samples.train),
        test: samples.test.as_ref().map(rows),
        planted: COMMON_AXES.keys_of(dataset).map(|keys| planted(&keys)),
    }))
}

fn off_diagonal(mut blocks: Blocks) -> Blocks {
    let side = blocks.shape().cols;
    blocks.blocks_mut().for_each(|block| block.iter_mut().step_by(side + 1).for_each(|x| *x = 0.0));
    blocks
}

/// The blocks one above another, so that a sum of their products is a single product.
fn stacked(blocks: Blocks) -> Blocks {
    let Shape { count, rows, cols } = blocks.shape();
    blocks.reshaped(Shape::matrix(count * rows, cols))
}

/// Some samples C, with MᵀC and off(MᵀCM).
struct Turned {
    matrices: Blocks,
    half: Blocks,
    off: Blocks,
}

/// The loss and its gradient 4 mean CM off(MᵀCM). `visit` gets each part of the batch.
fn evaluate(
    (rows, batch): (&Blocks, &[usize]),
    point: &Point,
    mut visit: impl FnMut(Turned),
) -> (f64, Blocks) {
    let (side, share) = (point.shape().rows, (batch.len() as f64).recip());
    let (mut loss, mut gradient) = (0.0, Blocks::zeros(point.shape()));
    // A part has about as many rows as a chunk of vectors.
    for chunk in batch.chunks((2 * CHUNK).div_ceil(side)) {
        let matrices = pick(rows, chunk).reshaped(Shape::new(chunk.len(), side, side));
        let half = product(&matrices, point).transposed();
        let (off, half) = (stacked(off_diagonal(product(&half, point))), stacked(half));
        loss += off.dot(&off);
        add_product(&mut gradient, 4.0 * share, half.t(), &off);
        visit(Turned { matrices, half, off });
    }
    (share * loss, gradient)
}

impl Task for Diagonalization {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.train.shape().rows)
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        evaluate((&self.train, batch), point, drop)
    }

    fn hessian<'a>(&'a self, point: &'a Point, batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        let mut parts = Vec::new();
        let (_, gradient) = evaluate((&self.train, batch), point, |part| parts.push(part));
        let derivative = move |tangent: &Blocks| {
            let (mut sum, weight) = (Blocks::zeros(point.shape()), 4.0 / batch.len() as f64);
            for Turned { matrices, half, off } in &parts {
                let moved = product(matrices, tangent).transposed();
                let change = stacked(off_diagonal(product(&moved, point).symmetrized()));
                add_product(&mut sum, weight, stacked(moved).t(), off);
                add_product(&mut sum, 2.0 * weight, half.t(), &change);
            }
            sum
        };
        Some(riemannian_hessian(&self.manifold, point, gradient, derivative))
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        mean_gradient(&self.sampling().all(), PART, |part| self.gradient(point, part))
    }

    fn term_operations(&self) -> f64 {
        3.0 * (self.manifold.shape().rows as f64).powi(3)
    }

    /// The mean of ‖C‖².
    fn unit(&self) -> f64 {
        self.train.dot(&self.train) / self.train.shape().rows as f64
    }

    fn scores(&self, point: &Point) -> Scores {
        let loss = |test: &Blocks| evaluate((test, &all(test)), point, drop).0;
        let distance = |axes: &Blocks| amari_distance(&product(axes.t(), point));
        let metrics = self.planted.iter().map(|axes| ("amari_distance", distance(axes))).collect();
        Scores { test_loss: self.test.as_ref().map(loss), accuracy: None, metrics }
    }
}

/// Matrices with planted common axes, whose eigenvalues vary at random around values from 1 to
/// 1/`condition`. `noise` moves each by about that affine-invariant distance in every direction.
const COMMON_AXES: Generator = Generator {
    keys: &[
        Key::samples(2000),
        Key::dimension(8),
        Key::condition(100.0),
        Key::noise(0.1, 2.0),
        Key::SEED,
    ],
    draw,
};

fn planted(keys: &Keys) -> Blocks {
    Rotation::random(keys.count("d"), &mut keys.rng("planted")).columns(keys.count("d"))
}

fn draw(keys: &Keys) -> Result<Content> {
    /// The standard deviation of the logarithm of an eigenvalue's root.
    const SPREAD: f64 = 0.25;
    let (count, side) = (keys.count("n") + keys.test_count(), keys.count("d"));
    let shape = keys.checked(Shape::new(count, side, side))?;
    let noise = Blocks::<f64>::gaussian(shape, &mut keys.rng("noise")).symmetrized();
    let moves = exp(0.5 * keys["noise"] * (2.0 / (side + 1) as f64).sqrt(), &noise);
    let logarithms = Blocks::<f64>::gaussian(Shape::matrix(count, side), &mut keys.rng("samples"));
    let roots = logarithms.map(|logarithm| (SPREAD * logarithm).exp());
    let roots = scale_columns(roots, &deviations(side, keys["condition"]));
    let factors = product(&planted(keys), &scale_rows(moves, &roots));
    Ok(spd_samples(symmetric_product(&factors, factors.t()), None, keys.test_count()))
}
