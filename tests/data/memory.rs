//! Data sets from arrays in memory.

use rmo::data::{Array, Arrays};

use super::*;

fn clean(samples: std::ops::Range<i32>) -> (Array, Array) {
    let x = Array::new(&[samples.len(), 6], samples.clone().flat_map(clean_row).collect());
    (x, Array::integers(samples.map(|sample| i64::from(sample % 3))))
}

#[test]
fn arrays_give_the_data_that_their_file_would() {
    let hash =
        |arrays: Arrays| arrays.load("mine", &Source::default(), None).unwrap().dataset.hash();
    let ((x, y), (test_x, test_y)) = (clean(0..12), clean(12..17));
    let file = loaded(fixture("vectors/clean.h5"), "", Wanted::Vectors);
    assert_eq!(hash(Arrays::samples(x).labels(y).test(test_x, Some(test_y))), file.dataset.hash());

    let (_folder, path) = written("list.txt", "1 2 4.5\n3 1 2\n");
    let (from, to) = (Array::integers([1, 3]), Array::texts(["2", "1"]));
    let values = Array::new(&[2], vec![4.5, 2.0]);
    let ratings = Arrays::ratings(from.clone(), to.clone(), values.clone());
    assert_eq!(hash(ratings), loaded(&path, "", Wanted::Entries).dataset.hash());
    assert_eq!(
        hash(Arrays::edges(from, to, Some(values))),
        loaded(&path, "", Wanted::Graph).dataset.hash()
    );
}

#[test]
fn arrays_get_the_checks_of_a_file() {
    let refused = |arrays: Arrays, wanted, cause| {
        let outcome = arrays.load("mine", &Source::default(), Some(wanted));
        assert_says(&outcome.unwrap_err().to_string(), &["mine", cause]);
    };
    let samples =
        |shape: &[usize], values: &[f64]| Arrays::samples(Array::new(shape, values.into()));
    refused(samples(&[2, 2], &[1.0; 3]), Wanted::Vectors, "do not fill 2×2");
    refused(samples(&[1, 2], &[1.0, f64::INFINITY]), Wanted::Vectors, "finite");
    refused(samples(&[1, 2, 2], &[1.0, 2.0, 2.0, 1.0]), Wanted::Spd, "negative eigenvalue");
    refused(Arrays::samples(clean(0..12).0).labels(clean(0..11).1), Wanted::Vectors, "11 labels");
    let edge = Arrays::edges(Array::integers([0]), Array::integers([1]), None);
    let mirror = Array::new(&[1, 2, 2], vec![1.0, 0.0, 0.0, -1.0]);
    refused(edge.with("edges/rotation", mirror), Wanted::Poses, "not a rotation");
}
