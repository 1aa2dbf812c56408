//! The relaxation of max-cut by Goemans and Williamson (1995), in Burer and Monteiro's form (2003).

use std::collections::BTreeSet;

use rand::RngExt;

use super::adjacency::{self, Adjacency};
use super::kind::require;
use super::lanczos::least_eigenvalue;
use super::precision::{accurate_sum, rounding};
use super::synthetic::{Generator, Key, Keys};
use super::{
    HessianProduct, Options, Problem, Sampling, Scores, Solution, Strategy, Task, TaskKind,
    TaskOption,
};
use crate::Result;
use crate::data::{Content, Dataset, Graph, Wanted};
use crate::linalg::{Blocks, Shape, add_product, product, rng, vectorized};
use crate::manifold::{Manifold, Point, Spheres, Tangent};

/// The random hyperplanes that rounding tries.
const HYPERPLANES: usize = 64;
/// The most numbers in a point, which then takes 1 GB.
const MAX_SIZE: usize = 1 << 27;

pub fn kind() -> TaskKind {
    let summary = "Oblique: the relaxation of a graph's largest cut";
    let mut kind = TaskKind::new("max-cut", summary, &["synthetic"], build);
    (kind.wants, kind.generator) = (Wanted::Graph, Some(RANDOM_GRAPH));
    (kind.default_epochs, kind.training_steps) = (100.0, 10_000);
    kind.options = vec![TaskOption::rank()];
    kind
}

/// −¼ Σ over edges of w‖yᵢ − yⱼ‖² = tr YᵀCY, where C is −¼ of the graph's Laplacian.
struct MaxCut {
    manifold: Spheres,
    graph: Graph,
    adjacency: Adjacency,
    mean_weight: f64,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let graph = adjacency::graph(dataset)?.clone();
    let count = graph.nodes.len();
    // From this rank on, the optimum is that of the semidefinite program.
    let rank = options.count("rank").unwrap_or((2.0 * count as f64).sqrt().ceil() as usize);
    require!((2..=count).contains(&rank), "--rank must be from 2 to the {count} nodes, not {rank}");
    require!(
        count * rank <= MAX_SIZE,
        "{count} nodes at rank {rank} make more than {MAX_SIZE} numbers; lower --rank"
    );
    Ok(Problem::new(MaxCut {
        manifold: Spheres::oblique(count, rank),
        adjacency: Adjacency::of(&graph),
        mean_weight: adjacency::mean_weight(&graph)?,
        graph,
    }))
}

impl MaxCut {
    /// 2(C − Λ)X for a diagonal Λ, with a block of X for each node.
    fn times(&self, blocks: &Blocks, multiplier: impl Fn(usize) -> f64) -> Blocks {
        /// Columns whose sums stay in registers.
        const WIDTH: usize = 8;
        let (mut out, rank) = (Blocks::scratch(blocks.shape()), blocks.shape().rows);
        let entries = &blocks[..];
        vectorized! {
            for (node, out) in out.blocks_mut().enumerate() {
                let links = self.adjacency.at(node);
                let degree: f64 = links.iter().map(|link| link.weight).sum();
                let diagonal = -(degree + 4.0 * multiplier(node));
                if rank < WIDTH {
                    for (j, out) in out.iter_mut().enumerate() {
                        let mut sum = diagonal * entries[node * rank + j];
                        for link in links {
                            sum = link.weight.mul_add(entries[link.node as usize * rank + j], sum);
                        }
                        *out = 0.5 * sum;
                    }
                    continue;
                }
                // The last group of columns overlaps the one before it.
                for group in 0..rank.div_ceil(WIDTH) {
                    let (first, mut sums) = ((group * WIDTH).min(rank - WIDTH), [0.0; WIDTH]);
                    for link in links {
                        let row = &entries[link.node as usize * rank + first..][..WIDTH];
                        for j in 0..WIDTH {
                            sums[j] = link.weight.mul_add(row[j], sums[j]);
                        }
                    }
                    let (own, out) = (&entries[node * rank + first..][..WIDTH], &mut out[first..][..WIDTH]);
                    for j in 0..WIDTH {
                        out[j] = 0.5 * diagonal.mul_add(own[j], sums[j]);
                    }
                }
            }
        }
        out
    }

    /// The Lagrange multipliers Λ = diag(CYYᵀ), whose sum is the loss.
    fn multipliers(&self, point: &Point) -> Blocks {
        point.block_dots(&self.times(point, |_| 0.0)) * 0.5
    }

    /// The largest cut among those by seeded hyperplanes, and that plane's unit normal.
    fn round(&self, point: &Point) -> (f64, Blocks) {
        let shape = Shape::matrix(HYPERPLANES, point.shape().rows);
        let normals = Blocks::gaussian(shape, &mut rng(0, "hyperplanes"));
        let heights = product(&self.manifold.export(point), normals.t());
        let mut cuts = [0.0; HYPERPLANES];
        for edge in &self.graph.edges {
            let ends = heights.row(edge.from as usize).iter().zip(heights.row(edge.to as usize));
            for (cut, (a, b)) in cuts.iter_mut().zip(ends) {
                *cut += if (*a > 0.0) != (*b > 0.0) { edge.weight } else { 0.0 };
            }
        }
        let best = (0..HYPERPLANES).fold(0, |best, k| if cuts[k] > cuts[best] { k } else { best });
        let normal = normals.row_range(best..best + 1);
        (cuts[best], normal.clone() * normal.norm().recip())
    }
}

impl Task for MaxCut {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Whole
    }

    fn euclidean_gradient(&self, point: &Point, _batch: &[usize]) -> (f64, Blocks) {
        let gradient = self.times(point, |_| 0.0);
        (0.5 * accurate_sum(&point.block_dots(&gradient)), gradient)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        self.gradient(point, &[])
    }

    /// proj 2(C − Λ)V.
    fn hessian<'a>(&'a self, point: &'a Point, _batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        let multipliers = self.multipliers(point);
        Some(Box::new(move |v| self.manifold.project(point, self.times(v, |k| multipliers[k]))))
    }

    /// By duality, no point of any rank has a loss below tr Λ + n·λ_min(C − Λ).
    fn suboptimality(&self, point: &Point) -> Option<f64> {
        let multipliers = self.multipliers(point);
        let least = least_eigenvalue(multipliers.shape(), |x| self.times(x, |k| multipliers[k]))?;
        Some(-0.5 * least.min(0.0) * multipliers.len() as f64)
    }

    fn rounding_error(&self, _point: &Point) -> f64 {
        rounding(self.mean_weight * self.graph.edges.len() as f64, 1)
    }

    fn unit(&self) -> f64 {
        self.mean_weight
    }

    fn strategy(&self) -> Strategy<'_> {
        Strategy::Optimizer("rtr")
    }

    fn scores(&self, point: &Point) -> Scores {
        Scores { metrics: vec![("cut", self.round(point).0)], ..Scores::default() }
    }

    /// The rows are reflected, which keeps the loss, so that the first column's signs are the cut.
    fn solution(&self, point: &Point) -> Solution {
        let (mut rows, mut mirror) = (self.manifold.export(point), self.round(point).1);
        mirror[0] += mirror[0].signum();
        let heights = product(&rows, mirror.t());
        add_product(&mut rows, -2.0 / mirror.dot(&mirror), &heights, &mirror);
        let solution = Solution::of(&self.manifold, &self.manifold.import(rows));
        Solution { classes: self.graph.nodes.clone(), ..solution }
    }
}

/// `n` nodes with a mean of `degree` edges each, between uniformly random pairs.
const RANDOM_GRAPH: Generator = Generator {
    keys: &[Key::samples(300), Key::number("degree", 10.0, 1.0, 1e4), Key::SEED],
    draw,
};

fn draw(keys: &Keys) -> Result<Content> {
    let (count, rng) = (keys.count("n"), &mut keys.rng("edges"));
    let wanted = (0.5 * count as f64 * keys["degree"].min(count as f64 - 1.0)).round() as usize;
    keys.checked(Shape::matrix(wanted, 8))?;
    let mut pairs = BTreeSet::new();
    while pairs.len() < wanted {
        let [a, b] = [(); 2].map(|()| rng.random_range(0..count as u32) as usize);
        pairs.extend((a != b).then_some((a.min(b), a.max(b))));
    }
    Ok(Content::Graph(adjacency::numbered(count, pairs)))
}
