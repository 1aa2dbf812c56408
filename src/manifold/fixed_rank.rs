//! Matrices of one rank, which are never formed.

use super::{Geometry, Manifold, Part, Point, Tangent, join};
use crate::linalg::{Blocks, Rng, Shape, add_product, inverse, polar, product};

/// The m×n matrices X = USVᵀ of rank k, with the embedded metric.
///
/// A point is stored as U, S and V end to end. U and V have orthonormal columns. S is any invertible
/// k×k matrix, because a diagonal one would make the factors jump where singular values cross.
/// A tangent U̇Vᵀ + UṠVᵀ + UV̇ᵀ, with UᵀU̇ = 0 and VᵀV̇ = 0, is stored as U̇, Ṡ and V̇.
#[derive(Debug, Clone, Copy)]
pub struct FixedRank([Shape; 3]);

impl FixedRank {
    /// Matrices of `rows` by `cols` and of this rank, which is at most either.
    pub fn new(rows: usize, cols: usize, rank: usize) -> Self {
        Self([rows, rank, cols].map(|side| Shape::matrix(side, rank)))
    }

    /// U, S and V of a point, or the three parts of a tangent or of a Euclidean gradient.
    pub fn split(&self, whole: &Blocks) -> [Blocks; 3] {
        let mut end = 0;
        self.0.map(|shape| {
            end += shape.size();
            Blocks::from_slice(shape, &whole[end - shape.size()..end])
        })
    }

    /// The inverse of [`Self::split`].
    pub fn join(&self, parts: [Blocks; 3]) -> Blocks {
        join(self.shape(), parts)
    }

    /// The same matrix with a diagonal S: its singular values, the largest first.
    pub fn diagonalized(&self, point: &Point) -> Point {
        let [u, s, v] = self.split(point);
        let Ok(svd) = s.mat(0).svd() else { return point.clone() };
        let [left, right] =
            [svd.U(), svd.V()].map(|m| Blocks::from_fn(s.shape(), |_, i, j| m[(i, j)]));
        let values = Blocks::from_fn(s.shape(), |_, i, j| if i == j { svd.S()[i] } else { 0.0 });
        self.join([product(&u, &left), values, product(&v, &right)])
    }

    /// The projection of an m×n matrix Z onto the tangent space at U and V, from ZV and ZᵀU.
    pub fn tangent(&self, [u, v]: [&Blocks; 2], mut z_v: Blocks, mut zt_u: Blocks) -> Tangent {
        let core = product(u.t(), &z_v);
        add_product(&mut z_v, -1.0, u, &core);
        add_product(&mut zt_u, -1.0, v, core.t());
        self.join([z_v, core, zt_u])
    }
}

/// A + BC.
fn plus_product(mut a: Blocks, b: &Blocks, c: &Blocks) -> Blocks {
    add_product(&mut a, 1.0, b, c);
    a
}

/// (I − QQᵀ)A.
fn outside(basis: &Blocks, ambient: Blocks) -> Blocks {
    let inner = product(basis.t(), &ambient) * -1.0;
    plus_product(ambient, basis, &inner)
}

impl Manifold for FixedRank {
    fn geometry(&self) -> Geometry {
        Geometry::FixedRank
    }

    fn shape(&self) -> Shape {
        Shape::matrix(self.0.iter().map(|shape| shape.size()).sum(), 1)
    }

    fn parts(&self) -> Vec<Part> {
        let named = ["u", "s", "v"].into_iter().zip(self.0);
        named.map(|(name, shape)| Part::new(name, shape, Geometry::FixedRank)).collect()
    }

    fn tangent_parts(&self) -> Vec<Part> {
        self.parts()
    }

    /// The same product, with orthonormal factors as near to the given ones as can be.
    fn nearest(&self, ambient: Blocks) -> Point {
        let [a, core, b] = self.split(&ambient);
        let (u, v) = (polar(&a), polar(&b));
        let s = product(&product(u.t(), &a), &product(&core, &product(b.t(), &v)));
        self.join([u, s, v])
    }

    /// Random subspaces, and singular values of 1.
    fn random(&self, rng: &mut Rng) -> Point {
        let [u, v] = [self.0[0], self.0[2]].map(|shape| polar(&Blocks::gaussian(shape, rng)));
        self.join([u, Blocks::identity(self.0[1]), v])
    }

    fn project(&self, point: &Point, ambient: Blocks) -> Tangent {
        let ([u, _, v], [left, core, right]) = (self.split(point), self.split(&ambient));
        self.join([outside(&u, left), core, outside(&v, right)])
    }

    /// If Z is the gradient with respect to X, those for U, S and V are ZVSᵀ, UᵀZV and ZᵀUS.
    fn gradient(&self, point: &Point, euclidean: Blocks) -> Tangent {
        let ([u, s, v], [of_u, of_s, of_v]) = (self.split(point), self.split(&euclidean));
        let inverse = inverse(&s);
        let (z_v, zt_u) = (product(&of_u, inverse.t()), product(&of_v, &inverse));
        self.join([outside(&u, z_v), of_s, outside(&v, zt_u)])
    }

    /// Y = X + P, projected onto the column space of YV. This is the projector-splitting retraction,
    /// which agrees with the truncated SVD to second order.
    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        let [u, s, v] = self.split(point);
        let [du, ds, dv] = self.split(tangent).map(|part| part * scale);
        let core = s + &ds;
        // Dividing by the core keeps the span, and leaves the basis next to the old one.
        let new_u = polar(&plus_product(u.clone(), &du, &inverse(&core)));
        // YᵀU₊ = V·of_v + V̇·of_dv.
        let of_dv = product(u.t(), &new_u);
        let of_v = product(core.t(), &of_dv) + &product(du.t(), &new_u);
        let new_v = polar(&plus_product(v.clone(), &dv, &product(&of_dv, &inverse(&of_v))));
        let new_s = product(of_v.t(), &product(v.t(), &new_v))
            + &product(of_dv.t(), &product(dv.t(), &new_v));
        self.join([new_u, new_s, new_v])
    }

    fn transport(&self, from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        let ([u, _, v], [new_u, _, new_v]) = (self.split(from), self.split(to));
        let [du, ds, dv] = self.split(&tangent);
        // The tangent is left·Vᵀ + UV̇ᵀ.
        let left = plus_product(du, &u, &ds);
        let z_v = product(&left, &product(v.t(), &new_v));
        let zt_u = product(&v, &product(left.t(), &new_u));
        let z_v = plus_product(z_v, &u, &product(dv.t(), &new_v));
        let zt_u = plus_product(zt_u, &dv, &product(u.t(), &new_u));
        self.tangent([&new_u, &new_v], z_v, zt_u)
    }

    /// The Frobenius norm of the difference, from its parts inside and outside a's column space.
    fn distance(&self, a: &Point, b: &Point) -> f64 {
        let ([u, s, v], [other_u, other_s, other_v]) = (self.split(a), self.split(b));
        let left = product(&other_u, &other_s);
        let inside = product(&v, s.t()) - &product(&other_v, &product(left.t(), &u));
        inside.norm().hypot(outside(&u, left).norm())
    }

    fn infeasibility(&self, point: &Point) -> f64 {
        let [u, _, v] = self.split(point);
        super::stiefel::orthogonality_error(&u).hypot(super::stiefel::orthogonality_error(&v))
    }
}
