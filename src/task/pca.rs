//! Principal components: the subspace that reconstructs the samples best.

use std::sync::OnceLock;

use super::features::Features;
use super::kind::rank;
use super::leading::Leading;
use super::linear::{Derivative, Head, Linear, Projected};
use super::moments::Moment;
use super::precision::rounding;
use super::synthetic::{SPECTRUM, planted_axes};
use super::{HessianProduct, Optimum, Options, Problem, Scores, TaskKind, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Real, Shape};
use crate::manifold::{Grassmann, Point, Tangent, riemannian_hessian};

pub fn kind() -> TaskKind {
    let summary = "Grassmann: the subspace that reconstructs the samples best";
    let mut kind = TaskKind::new("pca", summary, &["mnist-10k"], build);
    (kind.default_epochs, kind.training_steps) = (5.0, 150_000);
    kind.generator = Some(SPECTRUM);
    kind.options = vec![TaskOption::rank(), TaskOption::no_center()];
    kind
}

/// mean ‖x − MMᵀx‖², as mean ‖x‖² − ‖Mᵀx‖².
struct Reconstruction {
    squared_norms: Vec<f64>,
    train: Moment,
    test: Option<Moment>,
    leading: OnceLock<Leading>,
    /// The true subspace of generated data.
    planted: Option<Point>,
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
        leading: OnceLock::new(),
        planted: SPECTRUM.keys_of(dataset).map(|keys| planted_axes(&keys, rank)),
    };
    head.train.require_balanced(rank)?;
    let manifold = Box::new(Grassmann(Shape::matrix(dimension, rank)));
    Ok(Problem::new(Linear::new(manifold, features, head)))
}

fn residual(moment: &Moment, point: &Point) -> f64 {
    moment.total() - moment.seen_by(point).trace()
}

fn leading(task: &Linear<Reconstruction>) -> &Leading {
    task.head.leading.get_or_init(|| task.head.train.leading(task.manifold.shape().cols))
}

impl Head for Reconstruction {
    const DERIVATIVE: Option<Derivative<Self>> =
        Some(|_, _, change, batch_size| change * (-2.0 / batch_size as f64));

    fn loss<T: Real>(
        &self,
        _: &Features,
        part: &Projected<T>,
        with_gradient: bool,
    ) -> (f64, Option<Blocks<T>>) {
        let share = (part.batch_size as f64).recip();
        let total: f64 = part.samples.iter().map(|&sample| self.squared_norms[sample]).sum();
        let z = part.z.view::<f64>();
        let cotangent = with_gradient.then(|| z.map(move |z| T::of(-2.0 * share * z)));
        (share * (total - z.dot(&z)), cotangent)
    }

    fn train_loss(task: &Linear<Self>, point: &Point) -> f64 {
        residual(&task.head.train, point)
    }

    fn train_gradient(
        Linear { head, manifold, .. }: &Linear<Self>,
        point: &Point,
    ) -> (f64, Tangent) {
        let image = head.train.times(point);
        let loss = head.train.total() - Moment::seen_given(point, &image).trace();
        (loss, manifold.gradient(point, image * -2.0))
    }

    fn train_hessian<'a>(
        Linear { head, manifold, .. }: &'a Linear<Self>,
        point: &'a Point,
    ) -> Option<HessianProduct<'a>> {
        let euclidean = |basis: &Blocks| head.train.times(basis) * -2.0;
        Some(riemannian_hessian(&**manifold, point, euclidean(point), euclidean))
    }

    /// The loss is what is left of the total variance, so it has that sum's error.
    fn rounding_error(task: &Linear<Self>, _point: &Point) -> f64 {
        rounding(task.head.train.total(), task.features.dimension())
    }

    fn suboptimality(task: &Linear<Self>, point: &Point) -> Option<f64> {
        let excess = Self::train_loss(task, point) - Self::train_loss(task, &leading(task).vectors);
        Some(excess.max(0.0) + leading(task).error())
    }

    fn unit(&self) -> f64 {
        self.train.total()
    }

    fn scores(task: &Linear<Self>, point: &Point) -> Scores {
        let Self { train, test, planted, .. } = &task.head;
        let moment = test.as_ref().unwrap_or(train);
        let loss = residual(moment, point);
        let explained =
            (moment.total() > 0.0).then(|| ("explained_variance", 1.0 - loss / moment.total()));
        let distance = |planted| ("planted_distance", task.manifold.distance(planted, point));
        let metrics = explained.into_iter().chain(planted.iter().map(distance)).collect();
        Scores { test_loss: test.is_some().then_some(loss), accuracy: None, metrics }
    }

    fn optimum(task: &Linear<Self>) -> Optimum {
        Optimum::At(leading(task).vectors.clone())
    }
}
