//! The one array type: a stack of matrices, with its entrywise arithmetic.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::ops::{Add, Deref, DerefMut, Mul, Sub};

use faer::{MatMut, MatRef};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::pool::Buffer;
use super::{Real, Rng, dot};

/// Compiles its body apart for the shortest lengths, where a loop would cost more than its work.
macro_rules! with_short_length {
    ($length:expr, |$name:ident| $body:block) => {
        with_short_length!($length, $name, $body, 1, 2, 3, 4, 5, 9)
    };
    ($length:expr, $name:ident, $body:block, $($short:literal),*) => {
        match $length {
            $($short => {
                let $name: usize = $short;
                $body
            })*
            $name => $body,
        }
    };
}
pub(crate) use with_short_length;

/// How many matrices there are, and their size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of matrices.
    pub count: usize,
    /// The rows of each.
    pub rows: usize,
    /// The columns of each.
    pub cols: usize,
}

impl Shape {
    /// `count` matrices of `rows` by `cols`.
    pub const fn new(count: usize, rows: usize, cols: usize) -> Self {
        Self { count, rows, cols }
    }

    /// One matrix.
    pub const fn matrix(rows: usize, cols: usize) -> Self {
        Self::new(1, rows, cols)
    }

    /// The entries of one matrix.
    pub const fn area(self) -> usize {
        self.rows * self.cols
    }

    /// The entries of all the matrices.
    pub const fn size(self) -> usize {
        self.count * self.area()
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.count != 1 {
            write!(f, "{} × ", self.count)?;
        }
        write!(f, "{}×{}", self.rows, self.cols)
    }
}

/// A stack of equally shaped matrices, stored in NumPy's order. It dereferences to its entries.
pub struct Blocks<T: Real = f64> {
    shape: Shape,
    buffer: Buffer<T>,
}

impl<T: Real> Blocks<T> {
    /// Blocks with leftover entries, for a caller that overwrites them all.
    pub(crate) fn scratch(shape: Shape) -> Self {
        Self { shape, buffer: Buffer::take(shape.size()) }
    }

    /// Every entry is `value`.
    pub fn filled(shape: Shape, value: f64) -> Self {
        let mut blocks = Self::scratch(shape);
        blocks.fill(T::of(value));
        blocks
    }

    /// Every entry is zero.
    pub fn zeros(shape: Shape) -> Self {
        Self::filled(shape, 0.0)
    }

    /// Ones on each block's diagonal.
    pub fn identity(shape: Shape) -> Self {
        Self::zeros(shape).plus_diagonal(1.0)
    }

    /// A copy of `values`, which must have as many entries as `shape`.
    pub fn from_slice(shape: Shape, values: &[T]) -> Self {
        let mut blocks = Self::scratch(shape);
        blocks.copy_from_slice(values);
        blocks
    }

    /// Each entry is `entry(block, row, column)`, called in the order of storage.
    pub fn from_fn(shape: Shape, mut entry: impl FnMut(usize, usize, usize) -> T) -> Self {
        let mut blocks = Self::scratch(shape);
        for (index, row) in blocks.rows_mut().enumerate() {
            let (block, i) = (index / shape.rows, index % shape.rows);
            for (j, value) in row.iter_mut().enumerate() {
                *value = entry(block, i, j);
            }
        }
        blocks
    }

    /// Independent standard normal entries.
    pub fn gaussian(shape: Shape, rng: &mut Rng) -> Self {
        Self::from_fn(shape, |_, _, _| T::of(rng.sample(rand_distr::StandardNormal)))
    }

    /// The shape.
    #[inline(always)]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The same entries in another shape of the same size.
    pub fn reshaped(mut self, shape: Shape) -> Self {
        assert_eq!(shape.size(), self.shape.size());
        self.shape = shape;
        self
    }

    /// The entries of one block.
    #[inline(always)]
    pub fn block(&self, index: usize) -> &[T] {
        &self[index * self.shape.area()..][..self.shape.area()]
    }

    /// The entries of one block, to change.
    #[inline(always)]
    pub fn block_mut(&mut self, index: usize) -> &mut [T] {
        let area = self.shape.area();
        &mut self[index * area..][..area]
    }

    /// The entries of each block.
    #[inline(always)]
    pub fn blocks(&self) -> std::slice::ChunksExact<'_, T> {
        self.chunks_exact(self.shape.area())
    }

    /// The entries of each block, to change.
    #[inline(always)]
    pub fn blocks_mut(&mut self) -> std::slice::ChunksExactMut<'_, T> {
        let area = self.shape.area();
        self.chunks_exact_mut(area)
    }

    /// One row, counting through all blocks.
    #[inline(always)]
    pub fn row(&self, index: usize) -> &[T] {
        &self[index * self.shape.cols..][..self.shape.cols]
    }

    /// The rows of all blocks.
    #[inline(always)]
    pub fn rows(&self) -> std::slice::ChunksExact<'_, T> {
        self.chunks_exact(self.shape.cols)
    }

    /// The rows of all blocks, to change.
    #[inline(always)]
    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, T> {
        let cols = self.shape.cols;
        self.chunks_exact_mut(cols)
    }

    /// A copy of some rows, as one matrix.
    pub fn row_range(&self, range: std::ops::Range<usize>) -> Self {
        let cols = self.shape.cols;
        let values = &self[range.start * cols..range.end * cols];
        Self::from_slice(Shape::matrix(range.len(), cols), values)
    }

    /// One block as a faer matrix.
    pub fn mat(&self, index: usize) -> MatRef<'_, T> {
        MatRef::from_row_major_slice(self.block(index), self.shape.rows, self.shape.cols)
    }

    /// One block as a faer matrix, to change.
    pub fn mat_mut(&mut self, index: usize) -> MatMut<'_, T> {
        let Shape { rows, cols, .. } = self.shape;
        MatMut::from_row_major_slice_mut(self.block_mut(index), rows, cols)
    }

    /// `f` of each entry. Make it a `move` closure: a borrowed number keeps the loop from being vectorized.
    pub fn map<U: Real>(&self, f: impl Fn(T) -> U) -> Blocks<U> {
        let mut out = Blocks::scratch(self.shape);
        vectorized! {
            for (out, &value) in out.iter_mut().zip(self.iter()) {
                *out = f(value);
            }
        }
        out
    }

    /// The same values in another precision.
    pub fn cast<U: Real>(&self) -> Blocks<U> {
        self.map(|value| U::of(value.into()))
    }

    /// The same, borrowed if that is their own precision.
    pub(crate) fn view<U: Real>(&self) -> Cow<'_, Blocks<U>> {
        (self as &dyn Any).downcast_ref().map_or_else(|| Cow::Owned(self.cast()), Cow::Borrowed)
    }

    /// The same, moved if that is their own precision.
    pub(crate) fn converted<U: Real>(self) -> Blocks<U> {
        let mut slot = Some(self);
        let moved = (&mut slot as &mut dyn Any).downcast_mut().and_then(Option::take);
        moved.or_else(|| slot.map(|own| own.cast())).expect("one of the two holds them")
    }

    /// `f` of each entry and its partner in `other`.
    pub fn zip<U: Real>(&self, other: &Self, f: impl Fn(T, T) -> U) -> Blocks<U> {
        assert_eq!(self.shape, other.shape);
        let mut out = Blocks::scratch(self.shape);
        vectorized! {
            for ((out, &a), &b) in out.iter_mut().zip(self.iter()).zip(other.iter()) {
                *out = f(a, b);
            }
        }
        out
    }

    /// Replaces each entry by `f` of it and its partner in `other`.
    pub fn update(&mut self, other: &Self, f: impl Fn(T, T) -> T) {
        assert_eq!(self.shape, other.shape);
        vectorized! {
            for (a, &b) in self.iter_mut().zip(other.iter()) {
                *a = f(*a, b);
            }
        }
    }

    /// `self + scale * other`.
    pub fn plus(mut self, scale: f64, other: &Self) -> Self {
        let scale = T::of(scale);
        self.update(other, move |a, b| scale.fma(b, a));
        self
    }

    /// `self + value * I`.
    pub fn plus_diagonal(mut self, value: f64) -> Self {
        let Shape { rows, cols, .. } = self.shape;
        for block in self.blocks_mut() {
            for i in 0..rows.min(cols) {
                block[i * cols + i] += T::of(value);
            }
        }
        self
    }

    /// Multiplies each block by `factor(its index)`.
    pub fn scale_blocks(self, factor: impl Fn(usize) -> T) -> Self {
        let mut factors = Self::scratch(Shape::matrix(1, self.shape.count));
        vectorized! {
            for (index, out) in factors.iter_mut().enumerate() {
                *out = factor(index);
            }
        }
        self.scaled_by(&factors)
    }

    fn scaled_by(mut self, factors: &[T]) -> Self {
        vectorized! {
            with_short_length!(self.shape.area(), |area| {
                for (block, &factor) in self.chunks_exact_mut(area).zip(factors) {
                    for value in block {
                        *value *= factor;
                    }
                }
            })
        }
        self
    }

    /// The sum of the products of all entries.
    pub fn dot(&self, other: &Self) -> f64 {
        assert_eq!(self.shape, other.shape);
        vectorized!(dot(self, other).into())
    }

    /// The inner product of each block with its partner in `other`, as 1×1 blocks.
    pub fn block_dots(&self, other: &Self) -> Self {
        let mut dots = Self::scratch(Shape::new(self.shape.count, 1, 1));
        vectorized! {
            with_short_length!(self.shape.area(), |area| {
                let pairs = self.chunks_exact(area).zip(other.chunks_exact(area));
                for (out, (a, b)) in dots.iter_mut().zip(pairs) {
                    *out = dot(a, b);
                }
            })
        }
        dots
    }

    /// The Frobenius norm over all blocks.
    pub fn norm(&self) -> f64 {
        self.dot(self).sqrt()
    }

    /// The sum of the diagonals of all blocks.
    pub fn trace(&self) -> f64 {
        self.blocks().flat_map(|b| b.iter().step_by(self.shape.cols + 1)).map(|&v| v.into()).sum()
    }

    /// Whether no entry is NaN or infinite.
    pub fn is_finite(&self) -> bool {
        self.iter().all(|&value| value.into().is_finite())
    }
}

impl<T: Real> Deref for Blocks<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.buffer.values()
    }
}

impl<T: Real> DerefMut for Blocks<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.buffer.values_mut()
    }
}

impl<T: Real> Clone for Blocks<T> {
    fn clone(&self) -> Self {
        Self::from_slice(self.shape, self)
    }
}

impl<T: Real> PartialEq for Blocks<T> {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self[..] == other[..]
    }
}

impl<T: Real> fmt::Debug for Blocks<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.shape, &self[..])
    }
}

impl<T: Real> Add<&Blocks<T>> for Blocks<T> {
    type Output = Self;

    fn add(self, other: &Self) -> Self {
        self.plus(1.0, other)
    }
}

impl<T: Real> Sub<&Blocks<T>> for Blocks<T> {
    type Output = Self;

    fn sub(self, other: &Self) -> Self {
        self.plus(-1.0, other)
    }
}

impl<T: Real> Mul<f64> for Blocks<T> {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        let (shape, factor) = (self.shape, T::of(factor));
        self.reshaped(Shape::matrix(1, shape.size())).scaled_by(&[factor]).reshaped(shape)
    }
}
