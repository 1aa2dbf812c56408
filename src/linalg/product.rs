//! Matrix products, block by block. An operand with one block is paired with every other block.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};

use super::real::is_single;
use super::{Blocks, Real, Shape};

/// Below this many multiplications, a whole product is faster than half of one and a mirror.
const SMALLEST_TRIANGULAR: usize = 64 * 64 * 64;

/// A factor of a product: `&blocks`, or `blocks.t()` for their transposes.
#[derive(Clone, Copy)]
pub struct Operand<'a, T: Real> {
    blocks: &'a Blocks<T>,
    transposed: bool,
}

impl<'a, T: Real> From<&'a Blocks<T>> for Operand<'a, T> {
    fn from(blocks: &'a Blocks<T>) -> Self {
        Self { blocks, transposed: false }
    }
}

impl<T: Real> Blocks<T> {
    /// The transposes, as a factor of a product. Nothing is copied.
    pub fn t(&self) -> Operand<'_, T> {
        self.t_if(true)
    }

    pub(crate) fn t_if(&self, transposed: bool) -> Operand<'_, T> {
        Operand { blocks: self, transposed }
    }
}

impl<'a, T: Real> Operand<'a, T> {
    fn shape(self) -> Shape {
        let Shape { count, rows, cols } = self.blocks.shape();
        if self.transposed { Shape::new(count, cols, rows) } else { Shape::new(count, rows, cols) }
    }

    fn turned(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    fn mat(self, index: usize) -> MatRef<'a, T> {
        let mat = self.blocks.mat(index.min(self.blocks.shape().count - 1));
        if self.transposed { mat.transpose() } else { mat }
    }
}

fn product_shape<T: Real>(a: Operand<T>, b: Operand<T>) -> Shape {
    let (a, b) = (a.shape(), b.shape());
    assert!(a.cols == b.rows, "cannot multiply {a} by {b}");
    Shape::new(a.count.max(b.count), a.rows, b.cols)
}

/// A·B.
pub fn product<'a, T: Real>(
    a: impl Into<Operand<'a, T>>,
    b: impl Into<Operand<'a, T>>,
) -> Blocks<T> {
    let (a, b) = (a.into(), b.into());
    let mut out = Blocks::scratch(product_shape(a, b));
    multiply(&mut out, Accum::Replace, T::ONE, a, b);
    out
}

/// Adds `scale`·A·B to `sum`. If `sum` is one block, it receives the products of all blocks.
pub fn add_product<'a, T: Real>(
    sum: &mut Blocks<T>,
    scale: f64,
    a: impl Into<Operand<'a, T>>,
    b: impl Into<Operand<'a, T>>,
) {
    multiply(sum, Accum::Add, T::of(scale), a.into(), b.into());
}

/// A·B where that is known to be symmetric, in little more than half the time.
pub fn symmetric_product<'a, T: Real>(
    a: impl Into<Operand<'a, T>>,
    b: impl Into<Operand<'a, T>>,
) -> Blocks<T> {
    plus_symmetric_product(None, a.into(), b.into())
}

/// The same, added to a symmetric `sum` if there is one.
pub(super) fn plus_symmetric_product<T: Real>(
    sum: Option<Blocks<T>>,
    a: Operand<T>,
    b: Operand<T>,
) -> Blocks<T> {
    let upper = upper_product(sum, a, b);
    if is_worth_halving(a, b) { upper.mirrored() } else { upper }
}

fn is_worth_halving<T: Real>(a: Operand<T>, b: Operand<T>) -> bool {
    product_shape(a, b).area() * a.shape().cols >= SMALLEST_TRIANGULAR
}

/// The upper triangle of `sum` + A·B. The entries below it may be anything.
pub(crate) fn upper_product<T: Real>(
    sum: Option<Blocks<T>>,
    a: Operand<T>,
    b: Operand<T>,
) -> Blocks<T> {
    let (shape, accum) = (product_shape(a, b), sum.as_ref().map_or(Accum::Replace, |_| Accum::Add));
    let mut out = sum.unwrap_or_else(|| Blocks::scratch(shape));
    if !is_worth_halving(a, b) {
        multiply(&mut out, accum, T::ONE, a, b);
        return out;
    }
    for index in 0..shape.count {
        let whole = BlockStructure::Rectangular;
        let (left, right) = (b.mat(index).transpose(), a.mat(index).transpose());
        let (out, half) = (out.mat_mut(index).transpose_mut(), BlockStructure::TriangularLower);
        triangular::matmul(out, half, accum, left, whole, right, whole, T::ONE, Par::Seq);
    }
    out
}

fn multiply<T: Real>(out: &mut Blocks<T>, accum: Accum, scale: T, a: Operand<T>, b: Operand<T>) {
    let (Shape { count, rows, cols }, inner) = (product_shape(a, b), a.shape().cols);
    let targets = out.shape().count;
    assert!(out.shape() == Shape::new(targets, rows, cols) && (targets == count || targets == 1));
    // faer's kernels are at their best when the result's contiguous direction is down a column.
    let gemm = |out: MatMut<T>, a: MatRef<T>, b: MatRef<T>| {
        matmul(out.transpose_mut(), accum, b.transpose(), a.transpose(), scale, Par::Seq);
    };
    if count > 1 && targets == count {
        // With one factor shared, the other's blocks stack into a single matrix.
        if b.shape().count == 1 && !a.transposed {
            let out = MatMut::from_row_major_slice_mut(out, count * rows, cols);
            return gemm(
                out,
                MatRef::from_row_major_slice(a.blocks, count * rows, inner),
                b.mat(0),
            );
        }
        if a.shape().count == 1 && cols == 1 {
            let out = MatMut::from_row_major_slice_mut(out, count, rows);
            let stacked = MatRef::from_row_major_slice(b.blocks, count, inner);
            return gemm(out, stacked, a.mat(0).transpose());
        }
    }
    if cols == 1
        && (rows == 1 || inner == 1)
        && [targets, a.shape().count, b.shape().count] == [count; 3]
        && count > 1
    {
        return columns(out, accum, scale, a.blocks, b.blocks);
    }
    if count == 1 && is_thin::<T>(rows, inner, cols) {
        let turned = product(b.turned(), a.turned()).transposed();
        return receive(out, accum, scale, &turned);
    }
    match (rows == cols && cols == inner).then_some(rows) {
        Some(2) => small::<T, 2>(out, accum, scale, a, b),
        Some(3) => small::<T, 3>(out, accum, scale, a, b),
        Some(4) => small::<T, 4>(out, accum, scale, a, b),
        Some(5) => small::<T, 5>(out, accum, scale, a, b),
        Some(6) => small::<T, 6>(out, accum, scale, a, b),
        _ => (0..count).for_each(|k| gemm(out.mat_mut(k % targets), a.mat(k), b.mat(k))),
    }
}

/// Many inner products of two columns, or many columns that are each multiplied by a number.
fn columns<T: Real>(out: &mut Blocks<T>, accum: Accum, scale: T, a: &Blocks<T>, b: &Blocks<T>) {
    let terms = match b.shape().area() {
        1 => a.clone().scale_blocks(|k| b[k]).reshaped(out.shape()),
        _ => a.block_dots(b),
    };
    receive(out, accum, scale, &terms);
}

/// Whether the rows of a product would fill so little of a SIMD register that it is faster to form
/// its transpose.
fn is_thin<T: Real>(rows: usize, inner: usize, cols: usize) -> bool {
    /// Below this, transposing the result costs more than it saves.
    const MIN_LENGTH: usize = 32;
    let max_cols = if is_single::<T>() { 15 } else { 4 };
    (2..=max_cols).contains(&cols) && rows.min(inner) >= MIN_LENGTH
}

/// Sets `out` to `scale`·`terms`, or adds that.
fn receive<T: Real>(out: &mut Blocks<T>, accum: Accum, scale: T, terms: &Blocks<T>) {
    match accum {
        Accum::Replace => out.update(terms, move |_, term| scale * term),
        Accum::Add => out.update(terms, move |sum, term| scale.fma(term, sum)),
    }
}

/// Square products so small that choosing a kernel for each would cost more than running it.
fn small<T: Real, const D: usize>(
    out: &mut Blocks<T>,
    accum: Accum,
    scale: T,
    a: Operand<T>,
    b: Operand<T>,
) {
    let count = product_shape(a, b).count;
    let copies = [a, b].map(|factor| factor.transposed.then(|| factor.blocks.transposed()));
    let [a, b] = [(a, &copies[0]), (b, &copies[1])].map(|(factor, copy)| {
        copy.as_ref().unwrap_or(factor.blocks).as_chunks::<D>().0.as_chunks::<D>().0
    });
    let out = out.as_chunks_mut::<D>().0.as_chunks_mut::<D>().0;
    vectorized! {
        for index in 0..count {
            let (a, b) = (&a[index.min(a.len() - 1)], &b[index.min(b.len() - 1)]);
            let mut rows = [[T::ZERO; D]; D];
            for k in 0..D {
                for i in 0..D {
                    for j in 0..D {
                        rows[i][j] = a[i][k].fma(b[k][j], rows[i][j]);
                    }
                }
            }
            let out = &mut out[index.min(out.len() - 1)];
            if accum == Accum::Replace {
                *out = rows;
            } else {
                for i in 0..D {
                    for j in 0..D {
                        out[i][j] = scale.fma(rows[i][j], out[i][j]);
                    }
                }
            }
        }
    }
}
