//! From a plan to its cases. Every data set is loaded and every task set up here, so that bad input
//! is refused before any work is done.

use serde_json::json;

use super::archive::key;
use super::cases::{CaseSpec, ReferenceChoice};
use super::entrants::{self, transfer};
use super::manifest::Entry;
use super::monitor::Monitor;
use super::plan::Plan;
use super::registry::{Registry, code_hash};
use super::roster::Contender;
use super::rows::Case;
use super::{estimate, setup};
use crate::data::Source;
use crate::optimizer::{Budget, Workload};
use crate::task::{Options, Problem, Sampling, TaskKind};
use crate::{Error, Result, guarded};

/// The most cases in a plan. Each is set up before any work begins.
const MAX_CASES: usize = 10_000;

/// Tasks × data × options × budgets × batch sizes. An empty list means the task's default.
struct Grid {
    tasks: Vec<String>,
    data: Vec<Source>,
    options: Options,
    budgets: Vec<Budget>,
    batch_sizes: Vec<usize>,
}

impl Grid {
    fn of_plan(plan: &Plan) -> Self {
        let mut options = plan.options.clone();
        if !plan.ranks.is_empty() {
            let ranks = plan.ranks.iter().map(|&rank| rank.into()).collect();
            options = options.with("rank", crate::task::OptionValue::List(ranks));
        }
        Self {
            tasks: plan.tasks.clone(),
            data: plan.data.iter().map(|data| data.0.clone()).collect(),
            options,
            budgets: plan.budgets(),
            batch_sizes: plan.batch_sizes.clone(),
        }
    }

    /// The grid of one case, whose own options go before the `shared` ones.
    fn of_case(case: &CaseSpec, shared: &Options) -> Self {
        Self {
            tasks: Vec::from_iter(case.task.clone()),
            data: case.data.iter().map(|data| data.0.clone()).collect(),
            options: shared.overridden_by(&case.options),
            budgets: case.budgets(),
            batch_sizes: Vec::from_iter(case.batch_size),
        }
    }

    /// The grid of a case that names no task, and so is like `entry` in all that it does not say.
    fn like(case: &CaseSpec, entry: &Entry) -> Self {
        fn or<T>(own: Vec<T>, other: Option<T>) -> Vec<T> {
            if own.is_empty() { Vec::from_iter(other) } else { own }
        }
        let own = Self::of_case(case, &entry.options);
        // Hyperparameters and weights belong to a batch size and a rank, whose defaults follow the data.
        let rank = entry.case.rank.filter(|_| own.options.get("rank").is_none());
        Self {
            tasks: vec![entry.case.task.clone()],
            data: or(own.data, Some(entry.source.clone())),
            options: rank.into_iter().fold(own.options, |options, rank| options.with("rank", rank)),
            budgets: or(own.budgets, Some(entry.workload.budget)),
            batch_sizes: or(own.batch_sizes, entry.case.batch_size),
        }
    }

    /// The data sets for a task. One without a name is the task's own, read with the user's flags.
    fn sources(&self, kind: &TaskKind) -> Vec<Source> {
        let unnamed = [Source::default()];
        let given = if self.data.is_empty() { &unnamed[..] } else { &self.data };
        let named = |source: &Source| match source.data.as_str() {
            "" => Vec::from_iter(
                kind.default_data
                    .iter()
                    .map(|name| Source { data: name.clone(), ..source.clone() }),
            ),
            _ => vec![source.clone()],
        };
        given.iter().flat_map(named).collect()
    }
}

/// Lays a plan out.
pub struct Layout<'a> {
    pub plan: &'a Plan,
    pub registry: &'a Registry,
    pub roster: &'a [Contender],
    pub monitor: &'a Monitor,
    /// The problem that was set up last, under its key. It need not be set up again.
    pub last_problem: Option<(String, Problem)>,
}

impl<'a> Layout<'a> {
    /// The plan's comparisons, and the cases that they are tuned on.
    pub fn cases(&mut self) -> Result<(Vec<Entry>, Vec<Entry>)> {
        let (plan, mut cases, mut tuning_cases) = (self.plan, Vec::new(), Vec::new());
        let grid = Grid::of_plan(plan);
        self.check_options(&grid.options, &Vec::from_iter(plan.task_words().cloned()))?;
        self.add(&grid, &mut cases)?;
        for case in &plan.cases {
            self.check_options(&case.options, case.task.as_slice())?;
            self.add(&Grid::of_case(case, &plan.options), &mut cases)?;
        }
        let is_one_problem = cases.iter().all(|entry| entry.problem_key == cases[0].problem_key);
        if matches!(plan.reference, ReferenceChoice::Given(_)) && !is_one_problem {
            return Err(Error::input(
                "a given reference is the optimum of one problem, and this plan has several",
            ));
        }

        let mut for_all = Vec::new();
        for case in plan.tune_on.iter().filter(|case| case.task.is_some()) {
            self.check_options(&case.options, case.task.as_slice())?;
            for_all.extend(self.add(&Grid::of_case(case, &plan.options), &mut tuning_cases)?);
        }
        for entry in cases.iter_mut().filter(|_| !plan.tune_on.is_empty()) {
            let mut indices = for_all.clone();
            for case in plan.tune_on.iter().filter(|case| case.task.is_none()) {
                self.check_options(&case.options, std::slice::from_ref(&entry.case.task))?;
                indices.extend(self.add(&Grid::like(case, entry), &mut tuning_cases)?);
            }
            indices.sort_unstable();
            indices.dedup();
            transfer(entry, self.roster, &tuning_cases, &indices);
        }
        Ok((cases, tuning_cases))
    }

    fn kinds(&self, words: &[String]) -> Result<Vec<&'a TaskKind>> {
        match words.iter().any(|word| word == "all") {
            true => Ok(self.registry.tasks().iter().collect()),
            false => words.iter().map(|word| self.registry.task(word)).collect(),
        }
    }

    /// Refuses an option that none of the tasks takes.
    fn check_options(&self, options: &Options, tasks: &[String]) -> Result<()> {
        let kinds = self.kinds(tasks)?;
        let is_foreign = |name: &&str| kinds.iter().all(|kind| kind.option(name).is_none());
        let Some(name) = options.iter().map(|(name, _)| name).find(is_foreign) else {
            return Ok(());
        };
        let tasks =
            Vec::from_iter(std::collections::BTreeSet::from_iter(tasks.iter().map(String::as_str)));
        Err(Error::input(format!("`{name}` is not an option of {}", tasks.join(" or "))))
    }

    /// Adds the cases of a grid that `entries` lacks, and gives the indices of all of them.
    fn add(&mut self, grid: &Grid, entries: &mut Vec<Entry>) -> Result<Vec<usize>> {
        let (mut indices, mut unfit) = (Vec::new(), Vec::new());
        for kind in self.kinds(&grid.tasks)? {
            let (variants, sources) = (kind.variants(&grid.options)?, grid.sources(kind));
            let sizes = [sources.len(), variants.len(), grid.budgets.len(), grid.batch_sizes.len()];
            if sizes.iter().map(|&size| size.max(1)).fold(1, usize::saturating_mul)
                > MAX_CASES - entries.len()
            {
                return Err(Error::input(format!("the plan has more than {MAX_CASES} cases")));
            }
            if sources.is_empty() {
                return Err(Error::input(format!(
                    "task `{}` has no data of its own; give it some",
                    kind.name
                )));
            }
            for source in sources {
                self.monitor.poll()?;
                let failed =
                    |cause| Err(Error::Failed(format!("task `{}` failed: {cause}", kind.name)));
                match guarded(|| self.entries(grid, kind, &source, &variants))
                    .unwrap_or_else(failed)
                {
                    Ok(more) => more
                        .into_iter()
                        .try_for_each(|new| insert(entries, new).map(|at| indices.push(at)))?,
                    Err(cause) => unfit.push((&kind.name, source, cause)),
                }
            }
        }
        // In a grid not every data set suits every task, but each one that was named must find a partner.
        let added = || indices.iter().map(|&index| &entries[index]);
        let every_task = grid.tasks.iter().any(|word| word == "all");
        let is_excused = |task: &str, source: &Source| {
            (every_task || added().any(|entry| entry.case.task == task))
                && (added().any(|entry| entry.source == *source))
        };
        if let Some((_, _, cause)) =
            unfit.iter().find(|(task, source, _)| !is_excused(task, source))
        {
            return Err(cause.clone());
        }
        unfit
            .iter()
            .for_each(|(task, _, cause)| self.monitor.notice(format!("Skipping {task}: {cause}")));
        Ok(indices)
    }

    /// The cases of one task on one data set.
    fn entries(
        &mut self,
        grid: &Grid,
        kind: &TaskKind,
        source: &Source,
        variants: &[Options],
    ) -> Result<Vec<Entry>> {
        let (plan, mut entries) = (self.plan, Vec::new());
        self.last_problem = None;
        let loaded = self.registry.load_data(kind, source)?;
        loaded.notices.iter().for_each(|notice| self.monitor.notice(notice));
        let (dataset, code) = (loaded.dataset, code_hash(&kind.fingerprint));
        let data_hash = dataset.hash();
        for options in variants {
            self.last_problem = None;
            let problem = setup::build(kind, &dataset, options, plan.optimize_on_test)?;
            problem.notices.iter().for_each(|note| self.monitor.notice(note));
            let problem_key = key(&json!([
                kind.name,
                code,
                data_hash,
                options,
                plan.optimize_on_test,
                plan.reference
            ]));
            let shape = problem.task().manifold().shape();
            let columns = problem.task().manifold().parts()[0].shape.cols;
            let variant = format!(
                "{} {}",
                options.variant(),
                if plan.optimize_on_test { "on-test" } else { "" }
            );
            for budget in or_default(&grid.budgets) {
                for batch_size in or_default(&grid.batch_sizes) {
                    let budget =
                        budget.unwrap_or_else(|| default_budget(kind, &problem, batch_size));
                    let mut workload =
                        Workload::new(budget, batch_size, problem.practice[0].sampling())?;
                    workload.draw = plan.sampling;
                    let case = Case {
                        task: kind.name.clone(),
                        dataset: dataset.name.clone(),
                        budget: budget.to_string(),
                        batch_size: Some(workload.batch_size).filter(|&size| size > 0),
                        rank: kind.option("rank").map(|_| options.count("rank").unwrap_or(columns)),
                        variant: variant.trim().into(),
                    };
                    let mut entry = Entry {
                        case,
                        source: source.clone(),
                        data_hash: data_hash.clone(),
                        options: options.clone(),
                        workload,
                        shape: shape.to_string(),
                        code: code.clone(),
                        problem_key: problem_key.clone(),
                        entrants: Vec::new(),
                        pace: estimate::pace(&problem, workload),
                    };
                    entry.entrants = entrants::of(plan, self.roster, &entry, &problem)?;
                    entries.push(entry);
                }
            }
            self.last_problem = Some((problem_key, problem));
        }
        Ok(entries)
    }
}

/// The task's own epochs, unless they are far too many steps, as epochs of all pairs of many samples are.
fn default_budget(kind: &TaskKind, problem: &Problem, batch_size: Option<usize>) -> Budget {
    /// More steps than this take minutes to tune.
    const TOO_MANY: u64 = 20_000;
    /// About as many as the default epochs are on the embedded data.
    const INSTEAD: u64 = 2000;
    let (epochs, sampling) = (Budget::Epochs(kind.default_epochs), problem.practice[0].sampling());
    let steps = Workload::new(epochs, batch_size, sampling)
        .ok()
        .and_then(|workload| workload.steps(sampling));
    if matches!(sampling, Sampling::Pairs(_)) && steps > Some(TOO_MANY) {
        Budget::Steps(INSTEAD)
    } else {
        epochs
    }
}

/// Each of `values`, or `None` alone if there are none.
fn or_default<T: Copy>(values: &[T]) -> Vec<Option<T>> {
    if values.is_empty() { vec![None] } else { values.iter().copied().map(Some).collect() }
}

/// Adds a case unless it is there, and gives its index.
fn insert(entries: &mut Vec<Entry>, new: Entry) -> Result<usize> {
    match entries.iter().position(|old| old.case == new.case) {
        Some(index) if entries[index].data_hash == new.data_hash => Ok(index),
        Some(_) => {
            Err(Error::input(format!("two data sets are named `{}`; rename one", new.case.dataset)))
        }
        None => {
            entries.push(new);
            Ok(entries.len() - 1)
        }
    }
}
