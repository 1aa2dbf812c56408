//! Some entries of a planted matrix of low rank.

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use super::keys::{Generator, Key, Keys};
use super::parts::deviations;
use crate::data::{Content, Entries, Entry};
use crate::linalg::{Blocks, Shape, dot};
use crate::task::standardized::scale_columns;
use crate::{Error, Result};

/// A `d`×`n` matrix of rank `rank`, whose squared singular values fall geometrically by `condition`
/// and whose entries have a variance of about 1, plus `noise`. Of each column the share `observed`
/// is given, and a quarter as many entries are held out.
pub const LOW_RANK: Generator = Generator {
    keys: &[
        Key::samples(1000),
        Key::dimension(200),
        Key::condition(10.0),
        Key::noise(0.1, 1e6),
        Key::count("rank", 10, 1, 10_000),
        Key::number("observed", 0.3, 1e-6, 1.0),
        Key::SEED,
    ],
    draw,
};

fn draw(keys: &Keys) -> Result<Content> {
    let [columns, rows, rank] = ["n", "d", "rank"].map(|key| keys.count(key));
    if rank > rows {
        return Err(Error::input(format!("`rank`, {rank}, must be at most `d`, {rows}")));
    }
    let given = ((keys["observed"] * rows as f64).round() as usize).max(1);
    let drawn = (given + given.div_ceil(4)).min(rows);
    // An entry takes the memory of two numbers.
    keys.checked(Shape::new(2, drawn, columns))?;
    let mut strengths = deviations(rank, keys["condition"]);
    let total = dot(&strengths, &strengths).sqrt();
    strengths.iter_mut().for_each(|strength| *strength /= total);
    let basis =
        Blocks::gaussian(keys.checked(Shape::matrix(rows, rank))?, &mut keys.rng("planted"));
    let basis = scale_columns(basis, &strengths);

    let (rng, noise) = (&mut keys.rng("entries"), keys["noise"]);
    let (mut order, mut train, mut test) = (Vec::from_iter(0..rows as u32), Vec::new(), Vec::new());
    for column in 0..columns as u32 {
        let weights = Blocks::<f64>::gaussian(Shape::matrix(1, rank), rng);
        for (index, &row) in order.partial_shuffle(rng, drawn).0.iter().enumerate() {
            let error: f64 = rng.sample(StandardNormal);
            let value = dot(basis.row(row as usize), &weights) + noise * error;
            if index < given { &mut train } else { &mut test }.push(Entry { row, column, value });
        }
    }
    let names = |count: usize| (0..count).map(|index| index.to_string()).collect();
    Ok(Content::Entries(Entries { rows: names(rows), columns: names(columns), train, test }))
}
