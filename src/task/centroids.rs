//! Affine-invariant distances from SPD samples to centroids, and the search for the nearest.

use super::covariances::aligned;
use super::features::row_squares;
use super::softmax::argmax;
use crate::linalg::{Blocks, Function, Shape, Spectra, inverse, product};
use crate::manifold::Point;

/// SPD samples, prepared so that no step inverts a matrix.
pub struct Cloud {
    /// For each sample X, an R with RRᵀ = X⁻¹. Then LᵀX⁻¹L is the inverse of the whitened sample.
    inverse_factors: Blocks,
    /// A factor of a matrix in the midst of the training samples.
    centre: Blocks,
    /// The logarithm of each sample, whitened by the centre, as a row.
    logarithms: Blocks,
}

fn whitened_logarithms(centre: &Blocks, inverse_factors: &Blocks) -> Blocks {
    let Shape { count, rows: side, .. } = inverse_factors.shape();
    let mut logarithms = Blocks::zeros(inverse_factors.shape());
    let spectra = Spectra::new(side, count, |k| (&centre[..], inverse_factors.block(k)));
    spectra.accumulate(Function::Logarithm, 1.0, &mut logarithms, |k| k);
    logarithms.reshaped(Shape::matrix(count, side * side))
}

impl Cloud {
    pub fn new(factors: &Blocks, labels: Option<&[usize]>, centre: &Blocks) -> Self {
        let inverse_factors = aligned(inverse(factors).transposed(), factors, labels);
        let logarithms = whitened_logarithms(centre, &inverse_factors);
        Self { inverse_factors, centre: centre.clone(), logarithms }
    }

    pub fn count(&self) -> usize {
        self.inverse_factors.shape().count
    }

    /// The squared distance of `count` pairs, where `pair(k)` is a sample and a centroid. The
    /// whitened gradient of each, times the given scale, is added to its centroid's block.
    pub fn distances(
        &self,
        centroids: &Point,
        count: usize,
        pair: impl Fn(usize) -> (usize, usize),
        gradient: Option<(&mut Blocks, f64)>,
    ) -> Blocks {
        let spectra = Spectra::new(
            centroids.shape().rows,
            count,
            #[inline(always)]
            |k| {
                let (sample, centroid) = pair(k);
                (centroids.block(centroid), self.inverse_factors.block(sample))
            },
        );
        match gradient {
            Some((sums, scale)) => {
                spectra.accumulate(Function::Logarithm, 2.0 * scale, sums, |k| pair(k).1)
            }
            None => spectra.traces(Function::Logarithm),
        }
    }

    /// The index of each sample's nearest centroid.
    ///
    /// The distance between two matrices' logarithms is never more than the affine-invariant one.
    /// So only the centroids that this cheap bound cannot rule out need their eigenvalues.
    pub fn nearest(&self, centroids: &Point, samples: &[usize]) -> Blocks {
        const CHUNK: usize = 512;
        /// More than the rounding error of a bound, relative to the logarithms' squared norms.
        const SLACK: f64 = 1e-9;
        let logarithms = whitened_logarithms(&self.centre, &inverse(centroids).transposed());
        let (squares, width) = (row_squares(&logarithms), logarithms.shape().cols);
        let mut nearest = Blocks::scratch(Shape::matrix(1, samples.len()));
        for (samples, nearest) in samples.chunks(CHUNK).zip(nearest.chunks_mut(CHUNK)) {
            let mut own = Blocks::scratch(Shape::matrix(samples.len(), width));
            own.rows_mut()
                .zip(samples)
                .for_each(|(row, &s)| row.copy_from_slice(self.logarithms.row(s)));
            // Each entry is minus the bound on a squared distance.
            let (mut closeness, own_squares) = (product(&own, logarithms.t()), row_squares(&own));
            for (k, row) in closeness.rows_mut().enumerate() {
                for (entry, square) in row.iter_mut().zip(squares.iter()) {
                    *entry = 2.0 * *entry - (1.0 - SLACK) * (square + own_squares[k]);
                }
                nearest[k] = argmax(row) as f64;
            }
            let likely = |k: usize| (samples[k], nearest[k] as usize);
            let mut least = self.distances(centroids, samples.len(), likely, None);

            let (mut rivals, mut count) = (Blocks::scratch(Shape::matrix(closeness.len(), 2)), 0);
            for (k, row) in closeness.rows().enumerate() {
                for (centroid, &closeness) in row.iter().enumerate() {
                    if -closeness <= least[k] && centroid != nearest[k] as usize {
                        (rivals[2 * count], rivals[2 * count + 1]) = (k as f64, centroid as f64);
                        count += 1;
                    }
                }
            }
            let rival = |r: usize| (rivals[2 * r] as usize, rivals[2 * r + 1] as usize);
            let distances =
                self.distances(centroids, count, |r| (samples[rival(r).0], rival(r).1), None);
            for (r, &distance) in distances.iter().enumerate() {
                let (k, centroid) = rival(r);
                if distance < least[k] {
                    (least[k], nearest[k]) = (distance, centroid as f64);
                }
            }
        }
        nearest
    }
}
