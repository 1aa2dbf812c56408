//! `--geometry`, `--retraction` and `--precision`, which every task takes without declaring them.

use std::sync::{Arc, LazyLock};

use super::single::Effect;
use super::{
    HessianProduct, Optimum, Options, Problem, Sampling, Scores, Solution, Strategy, Task,
    TaskOption,
};
use crate::linalg::{Blocks, Precision, Rng};
use crate::manifold::{Manifold, Point, Tangent, Variant, forward};
use crate::{Error, Result};

/// An option's name, its help and its values.
type Choice = (&'static str, &'static str, &'static [(&'static str, Variant)]);

/// In the order in which they are applied.
const CHOICES: [Choice; 2] = [
    ("geometry", "The metric on SPD [default: affine-invariant]", &Variant::GEOMETRIES),
    (
        "retraction",
        "How to step [default: polar for orthonormal columns, exp on SPD]",
        &Variant::RETRACTIONS,
    ),
];

pub static OPTIONS: LazyLock<[TaskOption; 3]> = LazyLock::new(|| {
    let [geometry, retraction] = CHOICES.map(|(name, help, values)| {
        TaskOption::choice(name, help, &Vec::from_iter(values.iter().map(|value| value.0)))
    });
    let help = "The precision of a step's products. Results are scored in f64 [default: f64]";
    [geometry, retraction, TaskOption::choice("precision", help, &["f64", "f32"])]
});

/// Moves a problem to the manifold and the precision that the options choose.
pub fn apply(mut problem: Problem, options: &Options) -> Result<Problem> {
    let precision = precision(&mut problem, options)?;
    let (default, _) = Variant::GEOMETRIES[0];
    let has_own_metric = options.choice("geometry").is_none_or(|name| name == default);
    for task in problem.instances.iter_mut().chain(&mut problem.practice) {
        let manifold = choose(task.manifold(), options)?;
        if manifold.is_some() || precision != Precision::F64 {
            *task = Arc::new(Varied { task: task.clone(), manifold, has_own_metric, precision });
        }
    }
    Ok(problem)
}

/// The precision that is asked for, if it makes any difference to the problem.
fn precision(problem: &mut Problem, options: &Options) -> Result<Precision> {
    if options.choice("precision") != Some("f32") {
        return Ok(Precision::F64);
    }
    match Effect::on(problem.task()) {
        Effect::Rounding => Ok(Precision::F32),
        Effect::None => {
            let notice = "this problem has no products that f32 would speed up, so it runs in f64";
            problem.notices.push(notice.into());
            Ok(Precision::F64)
        }
        Effect::Harm => Err(Error::input(
            "f32 has too little range or too few digits for this data. Rescale it nearer to 1, or \
             leave out --precision f32",
        )),
    }
}

/// The same task with its runs in single precision.
pub fn in_single_precision(task: Arc<dyn Task>) -> impl Task {
    Varied { task, manifold: None, has_own_metric: true, precision: Precision::F32 }
}

fn choose(own: &dyn Manifold, options: &Options) -> Result<Option<Arc<dyn Manifold>>> {
    CHOICES.iter().try_fold(None::<Arc<dyn Manifold>>, |chosen, (option, _, values)| {
        let given = values.iter().find(|(name, _)| options.choice(option) == Some(name));
        let Some(&(name, variant)) = given else { return Ok(chosen) };
        let manifold = chosen.as_deref().unwrap_or(own);
        manifold.variant(variant).map(Some).ok_or_else(|| {
            let offered = values.iter().filter(|(_, other)| manifold.variant(*other).is_some());
            let remedy = match Vec::from_iter(offered.map(|value| value.0)).join(", ") {
                none if none.is_empty() => format!("it has only one {option}"),
                names => format!("it has {names}"),
            };
            Error::input(format!("--{option} {name} does not apply to its manifold; {remedy}"))
        })
    })
}

/// A task on a manifold that stores points as the task's own does.
struct Varied {
    task: Arc<dyn Task>,
    /// None for the task's own.
    manifold: Option<Arc<dyn Manifold>>,
    /// Whether the task's Riemannian gradients and Hessians still hold.
    has_own_metric: bool,
    precision: Precision,
}

impl Task for Varied {
    fn manifold(&self) -> &dyn Manifold {
        self.manifold.as_deref().unwrap_or_else(|| self.task.manifold())
    }

    fn precision(&self) -> Precision {
        self.precision
    }

    fn gradient(&self, point: &Point, batch: &[usize]) -> (f64, Tangent) {
        if self.has_own_metric {
            return self.task.gradient(point, batch);
        }
        let (loss, euclidean) = self.euclidean_gradient(point, batch);
        (loss, self.manifold().gradient(point, euclidean))
    }

    fn hessian<'a>(&'a self, point: &'a Point, batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        self.has_own_metric.then(|| self.task.hessian(point, batch))?
    }

    fn train_hessian<'a>(&'a self, point: &'a Point) -> Option<HessianProduct<'a>> {
        self.has_own_metric.then(|| self.task.train_hessian(point))?
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        match self.has_own_metric {
            true => self.task.train_gradient(point),
            false => (self.train_loss(point), self.gradient(point, &self.sampling().all()).1),
        }
    }

    fn strategy(&self) -> Strategy<'_> {
        if self.has_own_metric { self.task.strategy() } else { Strategy::default() }
    }

    /// The search stays on the task's own manifold, so that all variants have one reference.
    fn optimum(&self) -> Optimum {
        match self.task.optimum() {
            Optimum::Convex | Optimum::Unknown if self.manifold.is_some() => {
                let own =
                    Self { task: self.task.clone(), manifold: None, has_own_metric: true, ..*self };
                Optimum::SameAs(Box::new(own))
            }
            optimum => optimum,
        }
    }

    forward! { task;
        fn sampling() -> Sampling;
        fn euclidean_gradient(point: &Point, batch: &[usize]) -> (f64, Blocks);
        fn loss(point: &Point, batch: &[usize]) -> f64;
        fn train_loss(point: &Point) -> f64;
        fn rounding_error(point: &Point) -> f64;
        fn suboptimality(point: &Point) -> Option<f64>;
        fn solution(point: &Point) -> Solution;
        fn import(parts: Vec<Blocks>) -> Point;
        fn term_operations() -> f64;
        fn unit() -> f64;
        fn start(rng: &mut Rng) -> Point;
        fn scores(point: &Point) -> Scores;
        fn solve_directly() -> Option<Point>;
        fn classical_step(point: &Point) -> Option<Point>;
    }
}
