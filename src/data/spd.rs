//! Checks that samples are symmetric positive definite, in any units.

use faer::{Mat, Side};

use super::{Values, limits};

/// The largest |xᵢⱼ − xⱼᵢ| / √(xᵢᵢxⱼⱼ) that counts as rounding: a thousand steps in f32.
const ASYMMETRY: f64 = 1e-4;

/// A variance this far below the largest is a dead channel's rounding error, which is near 1e-32.
/// Sensors in different units (T² beside V²) differ by about 1e-16.
const DEAD_VARIANCE: f64 = 1e-24;

/// The first pair (i, j) at which a matrix is further from symmetric than rounding explains.
fn asymmetry(side: usize, at: impl Fn(usize, usize) -> f64) -> Option<(usize, usize)> {
    let spread = |i| f64::abs(at(i, i)).sqrt();
    let mut pairs = (0..side).flat_map(|i| (0..i).map(move |j| (i, j)));
    pairs.find(|&(i, j)| (at(i, j) - at(j, i)).abs() > ASYMMETRY * spread(i) * spread(j))
}

/// Whether `values` look like a stack of covariances rather than of images: most are symmetric,
/// with a diagonal that is not all zero.
pub fn is_symmetric_stack(values: &Values, side: usize) -> bool {
    /// Enough samples to tell; [`check`] looks at all of them.
    const SAMPLES: usize = 32;
    let count = (values.len() / (side * side)).min(SAMPLES);
    let is_symmetric = |sample: &usize| {
        let at = |i, j| values.get((sample * side + i) * side + j);
        asymmetry(side, at).is_none() && (0..side).any(|i| at(i, i) != 0.0)
    };
    side > 1 && 2 * (0..count).filter(is_symmetric).count() > count
}

/// Scales, symmetrises and shrinks a stack of matrices. The error names the first bad one.
pub fn check(
    values: Values,
    side: usize,
    scale: f64,
    shrinkage: Option<f64>,
) -> Result<Vec<f64>, String> {
    // How far rounding can lift a zero eigenvalue of a matrix with a unit diagonal.
    let noise = match values {
        Values::F32(_) => 2.0 * (side as f64).sqrt() * f64::from(f32::EPSILON),
        Values::U8(_) | Values::F64(_) => 4.0 * side as f64 * f64::EPSILON,
    };
    if !matches!(values, Values::F64(_)) {
        limits::reserve(values.len() * size_of::<f64>())?;
    }
    let mut values = values.into_f64();
    for (sample, matrix) in values.chunks_exact_mut(side * side).enumerate() {
        matrix.iter_mut().for_each(|value| *value *= scale);
        symmetrize_and_shrink(matrix, side, shrinkage, noise)
            .map_err(|fault| format!("sample {sample} (from 0) {fault}"))?;
    }
    Ok(values)
}

fn symmetrize_and_shrink(
    matrix: &mut [f64],
    side: usize,
    shrinkage: Option<f64>,
    noise: f64,
) -> Result<(), String> {
    if let Some((i, j)) = asymmetry(side, |i, j| matrix[i * side + j]) {
        let (lower, upper) = (matrix[i * side + j], matrix[j * side + i]);
        return Err(format!(
            "is not symmetric: entry ({i}, {j}) is {lower:.4e} and ({j}, {i}) is {upper:.4e}"
        ));
    }
    for (i, j) in (0..side).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let mean = matrix[i * side + j].midpoint(matrix[j * side + i]);
        (matrix[i * side + j], matrix[j * side + i]) = (mean, mean);
    }
    let mean_variance = matrix.iter().step_by(side + 1).sum::<f64>() / side as f64;
    if mean_variance <= 0.0 {
        return Err(format!("is not positive definite: its diagonal averages {mean_variance:.4e}"));
    }
    if let Some(share) = shrinkage {
        matrix.iter_mut().for_each(|value| *value *= 1.0 - share);
        matrix.iter_mut().step_by(side + 1).for_each(|value| *value += share * mean_variance);
    }
    if is_definite(matrix, side, mean_variance, noise) {
        return Ok(());
    }
    let nearly = Mat::from_fn(side, side, |i, j| {
        matrix[i * side + j] / mean_variance + if i == j { ASYMMETRY } else { 0.0 }
    });
    let remedy = match shrinkage {
        Some(_) => "Try a larger --shrinkage",
        None => "--shrinkage 0.01 moves every sample 1% of the way to a multiple of the identity",
    };
    Err(if nearly.llt(Side::Lower).is_ok() {
        format!(
            "is singular, so not positive definite, as when a window is shorter than the number \
             of channels or a channel is flat. {remedy}"
        )
    } else {
        format!("is not positive definite: it has a negative eigenvalue. {remedy}")
    })
}

/// Whether every eigenvalue exceeds `noise` once each channel is scaled to unit variance.
fn is_definite(matrix: &[f64], side: usize, mean_variance: f64, noise: f64) -> bool {
    let variances = || matrix.iter().step_by(side + 1);
    if variances().any(|&variance| variance <= DEAD_VARIANCE * mean_variance) {
        return false;
    }
    let spreads: Vec<f64> = variances().map(|variance| variance.sqrt()).collect();
    let lowered = Mat::from_fn(side, side, |i, j| {
        if i == j { 1.0 - noise } else { matrix[i * side + j] / spreads[i] / spreads[j] }
    });
    lowered.llt(Side::Lower).is_ok()
}
