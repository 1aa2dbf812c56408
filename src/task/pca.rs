//! Principal components: the subspace that reconstructs the samples best.

use super::features::Features;
use super::kind::rank;
use super::linear::{Head, Linear, Projected};
use super::moments::Moment;
use super::{Optimum, Options, Problem, Scores, TaskKind, TaskOption, synthetic};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Shape};
use crate::manifold::{Grassmann, Point};

pub fn kind() -> TaskKind {
    let summary = "Grassmann: the subspace that reconstructs the samples best";
    let mut kind = TaskKind::new("pca", summary, &["mnist-10k"], build);
    (kind.default_epochs, kind.training_steps) = (5.0, 150_000);
    kind.generator = Some(synthetic::SPECTRUM);
    kind.options = vec![TaskOption::rank(), TaskOption::no_center()];
    kind
}

/// mean ‖x − MMᵀx‖², as mean ‖x‖² − ‖Mᵀx‖².
struct Reconstruction {
    squared_norms: Vec<f64>,
    train: Moment,
    test: Option<Moment>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let stored = Features::of(dataset)?;
    let dimension = stored.dimension();
    let rank = rank(options, (dimension / 2).min(32), dimension)?;
    let features = if options.switch("no-center") { stored } else { stored.centred() };
    let head = Reconstruction {
        squared_norms: features.squared_norms(),
        train: Moment::of(&features),
        test: features.test().as_ref().map(Moment::of),
    };
    head.train.require_balanced(rank)?;
    let manifold = Box::new(Grassmann(Shape::matrix(dimension, rank)));
    Ok(Problem::new(Linear { manifold, features, head }))
}

fn residual(moment: &Moment, point: &Point) -> f64 {
    moment.total() - moment.seen_by(point).trace()
}

impl Head for Reconstruction {
    fn loss(&self, _: &Features, part: &Projected, with_slope: bool) -> (f64, Option<Blocks>) {
        let share = (part.batch_size as f64).recip();
        let total: f64 = part.samples.iter().map(|&sample| self.squared_norms[sample]).sum();
        let slope = with_slope.then(|| part.z.map(move |z| -2.0 * share * z));
        (share * (total - part.z.dot(&part.z)), slope)
    }

    fn train_loss(task: &Linear<Self>, point: &Point) -> f64 {
        residual(&task.head.train, point)
    }

    fn scores(task: &Linear<Self>, point: &Point) -> Scores {
        let Self { train, test, .. } = &task.head;
        let moment = test.as_ref().unwrap_or(train);
        let loss = residual(moment, point);
        let metrics = vec![("explained_variance", 1.0 - loss / moment.total())];
        Scores { test_loss: test.is_some().then_some(loss), accuracy: None, metrics }
    }

    fn optimum(task: &Linear<Self>) -> Optimum {
        Optimum::At(task.head.train.leading(task.manifold.shape().cols).vectors)
    }
}
