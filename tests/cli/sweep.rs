//! `rmo sweep`, and what an output folder keeps.

use super::*;

pub const GRID: &str = r#"
tasks = ["clustering"]
data = ["texture-covariances"]
optimizers = ["rsgd", "rsvrg"]
batch-sizes = [32, 64]
epochs = [2, 3]
trials = 6
seeds = 3
"#;

fn with_grid() -> Home {
    let home = Home::new();
    home.write("grid.toml", GRID);
    home
}

/// The runs in a folder's store.
pub fn stored_runs(home: &Home, dir: &str) -> usize {
    let files = home.path(dir).join("store").read_dir().into_iter().flatten().flatten();
    let names = files.map(|file| file.file_name().into_string().unwrap());
    names.filter(|name| name.contains('-') && name.ends_with(".json")).count()
}

#[test]
fn a_dry_run_lists_the_work_and_does_none() {
    let home = with_grid();
    assert_says(&home.run("sweep grid.toml --dry-run").stdout, &["0 of 24 runs"]);
    assert!(!home.path("results").exists() && !home.path("cache").exists());
}

#[test]
fn the_shipped_sweeps_are_valid() {
    let (home, folder) =
        (Home::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/sweeps"));
    for file in folder.read_dir().unwrap() {
        let mut command = home.command("sweep --dry-run");
        command.arg(file.unwrap().path());
        assert_says(&finish(command, 0).stdout, &["runs are done"]);
    }
}

#[test]
fn a_misspelt_key_is_named_with_its_line() {
    let home = Home::new();
    home.write("grid.toml", &GRID.replace("batch-sizes", "batch-size"));
    home.refuses("sweep grid.toml", &["grid.toml", "line 5", "batch-size"]);
}

#[test]
fn a_sweep_gives_the_losses_of_bench() {
    let home = with_grid();
    home.run("sweep grid.toml --out sweep");
    fs::remove_dir_all(home.path("cache")).unwrap();
    let flags = "--batch-size 32 --epochs 2 --trials 6 --seeds 3";
    home.run(&format!("bench --task clustering --optimizers rsgd,rsvrg {flags} --out bench"));
    assert_eq!(home.losses("sweep")[..6], home.losses("bench"));
}

#[test]
fn a_killed_sweep_does_only_what_is_missing() {
    let (home, whole) = (with_grid(), with_grid());
    home.kill("sweep grid.toml --out out", || stored_runs(&home, "out") >= 4);
    let kept: Vec<_> =
        home.path("out/store").read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    let contents = || Vec::from_iter(kept.iter().map(|file| fs::read(file).unwrap()));
    let before = contents();
    home.run("sweep grid.toml --out out");
    assert_eq!(contents(), before);
    whole.run("sweep grid.toml --out out");
    assert_eq!(home.losses("out"), whole.losses("out"));
}

#[test]
fn more_or_reordered_optimizers_reuse_the_rest() {
    let home = Home::new();
    home.run(&format!("{QUICK} --out out"));
    let times = || ["rsgd", "rsgdm"].map(|name| home.figure("out", name, "wall_s"));
    let before = times();
    home.run(&format!("{} --out out", QUICK.replace("rsgd,rsgdm", "rasa,rsgdm,rsgd")));
    assert_eq!((times(), home.losses("out").len()), (before, 9));
}

#[test]
fn a_failed_run_is_retried() {
    let home = Home::new();
    home.run(&format!("{QUICK} --out out"));
    let losses = home.losses("out");
    let mut files = home.path("out/store").read_dir().unwrap().map(|file| file.unwrap().path());
    let file = files.find(|file| file.to_str().unwrap().ends_with("-1.json")).unwrap();
    let run = fs::read_to_string(&file).unwrap();
    let value = run.split_once(r#""value":"#).unwrap().1.strip_suffix('}').unwrap();
    let failed = value.replace(r#""status":"ok""#, r#""status":"failed""#);
    let checksum = |text: &str| format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()));
    fs::write(&file, run.replace(value, &failed).replace(&checksum(value), &checksum(&failed)))
        .unwrap();
    home.run(&format!("{QUICK} --out out"));
    assert_eq!(home.column("out/runs.csv", "status"), ["ok"; 6]);
    assert_eq!(home.losses("out"), losses);
}

#[test]
fn two_processes_share_a_cache() {
    let home = with_grid();
    let children = ["a", "b"]
        .map(|out| home.command(&format!("sweep grid.toml --out {out}")).spawn().unwrap());
    assert!(children.map(|child| child.wait_with_output().unwrap().status.success()) == [true; 2]);
    assert_eq!(home.losses("a"), home.losses("b"));
}

#[test]
fn a_folder_with_other_work_is_left_alone() {
    let home = Home::new();
    home.run(&format!("{QUICK} --out out"));
    let summary = home.read("out/summary.csv");
    home.refuses(&format!("{QUICK} --seed 7 --out out"), &["other work", "seed"]);
    assert_eq!(home.read("out/summary.csv"), summary);
    fs::create_dir(home.path("mine")).unwrap();
    home.write("mine/summary.csv", "precious");
    home.refuses(&format!("{QUICK} --out mine"), &["other work"]);
    assert_eq!(home.read("mine/summary.csv"), "precious");
}
