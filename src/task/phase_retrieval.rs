//! Phase retrieval: a complex signal from the squared magnitudes of its measurements.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::features::Features;
use super::kind::require;
use super::precision::rounding;
use super::synthetic::{Generator, Key, Keys, deviations, vector_samples};
use super::{Options, Problem, Sampling, Scores, Task, TaskKind};
use crate::Result;
use crate::data::{Content, Dataset};
use crate::linalg::{Blocks, Shape, dot, vectorized};
use crate::manifold::{Manifold, Point, Spheres, Tangent};

pub fn kind() -> TaskKind {
    let summary = "Complex sphere: a signal from the magnitudes of its measurements";
    let mut kind = TaskKind::new("phase-retrieval", summary, &["synthetic"], build);
    (kind.default_epochs, kind.training_steps, kind.generator) = (20.0, 20_000, Some(GAUSSIAN));
    kind
}

/// mean (|aᴴz|² − b)².
struct PhaseRetrieval {
    manifold: Spheres,
    train: Measurements,
    test: Option<Measurements>,
    /// The mean of b².
    power: f64,
    planted: Option<Point>,
}

struct Measurements {
    /// Each a as a row, with every real part followed by its imaginary part.
    probes: Blocks,
    intensities: Vec<f64>,
}

fn build(dataset: &Dataset, _options: &Options) -> Result<Problem> {
    /// Isotropic probes give a signal's squared norm to well within this factor.
    const NORM_TOLERANCE: f64 = 2.0;
    let features = Features::of(dataset)?;
    let (width, count) = (features.dimension(), features.count() as f64);
    require!(
        width >= 5 && width % 2 == 1,
        "a row must hold the d ≥ 2 real parts of a, its d imaginary parts and then b, which is an \
         odd number of columns. There are {width}; if b was read as a label, add --no-labels"
    );
    let train = Measurements::of(&features);
    let power = dot(&train.intensities, &train.intensities) / count;
    require!(power > 0.0, "the last column, b, is all 0");
    let total: f64 = train.intensities.iter().sum();
    let squared_norm = total * (width / 2) as f64 / train.probes.dot(&train.probes);
    let mut problem = Problem::new(PhaseRetrieval {
        manifold: Spheres::complex(width / 2),
        test: features.test().as_ref().map(Measurements::of),
        planted: GAUSSIAN.keys_of(dataset).map(|keys| planted(&keys)),
        train,
        power,
    });
    if !(NORM_TOLERANCE.recip()..=NORM_TOLERANCE).contains(&squared_norm) {
        problem.notices.push(format!(
            "the search is for ‖z‖ = 1, and the data suggest ‖z‖² ≈ {squared_norm:.3e}; divide b by ‖z‖²"
        ));
    }
    Ok(problem)
}

/// iz.
fn times_i(z: &Blocks) -> Blocks {
    Blocks::from_fn(z.shape(), |_, k, _| if k % 2 == 0 { -z[k + 1] } else { z[k - 1] })
}

impl Measurements {
    fn of(features: &Features) -> Self {
        let (rows, entries) = (features.gather(&features.all()), features.dimension() / 2);
        let shape = Shape::matrix(features.count(), 2 * entries);
        Self {
            probes: Blocks::from_fn(shape, |_, i, j| rows.row(i)[j / 2 + j % 2 * entries]),
            intensities: rows.rows().map(|row| row[2 * entries]).collect(),
        }
    }

    /// The loss and its gradient. As real vectors, |aᴴz|² = (a·z)² + (a·iz)².
    fn gradient(&self, z: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (turned, share, mut total) = (times_i(z), (batch.len() as f64).recip(), 0.0);
        let [mut of_z, mut of_turned] = [(); 2].map(|()| Blocks::<f64>::zeros(z.shape()));
        vectorized! {
            for &sample in batch {
                let probe = self.probes.row(sample);
                let (real, imaginary) = (dot(probe, z), dot(probe, &turned));
                let residual = real * real + imaginary * imaginary - self.intensities[sample];
                total += residual * residual;
                for ((of_z, of_turned), a) in of_z.iter_mut().zip(of_turned.iter_mut()).zip(probe) {
                    *of_z = a.mul_add(residual * real, *of_z);
                    *of_turned = a.mul_add(residual * imaginary, *of_turned);
                }
            }
        }
        (share * total, (of_z - &times_i(&of_turned)) * (4.0 * share))
    }
}

impl Task for PhaseRetrieval {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.train.intensities.len())
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        self.train.gradient(point, batch)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        self.gradient(point, &self.sampling().all())
    }

    /// No loss is below 0, which certifies an exact fit.
    fn suboptimality(&self, point: &Point) -> Option<f64> {
        Some(self.train_loss(point))
    }

    fn rounding_error(&self, point: &Point) -> f64 {
        let error = rounding(self.power.sqrt(), point.len());
        error * (self.train_loss(point).sqrt() + error)
    }

    fn unit(&self) -> f64 {
        self.power
    }

    fn scores(&self, point: &Point) -> Scores {
        let loss = |test: &Measurements| {
            test.gradient(point, &Vec::from_iter(0..test.intensities.len())).0
        };
        // The distance to the planted signal, at the phase that brings the two closest.
        let distance = |planted: &Point| {
            let turned = times_i(planted);
            let (sin, cos) = turned.dot(point).atan2(planted.dot(point)).sin_cos();
            ("planted_distance", point.clone().plus(-cos, planted).plus(-sin, &turned).norm())
        };
        let metrics = self.planted.iter().map(distance).collect();
        Scores { test_loss: self.test.as_ref().map(loss), accuracy: None, metrics }
    }
}

/// `n` complex Gaussian probes of length `d`, whose variances have a mean of 1 and fall
/// geometrically by `condition`. Each b is off by a Gaussian error of deviation `noise`.
const GAUSSIAN: Generator = Generator {
    keys: &[
        Key::samples(1000),
        Key::dimension(64),
        Key::condition(1.0),
        Key::noise(0.0, 1e6),
        Key::SEED,
    ],
    draw,
};

fn planted(keys: &Keys) -> Point {
    Spheres::complex(keys.count("d")).random(&mut keys.rng("planted"))
}

fn draw(keys: &Keys) -> Result<Content> {
    let (entries, rng) = (keys.count("d"), &mut keys.rng("probes"));
    let shape =
        keys.checked(Shape::matrix(keys.count("n") + keys.test_count(), 2 * entries + 1))?;
    let (signal, deviations) = (planted(keys), deviations(entries, keys["condition"]));
    let scale = (0.5 * entries as f64 / dot(&deviations, &deviations)).sqrt();
    let mut rows = Blocks::<f64>::gaussian(shape, rng);
    for row in rows.rows_mut() {
        let (mut real, mut imaginary) = (0.0, 0.0);
        for (k, z) in signal.chunks_exact(2).enumerate() {
            row[k] *= scale * deviations[k];
            row[entries + k] *= scale * deviations[k];
            real += row[k] * z[0] + row[entries + k] * z[1];
            imaginary += row[k] * z[1] - row[entries + k] * z[0];
        }
        let error: f64 = rng.sample(StandardNormal);
        row[2 * entries] = real * real + imaginary * imaginary + keys["noise"] * error;
    }
    Ok(vector_samples(&rows, None, keys.test_count()))
}
