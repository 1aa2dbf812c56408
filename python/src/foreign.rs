//! A manifold that is written in Python, as one of rmo's.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rand::RngExt;
use rmo::linalg::{Blocks, Rng, Shape};
use rmo::manifold::{Differentiable, Geometry, Manifold, Part, Point, Tangent, joined_shape};

use crate::arrays::{Layout, Slot, is_finite};
use crate::interpreter::callback;

/// Calls an `rmo._coordinates.Coordinates`, whose tangents are in orthonormal coordinates.
pub struct Foreign {
    coordinates: Py<PyAny>,
    pub points: Layout,
    pub tangents: Layout,
    has_nearest: bool,
    has_adjoints: bool,
}

fn parts(slots: &[Slot]) -> Vec<Part> {
    let part = |(index, slot): (usize, &Slot)| {
        let name = if slots.len() > 1 { index.to_string() } else { String::new() };
        Part { is_complex: slot.is_complex, ..Part::new(&name, slot.stored(), Geometry::Other) }
    };
    slots.iter().enumerate().map(part).collect()
}

impl Foreign {
    pub fn new(coordinates: &Bound<'_, PyAny>) -> PyResult<Self> {
        let layout = |name| {
            let slots: Vec<Slot> = coordinates.getattr(name)?.extract()?;
            let shape = joined_shape(&parts(&slots));
            PyResult::Ok(Layout::new(slots, shape))
        };
        Ok(Self {
            points: layout("point_slots")?,
            tangents: layout("tangent_slots")?,
            has_nearest: coordinates.getattr("has_nearest")?.extract()?,
            has_adjoints: coordinates.getattr("has_adjoints")?.extract()?,
            coordinates: coordinates.clone().unbind(),
        })
    }

    /// Calls a method with some points, and then a tangent if there is one. Python is spared values
    /// that are not finite, on which its libraries raise where rmo expects NaN.
    fn call<T>(
        &self,
        method: &str,
        (points, tangent): (&[&Blocks], Option<&Tangent>),
        read: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>,
    ) -> Option<T> {
        points.iter().copied().chain(tangent).all(is_finite).then(|| {
            callback(|py| {
                let points = points.iter().map(|point| self.points.write(py, point));
                let arguments =
                    points.chain(tangent.map(|tangent| self.tangents.write(py, tangent)));
                let arguments = PyTuple::new(py, arguments.collect::<PyResult<Vec<_>>>()?)?;
                read(&self.coordinates.bind(py).call_method1(method, arguments)?)
            })
        })
    }

    fn array(
        &self,
        layout: &Layout,
        method: &str,
        arguments: (&[&Blocks], Option<&Tangent>),
    ) -> Blocks {
        let read = |value: &Bound<'_, PyAny>| {
            layout.read(value, &format!("the result of the manifold's `{method}`"))
        };
        self.call(method, arguments, read)
            .unwrap_or_else(|| Blocks::filled(layout.shape(), f64::NAN))
    }

    fn number(&self, method: &str, points: &[&Point]) -> f64 {
        self.call(method, (points, None), |value| value.extract()).unwrap_or(f64::NAN)
    }
}

impl Manifold for Foreign {
    fn geometry(&self) -> Geometry {
        Geometry::Other
    }

    fn shape(&self) -> Shape {
        self.points.shape()
    }

    fn tangent_shape(&self) -> Shape {
        self.tangents.shape()
    }

    fn parts(&self) -> Vec<Part> {
        parts(&self.points.slots)
    }

    fn tangent_parts(&self) -> Vec<Part> {
        parts(&self.tangents.slots)
    }

    fn has_nearest(&self) -> bool {
        self.has_nearest
    }

    fn nearest(&self, ambient: Blocks) -> Point {
        self.array(&self.points, "nearest", (&[&ambient], None))
    }

    fn random(&self, rng: &mut Rng) -> Point {
        let seed: u32 = rng.random();
        callback(|py| {
            let point = self.coordinates.bind(py).call_method1("random_point", (seed,))?;
            self.points.read(&point, "the result of the manifold's `random_point`")
        })
    }

    fn project(&self, point: &Point, ambient: Blocks) -> Tangent {
        self.array(&self.tangents, "projection", (&[point], Some(&ambient)))
    }

    fn gradient(&self, point: &Point, euclidean: Blocks) -> Tangent {
        self.array(&self.tangents, "euclidean_to_riemannian_gradient", (&[point, &euclidean], None))
    }

    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        self.array(&self.points, "retraction", (&[point], Some(&(tangent.clone() * scale))))
    }

    fn transport(&self, from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        self.array(&self.tangents, "transport", (&[from, to], Some(&tangent)))
    }

    fn distance(&self, a: &Point, b: &Point) -> f64 {
        self.number("dist", &[a, b])
    }

    fn infeasibility(&self, point: &Point) -> f64 {
        self.number("infeasibility", &[point])
    }

    fn export_tangent(&self, point: &Point, tangent: &Tangent) -> Blocks {
        self.array(&self.tangents, "from_orthonormal", (&[point], Some(tangent)))
    }

    fn import_tangent(&self, point: &Point, exported: Blocks) -> Tangent {
        self.array(&self.tangents, "to_orthonormal", (&[point], Some(&exported)))
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        self.has_adjoints.then_some(self)
    }
}

/// The adjoints to first order in the step: they leave out the curvature. They only steer the
/// training of a learned optimizer, whose steps and losses are exact.
impl Differentiable for Foreign {
    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        let point = self.nearest(ambient.clone());
        self.array(&self.points, "tangential", (&[&point, cotangent], None))
    }

    fn gradient_adjoint(&self, point: &Point, _: &Blocks, cotangent: &Blocks) -> [Blocks; 2] {
        let velocity = self.array(&self.points, "velocity", (&[point], Some(cotangent)));
        [Blocks::zeros(point.shape()), velocity]
    }

    fn retract_adjoint(&self, point: &Point, step: &Tangent, cotangent: &Blocks) -> [Blocks; 2] {
        let end = self.retract(point, 1.0, step);
        let along = self.array(&self.points, "tangential", (&[&end, cotangent], None));
        [along.clone(), self.gradient(point, along)]
    }
}
