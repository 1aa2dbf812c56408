//! Matrix functions from a few products, which beat an eigendecomposition at every size, and their
//! adjoints.

use super::decompose::Svd;
use super::product::plus_symmetric_product;
use super::real::is_single;
use super::{Blocks, Eigen, Real, product, symmetric_product};

/// The largest Frobenius norm of a block; NaN if any is.
fn largest_norm<T: Real>(blocks: &Blocks<T>) -> f64 {
    let squares: Blocks = blocks.block_dots(blocks).cast();
    squares.iter().fold(0.0, |most: f64, &v| if v > most || v.is_nan() { v } else { most }).sqrt()
}

/// exp(`scale`·S) of symmetric blocks, by scaling and squaring.
///
/// The Taylor polynomial of degree 12 takes four products in the form of Sastre, "Efficient
/// evaluation of matrix polynomials" (2018). With Y = A³(c₀A³ + c₁A² + c₂A), it is
/// (Y + c₃A³ + c₄A² + c₅A)(Y + c₆A³ + c₇A²) + c₈Y + c₉A³ + A²/2 + A + I.
pub fn exp<T: Real>(scale: f64, symmetric: &Blocks<T>) -> Blocks<T> {
    /// These solve the ten equations that match that form to the series.
    const C: [f64; 10] = [
        4.569108992776174e-5,
        2.741465395665704e-4,
        2.1931723165325634e-3,
        0.021826388294580373,
        0.11894878523153073,
        1.3093238729699403,
        0.012167782611674359,
        0.11462406647918726,
        5.5174437753376075,
        0.016586640008573295,
    ];
    /// Enough for any result that is finite.
    const MOST_SQUARINGS: f64 = 20.0;
    // The spectral norm at which the first term left out, x¹³/13!, is a rounding error.
    let reach = if is_single::<T>() { 1.6 } else { 0.45 };
    let mut square = symmetric_product(symmetric, symmetric);
    let mut cube = symmetric_product(&square, symmetric);
    let bound = scale.abs() * largest_norm(&cube).cbrt();
    let squarings = (bound / reach).log2().ceil().clamp(0.0, MOST_SQUARINGS) as i32;
    // A is h·S, and its powers are scaled as they are used.
    let h = scale / 2f64.powi(squarings);
    let mix = |[of_y, of_cube, of_square, of_first]: [f64; 4]| {
        let weights = [of_cube * h * h * h, of_square * h * h, of_first * h, of_y].map(T::of);
        #[inline(always)]
        move |y: T, [a3, a2, a1]: [T; 3]| {
            weights[0].fma(a3, weights[1].fma(a2, weights[2].fma(a1, weights[3] * y)))
        }
    };
    let (inner, mut factor) =
        (mix([0.0, C[0], C[1], C[2]].map(|c| c * h * h * h)), Blocks::scratch(square.shape()));
    vectorized! {
        for (((out, &a3), &a2), &a1) in factor.iter_mut().zip(&*cube).zip(&*square).zip(&**symmetric) {
            *out = inner(T::ZERO, [a3, a2, a1]);
        }
    }
    let mut taylor = symmetric_product(&cube, &factor);
    drop(factor);
    // The two factors and the rest take the places of what they are made from, to stay in the cache.
    let [left, right, rest] =
        [[1.0, C[3], C[4], C[5]], [1.0, C[6], C[7], 0.0], [C[8], C[9], 0.5, 1.0]].map(mix);
    vectorized! {
        for (((y, a3), a2), &a1) in taylor.iter_mut().zip(&mut *cube).zip(&mut *square).zip(&**symmetric) {
            let powers = [*a3, *a2, a1];
            (*a3, *a2, *y) = (left(*y, powers), right(*y, powers), rest(*y, powers));
        }
    }
    let taylor = plus_symmetric_product(Some(taylor), (&cube).into(), (&square).into());
    drop((cube, square));
    (0..squarings).fold(taylor.plus_diagonal(1.0), |power, _| symmetric_product(&power, &power))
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
pub fn inverse_sqrt<T: Real>(positive: &Blocks<T>, smallest: f64) -> Blocks<T> {
    /// Each iteration multiplies a small eigenvalue by at least 2.25.
    const MOST_ITERATIONS: usize = 60;
    /// Stretching any harder would lose digits of the large eigenvalues.
    const HARDEST_STRETCH: f64 = 0.05;
    // The residual from which one more iteration reaches rounding error.
    let nearly_done = if is_single::<T>() { 2e-3 } else { 1e-8 };
    let off_identity = |blocks: &Blocks<T>| largest_norm(&blocks.clone().plus_diagonal(-1.0));
    let away = off_identity(positive);
    let largest = if away < 1.0 { 1.0 + away } else { largest_norm(positive) };
    // The square roots of the eigenvalues of `inverse_root · root` lie in [low, 1].
    let mut low = (smallest.max(1.0 - away) / largest).min(1.0).sqrt();
    let mut root = positive.clone() * largest.recip();
    let mut inverse_root: Option<Blocks<T>> = None;
    for _ in 0..MOST_ITERATIONS {
        let near_identity =
            inverse_root.as_ref().map_or_else(|| root.clone(), |z| product(z, &root));
        let residual = off_identity(&near_identity);
        if !residual.is_finite() {
            break;
        }
        let done = residual < nearly_done;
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
pub fn polar<T: Real>(tall: &Blocks<T>) -> Blocks<T> {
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
    let svd = Svd::of(&tall.view());
    product(svd.left.t(), &svd.right).converted()
}

/// The adjoint of [`polar`].
pub fn polar_adjoint(tall: &Blocks, cotangent: &Blocks) -> Blocks {
    let gram = symmetric_product(tall.t(), tall);
    let through_gram = inverse_sqrt_adjoint(&gram, &product(tall.t(), cotangent).symmetrized());
    product(cotangent, &inverse_sqrt(&gram, 1.0)).plus(2.0, &product(tall, &through_gram))
}
