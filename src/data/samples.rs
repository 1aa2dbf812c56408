//! Reads the chosen arrays as vectors or SPD matrices, and numbers their classes.

use super::choose::{self, Choice};
use super::labels::{self, Numbering};
use super::shelf::Shelf;
use super::stored::{Kind, Stored};
use super::texts::Texts;
use super::wording::{self, list, quoted};
use super::{SampleAxis, SampleShape, Samples, Source, Split, Values, Wanted};
use super::{axis, holdout, limits, spd};
use crate::Result;

/// A split whose labels and cameras are still names.
struct Part {
    split: Split,
    labels: Option<Texts>,
    cameras: Option<Texts>,
}

/// The samples on `shelf`. `second` is the file of `--test-data`.
pub fn read(
    shelf: &Shelf,
    second: Option<&Shelf>,
    source: &Source,
    wanted: Option<Wanted>,
    notices: &mut Vec<String>,
) -> Result<Samples> {
    let train = choose::train(shelf, source)?;
    check(&train)?;
    let test = choose::test(shelf, second, &train, source)?;
    test.iter().try_for_each(check)?;
    if let (Some(test), Some(_)) = (&test, source.test_fraction) {
        return Err(test.x.error("this is a test split already, so leave out --test-fraction"));
    }

    let train_axis = axis::of_train(&train, test.as_ref(), source.sample_axis)?;
    let values = finite_values(&train.x, train_axis)?;
    let shape = sample_shape(&train.x, train_axis, &values, wanted, source.shrinkage.is_some())?;
    let mut parts = vec![part(&train, values, shape, source)?];
    notices.extend(report(&train, train_axis, "training", shelf));
    if let Some(test) = &test {
        let axis = axis::of_test(test, &train.x, train_axis)?;
        parts.push(part(test, finite_values(&test.x, axis)?, shape, source)?);
        notices.extend(report(test, axis, "test", second.unwrap_or(shelf)));
    }

    let mut samples = numbered(parts);
    if let Some(fraction) = source.test_fraction {
        let strata = samples.train.labels.clone().unwrap_or_else(|| vec![0; samples.train.count()]);
        let [kept, held] =
            holdout::split(&strata, fraction, source.split_seed).map_err(|e| shelf.error(e))?;
        samples.test = Some(subset(&samples.train, &held));
        samples.train = subset(&samples.train, &kept);
    }
    let remarks = remarks(&samples, source);
    notices.extend(remarks.iter().map(|remark| format!("{}: {remark}", shelf.origin)));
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

fn finite_values(x: &Stored, axis: SampleAxis) -> Result<Values> {
    let values = x.numbers_along(axis.index(x))?.narrowed();
    let Some(at) = values.first_not_finite(x.scale) else { return Ok(values) };
    let width: usize = axis.sample(x).iter().product();
    let (sample, position, value) = (at / width, at % width, values.get(at) * x.scale);
    Err(x.error(format!(
        "sample {sample} (from 0) has {value} at position {position}; values must be finite"
    )))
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

fn part(choice: &Choice, values: Values, shape: SampleShape, source: &Source) -> Result<Part> {
    let Choice { x, y, camera } = choice;
    let (values, scale) = match shape {
        SampleShape::Vector(_) => (values, x.scale),
        SampleShape::Spd(side) => {
            let checked = spd::check(values, side, x.scale, source.shrinkage);
            (Values::F64(checked.map_err(|cause| x.error(cause))?), 1.0)
        }
    };
    let split = Split { shape, values, scale, labels: None, cameras: None };
    let names =
        |array: &Option<Stored>| array.as_ref().map(|a| labels::read(a, split.count())).transpose();
    Ok(Part { labels: names(y)?, cameras: names(camera)?, split })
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

impl Samples {
    /// The first `most` samples of each class, or `most` in all if there are no labels.
    pub(crate) fn thinned(&self, most: usize) -> Self {
        let thin = |split: &Split| {
            let mut seen = vec![0; self.classes.len() + 1];
            let is_early = |&sample: &usize| {
                let class = split.labels.as_ref().map_or(0, |labels| labels[sample]);
                seen[class] += 1;
                seen[class] <= most
            };
            subset(split, &Vec::from_iter((0..split.count()).filter(is_early)))
        };
        let (train, test) = (thin(&self.train), self.test.as_ref().map(thin));
        Self { train, test, classes: self.classes.clone() }
    }
}

/// Says what was chosen, unless the file is in our layout or is a table, which has said so itself.
fn report(
    Choice { x, y, .. }: &Choice,
    axis: SampleAxis,
    side: &str,
    shelf: &Shelf,
) -> Option<String> {
    let names = (x.name.as_str(), y.as_ref().map(|y| y.name.as_str()));
    let is_plain = match names {
        ("train/x", None | Some("train/y")) | ("test/x", None | Some("test/y")) => true,
        ("x", None | Some("y")) => shelf.has_table,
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
fn remarks(samples: &Samples, source: &Source) -> Vec<String> {
    let mut remarks = Vec::new();
    match &samples.test {
        None => remarks.push(super::NO_TEST_SPLIT.into()),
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
