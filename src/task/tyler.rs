//! Tyler's estimate of scatter (1987), which looks only at the directions of the samples from
//! their mean, so that heavy tails do not sway it.

use std::borrow::Cow;

use rand::RngExt;

use super::kind::require;
use super::parallel::mean_gradient;
use super::precision::rounding;
use super::standardized::{
    NEGLIGIBLE_VARIANCE, PART, Standardized, Units, all, pick, scale_columns, scale_rows,
};
use super::synthetic::{Generator, Key, Keys, Rotation, deviations, vector_samples};
use super::tiles::{self, Lanes, Scatter, Tile, Tiled};
use super::{
    HessianProduct, Optimum, Options, Problem, Sampling, Scores, Solution, Task, TaskKind,
};
use crate::Result;
use crate::data::{Content, Dataset};
use crate::linalg::{
    Blocks, Eigen, Rng, Shape, cholesky, inverse, inverse_and_log_determinant, ln, product,
    symmetric_product,
};
use crate::manifold::{Manifold, Point, Spd, Tangent};

pub fn kind() -> TaskKind {
    let summary = "SPD: Tyler's robust estimate of scatter";
    let mut kind = TaskKind::new("tyler", summary, &["letters"], build);
    (kind.default_epochs, kind.generator) = (10.0, Some(HEAVY_TAILED));
    kind
}

/// d·mean log(xᵀS⁻¹x) + log det S. A point is S in standardized units.
struct Tyler {
    manifold: Spd,
    /// The whitened samples z, with x = Cz. Their quadratic forms lose no digits to correlations.
    train: Tiled,
    test: Option<Tiled>,
    colouring: Blocks,
    units: Units,
    log_volume: f64,
    /// A factor of the planted S, in standardized units.
    planted: Option<Blocks>,
}

fn build(dataset: &Dataset, _options: &Options) -> Result<Problem> {
    let data = Standardized::of(dataset)?;
    let Shape { rows: count, cols: side, .. } = data.train.shape();
    require!(side >= 2, "a single column has no shape to estimate");
    require!(count > side, "{side} columns need more than {side} samples, and there are {count}");
    let colouring = colouring(&data.correlations())?;
    let whitener = inverse(&colouring);
    let whiten = |rows: &Blocks| Tiled::new(directions(product(rows, whitener.t())));
    let standardize = |factor| scale_rows(factor, &data.units.inverse_deviations());
    let task = Tyler {
        manifold: Spd::new(1, side),
        train: whiten(&data.train),
        test: data.test.as_ref().map(whiten).filter(|test| !test.is_empty()),
        planted: HEAVY_TAILED.keys_of(dataset).map(|keys| standardize(planted(&keys))),
        colouring,
        log_volume: data.units.log_volume(),
        units: data.units,
    };
    task.require_spread()?;
    let at_mean = count - task.train.shape().rows;
    let mut problem = Problem::new(task);
    problem.direct = Some("fixed-point");
    if at_mean > 0 {
        problem
            .notices
            .push(format!("samples at the mean have no direction; {at_mean} are left out"));
    }
    Ok(problem)
}

/// The Cholesky factor of the correlations, if no column depends on those before it.
fn colouring(correlations: &Blocks) -> Result<Blocks> {
    // The nudge lets the factorization go on past such a column.
    let factor = cholesky(&correlations.clone().plus_diagonal(0.01 * NEGLIGIBLE_VARIANCE));
    for (column, row) in factor.rows().enumerate() {
        let is_constant = correlations.row(column)[column] == 0.0;
        require!(
            row[column].powi(2) > NEGLIGIBLE_VARIANCE,
            "column {column} (from 0) is {}, so the loss has no minimum. Leave it out",
            if is_constant { "constant" } else { "a combination of the columns before it" }
        );
    }
    Ok(factor)
}

/// The whitened rows, less those that only rounding tells from the mean.
fn directions(rows: Blocks) -> Blocks {
    /// A typical row's entries are about 1.
    const ROUNDING: f64 = 1e-12;
    let mut kept = all(&rows);
    kept.retain(|&row| rows.row(row).iter().any(|entry| entry.abs() > ROUNDING));
    if kept.len() == rows.shape().rows { rows } else { pick(&rows, &kept) }
}

/// AXAᵀ.
fn sandwich(a: &Blocks, symmetric: &Blocks) -> Blocks {
    product(a, &product(symmetric, a.t())).symmetrized()
}

impl Tyler {
    /// The loss, and U = d·mean uuᵀ over the unit vectors u along L⁻¹x. The gradient is I − U.
    /// `visit` gets each tile, and 1/(xᵀS⁻¹x) of its samples.
    fn evaluate<'a>(
        &self,
        (rows, batch): (&'a Tiled, &'a [usize]),
        point: &Point,
        mut visit: impl FnMut(Cow<'a, Tile>, Lanes),
    ) -> (f64, Blocks) {
        let (side, (inverse, log_determinant)) =
            (rows.shape().cols, inverse_and_log_determinant(point));
        let map = product(&inverse, &self.colouring);
        let precision = symmetric_product(map.t(), &map);
        let (mut logarithms, mut scatter) = (0.0, Scatter::new(1, side));
        for tile in rows.tiles(batch) {
            let squares = tile.forms(&precision);
            let weights = tiles::map(&squares, f64::recip);
            #[expect(clippy::redundant_closure, reason = "only a closure is sure to be inlined")]
            let terms = tiles::map(
                &squares,
                #[inline(always)]
                |square| ln(square),
            );
            logarithms += tile.sum(&terms);
            scatter.add(0, &tile, weights);
            visit(tile, weights);
        }
        let weight = side as f64 / batch.len() as f64;
        let loss = weight * logarithms + 2.0 * (log_determinant[0] + self.log_volume);
        (loss, sandwich(&map, &scatter.total()) * weight)
    }

    /// There is a minimum if no subspace of k dimensions holds k/d of the samples (Kent and Tyler,
    /// 1988). One that holds more keeps the gradient above about 1/n, and S collapses onto it.
    fn require_spread(&self) -> Result<()> {
        /// The collapse is slow only if the subspace holds barely too many samples.
        const MAX_STEPS: usize = 2000;
        let (batch, whitener) = (all(&self.train), inverse(&self.colouring));
        let mut point = self.colouring.clone();
        for _ in 0..MAX_STEPS {
            let (_, spread) = self.evaluate((&self.train, &batch), &point, |_, _| ());
            if spread.clone().plus_diagonal(-1.0).norm() * (batch.len() as f64) < 1.0 {
                break;
            }
            point = product(&point, &cholesky(&spread));
            let relative = product(&whitener, &point);
            let variances = Eigen::of(&symmetric_product(&relative, relative.t())).values;
            require!(
                variances[0] > NEGLIGIBLE_VARIANCE * variances[variances.len() - 1],
                "the loss has no minimum, because too many samples lie on one line or plane through \
                 the mean. Repeated rows can cause this, and so can a column that is often at its mean"
            );
        }
        Ok(())
    }
}

impl Task for Tyler {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.train.shape().rows)
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (loss, gradient) = self.gradient(point, batch);
        (loss, Spd::euclidean(point, &gradient))
    }

    fn gradient(&self, point: &Point, batch: &[usize]) -> (f64, Tangent) {
        let (loss, spread) = self.evaluate((&self.train, batch), point, |_, _| ());
        (loss, (spread * -1.0).plus_diagonal(1.0))
    }

    /// V ↦ sym(VU) − d·mean (uᵀVu)·uuᵀ.
    fn hessian<'a>(&'a self, point: &'a Point, batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        let mut parts = Vec::with_capacity(batch.len().div_ceil(tiles::WIDTH));
        let keep = |tile, weights| parts.push((tile, weights));
        let (_, spread) = self.evaluate((&self.train, batch), point, keep);
        let (map, side) = (product(&inverse(point), &self.colouring), point.shape().rows);
        Some(Box::new(move |tangent| {
            let (form, mut scatter) = (sandwich(&map.transposed(), tangent), Scatter::new(1, side));
            for (tile, weights) in &parts {
                scatter.add(
                    0,
                    tile,
                    tiles::zip(&tile.forms(&form), weights, |form, w| form * w * w),
                );
            }
            let weight = side as f64 / batch.len() as f64;
            product(tangent, &spread).symmetrized().plus(-weight, &sandwich(&map, &scatter.total()))
        }))
    }

    fn start(&self, _rng: &mut Rng) -> Point {
        Blocks::identity(self.manifold.shape())
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        mean_gradient(&self.sampling().all(), PART, |part| self.gradient(point, part))
    }

    fn scores(&self, point: &Point) -> Scores {
        let loss = |test: &Tiled| self.evaluate((test, &all(test)), point, |_, _| ()).0;
        // The loss leaves the scale of S open, so shapes are compared at a determinant of 1.
        let shape_of = |factor: &Blocks| {
            let log_determinant = inverse_and_log_determinant(factor).1[0];
            factor.clone() * (-log_determinant / factor.shape().rows as f64).exp()
        };
        let error = |planted| self.manifold.distance(&shape_of(planted), &shape_of(point));
        let metrics =
            self.planted.iter().map(|planted| ("planted_distance", error(planted))).collect();
        Scores { test_loss: self.test.as_ref().map(loss), accuracy: None, metrics }
    }

    /// S with a trace of d.
    fn solution(&self, point: &Point) -> Solution {
        let factor = scale_rows(point.clone(), &self.units.deviations);
        let scale = (factor.shape().rows as f64).sqrt() / factor.norm();
        let mean = Some(self.units.mean.clone());
        Solution { mean, ..Solution::of(&self.manifold, &(factor * scale)) }
    }

    fn import(&self, parts: Vec<Blocks>) -> Point {
        scale_rows(cholesky(&parts[0]), &self.units.inverse_deviations())
    }

    fn rounding_error(&self, point: &Point) -> f64 {
        let side = point.shape().rows as f64;
        let magnitude = side * side.ln() + 2.0 * self.log_volume.abs();
        rounding(magnitude + point.norm() * inverse(point).norm(), point.len())
    }

    /// The loss is convex along geodesics.
    fn optimum(&self) -> Optimum {
        Optimum::Convex
    }

    /// S ← d·mean xxᵀ/(xᵀS⁻¹x), which is LULᵀ.
    fn classical_step(&self, point: &Point) -> Option<Point> {
        let (_, spread) = self.evaluate((&self.train, &all(&self.train)), point, |_, _| ());
        Some(product(point, &cholesky(&spread)))
    }
}

/// Student's t with `freedom` degrees, around a planted scatter with random axes and eigenvalues
/// from 1 to 1/`condition`.
const HEAVY_TAILED: Generator = Generator {
    keys: &[
        Key::samples(2000),
        Key::dimension(16),
        Key::number("condition", 100.0, 1.0, 0.01 / NEGLIGIBLE_VARIANCE),
        Key::number("freedom", 3.0, 2.0, 1e6),
        Key::SEED,
    ],
    draw,
};

fn stretch(keys: &Keys, rows: Blocks) -> Blocks {
    let axes = Rotation::random(keys.count("d"), &mut keys.rng("planted"));
    axes.apply(scale_columns(rows, &deviations(keys.count("d"), keys["condition"])))
}

fn planted(keys: &Keys) -> Blocks {
    stretch(keys, Blocks::identity(Shape::matrix(keys.count("d"), keys.count("d")))).transposed()
}

fn draw(keys: &Keys) -> Result<Content> {
    let shape =
        keys.checked(Shape::matrix(keys.count("n") + keys.test_count(), keys.count("d")))?;
    let (freedom, rng) = (keys["freedom"], &mut keys.rng("samples"));
    let squares = rand_distr::ChiSquared::new(freedom).expect("the key is positive");
    let lengths = Vec::from_iter((0..shape.rows).map(|_| (freedom / rng.sample(squares)).sqrt()));
    let rows = stretch(keys, scale_rows(Blocks::gaussian(shape, rng), &lengths));
    Ok(vector_samples(&rows, None, keys.test_count()))
}
