//! Decides whether an array's samples run along its first axis or its last.

use super::choose::Choice;
use super::stored::{Order, Stored};
use super::{SampleAxis, spd, wording};
use crate::Result;

impl SampleAxis {
    /// The index of this axis in `x`.
    pub(super) fn index(self, x: &Stored) -> usize {
        match self {
            Self::First => 0,
            Self::Last => x.shape.len() - 1,
        }
    }

    /// The shape of one sample of `x`, less any axes of length 1.
    pub(super) fn sample(self, x: &Stored) -> Vec<usize> {
        let others = x.shape.iter().enumerate().filter(|&(axis, _)| axis != self.index(x));
        others.map(|(_, &length)| length).filter(|&length| length != 1).collect()
    }
}

/// The axes along which `x` has as many samples as it has labels.
fn by_labels(Choice { x, y, .. }: &Choice, axes: &[SampleAxis]) -> Result<Vec<SampleAxis>> {
    let Some(y) = y else { return Ok(axes.into()) };
    // A one-hot matrix has more samples than classes, as a rule.
    let mut counts = y.long_axes();
    counts.sort_unstable_by(|a, b| b.cmp(a));
    counts.extend(counts.is_empty().then_some(1));
    let with_count = |count: &usize| {
        let fitting: Vec<_> =
            axes.iter().copied().filter(|a| x.shape[a.index(x)] == *count).collect();
        (!fitting.is_empty()).then_some(fitting)
    };
    counts.iter().find_map(with_count).ok_or_else(|| {
        let (labels, samples) = (counts[0], x.shape[axes[0].index(x)]);
        y.error(format!("{labels} labels for the {samples} samples of {x}"))
    })
}

/// The sample axis of the training array, given the test array if there is one.
pub fn of_train(
    train: &Choice,
    test: Option<&Choice>,
    flag: Option<SampleAxis>,
) -> Result<SampleAxis> {
    use SampleAxis::{First, Last};
    let x = &train.x;
    let mut axes = by_labels(train, &flag.map_or(vec![First, Last], |axis| vec![axis]))?;
    let is_shared = |axis: &SampleAxis| test.is_some_and(|t| axis.sample(&t.x) == axis.sample(x));
    if axes.iter().any(is_shared) {
        axes.retain(is_shared);
    }
    if let [only] = axes[..] {
        return Ok(only);
    }
    for axis in axes {
        let side = match axis.sample(x)[..] {
            [rows, columns] if rows == columns => rows,
            _ => continue,
        };
        if spd::is_symmetric_stack(&x.numbers_along(axis.index(x))?, side) {
            return Ok(axis);
        }
    }
    // Samples come first unless the shape, or MATLAB's habit of columns, suggests otherwise.
    let is_from_matlab = x.order == Order::ColumnMajor;
    let is_doubtful = match x.shape[..] {
        _ if x.samples_first => false,
        _ if train.y.is_some() => true,
        [rows, columns] => is_from_matlab && rows <= columns,
        [first, second, third, ..] => second != third && (first == second || is_from_matlab),
        _ => false,
    };
    if !is_doubtful {
        return Ok(First);
    }
    let [first, last] = [First, Last].map(|axis| {
        format!("{} samples of {}", x.shape[axis.index(x)], wording::shape(&axis.sample(x)))
    });
    Err(x.error(format!(
        "it may hold {first} along its first axis or {last} along its last. Pass --sample-axis \
         first or --sample-axis last"
    )))
}

/// The sample axis of the test array: that of the training array unless only the other fits.
pub fn of_test(test: &Choice, train: &Stored, train_axis: SampleAxis) -> Result<SampleAxis> {
    let sample = train_axis.sample(train);
    let width = |shape: &[usize]| shape.iter().product::<usize>();
    let fits = |axis: &SampleAxis| {
        let found = axis.sample(&test.x);
        found == sample || (found.len() != sample.len() && width(&found) == width(&sample))
    };
    let axes: Vec<_> =
        [train_axis, SampleAxis::First, SampleAxis::Last].into_iter().filter(fits).collect();
    if axes.is_empty() {
        let (found, wanted) =
            (wording::shape(&train_axis.sample(&test.x)), wording::shape(&sample));
        return Err(test
            .x
            .error(format!("its samples have size {found}, but those of {train} have {wanted}")));
    }
    Ok(by_labels(test, &axes)?[0])
}
