//! Picks the arrays of samples and labels: by flag, by our layout, or by the only reading there is.

use std::path::Path;

use super::naming::{Meaning, Role, Side};
use super::shelf::Shelf;
use super::stored::{Kind, Stored};
use super::wording::list;
use super::{Source, labels};
use crate::Result;

/// The arrays of one split.
pub struct Choice {
    pub x: Stored,
    pub y: Option<Stored>,
    pub camera: Option<Stored>,
}

/// The training arrays.
pub fn train(shelf: &Shelf, source: &Source) -> Result<Choice> {
    let x = match &source.x {
        Some(name) => flagged(shelf, "--x", name, source)?,
        None => {
            let mut pool = on_side(shelf, Side::Train);
            if !pool.iter().any(|array| is_stack(array)) {
                pool = on_side(shelf, Side::Test);
            }
            samples(shelf, &pool, "train/x", "--x")?
        }
    };
    complete(shelf, x, source.y.as_deref(), "--y", source)
}

/// The test arrays, if there are any. `second` is the file of `--test-data`.
pub fn test(
    shelf: &Shelf,
    second: Option<&Shelf>,
    train: &Choice,
    source: &Source,
) -> Result<Option<Choice>> {
    let home = second.unwrap_or(shelf);
    let mut pool = on_side(home, Side::Test);
    pool.retain(|array| second.is_some() || array.name != train.x.name);
    let words = Meaning::of(&train.x.name).words;
    let twin = pool.iter().find(|array| Meaning::of(&array.name).words == words);
    let is_offered = pool.iter().any(|array| is_stack(array) && could_be(array, Role::Samples));
    let x = match (&source.test_x, twin) {
        (Some(name), _) => flagged(home, "--test-x", name, source)?,
        (None, Some(&twin)) => twin.clone(),
        (None, None) if is_offered && (source.x.is_none() || second.is_some()) => {
            samples(home, &pool, "test/x", "--test-x")?
        }
        (None, None) if second.is_some() => {
            samples(home, &on_side(home, Side::Train), &train.x.name, "--test-x")?
        }
        (None, None) if source.test_y.is_some() => {
            return Err(shelf.error("--test-y needs test samples. Name them with --test-x"));
        }
        (None, None) => return Ok(None),
    };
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
    shelf: &Shelf,
    x: Stored,
    y: Option<&str>,
    flag: &str,
    source: &Source,
) -> Result<Choice> {
    let y = match y {
        _ if source.no_labels => None,
        Some(name) => Some(flagged(shelf, flag, name, source)?),
        None => labels(shelf, &x, flag)?,
    };
    Ok(Choice { camera: camera(shelf, &x), x, y })
}

/// The array that a flag names: one on the shelf, or the only one in a file of its own.
fn flagged(shelf: &Shelf, flag: &str, name: &str, source: &Source) -> Result<Stored> {
    if let Some(array) = shelf.find(name) {
        return Ok(array.clone());
    } else if !Path::new(name).is_file() {
        let known = list(shelf.listed());
        return Err(
            shelf.error(format!("{flag}: no array or file is called `{name}`. It has {known}"))
        );
    }
    let plain = Source { decimal: source.decimal, ..Source::default() };
    let file = Shelf::of_file(Path::new(name), &plain, None)?;
    match file.listed().collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        _ => {
            Err(file
                .error(format!("{flag} takes a file of one array, not {}", list(file.listed()))))
        }
    }
}

fn on_side(shelf: &Shelf, side: Side) -> Vec<&Stored> {
    shelf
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

/// The lengths of the axes that could count an array's samples.
fn ends(array: &Stored) -> impl Iterator<Item = &usize> {
    array.shape.first().into_iter().chain(array.shape.last())
}

/// The array called `usual`, or else the one in `pool` that can be the samples.
fn samples(shelf: &Shelf, pool: &[&Stored], usual: &str, flag: &str) -> Result<Stored> {
    let only = shelf.listed().next().filter(|_| shelf.listed().count() == 1);
    let table = shelf.find("x").filter(|x| x.samples_first);
    if let Some(array) = shelf.find(usual).or(only).or(table) {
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
    match found[..] {
        [only] => Ok(only.clone()),
        [] => Err(shelf.error(format!(
            "no array holds samples, which are n×d or n×d×d numbers. It has {}. Name one with {flag}",
            list(shelf.listed())
        ))),
        _ => Err(shelf.error(format!("the samples may be {}. Name them with {flag}", list(found)))),
    }
}

/// The arrays of the same split as `x`: those in its group if any is `wanted`, or else all.
fn beside<'a>(shelf: &'a Shelf, x: &Stored, wanted: impl Fn(&Stored) -> bool) -> Vec<&'a Stored> {
    let group = |array: &Stored| array.name.rsplit_once('/').map(|(group, _)| group.to_owned());
    let mut pool = on_side(shelf, Meaning::of(&x.name).side);
    pool.retain(|array| array.name != x.name && wanted(array));
    if pool.iter().any(|array| group(array) == group(x)) {
        pool.retain(|array| group(array) == group(x));
    }
    pool
}

/// The one array that can be the labels of `x`, if there is any.
fn labels(shelf: &Shelf, x: &Stored, flag: &str) -> Result<Option<Stored>> {
    let in_layout = x.name.strip_suffix("/x").and_then(|split| shelf.find(&format!("{split}/y")));
    if let Some(y) = in_layout.filter(|y| !y.is_empty()) {
        return Ok(Some(y.clone()));
    }
    let fits = |y: &Stored| ends(x).any(|count| y.shape.contains(count));
    let mut found = beside(shelf, x, |array| has_role(array, Role::Labels));
    if found.iter().any(|y| fits(y)) {
        found.retain(|y| fits(y));
    } else if !found
        .iter()
        .any(|y| Meaning::of(&y.name).words.last().is_some_and(|w| w != "classes"))
    {
        // `classes` of another length lists the classes. Labels under no telling name repeat.
        let repeats = |y: &Stored| labels::names(y).is_ok_and(|n| n.names.len() < n.codes.len());
        let is_list = |y: &Stored| could_be(y, Role::Labels) && y.long_axes().len() == 1;
        found = beside(shelf, x, |y| x.name != "train/x" && is_list(y) && fits(y) && repeats(y));
    }
    match found[..] {
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        _ => Err(shelf.error(format!(
            "the labels may be {}. Name them with {flag}, or pass --no-labels",
            list(found)
        ))),
    }
}

fn camera(shelf: &Shelf, x: &Stored) -> Option<Stored> {
    beside(shelf, x, |array| has_role(array, Role::Cameras)).first().copied().cloned()
}
