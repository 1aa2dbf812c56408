//! Sweeps on a real cluster: `tests/slurm-cluster cargo test --test cli -- --ignored`.

use super::sweep::stored_runs;
use super::*;

/// Its six runs of a case and a seed are more than the cluster's largest array.
const GRID: &str = "tasks = ['pca']\ndata = ['points.h5']\noptimizers = ['rsgd', 'rsgdm']\n\
                    epochs = [1, 2]\ntrials = 2\nseeds = 3";

fn with_grid() -> Home {
    let home = Home::new();
    home.write("grid.toml", GRID);
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-0.1/points.h5");
    fs::copy(data, home.path("points.h5")).unwrap();
    home
}

fn slurm(line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    finish(command, 0).stdout
}

/// A command for which one of SLURM's programs fails in its `nth` call, and works in all others.
fn with_failing(home: &Home, line: &str, program: &str, nth: usize) -> Command {
    let script = format!(
        "#!/bin/bash\necho \"$*\" >> \"$0.calls\"\n\
         if [ $(wc -l < \"$0.calls\") = {nth} ]; then echo 'it is busy' >&2; exit 1; fi\n\
         PATH=${{PATH#*:}} exec {program} \"$@\"\n"
    );
    fs::create_dir_all(home.path("bin")).unwrap();
    home.write(&format!("bin/{program}"), &script);
    finish(home.program(Path::new("chmod"), &format!("+x bin/{program}")), 0);
    let mut command = home.command(line);
    command
        .env("PATH", format!("{}:{}", home.path("bin").display(), std::env::var("PATH").unwrap()));
    command
}

#[test]
#[ignore = "needs a SLURM cluster"]
fn a_cluster_gives_the_losses_of_a_local_run_even_after_a_cancellation() {
    let (home, local, out) = (with_grid(), with_grid(), "a b;$(touch x) 100%j");
    // The partition is down until this test brings it up, so the jobs wait.
    let submit =
        format!("sweep grid.toml --slurm --partition hidden --time 5 --mem 300M --out '{out}'");
    assert_says(&home.run(&submit).stdout, &["rmo-run", "0 of 12 runs"]);
    let mut filtered = home.command(&submit);
    filtered.envs([
        ("SQUEUE_PARTITION", "main"),
        ("SQUEUE_STATES", "running"),
        ("SQUEUE_NAMES", "other"),
    ]);
    assert_says(&finish(filtered, 0).stderr, &["nothing new"]);
    home.refuses(&format!("sweep grid.toml --out '{out}'"), &["SLURM jobs are writing"]);
    home.write("more.toml", &GRID.replace("seeds = 3", "seeds = 4"));
    home.refuses(&submit.replace("grid.toml", "more.toml"), &["SLURM jobs are writing"]);

    let runs =
        slurm("squeue --all --noheader --array --partition=hidden --name=rmo-run --format=%i");
    slurm(&format!("scancel {}", runs.lines().next().unwrap()));
    slurm("scontrol update PartitionName=hidden State=UP");
    assert_says(&home.exits(&format!("{submit} --wait"), 1).stderr, &["2 of the runs failed"]);
    assert_eq!(stored_runs(&home, out), 10);

    // The lost job, and the collection.
    assert_says(&home.run(&format!("{submit} --wait")).stderr, &["Submitted 2 jobs"]);
    local.run("sweep grid.toml --out out");
    assert_eq!(home.losses(out), local.losses("out"));
    assert!(home.rows(&format!("{out}/runs.csv")).iter().all(|row| !row["host"].is_empty()));
    assert!(!home.path("x").exists() && !home.path(out).join("x").exists());
}

#[test]
#[ignore = "needs a SLURM cluster"]
fn work_is_packed_into_few_jobs_and_a_wait_outlasts_a_failed_question() {
    for max_jobs in [1, 5] {
        let home = with_grid();
        let line = format!("sweep grid.toml --slurm --wait --max-jobs {max_jobs} --out out");
        let printed = finish(with_failing(&home, &line, "squeue", 1), 0);
        assert_says(&printed.stderr, &[&format!("Submitted {max_jobs} jobs"), "asking again"]);
        let files = home.path("out/slurm").read_dir().unwrap().map(|file| file.unwrap().path());
        assert_eq!(files.filter(|file| file.extension().unwrap() == "log").count(), max_jobs);
        assert_eq!(home.column("out/runs.csv", "status"), ["ok"; 12]);
        assert!(home.read("bin/squeue.calls").lines().all(|call| call.contains("--jobs=")));
    }
}

#[test]
#[ignore = "needs a SLURM cluster"]
fn a_refused_submission_leaves_no_job() {
    let home = with_grid();
    let line = "sweep grid.toml --slurm --partition closed --out out";
    assert_says(
        &finish(with_failing(&home, line, "sbatch", 3), 1).stderr,
        &["it is busy", "--max-jobs"],
    );
    assert_eq!(slurm("squeue --all --noheader --partition=closed"), "");
}
