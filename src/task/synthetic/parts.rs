//! What generators are built from.

use std::sync::Arc;

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::data::{Content, SampleShape, Samples, Split, Values};
use crate::linalg::{Blocks, Rng, Shape, vectorized};

/// `count` standard deviations that fall geometrically from 1, so that the largest variance is
/// `condition` times the smallest.
pub fn deviations(count: usize, condition: f64) -> Vec<f64> {
    let last = (count.max(2) - 1) as f64;
    (0..count).map(|k| condition.powf(-0.5 * k as f64 / last)).collect()
}

/// A random rotation, so that no method profits from a problem that is aligned with the axes.
///
/// It is a product of turns in random planes, which costs d log d for a vector, where a matrix
/// would cost d² and take d³ to draw.
pub struct Rotation {
    dimension: usize,
    /// Two coordinates, and the sine and cosine of the angle.
    turns: Vec<([usize; 2], (f64, f64))>,
}

impl Rotation {
    /// A rotation of vectors of this length.
    pub fn random(dimension: usize, rng: &mut Rng) -> Self {
        // Each round pairs all coordinates. A coordinate reaches all others in log₂ d rounds, and
        // their shares even out in a few times as many.
        let rounds = 4 * (dimension.max(1).ilog2() + 1);
        let (mut order, mut turns) = (Vec::from_iter(0..dimension), Vec::new());
        for _ in 0..rounds {
            order.shuffle(rng);
            for &pair in order.as_chunks::<2>().0 {
                turns.push((pair, rng.random_range(0.0..std::f64::consts::TAU).sin_cos()));
            }
        }
        Self { dimension, turns }
    }

    /// Rotates each row.
    pub fn apply(&self, mut rows: Blocks) -> Blocks {
        /// Rows that are turned together, one in each SIMD lane.
        const LANES: usize = 16;
        let groups = rows.par_chunks_mut(LANES * self.dimension);
        groups.for_each_init(
            || vec![[0.0; LANES]; self.dimension],
            |columns, group| {
                for (lane, row) in group.chunks(self.dimension).enumerate() {
                    columns.iter_mut().zip(row).for_each(|(column, &value)| column[lane] = value);
                }
                vectorized! {
                    for &([i, j], (sin, cos)) in &self.turns {
                        let (a, b) = (columns[i], columns[j]);
                        for lane in 0..LANES {
                            columns[i][lane] = cos * a[lane] - sin * b[lane];
                        }
                        for lane in 0..LANES {
                            columns[j][lane] = sin * a[lane] + cos * b[lane];
                        }
                    }
                }
                for (lane, row) in group.chunks_mut(self.dimension).enumerate() {
                    columns.iter().zip(row).for_each(|(column, value)| *value = column[lane]);
                }
            },
        );
        rows
    }

    /// The images of the first `count` axes, as columns.
    pub fn columns(&self, count: usize) -> Blocks {
        self.apply(Blocks::identity(Shape::matrix(count, self.dimension))).transposed()
    }
}

/// Rows as samples, of which the last `test_count` are the test split. Classes are named by their numbers.
pub fn vector_samples(rows: &Blocks, labels: Option<&[usize]>, test_count: usize) -> Content {
    samples(SampleShape::Vector(rows.shape().cols), rows, labels, test_count)
}

/// The same for positive definite blocks.
pub fn spd_samples(matrices: Blocks, labels: Option<&[usize]>, test_count: usize) -> Content {
    samples(SampleShape::Spd(matrices.shape().cols), &matrices.symmetrized(), labels, test_count)
}

fn samples(shape: SampleShape, values: &[f64], labels: Option<&[usize]>, tests: usize) -> Content {
    let count = values.len() / shape.width();
    let split = |start: usize, end: usize| Split {
        shape,
        values: Values::F64(values[start * shape.width()..end * shape.width()].to_vec()),
        scale: 1.0,
        labels: labels.map(|labels| labels[start..end].to_vec()),
        cameras: None,
    };
    let classes = labels.and_then(|labels| labels.iter().max()).map_or(0, |last| last + 1);
    Content::Samples(Arc::new(Samples {
        train: split(0, count - tests),
        test: (tests > 0).then(|| split(count - tests, count)),
        classes: (0..classes).map(|class| class.to_string()).collect(),
    }))
}

/// Labels that take turns, for `count` training samples and then `test_count` more.
pub(super) fn labels(count: usize, test_count: usize, classes: usize) -> crate::Result<Vec<usize>> {
    if count < classes {
        return Err(crate::Error::input(format!("`n` must be at least `classes`, {classes}")));
    }
    Ok((0..count + test_count).map(|sample| sample % classes).collect())
}
