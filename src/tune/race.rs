//! The end of a search. On one seed the best step size is often one at which others blow up, and
//! the best result is partly luck. So the best trials race on further seeds, and the worse half
//! drops out after each heat.

use super::proposals::ascending;
use super::surrogate::rank_scores;
use super::trials::Trials;

/// The race's seeds begin this far after those of the trials.
const SEED_OFFSET: u64 = 1 << 32;
/// The new seeds of each heat, on which all who are left run.
const HEAT_SEEDS: u64 = 2;
/// One trial enters for so many runs. Halving spends twice the first heat's runs in all, and the
/// rest confirm the winner.
const RUNS_PER_ENTRANT: usize = 6;

/// The best of the ranked trials that never diverged; if all have, the least bad.
pub fn winner(trials: &mut Trials, ranking: &[usize]) -> Option<usize> {
    let (mut left, costs) = (trials.race_runs(), trials.wary_costs());
    let mut waiting = Vec::from_iter(ranking.iter().copied().filter(|&k| costs[k] < f64::INFINITY));
    let entrants = (left / RUNS_PER_ENTRANT).max(1).min(waiting.len());
    let mut racing: Vec<usize> = waiting.drain(..entrants).collect();
    for heat in 0.. {
        let seeds = (0..HEAT_SEEDS).map(|k| trials.seed + SEED_OFFSET + heat * HEAT_SEEDS + k);
        let unsettled = racing.iter().filter(|&&k| !trials.tried[k].is_deterministic());
        let runs =
            Vec::from_iter(unsettled.flat_map(|&k| seeds.clone().map(move |seed| (k, seed))));
        if runs.is_empty() || runs.len() > left {
            break;
        }
        left -= runs.len();
        trials.run(&runs);
        racing = standings(trials, racing);
        waiting.splice(0..0, racing.split_off(racing.len().div_ceil(2)));
        // If all who raced have diverged, the next in line is put to the test.
        if racing.is_empty() && !waiting.is_empty() {
            racing.push(waiting.remove(0));
        }
    }
    racing.first().or(waiting.first()).or(ranking.first()).copied()
}

/// Those of the trials that never diverged, by the mean rank of their runs.
fn standings(trials: &Trials, mut racing: Vec<usize>) -> Vec<usize> {
    racing.retain(|&k| !trials.tried[k].has_diverged());
    // A trial's first run got it into the race, and so flatters it.
    let costs = |k: usize| trials.tried[k].costs().skip(1);
    let mut scores =
        rank_scores(&Vec::from_iter(racing.iter().flat_map(|&k| costs(k)))).into_iter();
    let means = racing.iter().map(|&k| {
        let runs = costs(k).count();
        scores.by_ref().take(runs).sum::<f64>() / runs as f64
    });
    ascending(means).into_iter().map(|place| racing[place]).collect()
}
