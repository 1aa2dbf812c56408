//! `rmo bench`.

use rmo::data::Wanted;

use super::*;

#[test]
fn the_main_job_ranks_every_optimizer_and_caches_its_preparation() {
    let home = Home::new();
    let job = "bench --task clustering --optimizers all --epochs 2 --seeds 2 --trials 8";
    let Printed { stdout, stderr } = home.run(&format!("{job} --out first"));
    assert_says(&stderr, &["Training rmo"]);
    assert_says(&stdout, &["1.126632350 (exact)", "rlbfgs", "Training rmo took"]);
    assert!(stdout.lines().all(|line| line.chars().count() <= 100) && !stdout.contains('\x1b'));
    assert!(["rmo", "rsgd"].iter().all(|name| home.figure("first", name, "gap") < 1e-2));
    for row in home.rows("first/summary.csv") {
        if row["status"] == "skipped" {
            assert_says(&row["reason"], &["needs at least"]);
            continue;
        }
        assert!(
            row["epochs"].parse::<f64>().unwrap() <= 2.0 && row["peak_bytes"] != "0",
            "{row:?}"
        );
    }

    assert_says(&home.run(&format!("{job} --out second")).stderr, &["cached"]);
    assert_eq!(home.losses("first"), home.losses("second"));
    let [first, second] =
        ["first", "second"].map(|dir| home.column(&format!("{dir}/runs.csv"), "wall_s"));
    assert_ne!(first, second, "timed runs never come from the cache");
}

#[test]
fn every_optimizer_lowers_the_loss_of_every_task_that_it_applies_to() {
    let case = |kind: &rmo::task::TaskKind| {
        let data = match kind.wants {
            Wanted::Maps => "random",
            Wanted::Graph | Wanted::Poses => "synthetic:n=40",
            Wanted::Entries => "synthetic:n=48,d=30,rank=2",
            Wanted::Spd => "synthetic:n=96,d=4",
            _ => "synthetic:n=96,d=10",
        };
        let options = if kind.option("episodes").is_some() {
            "episodes = 2, shots = 1, ways = 2"
        } else {
            ""
        };
        format!(
            "{{ task = '{}', data = '{data}', options = {{ {options} }}, steps = 24 }},\n",
            kind.name
        )
    };
    let cases = String::from_iter(rmo::Registry::default().tasks().iter().map(case));
    let home = Home::new();
    home.write("all.toml", &format!("cases = [{cases}]\nseeds = 1\ntrials = 6\nreference = 'none'\n[learned.rmo]\nouter-steps = 1"));
    home.run("sweep all.toml --out out");
    let mut curves = BTreeMap::<_, Vec<f64>>::new();
    for point in home.rows("out/curves.csv") {
        let row = [point["task"].clone(), point["optimizer"].clone()];
        curves.entry(row).or_default().push(point["train_loss"].parse().unwrap());
    }
    let is_sound = |row: &Row| {
        let losses = || &curves[&[row["task"].clone(), row["optimizer"].clone()]];
        // A task's own direct answer has no division, and no start to improve on.
        row["status"] == "ok"
            && (row["division"].is_empty() || losses().iter().any(|&loss| loss < losses()[0]))
    };
    let rows = home.rows("out/summary.csv");
    let unsound = rows.iter().filter(|row| !is_sound(row));
    let unsound = Vec::from_iter(
        unsound.map(|row| ["task", "optimizer", "status", "reason"].map(|name| &row[name])),
    );
    assert!(unsound.is_empty() && rows.len() > 400, "{unsound:?}");
}

#[test]
fn an_optimizer_that_does_not_apply_is_skipped_with_its_reason() {
    let home = Home::new();
    home.run("bench --task pca,gmml --data segment --optimizers rsvrg,landing --lr 1e-6 --seeds 1 --out out");
    let rows = home.rows("out/summary.csv");
    let find = |task, name| {
        rows.iter().find(|row| row["task"] == task && row["optimizer"] == name).unwrap()
    };
    assert_says(&find("gmml", "rsvrg")["reason"], &["only full gradients"]);
    assert_says(&find("pca", "landing")["reason"], &["Stiefel"]);
    assert!(find("gmml", "closed-form")["gap"].parse::<f64>().unwrap().abs() < 1e-10);
}

#[test]
fn threads_change_no_bit_of_a_loss() {
    let losses = ["1", "3"].map(|threads| {
        let home = Home::new();
        let flags = "--optimizers rsgdm,rsvrg,rmo --epochs 1 --seeds 2 --rank 2 --out out";
        home.run(&format!("bench --task pca,gmml --data segment {flags} --threads {threads}"));
        home.losses("out")
    });
    assert_eq!(losses[0], losses[1]);
}

#[test]
fn units_change_no_ranking() {
    let home = Home::new();
    let gaps = [1.0, 1e-12].map(|scale| {
        home.altered("texture-covariances", "x.h5", |x| {
            x.values.iter_mut().for_each(|v| *v *= scale)
        });
        let flags = "--optimizers rsgd,rasa,radam --epochs 1 --trials 8";
        home.run(&format!("bench --task clustering --data x.h5 {flags} --out {scale}"));
        ["rsgd", "rasa", "radam"].map(|name| home.figure(&scale.to_string(), name, "gap"))
    });
    assert!(gaps[0].iter().zip(gaps[1]).all(|(a, b)| (a / b - 1.0).abs() < 1e-6), "{gaps:?}");
}

#[test]
fn divergence_and_a_tiny_budget_are_results() {
    let home = Home::new();
    home.run(&format!("{QUICK} --set rsgd.lr=1e6 --out wild"));
    assert_eq!(home.column("wild/summary.csv", "status"), ["diverged", "ok"]);
    let tiny =
        home.run("bench --task clustering --optimizers rsgd,rgd --epochs 0.5 --lr 1 --out tiny");
    assert_says(&tiny.stdout, &["needs at least"]);
    assert_eq!(home.column("tiny/summary.csv", "status"), ["ok", "skipped"]);
}

#[test]
fn budgets_and_settings_are_kept() {
    let home = Home::new();
    let job = "bench --task clustering --optimizers rsgdm,rsvrg --seeds 1";
    home.run(&format!("{job} --steps 7 --trials 6 --set rsgdm.momentum=0.25 --out steps"));
    assert_eq!(home.column("steps/runs.csv", "steps"), ["7", "7"]);
    let trials = home.column("steps/tuning.csv", "hyperparameters");
    assert!(trials.iter().filter(|trial| trial.contains("momentum=0.25")).count() >= 6);
    home.run(&format!("{job} --seconds 0.02 --lr 0.1 --out seconds"));
    assert!(home.figure("seconds", "rsgdm", "wall_s") <= 0.02);
}

#[test]
fn solutions_and_diagnostics_are_written_on_request() {
    let home = Home::new();
    let job = "bench --task pca --data letters --rank 3 --optimizers rsgd,rgd --lr 0.001 --steps 4";
    home.run(&format!("{job} --save-solutions --diagnostics --out out"));
    assert_eq!(
        Document::read(&home.path("out/solutions.h5")).unwrap().arrays["pca/letters/rgd/4"].shape,
        [16, 3]
    );
    for row in home.rows("out/diagnostics.csv") {
        let is_aligned = (row["cosine"].parse::<f64>().unwrap() - 1.0).abs() < 1e-12;
        assert_eq!(is_aligned, row["optimizer"] == "rgd");
    }
}

#[test]
fn on_the_test_split_both_losses_are_one() {
    let home = Home::new();
    home.run(&format!("{QUICK} --optimize-on-test --out out"));
    for row in home.rows("out/runs.csv") {
        let [train, test] =
            ["train_loss", "test_loss"].map(|name| row[name].parse::<f64>().unwrap());
        assert!((train / test - 1.0).abs() < 1e-14, "{row:?}");
    }
}

#[test]
fn each_invocation_gets_a_new_folder() {
    let home = Home::new();
    for _ in 0..2 {
        home.run(QUICK);
    }
    assert_eq!(home.path("results/runs").read_dir().unwrap().count(), 2);
}

#[test]
fn bad_input_gets_one_message_and_leaves_nothing() {
    let home = Home::new();
    home.altered("emg-covariances", "nan.h5", |x| x.values[64 * 5 + 3] = f64::NAN);
    home.altered("emg-covariances", "negative.h5", |x| x.values[64 * 9] *= -1.0);
    fs::write(home.path("cut.h5"), &fs::read(home.path("nan.h5")).unwrap()[..5000]).unwrap();
    let cases: [(&str, &[&str]); 18] = [
        ("clustering --epochs 1e10", &["`epochs` must be at most 1e9"]),
        ("clustering --set rsgd.lr=1 --set rsgd.lr=2", &["`rsgd.lr` is set twice"]),
        ("clustering --seeds 100001", &["from 1 to 100000"]),
        ("completion --observed nan", &["--observed", "finite"]),
        ("completion --lambda inf", &["--lambda", "finite"]),
        ("clustring", &["Did you mean `clustering`?"]),
        ("clustering --optimizers rsgdn", &["Did you mean `rsgd"]),
        ("clustering --data absent.h5", &["absent.h5"]),
        ("clustering --data cut.h5", &["cut.h5"]),
        ("clustering --data nan.h5", &["nan.h5", "sample 5"]),
        ("clustering --data negative.h5", &["negative.h5", "sample 9"]),
        ("clustering --data letters", &["letters"]),
        ("clustering --rank 2", &["`rank` is not an option"]),
        ("clustering --checkpoint nan.h5", &["nan.h5", "not a checkpoint"]),
        ("clustering --set rsgdm.momentum=1", &["below 1"]),
        ("clustering --set rsgd.rl=1", &["rl"]),
        ("clustering --epochs 0", &["positive"]),
        ("pca --data letters --rank 17", &["rank 17", "16"]),
    ];
    for (flags, phrases) in cases {
        home.refuses(&format!("bench --task {flags}"), phrases);
    }
    assert!(!home.path("results").exists());
}
