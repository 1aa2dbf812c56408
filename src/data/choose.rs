//! Picks the arrays of samples and labels: by flag, by our layout, or by the only reading there is.

use std::path::Path;

use super::archive::Archive;
use super::naming::{Meaning, Role, Side};
use super::source::Request;
use super::stored::{Kind, Stored};
use super::wording::list;
use super::{Source, labels, open};
use crate::Result;

/// The arrays of one split.
pub struct Choice {
    pub x: Stored,
    pub y: Option<Stored>,
    pub camera: Option<Stored>,
}

/// Refuses a member that cannot be opened if, by its name, the data would be other without it.
pub fn refuse_unreadable(archive: &Archive, source: &Source) -> Result<()> {
    let has_no_other =
        !archive.listed().any(|array| is_stack(array) || array.name.ends_with("value"));
    for array in archive.listed() {
        let Kind::Unreadable(cause) = &array.kind else { continue };
        let Meaning { side, role, words } = Meaning::of(&array.name);
        let is_data = matches!(role, Some(Role::Samples | Role::Cameras)) || words.is_empty();
        let is_needed = match (side, role) {
            (Side::Train, Some(Role::Labels)) => source.y.is_none() && !source.no_labels,
            (Side::Test, Some(Role::Labels)) => source.test_y.is_none() && !source.no_labels,
            (Side::Train, _) => (is_data || has_no_other) && source.x.is_none(),
            (Side::Test, None | Some(Role::Samples | Role::Cameras)) => {
                source.test_x.is_none() && source.test_data.is_none()
            }
            _ => false,
        };
        if is_needed {
            return Err(array.error(cause));
        }
    }
    Ok(())
}

/// The training arrays.
pub fn train(archive: &Archive, source: &Source) -> Result<Choice> {
    complete(archive, train_samples(archive, source)?, source.y.as_deref(), "--y", source)
}

/// The array of training samples.
pub fn train_samples(archive: &Archive, source: &Source) -> Result<Stored> {
    match &source.x {
        Some(name) => flagged(archive, "--x", name, source),
        None => {
            let mut pool = on_side(archive, Side::Train);
            let test = on_side(archive, Side::Test);
            if !pool.iter().any(|array| is_stack(array)) && test.iter().any(|array| is_stack(array))
            {
                pool = test;
            }
            samples(archive, &pool, "train/x", "--x")
        }
    }
}

/// The test arrays, if there are any. `second` is the file of `--test-data`.
pub fn test(
    archive: &Archive,
    second: Option<&Archive>,
    train: &mut Choice,
    source: &Source,
) -> Result<Option<Choice>> {
    let home = second.unwrap_or(archive);
    let mut pool = on_side(home, Side::Test);
    pool.retain(|array| second.is_some() || array.name != train.x.name);
    let words = Meaning::of(&train.x.name).words;
    let twin = pool.iter().find(|array| Meaning::of(&array.name).words == words);
    let is_offered = pool.iter().any(|array| is_stack(array) && could_be(array, Role::Samples));
    let mut x = match (&source.test_x, twin) {
        (Some(name), _) => flagged(home, "--test-x", name, source)?,
        (None, Some(&twin)) => twin.clone(),
        (None, None) if is_offered && (source.x.is_none() || second.is_some()) => {
            samples(home, &pool, "test/x", "--test-x")?
        }
        (None, None) if second.is_some() => {
            samples(home, &on_side(home, Side::Train), &train.x.name, "--test-x")?
        }
        (None, None) if source.test_y.is_some() => {
            return Err(archive.error("--test-y needs test samples. Name them with --test-x"));
        }
        (None, None) => return Ok(None),
    };
    x.align_features(&mut train.x);
    let Some(train_y) = &train.y else {
        return Ok(Some(Choice { camera: camera(home, &x), x, y: None }));
    };
    // The labels that go with the training labels: `subject_test` with `subject_train`.
    let wanted = Meaning { side: Meaning::of(&x.name).side, ..Meaning::of(&train_y.name) };
    let is_twin = |array: &&Stored| {
        Meaning::of(&array.name) == wanted && (second.is_some() || array.name != train_y.name)
    };
    let twin = home.listed().find(is_twin).map(|array| array.name.as_str());
    complete(home, x, source.test_y.as_deref().or(twin), "--test-y", source).map(Some)
}

fn complete(
    archive: &Archive,
    x: Stored,
    y: Option<&str>,
    flag: &str,
    source: &Source,
) -> Result<Choice> {
    let y = match y {
        _ if source.no_labels => None,
        Some(name) => Some(flagged(archive, flag, name, source)?),
        None => labels(archive, &x, flag)?,
    };
    Ok(Choice { camera: camera(archive, &x), x, y })
}

/// The array that a flag names: one in the archive, or the only one in a file of its own.
fn flagged(archive: &Archive, flag: &str, name: &str, source: &Source) -> Result<Stored> {
    // The name of a pandas frame stands for its features.
    let frame = || archive.find(&format!("{name}/x")).filter(|_| flag.ends_with('x'));
    if let Some(array) = archive.find(name).or_else(frame) {
        return match &array.kind {
            Kind::Unreadable(cause) => Err(array.error(cause)),
            _ => Ok(array.clone()),
        };
    } else if !Path::new(name).is_file() {
        let known = list(archive.listed());
        return Err(
            archive.error(format!("{flag}: no array or file is called `{name}`. It has {known}"))
        );
    }
    let plain = Source { decimal: source.decimal, ..Source::default() };
    let file = open::file(Path::new(name), Request { source: &plain, wanted: None })?;
    match file.listed().collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        _ => {
            Err(file
                .error(format!("{flag} takes a file of one array, not {}", list(file.listed()))))
        }
    }
}

fn on_side(archive: &Archive, side: Side) -> Vec<&Stored> {
    archive
        .listed()
        .filter(|array| !array.is_empty() && Meaning::of(&array.name).side == side)
        .collect()
}

fn has_role(array: &Stored, role: Role) -> bool {
    Meaning::of(&array.name).role == Some(role)
}

fn could_be(array: &Stored, role: Role) -> bool {
    Meaning::of(&array.name).role.is_none_or(|named| named == role)
}

fn is_stack(array: &Stored) -> bool {
    array.kind == Kind::Numbers && array.long_axes().len() > 1
}

/// Keeps one of the names that links give to one array.
fn remove_aliases(found: &mut Vec<&Stored>) {
    found.sort_by_key(|array| array.is_alias);
    let is_same = |a: &Stored, b: &Stored| {
        a.shape == b.shape && a.cells_along(0).is_ok_and(|cells| Ok(cells) == b.cells_along(0))
    };
    for array in std::mem::take(found) {
        if !array.is_alias || !found.iter().any(|kept| is_same(kept, array)) {
            found.push(array);
        }
    }
}

/// The lengths of the axes that could count an array's samples.
fn ends(array: &Stored) -> impl Iterator<Item = &usize> {
    array.shape.first().into_iter().chain(array.shape.last())
}

/// The array called `usual`, or else the one in `pool` that can be the samples.
fn samples(archive: &Archive, pool: &[&Stored], usual: &str, flag: &str) -> Result<Stored> {
    let only = archive.listed().next().filter(|_| archive.listed().count() == 1);
    let table = archive.find("x").filter(|x| x.samples_first);
    if let Some(array) = archive.find(usual).or(only).or(table) {
        return Ok(array.clone());
    }
    let stacks = pool.iter().copied().filter(|a| is_stack(a) && could_be(a, Role::Samples));
    let (mut found, mut unnamed): (Vec<_>, Vec<_>) =
        stacks.partition(|a| has_role(a, Role::Samples));
    // A telling name settles it, unless another array has as many samples.
    if let [named] = found[..] {
        unnamed.retain(|other| ends(other).max() == ends(named).max());
    }
    found.extend(unnamed);
    remove_aliases(&mut found);
    // If what looks like samples cannot be read, the cause says more than a list would.
    let is_unsupported = |a: &&&Stored| matches!(a.kind, Kind::Other(_)) && a.long_axes().len() > 1;
    if found.is_empty() {
        found.extend(pool.iter().find(is_unsupported));
    }
    match found[..] {
        [only] => Ok(only.clone()),
        [] => Err(archive.error(format!(
            "no array holds samples, which are n×d or n×d×d numbers. It has {}. Name one with {flag}",
            list(archive.listed())
        ))),
        _ => Err(archive.error(format!("the samples may be {}. Name them with {flag}", list(found)))),
    }
}

/// The arrays of the same split as `x`: those in its group if any is `wanted`, or else all.
fn beside<'a>(
    archive: &'a Archive,
    x: &Stored,
    wanted: impl Fn(&Stored) -> bool,
) -> Vec<&'a Stored> {
    let group = |array: &Stored| array.name.rsplit_once('/').map(|(group, _)| group.to_owned());
    let mut pool = on_side(archive, Meaning::of(&x.name).side);
    pool.retain(|array| array.name != x.name && wanted(array));
    if pool.iter().any(|array| group(array) == group(x)) {
        pool.retain(|array| group(array) == group(x));
    }
    pool
}

/// The one array that can be the labels of `x`, if there is any.
fn labels(archive: &Archive, x: &Stored, flag: &str) -> Result<Option<Stored>> {
    let in_layout = x.name.strip_suffix("/x").and_then(|split| archive.find(&format!("{split}/y")));
    if let Some(y) = in_layout.filter(|y| !y.is_empty()) {
        return Ok(Some(y.clone()));
    }
    let fits = |y: &Stored| ends(x).any(|count| y.shape.contains(count));
    let mut found = beside(archive, x, |array| has_role(array, Role::Labels));
    if found.iter().any(|y| fits(y)) {
        found.retain(|y| fits(y));
    } else if !found
        .iter()
        .any(|y| Meaning::of(&y.name).words.last().is_some_and(|w| w != "classes"))
    {
        // `classes` of another length lists the classes. Labels under no telling name repeat.
        let repeats =
            |y: &Stored| labels::names_or_gaps(y).is_ok_and(|n| n.names.len() < n.codes.len());
        let is_list = |y: &Stored| could_be(y, Role::Labels) && y.long_axes().len() == 1;
        found = beside(archive, x, |y| x.name != "train/x" && is_list(y) && fits(y) && repeats(y));
    }
    remove_aliases(&mut found);
    match found[..] {
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        _ => Err(archive.error(format!(
            "the labels may be {}. Name them with {flag}, or pass --no-labels",
            list(found)
        ))),
    }
}

fn camera(archive: &Archive, x: &Stored) -> Option<Stored> {
    beside(archive, x, |array| has_role(array, Role::Cameras)).first().copied().cloned()
}
