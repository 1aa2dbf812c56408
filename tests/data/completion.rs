//! The task `completion` on data as users have it.

use rand::RngExt;
use rmo::Registry;
use rmo::data::{Array, Arrays};
use rmo::linalg::{Blocks, Shape, product, rng};

use super::*;

/// Runs `rlbfgs` on samples, and gives what was printed and the summary's rows.
fn bench(x: &Blocks, flags: &[&str]) -> (String, Vec<std::collections::HashMap<String, String>>) {
    let line = |row: &[f64]| Vec::from_iter(row.iter().map(f64::to_string)).join(",") + "\n";
    let (folder, path) = written("x.csv", x.rows().map(line).collect::<String>());
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_rmo"));
    command.current_dir(&folder).env("RMO_CACHE_DIR", folder.path().join("cache"));
    command.args(
        "bench --task completion --optimizers rlbfgs --seeds 1 --trials 2 --epochs 100 --out out"
            .split(' '),
    );
    let text = printed(command.arg("--data").arg(path).args(flags), 0);
    let summary = csv::Reader::from_path(folder.path().join("out/summary.csv")).unwrap();
    (text, summary.into_deserialize().map(Result::unwrap).collect())
}

fn gaussian(rows: usize, columns: usize) -> Blocks {
    Blocks::gaussian(Shape::matrix(rows, columns), &mut rng(columns as u64, "test"))
}

#[test]
fn the_default_penalty_beats_the_mean_on_noisy_features() {
    let x = product(&gaussian(300, 2), &gaussian(2, 12)).plus(0.5, &gaussian(300, 12));
    let (text, summary) = bench(&x.map(|value| value + 280.0), &[]);
    let rmse = |name: &str| -> f64 {
        summary.iter().find(|row| row["optimizer"] == name).unwrap()["rmse"].parse().unwrap()
    };
    let deviation = (x.dot(&x) / x.len() as f64).sqrt();
    assert!((rmse("mean") / deviation - 1.0).abs() < 0.05, "{text}");
    assert!(rmse("rlbfgs") < 0.95 * rmse("mean"), "{text}");
}

#[test]
fn missing_cells_are_unobserved_and_a_planted_matrix_is_recovered() {
    let (mut x, mut rng) = (product(&gaussian(40, 2), &gaussian(2, 30)), rng(0, "mask"));
    // At the planted subspace the residuals vanish, and ‖w‖ is the length of the whole sample.
    let expected = 1e-6 * x.dot(&x) / 40.0;
    x.iter_mut().filter(|_| rng.random_bool(0.4)).for_each(|value| *value = f64::NAN);
    let (text, summary) = bench(&x, &["--rank", "2"]);
    let loss: f64 = summary[0]["train_loss"].parse().unwrap();
    assert!((loss / expected - 1.0).abs() < 1e-3, "{loss} is not {expected}: {text}");
}

#[test]
fn the_mask_leaves_every_sample_an_entry() {
    let arrays = Arrays::samples(Array::new(&[200, 3], gaussian(200, 3).to_vec()));
    let dataset = arrays.load("narrow", &Source::default(), Some(Wanted::Entries)).unwrap().dataset;
    let problem = Registry::default()
        .task("completion")
        .unwrap()
        .build(&dataset, &Default::default())
        .unwrap();
    let (task, start) = (problem.task(), problem.task().start(&mut rng(0, "start")));
    assert!((0..200).all(|sample| task.loss(&start, &[sample]) > 0.0));
}

#[test]
fn an_exactly_low_rank_matrix_gets_the_least_penalty() {
    for seed in 0..8 {
        let rng = &mut rng(seed, "planted");
        let [left, right] =
            [(30, 2), (2, 40)].map(|(m, n)| Blocks::gaussian(Shape::matrix(m, n), rng));
        let mut x = product(&left, &right).to_vec();
        x.iter_mut().filter(|_| rng.random_bool(0.4)).for_each(|value| *value = f64::NAN);
        let loaded = Arrays::samples(Array::new(&[30, 40], x)).load(
            "x",
            &Source::default(),
            Some(Wanted::Entries),
        );
        let options = serde_json::from_str(r#"{"rank": 2}"#).unwrap();
        let problem = Registry::default()
            .task("completion")
            .unwrap()
            .build(&loaded.unwrap().dataset, &options);
        assert_eq!(problem.unwrap().notices, ["validation on the observed entries chose λ = 1e-6"]);
    }
}
