//! A hierarchy in hyperbolic space, after Nickel and Kiela, "Poincaré embeddings for learning
//! hierarchical representations" (2017).

use rand::RngExt;
use rayon::prelude::*;

use super::adjacency::{self, Adjacency};
use super::kind::require;
use super::synthetic::{Generator, Key, Keys};
use super::{Options, Problem, Sampling, Scores, Solution, Task, TaskKind, TaskOption};
use crate::Result;
use crate::data::{Content, Dataset, Graph, Wanted};
use crate::linalg::{Blocks, Rng, Shape, ln, rng, vectorized};
use crate::manifold::{Ball, Manifold, Point, Tangent};

/// The non-edges that each edge is set against, as in the paper.
const NEGATIVES: usize = 10;
/// The least dimension in the paper's results.
const DIMENSION: usize = 5;
/// Each coordinate starts within this distance of 0, as in the paper.
const START_RANGE: f64 = 1e-3;
/// Ranking compares a node with all others, so in larger graphs evenly spaced nodes stand for all.
const MAX_QUERIES: usize = 2000;

pub fn kind() -> TaskKind {
    let summary = "Poincaré ball: a point for each node of a hierarchy";
    let mut kind = TaskKind::new("embedding", summary, &["wordnet-mammals"], build);
    (kind.wants, kind.generator) = (Wanted::Graph, Some(HIERARCHY));
    (kind.default_epochs, kind.training_steps) = (5.0, 5_000);
    kind.options =
        vec![TaskOption::count("dimension", "The ball's dimension [default: 5]", 2..=1000)];
    kind
}

/// The mean over edges (u, v) of −log softmax(−d(u, ·)) at v, among v and some non-neighbours of u.
struct Embedding {
    manifold: Ball,
    graph: Graph,
    adjacency: Adjacency,
    /// For each edge, v and then the non-neighbours. It has v alone if u has none.
    candidates: Vec<([u32; NEGATIVES + 1], usize)>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let graph = adjacency::graph(dataset)?.clone();
    let (count, adjacency) = (graph.nodes.len(), Adjacency::of(&graph));
    let (rng, mut candidates) = (&mut rng(0, "non-edges"), Vec::new());
    // For each node and each of its neighbours in order, how many non-neighbours come before that one.
    let gaps = |node: usize| {
        let mut near = Vec::from_iter(adjacency.at(node).iter().map(|link| link.node));
        near.insert(near.partition_point(|&other| other < node as u32), node as u32);
        near.dedup();
        Vec::from_iter((0..).zip(near).map(|(before, other): (u32, u32)| other - before))
    };
    let gaps = Vec::from_iter((0..count).map(gaps));
    for edge in &graph.edges {
        let (gaps, mut nodes) = (&gaps[edge.from as usize], [edge.to; NEGATIVES + 1]);
        let strangers = (count - gaps.len()) as u32;
        let used = if strangers > 0 { NEGATIVES + 1 } else { 1 };
        for node in &mut nodes[1..used] {
            let place = rng.random_range(0..strangers);
            *node = place + gaps.partition_point(|&before| before <= place) as u32;
        }
        candidates.push((nodes, used));
    }
    require!(
        candidates.iter().any(|(_, used)| *used > 1),
        "every edge starts at a node that is joined to all others, so no non-edge is set against it"
    );
    let is_weighted = graph.edges.iter().any(|edge| edge.weight != 1.0);
    let manifold = Ball::new(count, options.count("dimension").unwrap_or(DIMENSION));
    let mut problem = Problem::new(Embedding { manifold, graph, adjacency, candidates });
    problem
        .notices
        .extend(is_weighted.then(|| "the weights are ignored: each edge counts once".into()));
    Ok(problem)
}

#[inline(always)]
fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| (a - b).mul_add(a - b, sum))
}

/// Adds the gradient of a pair's term with respect to the node `own`, whose `stretch` is given.
#[inline(always)]
fn add_pull(sum: &mut [f64], [own, other]: [&[f64]; 2], stretch: f64, (pull, square): (f64, f64)) {
    let outward = pull * square.mul_add(stretch, 1.0);
    for ((sum, own), other) in sum.iter_mut().zip(own).zip(other) {
        *sum = outward.mul_add(*own, pull.mul_add(-other, *sum));
    }
}

/// 1/(1 − ‖x‖²) of each node.
fn stretches(point: &Point) -> Blocks {
    point.block_dots(point).map(|square| (1.0 - square).recip())
}

impl Embedding {
    /// The sum of a batch's losses. The gradient of that sum is added to `gradient`.
    ///
    /// With cosh d = 1 + e, exp(−d) = 1/(1 + e + sinh d), so only one logarithm is needed.
    #[inline(always)]
    fn add(
        &self,
        [point, stretches]: [&[f64]; 2],
        width: usize,
        batch: &[usize],
        gradient: &mut [f64],
    ) -> f64 {
        /// Edges whose roots, quotients and logarithms are found together, one in each SIMD lane.
        const LANES: usize = 16;
        let (mut total, mut own_sum) = (0.0, Blocks::scratch(Shape::matrix(1, width)));
        let (at, own_sum) = (|node: usize| &point[node * width..][..width], &mut own_sum[..width]);
        for edges in batch.chunks(LANES) {
            let [mut scales, mut squares, mut odds, mut pulls] = [[[0.0; LANES]; NEGATIVES + 1]; 4];
            let mut counts = [1; LANES];
            for (lane, &edge) in edges.iter().enumerate() {
                let (u, (nodes, used)) =
                    (self.graph.edges[edge].from as usize, &self.candidates[edge]);
                for (k, &v) in nodes.iter().enumerate() {
                    scales[k][lane] = 2.0 * stretches[u] * stretches[v as usize];
                    squares[k][lane] = squared_distance(at(u), at(v as usize));
                }
                counts[lane] = *used;
            }
            let (mut sums, mut losses) = ([0.0; LANES], [0.0; LANES]);
            for k in 0..=NEGATIVES {
                for lane in 0..LANES {
                    let excess = scales[k][lane] * squares[k][lane];
                    let sinh = (excess * (excess + 2.0)).sqrt();
                    odds[k][lane] = f64::from(k < counts[lane]) / (1.0 + excess + sinh);
                    pulls[k][lane] =
                        2.0 * scales[k][lane] / if sinh > 0.0 { sinh } else { f64::INFINITY };
                    sums[lane] += odds[k][lane];
                }
            }
            for lane in 0..LANES {
                (losses[lane], sums[lane]) = (ln(sums[lane] / odds[0][lane]), sums[lane].recip());
            }
            for k in 0..=NEGATIVES {
                for lane in 0..LANES {
                    pulls[k][lane] *= f64::from(k == 0) - odds[k][lane] * sums[lane];
                }
            }
            for (lane, &edge) in edges.iter().enumerate() {
                let (u, (nodes, _)) =
                    (self.graph.edges[edge].from as usize, &self.candidates[edge]);
                own_sum.fill(0.0);
                for (k, &v) in nodes.iter().enumerate() {
                    let (v, pair) = (v as usize, (pulls[k][lane], squares[k][lane]));
                    add_pull(own_sum, [at(u), at(v)], stretches[u], pair);
                    add_pull(
                        &mut gradient[v * width..][..width],
                        [at(v), at(u)],
                        stretches[v],
                        pair,
                    );
                }
                gradient[u * width..]
                    .iter_mut()
                    .zip(&*own_sum)
                    .for_each(|(sum, term)| *sum += term);
                total += losses[lane];
            }
        }
        total
    }

    /// For each edge from a node, nearest first, how many non-neighbours are at least as near.
    /// `axes` has a row for each coordinate.
    fn rivals(&self, axes: &Blocks, stretches: &[f64], node: usize) -> Vec<usize> {
        let links = self.adjacency.at(node);
        let outward =
            links.iter().filter(|link| self.graph.edges[link.edge as usize].to == link.node);
        // Each key grows with that node's distance from `node`.
        let keys = &mut vec![0.0; stretches.len()][..];
        vectorized! {
            for axis in axes.rows() {
                let own = axis[node];
                for ((key, other), stretch) in keys.iter_mut().zip(axis).zip(stretches) {
                    *key += (other - own) * (other - own) * stretch;
                }
            }
        }
        let mut targets = Vec::from_iter(outward.map(|link| keys[link.node as usize]));
        targets.sort_by(f64::total_cmp);
        keys[node] = f64::INFINITY;
        links.iter().for_each(|link| keys[link.node as usize] = f64::INFINITY);
        let count = |&target: &f64| vectorized!(keys.iter().filter(|&&key| key <= target).count());
        targets.iter().map(count).collect()
    }
}

impl Task for Embedding {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.graph.edges.len())
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (mut gradient, stretches) = (Blocks::zeros(point.shape()), stretches(point));
        // A constant width lets the compiler unroll the inner loops.
        let total = vectorized! {
            match point.shape().rows {
                DIMENSION => self.add([point, &stretches], DIMENSION, batch, &mut gradient),
                width => self.add([point, &stretches], width, batch, &mut gradient),
            }
        };
        let share = (batch.len() as f64).recip();
        (share * total, gradient * share)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        self.gradient(point, &self.sampling().all())
    }

    fn start(&self, rng: &mut Rng) -> Point {
        Blocks::from_fn(self.manifold.shape(), |_, _, _| {
            rng.random_range(-START_RANGE..START_RANGE)
        })
    }

    /// How well distances tell each node's edges from its non-edges.
    fn scores(&self, point: &Point) -> Scores {
        let mut queries = Vec::from_iter(self.graph.edges.iter().map(|edge| edge.from as usize));
        queries.sort_unstable();
        queries.dedup();
        let (stretches, spacing) = (stretches(point), queries.len().div_ceil(MAX_QUERIES));
        let axes = point.clone().reshaped(Shape::matrix(stretches.len(), point.shape().rows));
        let axes = axes.transposed();
        let each =
            queries.par_iter().step_by(spacing).map(|&node| self.rivals(&axes, &stretches, node));
        let each: Vec<_> = each.collect();
        let precision = |rivals: &Vec<usize>| {
            let terms =
                (1..).zip(rivals).map(|(found, wrong)| found as f64 / (found + wrong) as f64);
            terms.sum::<f64>() / rivals.len() as f64
        };
        let all = each.concat();
        let mean_rank = 1.0 + all.iter().sum::<usize>() as f64 / all.len() as f64;
        let map = each.iter().map(precision).sum::<f64>() / each.len() as f64;
        Scores { metrics: vec![("mean_rank", mean_rank), ("map", map)], ..Scores::default() }
    }

    fn solution(&self, point: &Point) -> Solution {
        Solution { classes: self.graph.nodes.clone(), ..Solution::of(&self.manifold, point) }
    }
}

/// A tree of `n` nodes, each the child of a random earlier one, with an edge to each ancestor.
const HIERARCHY: Generator = Generator { keys: &[Key::samples(300), Key::SEED], draw };

fn draw(keys: &Keys) -> Result<Content> {
    let (count, rng) = (keys.count("n"), &mut keys.rng("parents"));
    // A node has about ln n ancestors.
    keys.checked(Shape::new(count, count.ilog2() as usize, NEGATIVES))?;
    let parent = |node: u32| (node > 0).then(|| rng.random_range(0..node) as usize);
    let parents = &Vec::from_iter((0..count as u32).map(parent));
    let ancestors = |node: usize| {
        std::iter::successors(parents[node], |&above| parents[above])
            .map(move |above| (node, above))
    };
    Ok(Content::Graph(adjacency::numbered(count, (0..count).flat_map(ancestors))))
}
