//! The CSV files read back exactly, and say what is wrong with them when they do not.

use std::fs;

use crate::Error;
use crate::bench::rows::Results;
use crate::report::csv;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::fixture::{self, AWKWARD, written};

fn text(dir: &TempDir, file: &str) -> String {
    fs::read_to_string(dir.path().join(file)).unwrap()
}

/// `Debug` prints every bit that matters, and unlike `==` it finds NaN equal to NaN.
fn assert_round_trips(results: &Results) {
    let read = csv::read(written(results).path()).unwrap();
    let marked = Results { summary: crate::report::verdict::marked(results), ..results.clone() };
    assert_eq!(format!("{read:?}"), format!("{marked:?}"));
}

#[test]
fn every_file_reads_back_unchanged() {
    assert_round_trips(&fixture::full(&[AWKWARD, "-x", "@a", "'quoted", "007", "true", ""]));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_number_and_any_text_read_back_unchanged(
        bits: u64,
        seed: u64,
        name in prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter),
    ) {
        let mut results = fixture::results(&[(&name, &[0.5])]);
        results.runs[0].seed = seed;
        results.runs[0].gap = Some(f64::from_bits(bits));
        results.runs[0].metrics.insert(name, f64::NEG_INFINITY);
        assert_round_trips(&results);
    }
}

#[test]
fn files_without_rows_keep_their_headers() {
    let dir = written(&fixture::full(&["textures"]));
    csv::write(dir.path(), &Results::default()).unwrap();
    assert_eq!(
        text(&dir, "curves.csv"),
        "task,dataset,optimizer,budget,batch_size,rank,variant,\
         seed,step,epochs,wall_s,train_loss,test_loss,gap,accuracy,gradient_norm\n"
    );
    assert!(!dir.path().join("training.csv").exists());
    assert_eq!(csv::read(dir.path()).unwrap(), Results::default());
}

#[test]
fn each_metric_has_a_trailing_column() {
    let mut results = fixture::results(&[("rsgd", &[0.5]), ("rgd", &[0.25])]);
    results.runs[0].metrics.extend([("rmse".into(), 0.5), ("rank".into(), 3.0)]);
    results.runs[1].metrics.insert("map".into(), 0.25);
    let runs = text(&written(&results), "runs.csv");
    let lines: Vec<_> = runs.lines().collect();
    assert!(lines[0].ends_with(",timed_runs,map,metric.rank,rmse"), "{runs}");
    assert!(lines[1].ends_with(",Zen 5,,,,,,,3.0,0.5"), "{runs}");
    assert!(lines[2].ends_with(",Zen 5,,,,,,0.25,,"), "{runs}");
    assert_round_trips(&results);
}

#[test]
fn text_is_never_a_formula_and_negative_numbers_stay_numbers() {
    for name in ["=1+1", "+x", "-x", "@a"] {
        let runs = text(&written(&fixture::results(&[(name, &[-0.5])])), "runs.csv");
        assert!(runs.contains(&format!(",'{name},")), "{runs}");
        assert!(runs.contains(",-0.5,"), "{runs}");
    }
}

#[test]
fn damage_is_named_by_file_line_and_cause() {
    let damages = [
        (",0.25,", ",soon,", "line 3: column `gap`: expected a number, found \"soon\""),
        (",1,ok,", ",-1,ok,", "line 3: column `seed`: expected a whole number, found \"-1\""),
        (",1,ok,", ",1,fine,", "line 3: column `status`: unknown variant `fine`"),
        (",1,ok,", ",1,", "line 3: the header has"),
        (",seed,", ",sead,", "line 1: no column `seed`"),
        (",seed,", ",gap,", "line 1: two columns are named `gap`"),
    ];
    for (sound, damaged, cause) in damages {
        let dir = written(&fixture::results(&[("rsgd", &[0.5, 0.25])]));
        let path = dir.path().join("runs.csv");
        fs::write(&path, text(&dir, "runs.csv").replace(sound, damaged)).unwrap();
        let Err(Error::Input(message)) = csv::read(dir.path()) else { panic!("read {damaged}") };
        assert!(message.starts_with(&format!("{}: {cause}", path.display())), "{message}");
    }
}

#[test]
fn a_missing_file_is_named() {
    let dir = written(&Results::default());
    fs::remove_file(dir.path().join("curves.csv")).unwrap();
    let Err(Error::Input(message)) = csv::read(dir.path()) else { panic!("read a missing file") };
    assert!(message.contains("curves.csv: "), "{message}");
}
