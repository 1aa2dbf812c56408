//! The contrastive loss over all pairs of a batch, in tiles, so that n² pairs are never held.

use rand::seq::SliceRandom;

use super::features::{Features, row_dots};
use super::kind::require;
use super::parallel::in_parts;
use crate::Result;
use crate::linalg::{
    Blocks, Real, Shape, add_product, product, rng, sum, upper_product, vectorized,
};

/// Samples of one class should be closer than this.
const NEAR: f64 = 0.5;
/// Samples of different classes should be farther apart than this.
const FAR: f64 = 1.2;
/// The side of a tile of pairs.
const TILE: usize = 256;

/// The most samples whose pairs are all evaluated. Beyond it, scores come from a seeded share of them.
pub const MAX_EXACT_SAMPLES: usize = 20_000;

/// The groups of samples whose pairs stand for all in evaluation. Up to [`MAX_EXACT_SAMPLES`] there
/// is one. Beyond, the samples are dealt into groups of about a tile, so the work grows with n and
/// not with n².
pub fn evaluated_groups(count: usize) -> Vec<Vec<usize>> {
    let mut samples = Vec::from_iter(0..count);
    if count <= MAX_EXACT_SAMPLES {
        return vec![samples];
    }
    samples.shuffle(&mut rng(0, "groups of pairs"));
    let groups = count.div_ceil(TILE);
    (0..groups).map(|group| samples[group..].iter().step_by(groups).copied().collect()).collect()
}

/// Centres the features and scales them so that the mean squared distance of a pair is 1.
pub fn unit_spread(features: Features) -> Result<Features> {
    let centred = features.centred();
    let variance = centred.squared_norms().iter().sum::<f64>() / centred.count() as f64;
    centred.scaled((2.0 * variance).sqrt().recip())
}

/// Samples placed so that ⟨leftᵢ − leftⱼ, rightᵢ − rightⱼ⟩ is their squared distance.
#[derive(Clone, Copy)]
pub struct Embedding<'a, T: Real = f64> {
    pub left: &'a Blocks<T>,
    pub right: &'a Blocks<T>,
}

impl<'a, T: Real> Embedding<'a, T> {
    /// Plain Euclidean distances between rows.
    pub fn of(rows: &'a Blocks<T>) -> Self {
        Self { left: rows, right: rows }
    }
}

/// mean max(0, δ − NEAR)² over same-class pairs + mean max(0, FAR − δ)² over the others.
#[derive(Clone, Copy)]
pub struct Contrastive {
    /// The share of all pairs that are of one class.
    same_share: f64,
}

impl Contrastive {
    pub fn new(features: &Features) -> Result<Self> {
        features.classes()?;
        let pairs = |count: usize| count as f64 * (count as f64 - 1.0);
        let same: f64 = features.members().iter().map(|members| pairs(members.len())).sum();
        require!(same > 0.0, "it needs two samples of one class, and every class has a single one");
        Ok(Self { same_share: same / pairs(features.count()) })
    }

    /// An unbiased estimate of the loss from a batch. With `with_gradient`, also its gradient with
    /// respect to the rows, for an embedding whose two sides are the same. Evaluation goes `in_parallel`.
    pub fn loss<T: Real>(
        self,
        at: Embedding<T>,
        label: impl Fn(usize) -> usize,
        with_gradient: bool,
        in_parallel: bool,
    ) -> (f64, Option<Blocks<T>>) {
        let Shape { rows: count, cols, .. } = at.right.shape();
        let pairs = count as f64 * (count as f64 - 1.0);
        let weights =
            [self.same_share, 1.0 - self.same_share].map(|share| T::of((pairs * share).recip()));
        let squares = row_dots(at.left, at.right);
        let labels = Blocks::from_fn(Shape::matrix(1, count), |_, _, k| T::of(label(k) as f64));
        let side = |range: std::ops::Range<usize>| Side {
            squares: &squares[range.clone()],
            labels: &labels[range],
        };

        // Within a tile on the diagonal, D = Laplacian · rows takes a single product.
        let diagonal = |left: &Blocks<T>, right: &Blocks<T>, side: Side<T>| {
            let mut tile = upper_product(None, left.into(), right.t());
            let loss = weigh(&mut tile, side, None, weights);
            if !with_gradient {
                return (loss, None);
            }
            let mut tile = tile.mirrored();
            let degrees = degrees(&tile);
            for (k, row) in tile.rows_mut().enumerate() {
                row[k] += degrees[k];
            }
            (loss, Some(product(&tile, right)))
        };
        if count <= TILE {
            return diagonal(at.left, at.right, side(0..count));
        }

        // Each strip is a tile on the diagonal and those to its right.
        let tile_at = |start: usize| start..count.min(start + TILE);
        let of_strips = |strips: std::ops::Range<usize>| {
            let (mut total, mut cotangent) =
                (0.0, with_gradient.then(|| Blocks::zeros(at.right.shape())));
            for rows in strips.map(|strip| tile_at(strip * TILE)) {
                let (left, right) =
                    (at.left.row_range(rows.clone()), at.right.row_range(rows.clone()));
                let (loss, mut own) = diagonal(&left, &right, side(rows.clone()));
                total += loss;
                for columns in (rows.end..count).step_by(TILE).map(tile_at) {
                    let others = at.right.row_range(columns.clone());
                    let mut tile = product(&left, others.t());
                    total +=
                        weigh(&mut tile, side(rows.clone()), Some(side(columns.clone())), weights);
                    let (Some(own), Some(cotangent)) = (&mut own, &mut cotangent) else { continue };
                    add_product(own, 1.0, &tile, &others);
                    add_scaled_rows(own, &degrees(&tile), &right);
                    let theirs = &mut cotangent[columns.start * cols..columns.end * cols];
                    let degrees =
                        product(&Blocks::filled(Shape::matrix(1, rows.len()), -1.0), &tile);
                    add_scaled_rows(theirs, &degrees, &others);
                    add_to(theirs, &product(tile.t(), &right));
                }
                if let (Some(own), Some(cotangent)) = (own, &mut cotangent) {
                    add_to(&mut cotangent[rows.start * cols..], &own);
                }
            }
            (total, cotangent)
        };
        let strips = count.div_ceil(TILE);
        in_parts(0..strips, if in_parallel { 1 } else { strips }, &of_strips, |a, b| {
            (a.0 + b.0, a.1.zip(b.1).map(|(a, b)| a + &b))
        })
    }
}

/// What the loss needs of the samples along one side of a tile.
#[derive(Clone, Copy)]
struct Side<'a, T> {
    squares: &'a [T],
    labels: &'a [T],
}

/// Turns a tile of inner products into its entries of the Laplacian, off the diagonal, and gives the
/// loss of its pairs in both orders. Without `columns` they are the rows, and only the upper
/// triangle counts.
fn weigh<T: Real>(
    tile: &mut Blocks<T>,
    rows: Side<T>,
    columns: Option<Side<T>>,
    [same, other]: [T; 2],
) -> f64 {
    // Rows start at a multiple of this, so that they fill whole SIMD registers.
    let stride = 64 / size_of::<T>();
    let (is_triangle, columns) = (columns.is_none(), columns.unwrap_or(rows));
    let mut losses = Blocks::<T>::zeros(Shape::matrix(1, columns.labels.len()));
    vectorized! {
        let (zero, infinity) = (T::ZERO, T::of(f64::INFINITY));
        for (i, row) in tile.rows_mut().enumerate() {
            let (square, label) = (rows.squares[i], rows.labels[i]);
            let first = if is_triangle { i - i % stride } else { 0 };
            if is_triangle {
                // This marks the entries that are not above the diagonal.
                row[first..=i].fill(-infinity);
            }
            let partners = columns.squares[first..].iter().zip(&columns.labels[first..]);
            for ((entry, loss), (&their_square, &their_label)) in row[first..].iter_mut().zip(&mut losses[first..]).zip(partners) {
                // Choosing only between values at hand keeps the loop in SIMD where there are no masks.
                let counts = *entry != -infinity;
                let (weight, margin) = if label == their_label { (same, T::of(NEAR)) } else { (other, T::of(FAR)) };
                let distance = positive_part(entry.fma(T::of(-2.0), square + their_square)).root();
                let sign = if label == their_label { T::ONE } else { -T::ONE };
                let excess = sign * positive_part(if counts { sign * (distance - margin) } else { zero });
                *loss += weight * excess * excess;
                // Samples that coincide have no direction to move apart in.
                *entry = T::of(-4.0) * weight * excess / if distance > zero { distance } else { infinity };
            }
        }
    }
    2.0 * losses.iter().map(|&loss| loss.into()).sum::<f64>()
}

/// Unlike `max`, this lets NaN through.
#[inline(always)]
fn positive_part<T: Real>(value: T) -> T {
    if value < T::ZERO { T::ZERO } else { value }
}

/// What each row of a tile adds to the Laplacian's diagonal.
fn degrees<T: Real>(tile: &Blocks<T>) -> Blocks<T> {
    let mut degrees = Blocks::<T>::scratch(Shape::matrix(1, tile.shape().rows));
    vectorized! {
        for (degree, row) in degrees.iter_mut().zip(tile.rows()) {
            *degree = -sum(row);
        }
    }
    degrees
}

fn add_to<T: Real>(sum: &mut [T], terms: &[T]) {
    sum.iter_mut().zip(terms).for_each(|(sum, &term)| *sum += term);
}

fn add_scaled_rows<T: Real>(sum: &mut [T], factors: &[T], rows: &Blocks<T>) {
    for ((sum, row), &factor) in sum.chunks_mut(rows.shape().cols).zip(rows.rows()).zip(factors) {
        sum.iter_mut().zip(row).for_each(|(sum, &value)| *sum += factor * value);
    }
}
