//! Rotation synchronization: the orientations that agree best with measured relative ones.

use rand::RngExt;

use super::adjacency::{self, Adjacency};
use super::kind::require;
use super::lanczos::{ROUNDING, least_eigenvalue};
use super::precision::rounding;
use super::synthetic::{Generator, Key, Keys};
use super::{
    HessianProduct, Options, Problem, Sampling, Scores, Solution, Strategy, Task, TaskKind,
};
use crate::data::{Content, Dataset, Edge, Graph, Poses, Wanted};
use crate::linalg::{Blocks, Rng, Shape, add_product, dot, polar, product, vectorized};
use crate::manifold::{Manifold, Point, Rotations, Tangent};
use crate::{Error, Result};

/// How far a measurement may be from the nearest rotation, in each entry.
const ROTATION_TOLERANCE: f64 = 1e-4;

pub fn kind() -> TaskKind {
    let summary = "Rotations: the orientations of a pose graph, from relative ones";
    let mut kind = TaskKind::new("synchronization", summary, &["synthetic"], build);
    (kind.wants, kind.generator) = (Wanted::Poses, Some(TRAJECTORY));
    (kind.default_epochs, kind.training_steps) = (100.0, 10_000);
    kind
}

/// The mean over edges of w‖Rⱼ − RᵢR̃ᵢⱼ‖² = tr RCRᵀ, where R has the rotations side by side and C is
/// the graph's connection Laplacian over the number of edges.
struct Synchronization {
    manifold: Rotations,
    graph: Graph,
    adjacency: Adjacency,
    measured: Blocks,
    mean_weight: f64,
    planted: Option<Point>,
}

fn build(dataset: &Dataset, _options: &Options) -> Result<Problem> {
    let Content::Poses(Poses { graph, dimension, rotations }) = &dataset.content else {
        return Err(Error::input("it needs a pose graph, such as a g2o file"));
    };
    adjacency::validate(graph)?;
    let edges = Rotations::new(graph.edges.len(), *dimension);
    require!(
        *dimension > 1 && rotations.len() == edges.shape().size(),
        "each edge needs a rotation of at least 2×2"
    );
    let measured = Blocks::from_slice(edges.shape(), rotations);
    let errors = edges.nearest(measured.clone()) - &measured;
    for (edge, errors) in graph.edges.iter().zip(errors.blocks()) {
        let [from, to] = [edge.from, edge.to].map(|node| &graph.nodes[node as usize]);
        require!(
            errors.iter().all(|error| error.abs() <= ROTATION_TOLERANCE),
            "the matrix on the edge from `{from}` to `{to}` is not a rotation"
        );
        require!(edge.weight > 0.0, "the edge from `{from}` to `{to}` needs a positive weight");
    }
    let adjacency = Adjacency::of(graph);
    let components = adjacency.forest(0).iter().filter(|(_, by)| by.is_none()).count();
    let mut problem = Problem::new(Synchronization {
        manifold: Rotations::new(graph.nodes.len(), *dimension),
        mean_weight: adjacency::mean_weight(graph)?,
        planted: TRAJECTORY.keys_of(dataset).map(|keys| planted(&keys)),
        graph: graph.clone(),
        adjacency,
        measured,
    });
    problem.notices.extend((components > 1).then(|| {
        format!("the graph has {components} separate parts, so each has an arbitrary orientation")
    }));
    Ok(problem)
}

/// Adds the gradient of w‖xⱼ − xᵢR̃‖², times `scale`/2, for each row x of each edge's blocks, and
/// gives the sum of those terms. `residual` has room for a row.
#[inline(always)]
fn add_edges(
    (edges, measured): (&[Edge], &[f64]),
    (blocks, rows): (&[f64], usize),
    (out, scale): (&mut [f64], f64),
    residual: &mut [f64],
) -> f64 {
    let (side, mut total) = (residual.len(), 0.0);
    for (edge, turn) in edges.iter().zip(measured.chunks_exact(side * side)) {
        let (weight, mut square) = (scale * edge.weight, 0.0);
        for row in 0..rows {
            let at = |node: u32| (node as usize * rows + row) * side;
            let (from, to) = (&blocks[at(edge.from)..][..side], &blocks[at(edge.to)..][..side]);
            residual.copy_from_slice(to);
            for (factor, turn) in from.iter().zip(turn.chunks_exact(side)) {
                residual
                    .iter_mut()
                    .zip(turn)
                    .for_each(|(entry, turn)| *entry = factor.mul_add(-turn, *entry));
            }
            square += dot(residual, residual);
            for (sum, entry) in out[at(edge.to)..][..side].iter_mut().zip(&*residual) {
                *sum = weight.mul_add(*entry, *sum);
            }
            for (sum, turn) in out[at(edge.from)..][..side].iter_mut().zip(turn.chunks_exact(side))
            {
                *sum = weight.mul_add(-dot(residual, turn), *sum);
            }
        }
        total = edge.weight.mul_add(square, total);
    }
    total
}

impl Synchronization {
    /// tr XCXᵀ and 2XC, where X has a block of any number of rows for each node.
    fn quadratic(&self, blocks: &Blocks) -> (f64, Blocks) {
        let (share, mut out) =
            ((self.graph.edges.len() as f64).recip(), Blocks::zeros(blocks.shape()));
        let (edges, sums) =
            ((&self.graph.edges[..], &self.measured[..]), (&mut out[..], 2.0 * share));
        // Constant sizes let the compiler unroll every loop.
        let total = vectorized! {
            match (blocks.shape().rows, blocks.shape().cols) {
                (3, 3) => add_edges(edges, (blocks, 3), sums, &mut [0.0; 3]),
                (rows, 3) => add_edges(edges, (blocks, rows), sums, &mut [0.0; 3]),
                (rows, 2) => add_edges(edges, (blocks, rows), sums, &mut [0.0; 2]),
                (rows, side) => add_edges(edges, (blocks, rows), sums, &mut Blocks::scratch(Shape::matrix(1, side))),
            }
        };
        (share * total, out)
    }

    /// 2Λ, the symmetric part of Rᵢᵀ∇ᵢ for each node. The Lagrange multipliers Λ have the loss as trace.
    fn multipliers(&self, point: &Point) -> Blocks {
        product(point.t(), &self.quadratic(point).1).symmetrized()
    }
}

impl Task for Synchronization {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Whole
    }

    fn euclidean_gradient(&self, point: &Point, _batch: &[usize]) -> (f64, Blocks) {
        self.quadratic(point)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        self.gradient(point, &[])
    }

    /// proj 2V(C − Λ).
    fn hessian<'a>(&'a self, point: &'a Point, _batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        let multipliers = self.multipliers(point);
        Some(Box::new(move |tangent| {
            let mut image = self.quadratic(tangent).1;
            add_product(&mut image, -1.0, tangent, &multipliers);
            self.manifold.project(point, image)
        }))
    }

    /// By duality no loss is below tr Λ + nd·λ_min(C − Λ), and none is below 0.
    fn suboptimality(&self, point: &Point) -> Option<f64> {
        let (multipliers, Shape { count, cols, .. }) = (self.multipliers(point), point.shape());
        let times = |x: &Blocks| {
            let mut image = self.quadratic(x).1;
            for ((sums, x), block) in image.rows_mut().zip(x.rows()).zip(multipliers.blocks()) {
                for (sum, row) in sums.iter_mut().zip(block.chunks_exact(cols)) {
                    *sum -= row.iter().zip(x).map(|(a, b)| a * b).sum::<f64>();
                }
            }
            image
        };
        let least = least_eigenvalue(Shape::new(count, 1, cols), times)?;
        Some((-0.5 * least.min(0.0) * (count * cols) as f64).min(self.train_loss(point)))
    }

    /// That of the loss, and the coarser one of the certificate, which grows with the norm of C.
    fn rounding_error(&self, point: &Point) -> f64 {
        let (Shape { count, cols, .. }, edges) = (point.shape(), self.graph.edges.len());
        let degree = |node| self.adjacency.at(node).iter().map(|link| link.weight).sum();
        let norm = 4.0 * (0..count).map(degree).fold(0.0, f64::max) / edges as f64;
        rounding(self.train_loss(point), edges) + ROUNDING * norm * (count * cols) as f64
    }

    fn term_operations(&self) -> f64 {
        /// Products this small run far below the CPU's peak.
        const SLOWDOWN: usize = 8;
        (SLOWDOWN * 2 * self.measured.len() * self.measured.shape().cols) as f64
    }

    /// The pull of one edge.
    fn unit(&self) -> f64 {
        self.mean_weight / self.graph.edges.len() as f64
    }

    fn strategy(&self) -> Strategy<'_> {
        Strategy::Optimizer("rtr")
    }

    /// The measurements, chained along a spanning tree from a random root. From random rotations,
    /// runs would end in local minima that twist around the graph's cycles.
    fn start(&self, rng: &mut Rng) -> Point {
        let (mut point, side) = (self.manifold.random(rng), self.measured.shape().rows);
        let block = |all: &Blocks, k| Blocks::from_slice(Shape::matrix(side, side), all.block(k));
        let root = rng.random_range(0..self.graph.nodes.len() as u32);
        for (node, by) in self.adjacency.forest(root as usize) {
            let Some(index) = by else { continue };
            let Edge { from, to, .. } = self.graph.edges[index];
            let is_backwards = from as usize == node;
            let parent = block(&point, if is_backwards { to } else { from } as usize);
            let chained = product(&parent, block(&self.measured, index).t_if(is_backwards));
            point.block_mut(node).copy_from_slice(&chained);
        }
        self.manifold.nearest(point)
    }

    /// The root mean square distance to planted rotations, after the best common turn.
    fn scores(&self, point: &Point) -> Scores {
        let error = |planted: &Point| {
            let Shape { count, rows: side, .. } = point.shape();
            let mut overlap = Blocks::zeros(Shape::matrix(side, side));
            add_product(&mut overlap, 1.0, planted, point.t());
            let apart = product(&polar(&overlap), point) - planted;
            ("planted_distance", apart.norm() / (count as f64).sqrt())
        };
        Scores { metrics: self.planted.iter().map(error).collect(), ..Scores::default() }
    }

    fn solution(&self, point: &Point) -> Solution {
        Solution { classes: self.graph.nodes.clone(), ..Solution::of(&self.manifold, point) }
    }
}

/// A path of `n` poses in `d` dimensions. Each is compared with the next, and with `closures` more
/// among the next `reach`. Each measurement is turned by about `noise` radians in each plane.
const TRAJECTORY: Generator = Generator {
    keys: &[
        Key::samples(300),
        Key::count("d", 3, 2, 100),
        Key::noise(0.1, 10.0),
        Key::count("closures", 2, 0, 1000),
        Key::count("reach", 30, 1, 10_000_000),
        Key::SEED,
    ],
    draw,
};

fn planted(keys: &Keys) -> Point {
    Rotations::new(keys.count("n"), keys.count("d")).random(&mut keys.rng("planted"))
}

fn draw(keys: &Keys) -> Result<Content> {
    let [count, side, closures, reach] = ["n", "d", "closures", "reach"].map(|key| keys.count(key));
    keys.checked(Shape::new(count * (closures + 1), side, side))?;
    let (rng, mut pairs) = (&mut keys.rng("edges"), Vec::new());
    for from in 0..count - 1 {
        pairs.push((from, from + 1));
        let later = (0..closures).map(|_| from + rng.random_range(1..=reach as u32) as usize);
        pairs.extend(later.filter(|&to| to < count).map(|to| (from, to)));
    }
    let (truth, edges) = (planted(keys), Rotations::new(pairs.len(), side));
    let [from, to] = [0, 1].map(|end| {
        let node = |k: usize| [pairs[k].0, pairs[k].1][end];
        Blocks::from_fn(edges.shape(), |k, i, j| truth.block(node(k))[i * side + j])
    });
    let exact = product(from.t(), &to);
    let error = edges.project(&exact, Blocks::gaussian(edges.shape(), rng));
    let rotations = edges.retract(&exact, keys["noise"] * 2f64.sqrt(), &error).to_vec();
    let graph = adjacency::numbered(count, pairs);
    Ok(Content::Poses(Poses { graph, dimension: side, rotations }))
}
