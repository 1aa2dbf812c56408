//! What a file holds, and each kind of data that it can be read as.

use super::archive::Archive;
use super::source::Request;
use super::stored::{Kind, Stored};
use super::{Content, Dataset, Loaded, Source, Wanted, load, open, wording};
use crate::Result;

/// The most numbers that a sparse matrix is filled out to, only to see which tasks it fits.
const MAX_FILLED: usize = 1 << 25;

/// The most columns in a table of ratings or edges: two names, a value and a time.
const MAX_LIST_COLUMNS: usize = 4;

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
    /// What tasks get that read the file in another way, as `completion` reads a sparse matrix.
    others: Vec<(Wanted, Option<Dataset>)>,
}

impl Inspection {
    /// The data set that a task would load, if there is one of the kind that it takes.
    pub fn dataset_for(&self, wanted: Wanted) -> Option<&Dataset> {
        match self.others.iter().find(|(other, _)| *other == wanted) {
            Some((_, dataset)) => dataset.as_ref(),
            None => {
                Some(&self.loaded.as_ref().ok()?.dataset).filter(|set| wanted.takes(&set.content))
            }
        }
    }
}

/// Lists the arrays of `source`, and reads them as whatever kind of data they are.
///
/// It is an error only if the file cannot be listed.
pub fn inspect(source: &Source) -> Result<Inspection> {
    let request = Request { source, wanted: None };
    let archive = open::named(request);
    let loaded = archive.as_ref().map_err(Clone::clone).and_then(|a| load::read(a, request));
    let read_as = |wanted| {
        // Only a table's columns depend on what is wanted.
        let loaded = match &archive {
            Ok(archive) if !archive.has_table => {
                load::read(archive, Request { source, wanted: Some(wanted) })
            }
            _ => load::load(source, wanted),
        };
        (wanted, loaded.ok().map(|loaded| loaded.dataset))
    };
    let content = loaded.as_ref().ok().map(|loaded| &loaded.dataset.content);
    let others: Vec<_> =
        other_readings(archive.as_ref().ok(), content).into_iter().map(read_as).collect();
    let arrays = match archive {
        Ok(archive) => archive.listed().map(listing).collect(),
        Err(_) if others.iter().any(|(_, dataset)| dataset.is_some()) => Vec::new(),
        Err(cause) => return Err(cause),
    };
    Ok(Inspection { arrays, loaded, others })
}

/// The kinds of data, beside the `content` that was found, that are worth reading the file as.
fn other_readings(archive: Option<&Archive>, content: Option<&Content>) -> Vec<Wanted> {
    let Some(archive) = archive else {
        return vec![Wanted::Vectors, Wanted::Entries, Wanted::Graph];
    };
    let sparse = || archive.listed().filter(|array| array.is_sparse());
    let is_sparse = sparse().next().is_some();
    let is_small = sparse().all(|array| array.shape.iter().product::<usize>() <= MAX_FILLED);
    let is_list = archive.has_table
        && archive.listed().all(|array| array.shape.get(1).is_none_or(|&n| n <= MAX_LIST_COLUMNS));
    let is_unlabelled = |samples: &super::Samples| samples.classes.is_empty();
    match content {
        None => vec![Wanted::Entries],
        Some(Content::Entries(_)) if is_sparse && is_small => vec![Wanted::Vectors, Wanted::Graph],
        Some(Content::Entries(_)) if is_sparse => vec![Wanted::Graph],
        Some(Content::Samples(samples)) if is_list && is_unlabelled(samples) => {
            vec![Wanted::Entries, Wanted::Graph]
        }
        Some(Content::Samples(_)) if is_sparse || is_list => vec![Wanted::Entries],
        _ => Vec::new(),
    }
}

fn listing(array: &Stored) -> Listing {
    let holds = match &array.kind {
        _ if array.is_empty() => "nothing".into(),
        Kind::Numbers if array.is_sparse() => "a sparse matrix".into(),
        Kind::Numbers if array.scale != 1.0 => format!("numbers, times {}", array.scale),
        Kind::Numbers => "numbers".into(),
        Kind::Text => "text".into(),
        Kind::Other(holds) => holds.clone(),
        Kind::Unreadable(cause) => {
            return Listing {
                name: array.name.clone(),
                shape: String::new(),
                holds: cause.clone(),
            };
        }
    };
    Listing { name: array.name.clone(), shape: wording::shape(&array.shape), holds }
}
