//! Data sets in and out.

mod catalog;
mod dataset;
mod hash;
pub mod hdf5;
mod labels;
mod limits;
mod load;
mod source;
mod spd;
mod stored;
mod values;

pub use catalog::{NAMED, Named};
pub use dataset::{
    Content, Dataset, Entries, Entry, SampleShape, Samples, Split, Values, WeightedMap,
};
pub use load::{Loaded, Wanted, load};
pub use source::{DecimalMark, SampleAxis, Source};
