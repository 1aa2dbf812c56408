//! Comparisons as a library: from a [`Plan`] to its [rows], with no folder and no terminal.
//!
//! ```
//! use rmo::bench::{Benchmark, Monitor, Plan, Registry};
//!
//! let plan = Plan::parse(r#"
//!     tasks = ["gmml"]
//!     optimizers = ["rsgd", "rlbfgs"]
//!     trials = 8
//! "#)?;
//! let results = Benchmark::new(plan, &Registry::default(), Monitor::silent())?.run()?;
//! assert!(results.summary[1].gap.unwrap() < results.summary[0].gap.unwrap());
//! # Ok::<(), rmo::Error>(())
//! ```
//!
//! A [`Benchmark`] checks the plan and lays it out as a [`Manifest`] of cases. For each case it sets
//! the problem up, prepares every optimizer by tuning or training, and measures the runs. Each
//! finished piece goes to an [`Archive`] under a key made from its content, and the rows are collected
//! from there. The archive is in memory unless another is given, such as an output folder's.

mod archive;
mod benchmark;
mod cases;
pub(crate) mod collect;
mod context;
mod entrants;
mod estimate;
pub(crate) mod family;
mod layout;
mod machine;
pub(crate) mod manifest;
mod monitor;
mod plan;
mod prepare;
pub(crate) mod progress;
pub(crate) mod records;
mod registry;
pub(crate) mod roster;
pub mod rows;
mod runs;
mod sensitivity;
mod setup;
mod solutions;
mod stats;
pub(crate) mod suite;
mod timing;
pub(crate) mod trainer;
mod transfer;
mod tuning;
mod words;

pub(crate) use archive::digest;
pub use archive::{Archive, Memory, Piece, PieceKind};
pub use benchmark::Benchmark;
pub use cases::{CaseSpec, Data, ReferenceChoice};
pub use manifest::{Entrant, Entry, Manifest};
pub use monitor::{Event, Monitor, Phase};
pub use plan::Plan;
pub use records::Ready;
pub(crate) use registry::SOURCE_HASH;
pub use registry::{Frozen, Preparation, Registry};
pub use setup::Setup;
pub(crate) use stats::median;
