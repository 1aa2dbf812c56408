//! Gaussian vectors: with a given spectrum, or in classes.

use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::keys::{Generator, Key, Keys};
use super::parts::{Rotation, deviations, labels, vector_samples};
use crate::data::Content;
use crate::linalg::{Blocks, Shape, cholesky, inverse, product, symmetric_product};
use crate::task::standardized::scale_columns;
use crate::{Error, Result};

/// Vectors whose variances along planted axes fall geometrically from 1 to 1/`condition`. Those
/// after the first `rank` are then multiplied by 1 − `gap`. `noise` is added in every direction, in
/// units of the smallest standard deviation.
pub const SPECTRUM: Generator = Generator {
    keys: &[
        Key::samples(2000),
        Key::dimension(50),
        Key::condition(100.0),
        Key::noise(0.1, 1e6),
        Key::count("rank", 1, 1, 1_000_000),
        Key::number("gap", 0.0, 0.0, 0.999_999),
        Key::POWER_LAW,
        Key::TAILS,
        Key::SEED,
    ],
    draw: spectrum,
};

/// Classes around random means of length about 1, with a standard deviation of `noise` in every
/// direction. The whole is then stretched along random axes, by variances from 1 to 1/`condition`,
/// moved by `offset` along the first, and multiplied by `scale`.
pub const CLASSES: Generator = Generator {
    keys: &[
        Key::samples(2000),
        Key::dimension(50),
        Key::condition(100.0),
        Key::noise(0.3, 1e6),
        Key::count("classes", 10, 2, 100_000),
        Key::POWER_LAW,
        Key::TAILS,
        Key::SCALE,
        Key::OFFSET,
        Key::SEED,
    ],
    draw: classes,
};

/// The standard deviation along each axis. Their squares fall from 1 to 1/`condition`: geometrically,
/// or under `power-law` as a power of their rank, as those of real data mostly do.
fn axis_deviations(keys: &Keys) -> Vec<f64> {
    let (dimension, condition) = (keys.count("d"), keys["condition"]);
    let power = -0.5 * condition.ln() / (dimension as f64).ln();
    match keys.count("power-law") {
        0 => deviations(dimension, condition),
        _ => (1..=dimension).map(|rank| (rank as f64).powf(power)).collect(),
    }
}

/// Each row times a log-normal factor of mean square 1, whose logarithm has the deviation `tails`.
fn with_tails(rows: Blocks, keys: &Keys) -> Blocks {
    let (shape, tails) = (rows.shape(), keys["tails"]);
    let normal = Blocks::<f64>::gaussian(Shape::matrix(1, shape.rows), &mut keys.rng("tails"));
    let by_rows = rows.reshaped(Shape::new(shape.rows, 1, shape.cols));
    by_rows.scale_blocks(|row| (tails * (normal[row] - tails)).exp()).reshaped(shape)
}

fn rotation(keys: &Keys) -> Rotation {
    Rotation::random(keys.count("d"), &mut keys.rng("planted"))
}

/// The `count` leading axes of [`SPECTRUM`], as columns.
pub fn planted_axes(keys: &Keys, count: usize) -> Blocks {
    rotation(keys).columns(count)
}

fn spectrum(keys: &Keys) -> Result<Content> {
    let [count, dimension, rank] = ["n", "d", "rank"].map(|key| keys.count(key));
    if rank > dimension {
        return Err(Error::input(format!("`rank` must be at most `d`, {dimension}")));
    }
    let shape = keys.checked(Shape::matrix(count + keys.test_count(), dimension))?;
    let mut deviations = axis_deviations(keys);
    deviations[rank..].iter_mut().for_each(|deviation| *deviation *= (1.0 - keys["gap"]).sqrt());
    let mut standard = with_tails(Blocks::gaussian(shape, &mut keys.rng("samples")), keys);
    // With fewer samples, whitening would be ill-conditioned or impossible.
    if count >= 2 * dimension {
        whiten(&mut standard, count);
    }
    let (noise, mut rng) = (keys["noise"] * deviations[dimension - 1], keys.rng("noise"));
    let mut rows = scale_columns(standard, &deviations);
    rows.iter_mut().for_each(|value| *value = noise.mul_add(rng.sample(StandardNormal), *value));
    Ok(vector_samples(&rotation(keys).apply(rows), None, keys.test_count()))
}

/// Gives the first `count` rows a mean of exactly 0 and a covariance of exactly I. Otherwise chance
/// would move the eigenvalues by more than a small gap between them.
fn whiten(all: &mut Blocks, count: usize) {
    /// Rows in one product.
    const PART: usize = 4096;
    let (mut rows, share) = (all.row_range(0..count), (count as f64).recip());
    let mean = product(&Blocks::filled(Shape::matrix(1, count), share), &rows);
    for row in rows.rows_mut() {
        row.iter_mut().zip(mean.iter()).for_each(|(value, mean)| *value -= mean);
    }
    let whitener = inverse(&cholesky(&(symmetric_product(rows.t(), &rows) * share)));
    let parts = all[..rows.len()].par_chunks_mut(PART * mean.len()).enumerate();
    parts.for_each(|(k, part)| {
        let own = rows.row_range(k * PART..count.min((k + 1) * PART));
        part.copy_from_slice(&product(&own, whitener.t()));
    });
}

fn classes(keys: &Keys) -> Result<Content> {
    let [count, dimension, classes] = ["n", "d", "classes"].map(|key| keys.count(key));
    let shape = keys.checked(Shape::matrix(count + keys.test_count(), dimension))?;
    let labels = labels(count, keys.test_count(), classes)?;
    let means = Blocks::<f64>::gaussian(Shape::matrix(classes, dimension), &mut keys.rng("means"))
        * (dimension as f64).sqrt().recip();
    let mut rows =
        with_tails(Blocks::gaussian(shape, &mut keys.rng("noise")), keys) * keys["noise"];
    for (row, &label) in rows.rows_mut().zip(&labels) {
        row.iter_mut().zip(means.row(label)).for_each(|(value, mean)| *value += mean);
    }
    let mut rows = scale_columns(rows, &axis_deviations(keys));
    rows.rows_mut().for_each(|row| row[0] += keys["offset"]);
    let rows = rotation(keys).apply(rows * keys["scale"]);
    Ok(vector_samples(&rows, Some(&labels), keys.test_count()))
}
