//! A Mahalanobis metric that draws each class together and pushes the others away.

use super::features::Features;
use super::linear::{Head, Linear, Projected};
use super::neighbours::nearest_neighbour_accuracy;
use super::pairs::{Contrastive, Embedding, unit_spread};
use super::{Optimum, Options, Problem, Scores, TaskKind, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Rng, Shape};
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
    Ok(Problem::new(Linear { manifold, features, head }))
}

impl Mahalanobis {
    fn embedding<'a>(&self, part: &'a Projected) -> Embedding<'a> {
        Embedding { left: &part.z, right: if self.unconstrained { &part.x } else { &part.z } }
    }
}

impl Head for Mahalanobis {
    const PAIRS: bool = true;

    fn loss(
        &self,
        features: &Features,
        part: &Projected,
        with_slope: bool,
    ) -> (f64, Option<Blocks>) {
        let labels = features.labels();
        let (loss, slope) =
            self.pairs.loss(self.embedding(part), |k| labels[part.samples[k]], with_slope);
        // M itself enters δ² once, and its factor twice.
        (loss, slope.map(|slope| if self.unconstrained { slope * 0.5 } else { slope }))
    }

    fn scores(Linear { features, head, .. }: &Linear<Self>, point: &Point) -> Scores {
        let Some(test) = features.labelled_test() else { return Scores::default() };
        let (all, test_all) = (features.all(), test.all());
        let gallery = Projected::new(features, point, &all, all.len());
        let queries = Projected::new(&test, point, &test_all, test_all.len());
        let test_loss = Contrastive::new(&test)
            .map(|pairs| Self { pairs, ..*head }.loss(&test, &queries, false).0)
            .ok();
        let accuracy = nearest_neighbour_accuracy(
            (&queries.z, test.labels()),
            (head.embedding(&gallery), features.labels()),
            test.is_tested_on_itself(),
        );
        Scores { test_loss, accuracy: Some(accuracy), metrics: Vec::new() }
    }

    fn start(shape: Shape, _rng: &mut Rng) -> Point {
        Blocks::identity(shape)
    }

    /// The infimum is at a singular matrix, which only a free factor A of M = AAᵀ can reach.
    fn optimum(task: &Linear<Self>) -> Optimum {
        if task.manifold.geometry() != Geometry::Spd {
            return Optimum::Unknown;
        }
        let manifold = Box::new(Euclidean::new(task.manifold.shape()));
        Optimum::SameAs(Box::new(Linear {
            manifold,
            features: task.features.clone(),
            head: task.head,
        }))
    }
}
