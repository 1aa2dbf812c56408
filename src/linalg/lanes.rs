//! Cyclic Jacobi on many small matrices at once, one in each SIMD lane.
//!
//! The rotations act on a factor B from one side, until its columns are orthogonal. They are then
//! the eigenvectors of BBᵀ, and their squared lengths its eigenvalues. Working on the factor keeps
//! small eigenvalues accurate and never negative, and no rotation has to be accumulated.
//!
//! Everything here is inlined into the caller's `vectorized!` block.

use super::{Blocks, Real, Shape};

/// Matrices at a time: four AVX-512 registers, which hide the latency of the square roots.
pub const LANES: usize = 32;

/// One entry of every matrix.
pub type Lanes<T = f64> = [T; LANES];

/// Convergence is quadratic, and takes about five.
const MOST_SWEEPS: usize = 40;

#[inline(always)]
fn dot<T: Real>(a: &[Lanes<T>], b: &[Lanes<T>]) -> Lanes<T> {
    let mut sum = [T::ZERO; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sum[lane] = a[lane].fma(b[lane], sum[lane]);
        }
    }
    sum
}

/// Copies a matrix into one lane.
#[inline(always)]
pub fn load(matrices: &mut [Lanes], lane: usize, matrix: &[f64]) {
    for (entry, &value) in matrices.iter_mut().zip(matrix) {
        entry[lane % LANES] = value;
    }
}

/// AᵀB.
#[inline(always)]
pub fn transposed_product(out: &mut [Lanes], a: &[Lanes], b: &[Lanes], side: usize) {
    for i in 0..side {
        for j in 0..side {
            let mut sum = [0.0; LANES];
            for k in 0..side {
                let (a, b) = (&a[k * side + i], &b[k * side + j]);
                for lane in 0..LANES {
                    sum[lane] = a[lane].mul_add(b[lane], sum[lane]);
                }
            }
            out[i * side + j] = sum;
        }
    }
}

/// Rotates the rows in pairs until no cosine between them is above `tolerance`, and gives their
/// squared lengths.
#[inline(always)]
pub fn orthogonalize<T: Real>(rows: &mut [Lanes<T>], squares: &mut [Lanes<T>], tolerance: f64) {
    let side = squares.len();
    for _ in 0..MOST_SWEEPS {
        for (i, square) in squares.iter_mut().enumerate() {
            let row = &rows[i * side..][..side];
            *square = dot(row, row);
        }
        if are_orthogonal(rows, squares, T::of(tolerance * tolerance)) {
            return;
        }
        // Pairs with the same sum of indices share no row, so their rotations overlap in the CPU.
        for sum in 1..2 * side - 2 {
            for p in sum.saturating_sub(side - 1)..sum.div_ceil(2) {
                rotate(rows, squares, p, sum - p);
            }
        }
    }
    squares.fill([T::of(f64::NAN); LANES]);
}

/// The same with the rotations in single precision. Each matrix is brought to unit size for them.
#[inline(always)]
pub fn orthogonalize_in_single(rows: &mut [Lanes], squares: &mut [Lanes], tolerance: f64) {
    let total = dot(rows, rows);
    let size = each(|lane| total[lane].sqrt() + f64::TINY);
    let inverse_size = each(|lane| size[lane].recip());
    let mut scratch = Blocks::<f32>::scratch(Shape::matrix(rows.len() + squares.len(), LANES));
    let (narrow_rows, narrow_squares) = scratch.as_chunks_mut().0.split_at_mut(rows.len());
    rescale(narrow_rows, rows, &inverse_size);
    orthogonalize(narrow_rows, narrow_squares, tolerance);
    rescale(rows, narrow_rows, &size);
    rescale(squares, narrow_squares, &total);
}

/// Copies entries into another precision, each lane times its factor.
#[inline(always)]
fn rescale<T: Real, U: Real>(out: &mut [Lanes<U>], entries: &[Lanes<T>], factors: &Lanes) {
    for (out, entry) in out.iter_mut().zip(entries) {
        // Without this barrier the compiler vectorizes across entries, with slow gathers.
        let entry = std::hint::black_box(entry);
        *out = each(|lane| U::of(entry[lane].into() * factors[lane]));
    }
}

#[inline(always)]
fn are_orthogonal<T: Real>(rows: &[Lanes<T>], squares: &[Lanes<T>], tolerance: T) -> bool {
    let side = squares.len();
    for p in 0..side {
        for q in p + 1..side {
            let inner = dot(&rows[p * side..][..side], &rows[q * side..][..side]);
            let mut slanted = false;
            for lane in 0..LANES {
                // A lane of NaN compares false, and so does not hold up the others.
                slanted |=
                    inner[lane] * inner[lane] > tolerance * squares[p][lane] * squares[q][lane];
            }
            if slanted {
                return false;
            }
        }
    }
    true
}

/// Makes rows `p < q` orthogonal by the smaller of the two rotations that do.
#[inline(always)]
fn rotate<T: Real>(rows: &mut [Lanes<T>], squares: &mut [Lanes<T>], p: usize, q: usize) {
    let side = squares.len();
    let (before, after) = rows.split_at_mut(q * side);
    let (first, second) = (&mut before[p * side..][..side], &mut after[..side]);
    let inner = dot(first, second);
    let half = each(|lane| T::of(0.5) * (squares[q][lane] - squares[p][lane]));
    // One slow operation in each pass over the lanes, so that none waits for the one before it.
    let radius = each(|lane| half[lane].fma(half[lane], inner[lane] * inner[lane]).root());
    // The last term turns 0/0 into no rotation, for rows that are orthogonal and equally long.
    let adjacent = each(|lane| half[lane].signed_like(T::ONE) + radius[lane] + T::TINY);
    let length = each(|lane| adjacent[lane].fma(adjacent[lane], inner[lane] * inner[lane]).root());
    let inverse_length = each(|lane| T::ONE / length[lane]);
    let cos = each(|lane| adjacent[lane] * inverse_length[lane]);
    let sin = each(|lane| inner[lane] * inverse_length[lane].signed_like(half[lane]));
    // The shift is inner · tan, in a form that needs no second division.
    let shift =
        each(|lane| (T::of(2.0) * radius[lane] * sin[lane] * sin[lane]).signed_like(half[lane]));
    squares[p] = each(|lane| squares[p][lane] - shift[lane]);
    squares[q] = each(|lane| squares[q][lane] + shift[lane]);
    for (first, second) in first.iter_mut().zip(second) {
        turn(first, second, &cos, &sin);
    }
}

/// Its arguments cannot overlap, so the compiler updates them in place with whole registers.
#[inline(always)]
fn turn<T: Real>(first: &mut Lanes<T>, second: &mut Lanes<T>, cos: &Lanes<T>, sin: &Lanes<T>) {
    for lane in 0..LANES {
        let (a, b) = (first[lane], second[lane]);
        first[lane] = cos[lane].fma(a, -sin[lane] * b);
        second[lane] = cos[lane].fma(b, sin[lane] * a);
    }
}

/// As `array::from_fn`, with which a rotation takes up to 30% longer on AVX2.
#[inline(always)]
fn each<T: Real>(value: impl Fn(usize) -> T) -> Lanes<T> {
    let mut lanes = [T::ZERO; LANES];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

/// Entry (i, j) of Σₖ weightₖ rowₖ rowₖᵀ.
#[inline(always)]
pub fn weighted_outer(rows: &[Lanes], weights: &[Lanes], i: usize, j: usize) -> Lanes {
    let mut sum = [0.0; LANES];
    for (row, weight) in rows.chunks_exact(weights.len()).zip(weights) {
        let (a, b) = (&row[i], &row[j]);
        for lane in 0..LANES {
            sum[lane] = (weight[lane] * a[lane]).mul_add(b[lane], sum[lane]);
        }
    }
    sum
}
