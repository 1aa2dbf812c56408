//! The two floating-point types, and scalar functions without branches, so that loops over them
//! vectorize.

use std::cell::RefCell;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub};
use std::thread::LocalKey;

use super::pool::{self, Pool};

/// `f64` or `f32`.
pub trait Real:
    faer::traits::RealField
    + Copy
    + Debug
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + MulAssign
    + 'static
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// A number that is next to nothing, and whose square is still a normal one.
    const TINY: Self;
    /// The nearest value to `value`.
    fn of(value: f64) -> Self;
    /// `self * factor + term`, rounded once.
    fn fma(self, factor: Self, term: Self) -> Self;
    /// The square root.
    fn root(self) -> Self;
    /// The magnitude, with the sign of `sign`.
    fn signed_like(self, sign: Self) -> Self;
    /// The exponential to a few units in the last place. It saturates and never overflows.
    fn fast_exp(self) -> Self;
    #[doc(hidden)]
    fn pool() -> &'static LocalKey<RefCell<Pool<Self>>>;
}

/// Whether `T` is `f32`.
pub(super) fn is_single<T: Real>() -> bool {
    size_of::<T>() < size_of::<f64>()
}

/// 1/k! for k = 0, 1, …
const INVERSE_FACTORIALS: [f64; 14] = {
    let mut terms = [1.0; 14];
    let mut k = 1;
    while k < terms.len() {
        terms[k] = terms[k - 1] / k as f64;
        k += 1;
    }
    terms
};

/// ln 2 less its nearest `f64`.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

macro_rules! real {
    ($float:ident, $bits:ty, $pool:ident, terms: $terms:literal, limit: $limit:literal, tiny: $tiny:literal) => {
        impl Real for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const TINY: Self = $tiny;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn fma(self, factor: Self, term: Self) -> Self {
                self.mul_add(factor, term)
            }

            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn signed_like(self, sign: Self) -> Self {
                self.copysign(sign)
            }

            #[inline(always)]
            fn fast_exp(self) -> Self {
                const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
                // Adding this rounds to an integer, which then stands in the low bits.
                const ROUNDER: $float = ((3 as $bits) << (FRACTION_BITS - 1)) as $float;
                const HIGH: $float = LN_2 as $float;
                const LOW: $float = (LN_2 - HIGH as f64 + LN_2_REST) as $float;
                let x = self.clamp(-$limit, $limit);
                let shifted = x.mul_add(LOG2_E as $float, ROUNDER);
                let twos = shifted - ROUNDER;
                let rest = twos.mul_add(-LOW, twos.mul_add(-HIGH, x));
                let mut series = INVERSE_FACTORIALS[$terms - 1] as $float;
                for k in (0..$terms - 1).rev() {
                    series = series.mul_add(rest, INVERSE_FACTORIALS[k] as $float);
                }
                let power = (shifted.to_bits() << FRACTION_BITS).wrapping_add(Self::ONE.to_bits());
                series * $float::from_bits(power)
            }

            fn pool() -> &'static LocalKey<RefCell<Pool<Self>>> {
                &pool::$pool
            }
        }
    };
}

real!(f64, u64, DOUBLES, terms: 14, limit: 700.0, tiny: 1e-150);
real!(f32, u32, SINGLES, terms: 7, limit: 40.0, tiny: 1e-18);

/// The natural logarithm of a positive normal number, and NaN for any other.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    // Split x into 2^e · m with m in [√½, √2), where the series of atanh converges quickly.
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let e = f64::from_bits(biased | TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
    let m = f64::from_bits(x.to_bits().wrapping_sub(biased << 52).wrapping_add(1f64.to_bits()));
    let s = (m - 1.0) / (m + 1.0);
    let mut series: f64 = 2.0 / 21.0;
    for k in (0..10).rev() {
        series = series.mul_add(s * s, 2.0 / f64::from(2 * k + 1));
    }
    let normal = (f64::MIN_POSITIVE..=f64::MAX).contains(&x);
    if normal { e.mul_add(LN_2, s * series) } else { f64::NAN }
}

/// Folds pairs of entries by `term(sum, a, b)`, in partial sums that fill several SIMD registers.
/// The order of the additions does not depend on the instruction set.
#[inline(always)]
pub fn sum_by<T: Real>(a: &[T], b: &[T], term: impl Fn(T, T, T) -> T) -> T {
    const WIDE: usize = 32;
    const NARROW: usize = 8;
    debug_assert_eq!(a.len(), b.len());
    if a.len() < NARROW {
        return a.iter().zip(b).fold(T::ZERO, |total, (&a, &b)| term(total, a, b));
    }
    let ((a_wide, a), (b_wide, b)) = (a.as_chunks::<WIDE>(), b.as_chunks::<WIDE>());
    let mut wide = [T::ZERO; WIDE];
    for (a, b) in a_wide.iter().zip(b_wide) {
        for lane in 0..WIDE {
            wide[lane] = term(wide[lane], a[lane], b[lane]);
        }
    }
    let mut sums = [T::ZERO; NARROW];
    for lane in 0..NARROW {
        sums[lane] = (wide[lane] + wide[lane + 8]) + (wide[lane + 16] + wide[lane + 24]);
    }
    let ((a_narrow, a), (b_narrow, b)) = (a.as_chunks::<NARROW>(), b.as_chunks::<NARROW>());
    for (a, b) in a_narrow.iter().zip(b_narrow) {
        for lane in 0..NARROW {
            sums[lane] = term(sums[lane], a[lane], b[lane]);
        }
    }
    let mut total = T::ZERO;
    for (&a, &b) in a.iter().zip(b) {
        total = term(total, a, b);
    }
    // Adding the lanes one by one keeps the compiler from narrowing the loops above to pairs.
    for sum in sums {
        total += sum;
    }
    total
}

/// The inner product of two slices. Call it inside `vectorized!`.
#[inline(always)]
pub fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    sum_by(a, b, |sum, a, b| a.fma(b, sum))
}

/// The sum of a slice. Call it inside `vectorized!`.
#[inline(always)]
pub fn sum<T: Real>(terms: &[T]) -> T {
    sum_by(terms, terms, |sum, term, _| sum + term)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_agree_with_the_standard_library() {
        for k in -6900..=6900 {
            let x = f64::from(k) * 0.101;
            assert!((x.fast_exp() / x.exp() - 1.0).abs() < 5e-16, "exp {x}");
            for y in [x.exp(), 1.0 + x * 1e-9] {
                assert!((ln(y) - y.ln()).abs() <= 5e-16 * y.ln().abs(), "ln {y}");
            }
            let single = x as f32 / 20.0;
            assert!((single.fast_exp() / single.exp() - 1.0).abs() < 5e-7, "exp {single}");
        }
    }

    #[test]
    fn bad_arguments_give_nan() {
        assert!([0.0, -1.0, f64::INFINITY, f64::NAN].into_iter().all(|x| ln(x).is_nan()));
        assert!(f64::NAN.fast_exp().is_nan());
    }
}
