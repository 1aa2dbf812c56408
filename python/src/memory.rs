//! NumPy's arrays on the allocator that rmo counts, so that they are part of a run's memory.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyCapsule;

/// Room before each array for its size, which NumPy does not pass to `realloc`. It is also the
/// alignment that `malloc` gives.
const HEADER: usize = 16;

/// NumPy's `PyDataMem_Handler`, version 1.
#[repr(C)]
struct Handler {
    name: [u8; 127],
    version: u8,
    context: usize,
    malloc: unsafe extern "C" fn(*mut c_void, usize) -> *mut u8,
    calloc: unsafe extern "C" fn(*mut c_void, usize, usize) -> *mut u8,
    realloc: unsafe extern "C" fn(*mut c_void, *mut u8, usize) -> *mut u8,
    free: unsafe extern "C" fn(*mut c_void, *mut u8, usize),
}

static HANDLER: Handler = {
    let mut name = [0; 127];
    (name[0], name[1], name[2]) = (b'r', b'm', b'o');
    Handler { name, version: 1, context: 0, malloc, calloc, realloc, free }
};

/// Memory for `size` bytes from `allocate`, after a header that holds the size of the whole.
unsafe fn with_header(size: usize, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    let Ok(layout) = Layout::from_size_align(size.saturating_add(HEADER), HEADER) else {
        return null_mut();
    };
    let start = allocate(layout);
    if start.is_null() {
        return start;
    }
    // SAFETY: the allocation is aligned, and no shorter than the header.
    unsafe {
        start.cast::<usize>().write(layout.size());
        start.add(HEADER)
    }
}

/// The allocation around memory from [`with_header`].
unsafe fn allocation(data: *mut u8) -> (*mut u8, Layout) {
    unsafe {
        let start = data.sub(HEADER);
        (start, Layout::from_size_align_unchecked(start.cast::<usize>().read(), HEADER))
    }
}

unsafe extern "C" fn malloc(_: *mut c_void, size: usize) -> *mut u8 {
    unsafe { with_header(size, |layout| alloc::alloc(layout)) }
}

unsafe extern "C" fn calloc(_: *mut c_void, count: usize, size: usize) -> *mut u8 {
    unsafe { with_header(count.saturating_mul(size), |layout| alloc::alloc_zeroed(layout)) }
}

unsafe extern "C" fn realloc(context: *mut c_void, data: *mut u8, size: usize) -> *mut u8 {
    if data.is_null() {
        return unsafe { malloc(context, size) };
    }
    unsafe {
        let (start, old) = allocation(data);
        with_header(size, |new| alloc::realloc(start, old, new.size()))
    }
}

unsafe extern "C" fn free(_: *mut c_void, data: *mut u8, _: usize) {
    if !data.is_null() {
        unsafe {
            let (start, layout) = allocation(data);
            alloc::dealloc(start, layout);
        }
    }
}

/// Counts the arrays that this thread makes from now on.
#[pyfunction]
pub fn count_arrays(py: Python<'_>) -> PyResult<()> {
    /// The place of `PyDataMem_SetHandler` in NumPy's C API, which the `numpy` crate leaves out.
    const SET_HANDLER: usize = 304;
    type SetHandler = unsafe extern "C" fn(*mut pyo3::ffi::PyObject) -> *mut pyo3::ffi::PyObject;
    static CAPSULE: PyOnceLock<Py<PyCapsule>> = PyOnceLock::new();
    let api = numpy::get_array_module(py)?.getattr("_ARRAY_API")?.cast_into::<PyCapsule>()?;
    let table = api.pointer_checked(None)?.cast::<SetHandler>();
    // SAFETY: the handler is static and only read, and the table has this entry since NumPy 1.22.
    unsafe {
        let capsule = CAPSULE.get_or_try_init(py, || {
            PyCapsule::new_with_pointer(py, NonNull::from(&HANDLER).cast(), c"mem_handler")
                .map(Bound::unbind)
        })?;
        Bound::from_owned_ptr_or_err(py, table.add(SET_HANDLER).read()(capsule.as_ptr()))?;
    }
    Ok(())
}
