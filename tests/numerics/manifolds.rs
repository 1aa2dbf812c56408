//! The laws of a manifold, written once and run over all of them.

use proptest::prelude::*;
use rmo::linalg::{Blocks, Eigen, Rng, Shape, inverse, product, rng};
use rmo::manifold::*;

use super::{assert_close, assert_near, cases};

fn all() -> Vec<Box<dyn Manifold>> {
    vec![
        Box::new(Grassmann(Shape::new(2, 7, 3))),
        Box::new(Stiefel(Shape::new(2, 7, 3))),
        Box::new(Stiefel(Shape::matrix(5, 1))),
        Box::new(Stiefel(Shape::matrix(4, 4))),
        Box::new(Spd::new(3, 5)),
        Box::new(Spd::new(1, 9)),
        Box::new(Spd::with_sides(vec![1, 3, 2])),
        Box::new(Ball::new(3, 6)),
        Box::new(Euclidean::new(Shape::new(2, 3, 2))),
        Box::new(Euclidean::symmetric(3)),
    ]
}

fn unit_tangent(manifold: &dyn Manifold, point: &Point, rng: &mut Rng) -> Tangent {
    let tangent = manifold.project(point, Blocks::gaussian(manifold.shape(), rng));
    let length = tangent.norm();
    tangent * length.recip()
}

/// The derivative at 0 of a curve.
fn slope(curve: impl Fn(f64) -> Blocks) -> Blocks {
    (curve(1e-5) - &curve(-1e-5)) * 5e4
}

/// Checks each adjoint of an operation of two arguments against its derivative.
fn check_adjoints(
    operation: impl Fn(&Blocks, &Blocks) -> Blocks,
    at: [&Blocks; 2],
    along: [&Blocks; 2],
    cotangent: &Blocks,
    [first, second]: [Blocks; 2],
) {
    let moved = |which: usize, t: f64| at[which].clone().plus(t, along[which]);
    let exact = [first.dot(along[0]), second.dot(along[1])];
    assert_close(slope(|t| operation(&moved(0, t), at[1])).dot(cotangent), exact[0], 1e-6);
    assert_close(slope(|t| operation(at[0], &moved(1, t))).dot(cotangent), exact[1], 1e-6);
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn projection_is_orthogonal(seed: u64) {
        for manifold in all() {
            let rng = &mut rng(seed, "test");
            let (point, ambient) = (manifold.random(rng), Blocks::gaussian(manifold.shape(), rng));
            let tangent = manifold.project(&point, ambient.clone());
            assert_near(&manifold.project(&point, tangent.clone()), &tangent, 1e-12, "projection");
            assert_close((ambient - &tangent).dot(&unit_tangent(&*manifold, &point, rng)), 0.0, 1e-12);
        }
    }

    #[test]
    fn retraction_starts_at_the_point_with_unit_speed(seed: u64) {
        for manifold in all() {
            let rng = &mut rng(seed, "test");
            let point = manifold.random(rng);
            let tangent = unit_tangent(&*manifold, &point, rng);
            assert_near(&manifold.retract(&point, 0.0, &tangent), &point, 1e-13, "R(0)");
            assert_near(&manifold.retract(&point, 1.0, &(tangent.clone() * 0.0)), &point, 1e-13, "R(0)");
            assert_close(manifold.distance(&point, &point), 0.0, 1e-12);
            assert_close(manifold.distance(&point, &manifold.retract(&point, 1e-4, &tangent)), 1e-4, 1e-10);
        }
    }

    #[test]
    fn the_gradient_represents_the_derivative(seed: u64) {
        for manifold in all() {
            let rng = &mut rng(seed, "test");
            let (point, euclidean) = (manifold.random(rng), Blocks::gaussian(manifold.shape(), rng));
            let tangent = unit_tangent(&*manifold, &point, rng);
            let derivative = slope(|t| manifold.retract(&point, t, &tangent)).dot(&euclidean);
            assert_close(manifold.gradient(&point, euclidean).dot(&tangent), derivative, 1e-8);
        }
    }

    #[test]
    fn transport_gives_tangents_and_does_not_lengthen_them(seed: u64) {
        for manifold in all() {
            let rng = &mut rng(seed, "test");
            let (from, to) = (manifold.random(rng), manifold.random(rng));
            let tangent = unit_tangent(&*manifold, &from, rng);
            assert_near(&manifold.transport(&from, &from, tangent.clone()), &tangent, 1e-12, "zero step");
            let moved = manifold.transport(&from, &to, tangent);
            assert_near(&manifold.project(&to, moved.clone()), &moved, 1e-12, "tangency");
            let projects = matches!(manifold.geometry(), Geometry::Stiefel | Geometry::Grassmann);
            assert!(moved.norm() < 1.0 + 1e-12 && (projects || moved.norm() > 1.0 - 1e-12));
        }
    }

    #[test]
    fn adjoints_equal_finite_differences(seed: u64, at_rest: bool) {
        for manifold in all() {
            let (rng, smooth) = (&mut rng(seed, "test"), manifold.differentiable().unwrap());
            let point = manifold.random(rng);
            let [ambient, cotangent, other] = [(); 3].map(|()| Blocks::gaussian(manifold.shape(), rng));
            // A zero step has repeated eigenvalues, and a norm without a derivative.
            let step = unit_tangent(&*manifold, &point, rng) * if at_rest { 0.0 } else { 0.7 };
            let turn = unit_tangent(&*manifold, &point, rng);
            let small = other.clone() * 0.1;
            check_adjoints(
                |point, step| manifold.retract(point, 1.0, step),
                [&point, &step],
                [&small, &turn],
                &cotangent,
                smooth.retract_adjoint(&point, &step, &cotangent),
            );
            check_adjoints(
                |point, euclidean| manifold.gradient(point, euclidean.clone()),
                [&point, &ambient],
                [&small, &other],
                &cotangent,
                smooth.gradient_adjoint(&point, &ambient, &cotangent),
            );
            check_adjoints(
                |point, ambient| manifold.project(point, ambient.clone()) + &manifold.nearest(ambient.clone()),
                [&point, &ambient],
                [&small, &small],
                &cotangent,
                [
                    smooth.project_adjoint(&point, &ambient, &cotangent),
                    manifold.project(&point, cotangent.clone()) + &smooth.nearest_adjoint(&ambient, &cotangent),
                ],
            );
        }
    }
}

#[test]
fn a_huge_or_ill_conditioned_step_stays_on_the_manifold() {
    for manifold in all().into_iter().filter(|manifold| manifold.geometry() != Geometry::Spd) {
        let rng = &mut rng(0, "test");
        let point = manifold.random(rng);
        let rank_one = Blocks::from_fn(manifold.shape(), |_, i, j| ((i + 1) * (j + 2)) as f64);
        for tangent in [unit_tangent(&*manifold, &point, rng), manifold.project(&point, rank_one)] {
            for scale in [1e2, 1e5, 1e9, 1e14] {
                let end = manifold.retract(&point, scale, &tangent);
                assert_close(manifold.infeasibility(&end), 0.0, 1e-11);
            }
        }
    }
}

#[test]
fn nothing_drifts_in_a_hundred_thousand_steps() {
    let manifolds: [&dyn Manifold; 4] = [
        &Grassmann(Shape::matrix(6, 2)),
        &Stiefel(Shape::matrix(6, 2)),
        &Spd::new(1, 3),
        &Ball::new(1, 3),
    ];
    for manifold in manifolds {
        let rng = &mut rng(0, "test");
        let start = manifold.random(rng);
        let mut point = start.clone();
        for _ in 0..100_000 {
            point = manifold.retract(&point, 3e-3, &unit_tangent(manifold, &point, rng));
        }
        assert_close(manifold.infeasibility(&point), 0.0, 1e-13);
        assert!((0.01..5.0).contains(&manifold.distance(&start, &point)));
    }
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
