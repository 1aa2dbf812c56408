//! What holds on single manifolds: closed forms, and the steps of other libraries.

use proptest::prelude::*;
use rmo::linalg::{Blocks, Eigen, Shape, inverse, product, rng};
use rmo::manifold::*;

use super::manifolds::{positive, slope, unit_tangent};
use super::{assert_close, assert_near, cases};

proptest! {
    #![proptest_config(cases(12))]

    /// A geodesic's velocity is parallel along it, and the Hessian's test above fixes the rest of the
    /// connection. The far end is imported, so that it is stored as if no step had led there.
    #[test]
    fn transport_is_parallel_between_any_two_points_of_spd_and_the_ball(seed: u64) {
        let manifolds: [&dyn Manifold; 2] = [&Spd::new(2, 4), &Ball::new(2, 3)];
        for manifold in manifolds {
            let rng = &mut rng(seed, "test");
            let from = manifold.random(rng);
            let [step, other] = [(); 2].map(|()| unit_tangent(manifold, &from, rng));
            let on_the_way = |t: f64| manifold.retract(&from, t, &step);
            let far = manifold.random(rng);
            assert_close(manifold.transport(&from, &far, other.clone()).norm(), 1.0, 1e-12);
            let to = manifold.import(manifold.export(&on_the_way(1.5)));
            let written = |tangent: &Tangent| manifold.export_tangent(&to, &manifold.transport(&from, &to, tangent.clone()));
            assert_near(&written(&step), &slope(|t| manifold.export(&on_the_way(1.5 + t))), 1e-7, "velocity");
            let halfway = manifold.transport_along(&from, &on_the_way(0.7), other.clone());
            let carried = manifold.transport_along(&on_the_way(0.7), &on_the_way(1.5), halfway);
            assert_near(&manifold.export_tangent(&on_the_way(1.5), &carried), &written(&other), 1e-10, "in two legs");
        }
    }

    #[test]
    fn the_nearest_rotation_is_proper_and_beats_others(seed: u64, side in 1..6usize) {
        let (rotations, rng) = (Rotations::new(8, side), &mut rng(seed, "test"));
        let ambient = Blocks::gaussian(rotations.shape(), rng);
        let nearest = rotations.nearest(ambient.clone());
        // It is the global maximum of tr RᵀA if RᵀA is symmetric and no two eigenvalues have a negative sum.
        let stretch = product(nearest.t(), &ambient);
        assert_near(&stretch, &stretch.transposed(), 1e-10, "symmetry");
        for (k, values) in Eigen::of(&stretch).values.blocks().enumerate() {
            assert_close(nearest.mat(k).determinant(), 1.0, 1e-12);
            assert!(side == 1 || values[0] + values[1] > 0.0);
        }
    }
}

#[test]
fn steps_equal_those_of_pymanopt_geoopt_and_scipy() {
    let (tall, spd) = (Shape::matrix(6, 3), Spd::new(1, 4));
    let cases: [(&str, &dyn Manifold, Option<Variant>); 12] = [
        ("pymanopt_stiefel", &Stiefel(tall), Some(Variant::Qr)),
        ("pymanopt_grassmann", &Grassmann(tall), Some(Variant::Polar)),
        ("pymanopt_rotations", &Rotations::new(1, 3), Some(Variant::Qr)),
        ("pymanopt_oblique", &Spheres::oblique(6, 3), None),
        ("pymanopt_spd", &spd, Some(Variant::SecondOrder)),
        ("geoopt_euclidean_stiefel", &Stiefel(tall), Some(Variant::Qr)),
        ("geoopt_canonical_stiefel", &Stiefel(tall), Some(Variant::Cayley)),
        ("geoopt_spd", &spd, Some(Variant::SecondOrder)),
        ("geoopt_spd_exp", &spd, Some(Variant::Exp)),
        ("geoopt_ball", &Ball::new(1, 4), None),
        ("scipy_bures_wasserstein", &spd, Some(Variant::BuresWasserstein)),
        ("scipy_log_euclidean", &spd, Some(Variant::LogEuclidean)),
    ];
    for (name, base, variant) in cases {
        let varied = variant.map(|variant| base.variant(variant).unwrap());
        let manifold = varied.as_deref().unwrap_or(base);
        let read = |what: &str| super::structured::expected(&format!("steps/{name}/{what}"));
        let point = manifold.import(read("point"));
        let tangent = manifold.import_tangent(&point, read("tangent"));
        assert_near(
            &manifold.export(&manifold.retract(&point, 1.0, &tangent)),
            &read("end"),
            1e-11,
            name,
        );
    }
}

#[test]
fn generalized_stiefel_keeps_its_constraint_and_its_metric() {
    let (b, rng) = (positive(5), &mut rng(0, "test"));
    let manifold = GeneralizedStiefel::new(&b, 2).unwrap();
    let point = manifold.random(rng);
    let m = manifold.export(&point);
    assert_near(
        &product(m.t(), &product(&b, &m)),
        &Blocks::identity(Shape::matrix(2, 2)),
        1e-13,
        "MᵀBM",
    );
    let p = manifold.export_tangent(&point, &unit_tangent(&manifold, &point, rng));
    assert_close(p.dot(&product(&b, &p)), 1.0, 1e-13);
}

#[test]
fn the_boundary_of_the_ball_gives_no_nan() {
    let (ball, rng) = (Ball::new(4, 3), &mut rng(0, "test"));
    let edge = ball.nearest(Blocks::gaussian(ball.shape(), rng) * 1e3);
    for (scale, tangent) in
        [(50.0, edge.clone()), (-50.0, edge.clone()), (1.0, unit_tangent(&ball, &edge, rng))]
    {
        let end = ball.retract(&edge, scale, &tangent);
        assert!(end.block_dots(&end).iter().all(|&square| square.sqrt() <= 1.0 - 0.99e-5));
        assert!(ball.distance(&edge, &end).is_finite());
        assert_close(ball.transport(&edge, &end, tangent.clone()).norm(), tangent.norm(), 1e-5);
    }
}

#[test]
fn spd_steps_follow_the_affine_invariant_geodesic() {
    let (spd, rng) = (Spd::new(2, 4), &mut rng(0, "test"));
    // After a step the factor is no longer the symmetric root.
    let factor = spd.retract(&spd.random(rng), 1.0, &unit_tangent(&spd, &spd.random(rng), rng));
    let whitened = unit_tangent(&spd, &factor, rng);
    let congruence = |a: &Blocks, b: &Blocks| product(a, &product(b, a.t()));
    let root = Eigen::of(&spd.export(&factor)).map(f64::sqrt);
    let inner = congruence(&inverse(&root), &congruence(&factor, &whitened));
    let geodesic = congruence(&root, &Eigen::of(&inner).map(|value| (3.0 * value).exp()));
    let end = spd.retract(&factor, 3.0, &whitened);
    assert_near(&spd.export(&end), &geodesic, 1e-11, "geodesic");
    assert_close(spd.distance(&factor, &end), 3.0, 1e-12);
}

#[test]
fn a_large_second_order_step_ends_where_its_formula_says() {
    let (spd, rng) = (Spd::new(2, 70), &mut rng(0, "test"));
    let point = spd.random(rng);
    let tangent = unit_tangent(&spd, &point, rng) * 5.0;
    let (m, p) = (spd.export(&point), spd.export_tangent(&point, &tangent));
    let expected = product(&p, &product(&inverse(&m), &p)) * 0.5 + &p + &m;
    let end = spd.variant(Variant::SecondOrder).unwrap().retract(&point, 1.0, &tangent);
    assert_near(&spd.export(&end), &expected, 1e-11, "M + P + ½PM⁻¹P");
}
