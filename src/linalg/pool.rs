//! Buffers that are used again, so that a warm step allocates nothing.

use std::cell::RefCell;

use super::Real;

/// The most that one thread keeps of one type. Beyond it, dropped buffers are freed.
const MOST_KEPT_BYTES: usize = 64 << 20;

/// A cache line, and the widest SIMD register.
const ALIGNMENT: usize = 64;

thread_local! {
    pub(super) static DOUBLES: RefCell<Pool<f64>> = const { RefCell::new(Pool::new()) };
    pub(super) static SINGLES: RefCell<Pool<f32>> = const { RefCell::new(Pool::new()) };
}

/// One thread's idle buffers, by size class.
pub struct Pool<T> {
    classes: Vec<Vec<Vec<T>>>,
    bytes: usize,
}

impl<T> Pool<T> {
    const fn new() -> Self {
        Self { classes: Vec::new(), bytes: 0 }
    }
}

/// Frees this thread's idle buffers, so that a run's peak memory owes nothing to earlier runs.
pub fn release_buffers() {
    DOUBLES.set(Pool::new());
    SINGLES.set(Pool::new());
    super::decompose::release_scratch();
}

/// The class of a length, and the length that its buffers hold. There are eight to an octave.
fn size_class(len: usize) -> (usize, usize) {
    let len = len.max(16);
    let shift = len.ilog2() as usize - 3;
    let eighths = len.div_ceil(1 << shift);
    (8 * shift + eighths - 16, eighths << shift)
}

/// Aligned storage that goes back to the pool when dropped.
pub(super) struct Buffer<T: Real> {
    storage: Vec<T>,
    start: usize,
    len: usize,
    /// The address of the pool that it came from.
    home: usize,
}

impl<T: Real> Buffer<T> {
    /// A buffer that holds whatever its last user left.
    pub fn take(len: usize) -> Self {
        let (class, capacity) = size_class(len);
        let home = T::pool().with(|pool| pool.as_ptr().addr());
        let idle = T::pool().with_borrow_mut(|pool| {
            let storage = pool.classes.get_mut(class)?.pop()?;
            pool.bytes -= size_of_val(&storage[..]);
            Some(storage)
        });
        let storage = idle.unwrap_or_else(|| vec![T::ZERO; capacity + ALIGNMENT / size_of::<T>()]);
        let start = storage.as_ptr().addr().wrapping_neg() % ALIGNMENT / size_of::<T>();
        Self { storage, start, len, home }
    }

    #[inline(always)]
    pub fn values(&self) -> &[T] {
        &self.storage[self.start..][..self.len]
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.len]
    }
}

impl<T: Real> Drop for Buffer<T> {
    fn drop(&mut self) {
        let storage = std::mem::take(&mut self.storage);
        let (class, bytes) = (size_class(self.len).0, size_of_val(&storage[..]));
        // The pool is gone while its thread exits, and then the storage is simply freed.
        let _ = T::pool().try_with(|pool| {
            // A buffer from another thread would pile up here while that thread allocates anew.
            let at_home = pool.as_ptr().addr() == self.home;
            let pool = &mut *pool.borrow_mut();
            if at_home && pool.bytes + bytes <= MOST_KEPT_BYTES {
                if pool.classes.len() <= class {
                    pool.classes.resize_with(class + 1, Vec::new);
                }
                pool.classes[class].push(storage);
                pool.bytes += bytes;
            }
        });
    }
}
