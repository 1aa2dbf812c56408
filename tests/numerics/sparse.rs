//! Products that skip zeros, against the formula on dense matrices.

use proptest::prelude::*;
use rand::RngExt;
use rmo::linalg::{Blocks, Precision, Shape, product, rng};
use rmo::run::start;

use super::{assert_near, build, cases, samples, vectors};

proptest! {
    #![proptest_config(cases(16))]

    #[test]
    fn the_gradient_of_pca_is_that_of_its_formula(
        seed: u64,
        length in 128..2500usize,
        rank in 1..70usize,
        is_centred: bool,
    ) {
        let (count, rng) = (150, &mut rng(seed, "test"));
        // The first sample is all zeros.
        let entry = |_, i, _| if i > 0 && rng.random_bool(0.06) { rng.random::<f64>() } else { 0.0 };
        let mut x = Blocks::from_fn(Shape::matrix(count, length), entry);
        let flags = format!("--rank {rank} {}", if is_centred { "" } else { "--no-center" });
        let problem = build("pca", samples(vectors(&x, [0; 150]), None), &flags).unwrap();
        if is_centred {
            x = x.clone() - &product(&Blocks::filled(Shape::matrix(count, count), 1.0 / 150.0), &x);
        }
        let (task, point) = (problem.task(), start(problem.task(), seed));
        let expected = product(x.t(), &product(&x, &point)) * (-2.0 / 150.0);
        for (precision, tolerance) in [(Precision::F64, 1e-13), (Precision::F32, 1e-5)] {
            let (_, found) = precision.apply(|| task.euclidean_gradient(&point, &task.sampling().all()));
            assert_near(&found, &expected, tolerance * expected.norm(), "the gradient");
        }
    }
}
