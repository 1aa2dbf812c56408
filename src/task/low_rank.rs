//! Matrix completion on the manifold of fixed rank (Vandereycken, 2013).

use super::completion::columns::Columns;
use super::completion::{OBSERVED, RANK, mask, observed_option};
use super::features::Features;
use super::kind::{rank, require};
use super::parallel::mean_gradient;
use super::precision::rounding;
use super::{Options, Problem, Sampling, Scores, Solution, Task, TaskKind, TaskOption};
use crate::Result;
use crate::data::{Content, Dataset, Entries, Wanted};
use crate::linalg::{Blocks, Rng, Shape, polar, product, vectorized};
use crate::manifold::{FixedRank, Manifold, Point, Tangent};

/// Rows of factors are padded with zeros to a multiple of this, so that loops have no remainder.
const LANES: usize = 4;

pub fn kind() -> TaskKind {
    let summary = "Fixed rank: a matrix from some of its entries, with both factors as unknowns";
    let mut kind = TaskKind::new("low-rank", summary, &["orl-faces"], build);
    (kind.wants, kind.default_epochs) = (Wanted::Entries, 10.0);
    kind.options = vec![TaskOption::rank(), observed_option()];
    kind
}

/// The mean over observed entries of (Xᵢⱼ − Aᵢⱼ)². A sample is a column.
struct LowRank {
    manifold: FixedRank,
    rank: usize,
    observed: Columns,
    held_out: Columns,
    /// The mean square of the observed entries.
    power: f64,
    /// The names of the rows and then of the columns; empty for a dense matrix.
    names: Vec<String>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let share = options.number("observed");
    let ([observed, held_out], names) = match &dataset.content {
        Content::Entries(Entries { rows, columns, train, test }) => {
            require!(
                share.is_none(),
                "--observed is for a complete matrix, and this one lacks entries"
            );
            let by_column =
                |part: &Vec<_>| Columns::new([rows.len(), columns.len()], part.iter().copied());
            ([train, test].map(by_column), [&rows[..], columns].concat())
        }
        _ => (mask(&Features::of(dataset)?, share.unwrap_or(OBSERVED))?, Vec::new()),
    };
    let (height, width, count) = (observed.height, observed.width(), observed.count());
    let power = observed.squares() / count as f64;
    require!(power > 0.0, "no observed entry differs from 0");
    let rank = rank(options, (height.min(width) / 2).min(RANK), height.min(width))?;
    let manifold = FixedRank::new(height, width, rank);
    let mut problem = Problem::new(LowRank { manifold, rank, observed, held_out, power, names });
    let unknowns = rank * (height + width - rank);
    problem.notices.extend((unknowns > count).then(|| {
        format!(
            "rank {rank} has {unknowns} unknowns for {count} observed entries, so it will predict \
             poorly; lower --rank, or use `completion`, which has a penalty"
        )
    }));
    Ok(problem)
}

fn with_columns(matrix: &Blocks, cols: usize) -> Blocks {
    let mut out = Blocks::zeros(Shape::matrix(matrix.shape().rows, cols));
    let kept = cols.min(matrix.shape().cols);
    out.rows_mut()
        .zip(matrix.rows())
        .for_each(|(out, row)| out[..kept].copy_from_slice(&row[..kept]));
    out
}

/// For the residuals Z = USVᵀ − A on the entries of some columns: ‖Z‖², and if `WITH_PRODUCTS`, ZV
/// and ZᵀU.
fn residuals<const WITH_PRODUCTS: bool>(
    entries: &Columns,
    [u, s, v]: &[Blocks; 3],
    batch: &[usize],
) -> (f64, [Blocks; 2]) {
    let rank = s.shape().rows;
    let (chunks, padded) = (rank.div_ceil(LANES), rank.next_multiple_of(LANES));
    let picked = Blocks::from_fn(Shape::matrix(batch.len(), rank), |_, k, j| v.row(batch[k])[j]);
    let [left, right, weights] =
        [u, &picked, &product(&picked, s.t())].map(|m| with_columns(m, padded));
    let [mut z_v, mut zt_u] = [u, v].map(|m| Blocks::zeros(Shape::matrix(m.shape().rows, padded)));
    let (left, sums) = (left.as_chunks::<LANES>().0, z_v.as_chunks_mut::<LANES>().0);
    let mut total = 0.0;
    vectorized! {
        for ((&column, right), weights) in batch.iter().zip(right.rows()).zip(weights.rows()) {
            let [right, weights] = [right, weights].map(|row| &row.as_chunks::<LANES>().0[..chunks]);
            let own = &mut zt_u.as_chunks_mut::<LANES>().0[column * chunks..][..chunks];
            let mut squares = 0.0;
            for (&row, value) in entries.rows(column).iter().zip(entries.values(column)) {
                let (basis, mut terms) = (&left[row as usize * chunks..][..chunks], [0.0; LANES]);
                for (a, b) in basis.iter().zip(weights) {
                    terms = multiply_add(*a, *b, terms);
                }
                let residual = (terms[0] + terms[2]) + (terms[1] + terms[3]) - value;
                squares = residual.mul_add(residual, squares);
                if WITH_PRODUCTS {
                    let sums = &mut sums[row as usize * chunks..][..chunks];
                    for k in 0..chunks {
                        sums[k] = multiply_add([residual; LANES], right[k], sums[k]);
                        own[k] = multiply_add([residual; LANES], basis[k], own[k]);
                    }
                }
            }
            total += squares;
        }
    }
    (total, [z_v, zt_u].map(|sums| with_columns(&sums, rank)))
}

#[inline(always)]
fn multiply_add(a: [f64; LANES], b: [f64; LANES], mut sum: [f64; LANES]) -> [f64; LANES] {
    for lane in 0..LANES {
        sum[lane] = a[lane].mul_add(b[lane], sum[lane]);
    }
    sum
}

impl LowRank {
    /// What makes a batch's sum an unbiased estimate of the mean over all entries.
    fn share(&self, batch: &[usize]) -> f64 {
        self.observed.width() as f64 / (batch.len() as f64 * self.observed.count() as f64)
    }

    /// The loss, and GV and GᵀU for its gradient G with respect to the matrix.
    fn products(&self, factors: &[Blocks; 3], batch: &[usize]) -> (f64, [Blocks; 2]) {
        let (total, products) = residuals::<true>(&self.observed, factors, batch);
        (self.share(batch) * total, products.map(|sums| sums * (2.0 * self.share(batch))))
    }
}

impl Task for LowRank {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.observed.width())
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let factors = self.manifold.split(point);
        let ((loss, [g_v, gt_u]), [u, s, _]) = (self.products(&factors, batch), &factors);
        (loss, self.manifold.join([product(&g_v, s.t()), product(u.t(), &g_v), product(&gt_u, s)]))
    }

    fn gradient(&self, point: &Point, batch: &[usize]) -> (f64, Tangent) {
        let factors = self.manifold.split(point);
        let (loss, [g_v, gt_u]) = self.products(&factors, batch);
        (loss, self.manifold.tangent([&factors[0], &factors[2]], g_v, gt_u))
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        self.share(batch) * residuals::<false>(&self.observed, &self.manifold.split(point), batch).0
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        /// Each part has a whole gradient of its own, so there are few.
        const PARTS: usize = 2;
        let all = self.sampling().all();
        mean_gradient(&all, all.len().div_ceil(PARTS), |part| self.gradient(point, part))
    }

    fn term_operations(&self) -> f64 {
        (3 * self.rank * self.observed.count() / self.observed.width()) as f64
    }

    /// No loss is below 0, which certifies an exact fit.
    fn suboptimality(&self, point: &Point) -> Option<f64> {
        Some(self.train_loss(point))
    }

    fn rounding_error(&self, point: &Point) -> f64 {
        let error = rounding(self.power.sqrt(), self.rank);
        error * (self.train_loss(point).sqrt() + error)
    }

    fn unit(&self) -> f64 {
        (self.power / self.observed.count() as f64).sqrt()
    }

    /// A randomized SVD of the matrix A with zeros for its missing entries, at the scale that fits
    /// the observed ones best. A row or column without an entry starts at 0, and stays there.
    fn start(&self, rng: &mut Rng) -> Point {
        /// Keeps S invertible, relative to its norm, where A has a lower rank.
        const RIDGE: f64 = 1e-6;
        let (all, [u, s, v]) =
            (self.sampling().all(), self.manifold.split(&self.manifold.random(rng)));
        // With S = 0 the residuals are −A.
        let times = |u: &Blocks, v: &Blocks| {
            residuals::<true>(&self.observed, &[u.clone(), s.clone() * 0.0, v.clone()], &all).1
        };
        let v = polar(&times(&u, &v)[1]);
        let u = polar(&times(&u, &v)[0]);
        let core = product(u.t(), &times(&u, &v)[0]) * -1.0;
        // On the observed entries, ⟨X, A⟩ = ‖S‖² and ‖X‖² = ‖X − A‖² − ‖A‖² + 2⟨X, A⟩.
        let (overlap, mut factors) = (core.dot(&core), [u, core, v]);
        let misfit = residuals::<false>(&self.observed, &factors, &all).0;
        let scale = overlap / (misfit - self.observed.squares() + 2.0 * overlap);
        factors[1] = factors[1].clone().plus_diagonal(RIDGE * overlap.sqrt()) * scale;
        self.manifold.join(factors)
    }

    fn scores(&self, point: &Point) -> Scores {
        let rmse = || {
            let (factors, all) = (self.manifold.split(point), self.sampling().all());
            let squares = residuals::<false>(&self.held_out, &factors, &all).0;
            ("rmse", (squares / self.held_out.count() as f64).sqrt())
        };
        Scores {
            metrics: Vec::from_iter((self.held_out.count() > 0).then(rmse)),
            ..Scores::default()
        }
    }

    fn solution(&self, point: &Point) -> Solution {
        let solution = Solution::of(&self.manifold, &self.manifold.diagonalized(point));
        Solution { classes: self.names.clone(), ..solution }
    }
}
