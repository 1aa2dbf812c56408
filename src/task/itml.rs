//! Information-theoretic metric learning (Davis, Kulis, Jain, Sra and Dhillon, 2007), with its
//! constraints as squared hinges.

use super::features::row_squares;
use super::kind::require;
use super::metric::{self, MetricLoss};
use super::tiles::{self, Scatter, Tiled, WIDTH};
use super::{Options, Problem, Sampling, TaskKind, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{
    Blocks, Eigen, Shape, inverse_and_log_determinant, product, symmetric_product,
};
use crate::manifold::join;

/// The quantiles of the pairs' squared distances that become u and l, as the authors chose them.
const QUANTILES: [f64; 2] = [0.05, 0.95];
/// The hinges are below 1 and the divergence is of the order of d, so at this weight the pairs
/// decide M wherever they bear on it.
const DEFAULT_PENALTY: f64 = 1000.0;

pub fn kind() -> TaskKind {
    let summary = "SPD: the metric nearest to the identity that meets bounds on pairs";
    let mut kind = TaskKind::new("itml", summary, &["segment"], build);
    kind.options = vec![
        TaskOption::positive("penalty", "Weight of the hinges [default: 1000]"),
        metric::partners_option(),
    ];
    kind
}

/// tr M − log det M − d + γ·mean h², where h is max(0, δ² − u)/l for a pair within a class, and
/// max(0, l − δ²)/l for any other.
struct Itml {
    /// Those within classes come first.
    differences: Tiled,
    within: usize,
    /// u and l.
    bounds: [f64; 2],
    /// γ/l².
    weight: f64,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let data = metric::labelled(dataset)?;
    let kinds =
        [metric::differences(&data, options, true)?, metric::differences(&data, options, false)?];
    let [within, between] = kinds.each_ref().map(|rows| rows.shape().rows);
    let differences = join(Shape::matrix(within + between, data.train.shape().cols), kinds);
    let mut squares = row_squares(&differences).to_vec();
    squares.sort_unstable_by(f64::total_cmp);
    let bounds = QUANTILES.map(|share| squares[(share * squares.len() as f64) as usize]);
    require!(bounds[1] > 0.0, "nearly all training samples are the same");
    let weight = options.number("penalty").unwrap_or(DEFAULT_PENALTY) / bounds[1].powi(2);
    Ok(metric::problem(data, Itml { differences: Tiled::new(differences), within, bounds, weight }))
}

impl MetricLoss for Itml {
    const MAY_BE_SINGULAR: bool = false;

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.differences.shape().rows)
    }

    fn evaluate(&self, factor: &Blocks, batch: &[usize]) -> (f64, Blocks) {
        let (metric, [near, far]) = (symmetric_product(factor, factor.t()), self.bounds);
        let (side, weight) = (factor.shape().rows, self.weight / batch.len() as f64);
        let (mut hinges, mut scatter) = (0.0, Scatter::new(1, side));
        for (tile, pairs) in self.differences.tiles(batch).zip(batch.chunks(WIDTH)) {
            let mut excess = tile.forms(&metric);
            for (square, &pair) in excess.iter_mut().zip(pairs) {
                let beyond = [(*square - far).min(0.0), (*square - near).max(0.0)];
                *square = beyond[usize::from(pair < self.within)];
            }
            hinges += tile.sum(&tiles::map(&excess, |excess| excess * excess));
            scatter.add(0, &tile, excess);
        }
        let (inverse, log_determinant) = inverse_and_log_determinant(factor);
        let divergence = metric.trace() - 2.0 * log_determinant[0] - side as f64;
        let gradient = scatter.total() * (2.0 * weight) - &symmetric_product(inverse.t(), &inverse);
        (divergence + weight * hinges, gradient.plus_diagonal(1.0))
    }

    /// The hinges lie above their tangent plane, and with that in their place the minimum is
    /// Σ λ − log(1 + λ) lower, over the eigenvalues of LᵀGL.
    fn suboptimality(&self, factor: &Blocks, _loss: f64, gradient: &Blocks) -> f64 {
        let whitened = product(factor.t(), &product(gradient, factor)).symmetrized();
        Eigen::of(&whitened).values.iter().map(|value| value - value.ln_1p()).sum()
    }
}
