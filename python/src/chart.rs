//! The conversion between stored points and tangents, and the arrays that textbooks write.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use rmo::linalg::Blocks;
use rmo::manifold::{Geometry, Manifold, Part, Point, Tangent, joined_shape};

use crate::arrays::{Layout, Slot, is_finite};
use crate::interpreter::InputError;

/// The points whose stored form is remembered: an iterate, a snapshot and a few trials.
const REMEMBERED: usize = 6;
/// How far from the manifold a point may be. Arithmetic in single precision stays within it.
pub const FEASIBLE: f64 = 1e-5;

/// One manifold's points and tangents, as Python sees them.
///
/// Several stored points can stand for one exported point, as the factors of an SPD matrix do.
/// A point that comes back unchanged is recognised by its entries and gets its own stored form
/// again. That saves a factorization, and keeps a run equal to the same run in Rust.
pub struct Chart {
    pub points: Layout,
    pub tangents: Layout,
    /// Whether points and tangents are stored just as they are written, which spares all conversion.
    is_verbatim: bool,
    recent: Mutex<VecDeque<Pair>>,
}

struct Pair {
    exported: Blocks,
    stored: Point,
}

impl Chart {
    pub fn new(manifold: &dyn Manifold, points: Vec<Slot>, tangents: Vec<Slot>) -> Self {
        use Geometry::{Euclidean, Grassmann, Rotations, Stiefel};
        let parts = manifold.parts();
        let is_embedded =
            |part: &Part| matches!(part.geometry, Euclidean | Grassmann | Rotations | Stiefel);
        Self {
            is_verbatim: parts.iter().all(is_embedded) && joined_shape(&parts) == manifold.shape(),
            points: Layout::new(points, joined_shape(&parts)),
            tangents: Layout::new(tangents, manifold.tangent_shape()),
            recent: Mutex::default(),
        }
    }

    /// The chart with the usual shapes of arrays.
    pub fn of(manifold: &dyn Manifold) -> Self {
        // Exported tangents are shaped like exported points, however the two are stored.
        let slots = Vec::from_iter(manifold.parts().iter().map(Slot::of));
        Self::new(manifold, slots.clone(), slots)
    }

    /// The same shapes, with nothing remembered.
    pub fn fresh(&self) -> Self {
        Self {
            points: self.points.clone(),
            tangents: self.tangents.clone(),
            is_verbatim: self.is_verbatim,
            recent: Mutex::default(),
        }
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<Pair>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One side of the pair that `matches`, which becomes the last to be forgotten.
    fn recall(
        &self,
        matches: impl Fn(&Pair) -> bool,
        side: fn(&Pair) -> &Blocks,
    ) -> Option<Blocks> {
        let mut recent = self.recent();
        let index = recent.iter().position(matches)?;
        let pair = recent.remove(index)?;
        recent.push_front(pair);
        Some(side(&recent[0]).clone())
    }

    fn remember(&self, exported: Blocks, stored: &Point) {
        let mut recent = self.recent();
        recent.truncate(REMEMBERED - 1);
        recent.push_front(Pair { exported, stored: stored.clone() });
    }

    pub fn export<'a>(&self, manifold: &dyn Manifold, point: &'a Point) -> Cow<'a, Blocks> {
        if self.is_verbatim {
            Cow::Borrowed(point)
        } else {
            Cow::Owned(self.converted(manifold, point))
        }
    }

    fn converted(&self, manifold: &dyn Manifold, point: &Point) -> Blocks {
        self.recall(|pair| pair.stored == *point, |pair| &pair.exported).unwrap_or_else(|| {
            let exported = manifold.export(point);
            if !is_same(&exported, point) && is_finite(point) {
                self.remember(exported.clone(), point);
            }
            exported
        })
    }

    pub fn write_point<'py>(
        &self,
        py: Python<'py>,
        manifold: &dyn Manifold,
        point: &Point,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.points.write(py, &self.export(manifold, point))
    }

    pub fn read_point(
        &self,
        manifold: &dyn Manifold,
        value: &Bound<'_, PyAny>,
        what: &str,
    ) -> PyResult<Point> {
        let exported = self.points.read(value, what)?;
        if self.is_verbatim {
            return Ok(exported);
        }
        if let Some(stored) = self.recall(|pair| pair.exported == exported, |pair| &pair.stored) {
            return Ok(stored);
        }
        let stored = manifold.import(exported.clone());
        if is_same(&stored, &exported) || !is_finite(&exported) {
            return Ok(stored);
        }
        let lost = (manifold.export(&stored) - &exported).norm();
        if lost.is_nan() || lost > FEASIBLE * exported.norm() {
            let hint = match manifold.parts().iter().any(|part| part.geometry == Geometry::Spd) {
                true => ": it is not symmetric positive definite",
                false => "",
            };
            return Err(InputError::new_err(format!("{what} is off the manifold{hint}")));
        }
        self.remember(exported, &stored);
        Ok(stored)
    }

    pub fn write_tangent<'py>(
        &self,
        py: Python<'py>,
        manifold: &dyn Manifold,
        point: &Point,
        tangent: &Tangent,
    ) -> PyResult<Bound<'py, PyAny>> {
        match self.is_verbatim {
            true => self.tangents.write(py, tangent),
            false => self.tangents.write(py, &manifold.export_tangent(point, tangent)),
        }
    }

    pub fn read_tangent(
        &self,
        manifold: &dyn Manifold,
        point: &Point,
        value: &Bound<'_, PyAny>,
    ) -> PyResult<Tangent> {
        Ok(manifold.import_tangent(point, self.tangents.read(value, "the tangent")?))
    }
}

/// Whether two values have the same entries. It is quick if they do, as well as if they do not.
fn is_same(a: &Blocks, b: &Blocks) -> bool {
    /// Entries that are compared without a branch, so in SIMD.
    const CHUNK: usize = 64;
    let agree = |(a, b): (&[f64], &[f64])| a.iter().zip(b).fold(true, |all, (a, b)| all & (a == b));
    a.len() == b.len() && a.chunks(CHUNK).zip(b.chunks(CHUNK)).all(agree)
}
