//! A point as it applies to the user's data.

use crate::data::hdf5::{Array, Document};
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

    /// Adds the solutions of a problem's instances to a file, at the given paths of the solution,
    /// the classes and the mean. Named parts make a group, and several instances a first axis.
    pub fn store(instances: &[Self], file: &mut Document, [solution, classes, mean]: [&str; 3]) {
        let Some(first) = instances.first() else { return };
        for (index, (part, _)) in first.parts.iter().enumerate() {
            let values = instances.iter().flat_map(|own| own.parts[index].1.iter().copied());
            let array =
                Array { shape: Self::axes(part, instances.len()), values: values.collect() };
            file.arrays.insert(Self::path(solution, &part.name), array);
        }
        if !first.classes.is_empty() {
            let names = instances.iter().flat_map(|own| own.classes.iter().cloned());
            file.texts.insert(classes.into(), names.collect());
        }
        if let Some(values) = first.mean.clone() {
            file.arrays.insert(mean.into(), Array { shape: vec![values.len()], values });
        }
    }

    /// The shape of a part's array, without an axis for a single instance or a single block.
    pub fn axes(part: &Part, instances: usize) -> Vec<usize> {
        let leading = [instances, part.shape.count].into_iter().filter(|&length| length > 1);
        leading.chain([part.shape.rows, part.shape.cols]).collect()
    }

    /// Where the part of this name is stored.
    pub(crate) fn path(solution: &str, part: &str) -> String {
        if part.is_empty() { solution.into() } else { format!("{solution}/{part}") }
    }
}
