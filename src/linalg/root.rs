//! The square root of BBᵀ from products alone.
//!
//! If B = PU with U orthogonal, the root is P = BUᵀ. U is found from B itself, which unlike a
//! function of BBᵀ does not square the condition number κ. One step of Newton's iteration takes κ
//! to about √κ/2, and the iteration of Newton and Schulz does the rest without an inverse.

use super::{Blocks, product, symmetric_product};

/// Each iteration multiplies a small singular value by about 2.5. This suffices for a κ of 1e9,
/// beyond which the inverse has too few digits.
const MAX_ITERATIONS: usize = 16;
/// Stretching any harder would lose digits of the large singular values (Nakatsukasa and Higham,
/// "Backward stability of iterations for computing the polar decomposition", 2012).
const HARDEST_STRETCH: f64 = 0.05;
/// The residuals E from which the series of (I + E)^−½ reaches rounding error with one term of E,
/// and with two.
const NEARLY_DONE: [f64; 2] = [2e-8, 1e-5];

/// (BBᵀ)^½ of one square `factor` B, given B⁻ᵀ; none if B is nearly singular.
pub fn root(factor: &Blocks, inverse_transposed: &Blocks) -> Option<Blocks> {
    let balance = (inverse_transposed.norm() / factor.norm()).sqrt();
    let weights = [0.5 * balance, 0.5 / balance];
    let mut rotation = factor.zip(inverse_transposed, move |b, c| weights[0] * b + weights[1] * c);
    let mut excess = symmetric_product(&rotation, rotation.t()).plus_diagonal(-1.0);
    // Divided by `scale`, the singular values lie in [low, 1]. Newton's step leaves none below 1.
    let mut scale = (1.0 + excess.norm()).sqrt();
    let mut low = scale.recip();
    for _ in 0..MAX_ITERATIONS {
        let residual = excess.norm();
        if residual < NEARLY_DONE[1] {
            let square = (residual > NEARLY_DONE[0]).then(|| symmetric_product(&excess, &excess));
            let series =
                square.iter().fold(excess * -0.5, |series, square| series.plus(0.375, square));
            let rotation = product(&series.plus_diagonal(1.0), &rotation);
            return Some(product(factor, rotation.t()).symmetrized());
        }
        low = low.max((1.0 - residual).max(0.0).sqrt() / scale);
        // Chen and Chow's scaling sends both ends of the interval to the same value.
        let end = low.max(HARDEST_STRETCH);
        let stretch = (3.0 / (1.0 + end + end * end)).sqrt();
        let (linear, cubic) = (1.5 * stretch / scale, -0.5 * (stretch / scale).powi(3));
        rotation = product(&(excess * cubic).plus_diagonal(linear + cubic), &rotation);
        excess = symmetric_product(&rotation, rotation.t()).plus_diagonal(-1.0);
        (scale, low) = (1.0, (0.5 * stretch * low * (3.0 - (stretch * low).powi(2))).min(1.0));
    }
    None
}
