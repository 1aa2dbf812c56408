//! The logarithm of a well-conditioned matrix from about ten products, which for all but small
//! matrices is several times faster than its eigenvectors.
//!
//! With Y = (S − cI)(S + cI)⁻¹, log S = log c + 2 atanh Y. If Y's eigenvalues lie within ±r, then
//! 2 atanh(ry) = 4 Σ ρᵏTₖ(y)/k over odd k, with Chebyshev's Tₖ and ρ = tanh(atanh(r)/2).

use super::decompose::{factored, inverse_of_positive};
use super::{Blocks, Shape, product, symmetric_product};

/// The largest atanh(r) at which this is still faster: a condition number of about 10⁵.
const WIDEST: f64 = 2.9;
/// The terms that the series then needs, and a few more.
const MOST_TERMS: usize = 180;

/// log S of one positive definite matrix; none if it is too ill-conditioned.
pub fn logarithm(positive: &Blocks) -> Option<Blocks> {
    // This would be the geometric mean of log-normal eigenvalues.
    let side = positive.shape().rows as f64;
    let centre = (positive.trace() / side).powi(2) * side.sqrt() / positive.norm();
    let shifted = (positive.clone() * centre.recip()).plus_diagonal(1.0);
    let cayley = (inverse_of_positive(shifted) * -2.0).plus_diagonal(1.0);
    let square = symmetric_product(&cayley, &cayley);

    let width = spectral_width(&square)?;
    let (radius, ratio) = (width.tanh(), (0.5 * width).tanh());
    let count = ((1e-15f64.ln() / ratio.ln() / 2.0).ceil() as usize).clamp(4, MOST_TERMS - 16);
    // The series divided by y, as one in Tₖ(2y² − 1).
    let (mut terms, mut power) = ([0.0; MOST_TERMS], ratio);
    for (k, term) in terms[..count].iter_mut().enumerate() {
        (*term, power) = (8.0 * power / (radius * (2 * k + 1) as f64), power * ratio * ratio);
    }
    (0..count).rev().for_each(|k| terms[k] -= terms[k + 1]);
    terms[0] *= 0.5;
    let argument = (square * (2.0 / (radius * radius))).plus_diagonal(-1.0);
    let series = chebyshev(argument, &mut terms, count);
    Some(symmetric_product(&cayley, &series).plus_diagonal(centre.ln()))
}

/// atanh(r) for an r with Y² < r²I, which a Cholesky factor certifies.
fn spectral_width(square: &Blocks) -> Option<f64> {
    let typical = (square.dot(square) / (square.trace() + f64::MIN_POSITIVE)).sqrt();
    let widths =
        std::iter::successors(Some(1.7 * typical.atanh() + 1e-3), |width| Some(1.35 * width));
    widths.take_while(|&width| width < WIDEST).find(|width| {
        factored(square.map(|entry| -entry).plus_diagonal(width.tanh().powi(2)))[0].is_finite()
    })
}

/// Σ termₖ·Tₖ(X) over `count` terms, in Paterson and Stockmeyer's way: as a series in Tₘ(X) whose
/// coefficients are combinations of T₀(X) to Tₘ₋₁(X). `terms` must be padded with zeros.
fn chebyshev(x: Blocks, terms: &mut [f64], count: usize) -> Blocks {
    let (shape, m) = (x.shape(), count.isqrt() + 1);
    let groups = count.div_ceil(m);
    // Tⱼₘ₊ᵢ = 2TᵢTⱼₘ − Tⱼₘ₋ᵢ.
    for k in (m..groups * m).rev().filter(|k| k % m > 0) {
        terms[k - 2 * (k % m)] -= terms[k];
        terms[k] *= 2.0;
    }
    let twice = x.clone() * 2.0;
    let (mut lower, mut top) = (Blocks::identity(shape), x);
    let mut basis = Blocks::scratch(Shape::matrix(m, shape.area()));
    for (k, row) in basis.rows_mut().enumerate() {
        row.copy_from_slice(&lower);
        if k + 1 < m {
            let next = symmetric_product(&twice, &top) - &lower;
            lower = std::mem::replace(&mut top, next);
        }
    }
    let parts =
        product(&Blocks::from_slice(Shape::matrix(groups, m), &terms[..groups * m]), &basis);
    let part = |group: usize| Blocks::from_slice(shape, parts.row(group));
    // Clenshaw's recurrence.
    let (mut sum, mut later) = (part(groups - 1), Blocks::zeros(shape));
    for group in (0..groups - 1).rev() {
        let factor = if group > 0 { 2.0 } else { 1.0 };
        let next = (part(group) - &later).plus(factor, &symmetric_product(&top, &sum));
        later = std::mem::replace(&mut sum, next);
    }
    sum
}
