//! The least eigenvalue of a large symmetric matrix that is known only by its products.

use crate::linalg::{Blocks, Shape, rng};

/// The steps before the first estimate. Each further estimate takes twice as many.
const FIRST_STEPS: usize = 64;
/// Enough for a gap above the least eigenvalue of 1e-8 of the matrix's norm.
const MAX_STEPS: usize = 1 << 17;
/// The estimate has settled when doubling the steps moves it by less than this share of itself.
const SETTLED: f64 = 1e-3;
/// The rounding error of an estimate, as a share of the matrix's norm.
pub const ROUNDING: f64 = 64.0 * f64::EPSILON;

/// The least eigenvalue of `times`, a symmetric map on blocks of this shape, less the estimate's
/// last change and its rounding error. None if it does not settle.
///
/// This is the Lanczos iteration from a random vector. It keeps three vectors only: their loss of
/// orthogonality repeats eigenvalues but makes up none (Paige, 1980).
pub fn least_eigenvalue(shape: Shape, times: impl Fn(&Blocks) -> Blocks) -> Option<f64> {
    let mut next = Blocks::gaussian(shape, &mut rng(0, "lanczos"));
    let (mut vector, mut length) = (Blocks::zeros(shape), next.norm());
    let (mut tridiagonal, mut norm, mut estimate) = (Vec::new(), 0.0, f64::INFINITY);
    for steps in 1..=MAX_STEPS {
        let previous = std::mem::replace(&mut vector, next * length.recip());
        let image = times(&vector).plus(-length, &previous);
        let (diagonal, beside) = (image.dot(&vector), if steps > 1 { length } else { 0.0 });
        tridiagonal.push([diagonal, beside]);
        next = image.plus(-diagonal, &vector);
        length = next.norm();
        norm = f64::max(norm, diagonal.abs() + beside + length);
        let rounding = ROUNDING * norm;
        if !length.is_finite() {
            break;
        } else if length <= rounding {
            return Some(bisect(&tridiagonal, norm) - rounding);
        } else if steps >= FIRST_STEPS && steps.is_power_of_two() {
            let change = std::mem::replace(&mut estimate, bisect(&tridiagonal, norm)) - estimate;
            if change <= SETTLED * estimate.abs() + rounding {
                return Some(estimate - change.max(0.0) - rounding);
            }
        }
    }
    None
}

/// The least eigenvalue of a tridiagonal matrix: the largest shift that leaves its pivots positive.
fn bisect(rows: &[[f64; 2]], norm: f64) -> f64 {
    let is_below = |shift: f64| {
        let pivot = |last: f64, [diagonal, beside]: &[f64; 2]| {
            Some(diagonal - shift - beside * beside / last).filter(|pivot| *pivot > 0.0)
        };
        rows.iter().try_fold(1.0, pivot).is_some()
    };
    let halve = |[low, high]: [f64; 2], _| match 0.5 * (low + high) {
        middle if is_below(middle) => [middle, high],
        middle => [low, middle],
    };
    (0..=f64::MANTISSA_DIGITS).fold([-norm, norm], halve)[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_negative_eigenvalue_is_found_beneath_a_cluster_at_zero() {
        let shape = Shape::matrix(2000, 1);
        for least in [-1e-3, -1e-9, 0.0] {
            let value = |_, i: usize, _| match i {
                0 => least,
                _ => (i.saturating_sub(8) as f64 / 2000.0).powi(2),
            };
            let values = Blocks::from_fn(shape, value);
            let found = least_eigenvalue(shape, |x| x.zip(&values, |x, value| x * value)).unwrap();
            assert!(found <= least && found >= 1.01 * least - 1e-13, "{found:e} for {least:e}");
        }
    }
}
