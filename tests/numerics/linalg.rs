//! Products, matrix functions and both eigensolvers.

use proptest::prelude::*;
use rmo::linalg::*;

use super::{assert_close, assert_near, cases};

fn gaussian(count: usize, rows: usize, cols: usize, seed: u64) -> Blocks {
    Blocks::gaussian(Shape::new(count, rows, cols), &mut rng(seed, "test"))
}

/// U·diag(values)·Vᵀ for random orthogonal U and V, and U.
fn with_singular_values(count: usize, values: &[f64], seed: u64) -> (Blocks, Blocks) {
    let side = values.len();
    let [u, v] = [seed, seed + 1].map(|seed| polar(&gaussian(count, side, side, seed)));
    (product(&scaled_columns(&u, |j| values[j]), v.t()), u)
}

fn scaled_columns(blocks: &Blocks, factor: impl Fn(usize) -> f64) -> Blocks {
    let Shape { rows, .. } = blocks.shape();
    Blocks::from_fn(blocks.shape(), |k, i, j| blocks.row(k * rows + i)[j] * factor(j))
}

/// Σ ln²λ and the logarithm of each CCᵀ.
fn logarithms(factors: &Blocks, solver: Solver) -> (Blocks, Blocks) {
    let Shape { count, rows: side, .. } = factors.shape();
    let (identity, mut sums) =
        (Blocks::identity(Shape::matrix(side, side)), Blocks::zeros(factors.shape()));
    let spectra = Spectra::new(side, count, |k| (&identity[..], factors.block(k))).with(solver);
    (spectra.accumulate(Function::Logarithm, 1.0, &mut sums, |k| k), sums)
}

#[test]
fn lanes_agree_with_faer_and_with_the_planted_spectrum() {
    for side in [1, 2, 3, 5, 8, 13, 26] {
        let spread = |condition: f64| {
            Vec::from_iter(
                (0..side).map(|k| condition.powf(k as f64 / (side as f64 - 1.0).max(1.0))),
            )
        };
        let repeated = Vec::from_iter((0..side).map(|k| if k < side / 2 { 1.0 } else { 7.0 }));
        let clustered = Vec::from_iter((0..side).map(|k| 1.0 + 1e-13 * k as f64));
        for values in [spread(1.0), repeated, clustered, spread(1e3), spread(1e8), spread(1e12)] {
            for scale in [1e-12, 1e-4, 1.0, 1e12] {
                let roots = Vec::from_iter(values.iter().map(|value| (scale * value).sqrt()));
                let (factors, u) = with_singular_values(37, &roots, side as u64);
                let planted = product(&scaled_columns(&u, |j| 2.0 * roots[j].ln()), u.t());
                let trace: f64 = roots.iter().map(|root| (2.0 * root.ln()).powi(2)).sum();
                let tolerance = 1e-11 * values[side - 1].sqrt();
                let [lanes, faer] = [Solver::Lanes, Solver::Faer].map(|s| logarithms(&factors, s));
                let what = format!("{side}×{side}, {values:?} times {scale}");
                assert_near(&lanes.1, &planted, tolerance, &what);
                assert_near(&lanes.1, &faer.1, tolerance, &what);
                for &found in lanes.0.iter().chain(faer.0.iter()) {
                    assert_close(found, trace, 10.0 * tolerance);
                }
            }
        }
    }
}

#[test]
fn a_lane_of_nan_spoils_no_other() {
    let (mut factors, _) = with_singular_values(5, &[1.0, 2.0, 3.0], 0);
    factors.block_mut(2)[4] = f64::NAN;
    let (traces, _) = logarithms(&factors, Solver::Lanes);
    assert!(traces[2].is_nan());
    assert_close(traces[3], 4f64.ln().powi(2) + 9f64.ln().powi(2), 1e-13);
}

#[test]
fn the_polar_factor_stays_orthonormal_however_ill_conditioned() {
    for smallest in [1.0, 1e-1, 1e-2, 1e-4, 1e-9, 0.0] {
        for scale in [1e-9, 1.0, 1e9] {
            let values = [1.0, 0.5, 0.5, smallest].map(|value| scale * value);
            let tall =
                product(&polar(&gaussian(1, 30, 4, 0)), &with_singular_values(1, &values, 1).0);
            let factor = polar(&tall);
            let identity = Blocks::identity(Shape::matrix(4, 4));
            assert_near(&product(factor.t(), &factor), &identity, 1e-12, "QᵀQ");
            // The nearest orthonormal Q makes tr QᵀY the sum of the singular values.
            assert_close(factor.dot(&tall), values.iter().sum(), 1e-12 * scale);
        }
    }
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn products_equal_the_sum_over_k(count in 1..4usize, m in 1..9usize, n in 1..9usize, square: bool, shared: bool, seed: u32) {
        let (inner, n) = if square { (m, m) } else { (m + 2, n) };
        let a = gaussian(count, inner, m, seed.into());
        let b = gaussian(if shared { 1 } else { count }, inner, n, 1);
        let plain = Blocks::from_fn(Shape::new(count, m, n), |block, i, j| {
            let right = b.block(if shared { 0 } else { block });
            (0..inner).map(|k| a.block(block)[k * m + i] * right[k * n + j]).sum()
        });
        assert_near(&product(a.t(), &b), &plain, 1e-13, "AᵀB");
        assert_near(&product(&a.transposed(), &b), &plain, 1e-13, "AB");
        let mut sum = plain.clone();
        add_product(&mut sum, -3.0, a.t(), b.transposed().t());
        assert_near(&sum, &(plain * -2.0), 1e-12, "sum");
    }

    #[test]
    fn thin_products_equal_the_sum_over_k(rows in 20..90usize, inner in 20..90usize, cols in 1..18usize) {
        let (a, b) = (gaussian(1, rows, inner, 0), gaussian(1, inner, cols, 1));
        let entry = |_, i, j| (0..inner).map(|k| a.row(i)[k] * b.row(k)[j]).sum();
        let plain = Blocks::from_fn(Shape::matrix(rows, cols), entry);
        assert_near(&product(&a, &b), &plain, 1e-12, "AB");
        let mut sum = plain.cast::<f32>();
        add_product(&mut sum, -3.0, a.transposed().cast().t(), &b.cast());
        assert_near(&sum.cast(), &(plain * -2.0), 1e-3, "in single precision");
    }

    #[test]
    fn a_symmetric_product_is_the_product(rows in 1..150usize, cols in 1..100usize) {
        let a = gaussian(2, rows, cols, 0);
        assert_near(&symmetric_product(a.t(), &a), &product(a.t(), &a), 1e-11, "AᵀA");
    }

    #[test]
    fn exp_equals_the_spectral_formula(side in 1..80usize, size in -8.0..1.3f64, seed: u32) {
        let symmetric = gaussian(2, side, side, seed.into()).symmetrized();
        let scale = 10f64.powf(size) / (side as f64).sqrt();
        let exact = Eigen::of(&symmetric).map(|value| (-scale * value).exp());
        assert_near(&exp(-scale, &symmetric), &exact, 1e-12 * exact.norm(), "exp");
    }

    #[test]
    fn large_logarithms_and_roots_equal_the_planted_ones(side in 20..90usize, digits in 0.0..6.0f64, skew in -2.0..2.0f64) {
        let roots = Vec::from_iter((0..side).map(|k| 3.0 * 10f64.powf(0.5 * digits * (k as f64 / side as f64).powf(skew.exp()))));
        let (factors, u) = with_singular_values(1, &roots, 0);
        let planted = |f: fn(f64) -> f64| product(&scaled_columns(&u, |j| f(roots[j])), u.t());
        let tolerance = 1e-11 + 1e-14 * 10f64.powf(digits);
        assert_near(&logarithms(&factors, Solver::Faer).1, &planted(|root| 2.0 * root.ln()), tolerance, "log");
        let (identity, mut root) = (Blocks::identity(u.shape()), Blocks::zeros(u.shape()));
        let spectra = Spectra::new(side, 1, |_| (&identity[..], &factors[..]));
        let trace = spectra.accumulate(Function::Root, 1.0, &mut root, |_| 0)[0];
        assert_near(&root, &planted(|root| root), tolerance * roots[side - 1], "root");
        assert_close(trace, roots.iter().sum(), tolerance * roots[side - 1]);
    }

    #[test]
    fn inverses_and_roots_rebuild_their_input(side in 1..40usize, guess in 1e-3..10.0f64, seed: u32) {
        let factor = gaussian(1, side, side + 3, seed.into());
        let positive = product(&factor, factor.t());
        let identity = Blocks::identity(positive.shape());
        let (root, lower) = (inverse_sqrt(&positive, guess), cholesky(&positive));
        assert_near(&product(&root, &product(&positive, &root)), &identity, 1e-9, "inverse root");
        assert_near(&product(&lower, lower.t()), &positive, 1e-11, "Cholesky");
        assert_near(&product(&inverse(&lower), &lower), &identity, 1e-10, "inverse");
        assert_near(&product(&positive, &solve(&positive, factor.clone())), &factor, 1e-9, "solve");
    }
}
