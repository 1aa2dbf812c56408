//! What a user asks for. A sweep file is a plan in TOML, and `rmo bench` makes one from its flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::de::{DeTable, DeValue};

use super::cases::{self, CaseSpec, Data, ReferenceChoice};
use super::suite::Suite;
use super::words::{python_object, split_alias};
use crate::optimizer::{Budget, Draw, Method, Schedule, Settings, StepSize};
use crate::run::Objective;
use crate::task::Options;
use crate::train::Recipe;
use crate::tune::Effort;
use crate::{Error, Result, data, tune};

const VERSION: u32 = 1;
/// The most seeds, repeats, trials or steps of a recipe: far more than any comparison needs.
pub const MAX_COUNT: usize = 100_000;
/// The most epochs, steps or seconds. One run of so many takes hours even on the smallest task.
const MAX_AMOUNT: f64 = 1e9;
/// The task options that many tasks share, which a file may also give outside `[options]`.
const SHARED_OPTIONS: [&str; 3] = ["geometry", "retraction", "precision"];

/// Tasks × data sets × options × batch sizes × ranks × budgets, and any further cases, each with
/// every optimizer and seed. An empty list means the task's default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Plan {
    /// The version of this format.
    pub version: u32,
    /// Names of tasks, or `all`.
    pub tasks: Vec<String>,
    /// The data sets.
    pub data: Vec<Data>,
    /// Names of optimizers, `paper`, `untuned` or `all`. `NAME=OPTIMIZER` enters one under another
    /// name, and `OPTIMIZER:untuned` with its defaults.
    pub optimizers: Vec<String>,
    /// Batch sizes.
    pub batch_sizes: Vec<usize>,
    /// Ranks, for the tasks that have one.
    pub ranks: Vec<usize>,
    /// Budgets in epochs.
    pub epochs: Vec<f64>,
    /// Budgets in steps.
    pub steps: Vec<u64>,
    /// Budgets in seconds.
    pub seconds: Vec<f64>,
    /// A built-in suite or a suite file, whose cases are added to `cases`.
    pub suite: Option<String>,
    /// Single cases, beside those of the grid.
    pub cases: Vec<CaseSpec>,
    /// Tune and train on these cases alone, and run what that gives unchanged.
    #[serde(deserialize_with = "cases::names_or_cases")]
    pub tune_on: Vec<CaseSpec>,
    /// The number of seeds.
    pub seeds: usize,
    /// The first seed.
    pub seed: u64,
    /// How many times each run is timed, at least. The fastest counts.
    pub repeats: usize,
    /// The tuning trials of each optimizer.
    pub trials: usize,
    /// The epochs that each optimizer may spend on tuning or training, in place of `trials`.
    pub effort: Option<f64>,
    /// What tuning and training minimise.
    pub tune_for: Objective,
    /// How batches are drawn.
    pub sampling: Draw,
    /// What gaps are measured from.
    pub reference: ReferenceChoice,
    /// The gap that `time_to_target_s` waits for.
    pub target: Option<f64>,
    /// One step size for all, which skips tuning.
    pub lr: Option<f64>,
    /// One schedule for all.
    pub schedule: Option<Schedule>,
    /// Fixed hyperparameters, as `OPTIMIZER.NAME=VALUE`.
    pub set: Vec<String>,
    /// A file from `rmo train`, for the learned optimizer that it fits.
    pub checkpoint: Option<PathBuf>,
    /// An output folder whose hyperparameters and trained optimizers are used as they are.
    pub baseline: Option<PathBuf>,
    /// Tune and train on the training split, and then optimize on the test split.
    pub optimize_on_test: bool,
    /// Write `solutions.h5`.
    pub save_solutions: bool,
    /// Write `diagnostics.csv`.
    pub diagnostics: bool,
    /// Write `sensitivity.csv`.
    pub sensitivity: bool,
    /// Options for the tasks. A list makes a case of each value.
    pub options: Options,
    /// Learned optimizers by name, each with its own recipe.
    pub learned: BTreeMap<String, Recipe>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            version: VERSION,
            tasks: Vec::new(),
            data: Vec::new(),
            optimizers: vec!["all".into()],
            batch_sizes: Vec::new(),
            ranks: Vec::new(),
            epochs: Vec::new(),
            steps: Vec::new(),
            seconds: Vec::new(),
            suite: None,
            cases: Vec::new(),
            tune_on: Vec::new(),
            seeds: 5,
            seed: 0,
            repeats: 1,
            trials: tune::DEFAULT_TRIALS,
            effort: None,
            tune_for: Objective::Gap,
            sampling: Draw::Reshuffle,
            reference: ReferenceChoice::Auto,
            target: None,
            lr: None,
            schedule: None,
            set: Vec::new(),
            checkpoint: None,
            baseline: None,
            optimize_on_test: false,
            save_solutions: false,
            diagnostics: false,
            sensitivity: false,
            options: Options::default(),
            learned: BTreeMap::new(),
        }
    }
}

impl Plan {
    /// Reads a sweep file. Paths in it are relative to the working folder, as flags are.
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(|cause| Error::in_file(path, cause))?;
        Self::parse(&text).map_err(|cause| Error::in_file(path, cause))
    }

    /// Reads the text of a sweep file.
    pub fn parse(text: &str) -> Result<Self> {
        let located = |mut cause: toml::de::Error| {
            cause.set_input(Some(text));
            Error::input(cause.to_string().trim_end())
        };
        let mut table = DeTable::parse(text).map_err(located)?;
        let shared: DeTable =
            SHARED_OPTIONS.iter().filter_map(|&name| table.get_mut().remove_entry(name)).collect();
        let shared = toml::Spanned::new(table.span(), DeValue::Table(shared));
        let shared =
            Options::deserialize(toml::de::ValueDeserializer::from(shared)).map_err(located)?;
        let mut plan = Self::deserialize(toml::de::Deserializer::from(table)).map_err(located)?;
        if let Some((name, _)) = shared.iter().find(|(name, _)| plan.options.get(name).is_some()) {
            return Err(Error::input(format!("`{name}` is given twice")));
        }
        plan.options = plan.options.overridden_by(&shared);
        if plan.version != VERSION {
            let version = plan.version;
            return Err(Error::input(format!(
                "version {version} is not known; this rmo reads {VERSION}"
            )));
        }
        Ok(plan)
    }

    /// The seeds of the reported runs.
    pub fn seed_range(&self) -> std::ops::Range<u64> {
        self.seed..self.seed + self.seeds as u64
    }

    pub(super) fn budgets(&self) -> Vec<Budget> {
        cases::budgets(&self.epochs, &self.steps, &self.seconds)
    }

    /// What each optimizer's tuning may spend.
    pub(super) fn tuning_effort(&self) -> Effort {
        self.effort.map_or(Effort::Trials(self.trials), Effort::Epochs)
    }

    /// All that decides a preparation, apart from its case and its optimizer.
    pub(super) fn protocol(&self) -> serde_json::Value {
        let target = self.target.filter(|_| self.tune_for == Objective::Target);
        serde_json::json!([self.seed, self.tuning_effort(), self.tune_for, target, self.lr])
    }

    /// The step size and the schedule that are fixed for all optimizers, where a method has them.
    pub(super) fn fixed_for_all(&self, method: &Method) -> Settings {
        let mut fixed = Settings::default();
        fixed.schedule = self.schedule.filter(|_| method.step_size == StepSize::Scheduled);
        self.lr
            .filter(|_| method.has_lr())
            .into_iter()
            .fold(fixed, |fixed, lr| fixed.with(Settings::LR, lr))
    }

    /// Every word that names a task.
    pub(crate) fn task_words(&self) -> impl Iterator<Item = &String> {
        self.tasks
            .iter()
            .chain(self.cases.iter().chain(&self.tune_on).filter_map(|case| case.task.as_ref()))
    }

    /// Puts the cases of suites in place of their names, and gives the label of `suite`.
    pub(super) fn inline_suites(&mut self) -> Result<Option<String>> {
        for case in std::mem::take(&mut self.tune_on) {
            let word = case.data.as_ref().map(|data| data.0.data.as_str());
            match word.filter(|&word| Suite::is_named_by(word) && case == CaseSpec::on(word)) {
                Some(word) => self.tune_on.extend(Suite::load(word)?.cases),
                None => self.tune_on.push(case),
            }
        }
        let Some(suite) = self.suite.take().map(|word| Suite::load(&word)).transpose()? else {
            return Ok(None);
        };
        let label = suite.label();
        // A suite's leaderboard has a division for optimizers that nobody tuned.
        if self.optimizers.iter().any(|word| word == "all") {
            self.optimizers.push("untuned".into());
        }
        self.cases.splice(..0, suite.cases);
        Ok(Some(label))
    }

    /// Checks everything that depends on neither the data nor the optimizers.
    pub(super) fn validate(&self) -> Result<()> {
        let counts = [("seeds", self.seeds), ("repeats", self.repeats), ("trials", self.trials)];
        if let Some((name, _)) = counts.iter().find(|(_, count)| !(1..=MAX_COUNT).contains(count)) {
            return Err(Error::input(format!("`{name}` must be from 1 to {MAX_COUNT}")));
        }
        for (name, value) in [("lr", self.lr), ("target", self.target), ("effort", self.effort)] {
            if value.is_some_and(|value| !(value > 0.0 && value.is_finite())) {
                return Err(Error::input(format!("`{name}` must be a positive number")));
            }
        }
        let budgets = self
            .cases
            .iter()
            .chain(&self.tune_on)
            .flat_map(CaseSpec::budgets)
            .chain(self.budgets());
        let amounts = budgets.map(|budget| match budget {
            Budget::Epochs(epochs) => ("epochs", epochs),
            Budget::Steps(steps) => ("steps", steps as f64),
            Budget::Seconds(seconds) => ("seconds", seconds),
        });
        let mut amounts = amounts.chain(self.effort.map(|epochs| ("effort", epochs)));
        if let Some((name, _)) = amounts.find(|(_, amount)| *amount > MAX_AMOUNT) {
            return Err(Error::input(format!("`{name}` must be at most {MAX_AMOUNT:e}")));
        }
        let mut recipes = self.learned.values().flat_map(|recipe| {
            [
                ("inner-steps", recipe.inner_steps),
                ("outer-steps", recipe.outer_steps),
                ("neumann", recipe.neumann),
                ("refresh", recipe.refresh),
            ]
        });
        if let Some((name, _)) = recipes.find(|(_, count)| *count > Some(MAX_COUNT)) {
            return Err(Error::input(format!("`{name}` must be at most {MAX_COUNT}")));
        }
        let needs_gaps =
            self.target.is_some() || self.tune_for == Objective::Target || self.sensitivity;
        let has_grid = !(self.data.iter().all(|data| data.0 == data::Source::default())
            && self.budgets().is_empty()
            && self.batch_sizes.is_empty()
            && self.ranks.is_empty());
        let faults = [
            // Tuning, training and the instances of a task take their seeds from the higher bits.
            (self.seed >= 1 << 39, "`seed` must be below 2^39"),
            (
                (self.tasks.is_empty() && self.cases.is_empty()) || self.optimizers.is_empty(),
                "name at least one task and one optimizer; `rmo list` shows them",
            ),
            (self.cases.iter().any(|case| case.task.is_none()), "each of `cases` needs a `task`"),
            (
                self.tasks.is_empty() && has_grid,
                "a suite or a list of cases has its own data, budgets, batch sizes and ranks",
            ),
            (
                self.reference == ReferenceChoice::None && needs_gaps,
                "a target and `sensitivity` are about gaps, and without a reference there are none",
            ),
            (
                self.lr.is_some() && !self.tune_on.is_empty(),
                "`lr` skips tuning, so there is nothing for `tune-on` to do",
            ),
        ];
        faults
            .iter()
            .find(|(holds, _)| *holds)
            .map_or(Ok(()), |(_, fault)| Err(Error::input(fault)))
    }

    /// Calls `visit` with every text that may be a path, and takes any replacement that it gives.
    fn visit_paths(&mut self, visit: &mut dyn FnMut(&Path) -> Option<PathBuf>) {
        let mut text = |text: &mut String| {
            if let Some(path) = visit(Path::new(text)) {
                *text = path.to_string_lossy().into();
            }
        };
        let (mut words, mut paths) =
            (Vec::from_iter(&mut self.tasks), vec![&mut self.checkpoint, &mut self.baseline]);
        let mut sources = Vec::from_iter(&mut self.data);
        for case in self.cases.iter_mut().chain(&mut self.tune_on) {
            words.extend(&mut case.task);
            sources.extend(&mut case.data);
        }
        for Data(source) in sources {
            if data::NAMED.iter().all(|named| named.name != source.data) && !source.data.is_empty()
            {
                text(&mut source.data);
            }
            let arrays = [&mut source.x, &mut source.y, &mut source.test_x, &mut source.test_y];
            arrays.into_iter().flatten().for_each(&mut text);
            paths.push(&mut source.test_data);
        }
        for word in words.into_iter().chain(&mut self.optimizers) {
            let (alias, target) = split_alias(word);
            if let Some((file, _)) = python_object(target.trim_end_matches(":untuned")) {
                let object = &target[file.len() + 1..];
                let mut file = file.to_owned();
                text(&mut file);
                *word = format!(
                    "{}{file}:{object}",
                    alias.map(|alias| format!("{alias}=")).unwrap_or_default()
                );
            }
        }
        for assignment in &mut self.set {
            if let Some((optimizer, file)) = assignment.split_once(".checkpoint=") {
                let mut file = file.to_owned();
                text(&mut file);
                *assignment = format!("{optimizer}.checkpoint={file}");
            }
        }
        for path in paths.into_iter().flatten() {
            *path = visit(path).unwrap_or_else(|| path.clone());
        }
    }

    /// The existing files and folders that the plan reads.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = Vec::new();
        self.clone().visit_paths(&mut |path| {
            inputs.extend(path.exists().then(|| path.to_owned()));
            // An HDF5 file may keep its arrays in others.
            inputs.extend(data::input_files(&data::Source::named(&path.to_string_lossy())));
            None
        });
        inputs
    }

    /// The plan with its relative paths read from `base`, wherever that finds them.
    pub(crate) fn relative_to(mut self, base: &Path) -> Self {
        self.visit_paths(&mut |path| {
            let moved = base.join(path);
            (moved.exists() && !crate::files::is_same_file(&moved, path)).then_some(moved)
        });
        self
    }
}
