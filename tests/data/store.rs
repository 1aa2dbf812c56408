//! The embedded sets, and the store behind checkpoints and solutions.

use rmo::data::hdf5::{Array, Document};
use rmo::data::{Content, Source, Wanted, load};

#[test]
fn every_embedded_set_loads_with_labels_and_a_test_split() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("datasets");
    let files =
        folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    for name in files.filter_map(|file| file.strip_suffix(".h5").map(String::from)) {
        let wanted = if name.ends_with("covariances") { Wanted::Spd } else { Wanted::Vectors };
        let loaded = load(&Source::named(&name), wanted).unwrap();
        let Content::Samples(samples) = loaded.dataset.content else { panic!("not samples") };
        assert!(samples.classes.len() >= 5 && samples.test.is_some(), "{name}");
        assert_eq!(loaded.notices, [""; 0]);
    }
}

#[test]
fn a_document_round_trips() {
    let array = |shape: &[usize]| Array {
        shape: shape.into(),
        values: (0..shape.iter().product()).map(|i: usize| i as f64 / 7.0).collect(),
    };
    let document = Document {
        texts: [("classes".into(), vec!["é".into(), "10".into()])].into(),
        numbers: [].into(),
        flags: [].into(),
        attributes: [("long".into(), "é".repeat(40_000)), ("empty".into(), String::new())].into(),
        arrays: [
            ("pca/mnist/rsgd/0".into(), array(&[4, 3])),
            ("pca/mnist/rsgd/1".into(), array(&[2, 3, 3])),
            ("scalar".into(), array(&[])),
            ("nothing".into(), array(&[0, 3])),
        ]
        .into(),
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("document.h5");
    document.write(&path).unwrap();
    assert_eq!(Document::read(&path).unwrap(), document);
}
