//! Low-rank matrix completion as a search for the column space.

pub(super) mod columns;
mod penalty;

use rand::RngExt;

use super::features::Features;
use super::kind::{rank, require};
use super::{
    Options, Problem, Sampling, Scores, Solution, Task, TaskKind, TaskOption, mean_gradient,
};
use crate::Result;
use crate::data::{Content, Dataset, Entries, Entry, Wanted};
use crate::linalg::{Blocks, Shape, rng, vectorized};
use crate::manifold::{Grassmann, Manifold, Point, Tangent};
use columns::{Columns, Fit};
use penalty::Penalty;

/// The share of a dense matrix that is observed unless `--observed` says otherwise.
pub(super) const OBSERVED: f64 = 0.3;
/// The default rank, unless that is over half the number of rows.
pub(super) const RANK: usize = 10;

pub fn kind() -> TaskKind {
    let summary = "Grassmann: a low-rank matrix from some of its entries";
    let mut kind = TaskKind::new("completion", summary, &["orl-faces"], build);
    (kind.wants, kind.default_epochs, kind.training_steps) = (Wanted::Entries, 30.0, 100_000);
    kind.options = vec![
        TaskOption::rank(),
        observed_option(),
        TaskOption::positive(
            "lambda",
            "The ridge penalty on the coefficients [default: by validation]",
        ),
        TaskOption::no_center(),
    ];
    kind
}

pub(super) fn observed_option() -> TaskOption {
    TaskOption::fraction("observed", "The share of a dense matrix that is seen [default: 0.3]")
}

/// The mean over columns of min over w of ‖Mw − x‖² on the observed entries + λ‖w‖².
struct Completion {
    manifold: Grassmann,
    lambda: f64,
    observed: Columns,
    held_out: Columns,
    /// What has been subtracted from each row, if anything.
    offsets: Option<Vec<f64>>,
    /// The name of each row; empty for a dense matrix.
    row_names: Vec<String>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let ([mut observed, mut held_out], row_names) = match &dataset.content {
        Content::Entries(entries) => {
            require!(
                options.number("observed").is_none(),
                "--observed is for a complete matrix, and this one lacks entries"
            );
            require!(!entries.train.is_empty(), "no entry is observed");
            (of_entries(entries), entries.rows.clone())
        }
        _ => (
            mask(&Features::of(dataset)?, options.number("observed").unwrap_or(OBSERVED))?,
            Vec::new(),
        ),
    };
    let height = observed.height;
    let rank = rank(options, (height / 2).min(RANK), height)?;
    let given = options.number("lambda").map(|lambda| Penalty { lambda, is_centred: false });
    let Penalty { lambda, is_centred } =
        given.unwrap_or_else(|| penalty::choose(&observed, rank, !options.switch("no-center")));
    let offsets = is_centred.then(|| observed.row_means());
    if let Some(means) = &offsets {
        (observed, held_out) = (observed.minus(means), held_out.minus(means));
    }

    let direct = (held_out.count() > 0).then_some("mean");
    let manifold = Grassmann(Shape::matrix(height, rank));
    let mut problem =
        Problem::new(Completion { manifold, lambda, observed, held_out, offsets, row_names });
    problem.direct = direct;
    if given.is_none() {
        let centring = if is_centred { ", and to subtract each row's mean" } else { "" };
        problem
            .notices
            .push(format!("validation on the observed entries chose λ = {lambda:e}{centring}"));
    }
    Ok(problem)
}

/// The observed and the held-out entries of the columns that have an observed one.
fn of_entries(Entries { rows, columns, train, test }: &Entries) -> [Columns; 2] {
    let mut numbers = vec![None; columns.len()];
    train.iter().for_each(|entry| numbers[entry.column as usize] = Some(0));
    numbers.iter_mut().flatten().zip(0..).for_each(|(number, next)| *number = next);
    let shape = [rows.len(), numbers.iter().flatten().count()];
    let renumbered =
        |entry: &Entry| Some(Entry { column: numbers[entry.column as usize]?, ..*entry });
    [train, test].map(|part| Columns::new(shape, part.iter().filter_map(renumbered)))
}

/// The training samples as columns, a seeded share of their entries observed and the rest held out.
/// Every column keeps an observed entry.
pub(super) fn mask(features: &Features, share: f64) -> Result<[Columns; 2]> {
    require!(share > 0.0 && share <= 1.0, "--observed must be above 0 and at most 1");
    let (height, width) = (features.dimension(), features.count());
    let mut rng = rng(0, "observed entries");
    let mut is_observed: Vec<bool> = (0..height * width).map(|_| rng.random_bool(share)).collect();
    for column in is_observed.chunks_mut(height).filter(|column| !column.contains(&true)) {
        column[rng.random_range(0..height)] = true;
    }
    let is_observed = &is_observed;
    Ok([true, false].map(|wanted| {
        let column = |sample: usize| {
            let values = features.gather(&[sample]);
            let rows = (0..height).filter(move |row| is_observed[sample * height + row] == wanted);
            rows.map(move |row| Entry {
                row: row as u32,
                column: sample as u32,
                value: values[row],
            })
        };
        Columns::new([height, width], (0..width).flat_map(column))
    }))
}

impl Completion {
    /// The sum of the squared errors on the held-out entries.
    fn held_out_error(&self, point: &Point) -> f64 {
        if point.iter().all(|&entry| entry == 0.0) {
            return self.held_out.clone().minus(&self.observed.row_means()).squares();
        }
        let columns = (0..self.held_out.width()).filter(|&j| !self.held_out.rows(j).is_empty());
        let error = |j| {
            let weights = self.observed.fit(point, j, self.lambda).weights;
            self.held_out.squared_errors(point, j, &weights).sum::<f64>()
        };
        columns.map(error).sum()
    }
}

impl Task for Completion {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.observed.width())
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (share, rank) = ((batch.len() as f64).recip(), point.shape().cols);
        let (mut total, mut gradient) = (0.0, Blocks::zeros(point.shape()));
        for &column in batch {
            // The coefficients are optimal, so their own change adds nothing to first order.
            let Fit { weights, residuals, loss } = self.observed.fit(point, column, self.lambda);
            let (weights, gradient) = (&(weights * (2.0 * share))[..], &mut gradient[..]);
            vectorized! {
                for (&row, residual) in self.observed.rows(column).iter().zip(residuals.iter()) {
                    for (sum, weight) in gradient[row as usize * rank..].iter_mut().zip(weights) {
                        *sum = residual.mul_add(*weight, *sum);
                    }
                }
            }
            total += loss;
        }
        (share * total, gradient)
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        let losses = batch.iter().map(|&column| self.observed.fit(point, column, self.lambda).loss);
        losses.sum::<f64>() / batch.len() as f64
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        /// Columns for one thread: enough to outweigh the projection of their gradient.
        const COLUMNS: usize = 128;
        mean_gradient(&self.sampling().all(), COLUMNS, |part| self.gradient(point, part))
    }

    fn term_operations(&self) -> f64 {
        let (rank, length) =
            (self.manifold.shape().cols, self.observed.count() / self.observed.width());
        ((length + rank) * rank * rank) as f64
    }

    fn unit(&self) -> f64 {
        (self.observed.squares() / self.observed.width() as f64).max(f64::MIN_POSITIVE)
    }

    fn scores(&self, point: &Point) -> Scores {
        let count = self.held_out.count() as f64;
        let rmse = (count > 0.0).then(|| ("rmse", (self.held_out_error(point) / count).sqrt()));
        Scores { metrics: Vec::from_iter(rmse), ..Scores::default() }
    }

    /// The baseline that uses no subspace, M = 0, and predicts each row's observed mean.
    fn solve_directly(&self) -> Option<Point> {
        (self.held_out.count() > 0).then(|| Blocks::zeros(self.manifold.shape()))
    }

    fn solution(&self, point: &Point) -> Solution {
        Solution {
            classes: self.row_names.clone(),
            mean: self.offsets.clone(),
            ..Solution::of(&self.manifold, point)
        }
    }
}
