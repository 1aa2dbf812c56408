//! The square root of BBᵀ from products alone.
//!
//! If B = PU with U orthogonal, the root is P = BUᵀ. Newton and Schulz's iteration finds U from B
//! itself, so unlike a function of BBᵀ it does not square the condition number.

use super::decompose::factored;
use super::{Blocks, product, symmetric_product};

/// Each iteration multiplies a small singular value by about 2.5.
const MAX_ITERATIONS: usize = 30;
/// Stretching any harder would lose digits of the large singular values (Nakatsukasa and Higham,
/// "Backward stability of iterations for computing the polar decomposition", 2012).
const HARDEST_STRETCH: f64 = 0.05;
/// The residual from which one more iteration reaches rounding error.
const NEARLY_DONE: f64 = 2e-8;
/// A Cholesky factor's least pivot is above the least singular value, typically by this factor.
const PIVOT_EXCESS: f64 = 2.0;

/// (BBᵀ)^½ of one square `factor` B, given `square` = BBᵀ; none if that is singular to rounding.
pub fn root(factor: &Blocks, square: &Blocks) -> Option<Blocks> {
    let (largest, cholesky) = (square.norm(), factored(square.clone()));
    let pivots = cholesky.iter().step_by(square.shape().cols + 1);
    // The singular values of `rotation` lie in [low, 1]. A poor estimate costs only time.
    let mut low = pivots.copied().reduce(f64::min)? / (PIVOT_EXCESS * largest.sqrt());
    let mut rotation = factor.clone() * largest.sqrt().recip();
    let mut gram = square.clone() * largest.recip();
    for _ in 0..MAX_ITERATIONS {
        let excess = gram.plus_diagonal(-1.0);
        let residual = excess.norm();
        if !(residual + low).is_finite() {
            return None;
        }
        low = low.max((1.0 - residual).max(0.0).sqrt());
        // Chen and Chow's scaling sends both ends of the interval to the same value.
        let end = if residual < NEARLY_DONE { 1.0 } else { low.max(HARDEST_STRETCH) };
        let stretch = (3.0 / (1.0 + end + end * end)).sqrt();
        let cubic = -0.5 * stretch.powi(3);
        rotation = product(&(excess * cubic).plus_diagonal(1.5 * stretch + cubic), &rotation);
        if residual < NEARLY_DONE {
            return Some(product(factor, rotation.t()).symmetrized());
        }
        gram = symmetric_product(&rotation, rotation.t());
        low = (0.5 * stretch * low * (3.0 - (stretch * low).powi(2))).min(1.0);
    }
    None
}
