//! A linear classifier with orthonormal weights, for faces and for textures.

use super::features::{CHUNK, Features};
use super::kind::require;
use super::linear::{Derivative, Head, Linear, Projected, stiefel_unless};
use super::{Options, Problem, Scores, TaskKind, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Real, Shape, dot, sum, vectorized};
use crate::manifold::Point;

pub fn faces() -> TaskKind {
    let summary = "Stiefel: a softmax classifier of faces, with orthonormal weights";
    let mut kind = TaskKind::new("faces", summary, &["orl-faces"], build);
    (kind.default_epochs, kind.training_steps) = (30.0, 102_000);
    kind.options = vec![TaskOption::unconstrained()];
    kind
}

pub fn texture() -> TaskKind {
    let mut kind = faces();
    (kind.name, kind.default_data) = ("texture".into(), vec!["texture-features".into()]);
    kind.summary = "Stiefel: the same classifier on deep features of textures".into();
    kind
}

/// The cross-entropy of softmax(Mᵀx).
struct CrossEntropy {
    /// The root mean square of the samples' lengths.
    length: f64,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let features = Features::of(dataset)?;
    let (dimension, classes) = (features.dimension(), features.classes()?);
    require!(
        classes <= dimension,
        "{classes} classes need as many orthonormal columns, but the dimension is only {dimension}"
    );
    let manifold =
        stiefel_unless(options.switch("unconstrained"), Shape::matrix(dimension, classes));
    let length = (features.squared_norms().iter().sum::<f64>() / features.count() as f64).sqrt();
    Ok(Problem::new(Linear::new(manifold, features, CrossEntropy { length })))
}

/// The index of the first largest value.
pub fn argmax(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, k| if values[k] > values[best] { k } else { best })
}

/// The summed cross-entropy of rows of logits, and its gradient times `scale`.
pub fn cross_entropy(logits: &Blocks, label: impl Fn(usize) -> usize, scale: f64) -> (f64, Blocks) {
    /// Smaller odds count as zero, which keeps subnormal numbers out of the products that follow.
    const NEGLIGIBLE: f64 = -300.0;
    let mut odds = logits.clone();
    vectorized! {
        for row in odds.rows_mut() {
            let largest = row.iter().fold(f64::NEG_INFINITY, |a, &b| a.max(b));
            row.iter_mut().for_each(|logit| *logit -= largest);
        }
    }
    let behind: f64 = odds.rows().enumerate().map(|(k, row)| -row[label(k)]).sum();
    let mut odds = odds.map(|logit| if logit < NEGLIGIBLE { 0.0 } else { logit.fast_exp() });
    let mut loss = behind;
    vectorized! {
        for (k, row) in odds.rows_mut().enumerate() {
            // Summing the other classes alone keeps the digits of a loss near zero.
            let own = std::mem::take(&mut row[label(k)]);
            let others = sum(row);
            loss += (others + (own - 1.0)).ln_1p();
            row[label(k)] = -others;
            let factor = scale / (own + others);
            row.iter_mut().for_each(|odds| *odds *= factor);
        }
    }
    (loss, odds)
}

impl Head for CrossEntropy {
    /// With p = softmax(z), a row of D changes by p∘(z′ − ⟨p, z′⟩).
    const DERIVATIVE: Option<Derivative<Self>> = Some(|_, logits, mut change, batch_size| {
        // The gradient for the label 0 is p − e₀.
        let (mut odds, share) = (cross_entropy(logits, |_| 0, 1.0).1, (batch_size as f64).recip());
        vectorized! {
            for (change, odds) in change.rows_mut().zip(odds.rows_mut()) {
                odds[0] += 1.0;
                let mean = dot(odds, change);
                change.iter_mut().zip(odds).for_each(|(z, p)| *z = share * *p * (*z - mean));
            }
        }
        change
    });

    fn unit(&self) -> f64 {
        self.length
    }

    fn classes(task: &Linear<Self>) -> Vec<String> {
        task.features.class_names(task.manifold.shape().cols)
    }

    fn loss<T: Real>(
        &self,
        features: &Features,
        part: &Projected<T>,
        _with_gradient: bool,
    ) -> (f64, Option<Blocks<T>>) {
        let (labels, share) = (features.labels(), (part.batch_size as f64).recip());
        let (loss, cotangent) = cross_entropy(&part.z.view(), |k| labels[part.samples[k]], share);
        // Subnormal numbers would slow the products that follow.
        let flushed =
            |entry: f64| if entry.abs() < T::TINY.into() { T::ZERO } else { T::of(entry) };
        (share * loss, Some(cotangent.map(flushed)))
    }

    /// A test sample of a class that training lacks counts as wrong, and has no loss.
    fn scores(task: &Linear<Self>, point: &Point) -> Scores {
        let Some(test) = task.features.labelled_test() else { return Scores::default() };
        let mut known = test.all();
        known.retain(|&sample| test.labels()[sample] < point.shape().cols);
        let (mut loss, mut correct) = (0.0, 0);
        for samples in known.chunks(CHUNK) {
            let part = Projected::new(&test, point, samples, known.len());
            loss += task.head.loss(&test, &part, false).0;
            correct +=
                part.z.rows().zip(samples).filter(|(z, s)| argmax(z) == test.labels()[**s]).count();
        }
        let accuracy = Some(correct as f64 / test.count() as f64);
        Scores { test_loss: (!known.is_empty()).then_some(loss), accuracy, metrics: Vec::new() }
    }
}
