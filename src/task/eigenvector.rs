//! The leading eigenvectors in order, by Brockett's cost.

use std::sync::OnceLock;

use super::features::Features;
use super::kind::rank;
use super::leading::Leading;
use super::linear::{Derivative, Head, Linear, Projected};
use super::moments::Moment;
use super::precision::rounding;
use super::{HessianProduct, Optimum, Options, Problem, Scores, TaskKind, TaskOption, synthetic};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Real, Shape, product};
use crate::manifold::{Point, Stiefel, Tangent, riemannian_hessian};

pub fn kind() -> TaskKind {
    let summary = "Stiefel: the covariance's leading eigenvectors";
    let mut kind = TaskKind::new("eigenvector", summary, &["mnist-10k"], build);
    (kind.default_epochs, kind.training_steps) = (5.0, 200_000);
    kind.generator = Some(synthetic::SPECTRUM);
    kind.options = vec![TaskOption::rank(), TaskOption::no_center()];
    kind
}

/// −mean Σⱼ wⱼ(mⱼᵀx)², with wⱼ = (p + 1 − j)/p.
struct Brockett {
    /// diag(w).
    weights: Blocks,
    train: Moment,
    test: Option<Moment>,
    leading: OnceLock<Leading>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let stored = Features::of(dataset)?;
    let shape = Shape::matrix(stored.dimension(), rank(options, 1, stored.dimension())?);
    let features = if options.switch("no-center") { stored } else { stored.centred() };
    let weight = |_, i, j| if i == j { (shape.cols - j) as f64 / shape.cols as f64 } else { 0.0 };
    let head = Brockett {
        weights: Blocks::from_fn(Shape::matrix(shape.cols, shape.cols), weight),
        train: Moment::of(&features),
        test: features.test().as_ref().map(Moment::of),
        leading: OnceLock::new(),
    };
    head.train.require_balanced(shape.cols - 1)?;
    Ok(Problem::new(Linear::new(Box::new(Stiefel(shape)), features, head)))
}

impl Brockett {
    fn cost(&self, moment: &Moment, point: &Point) -> f64 {
        -moment.seen_by(point).dot(&self.weights)
    }

    fn leading(&self) -> &Leading {
        self.leading.get_or_init(|| self.train.leading(self.weights.shape().cols))
    }

    /// Whether each eigenvector is determined, which it is not if its eigenvalue is also the next one.
    fn has_distinct_eigenvalues(&self) -> bool {
        /// Closer eigenvalues count as equal, as data stored in single precision cannot tell them apart.
        const SEPARATION: f64 = 1e-6;
        let values = &self.leading().values;
        let noise = rounding(values[0], self.leading().vectors.shape().rows);
        values.windows(2).all(|pair| pair[0] - pair[1] > SEPARATION * pair[0] + noise)
    }

    /// The largest angle between a column and its true eigenvector, in degrees.
    fn largest_angle(&self, point: &Point) -> f64 {
        let (found, truth) = (point.transposed(), self.leading().vectors.transposed());
        let angles = found.rows().zip(truth.rows()).map(|(found, truth)| {
            let cos: f64 = found.iter().zip(truth).map(|(a, b)| a * b).sum();
            let sin_squared: f64 =
                found.iter().zip(truth).map(|(a, b)| (a - cos * b).powi(2)).sum();
            sin_squared.sqrt().atan2(cos.abs()).to_degrees()
        });
        angles.fold(0.0, f64::max)
    }
}

impl Head for Brockett {
    const DERIVATIVE: Option<Derivative<Self>> = Some(|head, _, change, batch_size| {
        product(&change, &head.weights) * (-2.0 / batch_size as f64)
    });

    fn loss<T: Real>(
        &self,
        _: &Features,
        part: &Projected<T>,
        _with_gradient: bool,
    ) -> (f64, Option<Blocks<T>>) {
        let z = &*part.z.view();
        let cotangent = product(z, &self.weights) * (-2.0 / part.batch_size as f64);
        (0.5 * cotangent.dot(z), Some(cotangent.converted()))
    }

    fn train_loss(task: &Linear<Self>, point: &Point) -> f64 {
        task.head.cost(&task.head.train, point)
    }

    fn train_gradient(
        Linear { head, manifold, .. }: &Linear<Self>,
        point: &Point,
    ) -> (f64, Tangent) {
        let image = head.train.times(point);
        let loss = -Moment::seen_given(point, &image).dot(&head.weights);
        (loss, manifold.gradient(point, product(&image, &head.weights) * -2.0))
    }

    fn train_hessian<'a>(
        Linear { head, manifold, .. }: &'a Linear<Self>,
        point: &'a Point,
    ) -> Option<HessianProduct<'a>> {
        let euclidean = |basis: &Blocks| product(&head.train.times(basis), &head.weights) * -2.0;
        Some(riemannian_hessian(&**manifold, point, euclidean(point), euclidean))
    }

    fn rounding_error(task: &Linear<Self>, point: &Point) -> f64 {
        rounding(task.head.leading().values[0] * point.shape().cols as f64, point.shape().rows)
    }

    fn suboptimality(task: &Linear<Self>, point: &Point) -> Option<f64> {
        let leading = task.head.leading();
        let excess = Self::train_loss(task, point) - Self::train_loss(task, &leading.vectors);
        Some(excess.max(0.0) + leading.error())
    }

    fn unit(&self) -> f64 {
        self.train.total()
    }

    fn scores(Linear { head, .. }: &Linear<Self>, point: &Point) -> Scores {
        let test_loss = head.test.as_ref().map(|test| head.cost(test, point));
        let angle =
            head.has_distinct_eigenvalues().then(|| ("angle_deg", head.largest_angle(point)));
        Scores { test_loss, accuracy: None, metrics: angle.into_iter().collect() }
    }

    fn optimum(task: &Linear<Self>) -> Optimum {
        Optimum::At(task.head.leading().vectors.clone())
    }
}
