//! The answer to a task, without tuning, a reference or a comparison.
//!
//! ```
//! use rmo::{Registry, data::Source, solve, task::Options};
//!
//! let registry = Registry::default();
//! let kind = registry.task("clustering")?;
//! let dataset = kind.load(&Source::named("texture-covariances"))?.dataset;
//! let problem = kind.build(&dataset, &Options::default())?;
//!
//! let solved = solve::solve(&problem, &solve::Request::default())?;
//! assert!(solved.converged && solved.gradient_norm < 1e-8);
//! let (_, means) = &solved.solutions[0].parts[0];
//! assert_eq!(means.shape().count, solved.solutions[0].classes.len());
//! # Ok::<(), rmo::Error>(())
//! ```

pub(crate) mod anderson;
pub(crate) mod descent;
mod file;
mod solver;

pub use file::{Start, is_solution_file};
pub(crate) use solver::{CERTIFIED, built_in};
pub use solver::{Request, Solved, solve};
