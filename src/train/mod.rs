//! The training of the learned optimizers: RMO on one case, with a file for each scheme, and the
//! pretrained one on a [`family`] of problems.

mod adam;
pub(crate) mod allowance;
mod checkpoint;
mod context;
mod descent;
pub mod family;
mod generation;
mod imitation;
mod implicit;
mod pes;
mod recipe;
mod rollout;
mod round;
mod search;
mod select;
mod stages;
mod tbptt;
mod training;
mod warm_up;

pub use checkpoint::{Checkpoint, LogEntry, Origin};
pub use recipe::{Recipe, Scheme, word};
pub use training::Training;

pub use crate::optimizer::learned::{Addition, NetworkKind, WeightForm};
