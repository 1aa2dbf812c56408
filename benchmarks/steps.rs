//! Each task through the library: loading, evaluation, and a step of the paper's baselines.

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use rmo::Registry;
use rmo::data::Source;
use rmo::optimizer::{Budget, Settings, Workload};
use rmo::run::{Run, start};
use rmo::task::Options;

fn tasks(criterion: &mut Criterion) {
    let registry = Registry::default();
    for kind in registry.tasks() {
        let mut group = criterion.benchmark_group(&kind.name);
        let set_up = || {
            let loaded = kind.load(&Source::named(&kind.default_data[0]));
            loaded.and_then(|loaded| kind.build(&loaded.dataset, &Options::default())).unwrap()
        };
        group.bench_function("load", |timer| timer.iter(set_up));
        let problem = set_up();
        let (task, point) = (problem.task(), start(problem.task(), 0));
        group.bench_function("evaluate", |timer| {
            timer.iter(|| (task.train_loss(&point), task.scores(&point)))
        });

        // Steps of length 0.1 are typical, and longer ones cost more to retract.
        let lr = 0.1 / task.gradient(&point, &task.sampling().all()).1.norm();
        for name in ["rsgd", "rsgdm", "rasa", "rsvrg", "rsrg"] {
            let method = registry.method(name).unwrap();
            if method.unsupported(task).is_some() {
                continue;
            }
            let lr = if matches!(name, "rsgd" | "rsvrg" | "rsrg") { lr } else { lr / 10.0 };
            // The full gradient of the first step is left out, and there is no other.
            let settings = &method.complete(Settings::default().with(Settings::LR, lr), 1e9);
            let workload = Workload::new(Budget::Steps(51), Some(128), task.sampling()).unwrap();
            let step = |seed| {
                let mut first = 0.0;
                let end = Run { task, method, settings, workload, seed }.watch(|run| {
                    first = if run.steps() == 1 { run.seconds() } else { first };
                    std::ops::ControlFlow::Continue(())
                });
                Duration::from_secs_f64((end.seconds() - first) / (end.steps() - 1) as f64)
            };
            group.bench_function(name, |timer| timer.iter_custom(|runs| (0..runs).map(step).sum()));
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500));
    targets = tasks
}
criterion_main!(benches);
