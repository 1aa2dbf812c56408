//! Functions of the eigenvalues of many congruences AᵀXA, each X given by a factor.

use super::decompose::{Svd, eigenvalues};
use super::lanes::{self, LANES};
use super::{Blocks, Eigen, Shape, product, symmetric_product};

/// Who finds the eigenvalues.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Solver {
    /// Cyclic Jacobi, one matrix in each SIMD lane.
    Lanes,
    /// faer, one matrix after another.
    Faer,
}

impl Solver {
    /// The faster solver for `count` matrices of this side, by the `eigen` benchmark.
    pub fn fastest(side: usize, count: usize) -> Self {
        const LARGEST_SIDE: usize = 24;
        // The lanes cost the same however few are in use.
        let enough = count * 32 >= side * side;
        if side <= LARGEST_SIDE && enough { Self::Lanes } else { Self::Faer }
    }
}

/// The matrices Sₖ = (AᵀC)(AᵀC)ᵀ, for `count` pairs of square factors (A, C).
pub struct Spectra<F> {
    side: usize,
    count: usize,
    factors: F,
    solver: Solver,
}

/// Where f(Sₖ) is to be added: the sums, and the block of them for each k.
type Sink<'a> = Option<(&'a mut Blocks, &'a dyn Fn(usize) -> usize)>;

impl<'a, F: Fn(usize) -> (&'a [f64], &'a [f64])> Spectra<F> {
    /// `factors(k)` gives the entries of A and C.
    pub fn new(side: usize, count: usize, factors: F) -> Self {
        Self { side, count, factors, solver: Solver::fastest(side, count) }
    }

    /// Uses `solver`, whichever is faster.
    pub fn with(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// Σ `term(λ)` over the eigenvalues of each Sₖ.
    pub fn traces(&self, term: impl Fn(f64) -> f64) -> Blocks {
        self.solve(
            #[inline(always)]
            |value| (term(value), 0.0),
            None,
        )
    }

    /// As [`Self::traces`], where `f(λ)` gives the term and a second value. The matrix function
    /// with those second values as eigenvalues is added to block `target(k)` of the symmetric `sums`.
    pub fn accumulate(
        &self,
        f: impl Fn(f64) -> (f64, f64),
        sums: &mut Blocks,
        target: impl Fn(usize) -> usize,
    ) -> Blocks {
        self.solve(f, Some((sums, &target)))
    }

    fn solve(&self, f: impl Fn(f64) -> (f64, f64), sink: Sink) -> Blocks {
        let mut traces = Blocks::zeros(Shape::matrix(1, self.count));
        match self.solver {
            Solver::Lanes => self.in_lanes(f, &mut traces, sink),
            Solver::Faer => self.one_by_one(f, &mut traces, sink),
        }
        traces
    }

    fn in_lanes(&self, f: impl Fn(f64) -> (f64, f64), traces: &mut [f64], mut sink: Sink) {
        let (side, area) = (self.side, self.side * self.side);
        let mut scratch = Blocks::scratch(Shape::matrix(3 * area + side, LANES));
        let (left, rest) = scratch.as_chunks_mut::<LANES>().0.split_at_mut(area);
        let (right, rest) = rest.split_at_mut(area);
        let (rows, values) = rest.split_at_mut(area);
        vectorized! {
            for (group, traces) in traces.chunks_mut(LANES).enumerate() {
                if traces.len() < LANES {
                    // Idle lanes hold zeros, which need no sweep.
                    left.fill([0.0; LANES]);
                    right.fill([0.0; LANES]);
                }
                for lane in 0..traces.len() {
                    let (a, c) = (self.factors)(group * LANES + lane);
                    lanes::load(left, lane, a);
                    lanes::load(right, lane, c);
                }
                lanes::transposed_product(rows, right, left, side);
                lanes::orthogonalize(rows, values);
                let mut totals = [0.0; LANES];
                for slot in values.iter_mut() {
                    let (values, mut weights) = (*slot, [0.0; LANES]);
                    let mut terms = [0.0; LANES];
                    for ((term, weight), value) in terms.iter_mut().zip(&mut weights).zip(values) {
                        (*term, *weight) = f(value);
                    }
                    for lane in 0..LANES {
                        totals[lane] += terms[lane];
                        // The rows are not unit vectors.
                        slot[lane] = weights[lane] / values[lane];
                    }
                }
                traces.copy_from_slice(&totals[..traces.len()]);
                let Some((sums, target)) = &mut sink else { continue };
                for i in 0..side {
                    for j in 0..=i {
                        let entry = lanes::weighted_outer(rows, values, i, j);
                        (left[i * side + j], left[j * side + i]) = (entry, entry);
                    }
                }
                for lane in 0..traces.len() {
                    for (sum, entry) in sums.block_mut(target(group * LANES + lane)).iter_mut().zip(&*left) {
                        *sum += entry[lane];
                    }
                }
            }
        }
    }

    fn one_by_one(&self, f: impl Fn(f64) -> (f64, f64), traces: &mut [f64], mut sink: Sink) {
        /// Forming S costs its small eigenvalues this factor in accuracy; past it, use the factor.
        const WORST_CONDITION: f64 = 1e5;
        let shape = Shape::matrix(self.side, self.side);
        for (index, trace) in traces.iter_mut().enumerate() {
            let (a, c) = (self.factors)(index);
            let factor = product(Blocks::from_slice(shape, a).t(), &Blocks::from_slice(shape, c));
            let mut vectors = Blocks::zeros(shape);
            let matrix = symmetric_product(&factor, factor.t());
            let values = eigenvalues(&matrix, sink.is_some().then_some(&mut vectors));
            let eigen = if values[0] * WORST_CONDITION > values[self.side - 1] {
                Eigen { values, vectors }
            } else {
                let svd = Svd::of(&factor);
                Eigen { values: svd.values.map(|s| s * s), vectors: svd.left }
            };
            *trace = vectorized!(eigen.values.iter().map(|&value| f(value).0).sum());
            if let Some((sums, target)) = &mut sink {
                let mapped = eigen.map(|value| f(value).1);
                sums.block_mut(target(index))
                    .iter_mut()
                    .zip(mapped.iter())
                    .for_each(|(s, m)| *s += m);
            }
        }
    }
}
