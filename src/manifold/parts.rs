//! Values of several differently shaped parts, which are stored end to end in one [`Blocks`].

use super::Geometry;
use crate::linalg::{Blocks, Shape};

/// One array among those that make up a point or a tangent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// Its name; empty if it is the only one.
    pub name: String,
    /// Its shape.
    pub shape: Shape,
    /// The geometry of the manifold that it belongs to.
    pub geometry: Geometry,
    /// Whether each pair of stored numbers is the real and the imaginary part of one entry.
    pub is_complex: bool,
}

impl Part {
    /// A part of real numbers.
    pub fn new(name: &str, shape: Shape, geometry: Geometry) -> Self {
        Self { name: name.into(), shape, geometry, is_complex: false }
    }
}

/// The shape that stores these parts: one column, unless there is only one part.
pub fn joined_shape(parts: &[Part]) -> Shape {
    match parts {
        [only] => only.shape,
        _ => Shape::matrix(parts.iter().map(|part| part.shape.size()).sum(), 1),
    }
}

/// A copy of each part of `whole`.
pub fn split<'a>(parts: &'a [Part], whole: &'a Blocks) -> impl Iterator<Item = Blocks> + 'a {
    parts.iter().scan(&whole[..], |rest, part| {
        Some(Blocks::from_slice(part.shape, rest.split_off(..part.shape.size())?))
    })
}

/// The parts end to end, in `shape`.
pub fn join(shape: Shape, parts: impl IntoIterator<Item = Blocks>) -> Blocks {
    let (mut whole, mut filled) = (Blocks::scratch(shape), 0);
    for part in parts {
        whole[filled..][..part.len()].copy_from_slice(&part);
        filled += part.len();
    }
    assert_eq!(filled, shape.size(), "the parts do not fill {shape}");
    whole
}

/// `whole` with each part replaced by `change(its index, it)`. A single part is not copied.
pub fn map_parts(
    parts: &[Part],
    whole: Blocks,
    mut change: impl FnMut(usize, Blocks) -> Blocks,
) -> Blocks {
    match parts {
        [only] if only.shape == whole.shape() => change(0, whole),
        _ => join(whole.shape(), split(parts, &whole).enumerate().map(|(k, part)| change(k, part))),
    }
}
