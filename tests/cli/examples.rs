//! The example programs, which a plain `cargo test` builds.

use super::*;

fn example(home: &Home, name: &str, line: &str) {
    let folder = Path::new(env!("CARGO_BIN_EXE_rmo")).with_file_name("examples");
    let program = folder.join(name).with_extension(std::env::consts::EXE_EXTENSION);
    assert!(program.exists(), "build it with `cargo build --examples`");
    finish(home.program(&program, line), 0);
}

#[test]
fn an_own_optimizer_is_tuned_and_reported() {
    let home = Home::new();
    example(&home, "own_optimizer", "bench --task gmml --optimizers clipped,rsgd --out out");
    assert_says(&home.column("out/summary.csv", "hyperparameters")[0], &["lr=", "limit="]);
    assert!(home.figure("out", "clipped", "gap") < 0.1);
}

#[test]
fn an_own_task_gets_a_reference_and_a_learned_optimizer() {
    let home = Home::new();
    example(
        &home,
        "own_task",
        "bench --task flattest --optimizers rlbfgs,rmo --steps 40 --seeds 3 --out out",
    );
    // The least eigenvalue of the covariance, from NumPy.
    assert!((home.figure("out", "rmo", "reference_loss") - 0.30937474).abs() < 1e-6);
    assert!(home.figure("out", "rmo", "gap") < 0.3);
}
