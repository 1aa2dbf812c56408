//! Reads the chosen arrays as vectors or SPD matrices, and numbers their classes.

use super::archive::Archive;
use super::choose::{self, Choice};
use super::labels::{self, Numbering};
use super::source::Request;
use super::stored::{Kind, Stored};
use super::texts::Texts;
use super::wording::{self, DROP_MISSING, NO_TEST_SPLIT, counted, list, quoted};
use super::{SampleAxis, SampleShape, Samples, Source, Split, Values, Wanted};
use super::{axis, holdout, limits, spd};
use crate::Result;

/// The samples of one split, before it is known whether they are vectors or matrices.
struct Rows {
    values: Values,
    labels: Option<Texts>,
    cameras: Option<Texts>,
}

/// A split whose labels and cameras are still names.
struct Part {
    split: Split,
    labels: Option<Texts>,
    cameras: Option<Texts>,
}

/// The samples in `archive`. `second` is the file of `--test-data`.
pub fn read(
    archive: &Archive,
    second: Option<&Archive>,
    Request { source, wanted }: Request,
    notices: &mut Vec<String>,
) -> Result<Samples> {
    let mut train = choose::train(archive, source)?;
    check(&train)?;
    let test = choose::test(archive, second, &mut train, source)?;
    test.iter().try_for_each(check)?;
    if let (Some(test), Some(_)) = (&test, source.test_fraction) {
        return Err(test.x.error("this is a test split already, so leave out --test-fraction"));
    }

    let train_axis = axis::of_train(&train, test.as_ref(), source.sample_axis)?;
    let rows = complete_rows(&train, train_axis, source, notices)?;
    let shape =
        sample_shape(&train.x, train_axis, &rows.values, wanted, source.shrinkage.is_some())?;
    let mut parts = vec![part(&train.x, rows, shape, source)?];
    notices.extend(report(&train, train_axis, "training", archive));
    if let Some(test) = &test {
        let axis = axis::of_test(test, &train.x, train_axis)?;
        parts.push(part(&test.x, complete_rows(test, axis, source, notices)?, shape, source)?);
        notices.extend(report(test, axis, "test", second.unwrap_or(archive)));
    }

    let mut samples = numbered(parts);
    if let Some(fraction) = source.test_fraction {
        let strata = samples.train.labels.clone().unwrap_or_else(|| vec![0; samples.train.count()]);
        let [kept, held] =
            holdout::split(&strata, fraction, source.split_seed).map_err(|e| archive.error(e))?;
        samples.test = Some(subset(&samples.train, &held));
        samples.train = subset(&samples.train, &kept);
    }
    let remarks = remarks(&samples, source, wanted);
    notices.extend(remarks.iter().map(|remark| format!("{}: {remark}", archive.origin)));
    Ok(samples)
}

/// Refuses what cannot be samples, before its shape is relied on.
fn check(Choice { x, y, .. }: &Choice) -> Result<()> {
    for array in [x].into_iter().chain(y) {
        limits::count(&array.shape).map_err(|cause| array.error(cause))?;
        if array.is_empty() {
            return Err(array.error("the array is empty"));
        } else if let Kind::Other(holds) = &array.kind {
            return Err(array.error(format!("it holds {holds}")));
        }
    }
    if x.shape.len() < 2 {
        Err(x.error("samples must be n×d or n×d×d, and this has one axis"))
    } else if !x.scale.is_finite() || x.scale == 0.0 {
        Err(x.error("its scale_factor must be one finite number other than 0"))
    } else {
        Ok(())
    }
}

/// The samples with their labels. One that lacks a value is refused, or left out if a flag says so.
fn complete_rows(
    Choice { x, y, camera }: &Choice,
    axis: SampleAxis,
    source: &Source,
    notices: &mut Vec<String>,
) -> Result<Rows> {
    let (count, width) = (x.shape[axis.index(x)], axis.sample(x).iter().product::<usize>());
    let values = x.numbers_along(axis.index(x))?;
    let names = |array: &Option<Stored>| array.as_ref().map(|a| labels::read(a, count)).transpose();
    let mut rows = Rows { values, labels: names(y)?, cameras: names(camera)? };
    let mut kept: Vec<usize> = (0..count).collect();
    if source.drop_missing {
        let is_named = |names: &Texts, at: usize| !names.names[names.codes[at] as usize].is_empty();
        kept.retain(|&at| {
            (at * width..(at + 1) * width).all(|place| !rows.values.get(place).is_nan())
                && rows.labels.iter().chain(&rows.cameras).all(|names| is_named(names, at))
        });
    }
    if kept.is_empty() {
        return Err(x.error("every sample lacks a value, so --drop-missing leaves none"));
    } else if kept.len() < count {
        let dropped = counted(count - kept.len(), "sample that lacks", "samples that lack");
        notices.push(format!("{}: {x}: left out {dropped} a value", x.file));
        let [labels, cameras] =
            [rows.labels, rows.cameras].map(|all| all.map(|names| names.pick(&kept)));
        rows = Rows { values: rows.values.rows(&kept, width), labels, cameras };
    }
    if let Some(at) = rows.values.first_not_finite(x.scale) {
        let (sample, position, value) =
            (kept[at / width], at % width, rows.values.get(at) * x.scale);
        return Err(x.error(match value.is_nan() {
            true => format!("sample {sample} (from 0) has a missing value (NaN, or a fill value) at position {position}. {DROP_MISSING}"),
            false => format!("sample {sample} (from 0) has {value} at position {position}; values must be finite"),
        }));
    }
    for (array, names) in [(y, &rows.labels), (camera, &rows.cameras)] {
        if let (Some(array), Some(at)) = (array, names.as_ref().and_then(labels::first_missing)) {
            return Err(array.error(format!("element {at} (from 0) is missing. {DROP_MISSING}")));
        }
    }
    Ok(Rows { values: rows.values.narrowed(), ..rows })
}

/// What the samples are, if that is what the task takes.
fn sample_shape(
    x: &Stored,
    axis: SampleAxis,
    values: &Values,
    wanted: Option<Wanted>,
    is_shrunk: bool,
) -> Result<SampleShape> {
    let sample = axis.sample(x);
    let width: usize = sample.iter().product();
    let side = width.isqrt();
    let is_square = sample == [side, side] || (width == 1 && x.shape.len() == 3);
    let is_symmetric = side * side == width && spd::is_symmetric_stack(values, side);
    match wanted {
        // A table holds each matrix in a row.
        Some(Wanted::Spd) if is_square || (is_symmetric && sample.len() == 1) => {
            Ok(SampleShape::Spd(side))
        }
        Some(Wanted::Spd) => Err(x.error(format!(
            "its samples have size {}, but the task takes SPD matrices, n×d×d",
            wording::shape(&sample)
        ))),
        None if is_symmetric && (is_square || is_shrunk) => Ok(SampleShape::Spd(side)),
        Some(_) if is_symmetric && is_square => {
            Err(x.error("it holds symmetric matrices, but the task takes vectors, n×d"))
        }
        _ => Ok(SampleShape::Vector(width)),
    }
}

fn part(x: &Stored, rows: Rows, shape: SampleShape, source: &Source) -> Result<Part> {
    let Rows { values, labels, cameras } = rows;
    let (values, scale) = match shape {
        SampleShape::Vector(_) => (values, x.scale),
        SampleShape::Spd(side) => {
            let checked = spd::check(values, side, x.scale, source.shrinkage);
            (Values::F64(checked.map_err(|cause| x.error(cause))?), 1.0)
        }
    };
    let split = Split { shape, values, scale, labels: None, cameras: None };
    Ok(Part { labels, cameras, split })
}

/// Joins the training part and any test part, under one numbering.
fn numbered(parts: Vec<Part>) -> Samples {
    let numbering = |names: fn(&Part) -> Option<&Texts>| {
        Numbering::new(names(&parts[0]), parts.get(1).and_then(names))
    };
    let (classes, cameras) = (numbering(|p| p.labels.as_ref()), numbering(|p| p.cameras.as_ref()));
    let split = |part: Part| Split {
        labels: part.labels.map(|names| classes.of(&names)),
        cameras: part.cameras.map(|names| cameras.of(&names)),
        ..part.split
    };
    let mut splits: Vec<Split> = parts.into_iter().map(split).collect();
    Samples { train: splits.remove(0), test: splits.pop(), classes: classes.names }
}

fn subset(split: &Split, samples: &[usize]) -> Split {
    let pick = |all: &Vec<usize>| samples.iter().map(|&sample| all[sample]).collect();
    let values = split.values.rows(samples, split.shape.width());
    Split {
        values: if matches!(split.shape, SampleShape::Spd(_)) { values } else { values.narrowed() },
        labels: split.labels.as_ref().map(pick),
        cameras: split.cameras.as_ref().map(pick),
        ..*split
    }
}

/// Says what was chosen, unless the file is in our layout or is a table, which has said so itself.
fn report(
    Choice { x, y, .. }: &Choice,
    axis: SampleAxis,
    side: &str,
    archive: &Archive,
) -> Option<String> {
    let names = (x.name.as_str(), y.as_ref().map(|y| y.name.as_str()));
    let is_plain = match names {
        ("train/x", None | Some("train/y")) | ("test/x", None | Some("test/y")) => true,
        ("x", None | Some("y")) => archive.has_table,
        _ => false,
    };
    if is_plain && axis == SampleAxis::First {
        return None;
    }
    let (count, sample) = (x.shape[axis.index(x)], wording::shape(&axis.sample(x)));
    let end = if axis == SampleAxis::First { "first" } else { "last" };
    let labels = y.as_ref().map_or("no labels".into(), |y| format!("the labels in {y}"));
    Some(format!(
        "{}: using {x} as {count} {side} samples of size {sample}, along its {end} axis, with {labels}",
        x.file
    ))
}

/// What is legal but would surprise.
fn remarks(samples: &Samples, source: &Source, wanted: Option<Wanted>) -> Vec<String> {
    let mut remarks = Vec::new();
    match &samples.test {
        // A task on entries holds some of them out itself.
        _ if wanted == Some(Wanted::Entries) => {}
        None => remarks.push(NO_TEST_SPLIT.into()),
        Some(test) if test.labels.is_none() && samples.train.labels.is_some() => {
            remarks.push("the test split has no labels; --test-y names them".into());
        }
        Some(_) => {}
    }
    if source.shrinkage.is_some() && matches!(samples.train.shape, SampleShape::Vector(_)) {
        remarks.push("--shrinkage does nothing to vectors".into());
    }
    let counts = samples.train.class_counts(samples.classes.len());
    for (count, remark) in
        [(1, "classes with one training sample"), (0, "test labels that training lacks")]
    {
        let classes = samples.classes.iter().zip(&counts).filter(|&(_, &found)| found == count);
        if classes.clone().next().is_some() {
            remarks.push(format!("{remark}: {}", list(classes.map(|(name, _)| quoted(name)))));
        }
    }
    remarks
}
