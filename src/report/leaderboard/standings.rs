//! Scores, mean ranks and the differences that hold.

use serde::Serialize;

use super::statistics::{holm, ranks, signed_rank};
use crate::bench::rows::{Division, Status, SummaryRow};
use crate::report::comparison::{Comparison, Objective};

/// A gap this many times the best earns nothing. Gaps span decades, so credit falls with the logarithm.
pub const MAX_GAP_RATIO: f64 = 1e3;

/// Work this many times the best earns nothing, and credit falls linearly, both as in AlgoPerf
/// (Dahl et al., 2023).
pub const MAX_WORK_RATIO: f64 = 4.0;

/// The chance that any of the differences said to hold is there by luck.
pub const SIGNIFICANCE: f64 = 0.05;

/// A row of `leaderboard.csv`.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Standing<'a> {
    pub optimizer: &'a str,
    /// The most preparation that it had in any case.
    pub division: Option<Division>,
    /// The area under its performance profile, from 0 to 1.
    pub score: f64,
    /// In a case that it did not run or finish, it shares the last place.
    pub mean_rank: f64,
    /// The cases in which it was not skipped.
    pub cases: usize,
    /// Its cost in each case, as a multiple of the best.
    #[serde(skip)]
    ratios: Vec<Option<f64>>,
}

/// The optimizers of all divisions, scored on one scale. A task's own direct or classical method is
/// not among them.
pub struct Leaderboard<'a> {
    pub comparisons: &'a [Comparison<'a>],
    /// By division, and then best first.
    pub standings: Vec<Standing<'a>>,
}

impl<'a> Leaderboard<'a> {
    /// There is one if there are two cases or more.
    pub fn new(comparisons: &'a [Comparison<'a>]) -> Option<Self> {
        let mut standings: Vec<Standing> = Vec::new();
        let rows = comparisons.iter().flat_map(|each| &each.ranking);
        for row in rows.filter(|row| competes(row)) {
            match standings.iter_mut().find(|known| known.optimizer == row.optimizer) {
                Some(known) => known.division = known.division.max(row.division),
                None => standings.push(Standing {
                    optimizer: &row.optimizer,
                    division: row.division,
                    ..Standing::default()
                }),
            }
        }
        if comparisons.len() < 2 || standings.is_empty() {
            return None;
        }
        let names = Vec::from_iter(standings.iter().map(|standing| standing.optimizer));
        for comparison in comparisons {
            let ratios = ratios(comparison, &names, |row| comparison.cost(row));
            let ranks = ranks(&Vec::from_iter(ratios.iter().map(|r| r.unwrap_or(f64::INFINITY))));
            for ((standing, ratio), rank) in standings.iter_mut().zip(ratios).zip(ranks) {
                standing.score += ratio.map_or(0.0, |ratio| credit(comparison.objective, ratio));
                standing.mean_rank += rank;
                standing.cases += usize::from(ratio.is_some());
                standing.ratios.push(ratio);
            }
        }
        for standing in &mut standings {
            standing.score /= comparisons.len() as f64;
            standing.mean_rank /= comparisons.len() as f64;
        }
        standings.sort_by(|a, b| {
            (a.division.cmp(&b.division))
                .then(b.score.total_cmp(&a.score))
                .then(a.mean_rank.total_cmp(&b.mean_rank))
        });
        Some(Self { comparisons, standings })
    }

    /// For each standing, the places of those that it beats. Each pair is tested on the logarithms of
    /// its ratios, over the cases that both ran.
    pub fn beaten(&self) -> Vec<Vec<usize>> {
        let count = self.standings.len();
        let pairs = Vec::from_iter((0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b))));
        let tests = Vec::from_iter(pairs.iter().map(|&(a, b)| {
            let cases = self.standings[a].ratios.iter().zip(&self.standings[b].ratios);
            let both = cases.filter_map(|(a, b)| a.zip(*b));
            signed_rank(&Vec::from_iter(both.map(|(a, b)| if a == b { 0.0 } else { (b / a).ln() })))
        }));
        let holds = holm(&Vec::from_iter(tests.iter().map(|test| test.p)), SIGNIFICANCE);
        let mut beaten = vec![Vec::new(); count];
        for (((a, b), test), _) in pairs.into_iter().zip(tests).zip(holds).filter(|each| each.1) {
            let (winner, loser) = if test.is_positive { (a, b) } else { (b, a) };
            beaten[winner].push(loser);
        }
        beaten
    }

    /// The cases that it takes for a difference to hold, even if one optimizer wins them all.
    pub fn cases_needed(&self) -> usize {
        let pairs = (self.standings.len() * (self.standings.len() - 1) / 2).max(1);
        (2.0 * pairs as f64 / SIGNIFICANCE).log2().ceil() as usize
    }
}

fn competes(row: &SummaryRow) -> bool {
    row.division.is_some() && row.status != Status::Skipped
}

/// The cost of each of `names` as a multiple of their best. It is infinite for one that did not finish
/// every seed, and `None` for one that did not run.
pub fn ratios(
    comparison: &Comparison,
    names: &[&str],
    cost: impl Fn(&SummaryRow) -> f64,
) -> Vec<Option<f64>> {
    let cost = |row: &SummaryRow| if row.status == Status::Ok { cost(row) } else { f64::INFINITY };
    let row = |name: &&str| comparison.row(name).filter(|row| row.status != Status::Skipped);
    let costs = Vec::from_iter(names.iter().map(|name| row(name).map(cost)));
    let best = costs.iter().flatten().copied().fold(f64::INFINITY, f64::min);
    let ratio = |cost: f64| match cost.is_finite() {
        // A best cost of zero ties with itself, and no factor of it reaches any other.
        true if cost == best => 1.0,
        true => cost / best,
        false => f64::INFINITY,
    };
    costs.into_iter().map(|cost| cost.map(ratio)).collect()
}

/// What one case adds to the area under a performance profile.
fn credit(objective: Objective, ratio: f64) -> f64 {
    let shortfall = match objective {
        Objective::Gap => ratio.ln() / MAX_GAP_RATIO.ln(),
        Objective::Target => (ratio - 1.0) / (MAX_WORK_RATIO - 1.0),
    };
    (1.0 - shortfall).max(0.0)
}
