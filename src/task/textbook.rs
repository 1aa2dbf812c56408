//! A task from a loss on the point as textbooks write it.

use super::{Sampling, Task};
use crate::linalg::Blocks;
use crate::manifold::{Manifold, Point};

/// A task that needs no knowledge of how its manifold stores points. On SPD, `loss` gets M itself.
///
/// ```
/// use rmo::linalg::{Blocks, inverse, product};
/// use rmo::manifold::Spd;
/// use rmo::task::{Sampling, Textbook, check_gradient};
///
/// // tr M + tr M⁻¹, whose Euclidean gradient is I − M⁻².
/// let task = Textbook::new(Spd::new(1, 3), Sampling::Whole, |m: &Blocks, _batch: &[usize]| {
///     let inverse = inverse(m);
///     (m.trace() + inverse.trace(), (product(&inverse, &inverse) * -1.0).plus_diagonal(1.0))
/// });
/// check_gradient(&task, 0)?;
/// # Ok::<(), rmo::Error>(())
/// ```
pub struct Textbook<M, F> {
    manifold: M,
    sampling: Sampling,
    loss: F,
}

impl<M, F: Fn(&Blocks, &[usize]) -> (f64, Blocks)> Textbook<M, F> {
    /// `loss` gives a batch's loss and its Euclidean gradient at an exported point.
    pub fn new(manifold: M, sampling: Sampling, loss: F) -> Self {
        Self { manifold, sampling, loss }
    }
}

impl<M, F> Task for Textbook<M, F>
where
    M: Manifold,
    F: Fn(&Blocks, &[usize]) -> (f64, Blocks) + Send + Sync,
{
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        self.sampling
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (loss, euclidean) = (self.loss)(&self.manifold.export(point), batch);
        (loss, self.manifold.pull_back(point, euclidean))
    }
}
