//! Results on their way to Python.

use std::collections::BTreeSet;
use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use rmo::Report;
use rmo::bench::Manifest;
use rmo::bench::rows::{Results, Status};
use rmo::cli::Answer;
use rmo::data::hdf5::Document;

use crate::arrays::Slot;
use crate::interpreter::raise;

/// The rows of a comparison, in each format of the report.
#[pyclass(module = "rmo._core", frozen)]
pub struct Rows {
    results: Results,
    manifests: Vec<Manifest>,
    solutions: Document,
}

impl Rows {
    pub fn new(results: Results, manifests: Vec<Manifest>, solutions: Document) -> Self {
        Self { results, manifests, solutions }
    }

    fn report(&self) -> Report<'_> {
        Report::new(&self.results).manifests(&self.manifests)
    }
}

#[pymethods]
impl Rows {
    fn csv_files(&self) -> PyResult<Vec<(&'static str, String)>> {
        self.report().csv_files().map_err(raise)
    }

    fn text(&self, format: &str) -> String {
        match format {
            "html" => self.report().tables_html(),
            "latex" => self.report().to_latex(),
            "markdown" => self.report().to_markdown(),
            _ => self.report().to_terminal(),
        }
    }

    /// The name, the title and the SVG of each figure, or of the first few.
    fn figures(&self, limit: Option<usize>) -> Vec<(String, String, String)> {
        let figures = self.report().figures().into_iter().take(limit.unwrap_or(usize::MAX));
        figures.map(|figure| (figure.name.clone(), figure.title.clone(), figure.to_svg())).collect()
    }

    /// Each optimizer that failed, with each of its reasons.
    fn failures(&self) -> Vec<(&str, &str)> {
        let failed = self.results.summary.iter().filter(|row| row.status == Status::Failed);
        Vec::from_iter(BTreeSet::from_iter(failed.map(|row| (&*row.optimizer, &*row.reason))))
    }

    fn solutions<'py>(&self, py: Python<'py>) -> Vec<(&str, Bound<'py, PyAny>)> {
        let arrays = self.solutions.arrays.iter().map(|(path, array)| {
            (
                path.as_str(),
                Slot { shape: array.shape.clone(), is_complex: false }.write(py, &array.values),
            )
        });
        arrays.collect()
    }
}

/// The rows of an output folder, finished or not.
#[pyfunction]
pub fn read_folder(dir: PathBuf) -> PyResult<Rows> {
    let results = rmo::folder::read(&dir).map_err(raise)?;
    let file = Some(dir.join("solutions.h5")).filter(|file| file.exists());
    let solutions = file.map(|file| Document::read(&file)).transpose().map_err(raise)?;
    Ok(Rows::new(results, Vec::from_iter(Manifest::read(&dir).ok()), solutions.unwrap_or_default()))
}

/// The fields of an `rmo.Solution`, with `parts` in place of `point`. Several instances make a first axis.
pub fn solution<'py>(py: Python<'py>, answer: &Answer) -> PyResult<Bound<'py, PyDict>> {
    let (solved, first) = (&answer.solved, &answer.solved.solutions[0]);
    let parts = first.parts.iter().enumerate().map(|(index, (part, _))| {
        let mut slot = Slot::of(part);
        slot.shape.splice(..0, Some(solved.solutions.len()).filter(|&count| count > 1));
        let values = solved.solutions.iter().flat_map(|each| each.parts[index].1.iter().copied());
        slot.write(py, &Vec::from_iter(values))
    });
    let classes = Vec::from_iter(solved.solutions.iter().flat_map(|each| &each.classes));
    let fields = PyDict::new(py);
    fields.set_item("parts", Vec::from_iter(parts))?;
    fields.set_item("names", PyTuple::new(py, first.parts.iter().map(|(part, _)| &part.name))?)?;
    fields.set_item("classes", Some(classes).filter(|classes| !classes.is_empty()))?;
    fields.set_item("mean", first.mean.as_ref().map(|mean| PyArray1::from_slice(py, mean)))?;
    fields.set_item("loss", solved.loss)?;
    fields.set_item("gradient_norm", solved.gradient_norm)?;
    fields.set_item("converged", solved.converged)?;
    fields.set_item("seconds", solved.seconds)?;
    fields.set_item("epochs", solved.epochs)?;
    fields.set_item("optimizer", &solved.method)?;
    fields
        .set_item("scores", std::collections::BTreeMap::from_iter(answer.scores.iter().copied()))?;
    Ok(fields)
}
