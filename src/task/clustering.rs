//! Centroids of SPD matrices under the affine-invariant distance.

use std::sync::Arc;

use super::centroids::SpdSamples;
use super::kind::require;
use super::parallel::mean_gradient;
use super::precision::accurate_sum;
use super::softmax::argmax;
use super::synthetic::{KARCHER, planted_means};
use super::{
    FixedPoint, Optimum, Options, Problem, Sampling, Scores, Solution, Strategy, Task, TaskKind,
    TaskOption, covariances,
};
use crate::Result;
use crate::data::{Dataset, Samples, Split, Wanted};
use crate::linalg::{Blocks, Rng, Shape, cholesky};
use crate::manifold::{Manifold, Point, Spd, Tangent};

pub fn kind() -> TaskKind {
    let summary = "SPD: a centroid for each class of covariances, or K clusters";
    let mut kind = TaskKind::new("clustering", summary, &["texture-covariances"], build);
    (kind.wants, kind.training_steps) = (Wanted::Spd, 130_000);
    let help = "Ignore the labels and fit this many centroids";
    kind.options =
        vec![TaskOption::count("clusters", help, 1..=1_000_000), covariances::init_option()];
    kind
}

/// Which centroid is a sample's.
enum Assignment {
    /// That of its label, or the only one if there are no labels.
    Fixed { start: Point, shares: Vec<f64> },
    /// The nearest.
    Nearest,
}

/// The mean squared distance from each sample to its centroid.
struct Clustering {
    manifold: Spd,
    samples: Arc<Samples>,
    train: SpdSamples,
    test: Option<SpdSamples>,
    assignment: Assignment,
    /// The true means of generated data.
    planted: Option<Point>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let (samples, side) = covariances::samples(dataset)?;
    let factors = covariances::factors(&samples.train, side)?;
    let (count, assignment) = if let Some(clusters) = options.count("clusters") {
        let count = samples.train.count();
        require!(
            (1..=count).contains(&clusters),
            "--clusters must be from 1 to the {count} samples"
        );
        require!(
            options.get("init").is_none(),
            "--clusters starts from samples, so --init does not apply"
        );
        (clusters, Assignment::Nearest)
    } else {
        let sizes = match &samples.train.labels {
            Some(labels) => {
                samples.train.class_counts(labels.iter().max().map_or(1, |last| last + 1))
            }
            None => vec![samples.train.count()],
        };
        let shares = sizes.iter().map(|&size| size as f64 / samples.train.count() as f64).collect();
        let start = covariances::start(&factors, sizes.len(), options);
        (sizes.len(), Assignment::Fixed { start, shares })
    };
    let train = SpdSamples::new(&factors, samples.train.labels.as_deref());
    let test = samples.test.as_ref().map(|test| {
        Ok(SpdSamples::new(&covariances::factors(test, side)?, test.labels.as_deref()))
    });
    let is_fixed = matches!(assignment, Assignment::Fixed { .. });
    if !is_fixed {
        train.prepare_search();
    }
    Ok(Problem::new(Clustering {
        manifold: Spd::new(count, side),
        samples: samples.clone(),
        train,
        test: test.transpose()?,
        assignment,
        planted: KARCHER
            .keys_of(dataset)
            .filter(|_| is_fixed)
            .map(|keys| planted_means(&keys, count)),
    }))
}

impl Clustering {
    /// The squared distance from each sample of a batch to its centroid.
    fn distances(
        &self,
        (prepared, split): (&SpdSamples, &Split),
        point: &Point,
        batch: &[usize],
        gradient: Option<&mut Blocks>,
    ) -> Blocks {
        let gradient = gradient.map(|sums| (sums, (batch.len() as f64).recip()));
        if matches!(self.assignment, Assignment::Nearest) {
            let nearest = prepared.nearest(point, batch);
            return prepared.distances(
                point,
                batch.len(),
                |k| (batch[k], nearest[k] as usize),
                gradient,
            );
        }
        let labels = split.labels.as_ref().filter(|_| self.samples.train.labels.is_some());
        let pair = |k: usize| (batch[k], labels.map_or(0, |labels| labels[batch[k]]));
        prepared.distances(point, batch.len(), pair, gradient)
    }

    /// The test loss and accuracy. A sample of a class that training lacks counts as wrong, and
    /// has no loss.
    fn test_scores(&self, point: &Point) -> Option<Scores> {
        let (prepared, split) = (self.test.as_ref()?, self.samples.test.as_ref()?);
        let train_labels = self.samples.train.labels.as_ref();
        let mut known = Vec::from_iter(0..prepared.count());
        if let (Assignment::Fixed { .. }, Some(_)) = (&self.assignment, train_labels) {
            known.retain(|&k| split.labels.as_ref().is_some_and(|of| of[k] < point.shape().count));
        }
        let distances = self.distances((prepared, split), point, &known, None);
        let correct = train_labels.zip(split.labels.as_ref()).map(|(train_labels, labels)| {
            if let Assignment::Fixed { .. } = self.assignment {
                return prepared.count_correct(point, (&known, labels), &distances);
            }
            let (classes, nearest) =
                (self.classes(point, train_labels), prepared.nearest(point, &known));
            nearest.iter().zip(labels).filter(|(c, label)| classes[**c as usize] == **label).count()
        });
        Some(Scores {
            test_loss: (!known.is_empty()).then(|| mean(&distances)),
            accuracy: correct.map(|correct| correct as f64 / prepared.count() as f64),
            metrics: Vec::new(),
        })
    }

    /// The share of the samples that a centroid has, if that is fixed.
    fn share(&self, centroid: usize) -> f64 {
        if let Assignment::Fixed { shares, .. } = &self.assignment { shares[centroid] } else { 1.0 }
    }

    /// Whether the loss is geodesically convex, as it is unless samples choose among centroids.
    fn is_convex(&self) -> bool {
        matches!(self.assignment, Assignment::Fixed { .. }) || self.manifold.shape().count == 1
    }

    /// The commonest class among each centroid's samples.
    fn classes(&self, point: &Point, labels: &[usize]) -> Vec<usize> {
        let count = point.shape().count;
        let mut votes = vec![vec![0.0; self.samples.classes.len()]; count];
        for (&centroid, &label) in
            self.train.nearest(point, &self.sampling().all()).iter().zip(labels)
        {
            votes[centroid as usize][label] += 1.0;
        }
        votes.iter().map(|votes| argmax(votes)).collect()
    }
}

fn mean(distances: &[f64]) -> f64 {
    accurate_sum(distances) / distances.len() as f64
}

impl Task for Clustering {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.train.count())
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (loss, gradient) = self.gradient(point, batch);
        (loss, Spd::euclidean(point, &gradient))
    }

    fn gradient(&self, point: &Point, batch: &[usize]) -> (f64, Tangent) {
        let mut gradient = Blocks::zeros(point.shape());
        let train = (&self.train, &self.samples.train);
        (mean(&self.distances(train, point, batch, Some(&mut gradient))), gradient)
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        mean(&self.distances((&self.train, &self.samples.train), point, batch, None))
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        let size = covariances::part_size(point.shape().rows);
        mean_gradient(&self.sampling().all(), size, |part| self.gradient(point, part))
    }

    fn rounding_error(&self, point: &Point) -> f64 {
        self.train.rounding_error(self.train_loss(point))
    }

    fn suboptimality(&self, point: &Point) -> Option<f64> {
        self.is_convex().then(|| self.certificate(point, &self.train_gradient(point).1))
    }

    fn solution(&self, point: &Point) -> Solution {
        let is_labelled = self.samples.train.labels.is_some();
        let named = is_labelled && matches!(self.assignment, Assignment::Fixed { .. });
        let classes = &self.samples.classes[..if named { point.shape().count } else { 0 }];
        Solution { classes: classes.to_vec(), ..Solution::of(&self.manifold, point) }
    }

    /// Unlike a square root, this factor keeps the digits of channels in small units.
    fn import(&self, parts: Vec<Blocks>) -> Point {
        cholesky(&parts[0])
    }

    fn start(&self, rng: &mut Rng) -> Point {
        if let Assignment::Fixed { start, .. } = &self.assignment {
            return start.clone();
        }
        let Shape { count, rows: side, .. } = self.manifold.shape();
        let mut chosen = self.sampling().all();
        let (chosen, _) = rand::seq::SliceRandom::partial_shuffle(&mut chosen[..], rng, count);
        Spd::point(&covariances::matrices(&self.samples.train, side, chosen))
    }

    fn scores(&self, point: &Point) -> Scores {
        let distance = |planted| ("planted_distance", self.manifold.distance(planted, point));
        let metrics = self.planted.iter().map(distance).collect();
        Scores { metrics, ..self.test_scores(point).unwrap_or_default() }
    }

    fn optimum(&self) -> Optimum {
        if self.is_convex() { Optimum::Convex } else { Optimum::Unknown }
    }

    fn strategy(&self) -> Strategy<'_> {
        match self.assignment {
            Assignment::Fixed { .. } => Strategy::FixedPoint(self),
            Assignment::Nearest => Strategy::default(),
        }
    }
}

/// Each centroid moves by the mean of the logarithms of its samples (Pennec, Fillard and Ayache, 2006).
impl FixedPoint for Clustering {
    fn guess(&self) -> Point {
        self.train.approximate_means()
    }

    fn step(&self, _point: &Point, gradient: &Tangent) -> Blocks {
        gradient.clone().scale_blocks(|centroid| -0.5 / self.share(centroid))
    }

    fn advance(&self, point: &Point, step: &Blocks) -> Point {
        self.manifold.retract(point, 1.0, step)
    }

    /// A squared distance has a curvature of at least 2, so each gap is at most ‖g‖²/(4·share).
    fn certificate(&self, _point: &Point, gradient: &Tangent) -> f64 {
        let squares = gradient.block_dots(gradient);
        let each = squares.iter().enumerate().filter(|(_, square)| **square != 0.0);
        each.map(|(centroid, square)| square / (4.0 * self.share(centroid))).sum()
    }
}
