//! The search for an optimizer's hyperparameters. It knows no optimizer by name.
//!
//! It brackets the step size, tries the usual forms of a method, and then lets a model of the
//! results propose the rest of the trials. The most promising then race on further seeds. It uses
//! only the order of the results, so it needs no optimum, and its trials come in fixed rounds, so
//! threads do not change the outcome.

mod opening;
mod proposals;
mod race;
mod space;
mod surrogate;
mod trials;

use serde::{Deserialize, Serialize};

pub use trials::Effort;

use crate::optimizer::{Method, Settings};
use crate::run::Arena;
use space::Space;
use trials::Trials;

/// The trials that an optimizer gets unless the user says otherwise.
pub const DEFAULT_TRIALS: usize = 80;

/// One setting of the search.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// What was tried.
    pub settings: Settings,
    /// The median final training gap of the seeds that it ran on; none if one diverged.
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

/// The first seed that tuning uses when the reported runs count up from `first_seed`.
pub fn seed(first_seed: u64) -> u64 {
    // Scattered, so that tuning for two nearby first seeds shares no run either.
    rand::RngExt::random::<u64>(&mut crate::linalg::rng(first_seed, "tuning")) >> 3 | 1 << 62
}

/// Tunes whatever `fixed` leaves open, for the arena's objective. `on_trial` is called after each
/// trial.
pub fn tune(
    arena: &Arena,
    method: &Method,
    fixed: &Settings,
    effort: impl Into<Effort>,
    seed: u64,
    on_trial: &(dyn Fn() + Sync),
) -> Tuned {
    let space = Space::new(arena, method, fixed);
    let mut trials = Trials::new(&space, effort.into(), seed, on_trial);
    let mut chosen = None;
    if space.is_open() {
        opening::bracket_step(&mut trials);
    }
    let failure = trials.failure();
    if space.is_open() && failure.is_none() {
        opening::try_own_parameters(&mut trials);
        opening::try_forms(&mut trials);
        let ranking = proposals::search(&mut trials);
        chosen = race::winner(&mut trials, &ranking);
    }
    let untuned = || space.settings(&space.first());
    let trial = |tried: &trials::Tried| Trial {
        settings: tried.settings.clone(),
        score: tried.median_gap(),
    };
    Tuned {
        settings: chosen.map_or_else(untuned, |index| trials.tried[index].settings.clone()),
        trials: trials.tried.iter().map(trial).collect(),
        seconds: trials.seconds,
        epochs: trials.epochs,
        failure,
    }
}
