//! Cyclic Jacobi on many small matrices at once, one in each SIMD lane.
//!
//! The rotations act on a factor B from one side, until its columns are orthogonal. They are then
//! the eigenvectors of BBᵀ, and their squared lengths its eigenvalues. Working on the factor keeps
//! small eigenvalues accurate and never negative, and no rotation has to be accumulated.
//!
//! Everything here is inlined into the caller's `vectorized!` block.

/// Matrices at a time: four AVX-512 registers, which hide the latency of the square roots.
pub const LANES: usize = 32;

/// One entry of every matrix.
pub type Lanes = [f64; LANES];

/// Convergence is quadratic, and takes about five.
const MOST_SWEEPS: usize = 40;

#[inline(always)]
fn dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    let mut sum = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sum[lane] = a[lane].mul_add(b[lane], sum[lane]);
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
pub fn orthogonalize(rows: &mut [Lanes], squares: &mut [Lanes], tolerance: f64) {
    let side = squares.len();
    for _ in 0..MOST_SWEEPS {
        for (i, square) in squares.iter_mut().enumerate() {
            let row = &rows[i * side..][..side];
            *square = dot(row, row);
        }
        if are_orthogonal(rows, squares, tolerance * tolerance) {
            return;
        }
        // Pairs with the same sum of indices share no row, so their rotations overlap in the CPU.
        for sum in 1..2 * side - 2 {
            for p in sum.saturating_sub(side - 1)..sum.div_ceil(2) {
                rotate(rows, squares, p, sum - p);
            }
        }
    }
    squares.fill([f64::NAN; LANES]);
}

#[inline(always)]
fn are_orthogonal(rows: &[Lanes], squares: &[Lanes], tolerance: f64) -> bool {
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
fn rotate(rows: &mut [Lanes], squares: &mut [Lanes], p: usize, q: usize) {
    /// Turns 0/0 into no rotation, for rows that are orthogonal and equally long.
    const TINY: f64 = 1e-150;
    let side = squares.len();
    let (before, after) = rows.split_at_mut(q * side);
    let (first, second) = (&mut before[p * side..][..side], &mut after[..side]);
    let inner = dot(first, second);
    let half = each(|lane| 0.5 * (squares[q][lane] - squares[p][lane]));
    // One slow operation in each pass over the lanes, so that none waits for the one before it.
    let radius = each(|lane| half[lane].mul_add(half[lane], inner[lane] * inner[lane]).sqrt());
    let adjacent = each(|lane| half[lane].abs() + radius[lane] + TINY);
    let length =
        each(|lane| adjacent[lane].mul_add(adjacent[lane], inner[lane] * inner[lane]).sqrt());
    let inverse_length = each(|lane| length[lane].recip());
    let cos = each(|lane| adjacent[lane] * inverse_length[lane]);
    let sin = each(|lane| inner[lane] * inverse_length[lane].copysign(half[lane]));
    // The shift is inner · tan, in a form that needs no second division.
    let shift = each(|lane| (2.0 * radius[lane] * sin[lane] * sin[lane]).copysign(half[lane]));
    squares[p] = each(|lane| squares[p][lane] - shift[lane]);
    squares[q] = each(|lane| squares[q][lane] + shift[lane]);
    for (first, second) in first.iter_mut().zip(second) {
        turn(first, second, &cos, &sin);
    }
}

/// Its arguments cannot overlap, so the compiler updates them in place with whole registers.
#[inline(always)]
fn turn(first: &mut Lanes, second: &mut Lanes, cos: &Lanes, sin: &Lanes) {
    for lane in 0..LANES {
        let (a, b) = (first[lane], second[lane]);
        first[lane] = cos[lane].mul_add(a, -sin[lane] * b);
        second[lane] = cos[lane].mul_add(b, sin[lane] * a);
    }
}

/// As `array::from_fn`, with which a rotation takes up to 30% longer on AVX2.
#[inline(always)]
fn each(value: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; LANES];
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
