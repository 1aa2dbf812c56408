//! A point as it applies to the user's data.

use crate::linalg::Blocks;
use crate::manifold::{Manifold, Part, Point, split};

/// A point in the units of the data as the user stored it, once `mean` is subtracted from that.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Solution {
    /// Its arrays. Most manifolds have one.
    pub parts: Vec<(Part, Blocks)>,
    /// The names of the classes, in the order of the blocks or columns that stand for them.
    pub classes: Vec<String>,
    /// What to subtract from a sample first.
    pub mean: Option<Vec<f64>>,
}

impl Solution {
    /// The exported point, for a task that takes its data as it is.
    pub fn of(manifold: &dyn Manifold, point: &Point) -> Self {
        let (parts, exported) = (manifold.parts(), manifold.export(point));
        let values = split(&parts, &exported);
        Self { parts: parts.iter().cloned().zip(values).collect(), ..Self::default() }
    }
}
