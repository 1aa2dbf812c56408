//! Comparisons from a program: its own data, tasks and optimizers, a monitor, and files of Python.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rmo::bench::rows::{Division, Status};
use rmo::bench::{Benchmark, Event, Frozen, Memory, Monitor, Phase, Plan, Preparation};
use rmo::cli::Host;
use rmo::data::{Dataset, Source};
use rmo::manifold::Point;
use rmo::optimizer::{Method, Optimizer, Oracle, Settings, StepSize, Stop};
use rmo::task::{Options, TaskKind, TaskOption};
use rmo::{Fingerprint, Registry};

use super::*;

/// Gradient descent whose step is `rate` times a fixed factor.
struct Scaled(f64);

impl Optimizer for Scaled {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let gradient = oracle.gradient(point)?;
        oracle.descend(point, self.0 * rate, &gradient);
        Ok(())
    }
}

/// An optimizer that counts its runs.
fn counted(name: &str, runs: &Arc<AtomicUsize>) -> Method {
    let runs = runs.clone();
    Method::new(name, "", move |_, _| {
        runs.fetch_add(1, Ordering::Relaxed);
        Box::new(Scaled(1.0))
    })
}

fn plan(more: &str) -> Plan {
    let small = "tasks = ['pca']\ndata = ['synthetic:n=200,d=6']\nranks = [2]\nepochs = [2]\nseeds = 2\ntrials = 4";
    Plan::parse(&format!("{small}\n{more}")).unwrap()
}

#[test]
fn data_from_memory_gives_the_rows_of_the_same_data_by_name() {
    let registry = Registry::default();
    let loaded = registry.task("pca").unwrap().load(&Source::named("synthetic:n=200,d=6")).unwrap();
    let registry = registry.with_data(Dataset { name: "mine".into(), ..loaded.dataset });
    let (named, mut own) = (plan("optimizers = ['rsgd']"), plan("optimizers = ['rsgd']"));
    own.data = vec!["mine".into()];
    let [named, own] = [named, own]
        .map(|plan| Benchmark::new(plan, &registry, Monitor::silent()).unwrap().run().unwrap());
    assert_eq!(
        (own.summary[0].case.dataset.as_str(), own.summary[0].gap),
        ("mine", named.summary[0].gap)
    );
}

#[test]
fn a_cancelled_comparison_keeps_its_finished_runs_and_goes_on() {
    let (archive, seen) = (Arc::new(Memory::default()), AtomicUsize::new(0));
    let after_two_runs = Monitor::new(move |event| {
        let is_run = matches!(event, Event::Progress { phase: Phase::Running, subject, .. } if subject.contains("seed"));
        let before = seen.fetch_add(usize::from(is_run), Ordering::Relaxed) + usize::from(is_run);
        if before > 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let [mut first, mut second] = [after_two_runs, Monitor::silent()].map(|monitor| {
        let mut benchmark =
            Benchmark::new(plan("optimizers = ['rsgd', 'rsgdm']"), &Registry::default(), monitor)
                .unwrap();
        benchmark.keep_in(archive.clone());
        benchmark
    });
    assert_eq!(first.run().unwrap_err().to_string(), "interrupted");
    let (part, whole) = (first.rows().runs, second.run().unwrap().runs);
    assert_eq!(
        Vec::from_iter(part.iter().map(|run| run.status == Status::Ok)),
        [true, false, true, false]
    );
    assert!(whole.iter().all(|run| run.status == Status::Ok) && whole[0] == part[0]);
}

#[test]
fn tuning_is_cached_under_a_fingerprint_and_never_without_one() {
    let cache = Arc::new(Memory::default());
    let was_cached = |fingerprint: Fingerprint| {
        let registry = Registry::default()
            .with_optimizer(counted("own", &Arc::default()).fingerprint(fingerprint));
        let mut benchmark =
            Benchmark::new(plan("optimizers = ['own']"), &registry, Monitor::silent()).unwrap();
        benchmark.cache_in(cache.clone());
        benchmark.run().unwrap().summary[0].tuning_cached
    };
    let given = |text: &str| Fingerprint::Given(text.into());
    let turns = [given("a"), given("a"), given("b"), Fingerprint::Unknown, Fingerprint::Unknown];
    assert_eq!(turns.map(was_cached), [false, true, false, false, false]);
}

#[test]
fn an_optimizer_that_fails_costs_only_its_own_row() {
    let broken = Method::new("broken", "", |_, _| rmo::fail("no licence"));
    let registry = Registry::default().with_optimizer(broken);
    let benchmark =
        Benchmark::new(plan("optimizers = ['broken', 'rsgd']"), &registry, Monitor::silent());
    let summary = benchmark.unwrap().run().unwrap().summary;
    assert_eq!([summary[0].status, summary[1].status], [Status::Failed, Status::Ok]);
    assert_says(&summary[0].reason, &["no licence"]);
}

#[test]
fn a_pretrained_optimizer_is_not_prepared_and_takes_a_checkpoint() {
    fn load(path: Option<&Path>) -> rmo::Result<Frozen> {
        let text = path.map_or("0.01".into(), |path| fs::read_to_string(path).unwrap());
        let settings = Settings::default().with("factor", text.parse().map_err(rmo::Error::input)?);
        Ok(Frozen { settings, description: text, trained_on: "a family".into() })
    }
    let method = Method::new("frozen", "", |settings, _| Box::new(Scaled(settings["factor"])));
    let registry = Registry::default().with_prepared_optimizer(
        method.step_size(StepSize::Learned),
        Preparation::Pretrained(load),
    );
    let home = Home::new();
    home.write("weights", "0.02");
    let rows = [None, Some(home.path("weights"))].map(|checkpoint| {
        let mut plan = plan("optimizers = ['frozen']");
        plan.checkpoint = checkpoint;
        Benchmark::new(plan, &registry, Monitor::silent()).unwrap().run().unwrap().summary.remove(0)
    });
    assert_eq!((&*rows[0].hyperparameters, &*rows[1].hyperparameters), ("0.01", "0.02"));
    assert!(rows[0].gap != rows[1].gap && rows[0].tuning_epochs.is_none());
    assert_eq!((rows[0].division, &*rows[0].prepared_on), (Some(Division::Untuned), "a family"));
}

#[test]
fn a_host_takes_tasks_with_their_flags_and_optimizers_from_files() {
    let pca = Registry::default().task("pca").unwrap().clone();
    let task = move |_: &Path, name: &str| {
        let pca = pca.clone();
        let build = move |data: &Dataset, options: &Options| {
            pca.build(data, &Options::default().with("rank", options.count("columns").unwrap()))
        };
        let mut kind = TaskKind::new(name, "", &["synthetic:n=100,d=5"], build);
        (kind.options, kind.fingerprint) =
            (vec![TaskOption::count("columns", "", 1..=4)], Fingerprint::Unknown);
        Ok(kind)
    };
    let runs = Arc::new(AtomicUsize::new(0));
    let optimizer = {
        let runs = runs.clone();
        move |_: &Path, name: &str| Ok(counted(name, &runs).fingerprint(Fingerprint::Unknown))
    };
    let mut host = Host::new(Registry::default().with_file_loaders(task, optimizer));
    host.monitor = Monitor::silent();
    let flags = "--task a.py:Mine --optimizers a.py:Own,slow=a.py:Own --set slow.lr=1e-9 --lr 0.01 --seeds 1 --threads 1";
    let bench = |more: &str| host.bench(format!("{flags} {more}").split(' '));
    let summary = bench("--columns 3").unwrap().results.summary;
    assert_eq!([&summary[0].case.task, &summary[0].case.variant], ["Mine", "columns=3"]);
    assert_eq!([&summary[0].optimizer, &summary[1].optimizer], ["Own", "slow"]);
    assert!(summary[0].gap < summary[1].gap && runs.load(Ordering::Relaxed) >= 2);
    assert_says(&bench("--columns 9").unwrap_err().to_string(), &["--columns", "from 1 to 4"]);
    assert_says(&bench("--colums 3").unwrap_err().to_string(), &["--colums"]);
}

#[test]
fn the_plain_binary_says_how_to_run_python() {
    let home = Home::new();
    home.refuses("bench --task pca --optimizers mine.py:Clipped", &["pip install"]);
    home.refuses("bench --task mine.py:Flattest --some-option 1", &["pip install"]);
    home.refuses("bench --task pca --optimizers mine.py", &["mine.py:NAME"]);
}
