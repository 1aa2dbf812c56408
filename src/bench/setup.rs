//! Setting a case up: its problem, and the reference that its losses are measured against.

use std::sync::{Arc, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::archive::key;
use super::cases::ReferenceChoice;
use super::context::Context;
use super::entrants::fitted;
use super::manifest::Entry;
use super::monitor::Phase;
use super::records::{Yardstick, yardstick_key};
use super::registry::{Preparation, is_anonymous};
use super::roster::Contender;
use crate::data::Dataset;
use crate::optimizer::Budget;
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
    /// Whether a search was cut short.
    capped: bool,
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
    let mut practice = arena(problem.practice, optima.practice);
    // A rehearsal that is repeated would count against a limit on the effort.
    practice.rehearses =
        plan.effort.is_none() && guarded(|| practice.suits_rehearsal()).unwrap_or(false);
    let setup = Setup { practice, arena: arena(problem.instances, optima.instances) };
    if context.archive.record::<Yardstick>(&yardstick_key(entry)).is_none() {
        let (reference, known) =
            (setup.arena.reference, Some(setup.arena.reference).filter(Reference::is_known));
        let yardstick = Yardstick {
            loss: known.map(|reference| reference.loss),
            kind: reference.kind().into(),
            is_provisional: optima.capped,
            floor: Some(reference.floor()),
            target: known.map(|reference| reference.target()),
        };
        if optima.capped {
            let title = entry.title();
            context.monitor.notice(format!("The search for the optimum of {title} was cut short at the cost of the comparison, so the best run may stand in for it"));
        }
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
                capped: false,
                practice: if is_same { instances.clone() } else { none(&problem.practice) },
                instances,
            })
        }
        _ => Ok(Optima {
            capped: false,
            instances: none(&problem.instances),
            practice: none(&problem.practice),
        }),
    }
}

/// The optimum by a closed form or a search. The search may cost as much as the comparison, and no more.
fn search(context: &Context, entry: &Entry, problem: &Problem, is_same: bool) -> Result<Optima> {
    /// A search that may take more seconds than this is announced with its length.
    const LONG_SEARCH: f64 = 60.0;
    // A suite's gaps and tunings must not depend on who else takes part.
    let is_listed = !context.plan().cases.is_empty();
    let epochs =
        if is_listed { f64::INFINITY } else { comparison_epochs(context, entry, problem)? };
    let capped_key = key(&json!([entry.problem_key, epochs]));
    if let Some(optima) =
        [&entry.problem_key, &capped_key].into_iter().find_map(|key| context.cache.record(key))
    {
        return Ok(optima);
    }
    context.monitor.notice(format!("Finding the optimum of {}", entry.title()));
    let _progress = context.monitor.begin(Phase::Reference, entry.title(), 0);
    let announce = |seconds: f64| {
        if seconds > LONG_SEARCH {
            let minutes = (seconds / 60.0).ceil();
            context.monitor.notice(format!("That may take up to {minutes} minutes; --reference none or --reference LOSS skips it"));
        }
    };
    let named = |cause| Error::input(format!("{}: {cause}", entry.source.data));
    let find = |tasks| reference::find_within(tasks, epochs, &announce).map_err(named);
    let instances = find(&problem.instances)?;
    let practice = if is_same { instances.clone() } else { find(&problem.practice)? };
    let optima = Optima {
        capped: instances.capped || practice.capped,
        instances: instances.optima,
        practice: practice.optima,
    };
    let key = if optima.capped { &capped_key } else { &entry.problem_key };
    context.keep_record_in_cache(key, &optima, is_anonymous(&entry.code))?;
    Ok(optima)
}

/// About the epochs that the plan spends on one instance of a problem, in all its cases.
fn comparison_epochs(context: &Context, entry: &Entry, problem: &Problem) -> Result<f64> {
    let (plan, manifest, kind) =
        (context.plan(), &context.manifest, context.registry.task(&entry.case.task)?);
    let twins = manifest
        .cases
        .iter()
        .chain(&manifest.tuning_cases)
        .filter(|other| other.problem_key == entry.problem_key);
    let of_case = |case: &Entry| {
        let batches_per_epoch = case.workload.batches_per_epoch(problem.practice[0].sampling());
        let run = match case.workload.budget {
            Budget::Epochs(epochs) => epochs,
            Budget::Steps(steps) => steps as f64 / batches_per_epoch,
            Budget::Seconds(_) => kind.default_epochs,
        };
        let preparation = |contender: &Contender| match contender.preparation {
            Preparation::Tuned if contender.is_tuned => {
                plan.effort.unwrap_or(plan.trials as f64 * run)
            }
            Preparation::Trained => {
                plan.effort.unwrap_or(kind.training_steps as f64 / batches_per_epoch)
            }
            _ => 0.0,
        };
        let contenders = case.runners().filter_map(|entrant| context.contender(entrant));
        contenders.map(|contender| preparation(contender) + plan.seeds as f64 * run).sum::<f64>()
    };
    Ok(twins.map(of_case).sum())
}

/// The losses that tuning and training measure from, if those came from a search that was cut short.
/// They then depend on the plan, and so belong in the keys of the cache.
pub fn capped_losses(context: &Context, entry: &Entry) -> Option<Vec<f64>> {
    let optima =
        context.archive.record(&entry.problem_key).filter(|optima: &Optima| optima.capped)?;
    Some(optima.practice.iter().map(|optimum| optimum.loss).collect())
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
