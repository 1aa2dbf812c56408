//! From a [`Source`] to a checked [`Dataset`]: loading and importing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::Archive;
use super::source::Request;
use super::stored::Stored;
use super::{
    Content, Dataset, Source, Wanted, choose, entries, graph, layout, maps, open, samples,
};
use crate::{Error, Result, files};

/// A data set, and what the user should know about how it was read.
#[derive(Debug, Clone)]
pub struct Loaded {
    /// The data.
    pub dataset: Dataset,
    /// What was chosen or found lacking, a line each.
    pub notices: Vec<String>,
}

/// Reads and checks the data set that `source` names.
pub fn load(source: &Source, wanted: Wanted) -> Result<Loaded> {
    let request = Request { source, wanted: Some(wanted) };
    read(&open::named(request)?, request)
}

/// Refuses an import that would replace one of its inputs or, without `force`, any other file.
pub(crate) fn check_import(
    paths: &[PathBuf],
    reading: &Source,
    out: &Path,
    force: bool,
) -> Result<()> {
    let source = |path: &PathBuf| Source { data: path.to_string_lossy().into(), ..reading.clone() };
    let inputs: Vec<_> = paths
        .iter()
        .flat_map(|path| open::input_files(&source(path)))
        .chain(paths.to_vec())
        .collect();
    files::check_output(out, &inputs, force, |_| false)
}

/// Reads `paths` as one data set, as `reading` says, and replaces `out` with it in rmo's layout.
///
/// It refuses an `out` that is one of the files that the data comes from.
pub fn import(paths: &[PathBuf], reading: &Source, out: &Path) -> Result<Loaded> {
    check_import(paths, reading, out, true)?;
    let source = &Source {
        data: paths.first().map_or(String::new(), |f| f.to_string_lossy().into()),
        ..reading.clone()
    };
    let request = Request { source, wanted: None };
    let archive =
        if paths.len() == 1 { open::named(request)? } else { open::files(paths, source)? };
    let loaded = read(&archive, request)?;
    layout::write(out, &loaded.dataset.content)?;
    Ok(loaded)
}

/// Reads `archive` as the kind of data that is wanted or, if none is, as the kind that it is.
pub(super) fn read(archive: &Archive, request: Request) -> Result<Loaded> {
    let source = request.source;
    check_flags(source)?;
    let second = source.test_data.as_ref().map(|path| open::file(path, request)).transpose()?;
    let archives = || [archive].into_iter().chain(&second);
    let is_for_tables =
        source.label.is_some() || !source.ignore.is_empty() || !source.triplets.is_empty();
    if is_for_tables && !archives().any(|archive| archive.has_table) {
        return Err(archive.error(
            "--label, --ignore and --triplets are for tables. Name arrays with --x and --y",
        ));
    }
    let mut notices = archives().flat_map(|archive| archive.notices.clone()).collect();
    choose::refuse_unreadable(archive, source)?;
    second.iter().try_for_each(|second| {
        choose::refuse_unreadable(
            second,
            &Source {
                x: source.test_x.clone(),
                y: source.test_y.clone(),
                no_labels: source.no_labels,
                test_x: source.test_x.clone(),
                ..Source::default()
            },
        )
    })?;
    let content = content(archive, second.as_ref(), request, &mut notices)?;
    let dataset = Dataset { name: archive.name.clone(), origin: archive.origin.clone(), content };
    Ok(Loaded { dataset, notices })
}

fn content(
    archive: &Archive,
    second: Option<&Archive>,
    request: Request,
    notices: &mut Vec<String>,
) -> Result<Content> {
    let Request { source, wanted } = request;
    let only_for = |takers: &[Wanted], holds: &str| match wanted {
        Some(wanted) if !takers.contains(&wanted) => {
            Err(archive.error(format!("it holds {holds}")))
        }
        _ => Ok(()),
    };
    if wanted == Some(Wanted::Poses) {
        let graph =
            graph::is_in(archive, source).then(|| graph::read(archive, source, true, notices));
        let poses = graph.transpose()?.filter(|content| Wanted::Poses.takes(content));
        return poses.ok_or_else(|| {
            archive.error(
                "the task takes a rotation on each edge: a g2o file, or the array `edges/rotation`",
            )
        });
    } else if request.wants_graph() || graph::is_in(archive, source) {
        only_for(&[Wanted::Graph], "a graph, which the task does not take")?;
        return graph::read(archive, source, wanted.is_none(), notices);
    } else if wanted == Some(Wanted::Maps) || (source.x.is_none() && maps::are_in(archive)) {
        only_for(&[Wanted::Maps], "maps and weights, which only `brascamp-lieb` takes")?;
        return Ok(Content::Maps(maps::read(archive)?));
    } else if entries::are_in(archive, source) {
        only_for(
            &[Wanted::Entries],
            "(row, column, value) triplets, which are for tasks such as `completion`",
        )?;
        return Ok(Content::Entries(entries::of_triplets(archive, second, source, notices)?));
    }
    // With no task to go by, a sparse matrix is samples if it has labels or is said to lack them.
    let is_bare_sparse = || {
        let train = archive.listed().any(Stored::is_sparse).then(|| choose::train(archive, source));
        matches!(train, Some(Ok(train)) if train.x.is_sparse() && train.y.is_none() && !source.no_labels)
    };
    if wanted.map_or_else(is_bare_sparse, |wanted| wanted == Wanted::Entries)
        && let Some(entries) = entries::of_matrix(archive, second, source, notices)?
    {
        return Ok(Content::Entries(entries));
    }
    Ok(Content::Samples(Arc::new(samples::read(archive, second, request, notices)?)))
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
