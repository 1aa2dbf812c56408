//! Re-identification: a projection learned on some classes and used to retrieve others.

use super::features::Features;
use super::kind::{rank, require};
use super::linear::{Head, Linear, Projected, stiefel_unless};
use super::neighbours::{Relevance, retrieval};
use super::pairs::{Contrastive, Embedding, unit_spread};
use super::{Options, Problem, Scores, TaskKind, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Shape, product};
use crate::manifold::Point;

pub fn kind() -> TaskKind {
    let summary = "Stiefel: a projection for retrieving classes that training never saw";
    let mut kind = TaskKind::new("reid", summary, &["texture-features"], build);
    (kind.default_epochs, kind.training_steps) = (4.0, 100_000);
    kind.options = vec![TaskOption::rank(), TaskOption::unconstrained()];
    kind
}

/// The contrastive loss of √(d/p)·Mᵀx.
struct Retrieval {
    pairs: Contrastive,
    test: Features,
    relevance: Relevance,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let stored = Features::of(dataset)?.with_disjoint_classes()?;
    let dimension = stored.dimension();
    let rank = rank(options, dimension / 2, dimension)?;
    let features = unit_spread(stored)?.scaled((dimension as f64 / rank as f64).sqrt())?;
    let test = features.test().expect("disjoint classes make a test split");
    let head =
        Retrieval { pairs: Contrastive::new(&features)?, relevance: relevance(&test)?, test };
    let manifold = stiefel_unless(options.switch("unconstrained"), Shape::matrix(dimension, rank));
    Ok(Problem::new(Linear { manifold, features, head }))
}

fn relevance(test: &Features) -> Result<Relevance> {
    let (members, cameras) = (test.members(), test.split().cameras.as_ref());
    let mut relevance = Relevance { matches: Vec::new(), left_out: Vec::new() };
    for (query, &label) in test.labels().iter().enumerate() {
        let (left_out, matches): (Vec<_>, Vec<_>) = members[label].iter().partition(|&&other| {
            other == query || cameras.is_some_and(|of| of[other] == of[query])
        });
        require!(
            !matches.is_empty(),
            "query {query} has no match in the gallery: class `{}` has no {}",
            test.class_name(label),
            if left_out.len() > 1 {
                "test sample from another camera"
            } else {
                "other test sample"
            }
        );
        relevance.matches.push(matches);
        relevance.left_out.push(left_out);
    }
    Ok(relevance)
}

impl Head for Retrieval {
    const PAIRS: bool = true;

    fn loss(
        &self,
        features: &Features,
        part: &Projected,
        with_slope: bool,
    ) -> (f64, Option<Blocks>) {
        let labels = features.labels();
        self.pairs.loss(Embedding::of(&part.z), |k| labels[part.samples[k]], with_slope)
    }

    fn scores(Linear { head, .. }: &Linear<Self>, point: &Point) -> Scores {
        let rows = product(&head.test.gather(&head.test.all()), point);
        let test_loss = Contrastive::new(&head.test)
            .map(|pairs| pairs.loss(Embedding::of(&rows), |k| head.test.labels()[k], false).0)
            .ok();
        Scores { test_loss, accuracy: None, metrics: retrieval(&rows, &head.relevance) }
    }
}
