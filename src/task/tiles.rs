//! Quadratic forms xᵀAx and scatters Σ w·xxᵀ of many samples, with one sample in each SIMD lane.
//!
//! Both need only one triangle of a symmetric matrix, so for short samples they take half the
//! operations of a matrix product, and no sums across lanes.

use std::borrow::Cow;
use std::ops::Deref;

use super::standardized::{all, column_sums, scale_columns};
use crate::linalg::{Blocks, Shape, add_product, product, sum, vectorized};

/// Samples in a tile: eight AVX-512 registers, which keep two fused multipliers busy.
pub const WIDTH: usize = 64;
/// The lanes of one such register.
const REGISTER: usize = 8;
/// Tiles of longer samples leave the CPU's first cache, and matrix products are then faster.
const MAX_SHORT: usize = 48;

/// A number for each sample of a tile. Those beyond its samples mean nothing.
pub type Lanes = [f64; WIDTH];

/// Samples, both as rows for drawing batches and as ready tiles for going through all in order.
pub struct Tiled {
    rows: Blocks,
    tiles: Vec<Tile>,
}

impl Tiled {
    pub fn new(rows: Blocks) -> Self {
        Self { tiles: Tile::each(&rows, &all(&rows)), rows }
    }

    /// The tiles of a batch, [`WIDTH`] samples at a time.
    pub fn tiles<'a>(&'a self, batch: &'a [usize]) -> impl Iterator<Item = Cow<'a, Tile>> {
        batch.chunks(WIDTH).map(|samples| {
            let (first, ready) = (samples[0] / WIDTH * WIDTH, &self.tiles[samples[0] / WIDTH]);
            let differs = |found, (&sample, own)| found | (sample ^ own);
            let is_ready = samples.len() == ready.count
                && samples.iter().zip(first..first + WIDTH).fold(0, differs) == 0;
            if is_ready { Cow::Borrowed(ready) } else { Cow::Owned(Tile::of(&self.rows, samples)) }
        })
    }
}

impl Deref for Tiled {
    type Target = Blocks;

    fn deref(&self) -> &Blocks {
        &self.rows
    }
}

/// Up to [`WIDTH`] samples, as columns.
#[derive(Clone)]
pub struct Tile {
    columns: Blocks,
    count: usize,
}

impl Tile {
    /// Any number of rows, a tile at a time.
    pub fn each(rows: &Blocks, samples: &[usize]) -> Vec<Self> {
        samples.chunks(WIDTH).map(|samples| Self::of(rows, samples)).collect()
    }

    pub fn of(rows: &Blocks, samples: &[usize]) -> Self {
        let mut columns = Blocks::scratch(Shape::matrix(rows.shape().cols, WIDTH));
        if samples.len() < WIDTH {
            columns.fill(0.0);
        }
        let features = columns.as_chunks_mut::<WIDTH>().0;
        for (lane, &sample) in (0..WIDTH).zip(samples) {
            features.iter_mut().zip(rows.row(sample)).for_each(|(feature, &x)| feature[lane] = x);
        }
        Self { columns, count: samples.len() }
    }

    #[inline(always)]
    fn features(&self) -> &[Lanes] {
        self.columns.as_chunks().0
    }

    /// The sum of the samples' values.
    pub fn sum(&self, values: &Lanes) -> f64 {
        vectorized!(sum(&values[..self.count]))
    }

    /// xᵀAx of each sample, for a symmetric A.
    pub fn forms(&self, symmetric: &[f64]) -> Lanes {
        let x = self.features();
        if x.len() > MAX_SHORT {
            return column_dots(&self.images(symmetric), &self.columns);
        }
        vectorized! {
            let mut halves = [0.0; WIDTH];
            for (i, row) in symmetric.chunks_exact(x.len()).enumerate() {
                let image = combine(each(#[inline(always)] |lane| 0.5 * row[i] * x[i][lane]), &row[..i], x);
                for lane in 0..WIDTH {
                    halves[lane] = image[lane].mul_add(x[i][lane], halves[lane]);
                }
            }
            each(#[inline(always)] |lane| 2.0 * halves[lane])
        }
    }

    /// ‖Tx‖² of each sample, for a T whose row i ends at column i + 1. Unlike the form of TᵀT, this
    /// loses no digits where T is ill-conditioned.
    pub fn squared_images(&self, trapezoid: &[f64]) -> Lanes {
        let x = self.features();
        if x.len() > MAX_SHORT {
            let images = self.images(trapezoid);
            return column_dots(&images, &images);
        }
        vectorized! {
            let mut squares = [0.0; WIDTH];
            for (i, row) in trapezoid.chunks_exact(x.len()).enumerate() {
                let image = combine([0.0; WIDTH], &row[..i + 2], x);
                for lane in 0..WIDTH {
                    squares[lane] = image[lane].mul_add(image[lane], squares[lane]);
                }
            }
            squares
        }
    }

    fn images(&self, matrix: &[f64]) -> Blocks {
        let length = self.columns.shape().rows;
        product(
            &Blocks::from_slice(Shape::matrix(matrix.len() / length, length), matrix),
            &self.columns,
        )
    }

    /// ‖x − point‖² of each sample. Call it inside `vectorized!`.
    #[inline(always)]
    pub fn squared_distances(&self, point: &[f64]) -> Lanes {
        let mut squares = [0.0; WIDTH];
        for (feature, entry) in self.features().iter().zip(point) {
            for lane in 0..WIDTH {
                let difference = feature[lane] - entry;
                squares[lane] = difference.mul_add(difference, squares[lane]);
            }
        }
        squares
    }
}

/// `sum` plus each feature times its factor.
#[inline(always)]
fn combine(mut sum: Lanes, factors: &[f64], features: &[Lanes]) -> Lanes {
    for (factor, feature) in factors.iter().zip(features) {
        for lane in 0..WIDTH {
            sum[lane] = factor.mul_add(feature[lane], sum[lane]);
        }
    }
    sum
}

fn column_dots(a: &Blocks, b: &Blocks) -> Lanes {
    column_sums(&a.zip(b, |a, b| a * b)).as_chunks().0[0]
}

#[inline(always)]
fn each(value: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; WIDTH];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

/// `f` of each lane, in SIMD if `f` is inlined.
pub fn map(values: &Lanes, f: impl Fn(f64) -> f64) -> Lanes {
    vectorized!(each(
        #[inline(always)]
        |lane| f(values[lane])
    ))
}

/// The same for two values in each lane.
pub fn zip(first: &Lanes, second: &Lanes, f: impl Fn(f64, f64) -> f64) -> Lanes {
    vectorized!(each(
        #[inline(always)]
        |lane| f(first[lane], second[lane])
    ))
}

/// Running sums Σ w·xxᵀ.
pub struct Scatter {
    shape: Shape,
    /// For short samples, a register of partial sums for each entry of the lower triangles.
    sums: Blocks,
}

impl Scatter {
    /// `count` sums of samples of this length.
    pub fn new(count: usize, side: usize) -> Self {
        let shape = Shape::new(count, side, side);
        let partial = Shape::new(count, side * (side + 1) / 2, REGISTER);
        Self { shape, sums: Blocks::zeros(if side > MAX_SHORT { shape } else { partial }) }
    }

    /// Adds a tile's samples to one of the sums.
    pub fn add(&mut self, index: usize, tile: &Tile, mut weights: Lanes) {
        weights[tile.count..].fill(0.0);
        let (x, block) = (tile.features(), self.sums.block_mut(index));
        if x.len() > MAX_SHORT {
            let mut total = Blocks::from_slice(Shape::matrix(x.len(), x.len()), block);
            let weighted = scale_columns(tile.columns.clone(), &weights);
            add_product(&mut total, 1.0, &weighted, tile.columns.t());
            return block.copy_from_slice(&total);
        }
        pulp::Arch::new().dispatch(AddProducts {
            entries: block.as_chunks_mut().0,
            x,
            weights: &weights,
        });
    }

    /// The sums.
    pub fn total(self) -> Blocks {
        let side = self.shape.rows;
        if side > MAX_SHORT {
            return self.sums.symmetrized();
        }
        let (mut total, mut entries) = (Blocks::scratch(self.shape), self.sums.rows());
        for block in total.blocks_mut() {
            for i in 0..side {
                for (j, partial) in entries.by_ref().take(i + 1).enumerate() {
                    let entry = partial.iter().sum();
                    (block[i * side + j], block[j * side + i]) = (entry, entry);
                }
            }
        }
        total
    }
}

/// The kernel of [`Scatter::add`]. The compiler does not find its registers from plain loops.
struct AddProducts<'a> {
    entries: &'a mut [[f64; REGISTER]],
    x: &'a [Lanes],
    weights: &'a Lanes,
}

impl pulp::WithSimd for AddProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) {
        let (Self { entries, x, weights }, mut first) = (self, 0);
        for i in 0..x.len() {
            let weighted = each(
                #[inline(always)]
                |lane| weights[lane] * x[i][lane],
            );
            for (entry, feature) in entries[first..].iter_mut().zip(&x[..=i]) {
                let partial = S::as_mut_simd_f64s(entry).0;
                let (a, b) = (S::as_simd_f64s(&weighted).0, S::as_simd_f64s(feature).0);
                for (offset, sum) in partial.iter_mut().enumerate() {
                    let mut total = *sum;
                    for step in 0..WIDTH / REGISTER {
                        let at = step * (REGISTER / S::F64_LANES) + offset;
                        total = simd.mul_add_f64s(a[at], b[at], total);
                    }
                    *sum = total;
                }
            }
            first += i + 1;
        }
    }
}
