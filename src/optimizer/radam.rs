//! Riemannian Adam and AMSGrad.

use super::{Family, Method, Optimizer, Oracle, Parameter, Stop};
use crate::linalg::{Blocks, Shape};
use crate::manifold::{Geometry, Manifold, Part, Point, Tangent, map_parts};

/// Only keeps 0/0 away. The usual 1e-8 would swamp the gradients of data in small units.
const EPSILON: f64 = 1e-100;

/// m ← β₁Tm + (1 − β₁)g; for each block v ← β₂v + (1 − β₂)‖g‖²; M ← R(−α·m̂/√v̂), where the hats
/// correct the bias. AMSGrad uses the largest v so far. By default β₁ = 0.9 and β₂ = 0.999.
/// Bécigneul and Ganea, "Riemannian adaptive optimization methods" (2019).
///
/// Flat space is a product of lines, so there each coordinate is a block, which gives plain Adam.
struct Radam {
    betas: [f64; 2],
    steps: i32,
    first: Tangent,
    /// The tangent's parts, shaped so that a block is what has one second moment.
    parts: Vec<Part>,
    seconds: Vec<SecondMoments>,
}

struct SecondMoments {
    mean: Blocks,
    max: Option<Blocks>,
}

fn variant(name: &str, summary: &str, keeps_max: bool) -> Method {
    let has_flat_part = |manifold: &dyn Manifold| manifold.tangent_parts().iter().any(is_flat);
    Method::on_manifold(name, summary, move |settings, manifold, _| {
        let mut parts = manifold.tangent_parts();
        for part in
            parts.iter_mut().filter(|part| is_flat(part) && !settings.is("moments", "block"))
        {
            part.shape = Shape::new(part.shape.size(), 1, 1);
        }
        let zeros = parts.iter().map(|part| Blocks::zeros(Shape::new(part.shape.count, 1, 1)));
        let seconds =
            zeros.map(|mean| SecondMoments { max: keeps_max.then(|| mean.clone()), mean });
        Box::new(Radam {
            betas: [settings["beta1"], settings["beta2"]],
            steps: 0,
            first: Tangent::zeros(manifold.tangent_shape()),
            seconds: seconds.collect(),
            parts,
        })
    })
    .family(Family::Adaptive)
    .parameter(Parameter::decay("beta1", 0.9, 0.5..=0.99))
    .parameter(Parameter::decay("beta2", 0.999, 0.8..=0.9999))
    .parameter(
        Parameter::choice("moments", &["coordinate", "block"]).optional().only_on(has_flat_part),
    )
}

fn is_flat(part: &Part) -> bool {
    part.geometry == Geometry::Euclidean
}

pub fn method() -> Method {
    variant("radam", "Adam, with one second moment for each block", false)
}

pub fn amsgrad() -> Method {
    variant("ramsgrad", "the same with the largest second moment so far", true)
}

impl Optimizer for Radam {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let gradient = oracle.gradient(point)?;
        let [beta1, beta2] = self.betas;
        self.steps = self.steps.saturating_add(1);
        let [bias1, bias2] = self.betas.map(|beta| 1.0 - beta.powi(self.steps));
        let first = self.first.zip(&gradient, move |first, g| beta1 * first + (1.0 - beta1) * g);
        map_parts(&self.parts, gradient, |k, gradient| {
            let SecondMoments { mean, max } = &mut self.seconds[k];
            let squares = gradient.block_dots(&gradient);
            mean.update(&squares, move |mean, square| beta2 * mean + (1.0 - beta2) * square);
            max.iter_mut().for_each(|max| max.update(mean, f64::max));
            gradient
        });
        let direction = map_parts(&self.parts, first.clone(), |k, first| {
            let second = self.seconds[k].max.as_ref().unwrap_or(&self.seconds[k].mean);
            let scales = second.map(move |v| (bias1 * ((v / bias2).sqrt() + EPSILON)).recip());
            first.scale_blocks(|block| scales[block])
        });
        let previous = oracle.descend(point, rate, &direction);
        self.first = oracle.manifold().transport_along(&previous, point, first);
        Ok(())
    }
}
