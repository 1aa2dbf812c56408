//! Full losses and gradients on all cores, for evaluation and for solving. A timed run never uses them.

use std::ops::Range;

use crate::manifold::Tangent;

/// Joins the results of `of_part` on parts of at most `size` items. The parts and the order of joining
/// depend on the sizes alone, so the result is the same on any number of threads.
pub fn in_parts<T: Send>(
    items: Range<usize>,
    size: usize,
    of_part: &(impl Fn(Range<usize>) -> T + Sync),
    join: fn(T, T) -> T,
) -> T {
    if items.len() <= size {
        return of_part(items);
    }
    let middle = items.start + (items.len() / 2).next_multiple_of(size);
    let half = |items| in_parts(items, size, of_part, join);
    let (first, second) = rayon::join(|| half(items.start..middle), || half(middle..items.end));
    join(first, second)
}

/// The mean loss and gradient over `items`, from `of_part`, which gives those of some of them.
///
/// A part of `size` items should take a tenth of a millisecond or more. This is how a task on
/// samples overrides [`Task::train_gradient`](super::Task::train_gradient).
pub fn mean_gradient<I: Sync>(
    items: &[I],
    size: usize,
    of_part: impl Fn(&[I]) -> (f64, Tangent) + Sync,
) -> (f64, Tangent) {
    /// More parts than cores would only add gradients to sum.
    const MAX_PARTS: usize = 64;
    let weighted = |part: Range<usize>| {
        let (share, (loss, gradient)) =
            (part.len() as f64 / items.len() as f64, of_part(&items[part]));
        (share * loss, gradient * share)
    };
    let size = items.len().div_ceil(MAX_PARTS).next_multiple_of(size).max(1);
    in_parts(0..items.len(), size, &weighted, |a, b| (a.0 + b.0, a.1 + &b.1))
}
