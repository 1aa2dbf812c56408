//! A sweep as SLURM job arrays on a shared folder: references, then tuning and training, then the
//! runs, then one collection.
//!
//! Each wave waits for the one before to end, however it ends, and a job does for itself whatever
//! it finds missing. So one failed job cancels nothing.

mod queue;
mod submit;
mod work;

pub use queue::{has_live_jobs, in_use, queued, wait};
pub use submit::{DEFAULT_MAX_JOBS, Resources, submit};
pub use work::do_job;
