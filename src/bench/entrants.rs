//! The rows of a case: which optimizers apply to it, and the key of each one's work.

use serde_json::json;

use super::archive::key;
use super::machine::CPU;
use super::manifest::{Entrant, Entry};
use super::plan::Plan;
use super::registry::Preparation;
use super::roster::Contender;
use crate::optimizer::{Budget, Family, Workload};
use crate::task::{Problem, Task};
use crate::train::Checkpoint;
use crate::{Error, Result};

/// The entrants of a case. An optimizer that does not apply is left out, unless it was asked for by name.
pub fn of(
    plan: &Plan,
    roster: &[Contender],
    entry: &Entry,
    problem: &Problem,
) -> Result<Vec<Entrant>> {
    let (task, mut entrants) = (problem.task(), Vec::new());
    let shared = json!([entry.problem_key, entry.workload, plan.protocol(), plan.baseline]);
    for contender @ Contender { name, method, code, fixed, recipe, .. } in roster {
        let unsupported = method.unsupported(task);
        if unsupported.is_some() && !contender.by_name {
            continue;
        }
        if problem.direct == Some(name.as_str()) {
            return Err(Error::input(format!(
                "task `{}` has a row of its own named `{name}`",
                entry.case.task
            )));
        }
        if unsupported.is_none() {
            check_trainable(contender, entry, task)?;
        }
        let shortfall = |task: &dyn Task| {
            method.shortfall(fixed, fitted(entry.workload, task), task.sampling())
        };
        let checkpoint = contender.checkpoint.as_ref().map(|(_, hash)| hash.clone());
        entrants.push(Entrant {
            name: name.clone(),
            key: key(&json!([
                shared,
                name,
                method.name,
                code,
                fixed,
                contender.is_tuned,
                recipe,
                plan.schedule,
                checkpoint
            ])),
            code: code.clone(),
            language: method.language.clone(),
            family: if method.family == Family::Own || !method.language.is_empty() {
                String::new()
            } else {
                method.family.to_string()
            },
            skipped: unsupported
                .or_else(|| shortfall(task))
                .or_else(|| shortfall(&*problem.practice[0])),
            checkpoint,
            ..Entrant::default()
        });
    }
    entrants.extend(problem.direct.map(|name| Entrant {
        name: name.into(),
        key: key(&json!([entry.problem_key, entry.workload, name])),
        direct: true,
        ..Entrant::default()
    }));
    Ok(entrants)
}

/// A workload for one instance, which may have fewer samples than a batch, as a test split can.
pub fn fitted(workload: Workload, task: &dyn Task) -> Workload {
    Workload { batch_size: workload.batch_size.min(task.sampling().count()), ..workload }
}

/// The processor, if what a workload achieves depends on it.
pub fn deciding_cpu(workload: Workload) -> Option<&'static str> {
    matches!(workload.budget, Budget::Seconds(_)).then(|| CPU.as_str())
}

/// Refuses a checkpoint or a recipe that does not fit the task.
fn check_trainable(contender: &Contender, entry: &Entry, task: &dyn Task) -> Result<()> {
    match (contender.preparation, &contender.checkpoint, task.manifold().differentiable()) {
        (Preparation::Trained, Some((path, _)), _) => {
            let misfit = Checkpoint::read(path)?.misfit(&entry.case.task, task);
            misfit.map_or(Ok(()), |cause| Err(Error::in_file(path, cause)))
        }
        (Preparation::Trained, None, Some(manifold)) => contender.recipe.check(manifold),
        _ => Ok(()),
    }
}

/// Has a case's entrants prepared on some of `tuning_cases`: each on those that it can run on.
pub fn transfer(
    entry: &mut Entry,
    roster: &[Contender],
    tuning_cases: &[Entry],
    indices: &[usize],
) {
    for entrant in entry.entrants.iter_mut().filter(|entrant| entrant.skipped.is_none()) {
        let contender =
            roster.iter().find(|contender| contender.name == entrant.name && contender.is_tuned);
        let is_trained =
            match contender.map(|contender| (contender.preparation, &contender.checkpoint)) {
                Some((Preparation::Tuned, _)) => false,
                Some((Preparation::Trained, None)) => true,
                _ => continue,
            };
        let twin = |&index: &usize| {
            let other = &tuning_cases[index];
            let is_alike = (&other.case.task, &other.shape) == (&entry.case.task, &entry.shape);
            let twin = other.runners().find(|twin| twin.name == entrant.name);
            twin.filter(|_| is_alike || !is_trained).map(|twin| (index, &twin.key))
        };
        let (tuned_on, keys): (Vec<usize>, Vec<&String>) = indices.iter().filter_map(twin).unzip();
        entrant.skipped = tuned_on.is_empty().then(|| match is_trained {
            true => "its weights fit one task and one shape, which no case to tune on has".into(),
            false => "it does not run on any of the cases to tune on".into(),
        });
        (entrant.key, entrant.tuned_on) = (key(&json!([entrant.key, keys])), tuned_on);
    }
}
