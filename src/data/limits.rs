//! How much data rmo takes, checked against a file's header before anything is read.

use super::wording;

/// The most numbers in one array: 2³¹, or 45 times the training images of MNIST.
pub const MAX_VALUES: u64 = 1 << 31;

/// The most bytes in a table or a MATLAB v5 file, which are read whole.
pub const MAX_FILE: u64 = 16 << 30;

/// The most bytes that deflate, the strongest of the usual codecs, packs into one.
pub const MAX_COMPRESSION: u64 = 1032;

/// The number of elements in an array of this shape, if it is within the limit.
pub fn count(shape: &[usize]) -> Result<usize, String> {
    let count = shape.iter().fold(1, |count: u64, &length| count.saturating_mul(length as u64));
    match usize::try_from(count) {
        Ok(fits) if count <= MAX_VALUES => Ok(fits),
        _ => Err(format!(
            "it declares {} values, and the limit is {MAX_VALUES} in one array",
            wording::shape(shape)
        )),
    }
}

/// Checks that an array of `size`-byte elements fits both the limit and the `capacity`, in bytes,
/// that its file could hold. Returns the number of elements.
pub fn check_size(shape: &[usize], size: usize, capacity: u64) -> Result<usize, String> {
    let count = count(shape)?;
    if (count as u64).saturating_mul(size as u64) > capacity {
        return Err(format!(
            "it declares {} values, more than the file holds: the file is cut short, damaged or \
             was never filled",
            wording::shape(shape)
        ));
    }
    reserve(count.saturating_mul(size))?;
    Ok(count)
}

/// Checks that the system would grant `bytes` of memory. No page is touched.
pub fn reserve(bytes: usize) -> Result<(), String> {
    let mut probe = Vec::<u8>::new();
    let granted = probe.try_reserve_exact(bytes);
    // Without this the optimizer removes the allocation, and with it the answer.
    std::hint::black_box(&probe);
    granted.map_err(|_| format!("it needs {} MB, more memory than is available", bytes / 1_000_000))
}

/// Checks the number of nodes that a graph declares against its edges, since every node costs memory.
pub fn check_nodes(nodes: usize, edges: usize) -> Result<(), String> {
    /// How many nodes may lack an edge.
    const MAX_ISOLATED: usize = 1 << 20;
    if nodes > 2 * edges + MAX_ISOLATED {
        return Err(format!(
            "it declares {nodes} nodes for {edges} edges, and at most {MAX_ISOLATED} may have no edge"
        ));
    }
    Ok(())
}
