//! The pretrained optimizer's weights on disk. `docs/pretrained.md` has the layout.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::data::hdf5::{Array, Document};
use crate::linalg::{Blocks, Shape};
use crate::optimizer::Settings;
use crate::optimizer::pretrained::Weights;
use crate::{Error, Result};

const FORMAT: &str = "rmo-pretrained";
const VERSION: &str = "1";
const ROW: Shape = Shape::matrix(1, Weights::COUNT);
/// The arrays: the weights, and Adam's two moments.
const ARRAYS: [&str; 3] = ["weights", "memory/0", "memory/1"];

/// A round of generations.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    /// The generations up to its end.
    pub generations: usize,
    /// The mean logarithm of the final gap over the initial one, in its runs.
    pub score: f64,
    /// The same for the weights at its end, in runs that are the same for all rounds.
    pub validation: f64,
    /// The seconds since training began.
    pub seconds: f64,
}

/// The weights that a training on a family has reached.
#[derive(Debug, Clone, PartialEq)]
pub struct FamilyCheckpoint {
    /// The family's name.
    pub family: String,
    /// The hash of all that decides the training.
    pub key: String,
    /// The rounds so far.
    pub(crate) log: Vec<LogLine>,
    pub(super) weights: Weights,
    pub(super) moments: [Blocks; 2],
}

/// The root attribute `training`.
#[derive(Serialize, Deserialize)]
struct Record {
    family: String,
    key: String,
    log: Vec<LogLine>,
}

impl FamilyCheckpoint {
    /// A training that has not begun.
    pub fn new(family: String, key: String, weights: Weights) -> Self {
        Self { family, key, log: Vec::new(), weights, moments: [ROW; 2].map(Blocks::zeros) }
    }

    /// The generations so far.
    pub fn generations(&self) -> usize {
        self.log.last().map_or(0, |line| line.generations)
    }

    /// The weights.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// The settings with which the method `pretrained` runs these weights.
    pub fn settings(&self) -> Settings {
        Settings::default().with_weights(self.weights.clone())
    }

    /// Writes the file, whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        let record =
            Record { family: self.family.clone(), key: self.key.clone(), log: self.log.clone() };
        let training = serde_json::json!(record).to_string();
        let mut file = Document::default();
        for (name, text) in
            [("format", FORMAT), ("format_version", VERSION), ("training", &training)]
        {
            file.attributes.insert(name.into(), text.into());
        }
        for (name, values) in
            ARRAYS.into_iter().zip([self.weights.values(), &self.moments[0], &self.moments[1]])
        {
            file.arrays
                .insert(name.into(), Array { shape: vec![values.len()], values: values.into() });
        }
        file.write(path)
    }

    /// Reads a file that `rmo train --family` wrote.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&Document::read(path)?).map_err(|cause| Error::in_file(path, cause))
    }

    fn parse(file: &Document) -> Result<Self, String> {
        let attribute = |name| file.attributes.get(name).map_or("none", String::as_str);
        if attribute("format") != FORMAT {
            return Err("not weights for `pretrained`; `rmo train --family` writes those".into());
        }
        let version = attribute("format_version");
        if version != VERSION {
            return Err(format!("it has format version {version}, and this rmo reads {VERSION}"));
        }
        let Record { family, key, log } = serde_json::from_str(attribute("training"))
            .map_err(|cause| format!("the attribute `training` is damaged: {cause}"))?;
        let [weights, first, second] = ARRAYS.map(|name| {
            let whole = file.arrays.get(name).and_then(|array| Weights::new(array.values.clone()));
            whole.ok_or_else(|| format!("/{name} must hold {} finite numbers", Weights::COUNT))
        });
        let moments = [first?, second?].map(|moment| Blocks::from_slice(ROW, moment.values()));
        Ok(Self { family, key, log, weights: weights?, moments })
    }
}
