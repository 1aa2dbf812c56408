//! Hard but ordinary covariances.

use rmo::data::Wanted::Spd;

use super::*;

#[test]
fn covariances_in_volts_squared_are_accepted() {
    let first = rows(&samples(&loaded(fixture("other/volts.npz"), "", Spd)).train).remove(0);
    assert!((1e-13..1e-11).contains(&first[0]));
}

#[test]
fn asymmetry_from_single_precision_is_averaged_away() {
    for matrix in rows(&samples(&loaded(fixture("other/rounded.npz"), "", Spd)).train) {
        assert_eq!(matrix[1], matrix[4]);
    }
}

#[test]
fn a_bad_sample_is_named_with_its_fault() {
    for (array, fault) in [
        ("singular", "--shrinkage"),
        ("singular_f32", "is singular"),
        ("indefinite", "negative eigenvalue"),
        ("asymmetric", "not symmetric"),
        ("nan", "NaN"),
    ] {
        assert_refused(
            fixture("other/faults.npz"),
            &format!("--x {array}"),
            Spd,
            &[array, "sample 7", fault],
        );
    }
}

#[test]
fn shrinkage_mends_singular_samples_by_its_formula() {
    let shrunk =
        samples(&loaded(fixture("other/faults.npz"), "--x singular --shrinkage 0.25", Spd));
    let plain = rows(&samples(&loaded(fixture("other/volts.npz"), "", Spd)).train).remove(0);
    let mean = plain.iter().step_by(5).sum::<f64>() / 4.0;
    for (at, found) in rows(&shrunk.train)[0].iter().enumerate() {
        let expected = 0.75 * plain[at] + if at % 5 == 0 { 0.25 * mean } else { 0.0 };
        assert!((found - expected).abs() < 1e-14 * mean);
    }
}

#[test]
fn a_condition_number_of_1e12_is_not_singular() {
    let (big, small) = (1.0 / 3.0, 1e-12 / 3.0);
    let row = format!("{0},{1},{1},{0}\n", big + small, big - small);
    let (_folder, path) = written("flat.csv", row.repeat(3));
    assert_eq!(samples(&loaded(path, "", Spd)).train.count(), 3);
}
