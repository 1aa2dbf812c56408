//! Riemannian trust regions.

use super::line_search::{Evaluated, loss_noise};
use super::{Family, Hessian, Method, MinBudget, Optimizer, Oracle, Parameter, StepSize, Stop};
use crate::manifold::{Point, Tangent};

/// A step is taken if the loss falls by this share of what the model predicts.
const ACCEPT: f64 = 0.1;
/// The residual of the inner solve is cut to this share at least: Absil, Baker and Gallivan's κ.
const KAPPA: f64 = 0.1;
/// Both the fall and its prediction get this many times the loss's rounding error added, so that their ratio is 1 and
/// not noise once they are at rounding level (Conn, Gould and Toint, section 17.4.2).
const REGULARIZATION: f64 = 20.0;
/// Rounding slowly leads the residual out of the tangent space, so it is put back this often.
const PROJECT_EVERY: usize = 8;
/// A step of fewer units in the last place of the point's own norm does not change it.
const MIN_LENGTH: f64 = 4.0;

/// Minimises the quadratic model within a radius Δ by truncated conjugate gradients. With ρ the
/// loss's fall over the model's, the step is taken if ρ > 0.1; Δ is quartered if ρ < ¼, and doubled if
/// ρ > ¾ at the boundary. Δ starts at `radius` times the root of the point's columns, with ⅛ by
/// default. Absil, Baker and Gallivan, "Trust-region methods on Riemannian manifolds" (2007).
struct Rtr {
    radius: f64,
    /// The first gradient's norm. The inner solves are stopped relative to it, and so without units.
    first_norm: Option<f64>,
    current: Option<Evaluated>,
}

pub fn method() -> Method {
    let summary = "trust regions with truncated conjugate gradients";
    Method::on_manifold("rtr", summary, |settings, manifold, _| {
        let columns =
            manifold.tangent_parts().iter().map(|p| p.shape.count * p.shape.cols).sum::<usize>();
        let radius = settings["radius"] * (columns as f64).sqrt();
        Box::new(Rtr { radius, first_norm: None, current: None })
    })
    .family(Family::FullGradient)
    .step_size(StepSize::Automatic)
    .parameter(Parameter::positive("radius", 0.125, 1e-3..=30.0))
    .needs(|_, _| MinBudget::step(3.0))
}

/// An approximate minimum of the model ⟨g, η⟩ + ½⟨η, Hη⟩.
struct Proposal {
    step: Tangent,
    predicted_fall: f64,
    is_at_boundary: bool,
}

/// Steihaug and Toint's conjugate gradients, until the residual is below `tolerance`, the boundary
/// is met, or only the epoch for judging the step is left.
fn truncated_cg(
    oracle: &mut Oracle,
    (point, gradient, hessian): (&Point, &Tangent, &Hessian),
    radius: f64,
    tolerance: f64,
) -> Result<Proposal, Stop> {
    let (mut step, mut residual) = (Tangent::zeros(gradient.shape()), gradient.clone());
    let (mut direction, mut square) = (gradient.clone() * -1.0, gradient.dot(gradient));
    let (mut predicted_fall, mut is_at_boundary) = (0.0, false);
    let mut products = Products { step: 0.0, along: 0.0, direction: square };
    for iteration in 1..=gradient.len() {
        let curved = oracle.hessian_product(hessian, &direction)?;
        let curvature = direction.dot(&curved);
        let boundary = products.to_boundary(radius);
        is_at_boundary = curvature * boundary <= square;
        let length = if is_at_boundary { boundary } else { square / curvature };
        predicted_fall += length * (square - 0.5 * length * curvature);
        step = step.plus(length, &direction);
        residual = residual.plus(length, &curved);
        if iteration % PROJECT_EVERY == 0 {
            residual = oracle.manifold().project(point, residual);
        }
        let previous = std::mem::replace(&mut square, residual.dot(&residual));
        if is_at_boundary
            || square.sqrt() <= tolerance
            || !square.is_finite()
            || !oracle.affords(2.0)
        {
            break;
        }
        let beta = square / previous;
        products.advance(length, beta, square);
        direction.update(&residual, move |direction, residual| beta * direction - residual);
    }
    Ok(Proposal { step, predicted_fall, is_at_boundary })
}

/// ⟨η, η⟩, ⟨η, δ⟩ and ⟨δ, δ⟩ for the step η and the direction δ, which follow from recurrences.
struct Products {
    step: f64,
    along: f64,
    direction: f64,
}

impl Products {
    /// The τ ≥ 0 with ‖η + τδ‖ = `radius`.
    fn to_boundary(&self, radius: f64) -> f64 {
        let discriminant = self.along * self.along + self.direction * (radius * radius - self.step);
        (discriminant.max(0.0).sqrt() - self.along) / self.direction
    }

    /// After η ← η + `length`·δ and δ ← βδ − r, where the residual r has this `square`.
    fn advance(&mut self, length: f64, beta: f64, square: f64) {
        self.step += length * (2.0 * self.along + length * self.direction);
        self.along = beta * (self.along + length * self.direction);
        self.direction = square + beta * beta * self.direction;
    }
}

impl Optimizer for Rtr {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, _rate: f64) -> Result<(), Stop> {
        let current = Evaluated::resume(&mut self.current, oracle, point)?;
        let (norm, all) = (current.gradient.norm(), oracle.all_samples());
        if norm == 0.0 {
            return Err(Stop::Converged);
        } else if !oracle.affords(2.0) {
            return Err(Stop::Budget);
        }
        let forcing = KAPPA.min(norm / *self.first_norm.get_or_insert(norm));
        // Solving far past the tolerance that ends the run, or past rounding error, is wasted work.
        let enough = KAPPA * oracle.workload().tolerance.unwrap_or(0.0);
        let epsilon = oracle.precision().epsilon();
        let tolerance = (forcing.max(epsilon.sqrt()) * norm).max(enough);
        let hessian = oracle.hessian(&all, point, &current.gradient);
        let proposal =
            truncated_cg(oracle, (point, &current.gradient, &hessian), self.radius, tolerance)?;
        drop(hessian);
        if proposal.step.norm() <= MIN_LENGTH * epsilon * point.norm().min(1.0) {
            return Err(Stop::Converged);
        }
        let next = oracle.manifold().retract(point, 1.0, &proposal.step);
        let end = Evaluated::at(oracle, &next)?;
        let noise = REGULARIZATION * loss_noise(oracle) * current.loss.abs();
        let ratio = (current.loss - end.loss + noise) / (proposal.predicted_fall + noise);
        // At rounding level the loss cannot judge a step, and the gradient has to.
        let is_stuck = proposal.predicted_fall < noise && end.gradient.norm() >= norm;
        if ratio < 0.25 || ratio.is_nan() || is_stuck {
            self.radius = 0.25 * self.radius.min(proposal.step.norm());
        } else if ratio > 0.75 && proposal.is_at_boundary {
            self.radius *= 2.0;
        }
        self.current = Some(current);
        if ratio > ACCEPT && !is_stuck {
            oracle.record(1.0, &(proposal.step * -1.0));
            (*point, self.current) = (next, Some(end));
        }
        Ok(())
    }
}
