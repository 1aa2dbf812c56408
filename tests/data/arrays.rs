//! Arrays as h5py, NumPy and MATLAB save them.

use rmo::data::Wanted::{Maps, Spd, Vectors};
use rmo::data::{Content, SampleShape, Source, Values, WeightedMap, load};

use super::*;

#[test]
fn the_clean_layout_is_read_exactly_and_without_remark() {
    let clean = loaded(fixture("vectors/clean.h5"), "", Vectors);
    let set = samples(&clean);
    assert_eq!(rows(&set.train), (0..12).map(clean_row).collect::<Vec<_>>());
    assert_eq!(rows(set.test.as_ref().unwrap()), (12..17).map(clean_row).collect::<Vec<_>>());
    assert_eq!(set.train.labels, Some((0..12).map(|sample| sample % 3).collect()));
    assert!(matches!(set.train.values, Values::F32(_)));
    assert_eq!((clean.dataset.name.as_str(), clean.notices.len()), ("clean", 0));
}

#[test]
fn every_way_of_saving_gives_the_clean_data() {
    let mut faults = Vec::new();
    for (family, wanted) in [("vectors", Vectors), ("pixels", Vectors), ("spd", Spd)] {
        let clean = loaded(fixture(family).join("clean.h5"), "", wanted);
        for path in fixtures(family) {
            match load(&source(&path, ""), wanted) {
                Ok(found) if found.dataset.hash() == clean.dataset.hash() => {
                    assert_eq!(samples(&found).train, samples(&clean).train);
                }
                other => faults.push(format!("{}: {other:?}", path.display())),
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_hash_is_fixed_and_tells_data_apart() {
    let hash = |name, flags| loaded(fixture(name), flags, Vectors).dataset.hash();
    assert_eq!(hash("vectors/clean.h5", ""), "a5467ba56e95c7968729df3c2e5fa377");
    assert_ne!(hash("vectors/clean.h5", ""), hash("pixels/clean.h5", ""));
    assert_ne!(hash("vectors/clean.h5", ""), hash("vectors/clean.h5", "--no-labels"));
}

#[test]
fn classes_keep_their_names_in_sorted_order() {
    let classes = |name| samples(&loaded(fixture(name), "", Vectors)).classes.clone();
    assert_eq!(classes("vectors/long-double.h5"), ["9", "54", "99"]);
    assert_eq!(classes("vectors/huge-labels.h5")[1], "9223372036854775809");
    for name in ["vectors/strings.h5", "vectors/bytes.h5", "vectors/keras.npz", "vectors/chars.mat"]
    {
        assert_eq!(classes(name), ["ant", "bee", "émeu"], "{name}");
    }
}

#[test]
fn what_was_chosen_is_said() {
    let notices = |name| loaded(fixture(name), "", Vectors).notices.join("\n");
    assert_says(&notices("vectors/v73.mat"), &["`fea` (12×6)", "`gnd`", "`testFea`"]);
    assert_says(&notices("vectors/columns.h5"), &["12 training samples", "last axis"]);
    assert_says(&notices("other/unnamed.npz"), &["`arr_0`", "`arr_1`", "no test split"]);
    assert_says(&notices("other/rare.npz"), &["one training sample: `9`", "training lacks: `5`"]);
}

#[test]
fn a_label_that_only_the_test_has_is_numbered_last() {
    let set = samples(&loaded(fixture("other/rare.npz"), "", Vectors));
    assert_eq!(set.classes, ["0", "1", "2", "9", "5"]);
    assert_eq!(set.test.as_ref().unwrap().labels, Some(vec![0, 1, 2, 4, 4]));
}

#[test]
fn two_readings_are_refused_until_flags_settle_them() {
    let path = fixture("other/two-readings.npz");
    assert_refused(&path, "", Vectors, &["`raw`", "`clean`", "--x"]);
    assert_refused(&path, "--x raw", Vectors, &["`a`", "`b`", "--y", "--no-labels"]);
    assert_refused(&path, "--x rare", Vectors, &["`rare`", "`raw`"]);
    let set = samples(&loaded(&path, "--x /raw --y b", Vectors));
    assert_eq!((rows(&set.train)[1].clone(), set.classes.len()), (clean_row(1), 2));

    let square = fixture("other/square.npz");
    assert_refused(&square, "", Vectors, &["--sample-axis"]);
    let first_row = |flags| rows(&samples(&loaded(&square, flags, Vectors)).train).remove(0);
    assert_eq!(first_row("--sample-axis first"), clean_row(0));
    assert_eq!(first_row("--sample-axis last")[1], clean_row(1)[0]);
}

#[test]
fn one_struct_of_a_cell_is_named_as_in_matlab() {
    for name in ["other/subjects.mat", "other/subjects-v73.mat"] {
        assert_refused(fixture(name), "", Vectors, &["`data/1/X`", "`data/2/X`"]);
        let set = samples(&loaded(fixture(name), "--x data{2}.X", Vectors));
        assert_eq!(rows(&set.train), (0..9).map(clean_row).collect::<Vec<_>>());
        assert_eq!(set.classes.len(), 3);
    }
}

#[test]
fn bad_arrays_are_refused_with_the_cause() {
    let labels = fixture("other/bad-labels.npz");
    assert_refused(&labels, "--x X", Vectors, &["11 labels", "12 samples"]);
    assert_refused(&labels, "--x X --y soft", Vectors, &["0.5", "whole number", "--no-labels"]);
    assert_refused(&labels, "--x X --y many", Vectors, &["one-hot"]);
    assert_refused(&labels, "--x y --no-labels", Vectors, &["one axis"]);
    assert_refused(&labels, "--label y", Vectors, &["for tables"]);
    assert_refused(fixture("other/objects.npz"), "", Vectors, &["pickled", "astype(str)"]);
    assert_refused(fixture("other/empty.mat"), "", Vectors, &["empty"]);
    assert_refused(fixture("other/newer.h5"), "", Vectors, &["version 2"]);
    assert_refused(fixture("vectors/clean.h5"), "", Spd, &["SPD matrices"]);
    assert_refused(fixture("spd/clean.h5"), "", Vectors, &["takes vectors"]);
    assert_refused(fixture("spd/clean.h5"), "", Maps, &["maps and weights"]);
    assert_refused("letter", "", Vectors, &["Did you mean `letters`?"]);
    assert_refused(fixture("other"), "", Vectors, &["folder"]);
}

#[test]
fn scale_factors_cameras_and_links_are_followed() {
    let set = |name| samples(&loaded(fixture(name), "", Vectors));
    assert_eq!(rows(&set("other/scaled.h5").train)[0][0], 2.0 * clean_row(0)[0]);
    assert_eq!(set("other/cameras.h5").test.as_ref().unwrap().cameras, Some(vec![2, 1, 0, 0, 0]));
    assert_eq!(set("other/linked.h5").train, set("vectors/clean.h5").train);
}

#[test]
fn labels_and_the_test_split_can_come_from_other_files() {
    let file = |name: &str| fixture(&format!("npy/{name}.npy"));
    let flag = |name: &str| Some(file(name).to_str().unwrap().to_owned());
    let (y, test_y, test_data) = (flag("y_train"), flag("y_test"), Some(file("X_test")));
    let apart = Source { y, test_y, test_data, ..source(file("X_train"), "") };
    let clean = loaded(fixture("pixels/clean.h5"), "", Vectors);
    assert_eq!(load(&apart, Vectors).unwrap().dataset.content, clean.dataset.content);

    let test_data = Some(fixture("vectors/plain.mat"));
    let joined = load(&Source { test_data, ..source(fixture("other/unnamed.npz"), "") }, Vectors);
    assert_eq!(rows(samples(&joined.unwrap()).test.as_ref().unwrap())[0], clean_row(12));

    let test_data = Some(fixture("spd/flat.h5"));
    let unlike = load(&Source { test_data, ..source(fixture("other/unnamed.npz"), "") }, Vectors);
    assert_says(&unlike.unwrap_err().to_string(), &["flat.h5", "size 9", "have 6"]);
}

#[test]
fn a_test_fraction_is_stratified_and_seeded() {
    let path = fixture("other/unnamed.npz");
    let split = |seed: u32| {
        samples(&loaded(&path, &format!("--test-fraction 0.25 --split-seed {seed}"), Vectors))
    };
    let set = split(0);
    let test = set.test.as_ref().unwrap();
    assert_eq!((set.train.class_counts(3), test.class_counts(3)), (vec![3; 3], vec![1; 3]));
    let mut seen = Vec::new();
    for part in [&set.train, test] {
        for (row, &label) in rows(part).iter().zip(part.labels.as_ref().unwrap()) {
            let sample = (0..12).find(|&sample| clean_row(sample) == *row).unwrap();
            assert_eq!(label as i32, sample % 3);
            seen.push(sample);
        }
    }
    seen.sort_unstable();
    assert_eq!(seen, (0..12).collect::<Vec<_>>());
    assert_eq!(split(0), set);
    assert_ne!(split(1), set);

    let most = samples(&loaded(&path, "--test-fraction 0.99", Vectors));
    assert_eq!(most.train.class_counts(3), [1; 3]);
    assert_refused(&path, "--test-fraction 0.01", Vectors, &["none of 12"]);
    assert_refused("letters", "--test-fraction 0.2", Vectors, &["test split already"]);
}

#[test]
fn a_cube_is_stacked_the_way_that_makes_it_symmetric() {
    let cube = samples(&loaded(fixture("other/cube.npy"), "", Spd));
    assert_eq!(cube.train.shape, SampleShape::Spd(3));
    assert_eq!(
        rows(&cube.train),
        rows(&samples(&loaded(fixture("spd/clean.h5"), "", Spd)).train)[..3]
    );
}

#[test]
fn maps_are_read_from_toml_json_and_hdf5() {
    let map = |row: [f64; 2], weight| WeightedMap { rows: vec![row.into()], weight };
    let expected = Content::Maps(vec![map([1.0, 0.0], 2.0 / 3.0), map([1.0, -0.5], 1.0)]);
    let toml =
        "[[maps]]\nmatrix = [[1, 0]]\nweight = '2/3'\n[[maps]]\nmatrix = [[1, -0.5]]\nweight = 1";
    let json = r#"{"maps": [{"matrix": [[1, 0]], "weight": "2/3"}, {"matrix": [[1, "-1/2"]], "weight": 1}]}"#;
    for (name, text) in [("a.toml", toml), ("a.json", json)] {
        let (folder, path) = written(name, text);
        assert_eq!(loaded(&path, "", Maps).dataset.content, expected);
        assert_refused(&path, "", Vectors, &["brascamp-lieb"]);
        let out = folder.path().join("a.h5");
        rmo::data::import(&[path], &Source::default(), &out).unwrap();
        assert_eq!(loaded(out, "", Maps).dataset.content, expected);
    }
    for (from, to, cause) in [
        ("2/3", "2/0", "finite"),
        ("[[1, 0]]", "[[1, 0], [1]]", "one length"),
        ("2/3", "two", "`two`"),
    ] {
        let (_folder, path) = written("a.toml", toml.replace(from, to));
        assert_refused(path, "", Maps, &["map 1", cause]);
    }
}

#[test]
fn a_source_survives_a_manifest_with_its_paths_absolute() {
    let flags = "--y Cargo.toml --x /train/x --test-data b.h5 --sample-axis last --ignore a,b";
    let absolute = source("a.h5", flags).absolute();
    let here = std::env::current_dir().unwrap();
    assert_eq!(Path::new(&absolute.data), here.join("a.h5"));
    assert_eq!(Path::new(absolute.y.as_ref().unwrap()), here.join("Cargo.toml"));
    assert_eq!(
        (absolute.x.as_deref(), &absolute.test_data),
        (Some("/train/x"), &Some(here.join("b.h5")))
    );
    assert_eq!(toml::from_str::<Source>(&toml::to_string(&absolute).unwrap()).unwrap(), absolute);
    assert_eq!(Source::named("kylberg").absolute().data, "kylberg");
}
