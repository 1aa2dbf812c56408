//! faer's decompositions on blocks, without allocation. A failure gives NaN, which a run then
//! reports as divergence.

use std::cell::RefCell;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::lu::partial_pivoting as lu;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, ColMut, Par};

use super::{Blocks, Real, Shape, product, symmetric_product};

thread_local! {
    static SCRATCH: RefCell<Option<MemBuffer>> = const { RefCell::new(None) };
    static PIVOTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn release_scratch() {
    SCRATCH.set(None);
    PIVOTS.set(Vec::new());
}

fn with_scratch<R>(need: StackReq, work: impl FnOnce(&mut MemStack) -> R) -> R {
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.take_if(|buffer| !MemStack::new(buffer).can_hold(need));
        work(MemStack::new(scratch.get_or_insert_with(|| MemBuffer::new(need))))
    })
}

/// The eigendecomposition of symmetric blocks.
#[derive(Debug, Clone)]
pub struct Eigen {
    /// For each block, a row of eigenvalues in ascending order.
    pub values: Blocks,
    /// For each block, the matching unit eigenvectors as rows.
    pub vectors: Blocks,
}

impl Eigen {
    /// Decomposes each block.
    pub fn of(symmetric: &Blocks) -> Self {
        let mut vectors = Blocks::zeros(symmetric.shape());
        let values = eigenvalues(symmetric, Some(&mut vectors));
        Self { values, vectors }
    }

    /// The matrix function V f(Λ) Vᵀ.
    pub fn map(&self, f: impl Fn(f64) -> f64) -> Blocks {
        let mut scaled = self.vectors.clone();
        for (vector, &value) in scaled.rows_mut().zip(self.values.iter()) {
            let factor = f(value);
            vector.iter_mut().for_each(|entry| *entry *= factor);
        }
        symmetric_product(self.vectors.t(), &scaled)
    }

    /// The eigenvectors of the first block's `count` largest eigenvalues, largest first, as columns.
    pub fn leading(&self, count: usize) -> Blocks {
        let side = self.values.shape().cols;
        Blocks::from_fn(Shape::matrix(side, count), |_, i, j| self.vectors.row(side - 1 - j)[i])
    }

    /// The derivative of a matrix function along `direction`, which is its own adjoint.
    /// `slope(a, b)` is (f(a) − f(b))/(a − b), written so that it also holds where a = b.
    pub(crate) fn derivative(&self, direction: &Blocks, slope: impl Fn(f64, f64) -> f64) -> Blocks {
        let rotated = product(&product(&self.vectors, direction), self.vectors.t());
        let slopes = Blocks::from_fn(direction.shape(), |block, i, j| {
            slope(self.values.row(block)[i], self.values.row(block)[j])
        });
        product(self.vectors.t(), &product(&rotated.zip(&slopes, |a, b| a * b), &self.vectors))
    }
}

/// Each block's eigenvalues, and its eigenvectors if there is a place for them.
pub(super) fn eigenvalues(symmetric: &Blocks, mut vectors: Option<&mut Blocks>) -> Blocks {
    let Shape { count, rows: side, .. } = symmetric.shape();
    let mut values = Blocks::filled(Shape::new(count, 1, side), f64::NAN);
    if !symmetric.is_finite() {
        return values;
    }
    let wanted = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let need = evd::self_adjoint_evd_scratch::<f64>(side, wanted, Par::Seq, Default::default());
    for (index, values) in values.blocks_mut().enumerate() {
        let matrix = symmetric.mat(index).transpose();
        let vectors = vectors.as_mut().map(|vectors| vectors.mat_mut(index).transpose_mut());
        let diagonal = ColMut::from_slice_mut(values).as_diagonal_mut();
        let solved = with_scratch(need, |stack| {
            evd::self_adjoint_evd(matrix, diagonal, vectors, Par::Seq, stack, Default::default())
        });
        if solved.is_err() {
            values.fill(f64::NAN);
        }
    }
    values
}

/// A = U diag(values) Vᵀ, for blocks with at least as many rows as columns.
pub(super) struct Svd {
    /// Uᵀ.
    pub left: Blocks,
    pub values: Blocks,
    /// Vᵀ.
    pub right: Blocks,
}

impl Svd {
    pub fn of(tall: &Blocks) -> Self {
        let Shape { count, rows, cols } = tall.shape();
        let unknown = |rows, cols| Blocks::filled(Shape::new(count, rows, cols), f64::NAN);
        let failed = || Self {
            left: unknown(cols, rows),
            values: unknown(1, cols),
            right: unknown(cols, cols),
        };
        let mut parts = failed();
        let thin = ComputeSvdVectors::Thin;
        let need = svd::svd_scratch::<f64>(rows, cols, thin, thin, Par::Seq, Default::default());
        let solved = tall.is_finite()
            && (0..count).all(|index| {
                let s = ColMut::from_slice_mut(parts.values.block_mut(index)).as_diagonal_mut();
                let u = Some(parts.left.mat_mut(index).transpose_mut());
                let v = Some(parts.right.mat_mut(index).transpose_mut());
                with_scratch(need, |stack| {
                    svd::svd(tall.mat(index), s, u, v, Par::Seq, stack, Default::default()).is_ok()
                })
            });
        if solved { parts } else { failed() }
    }
}

/// The inverse of each square block.
pub fn inverse(square: &Blocks) -> Blocks {
    inverse_and_factors(square).0
}

/// The inverse of each square block, and the logarithm of its determinant's magnitude.
pub fn inverse_and_log_determinant(square: &Blocks) -> (Blocks, Blocks) {
    let ((inverse, factors), Shape { count, rows, .. }) =
        (inverse_and_factors(square), square.shape());
    let of_block =
        |k, _, _| factors.block(k).iter().step_by(rows + 1).map(|pivot| pivot.abs().ln()).sum();
    (inverse, Blocks::from_fn(Shape::new(count, 1, 1), of_block))
}

/// The inverses, and the LU factors that they come from.
fn inverse_and_factors(square: &Blocks) -> (Blocks, Blocks) {
    let side = square.shape().rows;
    let (mut factors, mut out) = (square.clone(), Blocks::zeros(square.shape()));
    let need =
        lu::factor::lu_in_place_scratch::<usize, f64>(side, side, Par::Seq, Default::default())
            .or(lu::inverse::inverse_scratch::<usize, f64>(side, Par::Seq));
    PIVOTS.with_borrow_mut(|pivots| {
        pivots.resize(2 * side, 0);
        let (forward, back) = pivots.split_at_mut(side);
        for index in 0..square.shape().count {
            // Inverting the transpose into the transpose gives faer the layout that it prefers.
            with_scratch(need, |stack| {
                let matrix = factors.mat_mut(index).transpose_mut();
                let (_, order) = lu::factor::lu_in_place(
                    matrix,
                    forward,
                    back,
                    Par::Seq,
                    stack,
                    Default::default(),
                );
                let (out, both) =
                    (out.mat_mut(index).transpose_mut(), factors.mat(index).transpose());
                lu::inverse::inverse(out, both, both, order, Par::Seq, stack);
            });
        }
    });
    (out, factors)
}

/// The lower triangular C with CCᵀ = A, for each positive definite block.
pub fn cholesky<T: Real>(positive: &Blocks<T>) -> Blocks<T> {
    let side = positive.shape().rows;
    let mut factors = factored(positive.clone()).transposed();
    for (index, row) in factors.rows_mut().enumerate() {
        row[index % side + 1..].fill(T::ZERO);
    }
    factors
}

/// The cotangent of the argument of [`cholesky`], given its result (Murray, "Differentiation of the
/// Cholesky decomposition", 2016).
pub fn cholesky_adjoint(factors: &Blocks, cotangent: &Blocks) -> Blocks {
    let lower = product(factors.t(), cotangent).transposed().mirrored() * 0.5;
    let inverses = inverse_transposed(factors);
    product(&inverses, &product(&lower, inverses.t()))
}

/// Each block of `left` times the Cholesky factor of its partner, whose upper triangle alone is read.
pub fn times_cholesky<T: Real>(left: &Blocks<T>, positive: Blocks<T>) -> Blocks<T> {
    /// Below this side, skipping the zeros takes longer than multiplying them.
    const MIN_TRIANGULAR_SIDE: usize = 48;
    if positive.shape().rows < MIN_TRIANGULAR_SIDE {
        return product(left, &cholesky(&positive));
    }
    let (mut out, factors) = (Blocks::scratch(left.shape()), factored(positive).transposed());
    let (whole, upper) = (BlockStructure::Rectangular, BlockStructure::TriangularUpper);
    for index in 0..left.shape().count {
        let (out, factor, left) = (
            out.mat_mut(index).transpose_mut(),
            factors.mat(index).transpose(),
            left.mat(index).transpose(),
        );
        triangular::matmul(
            out,
            whole,
            Accum::Replace,
            factor,
            upper,
            left,
            whole,
            T::ONE,
            Par::Seq,
        );
    }
    out
}

/// C⁻ᵀ of each Cholesky factor C.
pub fn inverse_transposed<T: Real>(factors: &Blocks<T>) -> Blocks<T> {
    let mut inverses = Blocks::zeros(factors.shape());
    for index in 0..factors.shape().count {
        let inverse = inverses.mat_mut(index).transpose_mut();
        invert_lower_triangular(inverse, factors.mat(index), Par::Seq);
    }
    inverses
}

/// Each block with Cᵀ in its upper triangle, which is the layout that faer is fast on. A block that
/// is not positive definite becomes NaN.
pub(super) fn factored<T: Real>(mut positive: Blocks<T>) -> Blocks<T> {
    let Shape { count, rows: side, .. } = positive.shape();
    let need = llt::factor::cholesky_in_place_scratch::<T>(side, Par::Seq, Default::default());
    for index in 0..count {
        let failed = with_scratch(need, |stack| {
            let (matrix, as_is) = (positive.mat_mut(index).transpose_mut(), Default::default());
            llt::factor::cholesky_in_place(matrix, as_is, Par::Seq, stack, Default::default())
                .is_err()
        });
        if failed {
            positive.block_mut(index).fill(T::of(f64::NAN));
        }
    }
    positive
}

/// The inverse of one positive definite matrix.
pub(super) fn inverse_of_positive(positive: Blocks) -> Blocks {
    let (mut out, factor) = (Blocks::scratch(positive.shape()), factored(positive));
    with_scratch(llt::inverse::inverse_scratch::<f64>(out.shape().rows, Par::Seq), |stack| {
        llt::inverse::inverse(
            out.mat_mut(0).transpose_mut(),
            factor.mat(0).transpose(),
            Par::Seq,
            stack,
        );
    });
    out.mirrored()
}

/// A⁻¹B for one positive definite A.
pub fn solve(positive: &Blocks, mut right: Blocks) -> Blocks {
    let factor = factored(positive.clone());
    with_scratch(StackReq::EMPTY, |stack| {
        llt::solve::solve_in_place(factor.mat(0).transpose(), right.mat_mut(0), Par::Seq, stack);
    });
    right
}
