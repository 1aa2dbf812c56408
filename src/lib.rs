//! Compares Riemannian optimizers, hand-designed and learned.
//!
//! To put your own method beside the built-in ones, implement [`optimizer::Optimizer`] or
//! [`task::Task`], add it to a [`Registry`], and pass that to [`cli::main`]. Your program is then
//! the whole `rmo` command, with tuning, seeds and reports. [`mod@bench`] makes the same comparisons
//! from a program, and [`folder`] keeps them on disk.
//!
//! One run needs none of that:
//!
//! ```
//! use rmo::optimizer::{Budget, Settings, Workload};
//! use rmo::{Registry, data::Source, run::Run, task::Options};
//!
//! let registry = Registry::default();
//! let kind = registry.task("clustering")?;
//! let dataset = kind.load(&Source::named("texture-covariances"))?.dataset;
//! let problem = kind.build(&dataset, &Options::default())?;
//!
//! let (task, method) = (problem.task(), registry.method("rsgdm")?);
//! let workload = Workload::new(Budget::Epochs(5.0), None, task.sampling())?;
//! let fixed = Settings::default().with(Settings::LR, 0.1);
//! let settings = &method.complete(fixed, workload.batches_per_epoch(task.sampling()));
//! let end = Run { task, method, settings, workload, seed: 0 }.finish();
//! assert!(task.train_loss(&end.solution()) < 1.2);
//! # Ok::<(), rmo::Error>(())
//! ```

// A module imports only from the groups below its own.

pub mod cli;

mod slurm;

pub mod folder;

mod report;

pub mod bench;

mod train;

pub mod reference;
pub mod tune;

pub mod solve;

pub mod run;

pub mod optimizer;

pub mod task;

pub mod data;
pub mod manifold;

pub mod linalg;

mod error;
mod files;
mod fingerprint;

pub use bench::Registry;
pub use error::{Error, Result, fail, guarded};
pub use fingerprint::Fingerprint;
pub use report::{Figure, FigureFormat, Part, Report};
pub use run::memory::CountingAllocator;
pub use train::Checkpoint;
pub use train::family::FamilyCheckpoint;
