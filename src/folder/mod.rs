//! Output folders and the cache: the storage around a [`Benchmark`](crate::bench::Benchmark).
//!
//! A folder has `manifest.json`, the CSV files and the page, and in `store/` and `checkpoints/` the
//! pieces that those are made from.

mod checkpoint;
mod claim;
mod disk;
mod family;
mod read;
mod session;
mod version1;

pub use checkpoint::train_into;
pub(crate) use claim::foreign_work;
pub(crate) use family::train_family;
pub(crate) use read::finished_runs;
pub use read::{read, read_as_is};
pub use session::{Session, benchmark};
