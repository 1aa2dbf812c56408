//! Matrix functions from a few products, which beat an eigendecomposition at every size, and their
//! adjoints.

use super::decompose::Svd;
use super::{Blocks, Eigen, product, symmetric_product};

/// The largest Frobenius norm of a block; NaN if any is.
fn largest_norm(blocks: &Blocks) -> f64 {
    let squares = blocks.block_dots(blocks);
    squares.iter().fold(0.0, |most: f64, &v| if v > most || v.is_nan() { v } else { most }).sqrt()
}

/// exp(`scale`·S) of symmetric blocks, by scaling and squaring.
///
/// The Taylor polynomial of degree 8 takes three products in the factorisation of Bader, Blanes and
/// Casas, "Computing the matrix exponential with an optimized Taylor polynomial approximation" (2019).
pub fn exp(scale: f64, symmetric: &Blocks) -> Blocks {
    /// The spectral norm at which the first term left out, x⁹/9!, is 1e-15.
    const REACH: f64 = 0.089;
    /// Enough for any result that is finite.
    const MOST_SQUARINGS: f64 = 20.0;
    let root = 177f64.sqrt();
    let x3 = 2.0 / 3.0;
    let (x1, x2) = (x3 * (1.0 + root) / 88.0, x3 * (1.0 + root) / 352.0);
    let x4 = (29.0 * root - 271.0) / (315.0 * x3);
    let x5 = 11.0 * (root - 1.0) / (1260.0 * x3);
    let x6 = 11.0 * (root - 9.0) / (5040.0 * x3);
    let x7 = (89.0 - root) / (5040.0 * x3 * x3);
    let y2 = (857.0 - 58.0 * root) / 630.0;

    let square = symmetric_product(symmetric, symmetric);
    let bound = scale.abs() * largest_norm(&square).sqrt();
    let squarings = (bound / REACH).log2().ceil().clamp(0.0, MOST_SQUARINGS) as i32;
    // The powers of the scaled matrix are h·S and h²·S².
    let h = scale / 2f64.powi(squarings);
    let mix = |c1: f64, c2: f64| {
        let (c1, c2) = (c1 * h, c2 * h * h);
        move |s: f64, s2: f64| c1.mul_add(s, c2 * s2)
    };
    let quartic = symmetric_product(&square, &symmetric.zip(&square, mix(x1 * h * h, x2 * h * h)));
    let right = symmetric.zip(&square, mix(x5, x6)).plus(x7, &quartic).plus_diagonal(x4);
    let octic = symmetric_product(&quartic.plus(x3 * h * h, &square), &right);
    let mut power = octic.plus(y2 * h * h, &square).plus(h, symmetric).plus_diagonal(1.0);
    for _ in 0..squarings {
        power = symmetric_product(&power, &power);
    }
    power
}

/// The adjoint of [`exp`] with a scale of 1.
pub fn exp_adjoint(symmetric: &Blocks, cotangent: &Blocks) -> Blocks {
    Eigen::of(symmetric).derivative(cotangent, |a, b| {
        let apart = (a - b).abs();
        a.max(b).exp() * if apart > 0.0 { -(-apart).exp_m1() / apart } else { 1.0 }
    })
}

/// A^(−1/2) of positive definite blocks, by the coupled Newton–Schulz iteration; NaN if they are not.
///
/// `smallest` estimates the least eigenvalue. A poor estimate costs only time.
pub fn inverse_sqrt(positive: &Blocks, smallest: f64) -> Blocks {
    /// Each iteration multiplies a small eigenvalue by at least 2.25.
    const MOST_ITERATIONS: usize = 60;
    /// The residual from which one more iteration reaches rounding error.
    const NEARLY_DONE: f64 = 1e-8;
    /// Stretching any harder would lose digits of the large eigenvalues.
    const HARDEST_STRETCH: f64 = 0.05;
    let off_identity = |blocks: &Blocks| largest_norm(&blocks.clone().plus_diagonal(-1.0));
    let away = off_identity(positive);
    let largest = if away < 1.0 { 1.0 + away } else { largest_norm(positive) };
    // The square roots of the eigenvalues of `inverse_root · root` lie in [low, 1].
    let mut low = (smallest.max(1.0 - away) / largest).min(1.0).sqrt();
    let mut root = positive.clone() * largest.recip();
    let mut inverse_root: Option<Blocks> = None;
    for _ in 0..MOST_ITERATIONS {
        let near_identity =
            inverse_root.as_ref().map_or_else(|| root.clone(), |z| product(z, &root));
        let residual = off_identity(&near_identity);
        if !residual.is_finite() {
            break;
        }
        let done = residual < NEARLY_DONE;
        low = if done { 1.0 } else { low.max((1.0 - residual).max(0.0).sqrt()) };
        // Chen and Chow's scaling sends both ends of the interval to the same value.
        let end = low.max(HARDEST_STRETCH);
        let stretch = (3.0 / (1.0 + end + end * end)).sqrt();
        let factor = (near_identity * (-0.5 * stretch.powi(3))).plus_diagonal(1.5 * stretch);
        let next = inverse_root.map_or_else(|| factor.clone(), |z| product(&factor, &z));
        if done {
            return next * largest.sqrt().recip();
        }
        (root, inverse_root) = (product(&root, &factor), Some(next));
        low = (0.5 * stretch * low * (3.0 - (stretch * low).powi(2))).min(1.0);
    }
    Blocks::filled(positive.shape(), f64::NAN)
}

/// The adjoint of [`inverse_sqrt`].
pub fn inverse_sqrt_adjoint(positive: &Blocks, cotangent: &Blocks) -> Blocks {
    Eigen::of(positive)
        .derivative(cotangent, |a, b| -1.0 / ((a * b).sqrt() * (a.sqrt() + b.sqrt())))
}

/// The nearest blocks with orthonormal columns: Y (YᵀY)^(−1/2).
pub fn polar(tall: &Blocks) -> Blocks {
    /// The Gram matrix squares the condition number, and orthogonality is lost in proportion.
    const WORST_GRAM_CONDITION: f64 = 1e3;
    let gram = symmetric_product(tall.t(), tall);
    let inverse_root = inverse_sqrt(&gram, 1.0);
    // This is the condition number to within a factor of the number of columns, and 1 at I.
    let columns = tall.shape().cols as f64;
    let condition = largest_norm(&gram) * largest_norm(&inverse_root).powi(2) / columns.powf(1.5);
    if condition < WORST_GRAM_CONDITION {
        return product(tall, &inverse_root);
    }
    let svd = Svd::of(tall);
    product(svd.left.t(), &svd.right)
}

/// The adjoint of [`polar`].
pub fn polar_adjoint(tall: &Blocks, cotangent: &Blocks) -> Blocks {
    let gram = symmetric_product(tall.t(), tall);
    let through_gram = inverse_sqrt_adjoint(&gram, &product(tall.t(), cotangent).symmetrized());
    product(cotangent, &inverse_sqrt(&gram, 1.0)).plus(2.0, &product(tall, &through_gram))
}
