//! The oracle of a run as a Python object.

use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use rmo::linalg::Blocks;
use rmo::manifold::Point;
use rmo::optimizer as core;

use crate::arrays::{indices, is_finite};
use crate::geometry::Geometry;
use crate::interpreter::{Failed, InputError, Stop, shielded};
use crate::loan::Loan;

type Value<'py> = Bound<'py, PyAny>;
type Evaluated = Result<(f64, Blocks), core::Stop>;

/// Samples that an optimizer holds, to evaluate them more than once.
#[pyclass(module = "rmo", frozen)]
pub struct Batch {
    samples: core::Batch,
    /// The run that drew it.
    run: u64,
}

#[pymethods]
impl Batch {
    /// The indices of its samples.
    #[getter]
    fn samples<'py>(&self, py: Python<'py>) -> Value<'py> {
        indices(py, self.samples.samples())
    }

    fn __len__(&self) -> usize {
        self.samples.samples().len()
    }
}

/// What ended a run. It counts even if the optimizer catches the exception.
#[derive(Clone)]
pub enum End {
    Stopped(core::Stop),
    Failed(String),
}

/// An optimizer's only way to the task. Every evaluation is charged to the budget, and one that
/// the budget does not cover raises `rmo.Stop`.
#[pyclass(module = "rmo", frozen)]
pub struct Oracle {
    lent: Loan<core::Oracle<'static>>,
    /// The task's manifold.
    #[pyo3(get)]
    pub manifold: Py<Geometry>,
    seed: u64,
    /// Tells this run's batches from others'.
    run: u64,
    generator: PyOnceLock<Py<PyAny>>,
    end: Mutex<Option<End>>,
}

impl Oracle {
    pub fn new(manifold: Py<Geometry>, seed: u64) -> Self {
        static RUNS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let run = RUNS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        Self {
            lent: Loan::new(),
            manifold,
            seed,
            run,
            generator: PyOnceLock::new(),
            end: Mutex::new(None),
        }
    }

    /// Lets Python use the oracle and its manifold while `work` runs.
    pub fn lend<R>(
        &self,
        py: Python<'_>,
        oracle: &mut core::Oracle,
        work: impl FnOnce() -> R,
    ) -> R {
        let manifold = oracle.manifold();
        // SAFETY: the oracle is borrowed for the whole loan, and what it refers to is never kept.
        unsafe {
            let pointer = NonNull::from(oracle).cast();
            self.lent.lend(py, pointer, || self.manifold.get().lend(py, manifold, work))
        }
    }

    pub fn end(&self) -> Option<End> {
        self.end.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn ended(&self, end: End) -> PyErr {
        let error = match &end {
            End::Stopped(stop) => Stop::new_err(stop.to_string()),
            End::Failed(message) => Failed::new_err(message.clone()),
        };
        self.end.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(end);
        error
    }

    fn with<R>(&self, work: impl FnOnce(&mut core::Oracle) -> PyResult<R>) -> PyResult<R> {
        // SAFETY: a lent pointer is valid for this call, and the loan is locked.
        self.lent.with("oracle", |mut pointer| shielded(|| work(unsafe { pointer.as_mut() }))?)
    }

    /// Evaluates on the oracle's share of the clock. Other threads can run Python meanwhile.
    fn charged<R: Send>(
        &self,
        py: Python<'_>,
        oracle: &mut core::Oracle,
        evaluate: impl FnOnce(&mut core::Oracle) -> Result<R, core::Stop> + Send,
    ) -> PyResult<R> {
        let outcome = py.detach(|| {
            let clock = Instant::now();
            // An optimizer may call from a thread of its own, which the run loop has not prepared.
            let outcome = rmo::guarded(|| oracle.precision().apply(|| evaluate(oracle)));
            oracle.attribute(clock.elapsed().as_secs_f64());
            outcome
        });
        let outcome = outcome.map_err(|message| self.ended(End::Failed(message)))?;
        outcome.map_err(|stop| self.ended(End::Stopped(stop)))
    }

    fn read(&self, oracle: &core::Oracle, point: &Value) -> PyResult<Point> {
        self.manifold.get().chart.read_point(oracle.manifold(), point, "the point")
    }

    fn held<'a>(&self, batch: Option<&'a Batch>) -> PyResult<Option<&'a core::Batch>> {
        match batch {
            Some(batch) if batch.run != self.run => {
                Err(InputError::new_err("the batch belongs to another run"))
            }
            _ => Ok(batch.map(|batch| &batch.samples)),
        }
    }

    /// A loss, and a gradient that is Euclidean or else Riemannian.
    fn differentiated<'py>(
        &self,
        point: &Value<'py>,
        is_euclidean: bool,
        evaluate: impl FnOnce(&mut core::Oracle, &Point) -> Evaluated + Send,
    ) -> PyResult<(f64, Value<'py>)> {
        let (py, geometry) = (point.py(), self.manifold.get());
        self.with(|oracle| {
            let (manifold, point) = (oracle.manifold(), self.read(oracle, point)?);
            let (loss, gradient) = self.charged(py, oracle, |oracle| evaluate(oracle, &point))?;
            if !is_finite(&gradient) && point.is_finite() {
                geometry.notes().overflowed = true;
            }
            let gradient = match is_euclidean {
                true => {
                    geometry.chart.points.write(py, &manifold.export_gradient(&point, gradient))
                }
                false => geometry.chart.write_tangent(py, manifold, &point, &gradient),
            };
            Ok((loss, gradient?))
        })
    }
}

#[pymethods]
impl Oracle {
    /// The Riemannian gradient of the next batch, or of a held one.
    #[pyo3(signature = (point, batch=None))]
    fn gradient<'py>(&self, point: &Value<'py>, batch: Option<&Batch>) -> PyResult<Value<'py>> {
        Ok(self.loss_and_gradient(point, batch)?.1)
    }

    /// The loss and the Riemannian gradient of a batch, for the price of the gradient.
    #[pyo3(signature = (point, batch=None))]
    fn loss_and_gradient<'py>(
        &self,
        point: &Value<'py>,
        batch: Option<&Batch>,
    ) -> PyResult<(f64, Value<'py>)> {
        let batch = self.held(batch)?;
        self.differentiated(point, false, |oracle, point| match batch {
            Some(batch) => oracle.gradient_on(batch, point),
            None => oracle.loss_and_gradient(point),
        })
    }

    /// The Euclidean gradient of the next batch, or of a held one.
    #[pyo3(signature = (point, batch=None))]
    fn euclidean_gradient<'py>(
        &self,
        point: &Value<'py>,
        batch: Option<&Batch>,
    ) -> PyResult<Value<'py>> {
        Ok(self.loss_and_euclidean_gradient(point, batch)?.1)
    }

    /// The loss and the Euclidean gradient of a batch, for the price of the gradient.
    #[pyo3(signature = (point, batch=None))]
    fn loss_and_euclidean_gradient<'py>(
        &self,
        point: &Value<'py>,
        batch: Option<&Batch>,
    ) -> PyResult<(f64, Value<'py>)> {
        let batch = self.held(batch)?;
        self.differentiated(point, true, |oracle, point| {
            let batch = batch.cloned().unwrap_or_else(|| oracle.batch());
            oracle.euclidean_gradient_on(&batch, point)
        })
    }

    /// The loss of the next batch, or of a held one. It is charged like a gradient.
    #[pyo3(signature = (point, batch=None))]
    fn loss(&self, point: &Value, batch: Option<&Batch>) -> PyResult<f64> {
        let (py, batch) = (point.py(), self.held(batch)?);
        self.with(|oracle| {
            let point = self.read(oracle, point)?;
            let batch = batch.cloned().unwrap_or_else(|| oracle.batch());
            self.charged(py, oracle, |oracle| oracle.loss_on(&batch, &point))
        })
    }

    /// The Riemannian gradient over all samples. It costs an epoch.
    fn full_gradient<'py>(&self, point: &Value<'py>) -> PyResult<Value<'py>> {
        Ok(self.full_loss_and_gradient(point)?.1)
    }

    /// The loss and the Riemannian gradient over all samples. Together they cost an epoch.
    fn full_loss_and_gradient<'py>(&self, point: &Value<'py>) -> PyResult<(f64, Value<'py>)> {
        self.differentiated(point, false, |oracle, point| oracle.full_gradient(point))
    }

    /// The loss over all samples. It costs an epoch.
    fn full_loss(&self, point: &Value) -> PyResult<f64> {
        self.loss(point, Some(&self.all_samples()?))
    }

    /// The Riemannian Hessian applied to a tangent, over all samples or a held batch. `gradient` is
    /// that of the same samples at the point. It is charged like a gradient.
    #[pyo3(signature = (point, gradient, tangent, batch=None))]
    fn hessian_product<'py>(
        &self,
        point: &Value<'py>,
        gradient: &Value,
        tangent: &Value,
        batch: Option<&Batch>,
    ) -> PyResult<Value<'py>> {
        let (py, batch, chart) = (point.py(), self.held(batch)?, &self.manifold.get().chart);
        self.with(|oracle| {
            let (manifold, point) = (oracle.manifold(), self.read(oracle, point)?);
            let gradient = chart.read_tangent(manifold, &point, gradient)?;
            let tangent = chart.read_tangent(manifold, &point, tangent)?;
            let batch = batch.cloned().unwrap_or_else(|| oracle.all_samples());
            let product = self.charged(py, oracle, |oracle| {
                let hessian = oracle.hessian(&batch, &point, &gradient);
                oracle.hessian_product(&hessian, &tangent)
            })?;
            chart.write_tangent(py, manifold, &point, &product)
        })
    }

    /// Draws the next batch, to evaluate it at several points. `size` replaces the run's own.
    #[pyo3(signature = (size=None))]
    fn batch(&self, size: Option<usize>) -> PyResult<Batch> {
        self.with(|oracle| {
            let samples = oracle.batch_of(size.unwrap_or(oracle.workload().batch_size));
            Ok(Batch { samples, run: self.run })
        })
    }

    /// All samples as one batch.
    fn all_samples(&self) -> PyResult<Batch> {
        self.with(|oracle| Ok(Batch { samples: oracle.all_samples(), run: self.run }))
    }

    /// A NumPy generator for the optimizer's own use, from the run's seed.
    #[getter]
    fn rng(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        self.generator.get_or_try_init(py, || {
            Ok(py.import("numpy.random")?.call_method1("default_rng", (self.seed,))?.unbind())
        })
    }

    /// The steps so far.
    #[getter]
    fn steps(&self) -> PyResult<u64> {
        self.with(|oracle| Ok(oracle.steps()))
    }

    /// The work so far, in full gradients.
    #[getter]
    fn epochs(&self) -> PyResult<f64> {
        self.with(|oracle| Ok(oracle.epochs()))
    }

    /// The fraction of the budget that is spent.
    #[getter]
    fn progress(&self) -> PyResult<f64> {
        self.with(|oracle| Ok(oracle.progress()))
    }

    /// The steps that the budget holds at one batch for each; an estimate if it is in seconds.
    #[getter]
    fn horizon(&self) -> PyResult<f64> {
        self.with(|oracle| Ok(oracle.horizon()))
    }

    /// The batches that make an epoch.
    #[getter]
    fn batches_per_epoch(&self) -> PyResult<f64> {
        self.with(|oracle| Ok(oracle.batches_per_epoch()))
    }

    /// The samples in a batch; 0 for a task without samples.
    #[getter]
    fn batch_size(&self) -> PyResult<usize> {
        self.with(|oracle| Ok(oracle.workload().batch_size))
    }
}
