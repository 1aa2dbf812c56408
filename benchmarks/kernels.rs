//! The matrix kernels, and the sizes at which one eigensolver overtakes the other.

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use rmo::linalg::{Blocks, Function, Shape, Solver, Spectra, exp, polar, rng};
use rmo::manifold::{Manifold, Spd, Stiefel};

fn eigen(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("eigen");
    for (side, count) in [
        (3, 1),
        (5, 1),
        (5, 128),
        (8, 4),
        (8, 128),
        (16, 8),
        (16, 128),
        (20, 128),
        (24, 128),
        (32, 128),
    ] {
        let [a, c] = [0, 1].map(|seed| Spd::new(count, side).random(&mut rng(seed, "factors")));
        let mut sums = Blocks::zeros(Shape::matrix(side, side));
        for solver in [Solver::Lanes, Solver::Faer] {
            let spectra = Spectra::new(side, count, |k| (a.block(k), c.block(k))).with(solver);
            let id = BenchmarkId::new(format!("{solver:?}"), Shape::new(count, side, side));
            group.bench_function(id, |timer| {
                timer.iter(|| spectra.accumulate(Function::Logarithm, 1.0, &mut sums, |_| 0));
            });
        }
    }
}

fn retractions(criterion: &mut Criterion) {
    let rng = &mut rng(0, "steps");
    for shape in [Shape::matrix(784, 32), Shape::matrix(1024, 38)] {
        let moved = Stiefel(shape).random(rng).plus(0.01, &Blocks::gaussian(shape, rng));
        criterion.bench_function(&format!("polar/{shape}"), |timer| timer.iter(|| polar(&moved)));
    }
    for shape in [Shape::new(20, 5, 5), Shape::matrix(128, 128)] {
        let step = Blocks::<f64>::gaussian(shape, rng).symmetrized();
        criterion.bench_function(&format!("exp/{shape}"), |timer| timer.iter(|| exp(0.01, &step)));
    }
}

criterion_group!(benches, eigen, retractions);
criterion_main!(benches);
