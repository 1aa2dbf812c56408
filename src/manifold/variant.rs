//! The metrics and retractions that users can choose.

use std::sync::Arc;

use super::Manifold;
use super::retraction::Retraction;

/// A metric or a retraction to ask of [`Manifold::variant`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Variant {
    /// The metric tr M⁻¹PM⁻¹P, which is SPD's default.
    AffineInvariant,
    /// The metric on SPD whose distance is the 2-Wasserstein one between Gaussians.
    BuresWasserstein,
    /// The Frobenius metric of log M on SPD.
    LogEuclidean,
    /// The polar factor of M + P, which is the default for orthonormal columns.
    Polar,
    /// The Q factor of M + P.
    Qr,
    /// The Cayley transform.
    Cayley,
    /// The exponential map, which is SPD's default.
    Exp,
    /// M + P + ½PM⁻¹P, on affine-invariant SPD.
    SecondOrder,
}

impl Variant {
    /// The values of `--geometry`.
    pub const GEOMETRIES: [(&str, Self); 3] = [
        ("affine-invariant", Self::AffineInvariant),
        ("bures-wasserstein", Self::BuresWasserstein),
        ("log-euclidean", Self::LogEuclidean),
    ];

    /// The values of `--retraction`.
    pub const RETRACTIONS: [(&str, Self); 5] = [
        ("polar", Self::Polar),
        ("qr", Self::Qr),
        ("cayley", Self::Cayley),
        ("exp", Self::Exp),
        ("second-order", Self::SecondOrder),
    ];

    /// This variant of a manifold whose stored blocks have orthonormal columns.
    pub(super) fn of_orthonormal(self, base: impl Manifold + 'static) -> Option<Arc<dyn Manifold>> {
        match self {
            Self::Polar => Some(Arc::new(base)),
            // A single column has the same Q factor and polar factor.
            Self::Qr if base.shape().cols == 1 => Some(Arc::new(base)),
            Self::Qr => Some(Retraction::Qr.on(base)),
            Self::Cayley => Some(Retraction::Cayley.on(base)),
            _ => None,
        }
    }
}
