//! Sweeps on a real cluster: `tests/slurm-cluster cargo test --test cli -- --ignored`.

use super::sweep::{GRID, stored_runs};
use super::*;

fn slurm(program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(arguments);
    finish(command, 0).stdout
}

#[test]
#[ignore = "needs a SLURM cluster"]
fn a_cluster_gives_the_losses_of_a_local_run_even_after_a_cancellation() {
    // Runs must be long enough to be cancelled, and more than the cluster's largest array.
    let grid = GRID.replace("[2, 3]", "[1500]").replace("trials = 6", "trials = 2");
    let (home, local, out) = (Home::new(), Home::new(), "a b;$(touch x) 100%j");
    for each in [&home, &local] {
        each.write("grid.toml", &grid);
    }
    let submit =
        format!("sweep grid.toml --slurm --partition main --time 5 --mem 300M --out '{out}'");
    assert_says(&home.run(&submit).stdout, &["rmo-run", "0 of 12 runs"]);
    assert_says(&home.run(&submit).stderr, &["nothing new"]);

    let cancelled = loop {
        let running =
            slurm("squeue", &["--noheader", "--name=rmo-run", "--states=running", "--format=%i"]);
        if let Some(job) = running.lines().next() {
            slurm("scancel", &[job]);
            break job.to_owned();
        }
        assert!(stored_runs(&home, out) < 12, "the runs ended before one could be cancelled");
        std::thread::sleep(std::time::Duration::from_millis(20));
    };
    let waited = home.exits(&format!("{submit} --wait"), 1);
    assert_says(&waited.stderr, &["of the runs failed"]);
    assert!((10..12).contains(&stored_runs(&home, out)), "only job {cancelled} should be lost");

    // The lost job, and the collection.
    assert_says(&home.run(&format!("{submit} --wait")).stderr, &["Submitted 2 jobs"]);
    local.run("sweep grid.toml --out out");
    assert_eq!(home.losses(out), local.losses("out"));
    assert!(home.rows(&format!("{out}/runs.csv")).iter().all(|row| !row["host"].is_empty()));
    assert!(!home.path("x").exists() && !home.path(out).join("x").exists());
}
