//! Building and rearranging [`Values`] without losing a digit.

use std::ops::Range;

use super::Values;

/// Evaluates `$body` with `$values` bound to the vector, whatever its element type.
macro_rules! each_type {
    ($from:expr, $values:ident => $body:expr) => {
        match $from {
            Values::U8($values) => $body,
            Values::F32($values) => $body,
            Values::F64($values) => $body,
        }
    };
}

fn is_byte(value: f64) -> bool {
    f64::from(value as u8) == value
}

fn is_single(value: f64) -> bool {
    f64::from(value as f32) == value
}

impl Default for Values {
    fn default() -> Self {
        Self::U8(Vec::new())
    }
}

impl Extend<f64> for Values {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl FromIterator<f64> for Values {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let values = values.into_iter();
        let mut all = Self::U8(Vec::with_capacity(values.size_hint().0));
        all.extend(values);
        all
    }
}

impl Values {
    pub(super) fn len(&self) -> usize {
        each_type!(self, values => values.len())
    }

    pub(super) fn size_in_bytes(&self) -> usize {
        each_type!(self, values => size_of_val(&values[..]))
    }

    /// Sets `out[j]` to `adjust(j, value j of the range)`.
    #[inline(always)]
    pub(crate) fn read_with<T>(
        &self,
        range: Range<usize>,
        out: &mut [T],
        adjust: impl Fn(usize, f64) -> T,
    ) {
        #[inline(always)]
        fn widen<S: Copy + Into<f64>, T>(stored: &[S], out: &mut [T], f: impl Fn(usize, f64) -> T) {
            for (j, (out, &value)) in out.iter_mut().zip(stored).enumerate() {
                *out = f(j, value.into());
            }
        }
        each_type!(self, values => widen(&values[range], out, adjust));
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> f64 {
        match self {
            Self::U8(values) => values[index].into(),
            Self::F32(values) => values[index].into(),
            Self::F64(values) => values[index],
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Appends `value`, and widens the type if it must.
    #[inline]
    pub(super) fn push(&mut self, value: f64) {
        match self {
            Self::U8(values) if is_byte(value) => values.push(value as u8),
            Self::F32(values) if is_single(value) => values.push(value as f32),
            Self::F64(values) => values.push(value),
            _ => self.widen_for(value),
        }
    }

    /// Keeps the capacity, so that a caller who reserved it never pays for doubling.
    #[cold]
    fn widen_for(&mut self, value: f64) {
        let capacity = each_type!(&self, values => values.capacity());
        let mut wider = if is_single(value) {
            Self::F32(Vec::with_capacity(capacity))
        } else {
            Self::F64(Vec::with_capacity(capacity))
        };
        wider.extend(self.iter().chain([value]));
        *self = wider;
    }

    /// The same numbers in the narrowest type that holds them.
    pub(super) fn narrowed(self) -> Self {
        let is_narrowest = match &self {
            Self::U8(_) => true,
            Self::F32(values) => !values.iter().all(|&value| is_byte(value.into())),
            Self::F64(values) => !values.iter().all(|&value| is_single(value)),
        };
        if is_narrowest { self } else { self.iter().collect() }
    }

    pub(super) fn into_f64(self) -> Vec<f64> {
        match self {
            Self::F64(values) => values,
            narrow => narrow.iter().collect(),
        }
    }

    /// The index of the first value that is NaN or infinite once multiplied by `scale`.
    pub(super) fn first_not_finite(&self, scale: f64) -> Option<usize> {
        fn find<T: Copy + Into<f64>>(values: &[T], scale: f64) -> Option<usize> {
            values.iter().position(|&value| !(value.into() * scale).is_finite())
        }
        each_type!(self, values => find(values, scale))
    }

    /// The given rows of a matrix that is `width` wide.
    pub(super) fn rows(&self, rows: &[usize], width: usize) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[usize], width: usize) -> Vec<T> {
            rows.iter().map(|row| &values[row * width..][..width]).collect::<Vec<_>>().concat()
        }
        match self {
            Self::U8(values) => Self::U8(pick(values, rows, width)),
            Self::F32(values) => Self::F32(pick(values, rows, width)),
            Self::F64(values) => Self::F64(pick(values, rows, width)),
        }
    }

    /// Rearranges the values as [`gather`] does.
    pub(super) fn gather(&mut self, axes: &[Axis]) {
        each_type!(self, values => gather(values, axes));
    }
}

/// One axis of an array in memory.
#[derive(Debug, Clone, Copy)]
pub(super) struct Axis {
    pub length: usize,
    /// How far apart neighbours along the axis are stored.
    pub stride: usize,
}

/// Puts `items` in the order of `axes`, of which the last then varies fastest.
pub(super) fn gather<T: Clone>(items: &mut Vec<T>, axes: &[Axis]) {
    let axes: Vec<Axis> = axes.iter().copied().filter(|axis| axis.length != 1).collect();
    if items.is_empty() || axes.is_sorted_by(|a, b| a.stride >= b.stride) {
        return;
    }
    let within_row = axes[1..].iter().fold(vec![0], |offsets, axis| {
        let along = |offset| (0..axis.length).map(move |i| offset + i * axis.stride);
        offsets.into_iter().flat_map(along).collect::<Vec<usize>>()
    });
    let mut ordered = Vec::with_capacity(items.len());
    for row in 0..axes[0].length {
        ordered.extend(within_row.iter().map(|at| items[row * axes[0].stride + at].clone()));
    }
    *items = ordered;
}
