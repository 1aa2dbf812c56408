//! Problems whose reported runs optimize on the test split, which tuning and training never saw.

use std::sync::Arc;

use super::features::Features;
use super::kind::{Problem, TaskKind, TestSplit};
use super::options::Options;
use crate::data::{Content, Dataset, Samples};
use crate::{Error, Result};

impl TaskKind {
    /// As [`Self::build`], but the instances optimize on the test split.
    pub fn build_on_test(&self, dataset: &Dataset, options: &Options) -> Result<Problem> {
        let mut problem = self.build(dataset, options)?;
        let refuse = |cause| {
            Error::input(format!("{}: cannot optimize on the test split: {cause}", dataset.origin))
        };
        let samples = match (self.test_split, &dataset.content) {
            (TestSplit::Episodes, _) => return Ok(problem),
            (TestSplit::Classes, _) => Features::of(dataset)?.with_disjoint_classes()?.samples(),
            (TestSplit::Samples, Content::Samples(samples)) => samples.clone(),
            _ => return Err(refuse("this data has none")),
        };
        let train = samples.test.clone().ok_or_else(|| refuse("this data has none"))?;
        // Retrieval means something only on classes that the run has not seen.
        let test = if self.test_split == TestSplit::Classes { &samples.train } else { &train };
        let (test, classes) = (Some(test.clone()), samples.classes.clone());
        let content = Content::Samples(Arc::new(Samples { train, test, classes }));
        let origin = format!("{} (its test split)", dataset.origin);
        let on_test = self.build(&Dataset { content, origin, ..dataset.clone() }, options)?;
        if on_test.task().manifold().shape() != problem.task().manifold().shape() {
            return Err(refuse("its classes are not those of the training split"));
        }
        problem.instances = on_test.instances;
        Ok(problem)
    }
}
