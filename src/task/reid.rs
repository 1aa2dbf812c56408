//! Re-identification: a projection learned on some classes and used to retrieve others.

use std::sync::Arc;

use super::features::Features;
use super::kind::{rank, require};
use super::linear::{Head, Linear, Projected, stiefel_unless};
use super::neighbours::Retrieval;
use super::pairs::{Contrastive, Embedding, unit_spread};
use super::{Options, Problem, Scores, TaskKind, TaskOption, TestSplit};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Real, Shape, product};
use crate::manifold::Point;

pub fn kind() -> TaskKind {
    let summary = "Stiefel: a projection for retrieving classes that training never saw";
    let mut kind = TaskKind::new("reid", summary, &["texture-features"], build);
    (kind.default_epochs, kind.training_steps) = (4.0, 100_000);
    kind.test_split = TestSplit::Classes;
    kind.options = vec![TaskOption::rank(), TaskOption::unconstrained()];
    kind
}

/// The contrastive loss of √(d/p)·Mᵀx.
#[derive(Clone)]
struct Projection {
    pairs: Contrastive,
    test: Features,
    retrieval: Arc<Retrieval>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let stored = Features::of(dataset)?.with_disjoint_classes()?;
    let dimension = stored.dimension();
    let rank = rank(options, dimension / 2, dimension)?;
    let features = unit_spread(stored)?.scaled((dimension as f64 / rank as f64).sqrt())?;
    let test = features.test().expect("disjoint classes make a test split");
    let (count, cameras) = (test.count(), test.split().cameras.as_deref());
    let retrieval = Retrieval::new(test.labels(), test.members(), cameras);
    let (unmatched, lack) =
        (retrieval.unmatched, if cameras.is_some() { " from another camera" } else { "" });
    require!(
        unmatched < count,
        "no test sample has another of its class{lack}, so none can be found"
    );
    let head =
        Projection { pairs: Contrastive::new(&features)?, retrieval: retrieval.into(), test };
    let manifold = stiefel_unless(options.switch("unconstrained"), Shape::matrix(dimension, rank));
    let mut problem = Problem::new(Linear::new(manifold, features, head));
    problem.notices.extend((unmatched > 0).then(|| {
        format!(
            "{}: left out {unmatched} of {count} queries, which have no match{lack} in the gallery",
            dataset.origin
        )
    }));
    Ok(problem)
}

impl Head for Projection {
    const PAIRS: bool = true;

    fn loss<T: Real>(
        &self,
        features: &Features,
        part: &Projected<T>,
        with_gradient: bool,
    ) -> (f64, Option<Blocks<T>>) {
        let labels = features.labels();
        self.pairs.loss(
            Embedding::of(&part.z),
            |k| labels[part.samples[k]],
            with_gradient,
            part.is_off_clock,
        )
    }

    fn scores(task: &Linear<Self>, point: &Point) -> Scores {
        let Self { test, retrieval, .. } = &task.head;
        let loss = |pairs| task.full_loss(test, &Self { pairs, ..task.head.clone() }, point);
        let metrics = retrieval.scores(&product(&test.gather(&test.all()), point));
        Scores { test_loss: Contrastive::new(test).map(loss).ok(), accuracy: None, metrics }
    }
}
