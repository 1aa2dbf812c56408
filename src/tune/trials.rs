//! The runs of one search, and what is left of its effort.

use std::time::Instant;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::space::{Candidate, Space};
use crate::guarded;
use crate::optimizer::{Budget, Settings};
use crate::run::Assessment;

/// For every trial, the race at the end may take this many runs.
const RACE_RUNS_PER_TRIAL: f64 = 0.2;
/// However few the trials, the winner is tried on this many further seeds.
const MIN_RACE_RUNS: usize = 4;

/// How much a search may do.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// So many settings, and a fifth as many further runs of the best of them.
    Trials(usize),
    /// So many epochs of gradient work in all.
    Epochs(f64),
}

impl From<usize> for Effort {
    fn from(trials: usize) -> Self {
        Self::Trials(trials)
    }
}

/// One setting, with its run on each seed.
pub struct Tried {
    pub candidate: Candidate,
    pub settings: Settings,
    pub runs: Vec<Result<Assessment, String>>,
}

impl Tried {
    /// The objective of each run. One that failed is as bad as one that diverged.
    pub fn costs(&self) -> impl Iterator<Item = f64> + Clone {
        self.runs.iter().map(|run| run.as_ref().map_or(f64::INFINITY, |run| run.cost))
    }

    pub fn first_cost(&self) -> f64 {
        self.costs().next().unwrap_or(f64::INFINITY)
    }

    pub fn has_diverged(&self) -> bool {
        self.costs().any(|cost| cost == f64::INFINITY)
    }

    /// Whether two seeds gave the very same run, so that more would tell nothing.
    pub fn is_deterministic(&self) -> bool {
        matches!(&self.runs[..], [Ok(first), Ok(second), ..] if first.checksum == second.checksum)
    }

    pub fn median_gap(&self) -> Option<f64> {
        let mut gaps: Vec<f64> = self.runs.iter().flatten().map(|run| run.gap).collect();
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len() / 2).copied().filter(|_| !self.has_diverged())
    }
}

pub struct Trials<'a> {
    pub space: &'a Space<'a>,
    effort: Effort,
    /// The seed of the first runs. Later ones count up from it.
    pub seed: u64,
    on_trial: &'a (dyn Fn() + Sync),
    pub tried: Vec<Tried>,
    pub seconds: f64,
    pub epochs: f64,
    /// The most work that one run has taken, or can take.
    run_epochs: f64,
    /// Whether every rehearsal so far has stood. After one has not, the good ones would not either.
    rehearses: bool,
}

impl<'a> Trials<'a> {
    pub fn new(
        space: &'a Space,
        effort: Effort,
        seed: u64,
        on_trial: &'a (dyn Fn() + Sync),
    ) -> Self {
        let run_epochs = match space.arena.workload.budget {
            Budget::Epochs(epochs) => epochs * space.arena.tasks.len() as f64,
            _ => 0.0,
        };
        Self {
            space,
            effort,
            seed,
            on_trial,
            tried: Vec::new(),
            seconds: 0.0,
            epochs: 0.0,
            run_epochs,
            rehearses: true,
        }
    }

    /// The runs that fit into so many epochs, after those that are spent.
    fn runs_within(&self, epochs: f64) -> usize {
        // Until a run has shown what it costs, or if runs fail before any work, they go one by one.
        let unknown = usize::from(self.tried.len() < super::DEFAULT_TRIALS);
        if self.run_epochs == 0.0 {
            unknown
        } else {
            ((epochs - self.epochs) / self.run_epochs) as usize
        }
    }

    /// How many more settings may be tried.
    pub fn left(&self) -> usize {
        match self.effort {
            Effort::Trials(trials) => trials.saturating_sub(self.tried.len()),
            Effort::Epochs(epochs) => self.runs_within(epochs / (1.0 + RACE_RUNS_PER_TRIAL)),
        }
    }

    /// Raises a limit in trials, for a bracket that has not closed.
    pub fn allow_more(&mut self, more: usize) {
        if let Effort::Trials(trials) = &mut self.effort {
            *trials += more;
        }
    }

    /// The runs that the race may take.
    pub fn race_runs(&self) -> usize {
        match self.effort {
            Effort::Trials(trials) => {
                MIN_RACE_RUNS.max((RACE_RUNS_PER_TRIAL * trials as f64) as usize)
            }
            Effort::Epochs(epochs) => self.runs_within(epochs),
        }
    }

    /// The settings of a candidate, unless they are tried already or too large for the budget.
    pub fn fresh_settings(&self, candidate: &Candidate) -> Option<Settings> {
        let settings = self.space.settings(candidate);
        let is_new = self.tried.iter().all(|tried| tried.settings != settings);
        (is_new && self.space.fits(&settings)).then_some(settings)
    }

    /// Runs the fresh candidates side by side on one seed, while trials are left.
    pub fn try_all(&mut self, candidates: impl IntoIterator<Item = Candidate>, seed: u64) {
        let (first, left) = (self.tried.len(), self.left());
        for candidate in candidates {
            let candidate = self.space.normalized(candidate);
            if self.tried.len() < first + left
                && let Some(settings) = self.fresh_settings(&candidate)
            {
                self.tried.push(Tried { candidate, settings, runs: Vec::new() });
            }
        }
        self.run(&Vec::from_iter((first..self.tried.len()).map(|index| (index, seed))));
    }

    /// Runs some trials side by side, each on a seed.
    pub fn run(&mut self, runs: &[(usize, u64)]) {
        let Space { arena, method, .. } = self.space;
        let run = |&(index, seed): &(usize, u64)| {
            let (clock, tried) = (Instant::now(), &self.tried[index]);
            let rehearse = || guarded(|| arena.rehearse(method, &tried.settings, seed)).ok()?;
            let rehearsed = self.rehearses.then(rehearse).flatten();
            let assess = || guarded(|| arena.assess(method, &tried.settings, seed));
            let outcome = rehearsed.map_or_else(assess, Ok);
            if tried.runs.is_empty() {
                (self.on_trial)();
            }
            (outcome, rehearsed.is_some(), clock.elapsed().as_secs_f64())
        };
        let outcomes: Vec<_> = runs.par_iter().with_max_len(1).map(run).collect();
        for (&(index, _), (outcome, was_rehearsed, seconds)) in runs.iter().zip(outcomes) {
            self.rehearses &= was_rehearsed;
            let epochs = outcome.as_ref().map_or(self.run_epochs, |run| run.epochs);
            (self.seconds, self.epochs) = (self.seconds + seconds, self.epochs + epochs);
            self.run_epochs = self.run_epochs.max(epochs);
            self.tried[index].runs.push(outcome);
        }
    }

    /// Each trial's first cost, or infinity if a like setting with a step no longer has diverged on
    /// any seed. Then this one has only been lucky.
    pub fn wary_costs(&self) -> Vec<f64> {
        /// Settings are alike if no number differs by more than this share of its range.
        const ALIKE: f64 = 0.1;
        let diverged = Vec::from_iter(self.tried.iter().filter(|tried| tried.has_diverged()));
        let is_lucky = |ours: &Candidate| {
            diverged.iter().map(|tried| &tried.candidate).any(|theirs| {
                let mut pairs = ours.position.iter().zip(&theirs.position);
                self.space.has_step
                    && theirs.step <= ours.step
                    && pairs.all(|(a, b)| (a - b).abs() <= ALIKE)
            })
        };
        let cost = |tried: &Tried| {
            if is_lucky(&tried.candidate) { f64::INFINITY } else { tried.first_cost() }
        };
        self.tried.iter().map(cost).collect()
    }

    /// The earliest of the trials whose first run is the best.
    pub fn leader(&self) -> Option<&Tried> {
        self.tried.iter().min_by(|a, b| a.first_cost().total_cmp(&b.first_cost()))
    }

    /// The first run's message, if every run has failed.
    pub fn failure(&self) -> Option<String> {
        let mut runs = self.tried.iter().flat_map(|tried| &tried.runs);
        runs.clone().all(Result::is_err).then(|| runs.next()?.clone().err()).flatten()
    }
}
