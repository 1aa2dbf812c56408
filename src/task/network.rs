//! A classifier with one hidden layer, whose weights are orthonormal.

use super::features::{CHUNK, Features};
use super::kind::require;
use super::parallel::mean_gradient;
use super::softmax::{argmax, cross_entropy};
use super::standardized::{PART, column_sums};
use super::{Options, Problem, Sampling, Scores, Solution, Task, TaskKind, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{
    Blocks, Precision, Real, Rng, Shape, add_product, in_precision, product, vectorized,
};
use crate::manifold::{Euclidean, Manifold, Point, Product, Stiefel, Tangent};

/// The hidden units, unless the samples are shorter than this.
const DEFAULT_UNITS: usize = 64;

pub fn kind() -> TaskKind {
    let summary = "Product: a classifier whose hidden layer has orthonormal weights";
    let mut kind = TaskKind::new("network", summary, &["mnist-10k"], build);
    (kind.default_epochs, kind.training_steps) = (1.0, 1_000);
    kind.options = vec![TaskOption::count("hidden", "Hidden units [default: 64]", 1..=100_000)];
    kind
}

/// The cross-entropy of softmax(Vᵀh + c), where h = tanh(Wᵀx + b).
struct Network {
    manifold: Product,
    hidden: Stiefel,
    /// Centred, and scaled to a mean variance of 1, at which tanh is neither linear nor flat.
    train: Features,
    test: Option<Features>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let stored = Features::of(dataset)?;
    let (dimension, classes) = (stored.dimension(), stored.classes()?);
    let units = options.count("hidden").unwrap_or(DEFAULT_UNITS.min(dimension));
    require!(
        units <= dimension,
        "{units} hidden units need as many orthonormal columns, but the dimension is only {dimension}"
    );
    let centred = stored.centred();
    let squares: f64 = centred.squared_norms().iter().sum();
    let scale = ((centred.count() * dimension) as f64 / squares).sqrt();
    let hidden = Stiefel(Shape::matrix(dimension, units));
    let free = |rows, cols| Euclidean::new(Shape::matrix(rows, cols));
    let manifold = Product::default()
        .with("hidden", hidden)
        .with("hidden_bias", free(1, units))
        .with("output", free(units, classes))
        .with("output_bias", free(1, classes));
    let features = centred.scaled(scale)?;
    let test = features.labelled_test().map(|test| test.skipping_zeros(units));
    Ok(Problem::new(Network { manifold, hidden, train: features.skipping_zeros(units), test }))
}

fn with_bias(mut sums: Blocks, bias: &Blocks) -> Blocks {
    vectorized! {
        for row in sums.rows_mut() {
            row.iter_mut().zip(bias.iter()).for_each(|(sum, bias)| *sum += bias);
        }
    }
    sums
}

/// The hidden units and the logits of some samples, given their XW.
fn forward([_, b, v, c]: &[Blocks; 4], sums: Blocks) -> (Blocks, Blocks) {
    let hidden = with_bias(sums, b).map(
        #[inline(always)]
        |a| 1.0 - 2.0 / ((2.0 * a).fast_exp() + 1.0),
    );
    let logits = with_bias(product(&hidden, v), c);
    (hidden, logits)
}

impl Network {
    /// The mean loss of some samples, and how many are classified correctly.
    fn assess<T: Real>(&self, point: &Point, features: &Features, batch: &[usize]) -> (f64, usize) {
        let weights = self.manifold.split(point);
        let (w, mut loss, mut correct) = (weights[0].view::<T>(), 0.0, 0);
        for chunk in batch.chunks(CHUNK) {
            let (_, logits) = forward(&weights, features.inputs(chunk).times(&w).converted());
            let label = |k: usize| features.labels()[chunk[k]];
            loss += cross_entropy(&logits, label, 1.0).0;
            correct +=
                logits.rows().enumerate().filter(|&(k, row)| argmax(row) == label(k)).count();
        }
        (loss / batch.len() as f64, correct)
    }

    /// The loss and its Euclidean gradient, with the first layer's products in the precision `T`.
    fn backpropagate<T: Real>(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (weights, share) = (self.manifold.split(point), (batch.len() as f64).recip());
        let [mut b, mut v, mut c] = [1, 2, 3].map(|part| Blocks::zeros(weights[part].shape()));
        let (first_layer, mut w, mut total) = (weights[0].view::<T>(), None, 0.0);
        for chunk in batch.chunks(CHUNK) {
            let x = self.train.inputs(chunk);
            let (hidden, logits) = forward(&weights, x.times(&first_layer).converted());
            let (loss, outer) = cross_entropy(&logits, |k| self.train.labels()[chunk[k]], share);
            let inner =
                product(&outer, weights[2].t()).zip(&hidden, |back, h| back * (1.0 - h * h));
            add_product(&mut v, 1.0, hidden.t(), &outer);
            w = Some(x.transposed_times(&inner.view(), w));
            (b, c) = (b + &column_sums(&inner), c + &column_sums(&outer));
            total += loss;
        }
        let w = w.expect("a batch is never empty").converted();
        (share * total, self.manifold.join([w, b, v, c]))
    }
}

impl Task for Network {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.train.count())
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        in_precision!(Precision::working(), T => self.backpropagate::<T>(point, batch))
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        in_precision!(Precision::working(), T => self.assess::<T>(point, &self.train, batch).0)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        mean_gradient(&self.sampling().all(), PART, |part| self.gradient(point, part))
    }

    /// No biases, and logits with a variance of at most 1.
    fn start(&self, rng: &mut Rng) -> Point {
        let [_, b, v, c] = self.manifold.split(&Blocks::zeros(self.manifold.shape()));
        let output = Blocks::gaussian(v.shape(), rng) * (v.shape().rows as f64).sqrt().recip();
        self.manifold.join([self.hidden.random(rng), b, output, c])
    }

    /// A test sample of a class that training lacks counts as wrong, and has no loss.
    fn scores(&self, point: &Point) -> Scores {
        let Some(test) = &self.test else { return Scores::default() };
        let ([.., c], labels) = (self.manifold.split::<4>(point), test.labels());
        let known = Vec::from_iter((0..labels.len()).filter(|&sample| labels[sample] < c.len()));
        let (loss, correct) = self.assess::<f64>(point, test, &known);
        let accuracy = Some(correct as f64 / labels.len() as f64);
        Scores { test_loss: (!known.is_empty()).then_some(loss), accuracy, metrics: Vec::new() }
    }

    fn solution(&self, point: &Point) -> Solution {
        let [w, b, v, c] = self.manifold.split(point);
        let (classes, mean) = (self.train.class_names(c.len()), self.train.subtracted_mean());
        let folded = self.manifold.join([w * self.train.factor(), b, v, c]);
        Solution { classes, mean, ..Solution::of(&self.manifold, &folded) }
    }

    fn import(&self, mut parts: Vec<Blocks>) -> Point {
        parts[0] = parts[0].clone() * self.train.factor().recip();
        self.manifold.join(parts)
    }
}
