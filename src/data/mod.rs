//! Data sets in and out.

mod dataset;

pub use dataset::{
    Content, Dataset, Entries, Entry, SampleShape, Samples, Split, Values, WeightedMap,
};
