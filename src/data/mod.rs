//! Data sets in and out.
//!
//! Every format (`format`, `table`, [`hdf5`]) is read into the same named arrays (`stored`), which
//! make up a `shelf`. From there the format no longer matters: `choose` picks the arrays, `axis`
//! finds the samples in them, and `samples`, `entries` or `maps` checks and builds the data set.

mod axis;
mod catalog;
mod choose;
mod dataset;
mod entries;
mod fetch;
mod format;
mod hash;
pub mod hdf5;
mod holdout;
mod labels;
mod layout;
mod limits;
mod load;
mod maps;
mod naming;
mod published;
mod samples;
mod shelf;
mod source;
mod spd;
mod stored;
mod table;
mod texts;
mod values;
mod wording;

pub(crate) use catalog::{NAMED, Named};
pub use dataset::{
    Content, Dataset, Entries, Entry, SampleShape, Samples, Split, Values, WeightedMap,
};
pub(crate) use fetch::Fetch;
pub use load::{Inspection, Listing, Loaded, Wanted, import, inspect, load};
pub use source::{DecimalMark, SampleAxis, Source, is_synthetic};

const NO_TEST_SPLIT: &str = "there is no test split, so there are no test scores. \
    --test-fraction 0.2 makes one, and --test-data FILE reads one";
