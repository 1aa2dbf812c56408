//! The first trials of a search, all on one seed: a bracket of step sizes, the method's own
//! parameters, and the usual forms of schedule and averaging.

use super::space::Candidate;
use super::trials::{Trials, Tried};

/// The ratio of neighbouring step sizes in the bracket, about 4, as a logarithm.
const GRID: f64 = 1.4;
/// The bracket widens by at most this many notches each way: a factor of 1e12.
const MAX_NOTCH: i32 = 20;
/// If this many step sizes all end in an error, the fault is not in the step size.
const MAX_FAILURES: usize = 8;

/// Their ratio in a form's own search, about 2.
const STRIDE: f64 = GRID / 2.0;
/// The most trials that go into the step size of one form.
const WALK_TRIALS: usize = 4;

/// Tries a grid of step sizes, and widens it until the best one is inside. That may take more
/// trials than were asked for, since a result from its edge would mean nothing.
pub fn bracket_step(trials: &mut Trials) {
    let (first, seed) = (trials.space.first(), trials.seed);
    if !trials.space.has_step {
        return trials.try_all([first], seed);
    }
    let centre = trials.space.natural_step(&first, seed);
    let at = |notch: i32| first.with_step(centre + f64::from(notch) * GRID);
    let reference = trials.space.arena.reference;
    let start_gap = if reference.is_known() { reference.initial_gap } else { 0.0 };
    let (mut low, mut high) = (-1, 2);
    let opening = [0, 1, low, high];
    opening.chunks(trials.left().clamp(1, opening.len())).for_each(|notches| {
        trials.try_all(notches.iter().copied().map(at), seed);
    });
    while let Some(best) = trials.leader().filter(|_| trials.tried.len() >= opening.len()) {
        // A start that no step size improves on means that even the smallest is too large.
        let is_hopeless = best.median_gap().is_none_or(|gap| gap > start_gap + reference.floor());
        let notches = if trials.tried.len() >= MAX_FAILURES && trials.failure().is_some() {
            break;
        } else if (is_hopeless || best.candidate.step == at(low).step) && low > -MAX_NOTCH {
            low -= 2;
            [low + 1, low]
        } else if best.candidate.step == at(high).step && high < MAX_NOTCH {
            high += 2;
            [high - 1, high]
        } else {
            break;
        };
        trials.allow_more(notches.len().saturating_sub(trials.left()));
        trials.try_all(notches.map(at), seed);
    }
}

/// Tries the leader with each of the method's own choices changed, and with each of its own numbers
/// towards both ends, so that the model has seen every direction.
pub fn try_own_parameters(trials: &mut Trials) {
    /// The shares of its range at which a number is tried.
    const ENDS: [f64; 2] = [0.0, 0.8];
    /// An end nearer than this to the leader's value tells nothing new.
    const NEAR: f64 = 0.15;
    let space = trials.space;
    let is_own = |axis: &usize| {
        FORMS.iter().flat_map(|form| form.0).all(|(name, _)| *name != space.axes[*axis].name)
    };
    let mut own = Vec::from_iter((0..space.axes.len()).filter(is_own));
    own.sort_by_key(|&axis| space.axes[axis].options().is_empty());
    // Later stages need trials too, so this one gets no more than a quarter of those left.
    let end = trials.tried.len() + trials.left() / 4;
    for axis in own {
        let Some(leader) = trials.leader().map(|leader| leader.candidate.clone()) else { return };
        if trials.tried.len() >= end || !space.is_active(&leader, axis) {
            continue;
        }
        let options = space.axes[axis].options().len();
        let mut positions = if options == 0 {
            ENDS.to_vec()
        } else {
            (0..options).map(|index| index as f64).collect()
        };
        positions.retain(|position| (position - leader.position[axis]).abs() >= NEAR);
        let candidates = Vec::from_iter(positions.into_iter().map(|position| {
            // A parameter may change the direction's length, and the step size has to make up for that.
            let moved = space.normalized(leader.with(axis, position));
            let natural = |candidate| {
                if space.has_step { space.natural_step(candidate, trials.seed) } else { 0.0 }
            };
            moved.with_step(leader.step + natural(&moved) - natural(&leader))
        }));
        match options {
            0 => trials.try_all(candidates, trials.seed),
            _ => candidates.iter().for_each(|candidate| walk(trials, candidate, WALK_TRIALS - 1)),
        }
    }
}

/// A way to run any method, and how many strides longer than the leader's its step is likely to be.
struct Form(&'static [(&'static str, &'static str)], f64);

/// Each is the best for some problems: a constant step for linear convergence; a step of 1/k for a
/// noisy quadratic that is well conditioned; longer steps and an average for one that is not; and a
/// warm-up for a loss that is far from quadratic. Numbers are shares of their ranges.
const FORMS: [Form; 6] = [
    Form(&[("schedule", "constant"), ("averaging", "none"), ("warmup", "0")], 0.0),
    Form(
        &[("schedule", "inverse"), ("decay", "0.65"), ("averaging", "none"), ("warmup", "0.25")],
        0.0,
    ),
    Form(
        &[
            ("schedule", "inverse"),
            ("decay", "0.65"),
            ("averaging", "polynomial"),
            ("window", "0.7"),
            ("warmup", "0.25"),
        ],
        1.0,
    ),
    Form(
        &[("schedule", "constant"), ("averaging", "tail"), ("window", "0.72"), ("warmup", "0")],
        1.0,
    ),
    Form(
        &[
            ("schedule", "inverse-sqrt"),
            ("averaging", "tail"),
            ("window", "0.8"),
            ("warmup", "0.3"),
        ],
        1.0,
    ),
    Form(&[("schedule", "linear"), ("averaging", "none"), ("warmup", "0.5")], 1.0),
];

/// Finds a step size for the leader in each of the [`FORMS`].
pub fn try_forms(trials: &mut Trials) {
    // The model needs trials of its own, so this stage gets no more than half of those left.
    let end = trials.tried.len() + trials.left() / 2;
    let Some(leader) = trials.leader().map(|leader| leader.candidate.clone()) else { return };
    for Form(words, strides) in FORMS {
        let centre = leader.with_step(leader.step + strides * STRIDE);
        let candidate =
            trials.space.with_words(&centre, words).filter(|_| trials.tried.len() < end);
        candidate.iter().for_each(|candidate| walk(trials, candidate, WALK_TRIALS));
    }
}

/// Tries a candidate and a shorter step, and goes on in the better direction while that helps.
fn walk(trials: &mut Trials, candidate: &Candidate, max_trials: usize) {
    let at = |notch: i32| candidate.with_step(candidate.step + f64::from(notch) * STRIDE);
    let (first, seed) = (trials.tried.len(), trials.seed);
    trials.try_all([0, -1].map(at), seed);
    let (mut low, mut high) = (-1, 0);
    while (first + 2..first + max_trials).contains(&trials.tried.len()) {
        let tried = &trials.tried[first..];
        // Among steps that are all too long, the shortest is the nearest to working.
        let order = |a: &&Tried, b: &&Tried| {
            a.first_cost()
                .total_cmp(&b.first_cost())
                .then(a.candidate.step.total_cmp(&b.candidate.step))
        };
        let (best, count) =
            (tried.iter().min_by(order).map(|best| best.candidate.step), trials.tried.len());
        if best == Some(at(low).step) {
            low -= 1;
            trials.try_all([at(low)], seed);
        } else if best == Some(at(high).step) {
            high += 1;
            trials.try_all([at(high)], seed);
        }
        if trials.tried.len() == count {
            return;
        }
    }
}
