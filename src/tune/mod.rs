//! The search for an optimizer's hyperparameters. It knows no optimizer by name.
//!
//! It brackets the step size, tries each schedule, and then makes a compass search around the best
//! trial. Trials come in fixed rounds, so threads do not change the result.
//!
//! On one seed the best step size is often one at which others blow up. So a trial's score is its
//! worst over a few seeds, of which the later ones are run only while it could still be the best.

mod space;

use std::ops::ControlFlow;
use std::time::Instant;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::optimizer::{Budget, Method, Schedule, Settings, Workload};
use crate::run::{Arena, Run};
use space::{Candidate, DECAY, STEP, Space};

/// The most trials that an optimizer gets unless the user says otherwise.
pub const DEFAULT_TRIALS: usize = 32;

/// The ratio of neighbouring step sizes while the best one is being bracketed, as a logarithm.
const GRID: f64 = 1.4;

/// Gaps that differ by less than this share are as good as each other. Seeds differ by far more.
const LEVEL: f64 = 0.005;

/// The seeds that a trial must do well on.
const SEEDS: u64 = 3;

/// How much a search may do.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// So many settings.
    Trials(usize),
    /// So many epochs of gradient work.
    Epochs(f64),
}

impl From<usize> for Effort {
    fn from(trials: usize) -> Self {
        Self::Trials(trials)
    }
}

/// One setting of the search.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// What was tried.
    pub settings: Settings,
    /// The worst final training gap of the seeds that it ran on; none if one diverged.
    pub score: Option<f64>,
}

/// The outcome of a search.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tuned {
    /// The settings to use.
    pub settings: Settings,
    /// Every trial, in order.
    pub trials: Vec<Trial>,
    /// The trials' seconds, added up.
    pub seconds: f64,
    /// The trials' gradient work, added up.
    pub epochs: f64,
    /// The message of the first trial, if every one failed.
    #[serde(default)]
    pub failure: Option<String>,
}

/// The seed that tuning uses when the reported runs count up from `first_seed`.
pub fn seed(first_seed: u64) -> u64 {
    first_seed ^ (1 << 62)
}

/// Tunes whatever `fixed` leaves open. `on_trial` is called after each trial.
pub fn tune(
    arena: &Arena,
    method: &Method,
    fixed: &Settings,
    effort: impl Into<Effort>,
    seed: u64,
    on_trial: &(dyn Fn() + Sync),
) -> Tuned {
    let space = Space::new(arena, method, fixed);
    let mut search = Search {
        arena,
        method,
        space: &space,
        seeds: Vec::from_iter(seed..seed + SEEDS),
        on_trial,
        limit: match effort.into() {
            Effort::Trials(trials) => trials,
            Effort::Epochs(_) => DEFAULT_TRIALS,
        },
        tried: Vec::new(),
    };
    if space.is_free(STEP) {
        search.bracket_step();
    } else {
        search.try_all([space.first()]);
    }
    search.try_low_ends();
    search.try_schedules(&[0.0, -1.0]);
    search.compass();
    search.confirm();
    let settings =
        search.best().map_or_else(|| space.settings(&space.first()), |best| best.settings.clone());
    let trial = |tried: Tried| Trial {
        settings: tried.settings,
        score: Some(tried.score).filter(|score| score.is_finite()),
    };
    let total = |cost: fn(&Tried) -> f64| search.tried.iter().map(cost).sum();
    let (seconds, epochs) = (total(|tried| tried.seconds), total(|tried| tried.epochs));
    Tuned {
        settings,
        seconds,
        epochs,
        failure: None,
        trials: search.tried.into_iter().map(trial).collect(),
    }
}

struct Tried {
    candidate: Candidate,
    settings: Settings,
    /// The seeds that it has run on.
    seeds: Vec<u64>,
    score: f64,
    seconds: f64,
    epochs: f64,
}

struct Search<'a> {
    arena: &'a Arena,
    method: &'a Method,
    space: &'a Space<'a>,
    /// The hardest for the leader comes first, since that rules out the most.
    seeds: Vec<u64>,
    on_trial: &'a (dyn Fn() + Sync),
    limit: usize,
    tried: Vec<Tried>,
}

impl Search<'_> {
    /// The earliest of the trials with the lowest score, where rounding error does not count.
    fn best_index(&self) -> Option<usize> {
        let (noise, score) = (0.5 * self.arena.reference.floor(), |k: usize| self.tried[k].score);
        (0..self.tried.len())
            .reduce(|best, k| if score(k) < score(best) - noise { k } else { best })
    }

    fn best(&self) -> Option<&Tried> {
        self.best_index().map(|index| &self.tried[index])
    }

    /// The trials and seeds that could yet change which trial is the best, the likeliest first.
    fn unconfirmed(&self) -> impl Iterator<Item = (usize, u64)> {
        let best = self.best_index();
        let mut order = Vec::from_iter(0..self.tried.len());
        order.sort_by(|&a, &b| self.tried[a].score.total_cmp(&self.tried[b].score));
        let missing = |index: usize| {
            let Tried { seeds, score, .. } = &self.tried[index];
            let open = self.seeds.iter().filter(|seed| score.is_finite() && !seeds.contains(seed));
            Vec::from_iter(open.map(|&seed| (index, seed)))
        };
        let ranked = best.into_iter().chain(order.into_iter().filter(move |&k| Some(k) != best));
        ranked.map(missing).take_while(|runs| !runs.is_empty()).flatten()
    }

    /// Runs the leaders on further seeds, until one has run on all and is still the best.
    fn confirm(&mut self) {
        while self.unconfirmed().next().is_some() {
            self.round(Vec::new());
        }
    }

    /// Runs new trials in parallel. Further seeds for the leaders make their number even.
    fn round(&mut self, fresh: Vec<(Candidate, Settings)>) {
        let spare = if fresh.is_empty() { 2 } else { fresh.len() % 2 };
        let mut runs = Vec::from_iter(self.unconfirmed().take(spare));
        for (candidate, settings) in fresh {
            runs.push((self.tried.len(), self.seeds[0]));
            let (seeds, score) = (Vec::new(), f64::NEG_INFINITY);
            self.tried.push(Tried { candidate, settings, seeds, score, seconds: 0.0, epochs: 0.0 });
        }
        let run = |&(index, seed): &(usize, u64)| {
            let (clock, tried) = (Instant::now(), &self.tried[index]);
            let crate::run::Assessment { gap: score, epochs, .. } =
                self.arena.assess(self.method, &tried.settings, seed);
            if tried.seeds.is_empty() {
                (self.on_trial)();
            }
            (score, epochs, clock.elapsed().as_secs_f64())
        };
        let outcomes: Vec<_> = runs.par_iter().with_max_len(1).map(run).collect();
        for ((index, seed), (score, epochs, seconds)) in runs.into_iter().zip(outcomes) {
            let tried = &mut self.tried[index];
            if score == tried.score && score.is_finite() && score > self.arena.reference.floor() {
                // Seeds change nothing, as with full gradients from a fixed start.
                self.seeds.truncate(1);
            } else if score > tried.score && !tried.seeds.is_empty() {
                self.seeds.sort_by_key(|other| *other != seed);
            }
            tried.seeds.push(seed);
            tried.score = tried.score.max(score);
            (tried.seconds, tried.epochs) = (tried.seconds + seconds, tried.epochs + epochs);
        }
    }

    fn leader(&self) -> Candidate {
        self.best().map_or_else(|| self.space.first(), |best| best.candidate.clone())
    }

    fn score_of(&self, candidate: &Candidate) -> Option<f64> {
        let settings = self.space.settings(candidate);
        self.tried.iter().find(|tried| tried.settings == settings).map(|tried| tried.score)
    }

    /// Runs the candidates that are new, while trials are left.
    fn try_all(&mut self, candidates: impl IntoIterator<Item = Candidate>) {
        let mut fresh: Vec<(Candidate, Settings)> = Vec::new();
        for candidate in candidates {
            let settings = self.space.settings(&candidate);
            if self.score_of(&candidate).is_none()
                && fresh.iter().all(|(_, other)| *other != settings)
            {
                fresh.push((candidate, settings));
            }
        }
        fresh.truncate(self.limit.saturating_sub(self.tried.len()));
        if !fresh.is_empty() {
            self.round(fresh);
        }
    }

    /// The step size that makes the first step about 0.3 long, whatever the data's units.
    fn first_guess(&self) -> f64 {
        const LENGTH: f64 = 0.3;
        let settings = self.space.settings(&self.space.first()).with(Settings::LR, 1e-30);
        let workload = Workload { budget: Budget::Epochs(4.0), ..self.arena.workload };
        let (task, method, seed) = (self.arena.task(), self.method, self.seeds[0]);
        // A line search takes no such tiny step, and then the gradient stands in for the direction.
        let end = Run { task, method, settings: &settings, workload, seed }.watch(|run| {
            run.oracle.watching = true;
            if run.steps() == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let direction = end
            .oracle
            .last_step
            .map_or_else(|| task.gradient(&end.point, &task.sampling().all()).1, |step| step.1);
        Some(LENGTH / direction.norm()).filter(|guess| guess.is_normal()).unwrap_or(1.0)
    }

    /// Tries a grid of step sizes, and widens it until the best one is inside.
    fn bracket_step(&mut self) {
        /// Widening goes on past the number of trials, but not by more than this many.
        const MOST_EXTRA: usize = 40;
        let centre = self.space.first().moved(STEP, self.first_guess().ln());
        let at = |notch: i32| centre.moved(STEP, f64::from(notch) * GRID);
        let (mut low, mut high, limit) = (-1, 2, self.limit);
        self.try_all([0, 1, -1, 2].map(at));
        self.limit += MOST_EXTRA * usize::from(limit >= 4);
        while let Some(best) = self.best().filter(|_| self.tried.len() < self.limit) {
            // A start that no step size improves on means that even the smallest is too large.
            let hopeless =
                best.score > self.arena.reference.initial_gap.max(self.arena.reference.floor());
            if hopeless || best.candidate == at(low) {
                low -= 2;
                self.try_all([low + 1, low].map(at));
            } else if best.candidate == at(high) {
                high += 2;
                self.try_all([high - 1, high].map(at));
            } else {
                break;
            }
        }
        self.limit = limit;
    }

    /// The low end of a parameter is often a simpler method of its own, such as no momentum.
    fn try_low_ends(&mut self) {
        for axis in self.space.own_axes() {
            let leader = self.leader();
            let low = self.space.clamped(leader.moved(axis, f64::NEG_INFINITY));
            // With less momentum the same mean step may not be stable. Others may allow a longer one.
            let lost_gain = (self.space.gain(&leader) / self.space.gain(&low)).ln();
            let shifts = if lost_gain > 0.0 {
                [0.0, -0.35 * lost_gain, -0.7 * lost_gain]
            } else {
                [0.0, 0.8, 0.8]
            };
            self.try_all(shifts.map(|shift| low.moved(STEP, shift)));
        }
    }

    /// Tries the leader under each other schedule, with its mean step size shifted by each offset.
    fn try_schedules(&mut self, offsets: &[f64]) {
        let leader = self.leader();
        let others =
            self.space.schedules().into_iter().filter(|schedule| *schedule != leader.schedule);
        let variants = others.flat_map(|schedule| {
            // A falling schedule's first steps are far above its mean, and a constant one's last.
            let reach = if schedule == Schedule::Constant { 0.6 } else { 1.0 };
            let candidate = Candidate { schedule, ..leader.clone() };
            offsets.iter().map(move |offset| candidate.moved(STEP, reach * offset))
        });
        self.try_all(variants.collect::<Vec<_>>());
    }

    /// Polls both ways along each coordinate in turn, with strides that shrink where that fails.
    /// It ends early once the ground is level in every direction.
    fn compass(&mut self) {
        const MOST_SWEEPS: usize = 200;
        let mut strides = self.space.strides(GRID / 2.0);
        for sweep in 0..MOST_SWEEPS {
            self.confirm();
            let mut level = true;
            // The step size matters most, and suits each new value of the others differently.
            let others = (DECAY..strides.len()).rev().filter(|&axis| self.space.is_free(axis));
            for axis in others.chain([STEP].into_iter().filter(|&axis| self.space.is_free(axis))) {
                let centre = self.leader();
                if self.tried.len() >= self.limit {
                    return;
                } else if axis == DECAY && centre.schedule != Schedule::Inverse {
                    continue;
                }
                let ends = [-strides[axis], strides[axis]]
                    .map(|shift| self.space.clamped(centre.moved(axis, shift)));
                self.try_all(ends.clone());
                level &= ends.iter().all(|end| self.are_level(end, &centre));
                if self.leader() == centre {
                    let vertex = self.vertex(axis, &centre, &ends).filter(|_| axis == STEP);
                    self.try_all(vertex);
                    strides[axis] *= if axis == STEP { 0.4 } else { 0.6 };
                }
            }
            if sweep == 0 {
                self.try_schedules(&[0.0]);
            } else if level {
                return;
            }
        }
    }

    fn are_level(&self, a: &Candidate, b: &Candidate) -> bool {
        let scores = self.score_of(a).zip(self.score_of(b));
        scores.is_some_and(|(a, b)| (a - b).abs() <= LEVEL * a.min(b))
    }

    /// The lowest point of the parabola through three scores along a coordinate.
    fn vertex(
        &self,
        axis: usize,
        centre: &Candidate,
        [low, high]: &[Candidate; 2],
    ) -> Option<Candidate> {
        let level = self.score_of(centre)?;
        let (before, after) = (self.score_of(low)? - level, self.score_of(high)? - level);
        let shift =
            0.25 * (high.position[axis] - low.position[axis]) * (before - after) / (before + after);
        shift.is_finite().then(|| centre.moved(axis, shift))
    }
}
