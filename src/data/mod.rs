//! Data sets in and out.
//!
//! Every format (`format`, `table`, [`hdf5`]) and [`Arrays`] in memory are read into the same named
//! arrays (`stored`), which make up an `archive`. From there the format no longer matters: `choose`
//! picks the arrays, `axis` finds the samples in them, and `samples`, `entries`, `graph` or `maps`
//! checks and builds the data set.

mod archive;
mod axis;
mod catalog;
mod choose;
mod dataset;
mod entries;
mod fetch;
mod format;
mod graph;
mod hash;
pub mod hdf5;
mod holdout;
mod inspect;
mod labels;
mod layout;
mod limits;
mod load;
mod maps;
mod memory;
mod miniature;
mod naming;
mod open;
mod published;
mod samples;
mod source;
mod spd;
mod stored;
mod table;
mod texts;
mod values;
mod views;
mod wording;

pub(crate) use catalog::{NAMED, Named};
pub use dataset::{
    Content, Dataset, Edge, Entries, Entry, Graph, Poses, SampleShape, Samples, Split, Values,
    Wanted, WeightedMap,
};
pub(crate) use fetch::Fetch;
pub use inspect::{Inspection, Listing, inspect};
pub(crate) use load::check_import;
pub use load::{Loaded, import, load};
pub use memory::{Array, Arrays};
pub(crate) use open::input_files;
pub use source::{DecimalMark, SampleAxis, Source, is_synthetic};
pub(crate) use views::load_views;
