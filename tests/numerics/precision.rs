//! Single precision against double: gradients, steps, drift, and the floor that is reported.

use rmo::Registry;
use rmo::linalg::{Blocks, Precision, Shape, rng};
use rmo::manifold::{Grassmann, Manifold, Spd, Stiefel, Variant};
use rmo::optimizer::Budget;
use rmo::run::start;

use super::manifolds::unit_tangent;
use super::{assert_near, build, optimize, problem, samples, vectors};

#[test]
fn every_task_has_nearly_its_gradient_or_says_that_it_stays_in_double() {
    let mut in_single = Vec::new();
    for kind in Registry::default().tasks() {
        let problem = problem(&kind.name, "synthetic", "--precision f32");
        let (task, point) = (problem.task(), start(problem.task(), 3));
        let batch = Vec::from_iter(0..task.sampling().count().min(300));
        let (loss, exact) = task.gradient(&point, &batch);
        let (rough_loss, rough) = task.precision().apply(|| task.gradient(&point, &batch));
        assert_near(&rough, &exact, 1e-4 * exact.norm(), &kind.name);
        assert!((rough_loss - loss).abs() <= 1e-5 * loss.abs(), "{}", kind.name);
        let stays = problem.notices.iter().any(|notice| notice.contains("runs in f64"));
        assert_eq!(stays, rough == exact, "{}", kind.name);
        in_single.extend((!stays).then(|| kind.name.clone()));
    }
    for task in ["pca", "faces", "similarity", "clustering", "barycenter", "cca", "network"] {
        assert!(in_single.iter().any(|name| name == task), "{task}");
    }
}

fn large_enough() -> Vec<std::sync::Arc<dyn Manifold>> {
    let (tall, spd) = (Shape::matrix(128, 8), Spd::new(1, 32));
    let variants: [(&dyn Manifold, Variant); 4] = [
        (&Grassmann(tall), Variant::Polar),
        (&Stiefel(tall), Variant::Qr),
        (&spd, Variant::Exp),
        (&spd, Variant::SecondOrder),
    ];
    variants.iter().map(|(base, variant)| base.variant(*variant).unwrap()).collect()
}

#[test]
fn short_and_long_steps_differ_from_double_by_rounding() {
    for manifold in large_enough() {
        let rng = &mut rng(0, "test");
        let point = manifold.random(rng);
        let tangent = unit_tangent(&*manifold, &point, rng) * 1e-25;
        for scale in [1e22, 1e25, 3e26] {
            let exact = manifold.retract(&point, scale, &tangent);
            let rough = Precision::F32.apply(|| manifold.retract(&point, scale, &tangent));
            assert_near(&rough, &exact, 1e-5 * exact.norm(), "a step");
            assert_ne!(rough, exact);
        }
    }
}

#[test]
fn a_hundred_thousand_steps_stay_on_the_manifold() {
    for manifold in large_enough() {
        let rng = &mut rng(0, "test");
        let start = manifold.random(rng);
        let pushes = Vec::from_iter((0..101).map(|_| Blocks::gaussian(manifold.shape(), rng)));
        let step = |point: Blocks, k: usize| {
            let direction = manifold.project(&point, pushes[k % pushes.len()].clone());
            manifold.retract(&point, if k.is_multiple_of(2) { 1e-3 } else { -1e-3 }, &direction)
        };
        let end = Precision::F32.apply(|| (0..100_000).fold(start.clone(), step));
        assert!(manifold.infeasibility(&end) < 1e-5, "{}", manifold.infeasibility(&end));
        assert!((1e-3..20.0).contains(&manifold.distance(&start, &end)));
    }
}

#[test]
fn runs_reach_the_reported_floor_and_never_pass_the_optimum() {
    let cases = [
        ("pca", "synthetic:n=400,d=128,rank=8,gap=0.5", "--rank 8"),
        ("clustering", "synthetic", ""),
    ];
    for (name, data, flags) in cases {
        let [double, single] = ["f64", "f32"]
            .map(|precision| problem(name, data, &format!("{flags} --precision {precision}")));
        let [exact, rough] =
            [&double, &single].map(|p| rmo::reference::find(&p.instances).unwrap()[0]);
        assert_eq!(rough.loss, exact.loss);
        assert!((1e-10..1e-7).contains(&(rough.floor() / exact.loss)), "{name}: {rough:?}");
        for optimizer in ["rlbfgs lr=1", "rcg lr=1", "rtr"] {
            let end = optimize(single.task(), optimizer, Budget::Epochs(300.0), None);
            let gap = double.task().train_loss(&end) - exact.loss;
            assert!((-exact.floor()..rough.floor()).contains(&gap), "{name}, {optimizer}: {gap:e}");
        }
    }
}

#[test]
fn data_beyond_its_range_is_refused() {
    for scale in [1e25, 1e-25] {
        let rows = Blocks::gaussian(Shape::matrix(50, 6), &mut rng(0, "test")) * scale;
        let content = samples(vectors(&rows, [0; 50]), None);
        assert!(build("pca", content.clone(), "").is_ok());
        let message = build("pca", content, "--precision f32").err().unwrap().to_string();
        assert!(message.contains("mine.h5") && message.contains("too little range"), "{message}");
    }
}

#[test]
fn the_working_precision_is_restored_after_a_panic() {
    assert!(std::panic::catch_unwind(|| Precision::F32.apply(|| panic!("a user's loss"))).is_err());
    assert_eq!(Precision::working(), Precision::F64);
}
