//! A data set in memory, checked and ready for a task.

/// Numbers in the narrowest type that holds them exactly, which saves memory and bandwidth.
#[derive(Debug, Clone, PartialEq)]
pub enum Values {
    /// Bytes, as images are stored.
    U8(Vec<u8>),
    /// Single precision.
    F32(Vec<f32>),
    /// Double precision.
    F64(Vec<f64>),
}

/// What one sample is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SampleShape {
    /// A vector of this length.
    Vector(usize),
    /// A symmetric positive definite matrix of this side.
    Spd(usize),
}

impl SampleShape {
    /// The numbers in one sample.
    pub fn width(self) -> usize {
        match self {
            Self::Vector(d) => d,
            Self::Spd(d) => d * d,
        }
    }
}

/// The training or the test samples of a data set.
#[derive(Debug, Clone, PartialEq)]
pub struct Split {
    /// What one sample is.
    pub shape: SampleShape,
    /// The samples, one after another. All are finite.
    pub values: Values,
    /// Multiplies every value.
    pub scale: f64,
    /// Each sample's index into [`Samples::classes`].
    pub labels: Option<Vec<usize>>,
    /// The camera that took each sample, for re-identification.
    pub cameras: Option<Vec<usize>>,
}

impl Split {
    /// The number of samples.
    pub fn count(&self) -> usize {
        let total = match &self.values {
            Values::U8(values) => values.len(),
            Values::F32(values) => values.len(),
            Values::F64(values) => values.len(),
        };
        total / self.shape.width()
    }

    /// How many samples each of `classes` classes has; all 0 without labels.
    pub fn class_counts(&self, classes: usize) -> Vec<usize> {
        let mut counts = vec![0; classes];
        self.labels.iter().flatten().for_each(|&class| counts[class] += 1);
        counts
    }

    /// Sets `out[j]` to `adjust(j, value j of the sample)`.
    #[inline(always)]
    pub fn read_with<T>(&self, sample: usize, out: &mut [T], adjust: impl Fn(usize, f64) -> T) {
        let (width, scale) = (self.shape.width(), self.scale);
        let row = sample * width..(sample + 1) * width;
        self.values.read_with(
            row,
            out,
            #[inline(always)]
            |j, value| adjust(j, value * scale),
        );
    }

    /// Copies one sample into `out`.
    pub fn read(&self, sample: usize, out: &mut [f64]) {
        self.read_with(sample, out, |_, value| value);
    }
}

/// Vectors or SPD matrices, with or without labels.
#[derive(Debug, Clone, PartialEq)]
pub struct Samples {
    /// What optimizers, tuning and training see. Never empty.
    pub train: Split,
    /// What results are reported on. Its samples have the shape of the training samples.
    pub test: Option<Split>,
    /// The class names: the training split's in sorted order, then any that only the test has.
    pub classes: Vec<String>,
}

/// One observed entry of a matrix.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    /// The row, from 0.
    pub row: u32,
    /// The column, from 0.
    pub column: u32,
    /// The observed value.
    pub value: f64,
}

/// Some entries of a matrix, such as ratings. No position occurs twice.
#[derive(Debug, Clone, PartialEq)]
pub struct Entries {
    /// The name that the file gives each row.
    pub rows: Vec<String>,
    /// The name that the file gives each column.
    pub columns: Vec<String>,
    /// The entries to fit.
    pub train: Vec<Entry>,
    /// The held-out entries; empty if there are none.
    pub test: Vec<Entry>,
}

/// One linear map of a Brascamp-Lieb datum.
#[derive(Debug, Clone, PartialEq)]
pub struct WeightedMap {
    /// The matrix, row by row. Its rows have equal, nonzero length.
    pub rows: Vec<Vec<f64>>,
    /// The exponent.
    pub weight: f64,
}

/// An edge between two different nodes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Edge {
    /// The node that the file names first, from 0.
    pub from: u32,
    /// The node that it names second.
    pub to: u32,
    /// A finite number of either sign; 1 if the file has no weights.
    pub weight: f64,
}

/// A graph. An undirected edge is listed once, and a node may have no edge.
#[derive(Debug, Clone, PartialEq)]
pub struct Graph {
    /// The name that the file gives each node.
    pub nodes: Vec<String>,
    /// The edges, in the order of the file. Never empty.
    pub edges: Vec<Edge>,
}

/// Measured rotations between the nodes of a pose graph.
#[derive(Debug, Clone, PartialEq)]
pub struct Poses {
    /// Which nodes were compared. A pair may be measured more than once.
    pub graph: Graph,
    /// The side d of a rotation matrix.
    pub dimension: usize,
    /// For each edge, row by row, the d×d rotation R with R_to ≈ R_from·R.
    pub rotations: Vec<f64>,
}

/// The kinds of data that tasks take.
#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// Vectors or SPD matrices.
    Samples(std::sync::Arc<Samples>),
    /// Observed entries of a matrix.
    Entries(Entries),
    /// A Brascamp-Lieb datum.
    Maps(Vec<WeightedMap>),
    /// A graph with weighted edges.
    Graph(Graph),
    /// A graph with a relative rotation on each edge.
    Poses(Poses),
    /// Two vectors for each sample, side by side, and the length of the first.
    Views(std::sync::Arc<Samples>, usize),
}

/// The kind of data that a task takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wanted {
    /// Vectors; images are flattened.
    Vectors,
    /// Symmetric positive definite matrices.
    Spd,
    /// The observed entries of a matrix or, from a dense file, vectors.
    Entries,
    /// A Brascamp-Lieb datum.
    Maps,
    /// A graph with weighted edges.
    Graph,
    /// A graph with a relative rotation on each edge.
    Poses,
}

impl Wanted {
    /// Whether a task that wants this takes `content` as it is.
    pub(crate) fn takes(self, content: &Content) -> bool {
        match content {
            Content::Samples(samples) => match samples.train.shape {
                SampleShape::Vector(_) => matches!(self, Self::Vectors | Self::Entries),
                SampleShape::Spd(_) => self == Self::Spd,
            },
            Content::Entries(_) => self == Self::Entries,
            Content::Views(..) => self == Self::Vectors,
            Content::Maps(_) => self == Self::Maps,
            Content::Graph(_) => self == Self::Graph,
            Content::Poses(_) => self == Self::Poses,
        }
    }
}

/// A named data set.
#[derive(Debug, Clone, PartialEq)]
pub struct Dataset {
    /// The embedded name or the file's stem.
    pub name: String,
    /// What messages call it: the embedded name or the file's path.
    pub origin: String,
    /// The data.
    pub content: Content,
}
