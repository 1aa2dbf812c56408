//! Affine-invariant distances from SPD samples to centroids, and the search for the nearest.

use std::sync::OnceLock;

use super::covariances::{aligned, class_sums};
use super::features::row_squares;
use super::precision::rounding;
use super::softmax::argmax;
use crate::linalg::{
    Blocks, Eigen, Function, Shape, Spectra, cholesky, inverse, inverse_transposed, product,
    symmetric_product, vectorized,
};
use crate::manifold::Point;

/// Samples whose bounds to all centroids are held at once.
const CHUNK: usize = 512;

/// SPD samples, prepared so that no step inverts a matrix.
pub struct SpdSamples {
    /// For each sample X, an R with RRᵀ = X⁻¹. Then LᵀX⁻¹L is the inverse of the whitened sample.
    inverse_factors: Blocks,
    /// For each class, the sums of the samples and of their inverses, each scaled to a determinant
    /// of 1, and the geometric mean of their eigenvalues.
    sums: [Blocks; 2],
    scales: Vec<f64>,
    /// The mean of XⱼⱼX⁻¹ⱼⱼ, by which collinear channels magnify rounding errors.
    inflation: f64,
    /// Only the search for the nearest centroid needs it.
    chart: OnceLock<Chart>,
}

/// The samples in a flat space, where no distance is more than the affine-invariant one.
struct Chart {
    /// A factor of a matrix in the midst of the samples.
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

impl SpdSamples {
    /// From their Cholesky factors.
    pub fn new(factors: &Blocks, labels: Option<&[usize]>) -> Self {
        let Shape { count, rows: side, .. } = factors.shape();
        let inverses = inverse_transposed(factors);
        let log_scale = |factor: &[f64]| {
            factor.iter().step_by(side + 1).map(|entry| entry.ln()).sum::<f64>() * 2.0 / side as f64
        };
        let log_scales: Vec<f64> = factors.blocks().map(log_scale).collect();
        let sums = [(factors, -1.0), (&inverses, 1.0)].map(|(factors, sign): (_, f64)| {
            class_sums(factors, labels, |sample| (sign * log_scales[sample]).exp())
        });
        let mut totals = vec![(0.0, 0.0); sums[0].shape().count];
        for (sample, log_scale) in log_scales.iter().enumerate() {
            let (sum, size) = &mut totals[labels.map_or(0, |labels| labels[sample])];
            (*sum, *size) = (*sum + log_scale, *size + 1.0);
        }
        Self {
            scales: totals.iter().map(|(sum, size): &(f64, f64)| (sum / size).exp()).collect(),
            inflation: row_squares(factors).dot(&row_squares(&inverses)) / (count * side) as f64,
            inverse_factors: aligned(inverses, &sums[0], labels),
            sums,
            chart: OnceLock::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.inverse_factors.shape().count
    }

    /// For each class, a factor of the midpoint of its arithmetic and harmonic means. These err in
    /// opposite directions, so it is the Karcher mean up to the third power of the samples' spread.
    pub fn approximate_means(&self) -> Point {
        let arithmetic = cholesky(&self.sums[0]);
        let ratio = symmetric_product(arithmetic.t(), &product(&self.sums[1], &arithmetic));
        let halfway = Eigen::of(&ratio).map(|value| value.powf(-0.25));
        product(&arithmetic, &halfway).scale_blocks(|class| self.scales[class].sqrt())
    }

    /// A bound on the rounding error of a mean squared distance of `loss`.
    pub fn rounding_error(&self, loss: f64) -> f64 {
        /// Beyond this condition number, eigenvalues come from a factor and lose no more digits.
        const MAX_CONDITION: f64 = 1e5;
        /// The roundings that an eigenvalue goes through, however well it is conditioned.
        const ROUNDINGS: f64 = 16.0;
        let side = self.inverse_factors.shape().rows as f64;
        // The logarithms of a whitened sample's eigenvalues span about four standard deviations.
        let condition = (4.0 * (loss / side).sqrt()).exp().min(MAX_CONDITION);
        let of_distance = f64::EPSILON * (ROUNDINGS + self.inflation + condition) * side.sqrt();
        of_distance * (2.0 * loss.sqrt() + of_distance) + rounding(loss, self.count())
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

    /// Prepares the search for the nearest centroid now, so that no timed step has to.
    pub fn prepare_search(&self) {
        self.chart();
    }

    fn chart(&self) -> &Chart {
        self.chart.get_or_init(|| {
            let Shape { count, rows: side, .. } = self.sums[0].shape();
            let total =
                |_, i, j| (0..count).map(|class| self.sums[0].block(class)[i * side + j]).sum();
            let centre = cholesky(&Blocks::from_fn(Shape::matrix(side, side), total));
            // The bound is tightest with the centre's scale that of the samples.
            let scale = self.scales.iter().copied().find(|scale| scale.is_finite()).unwrap_or(1.0);
            let centre = centre * (scale / self.count() as f64).sqrt();
            Chart { logarithms: whitened_logarithms(&centre, &self.inverse_factors), centre }
        })
    }

    /// The centroids in the chart.
    fn charted(&self, centroids: &Point) -> Blocks {
        whitened_logarithms(&self.chart().centre, &inverse(centroids).transposed())
    }

    /// For each sample, minus a lower bound on its squared distance to each centroid. Only the
    /// centroids that this cheap bound cannot rule out need their eigenvalues.
    fn closeness(&self, charted: &Blocks, samples: &[usize]) -> Blocks {
        /// More than the rounding error of a bound, relative to the logarithms' squared norms.
        const SLACK: f64 = 1e-9;
        let logarithms = &self.chart().logarithms;
        let mut own = Blocks::scratch(Shape::matrix(samples.len(), charted.shape().cols));
        own.rows_mut().zip(samples).for_each(|(row, &s)| row.copy_from_slice(logarithms.row(s)));
        let (squares, own_squares) = (row_squares(charted), row_squares(&own));
        let mut closeness = product(&own, charted.t());
        vectorized! {
            for (row, &own_square) in closeness.rows_mut().zip(own_squares.iter()) {
                for (entry, square) in row.iter_mut().zip(squares.iter()) {
                    *entry = 2.0 * *entry - (1.0 - SLACK) * (square + own_square);
                }
            }
        }
        closeness
    }

    /// The index of each sample's nearest centroid. The indices are held as doubles in [`Blocks`],
    /// so that a step allocates nothing.
    pub fn nearest(&self, centroids: &Point, samples: &[usize]) -> Blocks {
        let charted = self.charted(centroids);
        let mut nearest = Blocks::scratch(Shape::matrix(1, samples.len()));
        for (samples, nearest) in samples.chunks(CHUNK).zip(nearest.chunks_mut(CHUNK)) {
            let closeness = self.closeness(&charted, samples);
            nearest.iter_mut().zip(closeness.rows()).for_each(|(k, row)| *k = argmax(row) as f64);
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

    /// How many of `samples` are nearest to the centroid of their label, given their squared
    /// distances to it. Of equally near centroids the first wins.
    ///
    /// This is cheaper than [`Self::nearest`], as one nearer rival settles a sample.
    pub fn count_correct(
        &self,
        centroids: &Point,
        (samples, labels): (&[usize], &[usize]),
        own_distances: &[f64],
    ) -> usize {
        /// Distances this close, relatively, differ by rounding alone.
        const TIED: f64 = 1e-12;
        let charted = self.charted(centroids);
        let count = |(samples, own): (&[usize], &[f64])| {
            let closeness = self.closeness(&charted, samples);
            // The most promising rival of each sample goes first.
            let (mut first, mut rest) = (Vec::new(), Vec::new());
            for (k, row) in closeness.rows().enumerate() {
                let (label, reach) = (labels[samples[k]], -own[k]);
                let mut rivals = (0..row.len()).filter(|&c| row[c] >= reach && c != label);
                let Some(mut best) = rivals.next() else { continue };
                for mut rival in rivals {
                    if row[rival] > row[best] {
                        std::mem::swap(&mut rival, &mut best);
                    }
                    rest.push((k, rival));
                }
                first.push((k, best));
            }
            let mut is_correct: Vec<bool> =
                own.iter().map(|distance| distance.is_finite()).collect();
            for mut rivals in [first, rest] {
                rivals.retain(|&(k, _)| is_correct[k]);
                let pair = |r: usize| (samples[rivals[r].0], rivals[r].1);
                let distances = self.distances(centroids, rivals.len(), pair, None);
                for (&(k, rival), &distance) in rivals.iter().zip(distances.iter()) {
                    let margin = if rival < labels[samples[k]] { TIED } else { -TIED };
                    is_correct[k] &= distance > own[k] * (1.0 + margin) || distance.is_nan();
                }
            }
            is_correct.iter().filter(|&&correct| correct).count()
        };
        samples.chunks(CHUNK).zip(own_distances.chunks(CHUNK)).map(count).sum()
    }
}
