//! A learned optimizer on disk, with how it was trained. `docs/learned-optimizer.md` has the layout.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::recipe::{Recipe, Stage, word};
use super::round::Unfinished;
use crate::data::hdf5::{Array, Document};
use crate::linalg::{Blocks, Shape};
use crate::optimizer::learned::{Architecture, Model};
use crate::optimizer::{Settings, Workload};
use crate::task::Task;
use crate::{Error, Result};

const FORMAT: &str = "rmo-checkpoint";
const VERSION: u32 = 1;

/// Everything that decides the result of training.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The task's name.
    pub task: String,
    /// The options that change the task, in words.
    pub variant: String,
    /// The data set's name.
    pub dataset: String,
    /// The hash of its content.
    pub data_hash: String,
    /// The budget and the batch size of the runs to train for.
    pub workload: Option<Workload>,
    /// The scheme and the network.
    pub recipe: Recipe,
    /// The optimizer steps that default training may spend.
    pub allowance: u64,
    /// The seed from which training derives its own.
    pub seed: u64,
    /// The hash of the code that trains.
    pub code: String,
}

/// One meta-step.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LogEntry {
    /// Its stage.
    pub stage: Stage,
    /// The meta-loss; none at the start, and if the step was skipped as non-finite.
    pub loss: Option<f64>,
    /// The norm of the meta-gradient, in a stage that has one.
    pub gradient_norm: Option<f64>,
    /// The objective on held-out seeds, at the end of a round.
    pub validation: Option<f64>,
    /// The seconds since training began.
    pub seconds: f64,
    /// The peak heap since training began.
    pub peak_bytes: u64,
}

/// The best optimizer that a training has found so far.
#[derive(Debug, Clone, PartialEq)]
pub struct Checkpoint {
    /// How it was trained.
    pub(crate) origin: Origin,
    /// Its objective on held-out seeds, which is about the logarithm of the final gap.
    pub(crate) validation: f64,
    /// Every meta-step.
    pub(crate) log: Vec<LogEntry>,
    /// What training took on the clock.
    pub(crate) seconds: f64,
    /// The gradient work of training, the tuning of its teacher included.
    pub(crate) epochs: f64,
    /// What the tuning of its teacher took, if that was tuned.
    pub(crate) tuning_seconds: Option<f64>,
    pub(super) model: Model,
    pub(super) unfinished: Option<Unfinished>,
}

/// The root attribute `training`.
#[derive(Serialize, Deserialize)]
struct Record {
    origin: Origin,
    validation: f64,
    seconds: f64,
    epochs: f64,
    tuning_seconds: Option<f64>,
}

impl Checkpoint {
    /// Whether training ran to its end.
    pub(crate) fn is_finished(&self) -> bool {
        self.unfinished.is_none()
    }

    /// The meta-steps that were skipped because they were not finite.
    pub(crate) fn skipped(&self) -> usize {
        self.log.iter().filter(|entry| entry.stage != Stage::Start && entry.loss.is_none()).count()
    }

    /// The recipe as `name=value` words.
    pub(crate) fn description(&self) -> String {
        let (recipe, architecture) = (&self.origin.recipe, &self.model.architecture);
        let scheme = recipe.scheme.as_ref().map_or("default".into(), word);
        let without = recipe.without.iter().map(|addition| format!(" without={}", word(addition)));
        let (network, weights) = (word(&architecture.network), word(&architecture.weights));
        format!(
            "scheme={scheme} network={network} weights={weights}{}",
            without.collect::<String>()
        )
    }

    /// The settings with which the method `rmo` runs this optimizer.
    pub fn settings(&self) -> Settings {
        Settings::default().with_weights(self.model.clone())
    }

    /// Why this optimizer cannot run on a task, if it cannot.
    pub fn misfit(&self, name: &str, task: &dyn Task) -> Option<String> {
        let (trained, wanted) = (self.model.architecture.shape, task.manifold().shape());
        if self.origin.task != name {
            return Some(format!(
                "it was trained for task `{}`, not for `{name}`",
                self.origin.task
            ));
        }
        (trained != wanted)
            .then(|| format!("it was trained for points of {trained}, and these are {wanted}"))
    }

    /// Writes the file, whole or not at all.
    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let &Self { validation, seconds, epochs, tuning_seconds, .. } = self;
        let record =
            Record { origin: self.origin.clone(), validation, seconds, epochs, tuning_seconds };
        let mut file = ModelFile(Document::default());
        file.0.attributes.extend([
            ("format".into(), FORMAT.into()),
            ("format_version".into(), VERSION.to_string()),
        ]);
        file.put_json("training", &record);
        file.put_model("model", &self.model);
        let rows = Vec::from_iter(self.log.iter().flat_map(LogEntry::to_row));
        file.put(
            "log",
            &Blocks::from_slice(Shape::matrix(self.log.len(), LogEntry::COLUMNS), &rows),
        );
        if let Some(Unfinished { current, memory }) = &self.unfinished {
            file.put_model("current", current);
            memory
                .iter()
                .enumerate()
                .for_each(|(index, part)| file.put(&format!("memory/{index}"), part));
        }
        file.0.write(path)
    }

    /// Reads a file that `rmo train` wrote.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_store(&ModelFile(Document::read(path)?))
            .map_err(|cause| Error::in_file(path, cause))
    }

    fn from_store(file: &ModelFile) -> Result<Self, String> {
        let attribute = |name| file.0.attributes.get(name).map(String::as_str);
        if attribute("format") != Some(FORMAT) {
            return Err("not a checkpoint; `rmo train` writes one".into());
        }
        let version = attribute("format_version").unwrap_or("none");
        if version != VERSION.to_string() {
            return Err(format!(
                "the checkpoint has format version {version}, and this rmo reads {VERSION}"
            ));
        }
        let Record { origin, validation, seconds, epochs, tuning_seconds } =
            file.json("training")?;
        let log = file
            .get("log")?
            .rows()
            .map(LogEntry::from_row)
            .collect::<Option<_>>()
            .ok_or("/log is damaged")?;
        let unfinished = attribute("current").map(|_| {
            let memory =
                (0..).map_while(|index| file.get(&format!("memory/{index}")).ok()).collect();
            file.model("current").map(|current| Unfinished { current, memory })
        });
        Ok(Self {
            origin,
            validation,
            log,
            seconds,
            epochs,
            tuning_seconds,
            model: file.model("model")?,
            unfinished: unfinished.transpose()?,
        })
    }
}

impl LogEntry {
    const COLUMNS: usize = 6;

    fn to_row(&self) -> [f64; Self::COLUMNS] {
        let [loss, norm, validation] =
            [self.loss, self.gradient_norm, self.validation].map(|v| v.unwrap_or(f64::NAN));
        [self.stage as usize as f64, loss, norm, validation, self.seconds, self.peak_bytes as f64]
    }

    fn from_row(row: &[f64]) -> Option<Self> {
        let &[stage, loss, norm, validation, seconds, peak_bytes] = row else { return None };
        let [loss, gradient_norm, validation] =
            [loss, norm, validation].map(|v| v.is_finite().then_some(v));
        let stage = *Stage::ALL.get(stage as usize)?;
        Some(Self {
            stage,
            loss,
            gradient_norm,
            validation,
            seconds,
            peak_bytes: peak_bytes as u64,
        })
    }
}

/// A model's attribute. Its arrays are in the group of the same name.
#[derive(Serialize, Deserialize)]
struct Header {
    architecture: Architecture,
    base_rate: f64,
    typical_rms: f64,
    horizon: f64,
}

/// An HDF5 document of matrices and JSON attributes.
struct ModelFile(Document);

impl ModelFile {
    fn put_json(&mut self, name: &str, value: &impl Serialize) {
        self.0.attributes.insert(name.into(), serde_json::json!(value).to_string());
    }

    fn json<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T, String> {
        let text = self.0.attributes.get(name).map_or("", String::as_str);
        serde_json::from_str(text)
            .map_err(|cause| format!("the attribute `{name}` is damaged: {cause}"))
    }

    fn put(&mut self, name: &str, matrix: &Blocks) {
        let shape = vec![matrix.shape().rows, matrix.shape().cols];
        self.0.arrays.insert(name.into(), Array { shape, values: matrix.to_vec() });
    }

    fn get(&self, name: &str) -> Result<Blocks, String> {
        match self.0.arrays.get(name).map(|array| (&array.shape[..], &array.values)) {
            Some((&[rows @ (1..), cols @ (1..)], values)) => {
                Ok(Blocks::from_slice(Shape::matrix(rows, cols), values))
            }
            _ => Err(format!("/{name} is missing or is not a matrix")),
        }
    }

    fn put_model(&mut self, group: &str, model: &Model) {
        let &Model { base_rate, typical_rms, horizon, .. } = model;
        self.put_json(
            group,
            &Header { architecture: model.architecture.clone(), base_rate, typical_rms, horizon },
        );
        self.put(&format!("{group}/map_basis"), &model.map_basis);
        self.put(&format!("{group}/map_spectrum"), &model.map_spectrum);
        for (index, tensor) in model.tensors.iter().enumerate() {
            self.put(&format!("{group}/tensors/{index}"), tensor);
        }
    }

    fn model(&self, group: &str) -> Result<Model, String> {
        let Header { architecture, base_rate, typical_rms, horizon } = self.json(group)?;
        let checked = |name: &str, shape: Shape| match self.get(&format!("{group}/{name}"))? {
            found if found.shape() != shape => {
                Err(format!("/{group}/{name} is {}, not {shape}", found.shape()))
            }
            found if !found.is_finite() => Err(format!("/{group}/{name} holds NaN or infinity")),
            found => Ok(found),
        };
        let rank = self.get(&format!("{group}/map_spectrum"))?.len();
        let map_basis = checked("map_basis", Shape::matrix(rank, architecture.shape.rows))?;
        let map_spectrum = checked("map_spectrum", Shape::matrix(1, rank))?;
        let shapes = Model::shapes(&architecture).into_iter().enumerate();
        let tensors = shapes
            .map(|(index, shape)| checked(&format!("tensors/{index}"), shape))
            .collect::<Result<_, _>>()?;
        Ok(Model {
            architecture,
            tensors,
            map_basis,
            map_spectrum,
            base_rate,
            typical_rms,
            horizon,
        })
    }
}
