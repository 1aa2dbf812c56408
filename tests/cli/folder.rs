//! Nothing is lost: inputs, folders in use, damage, interruptions, and what release 0.1 wrote.

use super::sweep::stored_runs;
use super::*;

const TINY: &str = "bench --task pca --data synthetic:n=50,d=4 --optimizers rsgd,rsgdm --lr 0.1 --seeds 2 --out out";

/// A home with the files that release 0.1 wrote.
fn with_old_files() -> Home {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            if from.is_dir() { copy(&from, &to) } else { fs::copy(from, to).map(drop).unwrap() }
        }
    }
    let home = Home::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-0.1"), &home.path(""));
    home
}

#[test]
fn an_old_data_file_checkpoint_and_sweep_file_give_the_old_results() {
    let home = with_old_files();
    home.run("sweep sweep.toml --out new");
    for column in ["reference_loss", "train_loss"] {
        let [old, new] = ["finished", "new"].map(|dir| home.figure(dir, "rmo", column));
        assert!((old / new - 1.0).abs() < 1e-6, "{column}: {old} and {new}");
    }
    assert_says(&home.column("new/summary.csv", "prepared_on")[2], &["pca on points", "10 steps"]);
}

#[test]
fn an_old_finished_folder_is_reported_and_serves_as_a_baseline() {
    let home = with_old_files();
    assert_says(&home.run("report finished --format markdown").stdout, &["rsgdm", "3.48148911"]);
    fs::remove_file(home.path("trained.h5")).unwrap();
    home.run("bench --baseline finished --out new");
    for optimizer in ["rsgd", "rsgdm", "rmo"] {
        let [old, new] = ["finished", "new"].map(|dir| home.figure(dir, optimizer, "train_loss"));
        assert!((old / new - 1.0).abs() < 1e-6, "{optimizer}: {old} and {new}");
    }
    home.run("compare finished new --advisory-time --memory-threshold 1000");
}

#[test]
fn an_old_interrupted_folder_is_reported_and_says_how_to_go_on() {
    let home = with_old_files();
    let rows = rmo::folder::read(&home.path("interrupted")).unwrap();
    assert!(rows.summary[0].hyperparameters.starts_with("lr=") && rows.tuning.len() >= 4);
    assert_eq!(rows.runs[0].gap, Some(9.241455600772497e-9), "as the run's own file has it");
    let printed = home.run("report interrupted --format markdown");
    assert_says(&printed.stdout, &["rsgdm", "3.48148911"]);
    assert_says(&printed.stderr, &["3 of its 6 runs", "0.1.0", "new --out"]);
    let status = home.run("sweep sweep.toml --out interrupted --status").stdout;
    assert_says(&status, &["3 of 6 runs are done", "rmo report"]);
    home.refuses(
        "sweep sweep.toml --out interrupted",
        &["Another build", "rmo report interrupted"],
    );
    assert_eq!(stored_runs(&home, "interrupted"), 3);
}

#[test]
fn a_folder_in_use_is_refused_and_a_killed_one_is_reported() {
    let home = Home::new();
    let long = "bench --task gmml --data synthetic:n=50,d=4 --optimizers rsgd --seconds 0.05 --lr 1e-3 --seeds 1000 --out out";
    home.kill(long, || {
        let has_begun = stored_runs(&home, "out") >= 2;
        if has_begun {
            home.refuses(&long.replace("rsgd", "rsgdm"), &["another command is writing"]);
        }
        has_begun
    });
    let printed = home.run("report out --format markdown");
    assert_says(&printed.stdout, &["rsgd"]);
    assert_says(&printed.stderr, &["of its 2000 runs", "same --out"]);
}

#[test]
fn damage_to_any_piece_of_the_store_is_made_good() {
    let home = Home::new();
    let job = "bench --task gmml --data synthetic:n=50,d=4 --optimizers rsgd --epochs 3 --trials 3 --seeds 1 --save-solutions --out out";
    home.run(job);
    let state = || {
        let columns = ["hyperparameters", "reference_loss", "gap"];
        (
            columns.map(|name| home.column("out/summary.csv", name)),
            Document::read(&home.path("out/solutions.h5")).unwrap(),
        )
    };
    let (whole, files) = (state(), home.path("out/store").read_dir().unwrap());
    for (index, file) in Vec::from_iter(files.map(|file| file.unwrap().path())).iter().enumerate() {
        let text = fs::read_to_string(file).unwrap();
        match index % 3 {
            0 => fs::write(file, text.replace("0.", "7.").replace("1.", "8.")).unwrap(),
            1 => fs::write(file, &text[..text.len() / 2]).unwrap(),
            _ => fs::remove_file(file).unwrap(),
        }
        home.run(job);
        assert_eq!(state(), whole, "{file:?}");
    }
}

#[test]
fn a_csv_file_that_has_lost_rows_is_refused() {
    let home = with_old_files();
    home.run(TINY);
    for (dir, name) in [("out", "curves.csv"), ("out", "summary.csv"), ("finished", "summary.csv")]
    {
        let (path, text) = (format!("{dir}/{name}"), home.read(&format!("{dir}/{name}")));
        home.write(&path, &text[..=text.trim_end().rfind('\n').unwrap()]);
        home.refuses(&format!("report {dir}"), &[name, "were written"]);
        home.write(&path, &text);
    }
}

#[test]
fn litter_is_no_other_work_and_partial_files_go() {
    let home = Home::new();
    fs::create_dir(home.path("out")).unwrap();
    home.write("out/.DS_Store", "");
    home.write("out/.partial-abc", "half");
    home.run(TINY);
    assert!(home.path("out/.DS_Store").exists() && !home.path("out/.partial-abc").exists());
}

#[test]
fn a_baseline_finds_its_data_from_another_working_folder() {
    let home = with_old_files();
    home.run("bench --task pca --data points.h5 --optimizers rsgd --lr 0.01 --seeds 1 --out results/base");
    let mut command = home.command("bench --baseline base --out new");
    command.current_dir(home.path("results"));
    finish(command, 0);
    assert_eq!(home.losses("results/base"), home.losses("results/new"));
}

#[test]
fn training_replaces_no_input_and_no_strangers_file() {
    let home = with_old_files();
    let table = String::from_iter((0..20).map(|i| format!("{i},{},{}\n", i * i % 7, i % 3)));
    home.write("mine.training.csv", &table);
    let (train, data) = (
        "train --task pca --steps 5 --outer-steps 1 --data",
        fs::read(home.path("points.h5")).unwrap(),
    );
    home.refuses(
        &format!("{train} mine.training.csv --out mine.h5 --force"),
        &["mine.training.csv", "input"],
    );
    home.refuses(&format!("{train} points.h5 --out ./points.h5 --force"), &["points.h5", "input"]);
    home.refuses(&format!("{train} points.h5 --out mine.h5"), &["mine.training.csv", "--force"]);
    assert!(
        home.read("mine.training.csv") == table
            && fs::read(home.path("points.h5")).unwrap() == data
    );
    assert!(!home.path("mine.h5").exists());
}
