//! The optimizers of a plan, each under the name of its row and with what the user has fixed.

use std::path::{Path, PathBuf};

use super::archive::digest;
use super::plan::Plan;
use super::registry::{Preparation, Registry, code_hash};
use super::words::split_alias;
use crate::optimizer::{Method, PAPER, Settings, StepSize};
use crate::train::{Checkpoint, Recipe};
use crate::{Error, Result};

/// The setting that gives one learned optimizer a checkpoint of its own.
pub const CHECKPOINT: &str = "checkpoint";

/// The word for every optimizer that finds its own step size, each with its defaults.
pub const ALL_UNTUNED: &str = "untuned";
/// What follows an optimizer's name to run it with its defaults.
const UNTUNED: &str = ":untuned";

/// An optimizer as a plan enters it.
#[derive(Clone)]
pub struct Contender {
    /// The name of its row.
    pub name: String,
    pub method: Method,
    pub preparation: Preparation,
    /// The hash of its code.
    pub code: String,
    /// Whether it was asked for by name, and not only by `all`.
    pub by_name: bool,
    /// The hyperparameters that are not to be tuned.
    pub fixed: Settings,
    /// Whether the others are tuned, or stay at their defaults.
    pub is_tuned: bool,
    /// How to train it, if it is trained.
    pub recipe: Recipe,
    /// The file to take its weights from, and the hash of that file.
    pub checkpoint: Option<(PathBuf, String)>,
    /// The word that names its method.
    target: String,
}

/// Every optimizer that a plan names, in order.
pub fn of(plan: &Plan, registry: &Registry) -> Result<Vec<Contender>> {
    let mut roster = names(plan, registry)?;
    let mut assigned = Vec::new();
    for assignment in &plan.set {
        let (optimizer, name, value) = split_assignment(assignment)?;
        if assigned.contains(&(optimizer, name)) {
            return Err(Error::input(format!("`{optimizer}.{name}` is set twice")));
        }
        assigned.push((optimizer, name));
        let Some(contender) = roster.iter_mut().find(|contender| contender.name == optimizer)
        else {
            registry.method(optimizer)?;
            return Err(Error::input(format!(
                "`{assignment}` sets an optimizer that is not among those to run"
            )));
        };
        contender.set(name, value)?;
    }
    for Contender { name, method, fixed, is_tuned, .. } in &roster {
        method.validate(fixed)?;
        if !is_tuned && method.has_lr() && fixed.get(Settings::LR).is_none() {
            return Err(Error::input(format!(
                "`{name}` has no default step size; give it one with --set {name}.lr=X"
            )));
        }
    }
    plan.checkpoint.iter().try_for_each(|path| hand_out(path, &mut roster))?;
    Ok(roster)
}

/// The optimizers that a plan names, before any `set` or `checkpoint`.
pub fn names(plan: &Plan, registry: &Registry) -> Result<Vec<Contender>> {
    let mut roster: Vec<Contender> = Vec::new();
    for word in &plan.optimizers {
        let every = registry.methods().iter().map(|method| &method.name).chain(plan.learned.keys());
        let automatic = registry.methods().iter().filter(|method| {
            method.step_size == StepSize::Automatic
                && matches!(registry.preparation(method), Preparation::Tuned)
        });
        let words: Vec<String> = match word.as_str() {
            "all" => every.cloned().collect(),
            "paper" => PAPER.map(String::from).into(),
            ALL_UNTUNED => automatic.map(|method| format!("{}{UNTUNED}", method.name)).collect(),
            _ => vec![word.clone()],
        };
        for each in words {
            let new = Contender {
                by_name: word != "all" && word != ALL_UNTUNED,
                ..Contender::new(&each, plan, registry)?
            };
            match roster.iter_mut().find(|old| old.name == new.name) {
                None => roster.push(new),
                Some(old) if old.target == new.target => old.by_name |= new.by_name,
                Some(_) => {
                    return Err(Error::input(format!(
                        "two optimizers are named `{}`; enter one as OTHER-NAME={}",
                        new.name, new.target
                    )));
                }
            }
        }
    }
    Ok(roster)
}

/// The registry's optimizer that `rmo train` and the recipes of a plan train.
pub fn trainable(registry: &Registry) -> Result<&Method> {
    let mut methods = registry.methods().iter();
    let found = methods.find(|method| matches!(registry.preparation(method), Preparation::Trained));
    found.ok_or_else(|| Error::input("this program has no optimizer that can be trained"))
}

impl Contender {
    fn new(word: &str, plan: &Plan, registry: &Registry) -> Result<Self> {
        let (alias, target) = split_alias(word);
        let base = target.strip_suffix(UNTUNED).unwrap_or(target);
        let recipe = plan.learned.get(base);
        let method = match recipe {
            Some(_) => trainable(registry)?.clone(),
            None => registry.load_method(base)?,
        };
        let own = format!(
            "{}{}",
            if recipe.is_some() { base } else { &method.name },
            &target[base.len()..]
        );
        let (name, preparation) = (alias.unwrap_or(&own), registry.preparation(&method));
        if base != target && !matches!(preparation, Preparation::Tuned) {
            return Err(Error::input(format!("`{word}`: a learned optimizer is never tuned")));
        }
        if name.is_empty() || name.contains(['/', '=']) || name.contains(char::is_control) {
            return Err(Error::input(format!(
                "`{word}`: an optimizer's name is some text without / or ="
            )));
        }
        // A row is the method that it names.
        if name != target
            && (["all", "paper", ALL_UNTUNED].contains(&name) || registry.method(name).is_ok())
        {
            return Err(Error::input(format!(
                "`{word}`: the name `{name}` is taken; enter it as OTHER-NAME={target}"
            )));
        }
        Ok(Self {
            name: name.into(),
            preparation,
            is_tuned: base == target && plan.lr.is_none(),
            code: code_hash(&method.fingerprint),
            fixed: plan.fixed_for_all(&method),
            method,
            by_name: true,
            recipe: recipe.cloned().unwrap_or_default(),
            checkpoint: None,
            target: target.into(),
        })
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        match self.preparation {
            Preparation::Trained | Preparation::Pretrained(_) if name == CHECKPOINT => {
                self.take_checkpoint(Path::new(value))
            }
            _ => self.method.set(&mut self.fixed, name, value),
        }
    }

    /// Takes its weights from a file, if that is of its kind.
    fn take_checkpoint(&mut self, path: &Path) -> Result<()> {
        match self.preparation {
            Preparation::Pretrained(load) => drop(load(Some(path))?),
            _ => drop(Checkpoint::read(path)?),
        }
        let bytes = std::fs::read(path).map_err(|cause| Error::in_file(path, cause))?;
        self.checkpoint = Some((path.into(), digest(&bytes)));
        Ok(())
    }
}

/// Gives the plan's checkpoint to each learned optimizer that runs under its own name and can read it.
fn hand_out(path: &Path, roster: &mut [Contender]) -> Result<()> {
    let takers = roster.iter_mut().filter(|contender| {
        !matches!(contender.preparation, Preparation::Tuned)
            && contender.name == contender.method.name
            && contender.checkpoint.is_none()
    });
    let outcomes: Vec<Result<()>> =
        takers.map(|contender| contender.take_checkpoint(path)).collect();
    let none = || Err(Error::input("a checkpoint is given, but no optimizer to run takes one"));
    outcomes.into_iter().min_by_key(Result::is_err).unwrap_or_else(none)
}

/// The three parts of `OPTIMIZER.NAME=VALUE`.
pub fn split_assignment(assignment: &str) -> Result<(&str, &str, &str)> {
    let parts = assignment.split_once('=').and_then(|(key, value)| {
        key.rsplit_once('.').map(|(optimizer, name)| (optimizer, name, value))
    });
    parts.ok_or_else(|| {
        Error::input(format!("`{assignment}` is not of the form OPTIMIZER.NAME=VALUE"))
    })
}
