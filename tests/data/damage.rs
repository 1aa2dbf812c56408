//! Cut and corrupted files give an answer or an error, never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rmo::data::hdf5::{Array, Document};
use rmo::data::inspect;

use super::*;

/// The bytes of a file in each format, and of a checkpoint.
fn originals() -> Vec<Vec<u8>> {
    let (_folder, checkpoint) = written("checkpoint.h5", "");
    let array = Array { shape: vec![2, 3], values: vec![0.5; 6] };
    let attributes = [("task".into(), "pca".into())].into();
    Document { attributes, arrays: [("a/w".into(), array)].into(), ..Document::default() }
        .write(&checkpoint)
        .unwrap();
    let paths = ["vectors", "spd", "npy", "idx"].into_iter().flat_map(fixtures).chain([checkpoint]);
    let tables =
        ["T\n\n,a;b;label\n0;1,5;2;x\n1;3;4;\"y\"\n", "user,item,rating\n1,2,3\n2,2,4.5\n"];
    paths.map(|path| std::fs::read(path).unwrap()).chain(tables.map(Vec::from)).collect()
}

/// Reads `bytes` in every way, and returns the hash of their data if they hold any.
fn read(bytes: &[u8]) -> Option<String> {
    let (_folder, path) = written("damaged", bytes);
    assert!(!matches!(Document::read(&path), Err(Error::Failed(_))));
    match inspect(&source(path, "")).and_then(|inspection| inspection.loaded) {
        Ok(loaded) => Some(loaded.dataset.hash()),
        Err(Error::Input(message)) => {
            assert_says(&message, &["damaged"]);
            None
        }
        Err(failure) => panic!("{failure}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_cut_file_is_read_or_refused(bytes in select(originals()), length: Index) {
        read(&bytes[..length.index(bytes.len())]);
    }

    #[test]
    fn a_corrupted_file_is_read_or_refused(
        mut bytes in select(originals()),
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..20),
    ) {
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        read(&bytes);
    }
}

#[test]
fn a_file_that_lacks_its_end_is_refused() {
    for path in ["vectors", "spd", "npy", "idx"].into_iter().flat_map(fixtures) {
        let bytes = std::fs::read(&path).unwrap();
        assert_eq!(read(&bytes[..bytes.len() - 9]), None, "{}", path.display());
    }
}

#[test]
fn a_header_that_declares_too_much_is_refused() {
    let hollow = fixture("other/hollow.h5");
    assert_refused(&hollow, "--x vast", Wanted::Vectors, &["limit"]);
    assert_refused(&hollow, "--x large", Wanted::Vectors, &["more than the file holds"]);
    assert!(matches!(Document::read(&hollow), Err(Error::Input(_))));
    let (_folder, idx) = written("images", [0, 0, 8, 2, 0, 1, 0, 0, 0, 0, 64, 0, 1, 2, 3]);
    assert_refused(idx, "", Wanted::Vectors, &["65536×16384", "more than the file holds"]);
}
