//! Chooses λ, and whether to subtract each row's mean, by validation on the observed entries.
//!
//! No fixed λ serves: an exactly low-rank matrix needs almost none, and noisy features are then
//! predicted worse than by their means. The held-out entries play no part here.

use faer::MatRef;
use rand::RngExt;
use rayon::prelude::*;

use super::columns::Columns;
use crate::data::Entry;
use crate::linalg::{Blocks, Shape, rng};

/// The values to try, in order. The last leaves an exactly low-rank matrix an error of about 4λ.
const LAMBDAS: [f64; 15] =
    [10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6];
/// MᵀM on a column's entries is about the observed share times I. A λ this many times that share
/// shrinks the coefficients to almost nothing, so larger ones need no trial.
const MAX_SHRINKAGE: f64 = 100.0;
/// The share of the observed entries that validate.
const VALIDATION_SHARE: f64 = 0.15;
/// A λ is as good as the best if its error is within this many standard errors of the best's, and
/// it forgoes at most `MAX_GAIN_FORGONE` of the best's gain over predicting the means.
const STANDARD_ERRORS: f64 = 3.0;
const MAX_GAIN_FORGONE: f64 = 0.5;
/// Nor may its error be over this many times the best's. Without noise a few entries make up most
/// of the error, so the standard error is large beside any difference.
const MAX_ERROR_RATIO: f64 = 2.0;
/// The trials end once the error is this many times the best.
const GIVE_UP_RATIO: f64 = 1.02;
/// A fit ends when a sweep lowers the loss by less than this share, or after `MAX_SWEEPS`.
const STALL: f64 = 2e-3;
const MAX_SWEEPS: usize = 12;
/// More columns than give this many entries, and `ENTRIES_PER_UNKNOWN` for each entry of M, would
/// not change the choice.
const ENOUGH_ENTRIES: usize = 100_000;
const ENTRIES_PER_UNKNOWN: usize = 20;

/// How the coefficients are regularised.
#[derive(Clone, Copy)]
pub struct Penalty {
    pub lambda: f64,
    /// Whether each row's mean is subtracted first, so that λ shrinks towards the means.
    pub is_centred: bool,
}

/// How well the best subspace for one λ predicts the validation entries.
struct Trial {
    lambda: f64,
    squared_errors: Vec<f64>,
}

impl Trial {
    fn error(&self) -> f64 {
        self.squared_errors.iter().sum()
    }

    /// The standard error of the difference between this trial's error and another's.
    fn standard_error(&self, other: &Self) -> f64 {
        let mean = (self.error() - other.error()) / self.squared_errors.len() as f64;
        let pairs = self.squared_errors.iter().zip(&other.squared_errors);
        pairs.map(|(a, b)| (a - b - mean).powi(2)).sum::<f64>().sqrt()
    }
}

/// The largest λ that predicts unseen entries about as well as the best one does. A larger λ is
/// safer with outliers, and gives a better conditioned problem.
pub fn choose(observed: &Columns, rank: usize, may_centre: bool) -> Penalty {
    let [fitted, validation] = split(observed, rank);
    let means = fitted.row_means();
    let mut paths = vec![(false, trials(&fitted, &validation, rank))];
    let centred = validation.minus(&means);
    if may_centre {
        paths.push((true, trials(&fitted.minus(&means), &centred, rank)));
    }
    let all = paths.iter().flat_map(|path| path.1.iter().map(move |trial| (path, trial)));
    let Some(((is_centred, trials), best)) = all.min_by(|a, b| a.1.error().total_cmp(&b.1.error()))
    else {
        return Penalty { lambda: LAMBDAS[LAMBDAS.len() - 1], is_centred: false };
    };
    let affordable = MAX_GAIN_FORGONE * (centred.squares() - best.error());
    let affordable = affordable.min((MAX_ERROR_RATIO - 1.0) * best.error());
    let is_as_good = |trial: &&Trial| {
        trial.error() - best.error() <= affordable.min(STANDARD_ERRORS * trial.standard_error(best))
    };
    Penalty {
        lambda: trials.iter().find(is_as_good).unwrap_or(best).lambda,
        is_centred: *is_centred,
    }
}

/// The entries to fit and to validate on, from evenly spaced columns.
fn split(observed: &Columns, rank: usize) -> [Columns; 2] {
    let enough = ENOUGH_ENTRIES.max(ENTRIES_PER_UNKNOWN * observed.height * rank);
    let stride = (observed.count() / enough).max(1) as u32;
    [false, true].map(|validates| {
        let mut rng = rng(0, "validation entries");
        let kept = observed.entries().filter(|entry| entry.column % stride == 0);
        let drawn = kept.filter(move |_| rng.random_bool(VALIDATION_SHARE) == validates);
        let shape = [observed.height, observed.width().div_ceil(stride as usize)];
        Columns::new(shape, drawn.map(|entry| Entry { column: entry.column / stride, ..entry }))
    })
}

/// Tries each λ until the error rises. Each fit starts from the last.
///
/// With M orthonormal the loss is that of X = MW with the penalty λ‖X‖², which is alike for rows and
/// columns. So it is minimised by fitting the columns to a basis, then the rows to the result.
fn trials(fitted: &Columns, validation: &Columns, rank: usize) -> Vec<Trial> {
    let by_row = fitted.transposed();
    let share = fitted.count() as f64 / (fitted.height as f64 * fitted.width() as f64);
    let shape = Shape::matrix(fitted.height, rank.min(fitted.width()));
    let mut basis = orthonormal(&Blocks::gaussian(shape, &mut rng(0, "validation start")));
    let (mut trials, mut best) = (Vec::new(), f64::INFINITY);
    for lambda in LAMBDAS.into_iter().filter(|&lambda| lambda <= MAX_SHRINKAGE * share) {
        let (mut weights, mut loss) = fit_all(fitted, &basis, lambda);
        for _ in 0..MAX_SWEEPS {
            basis = orthonormal(&fit_all(&by_row, &orthonormal(&weights), lambda).0);
            let before = loss;
            (weights, loss) = fit_all(fitted, &basis, lambda);
            if loss >= (1.0 - STALL) * before {
                break;
            }
        }
        let errors =
            (0..fitted.width()).flat_map(|j| validation.squared_errors(&basis, j, weights.row(j)));
        let trial = Trial { lambda, squared_errors: errors.collect() };
        best = best.min(trial.error());
        if trial.error() > GIVE_UP_RATIO * best {
            break;
        }
        trials.push(trial);
    }
    trials
}

/// The coefficients of every column, as rows, and the sum of their losses.
fn fit_all(columns: &Columns, basis: &Blocks, lambda: f64) -> (Blocks, f64) {
    /// Columns for one thread at a time: a tenth of a millisecond's work, or more.
    const CHUNK: usize = 32;
    let rank = basis.shape().cols;
    let mut weights = Blocks::zeros(Shape::matrix(columns.width(), rank));
    let fit_one = |(column, out): (usize, &mut [f64])| {
        if columns.rows(column).is_empty() {
            return 0.0;
        }
        let fit = columns.fit(basis, column, lambda);
        out.copy_from_slice(&fit.weights);
        fit.loss
    };
    let losses: Vec<f64> =
        weights.par_chunks_mut(rank).with_min_len(CHUNK).enumerate().map(fit_one).collect();
    (weights, losses.iter().sum())
}

/// An orthonormal basis whose span holds that of `tall`, even if its columns are dependent.
fn orthonormal(tall: &Blocks) -> Blocks {
    let Shape { rows, cols, .. } = tall.shape();
    let basis = MatRef::from_row_major_slice(tall, rows, cols).qr().compute_thin_Q();
    Blocks::from_fn(tall.shape(), |_, row, column| basis[(row, column)])
}
