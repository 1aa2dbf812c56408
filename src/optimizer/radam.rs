//! Riemannian Adam and AMSGrad.

use super::{Method, Optimizer, Oracle, Parameter, Settings, Stop};
use crate::linalg::{Blocks, Shape};
use crate::manifold::{Point, Tangent};

/// m ← β₁Tm + (1 − β₁)g; for each block v ← β₂v + (1 − β₂)‖g‖²; M ← R(−α·m̂/√v̂), where the hats
/// correct the bias. AMSGrad uses the largest v so far. By default β₁ = 0.9 and β₂ = 0.999.
/// Bécigneul and Ganea, "Riemannian adaptive optimization methods" (2019).
struct Radam {
    betas: [f64; 2],
    steps: i32,
    first: Tangent,
    second: Blocks,
    largest: Option<Blocks>,
}

fn start<const AMSGRAD: bool>(settings: &Settings, start: &Point) -> Box<dyn Optimizer> {
    let second = Blocks::zeros(Shape::new(start.shape().count, 1, 1));
    Box::new(Radam {
        betas: [settings["beta1"], settings["beta2"]],
        steps: 0,
        first: Tangent::zeros(start.shape()),
        largest: AMSGRAD.then(|| second.clone()),
        second,
    })
}

fn with_betas(method: Method) -> Method {
    method.parameter(Parameter::decay("beta1", 0.9, 0.0..=0.99)).parameter(Parameter::decay(
        "beta2",
        0.999,
        0.8..=0.9999,
    ))
}

pub fn method() -> Method {
    with_betas(Method::new("radam", "Adam, with one second moment for each block", start::<false>))
}

pub fn amsgrad() -> Method {
    with_betas(Method::new(
        "ramsgrad",
        "the same with the largest second moment so far",
        start::<true>,
    ))
}

impl Optimizer for Radam {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        /// Only keeps 0/0 away. The usual 1e-8 would swamp the gradients of data in small units.
        const EPSILON: f64 = 1e-100;
        let gradient = oracle.gradient(point)?;
        let [beta1, beta2] = self.betas;
        self.steps = self.steps.saturating_add(1);
        let first = self.first.zip(&gradient, move |first, g| beta1 * first + (1.0 - beta1) * g);
        self.second.update(&gradient.block_dots(&gradient), |v, square| {
            beta2 * v + (1.0 - beta2) * square
        });
        if let Some(largest) = &mut self.largest {
            largest.update(&self.second, f64::max);
        }
        let second = self.largest.as_ref().unwrap_or(&self.second);
        let [bias1, bias2] = self.betas.map(|beta| 1.0 - beta.powi(self.steps));
        let direction = first
            .clone()
            .scale_blocks(|k| (bias1 * ((second[k] / bias2).sqrt() + EPSILON)).recip());
        let previous = oracle.descend(point, rate, &direction);
        self.first = oracle.manifold().transport(&previous, point, first);
        Ok(())
    }
}
