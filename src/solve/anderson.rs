//! A task's own fixed-point iteration, with Anderson's acceleration (Walker and Ni, "Anderson
//! acceleration for fixed-point iterations", 2011) for each block apart.

use std::collections::VecDeque;

use crate::linalg::{Blocks, Shape};
use crate::manifold::{Point, Tangent};
use crate::task::{FixedPoint, Task};

/// The past steps that are mixed. Means converge in about as many.
const MEMORY: usize = 8;
/// The iteration has stalled when this many steps in a row bring no smaller gradient.
const PATIENCE: usize = 3;
/// A change that is this close to a combination of later ones, in its squared sine, is left out.
const DEPENDENT: f64 = 1e-12;
/// The range of the factor on a plain step. The classical step is seldom much too short.
const DAMPING: [f64; 2] = [0.05, 2.0];

/// A point with its full loss and gradient.
pub struct Iterate {
    pub point: Point,
    pub loss: f64,
    pub gradient: Tangent,
}

impl Iterate {
    pub fn at(task: &dyn Task, point: Point) -> Self {
        let (loss, gradient) = task.train_gradient(&point);
        Self { point, loss, gradient }
    }
}

/// A step that was taken, and by how much the plain step then fell.
struct Secant {
    step: Blocks,
    change: Blocks,
}

/// Iterates until `is_done` with an iterate and the gradients so far, or until progress stalls.
/// It gives the iterate with the smallest gradient, and the gradients that it took.
pub fn iterate(
    task: &dyn Task,
    iteration: &dyn FixedPoint,
    start: Point,
    is_done: impl Fn(&Iterate, u64) -> bool,
) -> (Iterate, u64) {
    let (mut best, mut gradients, mut idle) = (Iterate::at(task, start), 1, 0);
    let mut point = best.point.clone();
    let mut plain = iteration.step(&point, &best.gradient);
    let mut secants = VecDeque::new();
    while !is_done(&best, gradients) && idle < PATIENCE {
        let step = mix(&plain, &secants);
        let next = Iterate::at(task, iteration.advance(&point, &step));
        let before = std::mem::replace(&mut plain, iteration.step(&next.point, &next.gradient));
        secants.truncate(MEMORY - 1);
        secants.push_front(Secant { step, change: before - &plain });
        (point, gradients, idle) = (next.point.clone(), gradients + 1, idle + 1);
        if next.gradient.norm() < best.gradient.norm() {
            (best, idle) = (next, 0);
        }
    }
    (best, gradients)
}

/// The combination of past steps that best cancels the plain step, plus a damped step along the rest.
fn mix(plain: &Blocks, secants: &VecDeque<Secant>) -> Blocks {
    let Some(latest) = secants.front() else { return plain.clone() };
    let scaled = |blocks: &Blocks, factors: &Blocks| blocks.clone().scale_blocks(|k| factors[k]);
    let (mut rest, mut step) = (plain.clone(), Blocks::zeros(plain.shape()));
    // Gram and Schmidt make the changes orthonormal, and the steps follow them.
    let mut basis: Vec<Secant> = Vec::new();
    for secant in secants {
        let (mut own_step, mut change) = (secant.step.clone(), secant.change.clone());
        for other in &basis {
            let overlaps = change.block_dots(&other.change);
            change = change - &scaled(&other.change, &overlaps);
            own_step = own_step - &scaled(&other.step, &overlaps);
        }
        let normaliser = |left: f64, whole: f64| match left > DEPENDENT * whole {
            true => left.sqrt().recip(),
            false => 0.0,
        };
        let factors =
            change.block_dots(&change).zip(&secant.change.block_dots(&secant.change), normaliser);
        let unit = Secant { step: scaled(&own_step, &factors), change: scaled(&change, &factors) };
        let shares = rest.block_dots(&unit.change);
        (rest, step) = (rest - &scaled(&unit.change, &shares), step + &scaled(&unit.step, &shares));
        basis.push(unit);
    }
    // Barzilai and Borwein's estimate of the inverse curvature.
    let [overlaps, squares] = [&latest.step, &latest.change].map(|x| x.block_dots(&latest.change));
    let damping =
        Blocks::from_fn(Shape::matrix(1, overlaps.len()), |_, _, k| match overlaps[k] > 0.0 {
            true => (overlaps[k] / squares[k]).clamp(DAMPING[0], DAMPING[1]),
            false => 1.0,
        });
    step + &scaled(&rest, &damping)
}
