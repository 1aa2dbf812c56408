//! Setting a case up: its problem, and the reference that its losses are measured against.

use std::sync::{Arc, PoisonError};

use serde::{Deserialize, Serialize};

use super::cases::ReferenceChoice;
use super::context::Context;
use super::entrants::fitted;
use super::manifest::Entry;
use super::monitor::Phase;
use super::records::{Yardstick, yardstick_key};
use super::registry::is_anonymous;
use crate::data::Dataset;
use crate::run::{Arena, Objective, Reference};
use crate::task::{Options, Problem, Task, TaskKind};
use crate::{Error, Result, guarded, reference};

/// A case, ready to work on.
#[derive(Clone)]
#[non_exhaustive]
pub struct Setup {
    /// What tuning and training may see.
    pub practice: Arena,
    /// What the reported runs are on.
    pub arena: Arena,
}

/// The optimum of every instance of a problem.
#[derive(Serialize, Deserialize)]
struct Optima {
    instances: Vec<Reference>,
    practice: Vec<Reference>,
}

/// Sets a case up, and finds its reference if neither the archive nor the cache has it.
pub fn set_up(context: &Context, entry: &Entry) -> Result<Setup> {
    let failed = |cause| Err(Error::Failed(format!("{} failed: {cause}", entry.title())));
    let problem = guarded(|| problem(context, entry)).unwrap_or_else(failed)?;
    let optima = match context.archive.record(&entry.problem_key) {
        Some(optima) => optima,
        None => {
            let optima = guarded(|| optima(context, entry, &problem));
            let optima = optima
                .map_err(|cause| Error::Failed(format!("{} failed: {cause}", entry.title())))??;
            context.keep_record(&entry.problem_key, &optima)?;
            optima
        }
    };
    let plan = context.plan();
    let arena = |tasks: Vec<Arc<dyn Task>>, optima| {
        let workload = fitted(entry.workload, &*tasks[0]);
        let mut arena = Arena::new(tasks, workload, optima);
        if plan.tune_for == Objective::Target && arena.reference.is_known() {
            (arena.objective, arena.target) =
                (Objective::Target, plan.target.unwrap_or(arena.target));
        }
        arena
    };
    let setup = Setup {
        practice: arena(problem.practice, optima.practice),
        arena: arena(problem.instances, optima.instances),
    };
    if context.archive.record::<Yardstick>(&yardstick_key(entry)).is_none() {
        let (reference, known) =
            (setup.arena.reference, Some(setup.arena.reference).filter(Reference::is_known));
        let yardstick = Yardstick {
            loss: known.map(|reference| reference.loss),
            kind: reference.kind().into(),
            floor: Some(reference.floor()),
            target: known.map(|reference| reference.target()),
        };
        context.keep_record(&yardstick_key(entry), &yardstick)?;
    }
    Ok(setup)
}

fn problem(context: &Context, entry: &Entry) -> Result<Problem> {
    let kept = || context.problem.lock().unwrap_or_else(PoisonError::into_inner);
    let last = kept().take().filter(|(key, _)| *key == entry.problem_key);
    let problem = match last {
        Some((_, problem)) => problem,
        None => {
            let kind = context.registry.task(&entry.case.task)?;
            let dataset = context.registry.load_data(kind, &entry.source)?.dataset;
            if dataset.hash() != entry.data_hash {
                let origin = dataset.origin;
                return Err(Error::input(format!(
                    "{origin}: the data has changed since the work was laid out"
                )));
            }
            build(kind, &dataset, &entry.options, context.plan().optimize_on_test)?
        }
    };
    *kept() = Some((entry.problem_key.clone(), problem.clone()));
    Ok(problem)
}

fn optima(context: &Context, entry: &Entry, problem: &Problem) -> Result<Optima> {
    let is_same = Arc::ptr_eq(&problem.instances[0], &problem.practice[0]);
    let none =
        |tasks: &[Arc<dyn Task>]| Vec::from_iter(tasks.iter().map(|task| Reference::none(&**task)));
    // A given loss is the optimum of the reported problem, and of no other that is tuned on.
    let is_reported =
        context.manifest.cases.iter().any(|other| other.problem_key == entry.problem_key);
    match context.plan().reference {
        ReferenceChoice::Auto => search(context, entry, problem, is_same),
        ReferenceChoice::Given(loss) if is_reported => {
            let instances = Vec::from_iter(
                problem.instances.iter().map(|task| Reference::given(&**task, loss)),
            );
            Ok(Optima {
                practice: if is_same { instances.clone() } else { none(&problem.practice) },
                instances,
            })
        }
        _ => Ok(Optima { instances: none(&problem.instances), practice: none(&problem.practice) }),
    }
}

fn search(context: &Context, entry: &Entry, problem: &Problem, is_same: bool) -> Result<Optima> {
    if let Some(optima) = context.cache.record(&entry.problem_key) {
        return Ok(optima);
    }
    context.monitor.notice(format!("Finding the optimum of {}", entry.title()));
    let _progress = context.monitor.begin(Phase::Reference, entry.title(), 0);
    let find = |tasks| {
        reference::find(tasks)
            .map_err(|cause| Error::input(format!("{}: {cause}", entry.source.data)))
    };
    let instances = find(&problem.instances)?;
    let optima = Optima {
        practice: if is_same { instances.clone() } else { find(&problem.practice)? },
        instances,
    };
    context.keep_record_in_cache(&entry.problem_key, &optima, is_anonymous(&entry.code))?;
    Ok(optima)
}

/// A task on a data set. `on_test`, its reported runs optimize on the test split.
pub fn build(
    kind: &TaskKind,
    dataset: &Dataset,
    options: &Options,
    on_test: bool,
) -> Result<Problem> {
    if on_test { kind.build_on_test(dataset, options) } else { kind.build(dataset, options) }
}
