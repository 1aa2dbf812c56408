//! Matrices whose columns are orthonormal in another inner product.

use std::sync::Arc;

use super::{Differentiable, Geometry, Manifold, Point, Stiefel, Tangent, Variant};
use crate::linalg::{Blocks, Eigen, Shape, product};
use crate::{Error, Result};

/// The matrices M with MᵀBM = I, with the metric tr UᵀBV and the polar retraction.
///
/// A point is stored as B^½M and a tangent as B^½P, which makes it a [`Stiefel`] manifold.
#[derive(Debug, Clone)]
pub struct GeneralizedStiefel {
    stored: Stiefel,
    root: Blocks,
    inverse_root: Blocks,
}

impl GeneralizedStiefel {
    /// Matrices of `columns` columns, for each block B of `metric`, which must be positive definite.
    pub fn new(metric: &Blocks, columns: usize) -> Result<Self> {
        let Shape { count, rows, cols } = metric.shape();
        if rows != cols || !(1..=rows).contains(&columns) {
            return Err(Error::input(format!(
                "B must be square, with no fewer rows than the {columns} columns of M, and it is \
                 {rows}×{cols}"
            )));
        }
        let symmetric = metric.clone().symmetrized();
        let eigen = Eigen::of(&symmetric);
        let is_symmetric = (symmetric - metric).norm() <= f64::EPSILON.sqrt() * metric.norm();
        let is_definite = |values: &[f64]| values[0] > f64::EPSILON * values[rows - 1];
        if !(is_symmetric && eigen.values.blocks().all(is_definite)) {
            return Err(Error::input("B must be symmetric and positive definite"));
        }
        Ok(Self {
            stored: Stiefel(Shape::new(count, rows, columns)),
            root: eigen.map(f64::sqrt),
            inverse_root: eigen.map(|value| value.sqrt().recip()),
        })
    }

    /// B^(−½). Stored points apply to samples that are multiplied by it.
    pub fn whitener(&self) -> &Blocks {
        &self.inverse_root
    }
}

impl Manifold for GeneralizedStiefel {
    fn geometry(&self) -> Geometry {
        Geometry::GeneralizedStiefel
    }

    fn shape(&self) -> Shape {
        self.stored.shape()
    }

    fn nearest(&self, ambient: Blocks) -> Point {
        self.stored.nearest(ambient)
    }

    fn project(&self, point: &Point, ambient: Blocks) -> Tangent {
        self.stored.project(point, ambient)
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
        self.stored.hessian(point, euclidean, along, change)
    }

    fn infeasibility(&self, point: &Point) -> f64 {
        self.stored.infeasibility(point)
    }

    fn export(&self, point: &Point) -> Blocks {
        product(&self.inverse_root, point)
    }

    fn import(&self, exported: Blocks) -> Point {
        product(&self.root, &exported)
    }

    fn export_tangent(&self, _point: &Point, tangent: &Tangent) -> Blocks {
        self.export(tangent)
    }

    fn import_tangent(&self, _point: &Point, exported: Blocks) -> Tangent {
        self.import(exported)
    }

    fn pull_back(&self, _point: &Point, euclidean: Blocks) -> Blocks {
        self.export(&euclidean)
    }

    fn variant(&self, variant: Variant) -> Option<Arc<dyn Manifold>> {
        variant.of_orthonormal(self.clone())
    }

    fn export_gradient(&self, _point: &Point, euclidean: Blocks) -> Blocks {
        self.import(euclidean)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(&self.stored)
    }
}
