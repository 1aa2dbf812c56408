//! `rmo compare`. Times are written into the files, so that no test depends on a clock.

use super::*;

/// Copies a folder, with `change` applied to each row of `rsgd`. A cleared row is dropped.
fn edited(home: &Home, from: &str, to: &str, change: impl Fn(&mut Row)) {
    fs::create_dir_all(home.path(to)).unwrap();
    home.write(&format!("{to}/manifest.json"), &home.read(&format!("{from}/manifest.json")));
    for file in ["summary.csv", "runs.csv", "curves.csv", "tuning.csv"] {
        let mut rows = home.rows(&format!("{from}/{file}"));
        if rows.is_empty() {
            home.write(&format!("{to}/{file}"), &home.read(&format!("{from}/{file}")));
            continue;
        }
        let mut writer = csv::Writer::from_path(home.path(&format!("{to}/{file}"))).unwrap();
        writer.write_record(rows[0].keys()).unwrap();
        rows.iter_mut().filter(|row| row["optimizer"] == "rsgd").for_each(&change);
        for row in rows.iter().filter(|row| !row.is_empty()) {
            writer.write_record(row.values()).unwrap();
        }
    }
}

fn scale(row: &mut Row, column: &str, factor: f64) {
    if let Some(cell) = row.get_mut(column).filter(|cell| !cell.is_empty()) {
        let value = cell.parse::<f64>().unwrap() * factor;
        *cell = if column == "peak_bytes" { value.round() } else { value }.to_string();
    }
}

#[test]
fn each_kind_of_regression_exits_1() {
    let home = Home::new();
    home.run(&format!("{QUICK} --out base"));
    assert_says(&home.run("compare base base").stdout, &["No regression"]);
    let worse = |change: &dyn Fn(&mut Row), verdict: &str| {
        edited(&home, "base", "new", change);
        assert_says(&home.exits("compare base new", 1).stdout, &[verdict]);
    };
    worse(&|row| scale(row, "train_loss", 1.5), "WORSE: loss");
    worse(&|row| scale(row, "accuracy", 0.9), "WORSE: accuracy");
    worse(&|row| scale(row, "peak_bytes", 1.5), "WORSE: memory");
    worse(&|row| row.clear(), "WORSE: vanished");
    worse(
        &|row| row.get_mut("diverged").into_iter().for_each(|cell| *cell = "1".into()),
        "WORSE: diverged",
    );
    worse(&|row| scale(row, "wall_s", 1.3), "WORSE: time");
    assert_says(
        &home.run("compare base new --advisory-time --format markdown").stdout,
        &["| rsgd", "+30.0%"],
    );
    home.run("compare base new --time-threshold 40");
}

#[test]
fn rounding_and_a_slower_machine_are_no_regression() {
    let home = Home::new();
    home.run(&format!("{QUICK} --out base"));
    edited(&home, "base", "new", |row| {
        scale(row, "train_loss", 1.0 + 1e-12);
        ["wall_s", "calibration_s"].iter().for_each(|column| scale(row, column, 2.0));
    });
    home.run("compare base new");
}

#[test]
fn other_settings_or_data_are_refused_by_name() {
    let home = Home::new();
    home.run(&format!("{QUICK} --out base"));
    home.run(&format!("{QUICK} --batch-size 64 --out batch"));
    home.refuses("compare base batch", &["batch_size", "128", "64"]);
    home.altered("texture-covariances", "texture-covariances.h5", |x| x.values[0] *= 2.0);
    home.run(&format!("{QUICK} --data texture-covariances.h5 --out data"));
    home.refuses("compare base data", &["other content"]);
    home.refuses("compare base absent", &["absent"]);
}

#[test]
fn a_rerun_takes_the_baselines_hyperparameters_without_tuning() {
    let home = Home::new();
    home.run("bench --task gmml --optimizers rsgdm,rmo --epochs 3 --trials 6 --seeds 2 --out base");
    fs::remove_dir_all(home.path("cache")).unwrap();
    assert!(!home.run("bench --baseline base --out new").stderr.contains("Training"));
    assert!(home.rows("new/tuning.csv").is_empty());
    assert_eq!(home.losses("base"), home.losses("new"));
    home.run("compare base new --advisory-time");
}

#[test]
fn what_cannot_be_judged_is_said_and_still_fails_far_beyond_noise() {
    let home = Home::new();
    let recorded = home.run(&format!("{} --out base", QUICK.replace("--seeds 3", "--seeds 1")));
    assert_says(&recorded.stderr, &["rsgd on clustering", "fewer than 3 seeds"]);
    edited(&home, "base", "new", |row| scale(row, "wall_s", 1.5));
    let text = home.run("compare base new").stdout;
    assert!(text.contains("time not judged") && !text.contains("No regression"), "{text}");
    home.exits("compare base new --strict", 1);

    edited(&home, "base", "new", |row| scale(row, "wall_s", 10.0));
    let json = home.exits("compare base new --format json", 1).stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        (&json["outcome"], &json["rows"][0]["worse"][0]),
        (&"regression".into(), &"time".into())
    );
    assert!((json["rows"][0]["time_ratio"].as_f64().unwrap() - 10.0).abs() < 1e-9);
}
