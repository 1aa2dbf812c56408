//! The file that holds a solution, and the start that it makes for another.

use std::path::Path;

use crate::data::hdf5::{Array, Document};
use crate::linalg::Blocks;
use crate::manifold::{Part, Point};
use crate::task::{Solution, Task};
use crate::{Error, Result, run};

/// The root attributes that mark the file, and the version of its layout.
const FORMAT: (&str, &str) = ("format", "rmo-solution");
const VERSION: (&str, &str) = ("version", "1");
const PATHS: [&str; 3] = ["solution", "classes", "mean"];

/// Whether rmo wrote this file as a solution, so that another may replace it.
pub fn is_solution_file(path: &Path) -> bool {
    let is_marked = |file: Document| file.attributes.get(FORMAT.0).is_some_and(|f| f == FORMAT.1);
    Document::read(path).is_ok_and(is_marked)
}

pub(super) fn write<'a>(
    path: &Path,
    solutions: &[Solution],
    method: &str,
    converged: bool,
    numbers: impl IntoIterator<Item = (&'a str, f64)>,
) -> Result<()> {
    let attributes = [FORMAT, VERSION, ("method", method)];
    let mut document = Document {
        attributes: attributes.map(|(name, text)| (name.into(), text.into())).into(),
        numbers: numbers.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        flags: [("converged".into(), converged)].into(),
        ..Document::default()
    };
    Solution::store(solutions, &mut document, PATHS);
    document.write(path)
}

/// A solution to start from, in the user's units.
#[derive(Debug, Clone, PartialEq)]
pub struct Start {
    /// What messages call it.
    origin: String,
    document: Document,
}

impl Start {
    /// Reads any HDF5 file that has a `/solution`.
    pub fn read(path: &Path) -> Result<Self> {
        let document = Document::read(path)?;
        let attribute = |name| document.attributes.get(name).map(String::as_str);
        if attribute(FORMAT.0) == Some(FORMAT.1) && attribute(VERSION.0) != Some(VERSION.1) {
            return Err(Error::in_file(
                path,
                "a newer rmo wrote this solution; upgrade to read it",
            ));
        }
        Ok(Self { origin: path.display().to_string(), document })
    }

    /// From arrays in memory, each with the name of its part. The only part of a point has none.
    pub fn new<'a>(parts: impl IntoIterator<Item = (&'a str, Array)>) -> Self {
        let arrays = parts.into_iter().map(|(name, array)| (Solution::path(PATHS[0], name), array));
        let document = Document { arrays: arrays.collect(), ..Document::default() };
        Self { origin: "the start".into(), document }
    }

    /// The point for one of `count` instances.
    pub(super) fn point(&self, task: &dyn Task, instance: usize, count: usize) -> Result<Point> {
        let refuse = |cause: String| Error::input(format!("{}: {cause}", self.origin));
        let model = task.solution(&run::start(task, 0));
        let classes = self.document.texts.get(PATHS[1]).filter(|_| count == 1);
        if classes.is_some_and(|classes| *classes != model.classes) {
            return Err(refuse("its classes are not those of this task and data".into()));
        }
        let read = |(part, _): &(Part, Blocks)| {
            let (path, axes) = (Solution::path(PATHS[0], &part.name), Solution::axes(part, count));
            let array = self.document.arrays.get(&path);
            let array = array.ok_or_else(|| refuse(format!("it has no array /{path}")))?;
            let long = |axes: &[usize]| Vec::from_iter(axes.iter().copied().filter(|&n| n != 1));
            if long(&array.shape) != long(&axes) {
                let found = &array.shape;
                return Err(refuse(format!("/{path} has the shape {found:?}, not {axes:?}")));
            }
            let size = part.shape.size();
            Ok(Blocks::from_slice(part.shape, &array.values[instance * size..][..size]))
        };
        let parts = model.parts.iter().map(read).collect::<Result<_>>()?;
        let (manifold, point) = (task.manifold(), task.import(parts));
        let point = if manifold.has_nearest() { manifold.nearest(point) } else { point };
        match point.is_finite() {
            true => Ok(point),
            false => Err(refuse("it is not finite, or a matrix is not positive definite".into())),
        }
    }
}
