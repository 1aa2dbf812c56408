//! Looks for divergence over budgets of 10 to 100,000 steps and batches of 1 to n.

use rand::RngExt;
use rayon::prelude::*;
use rmo::linalg::rng;
use rmo::optimizer::{Budget, Settings, Workload};
use rmo::run::{Arena, Run, start};
use rmo::{Registry, Result};

use crate::cases::{self, Case};

const RUNS: usize = 1000;
/// A budget and a batch size are drawn again if the run would take about this many seconds.
const MAX_SECONDS: f64 = 0.6;

pub fn run(registry: &Registry, arena: &dyn Fn(&Case) -> Result<Arena>) -> Result<()> {
    let (method, settings, cases) =
        (registry.method("pretrained")?, &Settings::default(), cases::of_set("all")?);
    let mut outcomes = Vec::new();
    for case in &cases {
        let arena = arena(case)?;
        let (task, reference) = (arena.task(), arena.optima()[0]);
        let sampling = task.sampling();
        let seconds =
            |workload| Run { task, method, settings, workload, seed: 0 }.finish().seconds();
        let attempt = |seed: u64| {
            let rng = &mut rng(seed, &case.to_string());
            let workload = loop {
                let steps = 10.0 * 1e4f64.powf(rng.random());
                let batch_size = ((sampling.count() as f64).powf(rng.random()) as usize)
                    .max(sampling.min_batch_size());
                let workload = Workload::of(Budget::Steps(10), batch_size.min(sampling.count()));
                if seconds(workload) * steps / 10.0 < MAX_SECONDS {
                    break Workload { budget: Budget::Steps(steps as u64), ..workload };
                }
            };
            let loss = task
                .train_loss(&Run { task, method, settings, workload, seed }.finish().solution());
            let is_worse = loss > task.train_loss(&start(task, seed));
            if is_worse || !loss.is_finite() {
                println!(
                    "{case}: {} at batch {} ended at {loss:.3e}",
                    workload.budget, workload.batch_size
                );
            }
            (workload.steps(sampling).unwrap_or(0), reference.is_diverged(loss), is_worse)
        };
        outcomes.par_extend((0..RUNS.div_ceil(cases.len()) as u64).into_par_iter().map(attempt));
    }
    let count = |holds: fn(&&(u64, bool, bool)) -> bool| outcomes.iter().filter(holds).count();
    println!(
        "{} runs, {} of them of over 10,000 steps: {} diverged, and {} ended above their start",
        outcomes.len(),
        count(|run| run.0 > 10_000),
        count(|run| run.1),
        count(|run| run.2)
    );
    Ok(())
}
