//! SPD matrices whose training mean is exactly a planted one.

use super::keys::{Generator, Key, Keys};
use super::parts::{Rotation, deviations, labels, spd_samples};
use crate::Result;
use crate::data::Content;
use crate::linalg::{Blocks, Shape, exp, inverse_sqrt, product, symmetric_product};
use crate::task::standardized::scale_columns;

/// The noise multiplies a sample's condition number by about e^(4·noise). With the largest
/// `condition`, any more would make samples singular to rounding.
const MAX_NOISE: f64 = 2.0;

/// Classes of samples L exp(S) Lᵀ. Each has a planted Karcher mean LLᵀ with random axes and
/// eigenvalues from 1 to 1/`condition`. The eigenvalues of S have a standard deviation of `noise`.
pub const KARCHER: Generator = Generator {
    keys: &[
        Key::samples(2000),
        Key::dimension(5),
        Key::condition(100.0),
        Key::noise(0.5, MAX_NOISE),
        Key::count("classes", 4, 1, 100_000),
        Key::SEED,
    ],
    draw: karcher,
};

/// Samples TMT, where M is a planted Wasserstein mean like those of [`KARCHER`], and the transport
/// maps T are exp(S/2), normalised to a mean of I.
pub const WASSERSTEIN: Generator = Generator {
    keys: &[
        Key::samples(2000),
        Key::dimension(8),
        Key::condition(100.0),
        Key::noise(0.5, MAX_NOISE),
        Key::SEED,
    ],
    draw: wasserstein,
};

/// A factor L of each planted mean.
pub fn planted_means(keys: &Keys, count: usize) -> Blocks {
    let (side, rng) = (keys.count("d"), &mut keys.rng("planted"));
    let deviations = deviations(side, keys["condition"]);
    let mut factors = Blocks::zeros(Shape::new(count, side, side));
    for factor in factors.blocks_mut() {
        let axes = Rotation::random(side, rng).columns(side);
        factor.copy_from_slice(&scale_columns(axes, &deviations));
    }
    factors
}

/// The S of each training sample, and then of each test sample.
fn tangents(keys: &Keys) -> Result<Blocks> {
    let side = keys.count("d");
    let shape = keys.checked(Shape::new(keys.count("n") + keys.test_count(), side, side))?;
    // The squares of a symmetrized standard matrix's eigenvalues have a mean of (d + 1)/2.
    let scale = keys["noise"] * (2.0 / (side + 1) as f64).sqrt();
    Ok(Blocks::<f64>::gaussian(shape, &mut keys.rng("noise")).symmetrized() * scale)
}

/// The mean of the first `count` blocks in each class, where the classes take turns.
fn class_means(blocks: &Blocks, count: usize, classes: usize) -> Blocks {
    let mut sums = Blocks::zeros(Shape { count: classes, ..blocks.shape() });
    for (sample, block) in blocks.blocks().take(count).enumerate() {
        sums.block_mut(sample % classes).iter_mut().zip(block).for_each(|(sum, x)| *sum += x);
    }
    sums.scale_blocks(|class| ((count - class).div_ceil(classes) as f64).recip())
}

/// The block of each label.
fn by_label(blocks: &Blocks, labels: &[usize]) -> Blocks {
    let mut picked = Blocks::zeros(Shape { count: labels.len(), ..blocks.shape() });
    picked.blocks_mut().zip(labels).for_each(|(out, &k)| out.copy_from_slice(blocks.block(k)));
    picked
}

/// The Karcher mean is where the samples' logarithms add up to zero.
fn karcher(keys: &Keys) -> Result<Content> {
    let (count, classes, tangents) = (keys.count("n"), keys.count("classes"), tangents(keys)?);
    let labels = labels(count, keys.test_count(), classes)?;
    let means = by_label(&class_means(&tangents, count, classes), &labels);
    let roots = exp(0.5, &(tangents - &means));
    let factors = product(&by_label(&planted_means(keys, classes), &labels), &roots);
    Ok(spd_samples(symmetric_product(&factors, factors.t()), Some(&labels), keys.test_count()))
}

/// The Wasserstein mean is where the transport maps to the samples have a mean of I.
fn wasserstein(keys: &Keys) -> Result<Content> {
    let maps = exp(0.5, &tangents(keys)?);
    let normaliser = inverse_sqrt(&class_means(&maps, keys.count("n"), 1), 1.0);
    let maps = product(&normaliser, &product(&maps, &normaliser));
    let factors = product(&maps, &planted_means(keys, 1));
    Ok(spd_samples(symmetric_product(&factors, factors.t()), None, keys.test_count()))
}
