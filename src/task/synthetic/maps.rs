//! A generic Brascamp–Lieb datum.

use super::keys::{Generator, Key, Keys};
use super::parts::{Rotation, deviations};
use crate::data::{Content, WeightedMap};
use crate::linalg::{Blocks, Shape, exp, product};
use crate::task::standardized::scale_columns;
use crate::{Error, Result};

/// `n` Gaussian maps from ℝᵈ onto ℝ^`rank`, with equal weights. Their common domain is stretched by
/// variances from 1 to 1/`condition`, and the range of each by exp(S), where S has a size of `noise`.
pub const MAPS: Generator = Generator {
    keys: &[
        Key::count("n", 8, 2, 100_000),
        Key::count("d", 8, 2, 2000),
        Key::condition(10.0),
        Key::noise(0.1, 2.0),
        Key::count("rank", 2, 1, 2000),
        Key::SEED,
    ],
    draw,
};

fn draw(keys: &Keys) -> Result<Content> {
    let [count, dimension, rank] = ["n", "d", "rank"].map(|key| keys.count(key));
    if rank > dimension || count * rank < dimension {
        return Err(Error::input(format!(
            "the constant is finite only if `rank` ≤ `d` ≤ `n`·`rank`, and these are {rank}, \
             {dimension} and {}",
            count * rank
        )));
    }
    let (shape, rng) = (keys.checked(Shape::new(count, rank, dimension))?, &mut keys.rng("maps"));
    let stretched =
        scale_columns(Blocks::gaussian(shape, rng), &deviations(dimension, keys["condition"]));
    let maps = Rotation::random(dimension, rng).apply(stretched);
    let tangents = Blocks::gaussian(Shape::new(count, rank, rank), rng).symmetrized();
    let maps = product(&exp(keys["noise"] / (rank as f64).sqrt(), &tangents), &maps);
    let weight = dimension as f64 / (count * rank) as f64;
    let map = |block: &[f64]| WeightedMap {
        rows: block.chunks(dimension).map(<[f64]>::to_vec).collect(),
        weight,
    };
    Ok(Content::Maps(maps.blocks().map(map).collect()))
}
