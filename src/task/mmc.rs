//! Metric learning for clustering (Xing, Ng, Jordan and Russell, 2002), with its constraint as a
//! squared hinge. Scaling M scales both terms, so the minimiser is the constrained one up to a factor.

use super::kind::require;
use super::metric::{self, MetricLoss, RIDGE};
use super::standardized::{Standardized, all, column_sums, pick};
use super::tiles::{self, Scatter, Tile};
use super::{Options, Problem, Sampling, TaskKind};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Shape, add_product, symmetric_product};

pub fn kind() -> TaskKind {
    let summary = "SPD: a metric that shrinks each class and keeps the classes apart";
    let mut kind = TaskKind::new("mmc", summary, &["segment"], build);
    kind.default_epochs = 100.0;
    kind.options = vec![metric::partners_option()];
    kind
}

/// mean δ² within classes + RIDGE·tr M + max(0, 1 − mean δ between classes)².
struct Mmc {
    /// The first two terms are ⟨`pull`, M⟩.
    pull: Blocks,
    /// Differences between classes.
    apart: Vec<Tile>,
    pairs: f64,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let data = metric::labelled(dataset)?;
    let differences = metric::differences(&data, options, false)?;
    let loss = Mmc {
        pull: within_classes(&data).plus_diagonal(RIDGE),
        apart: Tile::each(&differences, &all(&differences)),
        pairs: differences.shape().rows as f64,
    };
    require!(loss.start() > 0.0, "the samples of different classes are the same");
    Ok(metric::problem(data, loss))
}

/// The mean outer product of the differences of all pairs within classes.
fn within_classes(data: &Standardized) -> Blocks {
    let side = data.train.shape().cols;
    let (mut sum, mut pairs) = (Blocks::zeros(Shape::matrix(side, side)), 0.0);
    for members in data.features.members().iter().filter(|members| members.len() > 1) {
        let (rows, size) = (pick(&data.train, members), members.len() as f64);
        let total = column_sums(&rows);
        add_product(&mut sum, 2.0 * size, rows.t(), &rows);
        add_product(&mut sum, -2.0, total.t(), &total);
        pairs += size * (size - 1.0);
    }
    sum.symmetrized() * pairs.recip()
}

impl Mmc {
    /// mean δ between classes, and its gradient.
    fn separation(&self, metric: &Blocks) -> (f64, Blocks) {
        let (mut total, mut scatter) = (0.0, Scatter::new(1, metric.shape().rows));
        for tile in &self.apart {
            let distances = tiles::map(&tile.forms(metric), |square| square.abs().sqrt());
            total += tile.sum(&distances);
            // Samples that coincide have no direction to move apart in.
            let slope = |distance: f64| 0.5 / if distance > 0.0 { distance } else { f64::INFINITY };
            scatter.add(0, tile, tiles::map(&distances, slope));
        }
        (total / self.pairs, scatter.total() * self.pairs.recip())
    }
}

impl MetricLoss for Mmc {
    /// The hinge is of a mean, so the loss does not split.
    fn sampling(&self) -> Sampling {
        Sampling::Whole
    }

    fn evaluate(&self, factor: &Blocks, _batch: &[usize]) -> (f64, Blocks) {
        let metric = symmetric_product(factor, factor.t());
        let (separation, push) = self.separation(&metric);
        let hinge = (1.0 - separation).max(0.0);
        (self.pull.dot(&metric) + hinge * hinge, self.pull.clone().plus(-2.0 * hinge, &push))
    }

    /// The best multiple of I, so that what is left to find is the shape of M.
    fn start(&self) -> f64 {
        let (separation, _) = self.separation(&Blocks::identity(self.pull.shape()));
        separation / (self.pull.trace() + separation * separation)
    }
}
