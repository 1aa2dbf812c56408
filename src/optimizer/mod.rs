//! The [`Optimizer`] trait, with a file for each method and a folder for the learned one.
//!
//! In the formulas, g is the Riemannian gradient of a batch, α the step size, R the retraction and
//! T the transport to the current point.

mod averaging;
mod batches;
mod budget;
mod classical;
mod landing;
pub(crate) mod learned;
mod line_search;
mod method;
mod muon;
mod oracle;
mod parameter;
mod pogo;
pub mod pretrained;
mod quasi_newton;
mod radam;
mod rasa;
mod rcg;
mod rdog;
mod rgd;
mod rlbfgs;
mod rnag;
mod rpage;
mod rsgd;
mod rsgdm;
mod rspider;
mod rsqnvr;
mod rsrg;
mod rsvrg;
mod rtr;
mod schedule_free;
mod settings;
mod variance_reduction;
mod warm_up;

pub(crate) use batches::Batches;
pub use batches::Draw;
pub use budget::{Budget, MinBudget, Workload};
pub(crate) use classical::method as classical;
pub use method::{Family, Method, StepSize};
pub use oracle::{Batch, Hessian, Oracle, Stop};
pub use parameter::Parameter;
pub(crate) use parameter::rounded;
pub use settings::{Schedule, Settings};

pub(crate) use {rlbfgs::method as rlbfgs, rsgd::method as rsgd};

use crate::Fingerprint;
use crate::manifold::{Manifold, Point};

/// The optimizers that the paper compares.
pub const PAPER: [&str; 6] = ["rsgd", "rsgdm", "rsvrg", "rsrg", "rasa", "rmo"];

/// The built-in optimizers.
pub fn built_in() -> Vec<Method> {
    let methods = [
        rsgd::method(),
        rsgdm::method(),
        schedule_free::method(),
        rsvrg::method(),
        rsrg::method(),
        rsrg::with_restarts(),
        rspider::method(),
        rpage::method(),
        rsqnvr::method(),
        rasa::both_sides(),
        rasa::rows(),
        rasa::columns(),
        radam::method(),
        radam::amsgrad(),
        rdog::method(),
        rdog::weighted(),
        muon::method(),
        landing::method(),
        pogo::method(),
        rgd::method(),
        rnag::method(),
        rcg::method(),
        rlbfgs::method(),
        rtr::method(),
        learned::method(),
        pretrained::method(),
    ];
    methods.into_iter().map(|method| method.fingerprint(Fingerprint::BuiltIn)).collect()
}

/// The state of an optimizer during one run. A [`Method`] makes a fresh one for each.
pub trait Optimizer {
    /// Updates `point` once. `rate` is the step size, with its schedule applied.
    ///
    /// Ask for gradients before changing `point`, and pass a [`Stop`] on with `?`.
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop>;

    /// The point to score, if it is not the iterate.
    fn solution(&self, _manifold: &dyn Manifold, point: &Point) -> Point {
        point.clone()
    }
}
