//! The tuner, and the objective that it shares with training.

use rmo::manifold::{Euclidean, Manifold};
use rmo::run::{Arena, Objective, Reference};
use rmo::task::Sampling;
use rmo::tune::{Effort, Tuned, tune};

use super::runs::bowl;
use super::*;

fn arena(task: impl Task + 'static, workload: Workload) -> Arena {
    let reference = Reference { exact: true, ..Reference::given(&task, 0.0) };
    Arena::new(vec![Arc::new(task)], workload, vec![reference])
}

fn tuned(arena: &Arena, words: &str, effort: impl Into<Effort>) -> Tuned {
    let (method, fixed) = parsed(words);
    tune(arena, &method, &fixed, effort, 0, &|| ())
}

/// A small problem whose seeds differ.
fn noisy(epochs: f64) -> Arena {
    let tasks = problem("clustering", "synthetic:n=160,d=3,classes=2", "").practice;
    let optima = rmo::reference::find(&tasks).unwrap();
    Arena::new(tasks, Workload::of(Budget::Epochs(epochs), 16), optima)
}

const PLAIN: &str = "rsgd schedule=constant averaging=none warmup=0";

#[test]
fn the_best_step_size_is_found_at_any_scale() {
    // The loss after ten constant steps α is (1 − α)²⁰ + 10(1 − 10α)²⁰, halved.
    let loss = |rate: f64| 0.5 * ((1.0 - rate).powi(20) + 10.0 * (1.0 - 10.0 * rate).powi(20));
    let least = (1..2000).map(|k| loss(f64::from(k) * 1e-4)).fold(f64::INFINITY, f64::min);
    for scale in [1e-12, 1.0, 1e12] {
        let tuned = tuned(&arena(bowl(scale), Workload::of(Budget::Steps(10), 5)), PLAIN, 32);
        assert_close(loss(tuned.settings["lr"] * scale), least, 1e-2 * least);
    }
}

#[test]
fn the_search_needs_no_optimum() {
    let mut blind = noisy(2.0);
    let sighted = tuned(&blind, "rsgdm", 24).settings;
    blind = Arena::new(blind.tasks.clone(), blind.workload, vec![Reference::none(blind.task())]);
    assert_eq!(tuned(&blind, "rsgdm", 24).settings, sighted);
}

#[test]
fn every_trial_is_used_and_an_effort_in_epochs_is_kept() {
    let arena = noisy(2.0);
    for trials in [12, 150] {
        assert_eq!(tuned(&arena, "rsgd", trials).trials.len(), trials);
    }
    for method in ["rsgd", "radam", "rgd"] {
        let epochs = tuned(&arena, method, Effort::Epochs(100.0)).epochs;
        assert!((60.0..=100.0).contains(&epochs), "{method}: {epochs}");
    }
}

#[test]
fn no_trial_gives_up_what_defines_a_method() {
    let arena = noisy(3.0);
    for (method, name, least) in [
        ("rsvrg", "m", 5.0),
        ("rsrg+", "m", 5.0),
        ("rsgdm", "momentum", 0.5),
        ("radam", "beta1", 0.5),
    ] {
        for trial in tuned(&arena, method, 40).trials {
            assert!(trial.settings[name] >= least, "{method} {}", trial.settings);
            let (method, _) = parsed(method);
            let end = arena.runs(&method, &trial.settings, 0).next().unwrap().finish();
            assert!(
                end.steps() >= 5 || !end.point.is_finite(),
                "{} {}",
                method.name,
                trial.settings
            );
        }
    }
    assert_eq!(tuned(&arena, "rsvrg m=1", 8).settings["m"], 1.0);
}

#[test]
fn a_budget_that_is_too_small_is_told_what_is_needed() {
    let shortfall = |words, budget| {
        let (method, settings) = parsed(words);
        method.shortfall(&settings, Workload::of(budget, 10), Sampling::Samples(100))
    };
    assert!(shortfall("rsvrg", Budget::Epochs(1.5)).unwrap().ends_with("at least 1.8 epochs"));
    assert_eq!(shortfall("rsvrg", Budget::Epochs(1.8)), None);
    assert!(shortfall("rsvrg first-epoch=sgd", Budget::Steps(12)).unwrap().ends_with("15 steps"));
    assert_eq!(shortfall("rsvrg m=1", Budget::Epochs(1.0)), None);
    assert!(shortfall("rlbfgs", Budget::Epochs(1.0)).unwrap().ends_with("2 epochs"));
}

#[test]
fn tuning_for_the_target_reaches_it_sooner_and_tuning_for_the_gap_ends_lower() {
    let for_gap = noisy(10.0);
    let mut for_target = for_gap.clone();
    for_target.objective = Objective::Target;
    let (method, _) = parsed("rsgd");
    let settings = [&for_gap, &for_target].map(|arena| tuned(arena, "rsgd", 48).settings);
    let costs = |arena: &Arena| {
        settings
            .each_ref()
            .map(|s| (100..105).map(|seed| arena.assess(&method, s, seed).cost).sum::<f64>())
    };
    assert!(
        costs(&for_gap)[0] < costs(&for_gap)[1] && costs(&for_target)[1] < costs(&for_target)[0]
    );
}

#[test]
fn ties_at_rounding_error_go_to_the_least_work() {
    let arena = arena(bowl(1.0), Workload::of(Budget::Steps(2000), 5));
    let assess = |lr| arena.assess(&parsed("rsgd").0, &Settings::default().with("lr", lr), 0);
    let (slow, fast) = (assess(0.05), assess(0.15));
    assert!(slow.gap == fast.gap && fast.cost < slow.cost - 0.5, "{slow:?} {fast:?}");
    assert_close(tuned(&arena, PLAIN, 32).settings["lr"], 2.0 / 11.0, 0.02);
}

#[test]
fn a_trial_that_blows_up_ends_early() {
    let arena = arena(bowl(1.0), Workload::of(Budget::Epochs(100.0), 5));
    let run = arena.assess(&parsed("rsgd").0, &Settings::default().with("lr", 0.25), 0);
    assert!(run.cost == f64::INFINITY && run.epochs < 2.0, "{run:?}");
}

#[test]
fn a_setting_that_blows_up_on_other_seeds_is_not_chosen() {
    /// x²/2, whose curvature is four times as high from one start in three.
    struct Uneven(Euclidean);
    impl Task for Uneven {
        fn manifold(&self) -> &dyn Manifold {
            &self.0
        }
        fn sampling(&self) -> Sampling {
            Sampling::Whole
        }
        fn start(&self, rng: &mut rmo::linalg::Rng) -> Point {
            let curvature =
                if Blocks::<f64>::gaussian(self.0.shape(), rng)[0] > 0.43 { 4.0 } else { 1.0 };
            Blocks::from_slice(self.0.shape(), &[1.0, curvature])
        }
        fn euclidean_gradient(&self, point: &Point, _: &[usize]) -> (f64, Blocks) {
            let slope = point[1] * point[0];
            (0.5 * slope * point[0], Blocks::from_slice(point.shape(), &[slope, 0.0]))
        }
    }
    let arena =
        arena(Uneven(Euclidean::new(Shape::matrix(1, 2))), Workload::of(Budget::Steps(12), 0));
    let (method, fixed) = parsed(PLAIN);
    for seed in 0..5 {
        let lr = tune(&arena, &method, &fixed, 64, rmo::tune::seed(seed), &|| ()).settings["lr"];
        assert!((0.2..0.6).contains(&lr), "{lr}");
    }
}

#[test]
fn an_optimizer_that_always_fails_gives_its_message() {
    let broken = rmo::optimizer::Method::new("broken", "", |_, _| rmo::fail("no luck"));
    let tuned = tune(&noisy(1.0), &broken, &Settings::default(), 64, 0, &|| ());
    assert!(tuned.failure.as_deref() == Some("no luck") && tuned.trials.len() < 10);
}

#[test]
fn a_constant_added_to_the_loss_changes_no_target() {
    let at = |loss| Reference { loss, initial_gap: 3.0, ..Reference::default() }.target();
    assert_eq!([at(0.0), at(1e4), at(-7.0)], [3e-3; 3]);
}
