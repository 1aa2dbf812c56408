//! A family of problems in TOML, for the training of the pretrained optimizer.

use std::path::{Path, PathBuf};

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::archive::key;
use super::cases::Data;
use super::monitor::{Monitor, Phase};
use super::registry::{Registry, code_hash};
use crate::data::{Source, is_synthetic};
use crate::linalg::{Rng, rng};
use crate::optimizer::pretrained::Weights;
use crate::task::Options;
use crate::train::family::{FamilyCheckpoint, Member, Span};
use crate::{Error, Result, reference};

const VERSION: u32 = 1;
const STANDARD: &str = include_str!("families/standard.toml");
/// The most generations, and the most problems of one entry.
const MAX_COUNT: usize = 1_000_000;
/// Unless the file marks those that are held out, one problem in this many is.
const HELD_OUT_EVERY: usize = 5;

/// Problems to train on, and how.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Family {
    version: u32,
    /// `built-in`, `scratch` or the path of a checkpoint.
    start: String,
    /// Whether to train the control, whose outputs are constant.
    pub control: bool,
    pub generations: usize,
    pub seed: u64,
    #[serde(rename = "member")]
    entries: Vec<MemberEntry>,
    /// `standard`, or the file.
    #[serde(skip)]
    pub name: String,
}

impl Default for Family {
    fn default() -> Self {
        let (start, name) = ("built-in".into(), String::new());
        Self {
            version: VERSION,
            start,
            control: false,
            generations: 300,
            seed: 0,
            entries: Vec::new(),
            name,
        }
    }
}

/// One `[[member]]`: a task on some data.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct MemberEntry {
    task: String,
    data: Data,
    /// How many problems are drawn from synthetic data.
    count: Option<usize>,
    #[serde(default)]
    options: Options,
    steps: Option<Span>,
    batch_sizes: Option<Span>,
    #[serde(default)]
    held_out: bool,
}

/// The problems of a family.
pub struct Members {
    pub training: Vec<Member>,
    pub held_out: Vec<Member>,
    /// The hash of the family, its data and its code.
    pub key: String,
}

impl Family {
    /// The family `standard`, or that of a file.
    pub fn read(name: &str) -> Result<Self> {
        let path = Path::new(name);
        let text = match name {
            "standard" => STANDARD.into(),
            _ => std::fs::read_to_string(path).map_err(|cause| Error::in_file(path, cause))?,
        };
        let family: Self = toml::from_str(&text)
            .map_err(|cause| Error::in_file(path, cause.to_string().trim_end()))?;
        family.validate().map_err(|cause| Error::in_file(path, cause))?;
        Ok(Self { name: name.into(), ..family })
    }

    fn validate(&self) -> Result<(), String> {
        if self.version != VERSION {
            return Err(format!("version {} is not known; this rmo reads {VERSION}", self.version));
        }
        if !(1..=MAX_COUNT).contains(&self.generations) || self.entries.is_empty() {
            return Err(format!("it needs a [[member]], and from 1 to {MAX_COUNT} generations"));
        }
        for (entry, number) in self.entries.iter().zip(1..) {
            let spans = [entry.steps, entry.batch_sizes];
            if !spans.iter().flatten().all(|span| span.is_valid() && span.0 >= 1.0) {
                return Err(format!(
                    "member {number}: `steps` and `batch-sizes` are [least, most], from 1 up"
                ));
            }
            if entry.count.is_some_and(|count| {
                !(1..=MAX_COUNT).contains(&count) || !is_synthetic(&entry.data.0.data)
            }) {
                return Err(format!(
                    "member {number}: `count` is for synthetic data, from 1 to {MAX_COUNT}"
                ));
            }
        }
        Ok(())
    }

    /// The files that training reads.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let sources = self.entries.iter().map(|entry| &entry.data.0);
        let data =
            sources.flat_map(|source| [Some(source.data.clone().into()), source.test_data.clone()]);
        data.flatten().chain([&self.name, &self.start].map(PathBuf::from)).collect()
    }

    pub fn is_from_scratch(&self) -> bool {
        self.start == "scratch"
    }

    /// The weights that training starts from.
    pub fn start(&self) -> Result<Weights> {
        Ok(match self.start.as_str() {
            "scratch" if self.control => Weights::constant(),
            "scratch" => Weights::untrained(&mut rng(self.seed, "family weights")),
            "built-in" => (*Weights::built_in()).clone(),
            path => FamilyCheckpoint::read(Path::new(path))?.weights().clone(),
        })
    }

    /// Sets every problem up, and finds its optimum.
    pub fn members(&self, registry: &Registry, monitor: &Monitor) -> Result<Members> {
        let mut registry = registry.clone();
        self.entries.iter().try_for_each(|entry| registry.load_task(&entry.task))?;
        let draws = self.entries.iter().zip(1..).flat_map(|(entry, number)| {
            (0..entry.count.unwrap_or(1)).map(move |draw| (entry, number, draw))
        });
        let draws = Vec::from_iter(draws);
        let progress = monitor.begin(Phase::Reference, &self.name, draws.len());
        let set_up = |&(entry, number, draw): &(&MemberEntry, usize, usize)| {
            let rng = &mut rng(self.seed, &format!("member {number} {draw}"));
            let named = |cause| Error::input(format!("{}: member {number}: {cause}", self.name));
            let member = entry.member(&registry, rng).map_err(named)?;
            progress.advance().map(|()| member)
        };
        let all: Vec<(Member, String)> = draws.par_iter().map(set_up).collect::<Result<_>>()?;
        let hashes = Vec::from_iter(all.iter().map(|(_, hash)| hash));
        let key = key(&json!([self, self.start()?.values(), hashes]));
        let (is_marked, count) = (self.entries.iter().any(|entry| entry.held_out), all.len());
        let mut members = Members { training: Vec::new(), held_out: Vec::new(), key };
        for (index, ((member, _), (entry, ..))) in all.into_iter().zip(&draws).enumerate() {
            let by_turn = count > 1 && (count - 1 - index) % HELD_OUT_EVERY == 0;
            let is_held_out = if is_marked { entry.held_out } else { by_turn };
            // A start that is optimal already has nothing to teach.
            if member.reference.initial_gap > member.reference.floor() {
                if is_held_out { &mut members.held_out } else { &mut members.training }
                    .push(member);
            }
        }
        match members.training.is_empty() {
            true => Err(Error::input(format!("{}: no member is left to train on", self.name))),
            false => Ok(members),
        }
    }
}

impl MemberEntry {
    /// One problem, and the hash of its data and code.
    fn member(&self, registry: &Registry, rng: &mut Rng) -> Result<(Member, String)> {
        /// The work that the search for a problem's optimum may take.
        const REFERENCE_EPOCHS: f64 = 2000.0;
        let kind = registry.task(&self.task)?;
        let source = Source { data: drawn(&self.data.0.data, rng)?, ..self.data.0.clone() };
        let dataset = registry.load_data(kind, &source)?.dataset;
        if let Some((name, _)) = self.options.iter().find(|(name, _)| kind.option(name).is_none()) {
            return Err(Error::input(format!("`{name}` is not an option of {}", kind.name)));
        }
        let options = kind.variants(&self.options)?.choose(rng).cloned().unwrap_or_default();
        let practice = kind.build(&dataset, &options)?.practice;
        let tasks = Vec::from_iter(practice.choose(rng).cloned());
        let member = Member {
            group: format!(
                "{} on {}",
                kind.name,
                if is_synthetic(&dataset.name) { "synthetic data" } else { &dataset.name }
            ),
            reference: reference::find_within(&tasks, REFERENCE_EPOCHS, &|_| ())?.optima[0],
            task: tasks[0].clone(),
            steps: self.steps.unwrap_or(Span(20.0, 400.0)),
            batch_sizes: self.batch_sizes.unwrap_or(Span(8.0, 128.0)),
        };
        Ok((member, dataset.hash() + &code_hash(&kind.fingerprint)))
    }
}

/// The name of synthetic data with a value drawn for each `LEAST..MOST`, and a seed if it has none.
/// A value is whole if both ends are written without a point.
fn drawn(name: &str, rng: &mut Rng) -> Result<String> {
    if !is_synthetic(name) {
        return Ok(name.into());
    }
    let pairs = name.split_once(':').map_or("", |(_, pairs)| pairs).split(',').map(str::trim);
    let mut words = Vec::new();
    for pair in pairs.filter(|pair| !pair.is_empty()) {
        let Some((key, (least, most))) =
            pair.split_once('=').and_then(|(k, v)| Some((k, v.split_once("..")?)))
        else {
            words.push(pair.to_owned());
            continue;
        };
        let span = least
            .parse()
            .ok()
            .zip(most.parse().ok())
            .map(|(a, b)| Span(a, b))
            .filter(|s| s.is_valid());
        let value = span
            .ok_or_else(|| Error::input(format!("`{pair}` must go from a positive number up")))?
            .draw(rng);
        let is_whole = !least.contains('.') && !most.contains('.');
        words.push(format!("{key}={}", if is_whole { value.round() } else { value }));
    }
    if !words.iter().any(|word| word.starts_with("seed=")) {
        words.push(format!("seed={}", rng.random::<u32>()));
    }
    Ok(format!("synthetic:{}", words.join(",")))
}
