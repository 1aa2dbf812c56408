//! Peak heap use, from an allocator that counts.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static HAS_MISSED: AtomicBool = AtomicBool::new(false);

/// The system's allocator, counted. Without it as the `#[global_allocator]`, memory is not reported.
pub struct CountingAllocator;

impl CountingAllocator {
    /// Says that the run in progress takes memory from elsewhere too, so that none is reported.
    pub fn miss() {
        HAS_MISSED.store(true, Relaxed);
    }
}

fn count(allocation: *mut u8, added: usize, removed: usize) -> *mut u8 {
    if !allocation.is_null() {
        let change = added.wrapping_sub(removed);
        let in_use = IN_USE.fetch_add(change, Relaxed).wrapping_add(change);
        if in_use > PEAK.load(Relaxed) {
            PEAK.fetch_max(in_use, Relaxed);
        }
    }
    allocation
}

// SAFETY: every call goes to `System` with its arguments unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(unsafe { System.alloc(layout) }, layout.size(), 0)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(unsafe { System.alloc_zeroed(layout) }, layout.size(), 0)
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(unsafe { System.realloc(old, layout, new_size) }, new_size, layout.size())
    }

    unsafe fn dealloc(&self, allocation: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(allocation, layout) }
    }
}

/// Measures the heap's growth from the moment that it is made. Only one can be in use at a time.
pub(crate) struct Gauge(usize);

impl Gauge {
    /// Starts a measurement, in which buffers left by earlier work do not count as free.
    pub fn start() -> Self {
        crate::linalg::release_buffers();
        let in_use = IN_USE.load(Relaxed);
        PEAK.store(in_use, Relaxed);
        HAS_MISSED.store(false, Relaxed);
        Self(in_use)
    }

    /// The most that the heap has grown, if allocations are counted.
    pub fn peak(&self) -> Option<u64> {
        (self.0 > 0 && !HAS_MISSED.load(Relaxed))
            .then(|| PEAK.load(Relaxed).saturating_sub(self.0) as u64)
    }
}
