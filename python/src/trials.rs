//! Tuning trials as text, which a worker process can run.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use rmo::bench::{Entry, Registry};
use rmo::optimizer::{Method, Settings, Workload};
use rmo::run::{Arena, Assessment, Delegate, Objective, Reference};
use rmo::task::Problem;

use crate::interpreter::callback;

/// The case, and its arena but for the tasks.
type Conditions = (Entry, Workload, Vec<Reference>, Objective, f64);

/// How a trial went in a worker.
#[derive(FromPyObject, IntoPyObject)]
pub enum Answer {
    /// The fields of an [`Assessment`].
    Assessed(f64, f64, f64, f64),
    Failed(String),
}

/// Offers an optimizer's trials in a case to the workers of an `rmo._program.Program`.
pub fn delegate(program: Arc<Py<PyAny>>, entry: &Entry, arena: &Arena) -> Arc<Delegate> {
    let conditions: Conditions =
        (entry.clone(), arena.workload, arena.optima().into(), arena.objective, arena.target);
    Arc::new(move |method, settings, seed| {
        let trial = serde_json::to_string(&(&conditions, settings, seed)).ok()?;
        let arguments = (&conditions.0.case.task, &method.name, trial);
        match callback(|py| {
            program.call_method1(py, "assess", arguments)?.extract::<Option<Answer>>(py)
        })? {
            Answer::Assessed(cost, gap, epochs, checksum) => {
                Some(Assessment { cost, gap, epochs, checksum })
            }
            Answer::Failed(message) => rmo::fail(message),
        }
    })
}

/// A worker's side. It keeps the latest problem.
#[derive(Default)]
pub struct Bench(Mutex<Option<(String, Problem)>>);

impl Bench {
    /// Runs a trial, unless its case cannot be set up here just as it was there.
    pub fn assess(
        &self,
        registry: &Registry,
        task: &str,
        method: &Method,
        trial: &str,
    ) -> Option<Answer> {
        let ((entry, workload, optima, objective, target), settings, seed): (
            Conditions,
            Settings,
            u64,
        ) = serde_json::from_str(trial).ok()?;
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let problem = match kept.take().filter(|(key, _)| *key == entry.problem_key) {
            Some((_, problem)) => problem,
            None => rmo::guarded(|| build(registry.clone(), task, &entry)).ok()??,
        };
        let mut arena = Arena::new(problem.practice.clone(), workload, optima);
        (arena.objective, arena.target) = (objective, target);
        *kept = Some((entry.problem_key, problem));
        Some(match rmo::guarded(|| arena.assess(method, &settings, seed)) {
            Ok(Assessment { cost, gap, epochs, checksum }) => {
                Answer::Assessed(cost, gap, epochs, checksum)
            }
            Err(message) => Answer::Failed(message),
        })
    }
}

fn build(mut registry: Registry, task: &str, entry: &Entry) -> Option<Problem> {
    registry.load_task(task).ok()?;
    let kind = registry.task(task).ok()?;
    let dataset = registry.load_data(kind, &entry.source).ok()?.dataset;
    (dataset.hash() == entry.data_hash).then(|| kind.build(&dataset, &entry.options).ok())?
}
