//! Trials in single precision, which take about two thirds of the time.
//!
//! Tuning and training only need to rank settings. While a gap is far above what single precision
//! resolves, that ranks them as double precision does. Reported runs are never rehearsed.

use super::{Arena, Assessment, Objective, Run};
use crate::Fingerprint;
use crate::linalg::Precision;
use crate::manifold::Part;
use crate::optimizer::{Budget, Family, Method, Settings};
use crate::task::single::{self, Effect};
use crate::task::variant::in_single_precision;

/// A rehearsal stands if its gap is this many times the [resolution](single::resolution).
const MARGIN: f64 = 10.0;

impl Arena {
    /// Whether rehearsals would save time here, and leave a run as it is but for rounding.
    pub(crate) fn suits_rehearsal(&self) -> bool {
        let task = self.task();
        let gains = |part: &Part| Precision::working_for(part.shape) == Precision::F32;
        let is_large = || task.manifold().parts().iter().any(gains);
        self.tasks.len() == 1
            && task.precision() == Precision::F64
            && self.reference.is_known()
            && !matches!(self.workload.budget, Budget::Seconds(_))
            && Precision::F32.apply(is_large)
            && Effect::on(task) == Effect::Rounding
    }

    /// What [`Self::assess`] gives, from a run in single precision; none if that cannot be relied on.
    pub(crate) fn rehearse(
        &self,
        method: &Method,
        settings: &Settings,
        seed: u64,
    ) -> Option<Assessment> {
        // Line searches compare nearly equal losses, and so may a method that rmo does not know.
        let is_robust =
            method.fingerprint == Fingerprint::BuiltIn && method.family != Family::FullGradient;
        if !(self.rehearses && is_robust) || self.delegate.is_some() {
            return None;
        }
        let task = &in_single_precision(self.tasks[0].clone());
        let (assessment, end) =
            self.assess_run(Run { task, method, settings, workload: self.workload, seed });
        let deciding_gap = match self.objective {
            Objective::Gap => assessment.gap.abs(),
            Objective::Target => assessment.gap.max(self.target),
        };
        let stands = deciding_gap.is_infinite()
            || deciding_gap > MARGIN * single::resolution(self.task(), &end);
        stands.then_some(assessment)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Registry;
    use crate::data::Source;
    use crate::optimizer::{Workload, rlbfgs, rsgd};
    use crate::task::Options;

    fn arena(batch_size: usize, epochs: f64) -> Arena {
        let (registry, data) = (Registry::default(), "synthetic:n=400,d=128,rank=8,gap=0.9");
        let kind = registry.task("pca").unwrap();
        let dataset = kind.load(&Source::named(data)).unwrap().dataset;
        let tasks = kind.build(&dataset, &Options::default().with("rank", 8)).unwrap().instances;
        let optima = crate::reference::find(&tasks).unwrap();
        let mut arena = Arena::new(tasks, Workload::of(Budget::Epochs(epochs), batch_size), optima);
        arena.rehearses = arena.suits_rehearsal();
        arena
    }

    #[test]
    fn a_rehearsal_gives_the_true_gap_or_none() {
        let method = rsgd().fingerprint(Fingerprint::BuiltIn);
        let settings = method.complete(Settings::default().with(Settings::LR, 0.3), 1.0);
        let noisy = arena(20, 3.0);
        let (rehearsed, real) =
            (noisy.rehearse(&method, &settings, 0).unwrap(), noisy.assess(&method, &settings, 0));
        assert!(rehearsed.gap != real.gap && (rehearsed.gap / real.gap - 1.0).abs() < 1e-3);

        let converging = arena(400, 200.0);
        assert!(converging.assess(&method, &settings, 0).gap < 1e-9);
        assert_eq!(converging.rehearse(&method, &settings, 0), None);
    }

    #[test]
    fn line_searches_and_unknown_methods_are_not_rehearsed() {
        let own = rsgd().fingerprint(Fingerprint::Executable);
        for method in [rlbfgs().fingerprint(Fingerprint::BuiltIn), own] {
            let settings = method.complete(Settings::default().with(Settings::LR, 0.3), 1.0);
            assert_eq!(arena(20, 3.0).rehearse(&method, &settings, 0), None);
        }
    }
}
