//! The regression gate: what changed from one output folder to another, and whether that is worse.

mod change;
mod outcome;
mod timing;

pub use change::Tolerances;
pub use outcome::{Changes, Policy, unjudged};
