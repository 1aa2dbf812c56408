//! The flags of `rmo bench` that set the protocol, and the studies that it makes.

use super::*;

const SMALL: &str = "bench --task pca --data synthetic:n=400,d=8 --rank 2 --seeds 2";

#[test]
fn without_a_reference_or_with_a_given_one_the_same_runs_are_ranked() {
    let home = Home::new();
    let job = format!("{SMALL} --optimizers rsgd --trials 8");
    home.run(&format!("{job} --out auto"));
    let [optimum, gap] = ["reference_loss", "gap"].map(|name| home.figure("auto", "rsgd", name));
    assert!(!home.run(&format!("{job} --reference none --out none")).stderr.contains("optimum"));
    let row = &home.rows("none/summary.csv")[0];
    assert_eq!([&row["reference_kind"], &row["gap"], &row["reference_loss"]], ["none", "", ""]);
    assert!(home.figure("none", "rsgd", "train_loss") - optimum < 10.0 * gap);
    home.run(&format!("{job} --reference -1.5 --out given"));
    assert_eq!(home.column("given/summary.csv", "reference_kind"), ["given"]);
    let [loss, gap] = ["train_loss", "gap"].map(|name| home.figure("given", "rsgd", name));
    assert!((gap - loss - 1.5).abs() < 1e-12);
    home.refuses(&format!("{job} --reference none --tune-for target"), &["without a reference"]);
    home.refuses("bench --task pca,gmml --data segment --reference 1", &["several"]);
}

#[test]
fn the_protocol_is_the_same_from_flags_and_from_a_sweep_file() {
    let home = Home::new();
    let flags =
        "--optimizers rsgdm --tune-for target --target 0.01 --effort 100 --sampling replacement";
    home.run(&format!("{SMALL} {flags} --out flags"));
    home.write(
        "s.toml",
        "tasks = ['pca']\ndata = ['synthetic:n=400,d=8']\nranks = [2]\nseeds = 2\noptimizers = ['rsgdm']\n\
         tune-for = 'target'\ntarget = 0.01\neffort = 100\nsampling = 'replacement'\nreference = 'auto'",
    );
    home.run("sweep s.toml --out file");
    home.run(&format!("{SMALL} {} --out shuffled", flags.replace("replacement", "reshuffle")));
    assert!(
        home.losses("flags") == home.losses("file")
            && home.losses("flags") != home.losses("shuffled")
    );
    let row = &home.rows("flags/summary.csv")[0];
    assert_eq!(
        [&row["tuned_for"], &row["division"], &row["family"], &row["stop"]],
        ["target", "tuned", "sgd", "budget"]
    );
    assert!((50.0..=100.0).contains(&home.figure("flags", "rsgdm", "tuning_epochs")));
    assert!(
        home.figure("flags", "rsgdm", "epochs_to_target") <= 5.0
            && home.figure("flags", "rsgdm", "gradient_norm") > 0.0
    );
}

#[test]
fn a_brief_run_is_timed_in_a_batch() {
    let home = Home::new();
    home.run(&format!("{SMALL} --optimizers rsgd --steps 2 --lr 0.01 --out out"));
    for row in home.rows("out/runs.csv") {
        let [seconds, runs] =
            ["wall_s", "timed_runs"].map(|name| row[name].parse::<f64>().unwrap());
        assert!(seconds * runs >= 0.99e-3, "{row:?}");
    }
}

#[test]
fn one_method_is_entered_under_several_names() {
    let home = Home::new();
    let flags = "--optimizers rsgdm,heavy=rsgdm,twin=rsgdm,rdog:untuned --set heavy.momentum=0.99 --trials 4";
    home.run(&format!("{SMALL} {flags} --out out"));
    let rows = home.rows("out/summary.csv");
    assert_eq!(
        home.column("out/summary.csv", "optimizer"),
        ["rsgdm", "heavy", "twin", "rdog:untuned"]
    );
    assert_says(&rows[1]["hyperparameters"], &["momentum=0.99"]);
    assert!(rows[0]["gap"] == rows[2]["gap"] && rows[0]["gap"] != rows[1]["gap"]);
    assert_eq!([&rows[3]["division"], &rows[3]["tuning_epochs"]], ["untuned", ""]);
    home.refuses(&format!("{SMALL} --optimizers rsgd=rsgdm"), &["`rsgd` is taken"]);
    home.refuses(
        &format!("{SMALL} --optimizers a=rsgd,a=rsgdm"),
        &["two optimizers are named `a`"],
    );
    home.refuses(&format!("{SMALL} --optimizers rsgd:untuned"), &["no default step size"]);
}

#[test]
fn sensitivity_passes_through_the_reported_runs() {
    let home = Home::new();
    let job = format!("{SMALL} --optimizers rsgd,rdog --trials 6 --out out");
    home.run(&job);
    let runs = home.read("out/runs.csv");
    home.run(&format!("{job} --sensitivity"));
    assert_eq!(home.read("out/runs.csv"), runs);
    let (grid, runs) = (home.rows("out/sensitivity.csv"), home.rows("out/runs.csv"));
    assert_eq!(grid.len(), 2 * 13, "rdog has no step size");
    assert_eq!([&grid[6]["gap"], &grid[19]["gap"]], [&runs[0]["gap"], &runs[1]["gap"]]);
    let lr = |index: usize| grid[index]["lr"].parse::<f64>().unwrap();
    assert!((lr(12) / lr(0) / 1e4 - 1.0).abs() < 1e-3);
}

#[test]
fn transfer_freezes_what_other_cases_gave() {
    let home = Home::new();
    let (job, other) = ("--optimizers rsgdm --trials 6", "synthetic:n=400,d=8,seed=1");
    home.run(&format!("{} {job} --out there", SMALL.replace("synthetic:n=400,d=8", other)));
    home.run(&format!("{SMALL} {job} --tune-on {other} --out one"));
    let [there, one] =
        ["there", "one"].map(|dir| home.rows(&format!("{dir}/summary.csv")).remove(0));
    assert_eq!(
        [&one["hyperparameters"], &one["tuning_epochs"]],
        [&there["hyperparameters"], &there["tuning_epochs"]]
    );
    assert_eq!(one["division"], "untuned");
    assert_says(&one["prepared_on"], &[other]);

    // Trained weights go only to their own task and shape; tuned settings go anywhere.
    home.write(
        "s.toml",
        "tasks = ['pca']\ndata = ['synthetic:n=400,d=8', 'synthetic:n=400,d=9']\nranks = [2]\nsteps = [10]\n\
         seeds = 1\ntrials = 4\noptimizers = ['rsgd', 'small']\n\
         tune-on = ['synthetic:n=400,d=8,seed=1', { data = 'synthetic:n=400,d=8,seed=2', steps = 20 }]\n\
         [learned.small]\nouter-steps = 1",
    );
    home.run("sweep s.toml --out two");
    let rows = home.rows("two/summary.csv");
    assert_eq!(home.column("two/summary.csv", "status"), ["ok", "ok", "ok", "skipped"]);
    assert_eq!(rows[0]["hyperparameters"], rows[2]["hyperparameters"]);
    assert_says(&rows[1]["prepared_on"], &["seed=1, 10 steps", "seed=2, 20 steps"]);
}

#[test]
fn a_suite_has_its_own_cases_and_a_further_optimizer_reuses_all_tuning() {
    let home = Home::new();
    home.write(
        "mine.toml",
        "revision = 3\ncases = [\n{ task = 'gmml', epochs = 4 },\n\
         { task = 'pca', data = 'synthetic:n=400,d=8', options = { rank = 3 }, steps = 9, batch-size = 7 }]",
    );
    home.run("bench --suite mine.toml --optimizers rsgd --trials 4 --seeds 1 --out first");
    home.run("bench --suite mine.toml --optimizers rsgd,rsgdm --trials 4 --seeds 1 --out second");
    assert_eq!(
        home.column("second/summary.csv", "tuning_cached"),
        ["true", "false", "false", "true", "false"]
    );
    let last = home.rows("second/summary.csv").pop().unwrap();
    assert_eq!([&last["budget"], &last["batch_size"], &last["rank"]], ["9 steps", "7", "3"]);
    assert_says(&home.read("second/manifest.json"), &["mine, revision 3"]);
    home.refuses("bench --suite mine.toml --epochs 1", &["its own"]);
    home.refuses("bench --suite standrad", &["Did you mean `standard`?"]);
}

#[test]
fn the_built_in_suites_can_be_laid_out() {
    let home = Home::new();
    for (suite, cases) in [("quick", 8), ("standard", 30)] {
        home.write("s.toml", &format!("suite = '{suite}'"));
        let listed = home.run("sweep s.toml --dry-run").stdout;
        assert_eq!(listed.matches(" epoch").count(), cases, "{listed}");
        assert_says(&listed, &["rdog:untuned"]);
    }
}

#[test]
fn lists_of_data_and_options_make_cases_that_solutions_name() {
    let home = Home::new();
    home.write(
        "s.toml",
        "tasks = ['clustering']\ndata = ['synthetic:n=60,d=3', 'synthetic:n=60,d=4']\noptimizers = ['rsgd']\n\
         lr = 0.1\nseeds = 1\nepochs = [1]\nsave-solutions = true\n[options]\ninit = ['scaled', 'identity']",
    );
    home.run("sweep s.toml --out out");
    assert_eq!(
        home.column("out/summary.csv", "variant"),
        ["init=scaled", "init=identity"].repeat(2)
    );
    let solutions = Document::read(&home.path("out/solutions.h5")).unwrap();
    let path = "clustering/synthetic:n=60,d=4, 1 epoch, batch=7, init=identity/rsgd/0";
    assert!(solutions.arrays[path].shape.ends_with(&[4, 4]));
}

#[test]
fn long_work_says_so_before_it_begins() {
    let home = Home::new();
    let mut child =
        home.command("bench --task gmml --optimizers rsgd --seconds 100").spawn().unwrap();
    let lines = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
    let before_work =
        Vec::from_iter(lines.map(Result::unwrap).take_while(|line| !line.starts_with("Finding")));
    child.kill().and(child.wait()).unwrap();
    assert_says(&before_work.concat(), &["This will take roughly", "--trials"]);
}

#[test]
fn single_precision_is_a_case_of_its_own_with_its_own_floor() {
    let home = Home::new();
    home.run(&format!("{SMALL} --optimizers rsgd --lr 0.1 --precision f64,f32 --out flags"));
    let rows = home.rows("flags/summary.csv");
    let [double, single] = ["precision=f64", "precision=f32"].map(|variant| {
        let row = rows.iter().find(|row| row["variant"] == variant).unwrap();
        ["gap", "gap_floor"].map(|name| row[name].parse::<f64>().unwrap())
    });
    assert!(single[0] != double[0] && (single[0] / double[0] - 1.0).abs() < 1e-3);
    assert!(double[1] < 1e-11 && (1e-11..1e-7).contains(&single[1]));
    home.write(
        "s.toml",
        "tasks = ['pca']\ndata = ['synthetic:n=400,d=8']\nranks = [2]\nseeds = 2\n\
         optimizers = ['rsgd']\nlr = 0.1\nprecision = 'f32'",
    );
    home.run("sweep s.toml --out file");
    assert_eq!(home.figure("file", "rsgd", "gap"), single[0]);
    home.refuses("solve --task pca --data segment --precision f32", &["solving is in f64"]);
}

#[test]
fn training_starts_from_the_tuning_of_the_row_of_rsgd() {
    let home = Home::new();
    home.run(&format!("{SMALL} --optimizers rsgd,rmo --trials 8 --epochs 30 --out both"));
    assert_eq!(home.figure("both", "rmo", "tuning_s"), home.figure("both", "rsgd", "tuning_s"));
}
