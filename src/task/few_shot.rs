//! Few-shot learning with class prototypes in the Poincaré ball.

use std::sync::Arc;

use rand::seq::SliceRandom;

use super::features::{Features, row_squares};
use super::kind::require;
use super::softmax::{argmax, cross_entropy};
use super::{Options, Problem, Sampling, Scores, Solution, Task, TaskKind, TaskOption, TestSplit};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Rng, Shape, add_product, product, rng};
use crate::manifold::{Ball, Geometry, Manifold, Part, Point, Tangent};

/// The most queries of each class in an episode, as is customary.
const QUERIES: usize = 15;
/// Episodes of base classes for tuning and training.
const PRACTICE_EPISODES: usize = 16;

pub fn kind() -> TaskKind {
    let summary = "Poincaré ball: class prototypes for N-way K-shot episodes";
    let mut kind = TaskKind::new("few-shot", summary, &["texture-features"], build);
    (kind.default_epochs, kind.training_steps) = (10.0, 200_000);
    kind.test_split = TestSplit::Episodes;
    kind.options = vec![
        TaskOption::count("ways", "Classes in an episode [default: 5]", 2..=100_000),
        TaskOption::count("shots", "Support samples of each class [default: 1,5]", 1..=100_000)
            .each_by_default([1, 5]),
        TaskOption::count("episodes", "Episodes to report on [default: 600]", 1..=100_000),
    ];
    kind
}

/// Cross-entropy with logits −d² to the prototypes, plus d² to a sample's own, on the support set.
struct Episode {
    manifold: Ball,
    support: Labelled,
    /// All samples of the split, in the ball.
    samples: Arc<Blocks>,
    /// The queries among them, with their classes.
    queries: Vec<(usize, usize)>,
    /// The split, and the label there of each class.
    features: Arc<Features>,
    labels: Vec<usize>,
}

/// Points of the ball with their classes.
struct Labelled {
    rows: Blocks,
    squares: Blocks,
    classes: Vec<usize>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let (ways, shots) = (options.count("ways").unwrap_or(5), options.count("shots").unwrap_or(5));
    let count = options.count("episodes").unwrap_or(600);
    let centred = Features::of(dataset)?.with_disjoint_classes()?.centred();
    let norms: f64 = centred.squared_norms().iter().map(|square| square.sqrt()).sum();
    let mean_norm = norms / centred.count() as f64;
    let base = centred.scaled(0.5 / mean_norm)?;
    let novel = base.test().expect("disjoint classes make a test split");
    Ok(Problem {
        instances: episodes(&novel, "novel", ways, shots, count)?,
        practice: episodes(&base, "base", ways, shots, PRACTICE_EPISODES)?,
        direct: Some("class-mean"),
        notices: Vec::new(),
    })
}

fn episodes(
    features: &Features,
    role: &str,
    ways: usize,
    shots: usize,
    count: usize,
) -> Result<Vec<Arc<dyn Task>>> {
    let mut classes = features.members();
    classes.retain(|members| !members.is_empty());
    require!(
        classes.len() >= ways,
        "{ways} ways need {ways} {role} classes, and there are {}",
        classes.len()
    );
    for members in &classes {
        require!(
            members.len() > shots,
            "class `{}` has {} samples, too few for {shots} shots and a query",
            features.class_name(features.labels()[members[0]]),
            members.len()
        );
    }
    let all = Ball::new(features.count(), features.dimension());
    let tangents = features.gather(&features.all()).reshaped(all.shape());
    // At the origin λ = 2.
    let samples = Arc::new(all.retract(&Blocks::zeros(all.shape()), 2.0, &tangents));
    let (features, rng) = (Arc::new(features.clone()), &mut rng(0, role));
    let draw = |_| {
        let (mut support, mut queries) = (Vec::new(), Vec::new());
        for (class, members) in classes.partial_shuffle(rng, ways).0.iter_mut().enumerate() {
            let (drawn, _) = members.partial_shuffle(rng, shots + QUERIES);
            support.extend(drawn[..shots].iter().map(|&sample| (sample, class)));
            queries.extend(drawn[shots..].iter().map(|&sample| (sample, class)));
        }
        let labels = support.iter().step_by(shots).map(|&(k, _)| features.labels()[k]).collect();
        let (manifold, support) =
            (Ball::new(ways, features.dimension()), Labelled::new(&samples, &support));
        let (samples, features) = (samples.clone(), features.clone());
        Arc::new(Episode { manifold, support, samples, queries, features, labels }) as Arc<dyn Task>
    };
    Ok((0..count).map(draw).collect())
}

/// Every sample against every prototype.
struct Distances {
    /// The prototypes as rows.
    prototypes: Blocks,
    squares: Blocks,
    /// cosh d − 1.
    excess: Blocks,
    distances: Blocks,
}

impl Labelled {
    fn new(samples: &Blocks, chosen: &[(usize, usize)]) -> Self {
        let mut rows = Blocks::scratch(Shape::matrix(chosen.len(), samples.shape().rows));
        rows.rows_mut()
            .zip(chosen)
            .for_each(|(row, (sample, _))| row.copy_from_slice(samples.block(*sample)));
        Self {
            squares: row_squares(&rows),
            rows,
            classes: chosen.iter().map(|(_, class)| *class).collect(),
        }
    }

    fn compare(&self, point: &Point) -> Distances {
        let Shape { count: ways, rows: dimension, .. } = point.shape();
        let prototypes = Blocks::from_slice(Shape::matrix(ways, dimension), point);
        let squares = row_squares(&prototypes);
        let mut excess = Blocks::scratch(Shape::matrix(self.classes.len(), ways));
        crate::linalg::vectorized! {
            for ((out, sample), own) in excess.rows_mut().zip(self.rows.rows()).zip(self.squares.iter()) {
                for ((out, prototype), theirs) in out.iter_mut().zip(prototypes.rows()).zip(squares.iter()) {
                    let apart = (own + theirs - 2.0 * crate::linalg::dot(sample, prototype)).abs();
                    *out = 2.0 * apart / ((1.0 - own) * (1.0 - theirs));
                }
            }
        }
        Distances { distances: excess.map(Ball::distance_from), prototypes, squares, excess }
    }

    /// The logits, the loss, and its gradient with respect to the logits.
    fn loss(&self, at: &Distances) -> (Blocks, f64, Blocks) {
        let (logits, share) = (at.distances.map(|d| -d * d), (self.classes.len() as f64).recip());
        let (mut loss, mut cotangent) = cross_entropy(&logits, |k| self.classes[k], share);
        for ((cotangent, logits), &class) in
            cotangent.rows_mut().zip(logits.rows()).zip(&self.classes)
        {
            loss -= logits[class];
            cotangent[class] -= share;
        }
        (logits, share * loss, cotangent)
    }
}

impl Task for Episode {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Whole
    }

    /// With u = cosh d − 1, α = 1 − ‖m‖² and β = 1 − ‖x‖², ∂u/∂m = 4(m − x)/(αβ) + 2um/α.
    fn euclidean_gradient(&self, point: &Point, _batch: &[usize]) -> (f64, Blocks) {
        let at = self.support.compare(point);
        let (_, loss, cotangent) = self.support.loss(&at);
        let stretch = at
            .distances
            .zip(&at.excess, |d, u| if u > 1e-12 { d / (u * (u + 2.0)).sqrt() } else { 1.0 });
        let mut pulls = cotangent.zip(&stretch, |cotangent, stretch| -2.0 * cotangent * stretch);
        let mut own = Blocks::<f64>::zeros(at.squares.shape());
        for ((pulls, excess), square) in
            pulls.rows_mut().zip(at.excess.rows()).zip(self.support.squares.iter())
        {
            for class in 0..pulls.len() {
                let of_excess = pulls[class] / (1.0 - at.squares[class]);
                pulls[class] = 4.0 * of_excess / (1.0 - square);
                own[class] += pulls[class] + 2.0 * of_excess * excess[class];
            }
        }
        let mut gradient =
            point.clone().scale_blocks(|class| own[class]).reshaped(at.prototypes.shape());
        add_product(&mut gradient, -1.0, pulls.t(), &self.support.rows);
        (loss, gradient.reshaped(point.shape()))
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        self.gradient(point, &[])
    }

    /// The map into the ball is not linear, so the scale cannot be folded into the prototypes.
    fn solution(&self, point: &Point) -> Solution {
        let Shape { count: ways, rows: dimension, .. } = point.shape();
        let part =
            |name, values: Blocks| (Part::new(name, values.shape(), Geometry::Other), values);
        let prototypes = part("prototypes", point.clone().reshaped(Shape::matrix(ways, dimension)));
        let scale = part("scale", Blocks::filled(Shape::matrix(1, 1), self.features.factor()));
        Solution {
            parts: vec![prototypes, scale],
            classes: self.labels.iter().map(|&k| self.features.class_name(k).into()).collect(),
            mean: self.features.subtracted_mean(),
        }
    }

    fn import(&self, mut parts: Vec<Blocks>) -> Point {
        parts.swap_remove(0).reshaped(self.manifold.shape())
    }

    fn start(&self, rng: &mut Rng) -> Point {
        let shape = self.manifold.shape();
        Blocks::gaussian(shape, rng) * (1e-3 / (shape.rows as f64).sqrt())
    }

    fn scores(&self, point: &Point) -> Scores {
        let queries = Labelled::new(&self.samples, &self.queries);
        let (logits, loss, _) = queries.loss(&queries.compare(point));
        let correct =
            logits.rows().zip(&queries.classes).filter(|(row, class)| argmax(row) == **class);
        let accuracy = correct.count() as f64 / queries.classes.len() as f64;
        Scores { test_loss: Some(loss), accuracy: Some(accuracy), metrics: Vec::new() }
    }

    /// The mean of each class's support samples.
    fn solve_directly(&self) -> Option<Point> {
        let (shape, classes) = (self.manifold.shape(), &self.support.classes);
        let share = shape.count as f64 / classes.len() as f64;
        let weights = |_, class, sample: usize| share * f64::from(classes[sample] == class);
        let means = Blocks::from_fn(Shape::matrix(shape.count, classes.len()), weights);
        Some(product(&means, &self.support.rows).reshaped(shape))
    }
}
