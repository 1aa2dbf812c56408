//! Samples that are mostly zeros, and their products XW and XᵀD, which skip those.

use std::ops::Range;

use crate::data::{Split, Values};
use crate::linalg::{Blocks, Real, Shape, vectorized};

/// The columns of W whose sums are kept in registers together. The rest go in ever smaller groups.
const GROUP: usize = 32;
/// Shorter samples have too few entries to repay a loop over them.
const MIN_LENGTH: usize = 128;
/// Products take the features in tiles, whose rows of W stay in the CPU's cache. The average sample
/// has at least this many entries in a tile, as each loop over them ends in a mispredicted branch.
const TILE_ENTRIES: usize = 64;

/// The entries of a split that are not zero, as stored, sample after sample.
pub struct SparseSamples {
    features: Vec<u32>,
    values: Values,
    /// Where the entries of each tile of each sample start, and where the last ones end.
    starts: Vec<usize>,
    /// The tiles of one sample.
    tiles: usize,
    /// The most entries of one sample.
    longest: usize,
    length: usize,
}

/// The share of entries that are not zero up to which skipping the rest clearly saves time.
///
/// The costs are those of one entry in both products, in units of a dense multiplication.
fn max_density(columns: usize) -> f64 {
    const DENSE_READ: f64 = 7.0;
    const SPARSE_READ: f64 = 60.0;
    const SPARSE_MULTIPLICATION: f64 = 2.0;
    let groups = (columns / GROUP + (columns % GROUP).count_ones() as usize) as f64;
    (DENSE_READ + columns as f64) / (SPARSE_READ * groups + SPARSE_MULTIPLICATION * columns as f64)
}

impl SparseSamples {
    /// For products with a W of so many `columns`; none if dense products are as fast.
    pub fn of(split: &Split, columns: usize) -> Option<Self> {
        let (length, limit) = (split.shape.width(), max_density(columns));
        match &split.values {
            Values::U8(values) => Self::compact(values, length, limit, Values::U8),
            Values::F32(values) => Self::compact(values, length, limit, Values::F32),
            Values::F64(values) => Self::compact(values, length, limit, Values::F64),
        }
    }

    fn compact<S: Copy + Default + PartialEq>(
        dense: &[S],
        length: usize,
        max_density: f64,
        wrap: fn(Vec<S>) -> Values,
    ) -> Option<Self> {
        let count = vectorized!(dense.iter().filter(|&&value| value != S::default()).count());
        let density = count as f64 / dense.len() as f64;
        if length < MIN_LENGTH || count == 0 || density > max_density {
            return None;
        }
        let tile = length.div_ceil((count / (dense.len() / length) / TILE_ENTRIES).max(1));
        // Every entry is written, and a zero is then overwritten, which spares a branch.
        let (mut features, mut values) = (vec![0; count + 1], vec![S::default(); count + 1]);
        let (mut starts, mut end) = (vec![0], 0);
        for sample in dense.chunks_exact(length) {
            for (first, entries) in (0..).step_by(tile).zip(sample.chunks(tile)) {
                for (feature, &value) in (first..).zip(entries) {
                    (features[end], values[end]) = (feature, value);
                    end += usize::from(value != S::default());
                }
                starts.push(end);
            }
        }
        let tiles = length.div_ceil(tile);
        let longest = starts.windows(tiles + 1).step_by(tiles).map(|of| of[tiles] - of[0]).max()?;
        Some(Self { features, values: wrap(values), starts, tiles, longest, length })
    }

    /// The entries of some tiles of a sample.
    #[inline(always)]
    fn entries(&self, sample: usize, tiles: Range<usize>) -> Range<usize> {
        let starts = &self.starts[sample * self.tiles..];
        starts[tiles.start]..starts[tiles.end]
    }

    /// Some samples, each times `scale`.
    pub fn rows<'a, T: Real>(&'a self, samples: &'a [usize], scale: f64) -> SparseRows<'a, T> {
        let mut values = Blocks::scratch(Shape::matrix(samples.len(), self.longest));
        vectorized! {
            for (row, &sample) in values.rows_mut().zip(samples) {
                let entries = self.entries(sample, 0..self.tiles);
                self.values.read_with(entries, row, #[inline(always)] move |_, value| T::of(value * scale));
            }
        }
        SparseRows { all: self, samples, values }
    }
}

/// The matrix X of some sparse samples.
pub struct SparseRows<'a, T: Real> {
    all: &'a SparseSamples,
    samples: &'a [usize],
    /// A row for each sample, which starts with its entries.
    values: Blocks<T>,
}

/// Calls a kernel on each group of columns, with its width and its first column.
macro_rules! in_groups {
    ($columns:expr, $rows:ident.$kernel:ident($factor:expr, $sum:expr)) => {
        in_groups!($columns, $rows.$kernel($factor, $sum), GROUP, 16, 8, 4, 2, 1)
    };
    ($columns:expr, $rows:ident.$kernel:ident($factor:expr, $sum:expr), $($width:tt),*) => {{
        let mut first = 0;
        $(while $columns - first >= $width {
            $rows.$kernel::<$width>(first, $factor, $sum);
            first += $width;
        })*
    }};
}

impl<T: Real> SparseRows<'_, T> {
    /// The length of a sample.
    pub fn length(&self) -> usize {
        self.all.length
    }

    /// XW.
    pub fn times(&self, weights: &Blocks<T>) -> Blocks<T> {
        let mut sum = Blocks::zeros(Shape::matrix(self.samples.len(), weights.shape().cols));
        in_groups!(weights.shape().cols, self.gather(weights, &mut sum));
        sum
    }

    /// Adds XᵀD to `sum`.
    pub fn add_transposed_times(&self, sum: &mut Blocks<T>, cotangents: &Blocks<T>) {
        in_groups!(cotangents.shape().cols, self.scatter(cotangents, sum));
    }

    /// The features of a row that are in a tile and not zero, and their values.
    #[inline(always)]
    fn entries(&self, row: usize, tile: usize) -> (&[u32], &[T]) {
        let (all, sample) = (self.all, self.samples[row]);
        let features = &all.features[all.entries(sample, tile..tile + 1)];
        (features, &self.values.row(row)[all.entries(sample, 0..tile).len()..][..features.len()])
    }

    /// Adds `WIDTH` columns of XW to `sum`.
    fn gather<const WIDTH: usize>(&self, first: usize, weights: &Blocks<T>, sum: &mut Blocks<T>) {
        let (columns, weights) = (weights.shape().cols, &weights[first..]);
        vectorized! {
            for tile in 0..self.all.tiles {
                for (row, sum) in sum.rows_mut().enumerate() {
                    let ((features, values), sum) = (self.entries(row, tile), group_mut(sum, first));
                    let of = |feature: u32| group(weights, feature as usize * columns);
                    let ((pairs, last), (value_pairs, last_value)) = (features.as_chunks::<2>(), values.as_chunks::<2>());
                    // With two sums, no addition waits for the one before it.
                    let (mut even, mut odd) = (*sum, [T::ZERO; WIDTH]);
                    for (pair, values) in pairs.iter().zip(value_pairs) {
                        add_scaled(&mut even, values[0], of(pair[0]));
                        add_scaled(&mut odd, values[1], of(pair[1]));
                    }
                    for (&feature, &value) in last.iter().zip(last_value) {
                        add_scaled(&mut even, value, of(feature));
                    }
                    add_scaled(&mut even, T::ONE, &odd);
                    *sum = even;
                }
            }
        }
    }

    /// Adds `WIDTH` columns of XᵀD to `sum`.
    fn scatter<const WIDTH: usize>(
        &self,
        first: usize,
        cotangents: &Blocks<T>,
        sum: &mut Blocks<T>,
    ) {
        let (columns, sum) = (sum.shape().cols, &mut sum[first..]);
        vectorized! {
            for tile in 0..self.all.tiles {
                for (row, cotangent) in cotangents.rows().enumerate() {
                    let (features, values) = self.entries(row, tile);
                    let terms: [T; WIDTH] = *group(cotangent, first);
                    for (&feature, &value) in features.iter().zip(values) {
                        add_scaled(group_mut(sum, feature as usize * columns), value, &terms);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn group<T, const WIDTH: usize>(values: &[T], start: usize) -> &[T; WIDTH] {
    values[start..start + WIDTH].try_into().expect("it has that length")
}

#[inline(always)]
fn group_mut<T, const WIDTH: usize>(values: &mut [T], start: usize) -> &mut [T; WIDTH] {
    (&mut values[start..start + WIDTH]).try_into().expect("it has that length")
}

/// Its arguments cannot overlap, so the compiler works on whole registers.
#[inline(always)]
fn add_scaled<T: Real, const WIDTH: usize>(sums: &mut [T; WIDTH], factor: T, terms: &[T; WIDTH]) {
    for lane in 0..WIDTH {
        sums[lane] = factor.fma(terms[lane], sums[lane]);
    }
}
