//! The cases of real data. Every second one was left unseen until the design was fixed.

use std::fmt;
use std::sync::Arc;

use rmo::data::Source;
use rmo::optimizer::{Budget, Workload};
use rmo::task::{Options, Task};
use rmo::{Error, Registry, Result};

/// The task, the data, the rank or 0 for the task's own, the epochs and the batch size.
#[derive(Clone, Copy)]
pub struct Case(&'static str, &'static str, usize, f64, usize);

const CASES: [Case; 46] = [
    Case("pca", "mnist-10k", 8, 1.0, 128),
    Case("pca", "orl-faces", 10, 10.0, 35),
    Case("pca", "letters", 4, 2.0, 128),
    Case("pca", "fashion-features", 16, 5.0, 128),
    Case("eigenvector", "fashion-features", 3, 10.0, 128),
    Case("eigenvector", "mnist-10k", 1, 1.0, 64),
    Case("clustering", "texture-covariances", 0, 3.0, 128),
    Case("clustering", "emg-covariances", 0, 1.0, 64),
    Case("clustering", "emg-covariances", 0, 5.0, 128),
    Case("clustering", "texture-covariances", 0, 10.0, 128),
    Case("barycenter", "emg-covariances", 0, 3.0, 128),
    Case("barycenter", "texture-covariances", 0, 2.0, 64),
    Case("faces", "orl-faces", 0, 5.0, 35),
    Case("faces", "mnist-10k", 0, 1.0, 128),
    Case("faces", "segment", 0, 10.0, 64),
    Case("texture", "texture-features", 0, 10.0, 128),
    Case("texture", "fashion-features", 0, 5.0, 64),
    Case("similarity", "fashion-features", 0, 0.25, 128),
    Case("similarity", "segment", 0, 0.5, 64),
    Case("reid", "fashion-features", 16, 2.0, 128),
    Case("reid", "texture-features", 0, 1.0, 96),
    Case("completion", "orl-faces", 5, 3.0, 35),
    Case("completion", "segment", 2, 5.0, 64),
    Case("gmml", "letters", 0, 10.0, 1),
    Case("gmml", "segment", 0, 20.0, 1),
    Case("tyler", "letters", 0, 2.0, 128),
    Case("tyler", "fashion-features", 0, 2.0, 128),
    Case("ica", "segment", 0, 10.0, 128),
    Case("ica", "letters", 0, 1.0, 128),
    Case("procrustes", "letters", 0, 2.0, 128),
    Case("mixture", "segment", 0, 4.0, 128),
    Case("mixture", "letters", 0, 0.5, 128),
    Case("network", "segment", 0, 8.0, 64),
    Case("network", "letters", 0, 1.0, 128),
    Case("low-rank", "orl-faces", 5, 2.0, 2048),
    Case("itml", "segment", 0, 2.0, 128),
    Case("cca", "letters", 3, 2.0, 128),
    Case("cca", "fashion-features", 5, 5.0, 128),
    Case("diagonalization", "emg-covariances", 0, 5.0, 128),
    Case("diagonalization", "texture-covariances", 0, 3.0, 64),
    Case("mmc", "segment", 0, 30.0, 1),
    Case("lmnn", "segment", 0, 2.0, 64),
    Case("few-shot", "texture-features", 0, 10.0, 1),
    Case("few-shot", "fashion-features", 0, 20.0, 1),
    Case("embedding", "wordnet-mammals", 0, 1.0, 128),
    Case("cca", "segment", 2, 10.0, 64),
];

/// The kinds of task that the family `standard` leaves out, a third of all.
const HELD_OUT: [&str; 9] = [
    "few-shot",
    "brascamp-lieb",
    "cca",
    "diagonalization",
    "synchronization",
    "phase-retrieval",
    "embedding",
    "mmc",
    "lmnn",
];

/// A task of many instances is measured on this many.
const MAX_INSTANCES: usize = 12;

pub fn of_set(set: &str) -> Result<Vec<Case>> {
    let (skip, step) = match set {
        "development" => (0, 2),
        "unseen" => (1, 2),
        "all" => (0, 1),
        _ => {
            return Err(Error::unknown("set", set, ["development", "unseen", "all", "robustness"]));
        }
    };
    Ok(CASES.into_iter().skip(skip).step_by(step).collect())
}

impl Case {
    pub fn is_of_a_trained_kind(&self) -> bool {
        !HELD_OUT.contains(&self.0)
    }

    pub fn set_up(&self, registry: &Registry) -> Result<(Vec<Arc<dyn Task>>, Workload)> {
        let Self(task, data, rank, epochs, batch_size) = *self;
        let kind = registry.task(task)?;
        let options =
            if rank == 0 { Options::default() } else { Options::default().with("rank", rank) };
        let mut tasks = kind.build(&kind.load(&Source::named(data))?.dataset, &options)?.practice;
        tasks.truncate(MAX_INSTANCES);
        let workload =
            Workload::new(Budget::Epochs(epochs), Some(batch_size), tasks[0].sampling())?;
        Ok((tasks, workload))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}, {} epochs", self.0, self.1, self.3)
    }
}
