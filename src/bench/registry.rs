//! The tasks, optimizers and data that a plan can name. A program can add its own.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::archive::digest;
use super::manifest::Entry;
use super::words::python_object;
use crate::data::{Dataset, Loaded, Source, Wanted};
use crate::optimizer::{self, Method, Settings, StepSize, pretrained};
use crate::run::{Arena, Delegate};
use crate::task::{self, TaskKind};
use crate::train::family::FamilyCheckpoint;
use crate::{Error, Fingerprint, Result};

/// The hash of the sources and the dependencies that decide results.
pub const SOURCE_HASH: &str = env!("RMO_SOURCE_HASH");

/// How an optimizer comes by its settings.
#[derive(Clone, Copy)]
pub enum Preparation {
    /// The tuner searches its parameters on each case.
    Tuned,
    /// It is meta-trained on each case, unless a checkpoint is given.
    Trained,
    /// It needs nothing from the case. The function gives its built-in weights, or a checkpoint's.
    Pretrained(fn(Option<&Path>) -> Result<Frozen>),
}

/// An optimizer that was trained elsewhere.
#[derive(Debug, Clone, Default)]
pub struct Frozen {
    /// The settings that it runs with, its weights included.
    pub settings: Settings,
    /// What the table shows in place of hyperparameters.
    pub description: String,
    /// What it was trained on.
    pub trained_on: String,
}

type DataLoader = dyn Fn(&Source, Wanted) -> Result<Loaded> + Send + Sync;
type FileLoader<T> = dyn Fn(&Path, &str) -> Result<T> + Send + Sync;
type Delegator = dyn Fn(&Entry, &Arena, &Method) -> Option<Arc<Delegate>> + Send + Sync;

/// Tasks, optimizers and data by name. The default has the built-in ones.
#[derive(Clone)]
pub struct Registry {
    tasks: Vec<TaskKind>,
    methods: Vec<Method>,
    /// How each optimizer is prepared, where that does not follow from its step size.
    preparations: BTreeMap<String, Preparation>,
    data: BTreeMap<String, Arc<DataLoader>>,
    task_loader: Arc<FileLoader<TaskKind>>,
    optimizer_loader: Arc<FileLoader<Method>>,
    /// The name of the task that each `FILE.py:NAME` gave.
    loaded_tasks: BTreeMap<String, String>,
    pub(super) delegator: Arc<Delegator>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut tasks = task::built_in();
        tasks.iter_mut().for_each(|kind| kind.fingerprint = Fingerprint::BuiltIn);
        Self {
            tasks,
            methods: optimizer::built_in(),
            preparations: [(pretrained::method().name, Preparation::Pretrained(load_weights))]
                .into(),
            data: BTreeMap::new(),
            task_loader: Arc::new(needs_python),
            optimizer_loader: Arc::new(needs_python),
            loaded_tasks: BTreeMap::new(),
            delegator: Arc::new(|_, _, _| None),
        }
    }
}

/// The weights that `rmo train --family` wrote to a file, or else the built-in ones.
fn load_weights(path: Option<&Path>) -> Result<Frozen> {
    let Some(path) = path else {
        return Ok(Frozen { trained_on: "synthetic problems".into(), ..Frozen::default() });
    };
    let checkpoint = FamilyCheckpoint::read(path)?;
    Ok(Frozen {
        settings: checkpoint.settings(),
        description: format!("generations={}", checkpoint.generations()),
        trained_on: format!("the family {}", checkpoint.family),
    })
}

fn needs_python<T>(file: &Path, name: &str) -> Result<T> {
    Err(Error::input(format!(
        "`{}:{name}` is written in Python, which this program cannot run. `pip install .` in rmo's \
         source folder installs the Python package, whose `rmo` command can",
        file.display()
    )))
}

fn lacks_object_name(word: &str) -> Option<Error> {
    word.ends_with(".py")
        .then(|| Error::input(format!("name what to take from the file, as in `{word}:NAME`")))
}

impl Registry {
    /// Adds an optimizer, in place of any with its name. It is trained if its step size is learned,
    /// and otherwise tuned.
    pub fn with_optimizer(mut self, method: Method) -> Self {
        self.methods.retain(|other| other.name != method.name);
        self.preparations.remove(&method.name);
        self.methods.push(method);
        self
    }

    /// Adds an optimizer, and says how it is prepared.
    pub fn with_prepared_optimizer(self, method: Method, preparation: Preparation) -> Self {
        let name = method.name.clone();
        let mut registry = self.with_optimizer(method);
        registry.preparations.insert(name, preparation);
        registry
    }

    /// Adds a task, in place of any with its name.
    pub fn with_task(mut self, kind: TaskKind) -> Self {
        self.tasks.retain(|other| other.name != kind.name);
        self.tasks.push(kind);
        self
    }

    /// Adds a data set from memory, under its name.
    pub fn with_data(self, dataset: Dataset) -> Self {
        let name = dataset.name.clone();
        self.with_data_loader(&name, move |_, _| {
            Ok(Loaded { dataset: dataset.clone(), notices: Vec::new() })
        })
    }

    /// Adds a data set that `load` makes, given the reading flags and what the task wants.
    pub fn with_data_loader(
        mut self,
        name: &str,
        load: impl Fn(&Source, Wanted) -> Result<Loaded> + Send + Sync + 'static,
    ) -> Self {
        self.data.insert(name.into(), Arc::new(load));
        self
    }

    /// Lets plans name tasks and optimizers as `FILE.py:NAME`. Each function gets those two parts.
    pub fn with_file_loaders(
        self,
        task: impl Fn(&Path, &str) -> Result<TaskKind> + Send + Sync + 'static,
        optimizer: impl Fn(&Path, &str) -> Result<Method> + Send + Sync + 'static,
    ) -> Self {
        Self { task_loader: Arc::new(task), optimizer_loader: Arc::new(optimizer), ..self }
    }

    /// Lets tuning trials run elsewhere, as they must where threads cannot run an optimizer side by
    /// side. `delegator` is asked for each optimizer of each case, with the arena that it is tuned in.
    pub fn with_delegator(
        self,
        delegator: impl Fn(&Entry, &Arena, &Method) -> Option<Arc<Delegate>> + Send + Sync + 'static,
    ) -> Self {
        Self { delegator: Arc::new(delegator), ..self }
    }

    /// Adds the task that a word names, if it is a `FILE.py:NAME`.
    pub fn load_task(&mut self, word: &str) -> Result<()> {
        let Some((file, object)) = python_object(word) else {
            return lacks_object_name(word).map_or(Ok(()), Err);
        };
        if self.loaded_tasks.contains_key(word) {
            return Ok(());
        }
        let kind = (self.task_loader)(Path::new(file), object)?;
        if self.task(&kind.name).is_ok() {
            return Err(Error::input(format!(
                "`{word}` is named `{}`, as another task is; rename it",
                kind.name
            )));
        }
        self.loaded_tasks.insert(word.into(), kind.name.clone());
        self.tasks.push(kind);
        Ok(())
    }

    /// All tasks.
    pub fn tasks(&self) -> &[TaskKind] {
        &self.tasks
    }

    /// All optimizers.
    pub fn methods(&self) -> &[Method] {
        &self.methods
    }

    /// The task of this name, or the one that [`Self::load_task`] found for this word.
    pub fn task(&self, name: &str) -> Result<&TaskKind> {
        let name = self.loaded_tasks.get(name).map_or(name, String::as_str);
        let found = self.tasks.iter().find(|kind| kind.name == name);
        found.ok_or_else(|| Error::unknown("task", name, self.tasks.iter().map(|kind| &*kind.name)))
    }

    /// The optimizer of this name.
    pub fn method(&self, name: &str) -> Result<&Method> {
        let found = self.methods.iter().find(|method| method.name == name);
        found.ok_or_else(|| {
            Error::unknown("optimizer", name, self.methods.iter().map(|method| &*method.name))
        })
    }

    /// The optimizer of this name, or the one that a `FILE.py:NAME` holds.
    pub fn load_method(&self, word: &str) -> Result<Method> {
        match python_object(word) {
            Some((file, object)) => (self.optimizer_loader)(Path::new(file), object),
            None => lacks_object_name(word).map_or_else(|| self.method(word).cloned(), Err),
        }
    }

    /// How an optimizer is prepared.
    pub fn preparation(&self, method: &Method) -> Preparation {
        let implied = match method.step_size {
            StepSize::Learned => Preparation::Trained,
            _ => Preparation::Tuned,
        };
        self.preparations.get(&method.name).copied().unwrap_or(implied)
    }

    /// Loads data for a task: the registry's own of that name, or else what the task finds.
    pub fn load_data(&self, kind: &TaskKind, source: &Source) -> Result<Loaded> {
        self.data
            .get(&source.data)
            .map_or_else(|| kind.load(source), |load| load(source, kind.wants))
    }
}

/// How the hash of code that nothing identifies begins.
const ANONYMOUS: &str = "anonymous-";

/// What stands for some code in keys. Code that nothing identifies gets a new one every time.
pub fn code_hash(fingerprint: &Fingerprint) -> String {
    static EXECUTABLE: LazyLock<Option<String>> = LazyLock::new(|| {
        std::env::current_exe().and_then(std::fs::read).ok().map(|bytes| digest(&bytes))
    });
    let known = match fingerprint {
        Fingerprint::BuiltIn => Some(SOURCE_HASH.into()),
        Fingerprint::Executable => EXECUTABLE.clone(),
        Fingerprint::Given(text) => Some(digest(format!("{SOURCE_HASH}{text}").as_bytes())),
        Fingerprint::Unknown => None,
    };
    known.unwrap_or_else(|| format!("{ANONYMOUS}{:x}", RandomState::new().hash_one(())))
}

/// Whether a [`code_hash`] is of code that nothing identifies.
pub fn is_anonymous(code: &str) -> bool {
    code.starts_with(ANONYMOUS)
}
