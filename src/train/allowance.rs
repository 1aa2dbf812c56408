//! The limit on default training where steps are costly.

use crate::optimizer::Workload;
use crate::task::Task;

/// The multiplications that training may always take: about a minute's worth on two cores.
const FREE_OPERATIONS: f64 = 2e12;
/// It may also take as long as this many runs, which is about three times an optimizer's tuning.
const RUNS: u64 = 300;

/// The most optimizer steps that default training spends, whatever the task allows.
pub fn max_steps(task: &dyn Task, workload: Workload) -> u64 {
    let (batch, geometry) = workload.step_operations(task);
    let run = workload.steps(task.sampling()).unwrap_or(0);
    ((FREE_OPERATIONS / (batch + geometry)) as u64).max(RUNS.saturating_mul(run))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Registry;
    use crate::data::Source;
    use crate::optimizer::Budget;
    use crate::task::Options;

    #[test]
    fn only_costly_steps_shorten_training() {
        let registry = Registry::default();
        let kind = registry.task("pca").unwrap();
        let steps = |data| {
            let dataset = kind.load(&Source::named(data)).unwrap().dataset;
            let problem = kind.build(&dataset, &Options::default()).unwrap();
            [100, 1000].map(|run| max_steps(problem.task(), Workload::of(Budget::Steps(run), 32)))
        };
        assert!(steps("synthetic:n=32,d=784")[0] > kind.training_steps);
        assert_eq!(steps("synthetic:n=32,d=20000"), [30_000, 300_000]);
    }
}
