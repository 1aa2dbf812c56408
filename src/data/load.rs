//! From a [`Source`] to a checked [`Dataset`]: loading, inspecting and importing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::shelf::Shelf;
use super::stored::{Kind, Stored};
use super::{Content, Dataset, SampleShape, Source, entries, layout, maps, samples, wording};
use crate::{Error, Result};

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
            Content::Maps(_) => self == Self::Maps,
        }
    }
}

/// A data set, and what the user should know about how it was read.
#[derive(Debug, Clone)]
pub struct Loaded {
    /// The data.
    pub dataset: Dataset,
    /// What was chosen or found lacking, a line each.
    pub notices: Vec<String>,
}

/// One array of a file, in words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    /// What `--x` and `--y` call it.
    pub name: String,
    /// Its shape, such as `100×5×5`.
    pub shape: String,
    /// What its elements are.
    pub holds: String,
}

/// A file's arrays, and what they come to.
#[derive(Debug, Clone)]
pub struct Inspection {
    /// The arrays, whether or not they are used.
    pub arrays: Vec<Listing>,
    /// The data set, or what stands in its way.
    pub loaded: Result<Loaded>,
}

/// Reads and checks the data set that `source` names.
pub fn load(source: &Source, wanted: Wanted) -> Result<Loaded> {
    read(&Shelf::open(source, Some(wanted))?, source, Some(wanted))
}

/// Lists the arrays of `source`, and reads them as whatever kind of data they are.
///
/// It is an error only if the file cannot be listed.
pub fn inspect(source: &Source) -> Result<Inspection> {
    let shelf = Shelf::open(source, None)?;
    let listing = |array: &Stored| Listing {
        name: array.name.clone(),
        shape: wording::shape(&array.shape),
        holds: match &array.kind {
            _ if array.is_empty() => "nothing".into(),
            Kind::Numbers if array.scale != 1.0 => format!("numbers, times {}", array.scale),
            Kind::Numbers => "numbers".into(),
            Kind::Text => "text".into(),
            Kind::Other(holds) => holds.clone(),
        },
    };
    Ok(Inspection {
        arrays: shelf.listed().map(listing).collect(),
        loaded: read(&shelf, source, None),
    })
}

/// Reads `files` as one data set, as `reading` says, and replaces `out` with it in rmo's layout.
pub fn import(files: &[PathBuf], reading: &Source, out: &Path) -> Result<Loaded> {
    let shelf = match files {
        [only] => {
            Shelf::open(&Source { data: only.to_string_lossy().into(), ..reading.clone() }, None)?
        }
        _ => Shelf::of_files(files, reading)?,
    };
    let loaded = read(&shelf, reading, None)?;
    layout::write(out, &loaded.dataset.content)?;
    Ok(loaded)
}

/// Reads `shelf` as the kind of data that is `wanted` or, with `None`, as the kind that it is.
pub(super) fn read(shelf: &Shelf, source: &Source, wanted: Option<Wanted>) -> Result<Loaded> {
    check_flags(source)?;
    let second =
        source.test_data.as_ref().map(|path| Shelf::of_file(path, source, wanted)).transpose()?;
    let shelves = || [shelf].into_iter().chain(&second);
    let is_for_tables =
        source.label.is_some() || !source.ignore.is_empty() || !source.triplets.is_empty();
    if is_for_tables && !shelves().any(|shelf| shelf.has_table) {
        return Err(shelf.error(
            "--label, --ignore and --triplets are for tables. Name arrays with --x and --y",
        ));
    }
    let mut notices = shelves().flat_map(|shelf| shelf.notices.clone()).collect();
    let is_free = source.x.is_none();
    let content = if wanted == Some(Wanted::Maps) || (is_free && maps::are_on(shelf)) {
        if wanted.is_some_and(|wanted| wanted != Wanted::Maps) {
            return Err(shelf.error("it holds maps and weights, which only `brascamp-lieb` takes"));
        }
        Content::Maps(maps::read(shelf)?)
    } else if is_free && entries::are_on(shelf) {
        if wanted.is_some_and(|wanted| wanted != Wanted::Entries) {
            return Err(shelf
                .error("it holds (row, column, value) triplets, which only `completion` takes"));
        }
        Content::Entries(entries::read(shelf, second.as_ref(), source, &mut notices)?)
    } else {
        Content::Samples(Arc::new(samples::read(
            shelf,
            second.as_ref(),
            source,
            wanted,
            &mut notices,
        )?))
    };
    let dataset = Dataset { name: shelf.name.clone(), origin: shelf.origin.clone(), content };
    Ok(Loaded { dataset, notices })
}

fn check_flags(source: &Source) -> Result<()> {
    if let Some(fraction) = source.test_fraction.filter(|&f| !(f > 0.0 && f < 1.0)) {
        Err(Error::input(format!("--test-fraction must be above 0 and below 1, not {fraction}")))
    } else if let Some(share) = source.shrinkage.filter(|share| !(0.0..=1.0).contains(share)) {
        Err(Error::input(format!("--shrinkage must be from 0 to 1, not {share}")))
    } else if source.no_labels && (source.y.is_some() || source.label.is_some()) {
        Err(Error::input("--no-labels contradicts --y and --label"))
    } else {
        Ok(())
    }
}
