//! Whether a row became slower, on a machine whose own speed comes and goes.

use std::collections::BTreeMap;

use crate::bench::median;
use crate::bench::rows::{Case, RunRow, Status};

/// The fewest seeds whose agreement can show a slowdown near the threshold.
pub const MIN_SEEDS: usize = 3;

/// Below this, a timing says more about the CPU's caches than about the code.
const MIN_SECONDS: f64 = 2e-4;

/// A slowdown by this factor counts however few or brief the runs are.
pub const FAR_BEYOND_NOISE: f64 = 3.0;

/// What the samples say about a row's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    Fine,
    Slower,
    /// Noise leaves the answer open.
    Open,
}

/// One seed's times, each as a multiple of the baseline's.
#[derive(Debug, Clone, Copy)]
pub struct Ratios {
    step: f64,
    calibration: f64,
    /// The median `step` of the optimizers that took turns with this one.
    typical: f64,
}

impl Ratios {
    /// The ratios of each row, for the seeds that both finished.
    pub fn by_row<'a>(
        before: &'a [RunRow],
        after: &'a [RunRow],
    ) -> BTreeMap<(&'a Case, &'a str), Vec<Self>> {
        let key = |run: &'a RunRow| (&run.case, run.seed, run.optimizer.as_str());
        let twins: BTreeMap<_, _> = after.iter().map(|run| (key(run), run)).collect();
        let mut turns = BTreeMap::<_, Vec<_>>::new();
        for old in before {
            let ratios = twins.get(&key(old)).and_then(|new| Self::of(old, new));
            let named = ratios.map(|ratios| (old.optimizer.as_str(), ratios));
            turns.entry((&old.case, old.seed)).or_default().extend(named);
        }
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for ((case, _), turn) in turns {
            let Some(typical) = median(turn.iter().map(|(_, ratios)| ratios.step)) else {
                continue;
            };
            for (optimizer, ratios) in turn {
                rows.entry((case, optimizer)).or_default().push(Self { typical, ..ratios });
            }
        }
        rows
    }

    fn of(old: &RunRow, new: &RunRow) -> Option<Self> {
        let step = |run: &RunRow| {
            Some(run.wall_s? / run.steps?.max(1) as f64).filter(|_| run.status == Status::Ok)
        };
        let step = step(new)? / step(old)?;
        Some(Self { step, calibration: new.calibration_s? / old.calibration_s?, typical: step })
    }

    /// The change that is not the machine's. A busy machine slows steps by between once and twice
    /// as much as the calibration, and within those bounds the other optimizers say by how much.
    pub fn own(&self) -> f64 {
        let (once, twice) = (self.calibration, self.calibration.powi(2));
        self.step / self.typical.max(once.min(twice)).min(once.max(twice))
    }

    /// The same, unless all the optimizers have become slower together.
    fn at_most(&self) -> f64 {
        self.own().max(self.step / self.calibration)
    }
}

/// Whether the clock ran too briefly on a row's median seed to show a small change.
pub fn is_brief(runs: &[&RunRow]) -> bool {
    let timed = |run: &&RunRow| Some(run.wall_s? * run.timed_runs.unwrap_or(1) as f64);
    median(runs.iter().filter_map(timed)).is_none_or(|seconds| seconds < MIN_SECONDS)
}

/// A row is slower if its median seed is over the threshold and even its lower quartile is over
/// half of it. It is fine if its upper quartile is under the threshold.
pub fn judge(ratios: &[Ratios], is_brief: bool, threshold: f64) -> Timing {
    let Some(middle) = median(ratios.iter().map(Ratios::own)) else { return Timing::Open };
    let ranked = |figure: fn(&Ratios) -> f64, rank: usize| {
        let mut figures = Vec::from_iter(ratios.iter().map(figure));
        *figures.select_nth_unstable_by(rank, f64::total_cmp).1
    };
    let quarter = (ratios.len() - 1) / 4;
    if ranked(Ratios::at_most, ratios.len() - 1 - quarter) <= 1.0 + threshold {
        Timing::Fine
    } else if middle > 1.0 + threshold
        && ranked(Ratios::own, quarter) > 1.0 + threshold / 2.0
        && (middle >= FAR_BEYOND_NOISE || (ratios.len() >= MIN_SEEDS && !is_brief))
    {
        Timing::Slower
    } else {
        Timing::Open
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_needs_agreeing_seeds_to_be_called_slower() {
        let verdict = |steps: &[f64]| {
            let ratios = steps.iter().map(|&step| Ratios { step, calibration: 1.0, typical: step });
            judge(&Vec::from_iter(ratios), false, 0.15)
        };
        assert_eq!(verdict(&[0.9, 1.0, 1.0, 1.1, 3.0]), Timing::Fine);
        assert_eq!(verdict(&[0.9, 1.25, 1.3, 1.3, 1.4]), Timing::Slower);
        assert_eq!(verdict(&[0.8, 0.9, 1.3, 1.3, 1.4]), Timing::Open);
        assert_eq!(verdict(&[1.5]), Timing::Open);
        assert_eq!(verdict(&[10.0]), Timing::Slower);
    }

    #[test]
    fn the_other_optimizers_tell_a_slowdown_from_a_busy_machine() {
        let verdicts = |calibration: f64, steps: [f64; 3]| {
            let runs = |calibration: f64, steps: [f64; 3]| {
                let run = |seed, (name, seconds): (&str, f64)| RunRow {
                    optimizer: name.into(),
                    seed,
                    status: Status::Ok,
                    steps: Some(10),
                    wall_s: Some(seconds),
                    calibration_s: Some(calibration),
                    ..RunRow::default()
                };
                let turn =
                    |seed| ["a", "b", "c"].into_iter().zip(steps).map(move |row| run(seed, row));
                Vec::from_iter((0..5).flat_map(turn))
            };
            let (before, after) = (runs(1.0, [1.0; 3]), runs(calibration, steps));
            let rows = Ratios::by_row(&before, &after);
            Vec::from_iter(rows.values().map(|ratios| judge(ratios, false, 0.15)))
        };
        use Timing::{Fine, Open, Slower};
        assert_eq!(verdicts(1.25, [1.3; 3]), [Fine; 3]);
        assert_eq!(verdicts(1.25, [1.55; 3]), [Open; 3]);
        assert_eq!(verdicts(1.25, [2.0; 3]), [Slower; 3]);
        assert_eq!(verdicts(1.25, [1.7, 1.3, 1.3]), [Slower, Fine, Fine]);
        // Here it was the baseline that ran on a busy machine.
        assert_eq!(verdicts(0.8, [0.86, 0.66, 0.66]), [Slower, Fine, Fine]);
    }
}
