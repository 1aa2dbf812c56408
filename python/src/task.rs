//! A task that is written in Python, as one of rmo's.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use pyo3::intern;
use pyo3::prelude::*;
use rmo::Fingerprint;
use rmo::data::{Content, Dataset};
use rmo::linalg::{Blocks, Rng};
use rmo::manifold::{Manifold, Point};
use rmo::task::{Optimum, Problem, Sampling, Scores, Task, TaskKind, check_gradient};

use crate::arrays::{indices, is_finite};
use crate::chart::FEASIBLE;
use crate::geometry::Geometry;
use crate::interpreter::{InputError, callback, shielded};

type Value<'py> = Bound<'py, PyAny>;

/// The name of the data that a task in Python brings with it.
const OWN_DATA: &str = "own";

/// The tasks that exist, so that an optimizer can be given their manifolds as their authors wrote them.
static TASKS: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// The Python object behind the manifold of a task in Python.
pub fn original_of(py: Python<'_>, manifold: &dyn Manifold) -> Option<Py<Geometry>> {
    let tasks: Vec<_> = TASKS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .iter()
        .filter_map(Weak::upgrade)
        .collect();
    let task = tasks.iter().find(|task| std::ptr::addr_eq(&*task.manifold, manifold))?;
    Some(task.entry.manifold.clone_ref(py))
}

/// An `rmo._task.Entry`. Its functions take a point, and the indices of a batch or `None` for all.
#[derive(FromPyObject)]
pub struct Entry {
    name: String,
    summary: String,
    fingerprint: Option<String>,
    manifold: Py<Geometry>,
    samples: usize,
    epochs: f64,
    is_convex: bool,
    is_memory_visible: bool,
    start: Option<Py<PyAny>>,
    optimum: Option<Py<PyAny>>,
    loss: Py<PyAny>,
    loss_and_gradient: Py<PyAny>,
    /// From a point to the test loss and the accuracy, each of which may be `None`.
    scores: Option<Py<PyAny>>,
}

struct Shared {
    entry: Entry,
    manifold: Arc<dyn Manifold>,
    start: Option<Point>,
    optimum: Option<Point>,
}

#[derive(Clone)]
pub struct Bridge(Arc<Shared>);

impl Bridge {
    pub fn new(py: Python<'_>, entry: Entry) -> PyResult<Self> {
        let (manifold, chart) =
            (entry.manifold.get().shared()?, entry.manifold.get().chart.fresh());
        let given = |value: &Py<PyAny>, what: &str| {
            let point = chart.read_point(&*manifold, value.bind(py), what)?;
            match is_finite(&point) && manifold.infeasibility(&point) <= FEASIBLE {
                true if manifold.has_nearest() => Ok(manifold.nearest(point)),
                true => Ok(point),
                false => Err(InputError::new_err(format!("{what} is not on the manifold"))),
            }
        };
        let read = |value: &Option<_>, what| {
            shielded(|| value.as_ref().map(|value| given(value, what)).transpose())?
        };
        let (start, optimum) = (read(&entry.start, "`start`")?, read(&entry.optimum, "`optimum`")?);
        let shared = Arc::new(Shared { entry, manifold, start, optimum });
        let mut tasks = TASKS.lock().unwrap_or_else(PoisonError::into_inner);
        tasks.retain(|task| task.strong_count() > 0);
        tasks.push(Arc::downgrade(&shared));
        Ok(Self(shared))
    }

    pub fn kind(self) -> TaskKind {
        let (entry, task) = (&self.0.entry, self.clone());
        let mut kind = TaskKind::new(
            &entry.name,
            &entry.summary,
            &[OWN_DATA],
            move |dataset, _| match dataset.content == no_content() {
                true => Ok(Problem::new(task.clone())),
                false => Err(rmo::Error::input(
                    "a task in Python runs on its own data; give that to `rmo.Task`",
                )),
            },
        );
        kind.default_epochs = entry.epochs;
        kind.fingerprint =
            entry.fingerprint.clone().map_or(Fingerprint::Unknown, Fingerprint::Given);
        let origin = entry.name.clone();
        kind.own_data(move |name| {
            (name == OWN_DATA).then(|| Dataset {
                name: name.into(),
                origin: origin.clone(),
                content: no_content(),
            })
        })
    }

    /// Calls one of the task's functions, unless the point is not finite.
    fn call<T>(
        &self,
        function: &Py<PyAny>,
        point: &Point,
        batch: &[usize],
        read: impl FnOnce(Value) -> PyResult<T>,
    ) -> Option<T> {
        let Shared { entry, manifold, .. } = &*self.0;
        if !entry.is_memory_visible {
            rmo::CountingAllocator::miss();
        }
        let exported = Some(manifold.export(point)).filter(is_finite)?;
        let is_all = batch.len() == entry.samples && batch.iter().copied().eq(0..entry.samples);
        Some(callback(|py| {
            let point = entry.manifold.get().chart.points.write(py, &exported)?;
            read(function.bind(py).call1((point, (!is_all).then(|| indices(py, batch))))?)
        }))
    }
}

/// The data stays in Python, where the task's fingerprint covers it.
fn no_content() -> Content {
    Content::Maps(Vec::new())
}

fn number(value: &Value) -> PyResult<f64> {
    match value.cast::<pyo3::types::PyFloat>() {
        Ok(float) => Ok(float.value()),
        Err(_) => value
            .py()
            .import(intern!(value.py(), "rmo._arrays"))?
            .call_method1("number", (value,))?
            .extract(),
    }
}

impl Task for Bridge {
    fn manifold(&self) -> &dyn Manifold {
        &*self.0.manifold
    }

    fn sampling(&self) -> Sampling {
        match self.0.entry.samples {
            0 => Sampling::Whole,
            count => Sampling::Samples(count),
        }
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let entry = &self.0.entry;
        let evaluated = self.call(&entry.loss_and_gradient, point, batch, |pair| {
            let (loss, gradient): (Value, Value) = pair.extract()?;
            Ok((number(&loss)?, entry.manifold.get().chart.points.read(&gradient, "the gradient")?))
        });
        match evaluated {
            Some((loss, gradient)) => (loss, self.manifold().pull_back(point, gradient)),
            None => (f64::NAN, Blocks::filled(point.shape(), f64::NAN)),
        }
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        self.call(&self.0.entry.loss, point, batch, |loss| number(&loss)).unwrap_or(f64::NAN)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Blocks) {
        self.gradient(point, &self.sampling().all())
    }

    fn start(&self, rng: &mut Rng) -> Point {
        self.0.start.clone().unwrap_or_else(|| self.manifold().random(rng))
    }

    fn scores(&self, point: &Point) -> Scores {
        let score = |function| self.call(function, point, &[], |pair| pair.extract());
        let (test_loss, accuracy) =
            self.0.entry.scores.as_ref().and_then(score).unwrap_or_default();
        Scores { test_loss, accuracy, ..Scores::default() }
    }

    fn optimum(&self) -> Optimum {
        match &self.0.optimum {
            Some(point) => Optimum::At(point.clone()),
            None if self.0.entry.is_convex => Optimum::Convex,
            None => Optimum::Unknown,
        }
    }
}

/// How the task's gradient differs from that of its loss, if it does.
#[pyfunction]
pub fn check_task(py: Python<'_>, entry: Entry) -> PyResult<Option<String>> {
    let task = Bridge::new(py, entry)?;
    Ok(py.detach(|| shielded(|| check_gradient(&task, 0)))?.err().map(|fault| fault.to_string()))
}
