//! The working precision: that in which a step's large products are formed.
//!
//! Points, tangents and losses are always held in `f64`. A kernel that gains from `f32` is generic
//! over [`Real`](super::Real), and its caller picks the type by [`Precision::working`].

use std::cell::Cell;

use super::Shape;

/// A floating-point type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Precision {
    /// Double precision.
    #[default]
    F64,
    /// Single precision.
    F32,
}

thread_local! {
    static WORKING: Cell<Precision> = const { Cell::new(Precision::F64) };
}

/// Evaluates `$body` with `$real` as the type of a [`Precision`].
macro_rules! in_precision {
    ($precision:expr, $real:ident => $body:expr) => {
        match $precision {
            $crate::linalg::Precision::F64 => {
                type $real = f64;
                $body
            }
            $crate::linalg::Precision::F32 => {
                type $real = f32;
                $body
            }
        }
    };
}
pub(crate) use in_precision;

impl Precision {
    /// This thread's working precision. It is `F64` except within [`Self::apply`].
    pub fn working() -> Self {
        WORKING.get()
    }

    /// The same for products of a point's blocks, if they are large enough to repay conversion.
    pub(crate) fn working_for(shape: Shape) -> Self {
        const MIN_COLUMNS: usize = 8;
        const MIN_AREA: usize = 1024;
        let is_large = shape.cols >= MIN_COLUMNS && shape.area() >= MIN_AREA;
        if is_large { Self::working() } else { Self::F64 }
    }

    /// Does `work` with this as the working precision.
    pub fn apply<R>(self, work: impl FnOnce() -> R) -> R {
        /// Puts the outer precision back, also after a panic.
        struct Restore(Precision);

        impl Drop for Restore {
            fn drop(&mut self) {
                WORKING.set(self.0);
            }
        }

        let _outer = Restore(WORKING.replace(self));
        work()
    }

    /// The distance from 1 to the next number.
    pub fn epsilon(self) -> f64 {
        match self {
            Self::F64 => f64::EPSILON,
            Self::F32 => f32::EPSILON.into(),
        }
    }
}
