//! The commands, with the tasks, optimizers and data of a Python program.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use rmo::Registry;
use rmo::bench::{Event, Monitor};
use rmo::cli;
use rmo::data::hdf5::Array;
use rmo::run::INTERRUPTED;
use rmo::solve::Start;

use crate::interpreter::{attach, describe, raise, shielded};
use crate::results::{self, Rows};
use crate::{data, optimizer, task, trials};

/// The name, the shape and the values of one part of a point.
type NamedArray = (String, Vec<usize>, Vec<f64>);

/// Runs commands for an `rmo._program.Program`. The GIL is free while they work.
#[pyclass(module = "rmo._core", frozen)]
pub struct Host {
    host: cli::Host,
    trials: trials::Bench,
}

/// Calls into Python for something that a user named, where an exception is bad input.
fn input<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> rmo::Result<T> {
    attach(work).map_err(|error| rmo::Error::input(describe(&error)))
}

fn registry(program: &Bound<'_, PyAny>) -> PyResult<Registry> {
    let mut registry = Registry::default();
    let built_in_tasks = Vec::from_iter(registry.tasks().iter().map(|kind| kind.name.clone()));
    for entry in program.getattr("tasks")?.extract::<Vec<task::Entry>>()? {
        registry = registry.with_task(task::Bridge::new(program.py(), entry)?.kind());
    }
    for entry in program.getattr("optimizers")?.extract::<Vec<optimizer::Entry>>()? {
        registry = registry.with_optimizer(entry.method());
    }
    let arrays = program.getattr("data")?;
    if !arrays.is_none() {
        let (name, arrays): (String, _) = (arrays.getattr("name")?.extract()?, arrays.unbind());
        registry = registry.with_data_loader(&name.clone(), move |source, wanted| {
            input(|py| data::arrays(arrays.bind(py), wanted))?.load(&name, source, Some(wanted))
        });
    }
    let program = Arc::new(program.clone().unbind());
    let (for_tasks, for_optimizers) = (program.clone(), program.clone());
    let load_task = move |file: &Path, name: &str| {
        input(|py| {
            let entry = for_tasks.bind(py).call_method1("load_task", (file, name))?;
            Ok(task::Bridge::new(py, entry.extract()?)?.kind())
        })
    };
    let load_optimizer = move |file: &Path, name: &str| {
        input(|py| {
            let entry = for_optimizers.bind(py).call_method1("load_optimizer", (file, name))?;
            Ok(entry.extract::<optimizer::Entry>()?.method())
        })
    };
    Ok(registry.with_file_loaders(load_task, load_optimizer).with_delegator(
        move |entry, arena, method| {
            let is_python =
                !method.language.is_empty() || !built_in_tasks.contains(&entry.case.task);
            (is_python && rayon::current_num_threads() > 1)
                .then(|| trials::delegate(program.clone(), entry, arena))
        },
    ))
}

/// Bars on a terminal. Anywhere else, the program says what there is to say.
fn monitor(program: &Bound<'_, PyAny>) -> PyResult<Monitor> {
    if program.getattr("on_terminal")?.extract()? {
        return Ok(Monitor::terminal());
    }
    let shows_progress: bool = program.getattr("shows_progress")?.extract()?;
    let program = program.clone().unbind();
    Ok(Monitor::new(move |event| {
        let (method, text) = match event {
            Event::Notice(text) => ("notice", text.into()),
            Event::Progress { phase, subject, done } if shows_progress => {
                let done = done.map(|done| format!(" ({:.0}%)", 100.0 * done)).unwrap_or_default();
                ("progress", format!("{phase:?}: {subject}{done}"))
            }
            _ => return ControlFlow::Continue(()),
        };
        // A stream that cannot be written to is no reason to stop the work.
        let _ = attach(|py| program.call_method1(py, method, (text,)).map(drop));
        ControlFlow::Continue(())
    }))
}

impl Host {
    fn work<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&cli::Host) -> rmo::Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| shielded(|| work(&self.host)))?.map_err(raise)
    }
}

#[pymethods]
impl Host {
    #[new]
    fn new(program: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut host = cli::Host::new(registry(program)?);
        host.monitor = monitor(program)?.until(|| INTERRUPTED.load(Ordering::Relaxed));
        host.command = program.getattr("job_command")?.extract()?;
        Ok(Self { host, trials: trials::Bench::default() })
    }

    fn run(&self, py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
        self.work(py, |host| Ok(host.run(arguments)))
    }

    fn bench(&self, py: Python<'_>, flags: Vec<OsString>) -> PyResult<Rows> {
        let benched = self.work(py, |host| host.bench(flags))?;
        Ok(Rows::new(benched.results, vec![benched.manifest], benched.solutions))
    }

    fn train(&self, py: Python<'_>, flags: Vec<OsString>) -> PyResult<(PathBuf, PathBuf, String)> {
        let trained = self.work(py, |host| host.train(flags))?;
        Ok((trained.path, trained.log, trained.summary))
    }

    fn solve<'py>(
        &self,
        py: Python<'py>,
        flags: Vec<OsString>,
        start: Option<Vec<NamedArray>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let start = start.map(|parts| {
            Start::new(parts.iter().map(|(name, shape, values)| {
                (name.as_str(), Array { shape: shape.clone(), values: values.clone() })
            }))
        });
        results::solution(py, &self.work(py, |host| host.solve(flags, start))?)
    }

    fn assess(
        &self,
        py: Python<'_>,
        task: &str,
        optimizer: &str,
        trial: &str,
    ) -> PyResult<Option<trials::Answer>> {
        self.work(py, |host| {
            let method = host.registry.load_method(optimizer).ok();
            Ok(method.and_then(|method| self.trials.assess(&host.registry, task, &method, trial)))
        })
    }
}
