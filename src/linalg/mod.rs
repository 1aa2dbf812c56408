//! Matrix functions on faer, and kernels that work on many small matrices at once.
//!
//! Everything is a [`Blocks`]: a stack of equally shaped matrices. Functions return new values,
//! and still allocate nothing once warm, because dropped buffers are used again.

/// Compiles its body for each instruction set, and runs the best one that this CPU has.
macro_rules! vectorized {
    ($($body:tt)*) => {
        $crate::linalg::dispatch(#[inline(always)] || { $($body)* })
    };
}
pub(crate) use vectorized;

/// The bound makes the closure a plain `FnOnce`. Any other kind is called through a shim, which is
/// not inlined and so not vectorized.
#[inline(always)]
pub(crate) fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

mod blocks;
mod decompose;
mod functions;
mod lanes;
mod logarithm;
mod pool;
mod precision;
mod product;
mod real;
mod root;
mod spectral;
mod transpose;

pub(crate) use blocks::with_short_length;
pub use blocks::{Blocks, Shape};
pub use decompose::{Eigen, cholesky, inverse, inverse_and_log_determinant, solve};
pub(crate) use decompose::{cholesky_adjoint, inverse_transposed, times_cholesky};
pub use functions::{exp, inverse_sqrt, polar};
pub(crate) use functions::{exp_adjoint, inverse_sqrt_adjoint, polar_adjoint};
pub(crate) use pool::release_buffers;
pub use precision::Precision;
pub(crate) use precision::in_precision;
pub(crate) use product::upper_product;
pub use product::{Operand, add_product, product, symmetric_product};
pub use real::Real;
pub(crate) use real::{dot, ln, sum};
pub(crate) use root::root;
pub use spectral::{Function, Solver, Spectra};

/// The random number generator. Its stream is the same on every machine.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// The generator for one use of a seed. Different `purpose`s give independent streams.
pub fn rng(seed: u64, purpose: &str) -> Rng {
    rand::SeedableRng::seed_from_u64(xxhash_rust::xxh3::xxh3_64_with_seed(purpose.as_bytes(), seed))
}
