//! A Mahalanobis metric that draws each class together and pushes the others away.

use std::borrow::Cow;

use super::features::Features;
use super::linear::{Head, Linear, Projected};
use super::neighbours::nearest_neighbour_accuracy;
use super::pairs::{Contrastive, Embedding, unit_spread};
use super::precision::rounding;
use super::{Optimum, Options, Problem, Scores, Strategy, Task, TaskKind, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Eigen, Real, Rng, Shape};
use crate::manifold::{Euclidean, Geometry, Manifold, Point, Spd};

pub fn kind() -> TaskKind {
    let summary = "SPD: a Mahalanobis metric by the contrastive loss";
    let mut kind = TaskKind::new("similarity", summary, &["fashion-features"], build);
    (kind.default_epochs, kind.training_steps) = (4.0, 15_000);
    kind.options = vec![TaskOption::unconstrained()];
    kind
}

/// The contrastive loss of δ² = (x − x′)ᵀM(x − x′).
#[derive(Clone, Copy)]
struct Mahalanobis {
    pairs: Contrastive,
    /// The point is M itself and may be indefinite, where otherwise it is a factor of M.
    unconstrained: bool,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let features = unit_spread(Features::of(dataset)?)?;
    let head = Mahalanobis {
        pairs: Contrastive::new(&features)?,
        unconstrained: options.switch("unconstrained"),
    };
    let manifold: Box<dyn Manifold> = match (head.unconstrained, features.dimension()) {
        (true, side) => Box::new(Euclidean::symmetric(side)),
        (false, side) => Box::new(Spd::new(1, side)),
    };
    Ok(Problem::new(Linear::new(manifold, features, head)))
}

impl Mahalanobis {
    /// The right side of the [`Embedding`] whose left side is the projections.
    fn right_side<'a, T: Real>(
        &self,
        features: &Features,
        part: &'a Projected<T>,
    ) -> Cow<'a, Blocks<T>> {
        match self.unconstrained {
            true => Cow::Owned(features.gather_in(part.samples)),
            false => Cow::Borrowed(&part.z),
        }
    }
}

impl Head for Mahalanobis {
    const PAIRS: bool = true;

    fn loss<T: Real>(
        &self,
        features: &Features,
        part: &Projected<T>,
        with_gradient: bool,
    ) -> (f64, Option<Blocks<T>>) {
        let labels = features.labels();
        let (loss, cotangent) = self.pairs.loss(
            Embedding { left: &part.z, right: &self.right_side(features, part) },
            |k| labels[part.samples[k]],
            with_gradient,
            part.is_off_clock,
        );
        // M itself enters δ² once, and its factor twice.
        (
            loss,
            cotangent.map(|cotangent| if self.unconstrained { cotangent * 0.5 } else { cotangent }),
        )
    }

    fn scores(task: &Linear<Self>, point: &Point) -> Scores {
        let Linear { features, head, .. } = task;
        let Some(test) = features.labelled_test() else { return Scores::default() };
        let (all, test_all) = (features.all(), test.all());
        let gallery = Projected::new(features, point, &all, all.len());
        let queries = Projected::new(&test, point, &test_all, test_all.len());
        let test_loss = Contrastive::new(&test)
            .map(|pairs| task.full_loss(&test, &Self { pairs, ..*head }, point))
            .ok();
        let accuracy = nearest_neighbour_accuracy(
            (&queries.z, test.labels()),
            (
                Embedding { left: &gallery.z, right: &head.right_side(features, &gallery) },
                features.labels(),
            ),
            test.is_tested_on_itself(),
        );
        Scores { test_loss, accuracy: Some(accuracy), metrics: Vec::new() }
    }

    fn start(shape: Shape, _rng: &mut Rng) -> Point {
        Blocks::identity(shape)
    }

    /// M enters a squared distance, so it takes the square of the features' factor.
    fn fold(features: &Features) -> f64 {
        features.factor().powi(2)
    }

    /// A solution is singular, and rounding leaves some of its eigenvalues just below zero.
    fn import(manifold: &dyn Manifold, exported: Blocks) -> Point {
        if manifold.geometry() != Geometry::Spd {
            return exported;
        }
        let noise = rounding(exported.norm(), exported.len());
        Eigen::of(&exported).map(|value| if value < -noise { f64::NAN } else { value.abs().sqrt() })
    }

    fn optimum(task: &Linear<Self>) -> Optimum {
        free_factor(task).map_or(Optimum::Unknown, Optimum::SameAs)
    }

    fn strategy(task: &Linear<Self>) -> Strategy<'_> {
        let relax = |free| Strategy::Relaxation(Strategy::USUAL_OPTIMIZER, free);
        free_factor(task).map(relax).unwrap_or_default()
    }
}

/// The infimum on SPD is at a singular matrix, which only a free factor A of M = AAᵀ can reach.
fn free_factor(task: &Linear<Mahalanobis>) -> Option<Box<dyn Task>> {
    let manifold = Box::new(Euclidean::new(task.manifold.shape()));
    let free = Linear { manifold, features: task.features.clone(), head: task.head };
    (task.manifold.geometry() == Geometry::Spd).then(|| Box::new(free) as Box<dyn Task>)
}
