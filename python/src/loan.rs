//! A Rust reference that a Python object may use for a while, and keep for ever.

use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError, TryLockError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

/// Empty, except during [`Self::lend`].
pub struct Loan<T: ?Sized>(Mutex<Option<NonNull<T>>>);

// SAFETY: the pointer is used only under the lock, by one thread at a time.
unsafe impl<T: ?Sized + Send> Send for Loan<T> {}
unsafe impl<T: ?Sized + Send> Sync for Loan<T> {}

impl<T: ?Sized> Loan<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    fn set(&self, py: Python<'_>, pointer: Option<NonNull<T>>) {
        *self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner) = pointer;
    }

    /// Makes `pointer` available while `work` runs, and then waits for any use of it to end.
    ///
    /// # Safety
    /// It must stay valid until this returns, and nothing else may change its target meanwhile.
    pub unsafe fn lend<R>(
        &self,
        py: Python<'_>,
        pointer: NonNull<T>,
        work: impl FnOnce() -> R,
    ) -> R {
        struct Return<'a, T: ?Sized>(&'a Loan<T>, Python<'a>);
        impl<T: ?Sized> Drop for Return<'_, T> {
            fn drop(&mut self) {
                self.0.set(self.1, None);
            }
        }
        self.set(py, Some(pointer));
        let _return = Return(self, py);
        work()
    }

    /// Calls `work` with the pointer, which is valid for that call. `what` names its target.
    pub fn with<R>(&self, what: &str, work: impl FnOnce(NonNull<T>) -> PyResult<R>) -> PyResult<R> {
        let refuse = |cause| PyRuntimeError::new_err(format!("the {what} {cause}"));
        let guard = match self.0.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::Poisoned(guard)) => guard.into_inner(),
            Err(TryLockError::WouldBlock) => return Err(refuse("is in use by another call")),
        };
        work(guard.ok_or_else(|| refuse("can be used only during a step of its own run"))?)
    }
}
