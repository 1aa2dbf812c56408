//! Large-margin nearest neighbours (Weinberger and Saul, 2009), with squared hinges.
//!
//! A sample's targets are its nearest neighbours in its class at the start. An impostor is a sample
//! of another class that comes within a margin of 1 of a target. Every sample is tried as one.

use std::ops::Range;

use rayon::prelude::*;

use super::metric::{self, MetricLoss, RIDGE};
use super::standardized::pick;
use super::tiles::{Tile, WIDTH};
use super::{Options, Problem, Sampling, TaskKind, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Shape, product, vectorized};

/// The weight μ of the hinges, as the authors chose it.
const PUSH: f64 = 0.5;

pub fn kind() -> TaskKind {
    let summary = "SPD: a metric that keeps other classes a margin beyond each sample's neighbours";
    let mut kind = TaskKind::new("lmnn", summary, &["segment"], build);
    (kind.default_epochs, kind.training_steps) = (8.0, 20_000);
    let help = "Target neighbours of each sample [default: 3]";
    kind.options = vec![TaskOption::count("neighbours", help, 1..=100)];
    kind
}

/// RIDGE·tr M + the mean over samples i and their targets j of
/// (1 − μ)·δᵢⱼ² + μ·Σₗ max(0, 1 + δᵢⱼ² − δᵢₗ²)², where l runs over the other classes.
struct Lmnn {
    /// The samples, class by class.
    rows: Blocks,
    /// The rows of each sample's class.
    classes: Vec<Range<usize>>,
    /// Fewer than `neighbours` in a small class.
    targets: Vec<Vec<usize>>,
    neighbours: usize,
    order: Vec<usize>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let (data, neighbours) = (metric::labelled(dataset)?, options.count("neighbours").unwrap_or(3));
    let members = data.features.members();
    let rows = pick(&data.train, &members.concat());
    let (order, mut classes, mut targets) = (data.features.all(), Vec::new(), Vec::new());
    for size in members.iter().map(Vec::len) {
        let class = classes.len()..classes.len() + size;
        let tiles = Tile::each(&rows, &order[class.clone()]);
        let of_sample = |sample| nearest(rows.row(sample), sample, (&class, &tiles), neighbours);
        targets.par_extend(class.clone().into_par_iter().map(of_sample));
        classes.resize(class.end, class);
    }
    Ok(metric::problem(data, Lmnn { rows, classes, targets, neighbours, order }))
}

/// The `count` others of its class that are nearest to a sample. Of equally near ones, the first.
fn nearest(
    row: &[f64],
    sample: usize,
    (class, tiles): (&Range<usize>, &[Tile]),
    count: usize,
) -> Vec<usize> {
    let mut best: Vec<(f64, usize)> = Vec::with_capacity(count + 1);
    for (tile, first) in tiles.iter().zip(class.clone().step_by(WIDTH)) {
        let squares = vectorized!(tile.squared_distances(row));
        for (square, other) in squares.into_iter().zip(first..class.end) {
            if other != sample && best.get(count - 1).is_none_or(|last| square < last.0) {
                best.insert(best.partition_point(|kept| kept.0 <= square), (square, other));
                best.truncate(count);
            }
        }
    }
    best.into_iter().map(|(_, other)| other).collect()
}

impl Lmnn {
    /// Adds the pair's w·(xᵢ − xⱼ)(xᵢ − xⱼ)ᵀ to the gradient, which is Xᵀ·`forces`.
    #[inline(always)]
    fn add_pair(&self, forces: &mut Blocks, weight: f64, i: usize, j: usize) {
        let (length, x, y) = (self.rows.shape().cols, self.rows.row(i), self.rows.row(j));
        for (sample, weight) in [(i, weight), (j, -weight)] {
            for ((force, x), y) in forces[sample * length..].iter_mut().zip(x).zip(y) {
                *force = weight.mul_add(x - y, *force);
            }
        }
    }
}

impl MetricLoss for Lmnn {
    const PART: usize = 512;

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.order.len())
    }

    fn evaluate(&self, factor: &Blocks, batch: &[usize]) -> (f64, Blocks) {
        let z = product(&self.rows, factor);
        let square =
            |i, j| z.row(i).iter().zip(z.row(j)).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
        // 1 + δᵢⱼ², within which an impostor counts. A missing target has none.
        let reaches = Blocks::from_fn(Shape::matrix(batch.len(), self.neighbours), |_, b, k| {
            self.targets[batch[b]].get(k).map_or(0.0, |&j| 1.0 + square(batch[b], j))
        });
        let widest = Blocks::from_fn(Shape::matrix(1, batch.len()), |_, _, b| {
            reaches.row(b).iter().copied().fold(0.0, f64::max)
        });
        let mut pulls = Blocks::filled(reaches.shape(), 1.0 - PUSH);
        let (mut loss, mut forces) = (0.0, Blocks::zeros(z.shape()));

        for others in self.order.chunks(WIDTH) {
            let (tile, mut hinges) = (Tile::of(&z, others), 0.0);
            vectorized! {
                for (b, (&i, pulls)) in batch.iter().zip(pulls.rows_mut()).enumerate() {
                    let mut rivals = outside(&self.classes[i], others);
                    if rivals == 0 {
                        continue;
                    }
                    let squares = tile.squared_distances(z.row(i));
                    rivals &= below(&squares, widest[b]);
                    while rivals != 0 {
                        let (lane, mut push) = (rivals.trailing_zeros() as usize, 0.0);
                        for (pull, reach) in pulls.iter_mut().zip(reaches.row(b)) {
                            let hinge = (reach - squares[lane]).max(0.0);
                            hinges += hinge * hinge;
                            *pull += 2.0 * PUSH * hinge;
                            push += 2.0 * PUSH * hinge;
                        }
                        self.add_pair(&mut forces, -push, i, others[lane]);
                        rivals &= rivals - 1;
                    }
                }
            }
            loss += PUSH * hinges;
        }
        vectorized! {
            for ((&i, pulls), reaches) in batch.iter().zip(pulls.rows()).zip(reaches.rows()) {
                for ((&j, &pull), reach) in self.targets[i].iter().zip(pulls).zip(reaches) {
                    loss += (1.0 - PUSH) * (reach - 1.0);
                    self.add_pair(&mut forces, pull, i, j);
                }
            }
        }
        let share = (reaches.len() as f64).recip();
        let gradient = product(self.rows.t(), &forces).symmetrized() * share;
        (share * loss + RIDGE * factor.dot(factor), gradient.plus_diagonal(RIDGE))
    }
}

/// A bit for each of some consecutive samples, set if it is not in `class`.
#[inline(always)]
fn outside(class: &Range<usize>, samples: &[usize]) -> u64 {
    let before = |end: usize| {
        !u64::MAX.unbounded_shl(end.saturating_sub(samples[0]).min(samples.len()) as u32)
    };
    before(usize::MAX) & (before(class.start) | !before(class.end))
}

/// A bit for each value, set if it is below `limit`.
#[inline(always)]
fn below(values: &[f64; WIDTH], limit: f64) -> u64 {
    let mut bits = 0;
    for (lane, &value) in values.iter().enumerate() {
        bits |= u64::from(value < limit) << lane;
    }
    bits
}
