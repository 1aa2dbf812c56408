//! Compares Riemannian optimizers, hand-designed and learned.

pub mod cli;

pub mod report;

pub mod bench;

pub mod train;

pub mod reference;
pub mod tune;

pub mod run;

pub mod optimizer;

pub mod task;

pub mod data;
pub mod manifold;

pub mod linalg;

mod error;
pub mod files;

pub use bench::Registry;
pub use error::{Error, Result};
pub use run::memory::CountingAllocator;
