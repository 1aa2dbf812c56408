//! The training of the pretrained optimizer, by an evolution strategy over whole runs on a family of
//! problems.

mod checkpoint;
mod evolution;
mod member;

pub use checkpoint::{FamilyCheckpoint, LogLine};
pub use evolution::Evolution;
pub use member::{Member, Span};
