//! The rows of an output folder. A field is a column, and `None` is an empty cell.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Figures particular to a task, such as `map` or `rmse`. Each has a column of its own.
pub type Metrics = BTreeMap<String, f64>;

/// One comparison: every row with the same case competes with the others.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Case {
    /// The task's name.
    pub task: String,
    /// The embedded name or the file's stem.
    pub dataset: String,
    /// The budget in words: `10 epochs`, `500 steps` or `2 seconds`.
    pub budget: String,
    /// Samples in a batch, for a task that has batches.
    pub batch_size: Option<usize>,
    /// Columns of the point, for a task that has a rank.
    pub rank: Option<usize>,
    /// Any options that change the task, such as `clusters=8`.
    pub variant: String,
}

impl Case {
    /// The words that tell this case from the others of its task.
    pub(crate) fn distinctions<'a>(
        &self,
        all: impl Iterator<Item = &'a Self> + Clone,
    ) -> Vec<String> {
        let details: [fn(&Self) -> String; 5] = [
            |case| case.dataset.clone(),
            |case| case.variant.clone(),
            |case| case.budget.clone(),
            |case| format!("batch={}", case.batch_size.unwrap_or(0)),
            |case| format!("rank={}", case.rank.unwrap_or(0)),
        ];
        let twins = all.filter(|other| other.task == self.task);
        let telling =
            details.iter().filter(|detail| twins.clone().any(|twin| detail(twin) != detail(self)));
        telling.map(|detail| detail(self)).collect()
    }
}

/// How a run ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It spent its budget or converged.
    #[default]
    Ok,
    /// Its loss or its point stopped being finite, or the loss blew up.
    Diverged,
    /// It stopped with an error.
    Failed,
    /// The optimizer does not apply, or the budget is too small for one step.
    Skipped,
}

/// What an optimizer was given before its runs. The leaderboard lists each division apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Division {
    /// Nothing was fitted to the case.
    Untuned,
    /// Its settings were tuned on the case.
    Tuned,
    /// It was trained on the case.
    Trained,
}

/// A row of `runs.csv`: one seed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunRow {
    /// The comparison.
    pub case: Case,
    /// The optimizer's name.
    pub optimizer: String,
    /// The seed of the start and of the batch order.
    pub seed: u64,
    /// How the run ended.
    pub status: Status,
    /// Why the status is not `ok`.
    pub reason: String,
    /// Parameter updates.
    pub steps: Option<u64>,
    /// Gradient work.
    pub epochs: Option<f64>,
    /// The final loss on the training split.
    pub train_loss: Option<f64>,
    /// The final loss on the test split.
    pub test_loss: Option<f64>,
    /// The training loss less the reference loss.
    pub gap: Option<f64>,
    /// A fraction, on the test split.
    pub accuracy: Option<f64>,
    /// How far the last iterate is from the manifold.
    pub infeasibility: Option<f64>,
    /// Seconds of optimizer work; the fastest if the run was repeated.
    pub wall_s: Option<f64>,
    /// Seconds of the calibration workload, measured just before the run.
    pub calibration_s: Option<f64>,
    /// Seconds until the gap first met the target, if it did.
    pub time_to_target_s: Option<f64>,
    /// The run's own peak heap.
    pub peak_bytes: Option<u64>,
    /// The machine that ran it.
    pub host: String,
    /// That machine's processor.
    pub cpu: String,
    /// The Riemannian norm of the full gradient, found off the clock.
    #[serde(default)]
    pub gradient_norm: Option<f64>,
    /// Gradient work until the gap first met the target, if it did.
    #[serde(default)]
    pub epochs_to_target: Option<f64>,
    /// Why the run ended, such as `budget`, `converged` or `line-search-failed`.
    #[serde(default)]
    pub stop: String,
    /// The part of `wall_s` spent in the oracle, for an optimizer written in Python.
    #[serde(default)]
    pub oracle_s: Option<f64>,
    /// How many identical runs were timed together to find `wall_s`. A brief run takes several.
    #[serde(default)]
    pub timed_runs: Option<u64>,
    /// The task's other figures.
    pub metrics: Metrics,
}

/// A row of `summary.csv`: medians over the seeds, in which a diverged seed ranks last.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SummaryRow {
    /// The comparison.
    pub case: Case,
    /// The optimizer's name.
    pub optimizer: String,
    /// `ok` if every seed is, or else the status of the seeds that are not.
    pub status: Status,
    /// Why the status is not `ok`.
    pub reason: String,
    /// Seeds run.
    pub seeds: usize,
    /// Seeds that diverged.
    pub diverged: usize,
    /// The settings used, as `name=value` separated by spaces.
    pub hyperparameters: String,
    /// Parameter updates.
    pub steps: Option<f64>,
    /// Gradient work.
    pub epochs: Option<f64>,
    /// The final loss on the training split.
    pub train_loss: Option<f64>,
    /// The best seed's.
    pub train_loss_min: Option<f64>,
    /// The worst seed's, among those that finished.
    pub train_loss_max: Option<f64>,
    /// The final loss on the test split.
    pub test_loss: Option<f64>,
    /// The optimum that gaps are measured from.
    pub reference_loss: Option<f64>,
    /// `exact`, `best-found`, `given` or `none`. Under `none` every gap is empty.
    pub reference_kind: String,
    /// The training loss less the reference loss.
    pub gap: Option<f64>,
    /// Gaps of smaller magnitude than this are rounding error, and tie.
    pub gap_floor: Option<f64>,
    /// The gap that `time_to_target_s` waits for.
    pub target_gap: Option<f64>,
    /// A fraction, on the test split.
    pub accuracy: Option<f64>,
    /// Seconds of optimizer work.
    pub wall_s: Option<f64>,
    /// The fastest seed's.
    pub wall_s_min: Option<f64>,
    /// The slowest seed's.
    pub wall_s_max: Option<f64>,
    /// `wall_s` over `steps`, in µs.
    pub step_us: Option<f64>,
    /// Seconds until the gap met the target, if the median seed's did.
    pub time_to_target_s: Option<f64>,
    /// The run's own peak heap.
    pub peak_bytes: Option<u64>,
    /// Seconds that the tuning trials took, added up.
    pub tuning_s: Option<f64>,
    /// Whether the tuning came from the cache.
    pub tuning_cached: bool,
    /// Seconds that meta-training took.
    pub training_s: Option<f64>,
    /// Gradient work of meta-training.
    pub training_epochs: Option<f64>,
    /// The peak heap of meta-training.
    pub training_peak_bytes: Option<u64>,
    /// Whether the trained optimizer came from the cache or a checkpoint.
    pub training_cached: bool,
    /// Whether the verdict calls this row best. Writing `summary.csv` sets it.
    #[serde(default)]
    pub best: bool,
    /// Gradient work of the tuning trials, added up.
    #[serde(default)]
    pub tuning_epochs: Option<f64>,
    /// Gradient work until the gap met the target, if the median seed's did.
    #[serde(default)]
    pub epochs_to_target: Option<f64>,
    /// The Riemannian norm of the full gradient, found off the clock.
    #[serde(default)]
    pub gradient_norm: Option<f64>,
    /// What the settings were chosen for: `gap`, `target`, or empty if nothing was chosen.
    #[serde(default)]
    pub tuned_for: String,
    /// How the row was prepared; empty for a task's classical or direct method.
    #[serde(default)]
    pub division: Option<Division>,
    /// The kind of method, such as `sgd`, `variance-reduced`, `adaptive`, `full-gradient` or
    /// `learned`.
    #[serde(default)]
    pub family: String,
    /// What a checkpoint or a frozen setting was trained or tuned on, if not this case.
    #[serde(default)]
    pub prepared_on: String,
    /// `python`, or empty for Rust.
    #[serde(default)]
    pub language: String,
    /// The part of `wall_s` spent in the oracle, for an optimizer written in Python.
    #[serde(default)]
    pub oracle_s: Option<f64>,
    /// Why the runs ended, as in [`RunRow::stop`]. A failure of any seed takes precedence.
    #[serde(default)]
    pub stop: String,
    /// The task's other figures.
    pub metrics: Metrics,
}

/// A row of `curves.csv`: one evaluation point of a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CurveRow {
    /// The comparison.
    pub case: Case,
    /// The optimizer's name.
    pub optimizer: String,
    /// The run's seed.
    pub seed: u64,
    /// Parameter updates so far.
    pub step: u64,
    /// Gradient work so far.
    pub epochs: f64,
    /// Seconds of optimizer work so far.
    pub wall_s: f64,
    /// The loss on the training split.
    pub train_loss: f64,
    /// The loss on the test split.
    pub test_loss: Option<f64>,
    /// The training loss less the reference loss.
    pub gap: Option<f64>,
    /// A fraction, on the test split.
    pub accuracy: Option<f64>,
    /// The Riemannian norm of the full gradient, found off the clock.
    #[serde(default)]
    pub gradient_norm: Option<f64>,
}

/// A row of `tuning.csv`: one trial.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TrialRow {
    /// The comparison.
    pub case: Case,
    /// The optimizer's name.
    pub optimizer: String,
    /// The trial's number, from 0.
    pub trial: usize,
    /// The step size, for an optimizer that has one.
    pub lr: Option<f64>,
    /// All the settings tried, as in [`SummaryRow::hyperparameters`].
    pub hyperparameters: String,
    /// The final training gap; empty if the trial diverged.
    pub score: Option<f64>,
    /// Whether the tuner chose this trial.
    pub chosen: bool,
}

/// A row of `training.csv`: one meta-step of a learned optimizer's training.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainingRow {
    /// The comparison.
    pub case: Case,
    /// The optimizer's name.
    pub optimizer: String,
    /// The meta-step's number, from 0, through all stages.
    pub meta_step: usize,
    /// The stage of training, such as `search` or `implicit`.
    pub stage: String,
    /// The logarithm of the gap; empty if the step was skipped as non-finite.
    pub meta_loss: Option<f64>,
    /// The norm of the meta-gradient, in a stage that has one.
    pub meta_gradient_norm: Option<f64>,
    /// The mean log gap of whole runs on held-out seeds, where this step was validated.
    pub validation: Option<f64>,
    /// Seconds since training began.
    pub wall_s: f64,
    /// Peak heap since training began.
    pub peak_bytes: u64,
}

/// A row of `diagnostics.csv`: one step, set against the full gradient.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DiagnosticRow {
    /// The comparison.
    pub case: Case,
    /// The optimizer's name.
    pub optimizer: String,
    /// The run's seed.
    pub seed: u64,
    /// The step's number, from 1.
    pub step: u64,
    /// The step size.
    pub step_size: f64,
    /// The norm of the search direction.
    pub direction_norm: f64,
    /// The cosine between the search direction and the full gradient.
    pub cosine: Option<f64>,
    /// The projection distance between their column spaces.
    pub subspace_distance: Option<f64>,
}

/// A row of `sensitivity.csv`: one run at one step size, with the other settings as chosen.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SensitivityRow {
    /// The comparison.
    pub case: Case,
    /// The optimizer's name.
    pub optimizer: String,
    /// The step size.
    pub lr: f64,
    /// The run's seed.
    pub seed: u64,
    /// The final training gap; empty if the run diverged.
    pub gap: Option<f64>,
}

/// All the rows of an output folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// `summary.csv`.
    pub summary: Vec<SummaryRow>,
    /// `runs.csv`.
    pub runs: Vec<RunRow>,
    /// `curves.csv`.
    pub curves: Vec<CurveRow>,
    /// `tuning.csv`.
    pub tuning: Vec<TrialRow>,
    /// `training.csv`, present if an optimizer was trained.
    pub training: Vec<TrainingRow>,
    /// `diagnostics.csv`, present with `--diagnostics`.
    pub diagnostics: Vec<DiagnosticRow>,
    /// `sensitivity.csv`, present with `--sensitivity`.
    #[serde(default)]
    pub sensitivity: Vec<SensitivityRow>,
}
