//! An optimizer that is written in Python, as one of rmo's.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rand::RngExt;
use rmo::Fingerprint;
use rmo::manifold::{Manifold, Point, Tangent};
use rmo::optimizer::{self as core, Budget, Family, Method, Parameter, Settings, StepSize, Stop};

use crate::arrays::is_finite;
use crate::chart::FEASIBLE;
use crate::geometry::Geometry;
use crate::interpreter::{self, InputError, attach, callback};
use crate::oracle::{End, Oracle};
use crate::task::original_of;

/// After this many steps in a row that cost nothing, a budget in epochs would never end.
const MAX_FREE_STEPS: u32 = 1000;
/// A point that is no further than this from the manifold is on it but for rounding.
const ROUNDING: f64 = 1e-11;
/// The tuner learns the scale of a method's steps from one at a vanishing step size. Here a step may
/// be known only by its two ends, so that one is taken at this size, where it outlasts rounding.
const PROBE_RATE: f64 = 1e-7;
/// Below this, a step size is the tuner's vanishing one.
const VANISHING_RATE: f64 = 1e-25;

/// An `rmo._optimizer.Entry`.
#[derive(FromPyObject)]
pub struct Entry {
    name: String,
    summary: String,
    fingerprint: Option<String>,
    step_size: String,
    is_stochastic: bool,
    is_feasible: bool,
    has_solution: bool,
    is_memory_visible: bool,
    parameters: Vec<ParameterSpec>,
    /// From the settings to a new `rmo.Optimizer`.
    create: Py<PyAny>,
    /// From a manifold to why it is skipped, or to `None`.
    unsupported: Py<PyAny>,
}

#[derive(FromPyObject)]
struct ParameterSpec {
    name: String,
    kind: String,
    default: f64,
    low: f64,
    high: f64,
    options: Vec<String>,
}

impl ParameterSpec {
    fn parameter(&self) -> Parameter {
        let (name, default, range) = (&self.name, self.default, self.low..=self.high);
        match self.kind.as_str() {
            "decay" => Parameter::decay(name, default, range),
            "momentum" => Parameter::momentum(name, default, range),
            "share" => Parameter::share(name, default, range),
            "count" => Parameter::count(name, default as u32, self.low as u32..=self.high as u32),
            "choice" => {
                Parameter::choice(name, &Vec::from_iter(self.options.iter().map(String::as_str)))
            }
            _ => Parameter::positive(name, default, range),
        }
    }
}

impl Entry {
    pub fn method(self) -> Method {
        let entry = Arc::new(self);
        let (starting, asking) = (entry.clone(), entry.clone());
        let mut method = Method::new(&entry.name, &entry.summary, move |settings, _| {
            Box::new(Bridge {
                entry: starting.clone(),
                settings: settings.clone(),
                state: None,
                free_steps: 0,
            })
        });
        method.language = "python".into();
        method.parameters = entry.parameters.iter().map(ParameterSpec::parameter).collect();
        method
            .step_size(match entry.step_size.as_str() {
                "constant" => StepSize::Constant,
                "initial" => StepSize::Initial,
                "automatic" => StepSize::Automatic,
                _ => StepSize::Scheduled,
            })
            .family(if entry.is_stochastic { Family::Own } else { Family::FullGradient })
            .fingerprint(entry.fingerprint.clone().map_or(Fingerprint::Unknown, Fingerprint::Given))
            .unless(move |task| asking.unsupported(task.manifold()))
    }

    /// An exception here is left to the run, where it fails just that row.
    fn unsupported(&self, manifold: &dyn Manifold) -> Option<String> {
        let reason = attach(|py| {
            let geometry =
                Bound::new(py, Geometry::for_run(manifold, original_of(py, manifold), 0))?;
            geometry
                .get()
                .lend(py, manifold, || self.unsupported.call1(py, (&geometry,)))?
                .extract(py)
        });
        reason.ok().flatten()
    }
}

/// One run of an optimizer in Python. It is made in the first step, when there is an oracle.
struct Bridge {
    entry: Arc<Entry>,
    settings: Settings,
    state: Option<State>,
    free_steps: u32,
}

struct State {
    optimizer: Py<PyAny>,
    oracle: Py<Oracle>,
}

impl Bridge {
    fn start(&self, py: Python<'_>, oracle: &mut core::Oracle) -> PyResult<State> {
        if !self.entry.is_memory_visible {
            rmo::CountingAllocator::miss();
        }
        let (manifold, seed) = (oracle.manifold(), oracle.rng().random());
        let geometry = Py::new(py, Geometry::for_run(manifold, original_of(py, manifold), seed))?;
        let values = PyDict::new(py);
        for ParameterSpec { name, .. } in &self.entry.parameters {
            match self.settings.choice(name) {
                Some(option) => values.set_item(name, option)?,
                None => values.set_item(name, self.settings.get(name))?,
            }
        }
        let optimizer = self.entry.create.call1(py, (values,))?;
        Ok(State { optimizer, oracle: Py::new(py, Oracle::new(geometry, seed))? })
    }

    /// The next iterate, or why there is none.
    fn advance(
        &mut self,
        py: Python<'_>,
        oracle: &mut core::Oracle,
        point: &Point,
        rate: f64,
    ) -> PyResult<Result<Point, Stop>> {
        let is_first = self.state.is_none();
        if is_first {
            self.state = Some(self.start(py, oracle)?);
        }
        let State { optimizer, oracle: handle } = self.state.as_ref().expect("it was just made");
        let (manifold, geometry) = (oracle.manifold(), handle.get().manifold.get());
        if let Some(End::Stopped(stop)) = handle.get().end() {
            return Ok(Err(stop));
        }
        geometry.notes().retraction = oracle.is_watched().then_some(None);
        let is_probe = oracle.is_watched() && oracle.steps() == 0 && rate < VANISHING_RATE;
        let (asked, rate) = (rate, if is_probe { PROBE_RATE } else { rate });
        let array = || geometry.chart.write_point(py, manifold, point);
        let returned = handle.get().lend(py, oracle, || {
            if is_first {
                optimizer.call_method1(py, "start", (handle, array()?))?;
            }
            optimizer.call_method1(py, intern!(py, "step"), (handle, array()?, rate))
        });
        let returned = match (returned, handle.get().end()) {
            (_, Some(End::Failed(message))) => rmo::fail(message),
            (Err(_), Some(End::Stopped(stop))) if geometry.notes().overflowed => {
                return Ok(Err(stop));
            }
            (Err(error), end) if error.is_instance_of::<interpreter::Stop>(py) => {
                return Ok(Err(if let Some(End::Stopped(stop)) = end {
                    stop
                } else {
                    Stop::Converged
                }));
            }
            (returned, _) => returned?,
        };
        let next = geometry.chart.read_point(
            manifold,
            returned.bind(py),
            "the point that `step` returned",
        )?;
        if !is_finite(&next) {
            let cause = format!(
                "step {} returned a point with NaN or infinite entries",
                oracle.steps() + 1
            );
            return match geometry.notes().overflowed {
                true => Ok(Ok(Point::filled(next.shape(), f64::NAN))),
                false => Err(InputError::new_err(cause)),
            };
        }
        let retraction = geometry.notes().retraction.take();
        if let Some(latest) = retraction.filter(|_| rate > 0.0) {
            let exact = latest.filter(|(_, end)| *end == next).map(|(tangent, _)| tangent);
            if let Some(step) = exact.or_else(|| chord(manifold, point, &next)) {
                oracle.record(asked, &(step * -rate.recip()));
            }
        }
        Ok(Ok(next))
    }
}

/// A tangent that leads from one point to the other to first order, unless rounding hides it.
fn chord(manifold: &dyn Manifold, from: &Point, to: &Point) -> Option<Tangent> {
    /// The least share of a point's norm that a difference must have to keep two digits.
    const VISIBLE: f64 = 1e-13;
    let (start, shape) = (manifold.export(from), manifold.tangent_shape());
    let shift = manifold.export(to) - &start;
    (shift.len() == shape.size() && shift.norm() > VISIBLE * start.norm())
        .then(|| manifold.project(from, manifold.import_tangent(from, shift.reshaped(shape))))
}

/// How far a point is from the manifold. The run fails if that is more than sloppy arithmetic explains.
fn require_feasible(manifold: &dyn Manifold, point: &Point, source: &str) -> f64 {
    let distance = manifold.infeasibility(point);
    if distance > FEASIBLE {
        rmo::fail(format!(
            "the point that `{source}` returned is off the manifold by {distance:.1e}. Return a retraction, or \
             set `feasible = False` if the iterates are meant to leave the manifold"
        ));
    }
    distance
}

impl core::Optimizer for Bridge {
    fn step(
        &mut self,
        oracle: &mut core::Oracle,
        point: &mut Point,
        rate: f64,
    ) -> Result<(), Stop> {
        let epochs = oracle.epochs();
        *point = callback(|py| self.advance(py, oracle, point, rate))?;
        self.free_steps = if oracle.epochs() > epochs { 0 } else { self.free_steps + 1 };
        if self.free_steps == MAX_FREE_STEPS
            && matches!(oracle.workload().budget, Budget::Epochs(_))
        {
            rmo::fail(format!(
                "{MAX_FREE_STEPS} steps in a row asked the oracle for nothing, so the budget would never end"
            ));
        }
        // An average is put back on the manifold, so the iterates need a check of their own. At
        // this spacing its share of the time soon vanishes.
        const SPACING: u32 = 2;
        let count = oracle.steps() + 1;
        let is_due = count.is_power_of_two() && count.ilog2().is_multiple_of(SPACING);
        if is_due && self.entry.is_feasible && self.settings.has("window") && point[0].is_finite() {
            require_feasible(oracle.manifold(), point, "step");
        }
        Ok(())
    }

    fn solution(&self, manifold: &dyn Manifold, point: &Point) -> Point {
        let Some(State { optimizer, oracle }) = self.state.as_ref().filter(|_| is_finite(point))
        else {
            return point.clone();
        };
        let geometry = oracle.get().manifold.get();
        let own = |py: Python<'_>| {
            let array = geometry.chart.write_point(py, manifold, point)?;
            let call = || optimizer.call_method1(py, "solution", (&oracle.get().manifold, array));
            let returned = geometry.lend(py, manifold, call)?;
            let solution = geometry.chart.read_point(
                manifold,
                returned.bind(py),
                "the point that `solution` returned",
            )?;
            match is_finite(&solution) {
                true => Ok(solution),
                false => Err(InputError::new_err(
                    "`solution` returned a point with NaN or infinite entries",
                )),
            }
        };
        let (solution, source) = match self.entry.has_solution {
            true => (callback(own), "solution"),
            false => (point.clone(), "step"),
        };
        // Even slightly off the manifold, a loss can be below the optimum.
        let is_off =
            !self.entry.is_feasible || require_feasible(manifold, &solution, source) > ROUNDING;
        if is_off { manifold.nearest(solution) } else { solution }
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        if let Some(state) = self.state.take() {
            // The run is over and scored, so an exception here has nothing left to fail.
            let _ =
                attach(move |py| state.optimizer.call_method0(py, "close").map(|_| drop(state)));
        }
    }
}
