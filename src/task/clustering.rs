//! Centroids of SPD matrices under the affine-invariant distance.

use std::sync::Arc;

use super::centroids::Cloud;
use super::kind::require;
use super::precision::accurate_sum;
use super::softmax::argmax;
use super::{Optimum, Options, Problem, Sampling, Scores, Task, TaskKind, TaskOption, covariances};
use crate::Result;
use crate::data::{Dataset, Samples, Split, Wanted};
use crate::linalg::{Blocks, Rng, Shape, add_product, cholesky};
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
    /// That of its label, or the only one if there are no labels. All start at this point.
    Fixed(Point),
    /// The nearest.
    Nearest,
}

/// The mean squared distance from each sample to its centroid.
struct Clustering {
    manifold: Spd,
    samples: Arc<Samples>,
    train: Cloud,
    test: Option<Cloud>,
    assignment: Assignment,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let (samples, side) = covariances::samples(dataset)?;
    let factors = covariances::factors(&samples.train, side)?;
    let (count, assignment) = if let Some(clusters) = options.count("clusters") {
        let most = samples.train.count();
        require!((1..=most).contains(&clusters), "--clusters must be from 1 to the {most} samples");
        require!(
            options.get("init").is_none(),
            "--clusters starts from samples, so --init does not apply"
        );
        (clusters, Assignment::Nearest)
    } else {
        let classes = samples.train.labels.iter().flatten().max().map_or(1, |last| last + 1);
        (classes, Assignment::Fixed(covariances::start(&factors, classes, options)))
    };
    let mut sum = Blocks::zeros(Shape::matrix(side, side));
    add_product(&mut sum, (samples.train.count() as f64).recip(), &factors, factors.t());
    let centre = cholesky(&sum);
    let cloud =
        |split: &Split, factors: Blocks| Cloud::new(&factors, split.labels.as_deref(), &centre);
    let test = samples.test.as_ref().map(|test| Ok(cloud(test, covariances::factors(test, side)?)));
    Ok(Problem::new(Clustering {
        manifold: Spd::new(count, side),
        samples: samples.clone(),
        train: cloud(&samples.train, factors),
        test: test.transpose()?,
        assignment,
    }))
}

impl Clustering {
    fn mean_distance(
        &self,
        (cloud, split): (&Cloud, &Split),
        point: &Point,
        batch: &[usize],
        gradient: Option<&mut Blocks>,
    ) -> f64 {
        let share = (batch.len() as f64).recip();
        let gradient = gradient.map(|sums| (sums, share));
        let labels = split.labels.as_ref().filter(|_| self.samples.train.labels.is_some());
        let nearest =
            matches!(self.assignment, Assignment::Nearest).then(|| cloud.nearest(point, batch));
        let distances = match (nearest, labels) {
            (Some(nearest), _) => {
                cloud.distances(point, batch.len(), |k| (batch[k], nearest[k] as usize), gradient)
            }
            (None, labels) => {
                let pair = |k: usize| (batch[k], labels.map_or(0, |labels| labels[batch[k]]));
                cloud.distances(point, batch.len(), pair, gradient)
            }
        };
        share * accurate_sum(&distances)
    }

    /// The class that each centroid stands for: its own, or the commonest among its samples.
    fn classes(&self, point: &Point, labels: &[usize]) -> Vec<usize> {
        let count = point.shape().count;
        if matches!(self.assignment, Assignment::Fixed(_)) {
            return (0..count).collect();
        }
        let mut votes = vec![vec![0.0; self.samples.classes.len()]; count];
        for (&centroid, &label) in
            self.train.nearest(point, &self.sampling().all()).iter().zip(labels)
        {
            votes[centroid as usize][label] += 1.0;
        }
        votes.iter().map(|votes| argmax(votes)).collect()
    }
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
        (self.mean_distance(train, point, batch, Some(&mut gradient)), gradient)
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        self.mean_distance((&self.train, &self.samples.train), point, batch, None)
    }

    fn start(&self, rng: &mut Rng) -> Point {
        if let Assignment::Fixed(start) = &self.assignment {
            return start.clone();
        }
        let Shape { count, rows: side, .. } = self.manifold.shape();
        let mut chosen = self.sampling().all();
        let (chosen, _) = rand::seq::SliceRandom::partial_shuffle(&mut chosen[..], rng, count);
        Spd::point(&covariances::matrices(&self.samples.train, side, chosen))
    }

    /// A test sample of a class that training lacks counts as wrong, and has no loss.
    fn scores(&self, point: &Point) -> Scores {
        let (Some(cloud), Some(split)) = (&self.test, &self.samples.test) else {
            return Scores::default();
        };
        let (all, train_labels) =
            (Vec::from_iter(0..cloud.count()), self.samples.train.labels.as_ref());
        let mut known = all.clone();
        if let (Assignment::Fixed(_), Some(_)) = (&self.assignment, train_labels) {
            known.retain(|&k| split.labels.as_ref().is_some_and(|of| of[k] < point.shape().count));
        }
        let test_loss =
            (!known.is_empty()).then(|| self.mean_distance((cloud, split), point, &known, None));
        let accuracy = train_labels.zip(split.labels.as_ref()).map(|(train_labels, labels)| {
            let (classes, nearest) =
                (self.classes(point, train_labels), cloud.nearest(point, &all));
            let correct =
                nearest.iter().zip(labels).filter(|(c, label)| classes[**c as usize] == **label);
            correct.count() as f64 / all.len() as f64
        });
        Scores { test_loss, accuracy, metrics: Vec::new() }
    }

    fn optimum(&self) -> Optimum {
        match (&self.assignment, self.manifold.shape().count) {
            (Assignment::Nearest, 2..) => Optimum::Unknown,
            _ => Optimum::Convex,
        }
    }
}
