//! The tasks and optimizers that the command line knows. Another crate can add its own.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use crate::optimizer::{self, Method};
use crate::task::{self, TaskKind};
use crate::{Error, Result};

/// Tasks and optimizers by name. The default has the built-in ones.
#[derive(Clone)]
pub struct Registry {
    tasks: Vec<TaskKind>,
    methods: Vec<Method>,
    /// The names that another crate added.
    added: BTreeSet<String>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { tasks: task::built_in(), methods: optimizer::built_in(), added: BTreeSet::new() }
    }
}

impl Registry {
    /// Adds an optimizer, in place of any with its name.
    pub fn with_optimizer(mut self, method: Method) -> Self {
        self.methods.retain(|other| other.name != method.name);
        self.added.insert(method.name.clone());
        self.methods.push(method);
        self
    }

    /// Adds a task, in place of any with its name.
    pub fn with_task(mut self, kind: TaskKind) -> Self {
        self.tasks.retain(|other| other.name != kind.name);
        self.added.insert(kind.name.clone());
        self.tasks.push(kind);
        self
    }

    /// All tasks.
    pub fn tasks(&self) -> &[TaskKind] {
        &self.tasks
    }

    /// All optimizers.
    pub fn methods(&self) -> &[Method] {
        &self.methods
    }

    /// The task of this name.
    pub fn task(&self, name: &str) -> Result<&TaskKind> {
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

    /// A hash of the code behind a task or an optimizer: rmo's sources, or the whole executable if
    /// another crate added it.
    pub(super) fn code(&self, name: &str) -> &'static str {
        static EXECUTABLE: OnceLock<String> = OnceLock::new();
        if !self.added.contains(name) {
            return env!("RMO_SOURCE_HASH");
        }
        EXECUTABLE.get_or_init(|| match std::env::current_exe().and_then(std::fs::read) {
            Ok(bytes) => super::store::digest(&bytes),
            // What cannot be identified must not be taken from a cache.
            Err(_) => format!("{:?}", std::time::SystemTime::now()),
        })
    }
}
