//! The leading eigenvectors in order, by Brockett's cost.

use std::sync::OnceLock;

use super::features::Features;
use super::kind::rank;
use super::linear::{Head, Linear, Projected};
use super::moments::Moment;
use super::{Optimum, Options, Problem, Scores, TaskKind, TaskOption, synthetic};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Shape, product};
use crate::manifold::{Point, Stiefel};

pub fn kind() -> TaskKind {
    let summary = "sphere or Stiefel: the covariance's leading eigenvectors";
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
    solution: OnceLock<Point>,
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
        solution: OnceLock::new(),
    };
    head.train.require_balanced(shape.cols - 1)?;
    Ok(Problem::new(Linear { manifold: Box::new(Stiefel(shape)), features, head }))
}

impl Brockett {
    fn cost(&self, moment: &Moment, point: &Point) -> f64 {
        -moment.seen_by(point).dot(&self.weights)
    }

    fn solution(&self) -> &Point {
        self.solution.get_or_init(|| self.train.leading(self.weights.shape().cols).vectors)
    }

    /// The largest angle between a column and its true eigenvector, in degrees.
    fn largest_angle(&self, point: &Point) -> f64 {
        let (found, truth) = (point.transposed(), self.solution().transposed());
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
    fn loss(&self, _: &Features, part: &Projected, _with_slope: bool) -> (f64, Option<Blocks>) {
        let slope = product(&part.z, &self.weights) * (-2.0 / part.batch_size as f64);
        (0.5 * slope.dot(&part.z), Some(slope))
    }

    fn train_loss(task: &Linear<Self>, point: &Point) -> f64 {
        task.head.cost(&task.head.train, point)
    }

    fn scores(Linear { head, .. }: &Linear<Self>, point: &Point) -> Scores {
        let test_loss = head.test.as_ref().map(|test| head.cost(test, point));
        Scores {
            test_loss,
            accuracy: None,
            metrics: vec![("angle_deg", head.largest_angle(point))],
        }
    }

    fn optimum(task: &Linear<Self>) -> Optimum {
        Optimum::At(task.head.solution().clone())
    }
}
