//! Two arrays that describe the same samples, which `--x` and `--y` name.

use std::sync::Arc;

use super::dataset::{Content, SampleShape, Samples, Split, Values, Wanted};
use super::load::{Loaded, load};
use super::source::Source;
use crate::{Error, Result};

/// Reads the arrays that `--x` and `--y` name as [`Content::Views`].
pub fn load_views(source: &Source) -> Result<Loaded> {
    if source.test_x.is_some() != source.test_y.is_some() {
        return Err(Error::input("with two arrays of samples, give both --test-x and --test-y"));
    }
    let read = |x: &Option<String>, test_x: &Option<String>| {
        let (x, test_x) = (x.clone(), test_x.clone().or(source.test_data.as_ref().and(x.clone())));
        let alone = Source { x, test_x, y: None, test_y: None, no_labels: true, ..source.clone() };
        load(&alone, Wanted::Vectors)
    };
    let (mut loaded, second) = (read(&source.x, &source.test_x)?, read(&source.y, &source.test_y)?);
    let refuse = |cause: String| Error::input(format!("{}: {cause}", second.dataset.origin));
    let (Content::Samples(a), Content::Samples(b)) =
        (&loaded.dataset.content, &second.dataset.content)
    else {
        return Err(refuse("--x and --y must each name an n×d array".into()));
    };
    let pair = |a: &Split, b: &Split| match [a.count(), b.count()] {
        [first, second] if first == second => Ok(side_by_side(a, b)),
        [first, second] => Err(refuse(format!("--x has {first} samples, and --y has {second}"))),
    };
    // A test array that was found by its name alone may belong to either view.
    let has_test =
        source.test_x.is_some() || source.test_data.is_some() || source.test_fraction.is_some();
    let test = a.test.as_ref().zip(b.test.as_ref()).filter(|_| has_test);
    let test = test.map(|(a, b)| pair(a, b)).transpose()?;
    let samples = Samples { train: pair(&a.train, &b.train)?, test, classes: Vec::new() };
    loaded.dataset.content = Content::Views(Arc::new(samples), a.train.shape.width());
    loaded.notices.extend(second.notices);
    loaded.notices.dedup();
    Ok(loaded)
}

fn side_by_side(a: &Split, b: &Split) -> Split {
    let width = a.shape.width() + b.shape.width();
    let mut values = vec![0.0; a.count() * width];
    for (sample, row) in values.chunks_exact_mut(width).enumerate() {
        let (first, second) = row.split_at_mut(a.shape.width());
        a.read(sample, first);
        b.read(sample, second);
    }
    let (shape, values) = (SampleShape::Vector(width), Values::F64(values));
    Split { shape, values, scale: 1.0, labels: None, cameras: None }
}
