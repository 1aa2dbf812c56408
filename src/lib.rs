//! Compares Riemannian optimizers, hand-designed and learned.

pub mod cli;

pub mod report;

pub mod bench;

pub mod data;

mod error;
pub mod files;

pub use error::{Error, Result};
