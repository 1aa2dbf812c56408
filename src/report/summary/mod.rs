//! The tables of one case.

mod columns;
mod metric;
mod notes;
mod ranking;
mod settings;
mod spread;

pub use ranking::{Width, ranking};
pub use settings::{details, settings};
pub use spread::spread;
