//! Choosing one setting for several cases, which is then frozen and run on others.
//!
//! An optimizer is tuned or trained on each of the cases. Each result is then tried on all of them,
//! and the one with the lowest mean cost, which is about the logarithm of the gap, is taken.

use std::time::Instant;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::monitor::Progress;
use crate::optimizer::{Method, Settings};
use crate::run::Arena;
use crate::{Result, guarded, tune};

/// The seeds that each candidate is tried with on each case. They are those of tuning.
const SEEDS: u64 = 3;

/// How some candidates did.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Contest {
    /// For each candidate, the runs that diverged or failed, and the sum of the others' costs.
    totals: Vec<(usize, f64)>,
    /// The gradient work of all the runs.
    pub epochs: f64,
    /// Their seconds, added up.
    pub seconds: f64,
}

impl Contest {
    /// The runs of so many candidates on so many cases.
    pub fn runs(count: usize) -> usize {
        count * count * SEEDS as usize
    }

    /// Tries every candidate on one more case.
    pub fn add(
        &mut self,
        arena: &Arena,
        method: &Method,
        candidates: &[Settings],
        first_seed: u64,
        progress: &Progress,
    ) -> Result<()> {
        self.totals.resize(candidates.len(), (0, 0.0));
        let seeds = tune::seed(first_seed)..tune::seed(first_seed) + SEEDS;
        let runs = Vec::from_iter(
            (0..candidates.len()).flat_map(|index| seeds.clone().map(move |seed| (index, seed))),
        );
        let attempt = |&(index, seed): &(usize, u64)| {
            let clock = Instant::now();
            let outcome = guarded(|| arena.assess(method, &candidates[index], seed)).ok();
            progress.advance().map(|()| (index, outcome, clock.elapsed().as_secs_f64()))
        };
        for (index, outcome, seconds) in runs.par_iter().map(attempt).collect::<Result<Vec<_>>>()? {
            self.epochs += outcome.map_or(0.0, |outcome| outcome.epochs);
            self.seconds += seconds;
            match outcome.map(|outcome| outcome.cost).filter(|cost| cost.is_finite()) {
                Some(cost) => self.totals[index].1 += cost,
                None => self.totals[index].0 += 1,
            }
        }
        Ok(())
    }

    /// The candidate that diverged least often, and of those the one with the lowest cost.
    pub fn winner(&self) -> usize {
        let ranked = self.totals.iter().enumerate();
        ranked
            .min_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
            .map_or(0, |(index, _)| index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_that_diverges_somewhere_loses_to_one_that_never_does() {
        let contest =
            Contest { totals: vec![(1, -90.0), (0, -3.0), (0, -5.0)], ..Contest::default() };
        assert_eq!(contest.winner(), 2);
    }
}
