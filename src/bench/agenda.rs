//! From a plan to its cases. Every data set is loaded and every task set up here, so that bad input
//! is refused before any work is done.

use serde_json::json;

use super::progress::notice;
use super::rows::Case;
use super::store::{digest, key};
use super::{Entrant, Entry, Plan, Registry};
use crate::data::{Dataset, Source};
use crate::optimizer::{Budget, StepSize, Workload};
use crate::task::{Options, Problem, TaskKind};
use crate::train::Checkpoint;
use crate::{Error, Result};

/// The cases of a plan, and the problem of the last, which need not be set up again.
pub fn lay_out(plan: &Plan, registry: &Registry) -> Result<(Vec<Entry>, Option<Problem>)> {
    plan.check(registry)?;
    let every_task = plan.tasks.iter().any(|name| name == "all");
    let kinds: Vec<&TaskKind> = match every_task {
        true => registry.tasks().iter().collect(),
        false => plan.tasks.iter().map(|name| registry.task(name)).collect::<Result<_>>()?,
    };
    let ranks = (!plan.ranks.is_empty()).then(|| "rank".to_owned());
    for option in plan.options.iter().map(|(name, _)| name.to_owned()).chain(ranks) {
        if !kinds.iter().any(|kind| kind.option(&option).is_some()) {
            return Err(Error::input(format!(
                "`{option}` is not an option of {}",
                plan.tasks.join(" or ")
            )));
        }
    }

    let (mut entries, mut last, mut misfits) = (Vec::<Entry>::new(), None, Vec::new());
    for kind in kinds {
        for source in sources(plan, kind) {
            last.take();
            match of_pair(plan, registry, kind, &source) {
                Ok((more, problem)) => {
                    for entry in more {
                        match entries.iter().find(|other| other.case == entry.case) {
                            None => entries.push(entry),
                            Some(twin) if twin.data_hash == entry.data_hash => {}
                            Some(_) => {
                                return Err(Error::input(format!(
                                    "two data sets are named `{}`; rename one",
                                    entry.case.dataset
                                )));
                            }
                        }
                    }
                    last = problem
                        .filter(|_| entries.last().is_some_and(|entry| entry.source == source));
                }
                Err(cause) => misfits.push((kind.name.as_str(), source, cause)),
            }
        }
    }
    // In a grid not every data set suits every task, but each one that was named must find a partner.
    let is_excused = |task: &str, source: &Source| {
        (every_task || entries.iter().any(|entry| entry.case.task == task))
            && entries.iter().any(|entry| entry.source == *source)
    };
    if let Some((_, _, cause)) = misfits.iter().find(|(task, source, _)| !is_excused(task, source))
    {
        return Err(cause.clone());
    }
    misfits.iter().for_each(|(task, _, cause)| notice(format!("Skipping {task}: {cause}")));
    Ok((entries, last))
}

/// The data sets for a task. One without a name is the task's own, read with the user's flags.
fn sources(plan: &Plan, kind: &TaskKind) -> Vec<Source> {
    let unnamed = [super::Data(Source::default())];
    let given = if plan.data.is_empty() { &unnamed[..] } else { &plan.data };
    let named = |source: &Source| match source.data.as_str() {
        "" => kind
            .default_data
            .iter()
            .map(|name| Source { data: name.clone(), ..source.clone() })
            .collect(),
        _ => vec![source.clone()],
    };
    given.iter().flat_map(|data| named(&data.0)).collect()
}

/// Each of `values`, or the default alone if there are none.
fn or_default<T: Copy>(values: &[T], default: Option<T>) -> Vec<Option<T>> {
    if values.is_empty() { vec![default] } else { values.iter().copied().map(Some).collect() }
}

fn of_pair(
    plan: &Plan,
    registry: &Registry,
    kind: &TaskKind,
    source: &Source,
) -> Result<(Vec<Entry>, Option<Problem>)> {
    let loaded = kind.load(source)?;
    loaded.notices.iter().for_each(notice);
    let (dataset, mut entries, mut last) = (loaded.dataset, Vec::new(), None);
    let data_hash = dataset.hash();
    let mut all_options = Vec::new();
    for rank in or_default(&plan.ranks, None) {
        let options =
            rank.into_iter().fold(plan.options.clone(), |all, rank| all.with("rank", rank));
        all_options.extend(kind.variants(&options)?);
    }
    all_options.dedup();
    for options in all_options {
        let problem = set_up(kind, &dataset, &options, plan.optimize_on_test)?;
        problem.notices.iter().for_each(notice);
        let problem_key = key(&json!([
            kind.name,
            registry.code(&kind.name),
            data_hash,
            options,
            plan.optimize_on_test
        ]));
        let (sampling, shape) = (problem.practice[0].sampling(), problem.task().manifold().shape());
        let variant =
            [options.variant(), if plan.optimize_on_test { "on-test" } else { "" }.into()]
                .join(" ");
        for budget in or_default(&plan.budgets(), None) {
            for batch_size in or_default(&plan.batch_sizes, None) {
                let workload = Workload::new(
                    budget.unwrap_or(Budget::Epochs(kind.default_epochs)),
                    batch_size,
                    sampling,
                )?;
                let case = Case {
                    task: kind.name.clone(),
                    dataset: dataset.name.clone(),
                    budget: workload.budget.to_string(),
                    batch_size: Some(workload.batch_size).filter(|&size| size > 0),
                    rank: kind.option("rank").map(|_| shape.cols),
                    variant: variant.trim().into(),
                };
                let (source, data_hash, options) =
                    (source.clone(), data_hash.clone(), options.clone());
                let mut entry = Entry {
                    case,
                    source,
                    data_hash,
                    options,
                    workload,
                    problem_key: problem_key.clone(),
                    entrants: Vec::new(),
                };
                entry.entrants = entrants(plan, registry, &entry, &problem)?;
                entries.push(entry);
            }
        }
        last = Some(problem);
    }
    Ok((entries, last))
}

/// A task on a data set. `on_test`, its reported runs optimize on the test split.
pub fn set_up(
    kind: &TaskKind,
    dataset: &Dataset,
    options: &Options,
    on_test: bool,
) -> Result<Problem> {
    if on_test { kind.build_on_test(dataset, options) } else { kind.build(dataset, options) }
}

fn entrants(
    plan: &Plan,
    registry: &Registry,
    entry: &Entry,
    problem: &Problem,
) -> Result<Vec<Entrant>> {
    let (task, mut entrants) = (problem.task(), Vec::new());
    let too_small = [task, &*problem.practice[0]]
        .iter()
        .any(|task| entry.workload.steps(task.sampling()) == Some(0));
    let shared =
        json!([entry.problem_key, entry.workload, plan.seed, plan.trials, plan.lr, plan.baseline]);
    for (method, by_name) in plan.methods(registry)? {
        let objection = method.unsupported(task);
        if objection.is_some() && !by_name {
            continue;
        }
        let own = match &plan.checkpoint {
            Some(path) if method.name == "rmo" && objection.is_none() => {
                let misfit = Checkpoint::read(path)?.misfit(&entry.case.task, task);
                misfit.map_or(Ok(()), |cause| Err(Error::in_file(path, cause)))?;
                json!(digest(&std::fs::read(path).map_err(|cause| Error::in_file(path, cause))?))
            }
            _ if method.step_size == StepSize::Learned => {
                let recipe = plan.learned.get(&method.name).cloned().unwrap_or_default();
                task.manifold()
                    .differentiable()
                    .map(|manifold| recipe.check(manifold))
                    .transpose()?;
                json!([recipe, plan.schedule])
            }
            _ => json!(plan.fixed(&method)?),
        };
        entrants.push(Entrant {
            key: key(&json!([shared, method.name, registry.code(&method.name), own])),
            name: method.name,
            direct: false,
            skipped: objection.or(too_small.then(|| super::runs::TOO_SMALL.into())),
            hyperparameters: None,
        });
    }
    if plan.checkpoint.is_some() && !entrants.iter().any(|entrant| entrant.name == "rmo") {
        return Err(Error::input("a checkpoint is given, but `rmo` is not among the optimizers"));
    }
    entrants.extend(problem.direct.map(|name| Entrant {
        name: name.into(),
        key: key(&json!([entry.problem_key, entry.workload, name])),
        direct: true,
        skipped: None,
        hyperparameters: None,
    }));
    Ok(entrants)
}
