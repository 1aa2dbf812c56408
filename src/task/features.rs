//! Vector samples as a task sees them: shifted and scaled as they are read, never copied whole.

use std::sync::Arc;

use super::inputs::Inputs;
use super::kind::require;
use super::sparse::SparseSamples;
use crate::data::{Content, Dataset, SampleShape, Samples, Split, Values};
use crate::linalg::{Blocks, Real, Shape, vectorized};
use crate::{Error, Result};

/// Samples at a time when a loss or a statistic goes through many. They stay in the CPU's cache.
pub const CHUNK: usize = 128;

/// One split of a data set of vectors.
#[derive(Clone)]
pub struct Features {
    samples: Arc<Samples>,
    is_test: bool,
    offset: Vec<f64>,
    is_centred: bool,
    factor: f64,
    /// This split without its zeros, if products are to skip those.
    sparse: Option<Arc<SparseSamples>>,
}

impl Features {
    /// The training split, as stored.
    pub fn of(dataset: &Dataset) -> Result<Self> {
        match &dataset.content {
            Content::Samples(samples) if matches!(samples.train.shape, SampleShape::Vector(_)) => {
                Ok(Self::new(samples.clone()))
            }
            _ => Err(Error::input("it needs vectors, as an n×d array")),
        }
    }

    fn new(samples: Arc<Samples>) -> Self {
        Self {
            offset: vec![0.0; samples.train.shape.width()],
            samples,
            is_test: false,
            is_centred: false,
            factor: 1.0,
            sparse: None,
        }
    }

    /// The test split, shifted and scaled like this one.
    pub fn test(&self) -> Option<Self> {
        self.samples.test.as_ref().map(|_| Self { is_test: true, sparse: None, ..self.clone() })
    }

    /// The test split, if it has labels.
    pub(super) fn labelled_test(&self) -> Option<Self> {
        self.test().filter(|test| test.split().labels.is_some())
    }

    /// Both splits, as stored.
    pub(super) fn samples(&self) -> Arc<Samples> {
        self.samples.clone()
    }

    /// Whether the test split is the training split again, as under `--optimize-on-test`.
    pub(super) fn is_tested_on_itself(&self) -> bool {
        self.samples.test.as_ref() == Some(&self.samples.train)
    }

    pub(super) fn split(&self) -> &Split {
        self.samples.test.as_ref().filter(|_| self.is_test).unwrap_or(&self.samples.train)
    }

    /// The number of samples.
    pub fn count(&self) -> usize {
        self.split().count()
    }

    /// The length of a sample.
    pub fn dimension(&self) -> usize {
        self.offset.len()
    }

    pub(super) fn all(&self) -> Vec<usize> {
        (0..self.count()).collect()
    }

    /// The labels; empty if there are none.
    pub fn labels(&self) -> &[usize] {
        self.split().labels.as_deref().unwrap_or_default()
    }

    pub(super) fn class_name(&self, label: usize) -> &str {
        &self.samples.classes[label]
    }

    /// The samples of each class, up to the last class that has any.
    pub(super) fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.labels().iter().max().map_or(0, |last| last + 1)];
        for (sample, &label) in self.labels().iter().enumerate() {
            members[label].push(sample);
        }
        members
    }

    /// The number of classes, which must be at least two.
    pub fn classes(&self) -> Result<usize> {
        require!(!self.labels().is_empty(), "it needs labels, and the training split has none");
        let members = self.members();
        let present = members.iter().filter(|members| !members.is_empty()).count();
        require!(present >= 2, "it needs at least two classes, and the training split has one");
        Ok(members.len())
    }

    /// The given samples as the rows of a matrix.
    pub fn gather(&self, batch: &[usize]) -> Blocks {
        self.gather_in(batch)
    }

    /// The same in any precision.
    pub(super) fn gather_in<T: Real>(&self, batch: &[usize]) -> Blocks<T> {
        let (split, factor) = (self.split(), self.factor);
        let mut rows = Blocks::scratch(Shape::matrix(batch.len(), self.dimension()));
        vectorized! {
            for (row, &sample) in rows.rows_mut().zip(batch) {
                let offset = &self.offset[..row.len()];
                split.read_with(sample, row, #[inline(always)] move |j, value| T::of((value - offset[j]) * factor));
            }
        }
        rows
    }

    /// These features with [products](Self::inputs) that skip zeros, if that is faster for a W
    /// of so many `columns`.
    pub(super) fn skipping_zeros(self, columns: usize) -> Self {
        /// The mean is subtracted after the product, which loses digits if it dwarfs the spread.
        const MAX_MEAN_OVER_SPREAD: f64 = 3.0;
        let keeps_digits = |_: &SparseSamples| {
            let some = Vec::from_iter((0..self.count()).step_by(self.count().div_ceil(CHUNK)));
            let spread = self.gather(&some).norm() / (some.len() as f64).sqrt();
            self.scaled_mean::<f64>()
                .is_none_or(|mean| mean.norm() <= MAX_MEAN_OVER_SPREAD * spread)
        };
        Self {
            sparse: SparseSamples::of(self.split(), columns).filter(keeps_digits).map(Arc::new),
            ..self
        }
    }

    /// The subtracted mean in the units of the features, as a row.
    fn scaled_mean<T: Real>(&self) -> Option<Blocks<T>> {
        let (row, factor) = (Shape::matrix(1, self.dimension()), self.factor);
        self.is_centred
            .then(|| Blocks::from_slice(row, &self.offset).map(move |x| T::of(x * factor)))
    }

    /// The given samples as a factor of products.
    pub(super) fn inputs<'a, T: Real>(&'a self, batch: &'a [usize]) -> Inputs<'a, T> {
        let Some(sparse) = &self.sparse else { return Inputs::Dense(self.gather_in(batch)) };
        let rows = sparse.rows(batch, self.split().scale * self.factor);
        Inputs::Sparse { rows, mean: self.scaled_mean() }
    }

    /// The squared length of each sample.
    pub(super) fn squared_norms(&self) -> Vec<f64> {
        self.all()
            .chunks(CHUNK)
            .flat_map(|chunk| row_squares(&self.gather(chunk)).to_vec())
            .collect()
    }

    /// The mean of some samples.
    pub(super) fn mean(&self, batch: &[usize]) -> Vec<f64> {
        // Summing differences from one sample makes the mean of a constant feature exact.
        let first = self.gather(&batch[..1]);
        let mut sum = vec![0.0; self.dimension()];
        for chunk in batch.chunks(CHUNK) {
            for row in self.gather(chunk).rows() {
                sum.iter_mut()
                    .zip(row)
                    .zip(first.iter())
                    .for_each(|((sum, x), first)| *sum += x - first);
            }
        }
        sum.iter().zip(first.iter()).map(|(sum, first)| first + sum / batch.len() as f64).collect()
    }

    /// These features less the mean of some samples.
    pub(super) fn centred_on(mut self, batch: &[usize]) -> Self {
        let mean = self.mean(batch);
        self.offset.iter_mut().zip(mean).for_each(|(offset, mean)| *offset += mean / self.factor);
        Self { is_centred: true, ..self }
    }

    /// These features less their mean.
    pub fn centred(self) -> Self {
        let all = self.all();
        self.centred_on(&all)
    }

    /// What is subtracted from a stored sample, if anything.
    pub fn subtracted_mean(&self) -> Option<Vec<f64>> {
        self.is_centred.then(|| self.offset.clone())
    }

    /// What multiplies a stored sample after that.
    pub(super) fn factor(&self) -> f64 {
        self.factor
    }

    /// The names of the first `count` classes.
    pub fn class_names(&self, count: usize) -> Vec<String> {
        self.samples.classes[..count].to_vec()
    }

    /// These features times `factor`, which comes from their spread.
    pub(super) fn scaled(self, factor: f64) -> Result<Self> {
        require!(factor.is_finite(), "all training samples are the same");
        Ok(Self { factor: self.factor * factor, ..self })
    }

    /// The data as stored, with no class in both splits. If the file's splits share a class, the
    /// first half of all classes becomes the training split and the other half the test split.
    pub(super) fn with_disjoint_classes(self) -> Result<Self> {
        self.classes()?;
        let test = self.labelled_test().filter(|_| !self.is_tested_on_itself());
        let members = self.members();
        let unseen = |&label: &usize| members.get(label).is_none_or(Vec::is_empty);
        if test.as_ref().is_some_and(|test| test.labels().iter().all(unseen)) {
            return Ok(self);
        }
        let present = Vec::from_iter((0..members.len()).filter(|label| !unseen(label)));
        let first_novel = present[present.len().div_ceil(2)];
        let parts: Vec<&Self> = [Some(&self), test.as_ref()].into_iter().flatten().collect();
        let select = |base: bool| {
            let (mut values, mut labels, mut cameras) = (Vec::new(), Vec::new(), Vec::new());
            for part in &parts {
                let chosen = part.labels().iter().enumerate();
                for (sample, &label) in chosen.filter(|(_, label)| (**label < first_novel) == base)
                {
                    values.extend_from_slice(&part.gather(&[sample]));
                    labels.push(label);
                    cameras.extend(part.split().cameras.as_ref().map(|cameras| cameras[sample]));
                }
            }
            let cameras = (cameras.len() == labels.len()).then_some(cameras);
            let (shape, values) = (self.split().shape, Values::F64(values));
            Split { shape, values, scale: 1.0, labels: Some(labels), cameras }
        };
        let classes = self.samples.classes.clone();
        Ok(Self::new(Arc::new(Samples { train: select(true), test: Some(select(false)), classes })))
    }
}

/// The inner product of each row of `a` with the same row of `b`.
pub fn row_dots<T: Real>(a: &Blocks<T>, b: &Blocks<T>) -> Blocks<T> {
    let mut dots = Blocks::scratch(Shape::matrix(1, a.rows().len()));
    vectorized! {
        for (k, out) in dots.iter_mut().enumerate() {
            *out = crate::linalg::dot(a.row(k), b.row(k));
        }
    }
    dots
}

/// The squared length of each row.
pub fn row_squares(rows: &Blocks) -> Blocks {
    row_dots(rows, rows)
}
