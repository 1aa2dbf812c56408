//! The rotation group SO(d).

use std::sync::Arc;

use super::{Differentiable, Geometry, Manifold, Point, Stiefel, Tangent, Variant};
use crate::linalg::{Blocks, Eigen, Shape, add_product, polar, product, vectorized};

/// A product of rotation groups, as square [`Stiefel`] manifolds whose points have determinant 1.
#[derive(Debug, Clone, Copy)]
pub struct Rotations(Stiefel);

impl Rotations {
    /// `count` rotations of a space of this dimension.
    pub fn new(count: usize, dimension: usize) -> Self {
        Self(Stiefel(Shape::new(count, dimension, dimension)))
    }
}

/// The nearest rotation of the plane.
#[inline(always)]
fn nearest_2d([a, b, c, d]: [f64; 4]) -> [f64; 4] {
    let (cos, sin) = (a + d, c - b);
    let scale = (cos * cos + sin * sin).sqrt().recip();
    [cos, -sin, sin, cos].map(|entry| entry * scale)
}

#[inline(always)]
fn cofactors([a, b, c, d, e, f, g, h, i]: [f64; 9]) -> [f64; 9] {
    let minor = |a: f64, b: f64, c: f64, d: f64| a.mul_add(d, -b * c);
    let first = [minor(e, f, h, i), minor(f, d, i, g), minor(d, e, g, h)];
    let second = [minor(h, i, b, c), minor(i, g, c, a), minor(g, h, a, b)];
    let third = [minor(b, c, e, f), minor(c, a, f, d), minor(a, b, d, e)];
    [first[0], first[1], first[2], second[0], second[1], second[2], third[0], third[1], third[2]]
}

#[inline(always)]
fn dot_3d(a: &[f64; 9], b: &[f64; 9]) -> f64 {
    let row = |k: usize| a[k].mul_add(b[k], a[k + 1].mul_add(b[k + 1], a[k + 2] * b[k + 2]));
    row(0) + row(3) + row(6)
}

/// Rotations that are found together, one in each SIMD lane.
const LANES: usize = 16;

/// Replaces up to [`LANES`] matrices by the nearest rotations of space; NaN where that is not unique.
///
/// It is Newton's iteration for the polar factor with the cofactors in place of the inverse, which
/// also turns a reflection into a rotation.
#[inline(always)]
fn nearest_3d(blocks: &mut [[f64; 9]]) {
    /// Five are enough unless two rotations are almost equally near.
    const MAX_ITERATIONS: usize = 64;
    /// Convergence is quadratic, so after a change with this square only rounding error is left.
    const SETTLED: f64 = 1e-16;
    let (mut entries, mut changes) = ([[0.0; LANES]; 9], [0.0; LANES]);
    for lane in 0..LANES {
        (0..9).for_each(|k| entries[k][lane] = blocks[lane.min(blocks.len() - 1)][k]);
    }
    for _ in 0..MAX_ITERATIONS {
        for lane in 0..LANES {
            let mut matrix = [0.0; 9];
            (0..9).for_each(|k| matrix[k] = entries[k][lane]);
            let other = cofactors(matrix);
            let weight = |half: &[f64; 9]| (0.75 / dot_3d(half, half)).sqrt();
            let (of_matrix, of_other, mut change) = (weight(&matrix), weight(&other), [0.0; 9]);
            for k in 0..9 {
                let (a, b) = (of_matrix * matrix[k], of_other * other[k]);
                (entries[k][lane], change[k]) = (a + b, a - b);
            }
            changes[lane] = dot_3d(&change, &change);
        }
        // A lane of NaN compares false, and so does not hold up the others.
        if !changes.iter().any(|&change| change >= SETTLED) {
            break;
        }
    }
    for (lane, block) in blocks.iter_mut().enumerate().take(LANES) {
        let is_settled = changes[lane] < SETTLED;
        (0..9).for_each(|k| block[k] = if is_settled { entries[k][lane] } else { f64::NAN });
    }
}

/// The polar factor, reflected along the least singular vector where its determinant is −1.
fn nearest_any(ambient: &Blocks) -> Point {
    let (mut factors, side) = (polar(ambient), ambient.shape().rows);
    let square = Shape::matrix(side, side);
    for k in 0..ambient.shape().count {
        if factors.mat(k).determinant() < 0.0 {
            let [mut factor, block] =
                [&factors, ambient].map(|b| Blocks::from_slice(square, b.block(k)));
            let least =
                Eigen::of(&product(factor.t(), &block).symmetrized()).vectors.row_range(0..1);
            let image = product(&factor, least.t());
            add_product(&mut factor, -2.0, &image, &least);
            factors.block_mut(k).copy_from_slice(&factor);
        }
    }
    factors
}

/// G − R sym(RᵀG) in one pass over the blocks.
#[inline(always)]
fn project_small<const D: usize>(point: &[f64], ambient: &mut [f64]) {
    let blocks = ambient.as_chunks_mut::<D>().0.as_chunks_mut::<D>().0;
    for (block, r) in blocks.iter_mut().zip(point.as_chunks::<D>().0.as_chunks::<D>().0) {
        let (mut g, mut inner) = (*block, [[0.0; D]; D]);
        for k in 0..D {
            for i in 0..D {
                for j in 0..D {
                    inner[i][j] = r[k][i].mul_add(g[k][j], inner[i][j]);
                }
            }
        }
        for k in 0..D {
            for j in 0..D {
                let symmetric = -0.5 * (inner[k][j] + inner[j][k]);
                for i in 0..D {
                    g[i][j] = r[i][k].mul_add(symmetric, g[i][j]);
                }
            }
        }
        *block = g;
    }
}

impl Manifold for Rotations {
    fn geometry(&self) -> Geometry {
        Geometry::Rotations
    }

    fn shape(&self) -> Shape {
        self.0.shape()
    }

    fn nearest(&self, mut ambient: Blocks) -> Point {
        match self.shape().rows {
            2 => vectorized! {
                for block in ambient.as_chunks_mut().0 {
                    *block = nearest_2d(*block);
                }
            },
            3 => vectorized! {
                for group in ambient.as_chunks_mut().0.chunks_mut(LANES) {
                    nearest_3d(group);
                }
            },
            _ => return nearest_any(&ambient),
        }
        ambient
    }

    fn project(&self, point: &Point, mut ambient: Blocks) -> Tangent {
        match self.shape().rows {
            2 => vectorized!(project_small::<2>(point, &mut ambient)),
            3 => vectorized!(project_small::<3>(point, &mut ambient)),
            _ => return self.0.project(point, ambient),
        }
        ambient
    }

    fn velocity(&self, _point: &Point, tangent: &Tangent) -> Blocks {
        tangent.clone()
    }

    fn hessian(
        &self,
        point: &Point,
        euclidean: &Blocks,
        along: &Tangent,
        change: Blocks,
    ) -> Tangent {
        self.0.hessian(point, euclidean, along, change)
    }

    /// ‖RᵀR − I‖, or the distance to the nearest rotation if that is more, as for a reflection.
    fn infeasibility(&self, point: &Point) -> f64 {
        self.0.infeasibility(point).max((self.nearest(point.clone()) - point).norm())
    }

    fn variant(&self, variant: Variant) -> Option<Arc<dyn Manifold>> {
        variant.of_orthonormal(*self)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Rotations {
    /// RΩ, where HΩ + ΩH = RᵀC − CᵀR for the nearest rotation R = AH⁻¹.
    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        let rotation = self.nearest(ambient.clone());
        let (stretch, inner) = (product(rotation.t(), ambient), product(rotation.t(), cotangent));
        let (identity, skew) =
            (Blocks::identity(self.shape()), inner.clone() - &inner.transposed());
        let traces = stretch.block_dots(&identity);
        let turn = match self.shape().rows {
            2 => skew.scale_blocks(|k| traces[k].recip()),
            3 => {
                let rest = identity.scale_blocks(|k| traces[k]) - &stretch;
                let determinant = |block: &[f64; 9]| dot_3d(block, &cofactors(*block)) / 3.0;
                product(&rest, &product(&skew, &rest))
                    .scale_blocks(|k| determinant(&rest.as_chunks().0[k]).recip())
            }
            _ => Eigen::of(&stretch).derivative(&skew, |a, b| (a + b).recip()),
        };
        product(&rotation, &turn)
    }

    fn project_adjoint(&self, point: &Point, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        self.0.project_adjoint(point, ambient, cotangent)
    }
}
