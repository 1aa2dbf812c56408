//! One of rmo's manifolds as a Python object, with Pymanopt's names for its methods.

use std::hash::{BuildHasher, RandomState};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rmo::linalg::{Blocks, Rng, rng};
use rmo::manifold::{Manifold, Part, Point, Tangent};

use crate::arrays::is_finite;
use crate::catalog::Spec;
use crate::chart::Chart;
use crate::interpreter::shielded;
use crate::loan::Loan;

type Value<'py> = Bound<'py, PyAny>;

/// A manifold whose operations run in Rust. Points and tangents are arrays as textbooks write them.
#[pyclass(module = "rmo._core", frozen, subclass)]
pub struct Geometry {
    owned: Option<Arc<dyn Manifold>>,
    /// A built-in task's manifold, during the calls of one run.
    lent: Loan<dyn Manifold>,
    pub chart: Chart,
    parts: Vec<Part>,
    /// The manifold as the task's author gave it, if the task is written in Python.
    #[pyo3(get)]
    original: Option<Py<Geometry>>,
    notes: Mutex<Notes>,
}

/// What a run needs to know of the calls that its optimizer made.
pub struct Notes {
    pub rng: Rng,
    /// Whether rmo itself turned finite values into others, which is divergence and no mistake.
    pub overflowed: bool,
    /// The tangent and the end of the latest retraction, if this is `Some` to begin with.
    pub retraction: Option<Option<(Tangent, Point)>>,
}

impl Geometry {
    fn with(manifold: &dyn Manifold, chart: Chart, seed: u64) -> Self {
        let notes = Notes { rng: rng(seed, "manifold"), overflowed: false, retraction: None };
        let (parts, notes) = (manifold.parts(), Mutex::new(notes));
        Self { owned: None, lent: Loan::new(), chart, parts, original: None, notes }
    }

    /// The manifold of one run.
    pub fn for_run(manifold: &dyn Manifold, original: Option<Py<Self>>, seed: u64) -> Self {
        let given = original.as_ref().map(Py::get);
        let chart = given.map_or_else(|| Chart::of(manifold), |given| given.chart.fresh());
        let owned = given.and_then(|given| given.owned.clone());
        Self { owned, original, ..Self::with(manifold, chart, seed) }
    }

    /// The manifold itself, unless it belongs to a built-in task.
    pub fn shared(&self) -> PyResult<Arc<dyn Manifold>> {
        let cause = "the manifold of a built-in task cannot be used outside its runs";
        self.owned.clone().ok_or_else(|| crate::interpreter::InputError::new_err(cause))
    }

    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets Python use a run's manifold while `work` runs.
    pub fn lend<R>(&self, py: Python<'_>, manifold: &dyn Manifold, work: impl FnOnce() -> R) -> R {
        // SAFETY: the reference outlives the loan, through which it is only read.
        unsafe {
            let pointer: NonNull<dyn Manifold> = std::mem::transmute(NonNull::from(manifold));
            self.lent.lend(py, pointer, work)
        }
    }

    fn on<R>(&self, work: impl FnOnce(&dyn Manifold, &Chart) -> PyResult<R>) -> PyResult<R> {
        let work = |manifold: &dyn Manifold| shielded(|| work(manifold, &self.chart))?;
        match &self.owned {
            Some(manifold) => work(&**manifold),
            // SAFETY: a lent pointer is valid for this call.
            None => self.lent.with("manifold", |pointer| work(unsafe { pointer.as_ref() })),
        }
    }

    /// The same at a point.
    fn at<R>(
        &self,
        point: &Value,
        work: impl FnOnce(&dyn Manifold, &Chart, &Point) -> PyResult<R>,
    ) -> PyResult<R> {
        self.on(|manifold, chart| {
            work(manifold, chart, &chart.read_point(manifold, point, "the point")?)
        })
    }

    /// The tangent that `make` gives at a point.
    fn tangent<'py>(
        &self,
        point: &Value<'py>,
        make: impl FnOnce(&dyn Manifold, &Chart, &Point) -> PyResult<Tangent>,
    ) -> PyResult<Value<'py>> {
        let py = point.py();
        self.at(point, |manifold, chart, point| {
            chart.write_tangent(py, manifold, point, &make(manifold, chart, point)?)
        })
    }

    fn generator(&self, seed: Option<u64>) -> Rng {
        rng(seed.unwrap_or_else(|| rand::RngExt::random(&mut self.notes().rng)), "manifold")
    }
}

#[pymethods]
impl Geometry {
    #[new]
    fn new(spec: Spec) -> PyResult<Self> {
        let (manifold, chart) = shielded(|| spec.build())??;
        let seed = RandomState::new().hash_one(());
        Ok(Self { owned: Some(manifold.clone()), ..Self::with(&*manifold, chart, seed) })
    }

    /// The geometry of each array of a point, such as "stiefel", "grassmann", "spd" or "ball".
    #[getter]
    fn kinds<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(
            py,
            self.parts.iter().map(|part| format!("{:?}", part.geometry).to_lowercase()),
        )
    }

    /// The name of each array of a point.
    #[getter]
    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.parts.iter().map(|part| &part.name))
    }

    /// The shape of each array of a point.
    #[getter]
    fn shapes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let shapes = self.chart.points.slots.iter().map(|slot| PyTuple::new(py, &slot.shape));
        PyTuple::new(py, shapes.collect::<PyResult<Vec<_>>>()?)
    }

    /// The Riemannian inner product of two tangents at a point.
    fn inner_product(
        &self,
        point: &Value,
        tangent_vector_a: &Value,
        tangent_vector_b: &Value,
    ) -> PyResult<f64> {
        self.at(point, |manifold, chart, point| {
            let read = |value| chart.read_tangent(manifold, point, value);
            Ok(read(tangent_vector_a)?.dot(&read(tangent_vector_b)?))
        })
    }

    /// The Riemannian norm of a tangent at a point.
    fn norm(&self, point: &Value, tangent_vector: &Value) -> PyResult<f64> {
        self.at(point, |manifold, chart, point| {
            Ok(chart.read_tangent(manifold, point, tangent_vector)?.norm())
        })
    }

    /// The tangent at a point that is nearest to any array of a tangent's shape.
    fn projection<'py>(&self, point: &Value<'py>, vector: &Value) -> PyResult<Value<'py>> {
        self.tangent(point, |manifold, chart, point| {
            Ok(manifold.project(point, chart.read_tangent(manifold, point, vector)?))
        })
    }

    /// The point that is reached from a point along a tangent.
    fn retraction<'py>(&self, point: &Value<'py>, tangent_vector: &Value) -> PyResult<Value<'py>> {
        let py = point.py();
        self.at(point, |manifold, chart, point| {
            let tangent = chart.read_tangent(manifold, point, tangent_vector)?;
            let end = manifold.retract(point, 1.0, &tangent);
            let exported = chart.export(manifold, &end);
            let array = chart.points.write(py, &exported);
            let mut notes = self.notes();
            notes.overflowed |= !is_finite(&exported) && point.is_finite() && tangent.is_finite();
            if let Some(latest) = &mut notes.retraction {
                *latest = Some((tangent, end));
            }
            array
        })
    }

    /// Moves a tangent at the first point to the tangent space at the second.
    fn transport<'py>(
        &self,
        point_a: &Value,
        point_b: &Value<'py>,
        tangent_vector_a: &Value,
    ) -> PyResult<Value<'py>> {
        self.tangent(point_b, |manifold, chart, to| {
            let from = chart.read_point(manifold, point_a, "the point")?;
            Ok(manifold.transport(
                &from,
                to,
                chart.read_tangent(manifold, &from, tangent_vector_a)?,
            ))
        })
    }

    /// The geodesic distance of two points, or the chordal one where that has no cheap formula.
    fn dist(&self, point_a: &Value, point_b: &Value) -> PyResult<f64> {
        self.at(point_a, |manifold, chart, a| {
            Ok(manifold.distance(a, &chart.read_point(manifold, point_b, "the point")?))
        })
    }

    /// The Riemannian gradient of a function that has this Euclidean gradient.
    fn euclidean_to_riemannian_gradient<'py>(
        &self,
        point: &Value<'py>,
        euclidean_gradient: &Value,
    ) -> PyResult<Value<'py>> {
        self.tangent(point, |manifold, chart, point| {
            let euclidean = chart.points.read(euclidean_gradient, "the Euclidean gradient")?;
            Ok(manifold.gradient(point, manifold.pull_back(point, euclidean)))
        })
    }

    /// The tangent of length 0.
    fn zero_vector<'py>(&self, point: &Value<'py>) -> PyResult<Value<'py>> {
        self.chart.tangents.write(point.py(), &Blocks::zeros(self.chart.tangents.shape()))
    }

    /// A random point. Within a run it follows from the run's seed.
    #[pyo3(signature = (seed=None))]
    fn random_point<'py>(&self, py: Python<'py>, seed: Option<u64>) -> PyResult<Value<'py>> {
        self.on(|manifold, chart| {
            chart.write_point(py, manifold, &manifold.random(&mut self.generator(seed)))
        })
    }

    /// A random tangent of length 1. Within a run it follows from the run's seed.
    #[pyo3(signature = (point, seed=None))]
    fn random_tangent_vector<'py>(
        &self,
        point: &Value<'py>,
        seed: Option<u64>,
    ) -> PyResult<Value<'py>> {
        self.tangent(point, |manifold, _, point| {
            let ambient = Blocks::gaussian(manifold.tangent_shape(), &mut self.generator(seed));
            let tangent = manifold.project(point, ambient);
            let length = tangent.norm();
            Ok(tangent * length.recip())
        })
    }

    /// The point of the manifold that is nearest to one that is slightly off it.
    fn nearest<'py>(&self, point: &Value<'py>) -> PyResult<Value<'py>> {
        let py = point.py();
        self.at(point, |manifold, chart, point| {
            chart.write_point(py, manifold, &manifold.nearest(point.clone()))
        })
    }

    /// A copy of a point in the form that users' functions get. `what` names it in a message.
    fn _copy_point<'py>(&self, point: &Value<'py>, what: &str) -> PyResult<Value<'py>> {
        self.chart.points.write(point.py(), &self.chart.points.read(point, what)?)
    }

    /// How far a point is from the manifold.
    fn infeasibility(&self, point: &Value) -> PyResult<f64> {
        self.at(point, |manifold, _, point| Ok(manifold.infeasibility(point)))
    }

    /// A run's manifold also has whatever the task's author gave theirs.
    fn __getattr__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Value<'py>> {
        match &self.original {
            Some(original) => original.bind(py).getattr(name),
            None => {
                Err(PyAttributeError::new_err(format!("the manifold has no attribute `{name}`")))
            }
        }
    }
}
