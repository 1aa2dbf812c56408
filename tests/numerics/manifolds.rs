//! The laws of a manifold, written once and run over all of them.

use std::sync::Arc;

use proptest::prelude::*;
use rmo::linalg::{Blocks, Rng, Shape, product, rng};
use rmo::manifold::*;
use rmo::task::{HessianProduct, Sampling, Task, check_gradient, check_hessian};

use super::{assert_close, assert_near, cases};

fn all() -> Vec<Arc<dyn Manifold>> {
    untwisted().into_iter().chain([second_order()]).collect()
}

fn second_order() -> Arc<dyn Manifold> {
    Spd::with_sides(vec![3, 2]).variant(Variant::SecondOrder).unwrap()
}

fn untwisted() -> Vec<Arc<dyn Manifold>> {
    let (tall, padded) = (Shape::new(2, 5, 3), Spd::with_sides(vec![3, 2]));
    let variants: [(&dyn Manifold, &[Variant]); 6] = [
        (&Stiefel(tall), &[Variant::Qr, Variant::Cayley]),
        (&Grassmann(tall), &[Variant::Qr, Variant::Cayley]),
        (&Rotations::new(2, 3), &[Variant::Qr, Variant::Cayley]),
        (&Spheres::complex(2), &[Variant::Qr, Variant::Cayley]),
        (&padded, &[Variant::BuresWasserstein, Variant::LogEuclidean]),
        (&mixed(), &[Variant::Cayley, Variant::LogEuclidean]),
    ];
    let variants =
        variants.iter().flat_map(|(base, all)| all.iter().map(|&v| base.variant(v).unwrap()));
    plain().into_iter().map(Arc::from).chain(variants).collect()
}

fn plain() -> Vec<Box<dyn Manifold>> {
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
        Box::new(Spheres::oblique(4, 3)),
        Box::new(Spheres::complex(3)),
        Box::new(Spheres::complex_circles(4)),
        Box::new(Rotations::new(3, 2)),
        Box::new(Rotations::new(3, 3)),
        Box::new(Rotations::new(2, 5)),
        Box::new(GeneralizedStiefel::new(&positive(6), 2).unwrap()),
        Box::new(FixedRank::new(7, 5, 2)),
        Box::new(Simplex::new(2, 4)),
        Box::new(mixed()),
        Box::new(
            Product::default().with("u", Stiefel(Shape::matrix(4, 2))).with("m", Spd::new(1, 2)),
        ),
        Box::new(Product::default().with("x", FixedRank::new(3, 4, 2)).with("rest", mixed())),
    ]
}

fn mixed() -> Product {
    let flat = Euclidean::new(Shape::matrix(2, 2));
    let some = Product::default().with("p", Simplex::new(1, 3)).with("mean", flat);
    some.with("m", Spd::new(2, 2)).with("z", Spheres::complex(2))
}

pub fn positive(side: usize) -> Blocks {
    let spd = Spd::new(1, side);
    spd.export(&spd.random(&mut rng(0, "positive")))
}

fn has_part(manifold: &dyn Manifold, geometry: Geometry) -> bool {
    manifold.parts().iter().any(|part| part.geometry == geometry)
}

/// Σ cos(xᵢ + i) of the stored point, or of the projector on Grassmann and of M or X where the
/// stored point is only a factor, with its Euclidean Hessian as a difference.
struct Waves<'a> {
    manifold: &'a dyn Manifold,
    /// What the Euclidean Hessian is multiplied by, to make it wrong.
    fault: f64,
}

fn waves(x: &Blocks) -> (f64, Blocks) {
    let phases = Blocks::from_slice(
        x.shape(),
        &Vec::from_iter((0..).zip(x.iter()).map(|(i, x)| x + f64::from(i))),
    );
    (phases.map(f64::cos).iter().sum(), phases.map(|phase| -phase.sin()))
}

impl Task for Waves<'_> {
    fn manifold(&self) -> &dyn Manifold {
        self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Whole
    }

    fn euclidean_gradient(&self, point: &Point, _: &[usize]) -> (f64, Blocks) {
        if self.manifold.geometry() == Geometry::Grassmann {
            let (loss, slopes) = waves(&product(point, point.t()));
            return (loss, product(&slopes.symmetrized(), point) * 2.0);
        }
        let (parts, exported) = (self.manifold.parts(), self.manifold.export(point));
        let values = Vec::from_iter(split(&parts, &exported));
        let (mut total, mut slopes, mut rest) = (0.0, Vec::new(), &values[..]);
        if let (Geometry::FixedRank, [u, s, v, others @ ..]) = (parts[0].geometry, rest) {
            let (loss, z) = waves(&product(u, &product(s, v.t())));
            let (z_v, zt_u) = (product(&z, v), product(z.t(), u));
            slopes.extend([product(&z_v, s.t()), product(u.t(), &z_v), product(&zt_u, s)]);
            (total, rest) = (loss, others);
        }
        for (loss, slope) in rest.iter().map(waves) {
            total += loss;
            slopes.push(slope);
        }
        (total, self.manifold.pull_back(point, join(exported.shape(), slopes)))
    }

    fn hessian<'a>(&'a self, point: &'a Point, _: &'a [usize]) -> Option<HessianProduct<'a>> {
        let at = |point: &Point| self.euclidean_gradient(point, &[]).1;
        let change =
            move |along: &Blocks| slope(|t| at(&point.clone().plus(t, along))) * self.fault;
        Some(riemannian_hessian(self.manifold, point, at(point), change))
    }
}

pub fn unit_tangent(manifold: &dyn Manifold, point: &Point, rng: &mut Rng) -> Tangent {
    let tangent = manifold.project(point, Blocks::gaussian(manifold.shape(), rng));
    let length = tangent.norm();
    tangent * length.recip()
}

/// The derivative at 0 of a curve.
pub fn slope(curve: impl Fn(f64) -> Blocks) -> Blocks {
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
            assert_near(&manifold.retract(&point, 0.0, &tangent), &point, 1e-12, "R(0)");
            assert_near(&manifold.retract(&point, 1.0, &(tangent.clone() * 0.0)), &point, 1e-12, "R(0)");
            assert_close(manifold.distance(&point, &point), 0.0, 1e-12);
            assert_close(manifold.distance(&point, &manifold.retract(&point, 1e-5, &tangent)), 1e-5, 2e-10);
        }
    }

    #[test]
    fn the_gradient_represents_the_derivative(seed: u64) {
        let turning = second_order();
        for manifold in untwisted().into_iter().chain([turning.clone()]) {
            let rng = &mut rng(seed, "test");
            let (point, mut euclidean) = (manifold.random(rng), Blocks::gaussian(manifold.shape(), rng));
            // A loss on SPD depends on M alone, and so does not see the frame turn.
            if Arc::ptr_eq(&manifold, &turning) {
                euclidean = manifold.pull_back(&point, euclidean);
            }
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
            assert!(moved.norm() < 1.0 + 1e-12);
        }
    }

    #[test]
    fn pulled_back_gradients_and_hessians_have_their_taylor_slopes(seed: u64) {
        for (k, manifold) in all().iter().enumerate() {
            let task = Waves { manifold: &**manifold, fault: 1.0 };
            assert_eq!(check_gradient(&task, seed), Ok(()), "manifold {k}");
            assert_eq!(check_hessian(&task, seed), Ok(()), "manifold {k}");
            assert!(check_hessian(&Waves { fault: 1.01, ..task }, seed).is_err(), "manifold {k}");
        }
    }

    #[test]
    fn import_undoes_export(seed: u64) {
        for manifold in all() {
            let rng = &mut rng(seed, "test");
            let start = manifold.random(rng);
            let point = manifold.retract(&start, 0.5, &unit_tangent(&*manifold, &start, rng));
            let (exported, tangent) = (manifold.export(&point), unit_tangent(&*manifold, &point, rng));
            assert_eq!(exported.shape(), joined_shape(&manifold.parts()));
            assert_close(manifold.distance(&point, &manifold.import(exported)), 0.0, 1e-12);
            let written = manifold.export_tangent(&point, &tangent);
            let pulled = manifold.pull_back(&point, written.clone());
            assert_near(&manifold.export_gradient(&point, pulled), &written, 1e-11, "gradient");
            assert_near(&manifold.import_tangent(&point, written.clone()), &tangent, 1e-12, "tangent");
            if !has_part(&*manifold, Geometry::FixedRank) {
                let velocity = slope(|t| manifold.export(&manifold.retract(&point, t, &tangent)));
                assert_near(&velocity, &written, 1e-7, "an exported tangent is a velocity");
            }
        }
    }

    #[test]
    fn stored_points_move_continuously_and_can_be_averaged(seed: u64) {
        for manifold in all() {
            let rng = &mut rng(seed, "test");
            let mut point = manifold.random(rng);
            let mut tangent = unit_tangent(&*manifold, &point, rng);
            for _ in 0..20 {
                let [middle, next] = [0.005, 0.01].map(|t| manifold.retract(&point, t, &tangent));
                assert_near(&next, &point, 0.05, "a short step");
                let mean = manifold.nearest((point.clone() + &next) * 0.5);
                assert_close(manifold.infeasibility(&mean), 0.0, 1e-12);
                assert_close(manifold.distance(&mean, &middle), 0.0, 2e-4);
                (point, tangent) = (next.clone(), manifold.transport_along(&point, &next, tangent));
            }
        }
    }

    /// The second-order step turns its frame, by less than its own length.
    #[test]
    fn carrying_along_a_step_is_the_transport(seed: u64) {
        let turning = second_order();
        for manifold in untwisted().into_iter().chain([turning.clone()]) {
            let rng = &mut rng(seed, "test");
            let point = manifold.random(rng);
            let [step, tangent] = [(); 2].map(|()| unit_tangent(&*manifold, &point, rng));
            let next = manifold.retract(&point, 0.01, &step);
            let tolerance = if Arc::ptr_eq(&manifold, &turning) { 0.01 } else { 1e-9 };
            let carried = manifold.transport_along(&point, &next, tangent.clone());
            assert_near(&carried, &manifold.transport(&point, &next, tangent), tolerance, "along a step");
        }
    }

    #[test]
    fn adjoints_equal_finite_differences(seed: u64, at_rest: bool) {
        for manifold in all() {
            let Some(smooth) = manifold.differentiable() else { continue };
            let rng = &mut rng(seed, "test");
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
    let with = |variant| Stiefel(Shape::new(2, 7, 3)).variant(variant).unwrap();
    let bounded = plain().into_iter().filter(|manifold| !has_part(&**manifold, Geometry::Spd));
    let any_step = bounded.map(Arc::from).chain([with(Variant::Qr)]).map(|m| (m, 1e14));
    // Cayley's transform inverts a matrix whose condition number is the step's square.
    for (manifold, longest) in any_step.chain([(with(Variant::Cayley), 1e5)]) {
        let rng = &mut rng(0, "test");
        let point = manifold.random(rng);
        let rank_one = Blocks::from_fn(manifold.shape(), |_, i, j| ((i + 1) * (j + 2)) as f64);
        for tangent in [unit_tangent(&*manifold, &point, rng), manifold.project(&point, rank_one)] {
            for scale in [1e2, 1e5, 1e9, 1e14].into_iter().filter(|&scale| scale <= longest) {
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
fn only_fixed_rank_lacks_adjoints() {
    for manifold in plain() {
        assert_eq!(manifold.differentiable().is_none(), has_part(&*manifold, Geometry::FixedRank));
    }
}

#[test]
fn infeasibility_notices_what_is_off_the_manifold() {
    let diagonal = |last: f64| Blocks::from_slice(Shape::matrix(2, 2), &[1.0, 0.0, 0.0, last]);
    assert_eq!(
        [1e-3, 1e-9, 0.0, f64::NAN].map(|last| Spd::new(1, 2).infeasibility(&diagonal(last))),
        [0.0, 1.0, 1.0, 1.0]
    );
    assert!(Rotations::new(1, 2).infeasibility(&diagonal(-0.999)) > 1.0);
    assert!(GeneralizedStiefel::new(&diagonal(-1.0), 1).is_err());
    let unbounded = [Geometry::Spd, Geometry::Euclidean];
    for manifold in all().into_iter().filter(|manifold| !unbounded.contains(&manifold.geometry())) {
        assert!(manifold.infeasibility(&(manifold.random(&mut rng(0, "test")) * 9.0)) > 0.1);
    }
}
