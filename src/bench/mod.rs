//! A plan of runs: seeds, statistics, cache and sweeps.
//!
//! A [`Plan`] is what the user asked for. It is checked and laid out as a [`Manifest`] of cases, each
//! with its entrants. A [`Session`] does whatever of that work its output folder still lacks, storing
//! each piece under a key made from its content, and then collects the rows.

mod agenda;
mod collect;
mod folder;
mod machine;
mod manifest;
mod plan;
mod prepare;
pub(crate) mod progress;
mod registry;
pub mod rows;
mod runs;
mod session;
pub(crate) mod slurm;
mod stats;
mod store;
pub(crate) mod trainer;

pub use manifest::{Entrant, Entry, Manifest};
pub use plan::{Data, Plan};
pub use registry::Registry;
pub use session::Session;
pub(crate) use stats::median;
