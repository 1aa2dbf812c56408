//! The product of different manifolds.

use std::ops::Range;
use std::sync::Arc;

use super::{
    Differentiable, Geometry, Manifold, Part, Point, Tangent, Variant, join, joined_shape,
};
use crate::linalg::{Blocks, Rng, Shape};

/// Named manifolds side by side, with the sum of their metrics. A point holds the factors'
/// points end to end: [`Self::split`] takes it apart and [`Self::join`] makes one.
#[derive(Clone, Default)]
pub struct Product(Vec<Factor>);

#[derive(Clone)]
struct Factor {
    name: String,
    manifold: Arc<dyn Manifold>,
    in_point: Range<usize>,
    in_tangent: Range<usize>,
}

impl Factor {
    fn point(&self, whole: &Point) -> Point {
        Blocks::from_slice(self.manifold.shape(), &whole[self.in_point.clone()])
    }

    fn tangent(&self, whole: &Tangent) -> Tangent {
        Blocks::from_slice(self.manifold.tangent_shape(), &whole[self.in_tangent.clone()])
    }

    /// Its parts, named after it.
    fn named(&self, parts: Vec<Part>) -> impl Iterator<Item = Part> {
        parts.into_iter().map(|part| match part.name.as_str() {
            "" => Part { name: self.name.clone(), ..part },
            own => Part { name: format!("{}_{own}", self.name), ..part },
        })
    }

    fn adjoints(&self) -> &dyn Differentiable {
        self.manifold.differentiable().expect("a product has adjoints only if its factors do")
    }
}

impl Product {
    /// This product with one more factor.
    pub fn with(self, name: &str, manifold: impl Manifold + 'static) -> Self {
        self.with_shared(name, Arc::new(manifold))
    }

    /// The same, for a factor whose type is not known.
    pub fn with_shared(mut self, name: &str, manifold: Arc<dyn Manifold>) -> Self {
        let after = |whole: Shape, part: Shape| whole.size()..whole.size() + part.size();
        let in_point = after(self.shape(), manifold.shape());
        let in_tangent = after(self.tangent_shape(), manifold.tangent_shape());
        self.0.push(Factor { name: name.into(), manifold, in_point, in_tangent });
        self
    }

    /// The point, or the Euclidean gradient, of each of the `N` factors.
    pub fn split<const N: usize>(&self, point: &Point) -> [Point; N] {
        assert_eq!(N, self.0.len());
        std::array::from_fn(|k| self.0[k].point(point))
    }

    /// A point, or a Euclidean gradient, from that of each factor.
    pub fn join(&self, parts: impl IntoIterator<Item = Blocks>) -> Point {
        join(self.shape(), parts)
    }

    /// The factors' rows one below the other if they are equally long, and otherwise one column.
    /// The learned optimizer's weights grow with the square of the rows, so fewer are better.
    fn stacked(&self, shape: impl Fn(&dyn Manifold) -> Shape) -> Shape {
        let shapes = self.0.iter().map(|f| shape(&*f.manifold));
        let common =
            shapes.clone().map(|shape| shape.cols).reduce(|a, b| if a == b { a } else { 1 });
        let cols = common.unwrap_or(1);
        Shape::matrix(shapes.map(Shape::size).sum::<usize>() / cols, cols)
    }

    fn points(&self, each: impl FnMut(&Factor) -> Point) -> Point {
        self.join(self.0.iter().map(each))
    }

    fn tangents(&self, each: impl FnMut(&Factor) -> Tangent) -> Tangent {
        join(self.tangent_shape(), self.0.iter().map(each))
    }

    fn norm(&self, each: impl Fn(&Factor) -> f64) -> f64 {
        self.0.iter().map(each).fold(0.0, f64::hypot)
    }

    /// The two cotangents of an operation, from those of each factor.
    fn pairs(&self, each: impl Fn(&Factor) -> [Blocks; 2]) -> [Blocks; 2] {
        let (first, second): (Vec<_>, Vec<_>) = self.0.iter().map(|f| each(f).into()).unzip();
        [self.join(first), self.join(second)]
    }

    /// The pieces of a value whose parts are exported, which may differ in size from stored ones.
    fn exported<'a>(
        &'a self,
        whole: &'a Blocks,
        shape: impl Fn(&dyn Manifold) -> Shape + 'a,
    ) -> impl Iterator<Item = (&'a Factor, Blocks)> {
        self.0.iter().scan(&whole[..], move |rest, factor| {
            let shape = shape(&*factor.manifold);
            Some((factor, Blocks::from_slice(shape, rest.split_off(..shape.size())?)))
        })
    }
}

fn exported_shape(manifold: &dyn Manifold) -> Shape {
    joined_shape(&manifold.parts())
}

impl Manifold for Product {
    fn geometry(&self) -> Geometry {
        Geometry::Product
    }

    fn shape(&self) -> Shape {
        self.stacked(|manifold| manifold.shape())
    }

    fn tangent_shape(&self) -> Shape {
        self.stacked(|manifold| manifold.tangent_shape())
    }

    fn parts(&self) -> Vec<Part> {
        self.0.iter().flat_map(|f| f.named(f.manifold.parts())).collect()
    }

    fn tangent_parts(&self) -> Vec<Part> {
        self.0.iter().flat_map(|f| f.named(f.manifold.tangent_parts())).collect()
    }

    fn nearest(&self, ambient: Blocks) -> Point {
        self.points(|f| f.manifold.nearest(f.point(&ambient)))
    }

    fn has_nearest(&self) -> bool {
        self.0.iter().all(|f| f.manifold.has_nearest())
    }

    fn random(&self, rng: &mut Rng) -> Point {
        self.points(|f| f.manifold.random(rng))
    }

    fn project(&self, point: &Point, ambient: Blocks) -> Tangent {
        self.tangents(|f| f.manifold.project(&f.point(point), f.tangent(&ambient)))
    }

    fn gradient(&self, point: &Point, euclidean: Blocks) -> Tangent {
        self.tangents(|f| f.manifold.gradient(&f.point(point), f.point(&euclidean)))
    }

    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        self.points(|f| f.manifold.retract(&f.point(point), scale, &f.tangent(tangent)))
    }

    fn transport(&self, from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        self.tangents(|f| f.manifold.transport(&f.point(from), &f.point(to), f.tangent(&tangent)))
    }

    fn transport_along(&self, from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        self.tangents(|f| {
            f.manifold.transport_along(&f.point(from), &f.point(to), f.tangent(&tangent))
        })
    }

    fn velocity(&self, point: &Point, tangent: &Tangent) -> Blocks {
        self.points(|f| f.manifold.velocity(&f.point(point), &f.tangent(tangent)))
    }

    fn hessian(
        &self,
        point: &Point,
        euclidean: &Blocks,
        along: &Tangent,
        change: Blocks,
    ) -> Tangent {
        self.tangents(|f| {
            let (point, euclidean) = (f.point(point), f.point(euclidean));
            f.manifold.hessian(&point, &euclidean, &f.tangent(along), f.point(&change))
        })
    }

    fn distance(&self, a: &Point, b: &Point) -> f64 {
        self.norm(|f| f.manifold.distance(&f.point(a), &f.point(b)))
    }

    fn infeasibility(&self, point: &Point) -> f64 {
        self.norm(|f| f.manifold.infeasibility(&f.point(point)))
    }

    fn export(&self, point: &Point) -> Blocks {
        join(exported_shape(self), self.0.iter().map(|f| f.manifold.export(&f.point(point))))
    }

    fn import(&self, exported: Blocks) -> Point {
        self.join(self.exported(&exported, exported_shape).map(|(f, part)| f.manifold.import(part)))
    }

    fn export_tangent(&self, point: &Point, tangent: &Tangent) -> Blocks {
        let whole =
            self.tangents(|f| f.manifold.export_tangent(&f.point(point), &f.tangent(tangent)));
        whole.reshaped(joined_shape(&self.tangent_parts()))
    }

    fn import_tangent(&self, point: &Point, exported: Blocks) -> Tangent {
        self.tangents(|f| f.manifold.import_tangent(&f.point(point), f.tangent(&exported)))
    }

    fn pull_back(&self, point: &Point, euclidean: Blocks) -> Blocks {
        let parts = self.exported(&euclidean, exported_shape);
        self.join(parts.map(|(f, part)| f.manifold.pull_back(&f.point(point), part)))
    }

    /// Each factor that offers the variant takes it.
    fn variant(&self, variant: Variant) -> Option<Arc<dyn Manifold>> {
        let mut varied = self.clone();
        let replace = |f: &mut Factor| f.manifold.variant(variant).map(|other| f.manifold = other);
        (varied.0.iter_mut().filter_map(replace).count() > 0).then(|| Arc::new(varied) as _)
    }

    fn export_gradient(&self, point: &Point, euclidean: Blocks) -> Blocks {
        let each = |f: &Factor| f.manifold.export_gradient(&f.point(point), f.point(&euclidean));
        join(exported_shape(self), self.0.iter().map(each))
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        self.0.iter().all(|f| f.manifold.differentiable().is_some()).then_some(self)
    }
}

impl Differentiable for Product {
    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        self.points(|f| f.adjoints().nearest_adjoint(&f.point(ambient), &f.point(cotangent)))
    }

    fn project_adjoint(&self, point: &Point, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        self.points(|f| {
            f.adjoints().project_adjoint(
                &f.point(point),
                &f.tangent(ambient),
                &f.tangent(cotangent),
            )
        })
    }

    fn gradient_adjoint(
        &self,
        point: &Point,
        euclidean: &Blocks,
        cotangent: &Blocks,
    ) -> [Blocks; 2] {
        self.pairs(|f| {
            let (point, euclidean) = (f.point(point), f.point(euclidean));
            f.adjoints().gradient_adjoint(&point, &euclidean, &f.tangent(cotangent))
        })
    }

    fn retract_adjoint(&self, point: &Point, step: &Tangent, cotangent: &Blocks) -> [Blocks; 2] {
        self.pairs(|f| {
            f.adjoints().retract_adjoint(&f.point(point), &f.tangent(step), &f.point(cotangent))
        })
    }
}
