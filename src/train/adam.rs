//! Adam on weights, for every scheme that has a meta-gradient or an estimate of one.

use crate::linalg::Blocks;

/// The second is shorter than usual, since a training has only hundreds or thousands of steps.
const BETAS: [f64; 2] = [0.9, 0.99];
const EPSILON: f64 = 1e-12;

/// Takes a gradient into the two moments, after `steps` earlier ones, and gives m̂/√v̂.
pub fn direction([first, second]: &mut [Blocks; 2], gradient: &Blocks, steps: usize) -> Blocks {
    first.update(gradient, |m, g| BETAS[0] * m + (1.0 - BETAS[0]) * g);
    second.update(gradient, |v, g| BETAS[1] * v + (1.0 - BETAS[1]) * g * g);
    let [bias1, bias2] = BETAS.map(|beta| 1.0 - beta.powf(steps as f64 + 1.0));
    first.zip(second, move |m, v| m / bias1 / ((v / bias2).sqrt() + EPSILON))
}
