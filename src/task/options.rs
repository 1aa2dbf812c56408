//! The options that change a task.

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Where SPD centroids start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Init {
    /// At I times the geometric mean of the data's eigenvalues, so that units do not matter.
    Scaled,
    /// At I, as in the paper.
    Identity,
}

/// Options for tasks. Each task names those that it takes.
#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Task options")]
#[non_exhaustive]
pub struct Options {
    /// Columns of the point (pca, eigenvector, completion, reid)
    #[arg(long, value_name = "P")]
    pub rank: Option<usize>,
    /// Ignore the labels and fit K centroids (clustering)
    #[arg(long, value_name = "K")]
    pub clusters: Option<usize>,
    /// Where centroids start (clustering, barycenter) [default: scaled]
    #[arg(long)]
    pub init: Option<Init>,
    /// Do not subtract the training mean (pca, eigenvector)
    #[arg(long)]
    pub no_center: bool,
    /// Drop the manifold constraint (faces, texture, similarity, reid)
    #[arg(long)]
    pub unconstrained: bool,
    /// Classes in an episode (few-shot) [default: 5]
    #[arg(long, value_name = "N")]
    pub ways: Option<usize>,
    /// Support samples of each class (few-shot) [default: both 1 and 5]
    #[arg(long, value_name = "K")]
    pub shots: Option<usize>,
    /// Episodes to report on (few-shot) [default: 600]
    #[arg(long, value_name = "N")]
    pub episodes: Option<usize>,
    /// The fraction of a dense matrix that is observed (completion) [default: 0.3]
    #[arg(long, value_name = "FRACTION")]
    pub observed: Option<f64>,
    /// The ridge penalty on the coefficients (completion) [default: 1e-6]
    #[arg(long, value_name = "X")]
    pub lambda: Option<f64>,
}

impl Options {
    /// The options that are set, by the names of their flags.
    pub(crate) fn given(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut given)) = serde_json::to_value(self) else { return Map::new() };
        given.retain(|_, value| !matches!(value, Value::Null | Value::Bool(false)));
        given
    }

    /// These options without any that are not in `names`.
    pub(super) fn only(&self, names: &[&str]) -> Self {
        let mut given = self.given();
        given.retain(|name, _| names.contains(&name.as_str()));
        serde_json::from_value(Value::Object(given)).unwrap_or_default()
    }

    /// The options other than the rank in words, such as `clusters=8 no-center`.
    pub(crate) fn variant(&self) -> String {
        let words = self.given().into_iter().filter(|(name, _)| name != "rank");
        let words = words.map(|(name, value)| match value {
            Value::Bool(_) => name,
            Value::String(text) => format!("{name}={text}"),
            number => format!("{name}={number}"),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}
