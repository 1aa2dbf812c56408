//! Unit vectors: the oblique manifold, and the complex sphere and circle.

use std::sync::Arc;

use super::{Differentiable, Geometry, Manifold, Part, Point, Tangent, Variant};
use crate::linalg::{Blocks, Shape, vectorized, with_short_length};

/// A product of unit spheres, which retracts by normalizing. Each stored block is a unit column.
#[derive(Debug, Clone, Copy)]
pub struct Spheres {
    geometry: Geometry,
    stored: Shape,
    exported: Shape,
}

impl Spheres {
    /// The oblique manifold: matrices with rows of length 1.
    pub fn oblique(rows: usize, cols: usize) -> Self {
        let (stored, exported) = (Shape::new(rows, cols, 1), Shape::matrix(rows, cols));
        Self { geometry: Geometry::Oblique, stored, exported }
    }

    /// Complex vectors of length 1. Each real part is followed by its imaginary part.
    pub fn complex(entries: usize) -> Self {
        let (stored, exported) = (Shape::matrix(2 * entries, 1), Shape::matrix(entries, 2));
        Self { geometry: Geometry::ComplexSphere, stored, exported }
    }

    /// Complex vectors whose every entry has modulus 1.
    pub fn complex_circles(entries: usize) -> Self {
        Self { geometry: Geometry::ComplexCircle, ..Self::oblique(entries, 2) }
    }
}

/// Each block of `ambient` less its component along that of `unit`.
pub(super) fn orthogonal_part(unit: &Blocks, mut ambient: Blocks) -> Blocks {
    let alongs = unit.block_dots(&ambient);
    vectorized! {
        with_short_length!(unit.shape().area(), |area| {
            let units = unit.chunks_exact(area).zip(alongs.iter());
            for (block, (unit, &along)) in ambient.chunks_exact_mut(area).zip(units) {
                for j in 0..area {
                    block[j] = unit[j].mul_add(-along, block[j]);
                }
            }
        })
    }
    ambient
}

/// The root of the sum of the squared angles between the unit blocks of `a` and of `b`.
pub(super) fn angle(a: &Blocks, b: &Blocks) -> f64 {
    let (apart, together) = (a.clone() - b, a.clone() + b);
    let half = |apart: f64, together: f64| apart.sqrt().atan2(together.sqrt());
    2.0 * apart.block_dots(&apart).zip(&together.block_dots(&together), half).norm()
}

fn inverse_lengths(blocks: &Blocks) -> Blocks {
    blocks.block_dots(blocks).map(|square| square.sqrt().recip())
}

impl Manifold for Spheres {
    fn geometry(&self) -> Geometry {
        self.geometry
    }

    fn shape(&self) -> Shape {
        self.stored
    }

    fn parts(&self) -> Vec<Part> {
        let is_complex = self.geometry != Geometry::Oblique;
        vec![Part { is_complex, ..Part::new("", self.exported, self.geometry) }]
    }

    fn nearest(&self, ambient: Blocks) -> Point {
        let scales = inverse_lengths(&ambient);
        ambient.scale_blocks(|k| scales[k])
    }

    fn project(&self, point: &Point, ambient: Blocks) -> Tangent {
        orthogonal_part(point, ambient)
    }

    fn velocity(&self, _point: &Point, tangent: &Tangent) -> Blocks {
        tangent.clone()
    }

    /// proj(G′ − (x·G)v).
    fn hessian(
        &self,
        point: &Point,
        euclidean: &Blocks,
        along: &Tangent,
        change: Blocks,
    ) -> Tangent {
        let multipliers = point.block_dots(euclidean);
        self.project(point, change - &along.clone().scale_blocks(|k| multipliers[k]))
    }

    fn distance(&self, a: &Point, b: &Point) -> f64 {
        angle(a, b)
    }

    fn infeasibility(&self, point: &Point) -> f64 {
        point.block_dots(point).map(|square| square - 1.0).norm()
    }

    fn export(&self, point: &Point) -> Blocks {
        point.clone().reshaped(self.exported)
    }

    fn import(&self, exported: Blocks) -> Point {
        exported.reshaped(self.stored)
    }

    fn export_tangent(&self, _point: &Point, tangent: &Tangent) -> Blocks {
        self.export(tangent)
    }

    fn import_tangent(&self, _point: &Point, exported: Blocks) -> Tangent {
        self.import(exported)
    }

    fn pull_back(&self, _point: &Point, euclidean: Blocks) -> Blocks {
        self.import(euclidean)
    }

    fn variant(&self, variant: Variant) -> Option<Arc<dyn Manifold>> {
        variant.of_orthonormal(*self)
    }

    fn export_gradient(&self, _point: &Point, euclidean: Blocks) -> Blocks {
        euclidean.reshaped(self.exported)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Spheres {
    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        let scales = inverse_lengths(ambient);
        let unit = ambient.clone().scale_blocks(|k| scales[k]);
        orthogonal_part(&unit, cotangent.clone()).scale_blocks(|k| scales[k])
    }

    fn project_adjoint(&self, point: &Point, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        orthogonal_part_adjoint(point, ambient, cotangent)
    }
}

/// The cotangent of `unit` in [`orthogonal_part`].
pub(super) fn orthogonal_part_adjoint(
    unit: &Blocks,
    ambient: &Blocks,
    cotangent: &Blocks,
) -> Blocks {
    let half = |a: &Blocks, b: &Blocks| {
        let along = unit.block_dots(b);
        a.clone().scale_blocks(|k| -along[k])
    };
    half(cotangent, ambient) + &half(ambient, cotangent)
}
