//! A few steps of each optimizer, against the same steps in NumPy or in Geoopt.

use std::sync::Mutex;

use rmo::Checkpoint;
use rmo::linalg::{Rng, inverse, product};
use rmo::manifold::{Ball, Euclidean, Geometry, Grassmann, Manifold, Spd, Stiefel};
use rmo::task::Sampling;

use super::*;

const SAMPLES: usize = 1000;

/// The losses of `make.py`. The kth batch uses the matrix Aₖ, and all samples use their mean.
struct Scripted {
    name: &'static str,
    manifold: Box<dyn Manifold>,
    seen: Mutex<Vec<Vec<usize>>>,
}

fn scripted(name: &'static str) -> Scripted {
    let shape = expected(&format!("{name}/start")).shape();
    let manifold: Box<dyn Manifold> = match name {
        "grassmann" => Box::new(Grassmann(shape)),
        "spd" => Box::new(Spd::new(shape.count, shape.rows)),
        "ball" => Box::new(Ball::new(shape.count, shape.rows)),
        "flat" => Box::new(Euclidean::new(shape)),
        _ => Box::new(Stiefel(shape)),
    };
    Scripted { name, manifold, seen: Mutex::default() }
}

impl Task for Scripted {
    fn manifold(&self) -> &dyn Manifold {
        &*self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(SAMPLES)
    }

    fn start(&self, _: &mut Rng) -> Point {
        let start = expected(&format!("{}/start", self.name));
        if self.name == "spd" { Spd::point(&start) } else { start }
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (all, mut seen) = (expected("matrices"), self.seen.lock().unwrap());
        if batch.len() < SAMPLES && !seen.iter().any(|other| other == batch) {
            seen.push(batch.into());
        }
        let index = if batch.len() < SAMPLES { seen.len() } else { 0 };
        let a = Blocks::from_slice(Shape::matrix(5, 5), all.block(index));
        let pulled = product(&a, point);
        match self.manifold.geometry() {
            Geometry::Spd => {
                let whitener = inverse(point);
                let pushed = product(whitener.t(), &product(&whitener, whitener.t()));
                (pulled.dot(point) + whitener.dot(&whitener), (pulled - &pushed) * 2.0)
            }
            Geometry::Grassmann => (pulled.dot(point), pulled * 2.0),
            _ => (
                pulled.dot(point) + point.iter().sum::<f64>(),
                pulled.map(|entry| 2.0 * entry + 1.0),
            ),
        }
    }
}

/// The sum of the entries, which takes nothing from the heap.
struct Flat(Box<dyn Manifold>);

impl Task for Flat {
    fn manifold(&self) -> &dyn Manifold {
        &*self.0
    }

    fn sampling(&self) -> Sampling {
        Sampling::Whole
    }

    fn euclidean_gradient(&self, point: &Point, _: &[usize]) -> (f64, Blocks) {
        (point.iter().sum(), Blocks::filled(point.shape(), 1.0))
    }
}

fn check(manifolds: &[&'static str], words: &str, tolerance: f64) {
    check_as(words.split(' ').next().unwrap(), manifolds, words, tolerance);
}

/// Six steps against the fixture of the name `optimizer`.
fn check_as(optimizer: &str, manifolds: &[&'static str], words: &str, tolerance: f64) {
    for &name in manifolds {
        let task = scripted(name);
        let end = task.manifold.export(&optimize(&task, words, Budget::Steps(6), Some(3)));
        let key = format!("{name}/{optimizer}");
        assert_near(&end, &expected(&key), tolerance, &key);
        assert!((end - &expected(&format!("{name}/start"))).norm() > 0.05, "{key} hardly moved");
    }
}

const EVERY: [&str; 3] = ["stiefel", "grassmann", "spd"];

#[test]
fn the_papers_optimizers_equal_numpy() {
    check(&EVERY, "rsgd lr=0.1 schedule=linear", 1e-12);
    check(&EVERY, "rsgdm lr=0.05 momentum=0.8 schedule=inverse-sqrt", 1e-12);
    check(&EVERY, "rsvrg lr=0.1 m=4 decay=0.3", 1e-12);
    check(&EVERY, "rsrg lr=0.1 m=4", 1e-12);
    check(&EVERY, "rsrg+ lr=0.1 m=100 gamma=0.8", 1e-12);
    for name in ["rasa", "rasa-l", "rasa-r"] {
        check(&EVERY, &format!("{name} lr=0.02 beta=0.6"), 1e-10);
    }
}

#[test]
fn the_newer_optimizers_equal_numpy() {
    check(&EVERY, "rdog epsilon=0.1 averaging=none", 1e-12);
    check(&EVERY[..2], "muon lr=0.1 momentum=0.8", 1e-9);
    check(&EVERY[..1], "landing lr=0.48 lambda=1", 1e-12);
    check_as("muon-nesterov", &EVERY[..2], "muon lr=0.1 momentum=0.8 step=nesterov", 1e-9);
    check_as("landing-momentum", &EVERY[..1], "landing lr=0.48 lambda=1 momentum=0.5", 1e-12);
    check(&EVERY, "rdowg epsilon=0.1 averaging=none", 1e-12);
    check(&EVERY, "rspider lr=0.1 m=4", 1e-12);
    check(&EVERY, "rsqnvr lr=0.1 m=3 newton=0.3", 1e-11);
    check(&EVERY, "rnag lr=0.2", 1e-12);
}

#[test]
fn rpage_is_rsrg_until_its_coin_comes_up_and_gradient_descent_if_it_always_does() {
    let end = |words| optimize(&scripted("spd"), words, Budget::Steps(6), Some(3));
    assert_eq!(end("rpage lr=0.1 m=1000000"), end("rsrg lr=0.1 m=1000000"));
    assert_eq!(end("rpage lr=0.1 m=1"), end("rgd lr=0.1 schedule=constant"));
}

#[test]
fn pogo_equals_its_package() {
    check(&EVERY[..1], "pogo lr=0.05 momentum=0.5", 1e-12);
    check_as("pogo-adam", &EVERY[..1], "pogo lr=0.2 base=vector-adam beta1=0.8", 1e-7);
}

#[test]
fn trust_regions_equal_pymanopt_in_the_first_steps_and_at_the_end() {
    let end = |steps| optimize(&scripted("stiefel"), "rtr", Budget::Steps(steps), None);
    assert_near(&end(2), &expected("stiefel/rtr-2"), 1e-5, "two steps");
    assert_near(&end(15), &expected("stiefel/rtr"), 1e-9, "the optimum");
}

#[test]
fn in_flat_space_adam_equals_torch_and_the_averages_equal_numpy() {
    check(&["flat"], "radam lr=0.1 beta1=0.8 beta2=0.5", 1e-12);
    check(&["flat"], "schedule-free lr=0.1 beta=0.7 warmup=0.5", 1e-12);
    check_as("tail", &["flat"], "rsgd lr=0.1 averaging=tail window=0.5", 1e-12);
    check_as("polynomial", &["flat"], "rsgd lr=0.1 averaging=polynomial window=0.25", 1e-12);
}

#[test]
fn the_line_search_methods_equal_numpy() {
    check(&EVERY, "rgd lr=0.1 curvature=0.999", 1e-11);
    check(&EVERY, "rcg lr=0.1 curvature=0.999", 1e-11);
    check(&EVERY, "rlbfgs lr=0.1 memory=3", 1e-11);
}

/// Geoopt adds 1e-8 to the denominator.
#[test]
fn adam_and_amsgrad_equal_geoopt() {
    check(&["sphere", "ball"], "radam lr=0.1 beta1=0.8 beta2=0.5", 1e-7);
    check(&["sphere", "ball"], "ramsgrad lr=0.1 beta1=0.8 beta2=0.5", 1e-7);
}

/// h5py wrote these checkpoints from the documented layout, so they also hold the format in place.
#[test]
fn the_learned_optimizer_equals_numpy() {
    for name in EVERY {
        let settings = &Checkpoint::read(&fixture(&format!("{name}.h5"))).unwrap().settings();
        let (task, registry) = (&scripted(name), Registry::default());
        let workload = Workload::of(Budget::Steps(6), 3);
        let method = registry.method("rmo").unwrap();
        let end = Run { task, method, settings, workload, seed: 0 }.finish();
        assert_eq!(
            super::allocation::when_warm(&Flat(scripted(name).manifold), method, settings),
            0
        );
        assert_close(task.manifold.infeasibility(&end.point), 0.0, 1e-13);
        assert_near(
            &task.manifold.export(&end.solution()),
            &expected(&format!("{name}/rmo")),
            1e-5,
            name,
        );
    }
}
