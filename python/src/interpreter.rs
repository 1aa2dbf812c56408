//! Calls into Python from rmo's threads, and errors on their way in either direction.

use pyo3::exceptions::{PyBaseException, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::{create_exception, ffi};

create_exception!(
    rmo,
    InputError,
    PyValueError,
    "Bad arguments or data, which the caller can mend."
);
create_exception!(rmo, Failed, PyRuntimeError, "Valid work that could not be finished.");
create_exception!(
    rmo,
    Stop,
    PyBaseException,
    "The run is over. The oracle raises it when the budget is spent; raise it once converged."
);

/// Runs `work` with the interpreter, from any thread.
pub fn attach<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> PyResult<T> {
    // SAFETY: these may be called without the GIL, and it is released again at once. The state is
    // never given back: making one for each callback would cost more than the callback itself.
    let is_new = unsafe { ffi::PyGILState_GetThisThreadState().is_null() };
    if is_new {
        unsafe {
            ffi::PyGILState_Ensure();
            ffi::PyEval_SaveThread();
        }
    }
    Python::attach(|py| {
        if is_new {
            py.import("rmo._threads")?.call_method0("prepare")?;
        }
        work(py)
    })
}

/// An exception as the text of a failed row: its last line, and then its traceback.
pub fn describe(error: &PyErr) -> String {
    let text = attach(|py| {
        let exception = error.clone_ref(py).into_value(py);
        py.import("rmo._errors")?.call_method1("describe", (exception,))?.extract()
    });
    text.unwrap_or_else(|_| error.to_string())
}

/// Runs a user's code. An exception fails the run that is in progress.
pub fn callback<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> T {
    if rmo::run::INTERRUPTED.load(std::sync::atomic::Ordering::Relaxed) {
        rmo::fail("interrupted");
    }
    attach(work).unwrap_or_else(|error| rmo::fail(describe(&error)))
}

/// Runs Rust code for a caller in Python, through which a failure must not unwind.
pub fn shielded<T>(work: impl FnOnce() -> T) -> PyResult<T> {
    rmo::guarded(work).map_err(Failed::new_err)
}

/// One of rmo's errors as an exception.
pub fn raise(error: rmo::Error) -> PyErr {
    match error {
        rmo::Error::Input(message) => InputError::new_err(message),
        rmo::Error::Failed(message) => Failed::new_err(message),
    }
}
