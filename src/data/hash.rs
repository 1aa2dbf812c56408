//! The content hash that keys caches and ties results to their data.

use xxhash_rust::xxh3::Xxh3;

use super::{Content, Dataset, Graph, SampleShape, Split, Values};

impl Dataset {
    /// A hash of everything that a task computes with, as 32 hexadecimal digits.
    ///
    /// The names of the set, its classes and its nodes are left out. The hash is the same on every
    /// machine and in every release.
    pub fn hash(&self) -> String {
        let mut hasher = Hasher(Xxh3::new());
        match &self.content {
            Content::Samples(samples) => {
                [&samples.train].into_iter().chain(&samples.test).for_each(|s| hasher.split(s));
            }
            Content::Views(samples, first) => {
                hasher.counts("first view", &[*first]);
                [&samples.train].into_iter().chain(&samples.test).for_each(|s| hasher.split(s));
            }
            Content::Entries(entries) => {
                hasher.counts("entries", &[entries.rows.len(), entries.columns.len()]);
                for split in [&entries.train, &entries.test] {
                    hasher.list("rows", split, |entry| entry.row.to_le_bytes());
                    hasher.list("columns", split, |entry| entry.column.to_le_bytes());
                    hasher.list("values", split, |entry| entry.value.to_le_bytes());
                }
            }
            Content::Maps(maps) => {
                for map in maps {
                    hasher.doubles("weight", &[map.weight]);
                    map.rows.iter().for_each(|row| hasher.doubles("row", row));
                }
            }
            Content::Graph(graph) => hasher.graph(graph),
            Content::Poses(poses) => {
                hasher.graph(&poses.graph);
                hasher.doubles("rotations", &poses.rotations);
            }
        }
        format!("{:032x}", hasher.0.digest128())
    }
}

struct Hasher(Xxh3);

impl Hasher {
    fn split(&mut self, split: &Split) {
        match split.shape {
            SampleShape::Vector(length) => self.counts("vector", &[length]),
            SampleShape::Spd(side) => self.counts("spd", &[side]),
        }
        self.doubles("scale", &[split.scale]);
        match &split.values {
            Values::U8(values) => self.list("u8", values, |&value| [value]),
            Values::F32(values) => self.list("f32", values, |value| value.to_le_bytes()),
            Values::F64(values) => self.doubles("f64", values),
        }
        self.counts("labels", split.labels.as_deref().unwrap_or_default());
        self.counts("cameras", split.cameras.as_deref().unwrap_or_default());
    }

    fn graph(&mut self, graph: &Graph) {
        self.counts("nodes", &[graph.nodes.len()]);
        self.list("from", &graph.edges, |edge| edge.from.to_le_bytes());
        self.list("to", &graph.edges, |edge| edge.to.to_le_bytes());
        self.list("weights", &graph.edges, |edge| edge.weight.to_le_bytes());
    }

    fn counts(&mut self, tag: &str, counts: &[usize]) {
        self.list(tag, counts, |&count| (count as u64).to_le_bytes());
    }

    fn doubles(&mut self, tag: &str, values: &[f64]) {
        self.list(tag, values, |value| value.to_le_bytes());
    }

    /// The tag and the length keep one list from running into the next.
    fn list<T, const N: usize>(&mut self, tag: &str, items: &[T], bytes: impl Fn(&T) -> [u8; N]) {
        /// Items hashed in one call: enough for the vectorised loop, and still in cache.
        const BLOCK: usize = 4096;
        self.0.update(tag.as_bytes());
        self.0.update(&(items.len() as u64).to_le_bytes());
        for block in items.chunks(BLOCK) {
            self.0.update(block.iter().map(&bytes).collect::<Vec<_>>().as_flattened());
        }
    }
}
