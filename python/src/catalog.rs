//! The manifolds that Python can name.

use std::sync::Arc;

use pyo3::prelude::*;
use rmo::linalg::{Blocks, Shape};
use rmo::manifold::{
    Ball, Euclidean, FixedRank, GeneralizedStiefel, Grassmann, Manifold, Product, Rotations,
    Simplex, Spd, Spheres, Stiefel,
};

use crate::arrays::{Layout, Slot};
use crate::chart::Chart;
use crate::foreign::Foreign;
use crate::interpreter::{InputError, raise};

/// An `rmo._geometries._Spec`, whose sizes are checked already.
#[derive(FromPyObject)]
pub struct Spec<'py> {
    kind: String,
    blocks: (usize, usize, usize),
    shape: Option<Vec<usize>>,
    matrix: Bound<'py, PyAny>,
    factors: Vec<(String, Spec<'py>)>,
    coordinates: Bound<'py, PyAny>,
}

impl Spec<'_> {
    pub fn build(&self) -> PyResult<(Arc<dyn Manifold>, Chart)> {
        let (count, rows, cols) = self.blocks;
        let shape = Shape::new(count, rows, cols);
        let manifold: Arc<dyn Manifold> = match self.kind.as_str() {
            "euclidean" => Arc::new(Euclidean::new(shape)),
            "stiefel" => Arc::new(Stiefel(shape)),
            "grassmann" => Arc::new(Grassmann(shape)),
            "generalized-stiefel" => {
                Arc::new(GeneralizedStiefel::new(&self.square(rows)?, cols).map_err(raise)?)
            }
            "rotations" => Arc::new(Rotations::new(count, rows)),
            "oblique" => Arc::new(Spheres::oblique(rows, cols)),
            "complex-sphere" => Arc::new(Spheres::complex(rows)),
            "complex-circle" => Arc::new(Spheres::complex_circles(rows)),
            "spd" => Arc::new(Spd::new(count, rows)),
            "ball" => Arc::new(Ball::new(count, rows)),
            "simplex" => Arc::new(Simplex::new(count, rows)),
            "fixed-rank" => Arc::new(FixedRank::new(rows, cols, count)),
            "product" => return self.product(),
            "python" => return self.foreign(),
            kind => return Err(InputError::new_err(format!("there is no manifold `{kind}`"))),
        };
        let given = self.shape.clone().map(|shape| vec![Slot { shape, is_complex: false }]);
        let chart = match given {
            Some(slots) => Chart::new(&*manifold, slots.clone(), slots),
            None => Chart::of(&*manifold),
        };
        Ok((manifold, chart))
    }

    fn square(&self, side: usize) -> PyResult<Blocks> {
        let slot = Slot { shape: vec![side, side], is_complex: false };
        Layout::new(vec![slot], Shape::matrix(side, side)).read(&self.matrix, "the matrix")
    }

    fn product(&self) -> PyResult<(Arc<dyn Manifold>, Chart)> {
        let (mut product, mut points, mut tangents) = (Product::default(), Vec::new(), Vec::new());
        for (name, factor) in &self.factors {
            let (manifold, chart) = factor.build()?;
            product = product.with_shared(name, manifold);
            points.extend(chart.points.slots);
            tangents.extend(chart.tangents.slots);
        }
        let chart = Chart::new(&product, points, tangents);
        Ok((Arc::new(product), chart))
    }

    fn foreign(&self) -> PyResult<(Arc<dyn Manifold>, Chart)> {
        let foreign = Foreign::new(&self.coordinates)?;
        let chart =
            Chart::new(&foreign, foreign.points.slots.clone(), foreign.tangents.slots.clone());
        Ok((Arc::new(foreign), chart))
    }
}
