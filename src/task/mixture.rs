//! A mixture of Gaussians by maximum likelihood (Hosseini and Sra, 2015), beside EM.

use std::collections::HashSet;
use std::f64::consts::TAU;

use rand::seq::IndexedRandom;

use super::kind::require;
use super::parallel::mean_gradient;
use super::softmax::argmax;
use super::standardized::{PART, Standardized, Units, all, pick, scale_columns, scale_rows};
use super::synthetic::{CLASSES, Generator, Key};
use super::tiles::{self, Lanes, Scatter, Tile, Tiled, WIDTH};
use super::{Options, Problem, Sampling, Scores, Solution, Strategy, Task, TaskKind, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{
    Blocks, Real, Rng, Shape, cholesky, inverse_transposed, ln, product, symmetric_product,
};
use crate::manifold::{Euclidean, Manifold, Point, Product, Simplex, Spd, Tangent};

const DEFAULT_COMPONENTS: u32 = 4;
/// λ. No component then gets narrower than about a hundredth of the data's deviation.
const DEFAULT_PRIOR: f64 = 1e-4;

/// Gaussian classes, as many as there are components by default.
const SEPARATED: Generator = Generator {
    keys: &[
        Key::samples(2000),
        Key::dimension(8),
        Key::condition(100.0),
        Key::noise(0.2, 1e6),
        Key::count("classes", DEFAULT_COMPONENTS, 1, 100_000),
        Key::POWER_LAW,
        Key::TAILS,
        Key::SCALE,
        Key::OFFSET,
        Key::SEED,
    ],
    draw: CLASSES.draw,
};

pub fn kind() -> TaskKind {
    let summary = "Product: a mixture of Gaussians, with EM to compare with";
    let mut kind = TaskKind::new("mixture", summary, &["letters"], build);
    (kind.default_epochs, kind.training_steps, kind.generator) = (5.0, 20_000, Some(SEPARATED));
    kind.options = vec![
        TaskOption::count("components", "Gaussians in the mixture [default: 4]", 1..=10_000),
        TaskOption::positive("prior", "Weight of the prior on covariances [default: 1e-4]"),
    ];
    kind
}

/// −mean log Σ πₖ N(x; μₖ, Σₖ) + λ/2 Σ (tr Σₖ⁻¹ + log det Σₖ − d), with points in standardized units.
struct Mixture {
    manifold: Product,
    /// The samples, each after a 1, so that one scatter holds all of a component's moments.
    train: Tiled,
    test: Option<Tiled>,
    test_labels: Vec<usize>,
    /// One of each set of equal samples.
    distinct: Vec<usize>,
    units: Units,
    /// What makes the density one of the data as the user stored it.
    log_normaliser: f64,
    prior: f64,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let Standardized { train, test, units, features } = Standardized::of(dataset)?;
    let planted = SEPARATED.keys_of(dataset).map(|keys| keys.count("classes"));
    let count = options.count("components").or(planted).unwrap_or(DEFAULT_COMPONENTS as usize);
    let (side, mut seen, mut distinct) = (features.dimension(), HashSet::new(), features.all());
    distinct.retain(|&sample| {
        seen.insert(Vec::from_iter(train.row(sample).iter().map(|x| x.to_bits())))
    });
    require!(
        count <= distinct.len(),
        "{count} components need as many different samples, and there are {}; lower --components",
        distinct.len()
    );
    let with_ones = |rows: &Blocks| {
        let shape = Shape::matrix(rows.shape().rows, side + 1);
        Tiled::new(Blocks::from_fn(shape, |_, i, j| if j == 0 { 1.0 } else { rows.row(i)[j - 1] }))
    };
    let mut problem = Problem::new(Mixture {
        manifold: Product::default()
            .with("weights", Simplex::new(1, count))
            .with("means", Euclidean::new(Shape::matrix(count, side)))
            .with("covariances", Spd::new(count, side)),
        train: with_ones(&train),
        test: test.as_ref().map(with_ones),
        test_labels: features.test().map(|test| test.labels().to_vec()).unwrap_or_default(),
        distinct,
        log_normaliser: units.log_volume() + 0.5 * side as f64 * TAU.ln(),
        units,
        prior: options.number("prior").unwrap_or(DEFAULT_PRIOR),
    });
    problem.direct = Some("em");
    Ok(problem)
}

/// The components at a point, where Σₖ = CₖCₖᵀ with a triangular Cₖ.
struct Components {
    weights: Blocks,
    /// The stored factors Lₖ of Σₖ.
    factors: Blocks,
    /// Cₖ⁻¹.
    inverses: Blocks,
    /// log det Cₖ.
    log_determinants: Blocks,
    /// The map from (1, x) to Cₖ⁻¹(x − μₖ).
    maps: Blocks,
}

impl Mixture {
    fn components(&self, point: &Point) -> Components {
        let [weights, means, factors] = self.manifold.split(point);
        let Shape { count, rows: side, .. } = factors.shape();
        let triangles = cholesky(&symmetric_product(&factors, factors.t()));
        let inverses = inverse_transposed(&triangles).transposed();
        let of_block = |k, _, _| triangles.block(k).iter().step_by(side + 1).map(|&c| c.ln()).sum();
        let log_determinants = Blocks::from_fn(Shape::new(count, 1, 1), of_block);
        let shifts = product(&inverses, &means.reshaped(Shape::new(count, side, 1)));
        let mut maps = Blocks::scratch(Shape::new(count, side, side + 1));
        for ((map, inverse), shift) in maps.rows_mut().zip(inverses.rows()).zip(shifts.iter()) {
            map[0] = -shift;
            map[1..].copy_from_slice(inverse);
        }
        Components { weights, factors, inverses, log_determinants, maps }
    }

    /// The loss. `visit` gets each tile, and for each component its share in each sample.
    fn evaluate(
        &self,
        (rows, batch): (&Tiled, &[usize]),
        Components { weights, inverses, log_determinants, maps, .. }: &Components,
        mut visit: impl FnMut(&Tile, &[Lanes]),
    ) -> f64 {
        /// Smaller odds count as zero, which keeps subnormal numbers out of the sums that follow.
        const NEGLIGIBLE: f64 = -300.0;

        let heights =
            Blocks::from_fn(weights.shape(), |_, k, _| weights[k].ln() - log_determinants[k]);
        let (mut shares, mut likelihood) =
            (Blocks::scratch(Shape::matrix(weights.len(), WIDTH)), 0.0);
        let shares = shares.as_chunks_mut::<WIDTH>().0;
        for tile in rows.tiles(batch) {
            let (mut largest, mut total) = ([f64::NEG_INFINITY; WIDTH], [0.0; WIDTH]);
            for ((logits, map), &height) in shares.iter_mut().zip(maps.blocks()).zip(heights.iter())
            {
                *logits =
                    tiles::map(&tile.squared_images(map), move |square| height - 0.5 * square);
                largest = tiles::zip(&largest, logits, f64::max);
            }
            for odds in shares.iter_mut() {
                *odds = tiles::zip(
                    odds,
                    &largest,
                    #[inline(always)]
                    |logit, largest| {
                        let odds = (logit - largest).fast_exp();
                        if logit - largest < NEGLIGIBLE { 0.0 } else { odds }
                    },
                );
                total = tiles::zip(&total, odds, |a, b| a + b);
            }
            likelihood += tile.sum(&tiles::zip(
                &largest,
                &total,
                #[inline(always)]
                |largest, total| largest + ln(total),
            ));
            let scale = tiles::map(&total, f64::recip);
            shares.iter_mut().for_each(|odds| *odds = tiles::zip(odds, &scale, |a, b| a * b));
            visit(&tile, shares);
        }
        let divergence = 0.5 * (inverses.dot(inverses) - inverses.rows().len() as f64)
            + log_determinants.iter().sum::<f64>();
        self.log_normaliser - likelihood / batch.len() as f64 + self.prior * divergence
    }

    /// The loss, and each component's mean of share·(1, x)(1, x)ᵀ: EM's expectation step.
    fn expect(&self, components: &Components, batch: &[usize]) -> (f64, Blocks) {
        let mut scatter = Scatter::new(components.weights.len(), self.train.shape().cols);
        let loss = self.evaluate((&self.train, batch), components, |tile, shares| {
            shares.iter().enumerate().for_each(|(k, &share)| scatter.add(k, tile, share));
        });
        (loss, scatter.total() * (batch.len() as f64).recip())
    }
}

/// The first entry of each block: a component's share of the samples.
fn masses(moments: &Blocks) -> Blocks {
    Blocks::from_fn(Shape::matrix(moments.shape().count, 1), |_, k, _| moments.block(k)[0])
}

impl Task for Mixture {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.train.shape().rows)
    }

    /// With z = C⁻¹(x − μ) and shares r, the gradients of a component are −mean r/π for π,
    /// −C⁻ᵀ mean rz for μ, and C⁻ᵀ(mean r(I − zzᵀ) + λ(I − C⁻¹C⁻ᵀ))C⁻¹L for L.
    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let components = self.components(point);
        let (loss, moments) = self.expect(&components, batch);
        let (Components { weights, factors, inverses, maps, .. }, masses) =
            (components, masses(&moments));
        let Shape { count, rows: side, .. } = inverses.shape();
        let mapped = product(&maps, &moments);
        let pulls =
            Blocks::from_fn(Shape::new(count, side, 1), |k, i, _| -mapped.row(k * side + i)[0]);
        let spread = Blocks::identity(inverses.shape())
            .scale_blocks(|k| masses[k] + self.prior)
            .plus(-1.0, &symmetric_product(&mapped, maps.t()))
            .plus(-self.prior, &symmetric_product(&inverses, inverses.t()));
        let of_weights = masses.zip(&weights, |mass, weight| -mass / weight);
        let (of_means, turns) = (product(inverses.t(), &pulls), product(&inverses, &factors));
        let of_factors = product(inverses.t(), &product(&spread, &turns));
        (loss, self.manifold.join([of_weights, of_means, of_factors]))
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        self.evaluate((&self.train, batch), &self.components(point), |_, _| ())
    }

    /// Equal weights, means at seeded samples, and the variances of the whole data.
    fn start(&self, rng: &mut Rng) -> Point {
        let [weights, means, factors] = self.manifold.split(&Blocks::zeros(self.manifold.shape()));
        let chosen =
            pick(&self.train, &Vec::from_iter(self.distinct.sample(rng, weights.len()).copied()));
        self.manifold.join([
            Blocks::filled(weights.shape(), (weights.len() as f64).recip()),
            Blocks::from_fn(means.shape(), |_, k, j| chosen.row(k)[j + 1]),
            factors.plus_diagonal(1.0),
        ])
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        mean_gradient(&self.sampling().all(), PART, |part| self.gradient(point, part))
    }

    fn scores(&self, point: &Point) -> Scores {
        let Some(test) = &self.test else { return Scores::default() };
        let (mut likeliest, mut of_sample) = (Vec::new(), Vec::new());
        let loss = self.evaluate((test, &all(test)), &self.components(point), |_, shares| {
            for lane in 0..WIDTH {
                of_sample.clear();
                of_sample.extend(shares.iter().map(|share| share[lane]));
                likeliest.push(argmax(&of_sample));
            }
        });
        let agreement = adjusted_rand_index(&self.test_labels, &likeliest);
        let metrics = agreement.map(|index| ("adjusted_rand_index", index)).into_iter().collect();
        Scores { test_loss: Some(loss), accuracy: None, metrics }
    }

    fn solution(&self, point: &Point) -> Solution {
        let ([weights, means, factors], Units { mean, deviations }) =
            (self.manifold.split(point), &self.units);
        let folded = [weights, scale_columns(means, deviations), scale_rows(factors, deviations)];
        Solution {
            mean: Some(mean.clone()),
            ..Solution::of(&self.manifold, &self.manifold.join(folded))
        }
    }

    fn import(&self, parts: Vec<Blocks>) -> Point {
        let factors = self.units.inverse_deviations();
        let means = scale_columns(parts[1].clone(), &factors);
        self.manifold.join([parts[0].clone(), means, scale_rows(cholesky(&parts[2]), &factors)])
    }

    /// Narrow components stall a line search short of the tolerance, but not EM.
    fn strategy(&self) -> Strategy<'_> {
        Strategy::Optimizer(Strategy::CLASSICAL)
    }

    /// EM. The prior counts as a share λ of further samples, with a covariance of I.
    fn classical_step(&self, point: &Point) -> Option<Point> {
        let (_, moments) = self.expect(&self.components(point), &all(&self.train));
        let (count, side) = (moments.shape().count, moments.shape().rows - 1);
        let masses = masses(&moments).map(|mass| mass.max(f64::MIN_POSITIVE));
        let moment = |k: usize, i: usize, j: usize| moments.row(k * (side + 1) + i)[j];
        let means =
            Blocks::from_fn(Shape::matrix(count, side), |_, k, j| moment(k, 0, j + 1) / masses[k]);
        let scatters = Blocks::from_fn(Shape::new(count, side, side), |k, i, j| {
            moment(k, i + 1, j + 1) - masses[k] * means.row(k)[i] * means.row(k)[j]
        });
        let covariances =
            scatters.plus_diagonal(self.prior).scale_blocks(|k| (masses[k] + self.prior).recip());
        Some(self.manifold.join([masses, means, cholesky(&covariances)]))
    }
}

/// How well two groupings agree on which pairs belong together: 1 if wholly, and 0 by chance
/// (Hubert and Arabie, 1985). There is none without labels, or if all are the same.
fn adjusted_rand_index(labels: &[usize], groups: &[usize]) -> Option<f64> {
    let pairs = |size: usize| size as f64 * (size as f64 - 1.0) / 2.0;
    let within = |mut keys: Vec<usize>| {
        keys.sort_unstable();
        keys.chunk_by(|a, b| a == b).map(|run| pairs(run.len())).sum::<f64>()
    };
    let (groups, stride) = (&groups[..labels.len()], groups.iter().max()? + 1);
    let cells = labels.iter().zip(groups).map(|(label, group)| label * stride + group).collect();
    let [of_labels, of_groups, of_both] = [labels.to_vec(), groups.to_vec(), cells].map(within);
    let all_pairs = pairs(labels.len());
    let chance = of_labels * of_groups / all_pairs;
    (0.0 < of_labels && of_labels < all_pairs)
        .then(|| (of_both - chance) / (0.5 * (of_labels + of_groups) - chance))
}
