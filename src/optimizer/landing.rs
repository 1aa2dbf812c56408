//! The landing algorithm, which is drawn towards the Stiefel manifold and never retracts.

use super::{Family, Method, Optimizer, Oracle, Parameter, Stop};
use crate::linalg::{Blocks, add_product, product, symmetric_product};
use crate::manifold::{Manifold, Point};
use crate::task::Task;

/// How large ‖MᵀM − I‖ may become.
const SAFE_DISTANCE: f64 = 0.5;

/// M ← M − αΛ, with Λ = skew(GMᵀ)M + λM(MᵀM − I) for the Euclidean gradient G, and λ = 1 by default.
/// With momentum, G ← ∇f + μG.
/// α is capped by the safe step of Ablin, Vary, Gao and Absil, "Infeasible deterministic, stochastic,
/// and variance-reduction algorithms for optimization under orthogonality constraints" (2024).
struct Landing {
    lambda: f64,
    momentum: f64,
    velocity: Option<Blocks>,
}

pub fn method() -> Method {
    Method::new("landing", "no retraction: a penalty draws it to the manifold", |settings, _| {
        let momentum = settings.get("momentum").unwrap_or(0.0);
        Box::new(Landing { lambda: settings["lambda"], momentum, velocity: None })
    })
    .family(Family::Orthogonal)
    .parameter(Parameter::momentum("momentum", 0.0, 0.0..=0.99).optional())
    .parameter(Parameter::positive("lambda", 1.0, 1e-3..=1e6))
    .unless(unsupported)
}

pub(super) fn unsupported(task: &dyn Task) -> Option<&'static str> {
    (!task.manifold().geometry().is_stiefel()).then_some("it is defined on Stiefel only")
}

/// skew(GMᵀ)M + MP, given MᵀM and any P, as G(MᵀM)/2 + M(P − GᵀM/2), which needs no d×d matrix.
pub(super) fn relative_gradient(
    point: &Point,
    euclidean: &Blocks,
    gram: &Blocks,
    pull: Option<Blocks>,
) -> Blocks {
    let mut field = product(euclidean, &(gram.clone() * 0.5));
    let pull = pull.unwrap_or_else(|| Blocks::zeros(gram.shape()));
    add_product(&mut field, 1.0, point, &pull.plus(-0.5, &product(euclidean.t(), point)));
    field
}

impl Optimizer for Landing {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let mut euclidean = oracle.euclidean_gradient(point)?;
        if let Some(velocity) = &self.velocity {
            euclidean = euclidean.plus(self.momentum, velocity);
        }
        let gram = symmetric_product(point.t(), &*point);
        let error = gram.clone().plus_diagonal(-1.0);
        let distance = error.norm();
        let field = relative_gradient(point, &euclidean, &gram, Some(error * self.lambda));
        let (pull, square) = (self.lambda * distance * (1.0 - distance), field.dot(&field));
        let safe =
            (pull + (pull * pull + square * (SAFE_DISTANCE - distance).max(0.0)).sqrt()) / square;
        let rate = rate.min(safe).min(0.5 / self.lambda);
        oracle.record(rate, &field);
        point.update(&field, move |entry, field| entry - rate * field);
        self.velocity = (self.momentum > 0.0).then_some(euclidean);
        Ok(())
    }

    fn solution(&self, manifold: &dyn Manifold, point: &Point) -> Point {
        manifold.nearest(point.clone())
    }
}
