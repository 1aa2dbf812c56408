//! `rmo._core`, the compiled part of the Python package. It only translates: Python's optimizers,
//! tasks and manifolds into rmo's traits, and rmo's oracle, manifolds and results into objects.

// A module imports only from the groups below its own.

mod host;

mod data;
mod optimizer;
mod results;
mod trials;

mod oracle;
mod task;

mod geometry;

mod catalog;

mod chart;
mod foreign;

mod arrays;

mod interpreter;
mod loan;
mod memory;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: rmo::CountingAllocator = rmo::CountingAllocator;

/// The compiled part of rmo. Use the names that the package exports.
#[pymodule(gil_used = true)]
mod _core {
    use std::sync::atomic::Ordering;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::geometry::Geometry;
    #[pymodule_export]
    use crate::host::Host;
    #[pymodule_export]
    use crate::interpreter::{Failed, InputError, Stop};
    #[pymodule_export]
    use crate::memory::count_arrays;
    #[pymodule_export]
    use crate::oracle::{Batch, Oracle};
    #[pymodule_export]
    use crate::results::{Rows, read_folder};
    #[pymodule_export]
    use crate::task::check_task;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    /// Stops all work of this process, or lets it start again.
    #[pyfunction]
    fn interrupt(is_on: bool) {
        rmo::run::INTERRUPTED.store(is_on, Ordering::Relaxed);
    }

    /// The names of the built-in tasks.
    #[pyfunction]
    fn task_names() -> Vec<String> {
        rmo::task::built_in().into_iter().map(|kind| kind.name).collect()
    }

    /// The names of the built-in optimizers.
    #[pyfunction]
    fn optimizer_names() -> Vec<String> {
        rmo::optimizer::built_in().into_iter().map(|method| method.name).collect()
    }
}
