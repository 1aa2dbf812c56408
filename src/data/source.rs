//! Where a data set is, and the choices that settle how to read it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Wanted, catalog};

/// Which axis of an array counts the samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum SampleAxis {
    /// n×d or n×d×d.
    First,
    /// d×n or d×d×n.
    Last,
}

/// The character between the whole and the fractional part of a number in a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DecimalMark {
    /// 1.5
    Point,
    /// 1,5
    Comma,
}

/// A data set and how to read it. Each field is a flag, and a key in manifests and sweep files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[command(about = None, long_about = None)]
pub struct Source {
    /// An embedded name, a fetched name or a path.
    #[arg(skip)]
    pub data: String,
    /// The array of training samples: its path in the file, or a file of its own.
    #[arg(long, value_name = "PATH")]
    pub x: Option<String>,
    /// The array of training labels.
    #[arg(long, value_name = "PATH")]
    pub y: Option<String>,
    /// The array of test samples.
    #[arg(long, value_name = "PATH")]
    pub test_x: Option<String>,
    /// The array of test labels.
    #[arg(long, value_name = "PATH")]
    pub test_y: Option<String>,
    /// Take the test split from a second file.
    #[arg(long, value_name = "FILE")]
    pub test_data: Option<PathBuf>,
    /// Hold out this share of each class as the test split.
    #[arg(long, value_name = "FRACTION")]
    pub test_fraction: Option<f64>,
    /// The seed of --test-fraction.
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    pub split_seed: u64,
    /// Which axis counts the samples, where the shapes leave it open.
    #[arg(long, value_name = "AXIS")]
    pub sample_axis: Option<SampleAxis>,
    /// Read no labels, even if the file has some.
    #[arg(long)]
    pub no_labels: bool,
    /// Leave out the samples that lack a value or a label.
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drop_missing: bool,
    /// Replace each SPD sample X by (1 − A)·X + A·(tr X / d)·I, which mends singular ones.
    #[arg(long, value_name = "A")]
    pub shrinkage: Option<f64>,
    /// A table's column of labels: its name, or its number from 1.
    #[arg(long, value_name = "COLUMN")]
    pub label: Option<String>,
    /// Keep apart a table's labels that differ only in case or a final period, or look missing.
    #[arg(long)]
    pub exact_labels: bool,
    /// Columns of a table to leave out.
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Read a table as ratings, from these three columns.
    #[arg(long, value_name = "ROW,COLUMN,VALUE", value_delimiter = ',')]
    pub triplets: Vec<String>,
    /// Read a table or a square matrix as the edges of a graph.
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub edges: bool,
    /// The line of a table that names its columns, from 1; 0 if none does.
    #[arg(long, value_name = "LINE")]
    pub header: Option<u64>,
    /// A table's decimal mark, where its numbers leave it open.
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
}

/// Whether a name, such as `synthetic:n=100`, asks a task to generate its data.
pub fn is_synthetic(data: &str) -> bool {
    data.strip_prefix("synthetic").is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
}

impl Source {
    /// The data set of this name or path, with nothing else settled.
    pub fn named(data: &str) -> Self {
        Self { data: data.into(), ..Self::default() }
    }

    /// The same source, readable from any working folder.
    #[must_use]
    pub fn absolute(&self) -> Self {
        let resolve = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let resolve_text = |path: &mut String| {
            *path = resolve(Path::new(path)).to_string_lossy().into_owned();
        };
        let mut source = self.clone();
        if !self.data.is_empty()
            && !is_synthetic(&self.data)
            && !catalog::names().any(|name| name == self.data)
        {
            resolve_text(&mut source.data);
        }
        source.test_data = self.test_data.as_deref().map(resolve);
        let arrays = [&mut source.x, &mut source.y, &mut source.test_x, &mut source.test_y];
        arrays
            .into_iter()
            .flatten()
            .filter(|name| Path::new(name).is_file())
            .for_each(resolve_text);
        source
    }
}

/// How to read a file.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub source: &'a Source,
    /// What the task takes; `None` if there is no task to go by.
    pub wanted: Option<Wanted>,
}

impl Request<'_> {
    /// Whether a task or a flag asks for a graph.
    pub fn wants_graph(self) -> bool {
        self.source.edges || self.wanted == Some(Wanted::Graph)
    }
}
