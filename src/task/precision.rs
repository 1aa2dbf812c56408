//! What doubles can resolve: sums, their rounding errors, and the magnitudes that data may have.

use crate::data::{Content, SampleShape, Split};
use crate::{Error, Result};

/// The largest magnitude of data, and the inverse of the smallest. Losses are squares of the data,
/// and optimizers multiply the squares of their gradients, which must all stay within 1e±308.
const MAX_MAGNITUDE: f64 = 1e30;

/// A sum whose rounding error stays below the gaps that runs reach.
pub fn accurate_sum(terms: &[f64]) -> f64 {
    /// Terms that are added one by one, before sums are added in pairs.
    const RUN: usize = 128;
    if terms.len() <= RUN {
        return terms.iter().sum();
    }
    let (first, second) = terms.split_at(terms.len() / 2);
    accurate_sum(first) + accurate_sum(second)
}

/// A bound on the rounding error of a sum of `count` terms whose magnitudes add up to `magnitude`.
///
/// Rounding errors grow as the root of their number, but for a vanishing chance (Higham and Mary,
/// "A new approach to probabilistic rounding error analysis", 2019).
pub fn rounding(magnitude: f64, count: usize) -> f64 {
    /// Allows for the operations within each term.
    const PER_TERM: f64 = 32.0;
    (PER_TERM + 4.0 * (count as f64).sqrt()) * f64::EPSILON * magnitude
}

/// Refuses data so large or so small that losses would overflow or vanish.
pub fn require_moderate(content: &Content) -> Result<()> {
    if let Content::Samples(samples) | Content::Views(samples, _) = content {
        let test = samples.test.iter().map(|test| ("test", test));
        [("training", &samples.train)].into_iter().chain(test).try_for_each(check_split)
    } else if let Content::Entries(entries) = content {
        [&entries.train, &entries.test].into_iter().try_for_each(|entries| {
            check(largest(entries.iter().map(|entry| &entry.value)), 1, || "the entries".into())
        })
    } else if let Content::Maps(maps) = content {
        maps.iter().zip(1..).try_for_each(|(map, number)| {
            check(largest(map.rows.iter().flatten()), 1, || format!("map {number}"))
        })
    } else {
        Ok(())
    }
}

fn check_split((role, split): (&str, &Split)) -> Result<()> {
    let (mut values, mut overall) = (vec![0.0; split.shape.width()], 0.0);
    for sample in 0..split.count() {
        split.read(sample, &mut values);
        if let SampleShape::Spd(side) = split.shape {
            // A covariance is a square already.
            let place = || format!("{role} sample {sample} (from 0)");
            check(largest(values.iter().step_by(side + 1)), 2, place)?;
        } else {
            overall = largest(&values).max(overall);
        }
    }
    check(overall, 1, || format!("the {role} samples"))
}

fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    // The bits of magnitudes are ordered as they are, and integers let the loop use SIMD.
    f64::from_bits(values.into_iter().map(|value| value.abs().to_bits()).max().unwrap_or(0))
}

fn check(largest: f64, power: i32, place: impl Fn() -> String) -> Result<()> {
    let limit = MAX_MAGNITUDE.powi(power);
    if largest == 0.0 || (limit.recip()..=limit).contains(&largest) {
        return Ok(());
    }
    Err(Error::input(format!(
        "the largest value in {} is {largest:.1e}, and losses can be computed only from {:.0e} to \
         {limit:.0e}. Rescale the data nearer to 1",
        place(),
        limit.recip()
    )))
}
