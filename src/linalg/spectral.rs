//! Functions of the eigenvalues of many congruences AᵀXA, each X given by a factor.

use super::decompose::{Svd, eigenvalues};
use super::lanes::{self, LANES};
use super::logarithm::logarithm;
use super::real::ln;
use super::root::root;
use super::{Blocks, Eigen, Precision, Shape, inverse, product, symmetric_product};

/// A function of a positive definite matrix S, and the number that it gives to a loss.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    /// log S, and ‖log S‖².
    Logarithm,
    /// S^½, and its trace.
    Root,
}

impl Function {
    /// An eigenvalue's share of the number, and its image.
    #[inline(always)]
    fn of(self, value: f64) -> (f64, f64) {
        match self {
            Self::Logarithm => (ln(value).powi(2), ln(value)),
            Self::Root => (value.sqrt(), value.sqrt()),
        }
    }

    /// The number and the matrix without an eigendecomposition, if S is well conditioned.
    fn by_products(self, factor: &Blocks, matrix: &Blocks) -> Option<(f64, Blocks)> {
        match self {
            Self::Logarithm => logarithm(matrix).map(|image| (image.dot(&image), image)),
            Self::Root => {
                root(factor, &inverse(factor).transposed()).map(|image| (image.trace(), image))
            }
        }
    }
}

/// Forming S costs its small eigenvalues this factor in accuracy; past it, its factor is used.
const WORST_CONDITION: f64 = 1e5;

/// Who finds the eigenvalues.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Solver {
    /// Cyclic Jacobi, one matrix in each SIMD lane.
    Lanes,
    /// faer's products or its eigensolver, one matrix after another.
    Faer,
}

impl Solver {
    /// The faster solver for `count` matrices of this side, by the `eigen` benchmark.
    pub fn fastest(side: usize, count: usize) -> Self {
        const LARGEST_SIDE: usize = 22;
        // The lanes cost the same however few are in use.
        let enough = count * 20 >= side * side;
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

/// Where f(Sₖ) is to be added: the sums, its weight, and the block of them for each k.
type Sink<'a> = Option<(&'a mut Blocks, f64, &'a dyn Fn(usize) -> usize)>;

impl<'a, F: Fn(usize) -> (&'a [f64], &'a [f64])> Spectra<F> {
    /// `factors(k)` gives the entries of A and C.
    pub fn new(side: usize, count: usize, factors: F) -> Self {
        Self { side, count, factors, solver: Solver::fastest(side, count) }
    }

    /// Uses `solver`, whichever is faster.
    pub fn with(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// The function's number for each Sₖ.
    pub fn traces(&self, f: Function) -> Blocks {
        self.solve(f, None)
    }

    /// As [`Self::traces`], and `weight`·f(Sₖ) is added to block `target(k)` of `sums`.
    pub fn accumulate(
        &self,
        f: Function,
        weight: f64,
        sums: &mut Blocks,
        target: impl Fn(usize) -> usize,
    ) -> Blocks {
        self.solve(f, Some((sums, weight, &target)))
    }

    /// The eigenvectors of each Sₖ, as rows, by the lanes.
    pub(crate) fn eigenvectors(&self) -> Blocks {
        let (side, area) = (self.side, self.side * self.side);
        let mut vectors = Blocks::scratch(Shape::new(self.count, side, side));
        let [mut left, mut right, mut rows] = [(); 3].map(|()| vec![[0.0; LANES]; area]);
        let mut squares = vec![[0.0; LANES]; side];
        vectorized! {
            for (group, vectors) in vectors.chunks_mut(LANES * area).enumerate() {
                for lane in 0..LANES {
                    let (a, c) = (self.factors)((group * LANES + lane).min(self.count - 1));
                    lanes::load(&mut left, lane, a);
                    lanes::load(&mut right, lane, c);
                }
                lanes::transposed_product(&mut rows, &right, &left, side);
                lanes::orthogonalize(&mut rows, &mut squares, 4.0 * f64::EPSILON * (side as f64).sqrt());
                for (index, vector) in vectors.chunks_mut(side).enumerate() {
                    let (lane, i) = (index / side, index % side);
                    let factor = squares[i][lane].sqrt().recip();
                    vector.iter_mut().zip(&rows[i * side..]).for_each(|(out, row)| *out = factor * row[lane]);
                }
            }
        }
        vectors
    }

    fn solve(&self, f: Function, sink: Sink) -> Blocks {
        let mut traces = Blocks::zeros(Shape::matrix(1, self.count));
        match self.solver {
            Solver::Lanes => self.in_lanes(f, &mut traces, sink),
            Solver::Faer => self.one_by_one(f, &mut traces, sink),
        }
        traces
    }

    fn in_lanes(&self, f: Function, traces: &mut [f64], mut sink: Sink) {
        let (side, area) = (self.side, self.side * self.side);
        // The error of a trace is of second order in the cosines, which saves it a sweep.
        let precision = Precision::working();
        let tolerance = match sink {
            Some(_) => 4.0 * precision.epsilon() * (side as f64).sqrt(),
            None => 0.7 * precision.epsilon().sqrt(),
        };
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
                match precision {
                    Precision::F64 => lanes::orthogonalize(rows, values, tolerance),
                    Precision::F32 => lanes::orthogonalize_in_single(rows, values, tolerance),
                }
                let mut totals = [0.0; LANES];
                for slot in values.iter_mut() {
                    let (values, mut weights) = (*slot, [0.0; LANES]);
                    let mut terms = [0.0; LANES];
                    for ((term, weight), value) in terms.iter_mut().zip(&mut weights).zip(values) {
                        (*term, *weight) = f.of(value);
                    }
                    for lane in 0..LANES {
                        totals[lane] += terms[lane];
                        // The rows are not unit vectors.
                        slot[lane] = weights[lane] / values[lane];
                    }
                }
                traces.copy_from_slice(&totals[..traces.len()]);
                let Some((sums, weight, target)) = &mut sink else { continue };
                let weight = *weight;
                for i in 0..side {
                    for j in 0..=i {
                        let entry = lanes::weighted_outer(rows, values, i, j);
                        (left[i * side + j], left[j * side + i]) = (entry, entry);
                    }
                }
                for lane in 0..traces.len() {
                    for (sum, entry) in sums.block_mut(target(group * LANES + lane)).iter_mut().zip(&*left) {
                        *sum = weight.mul_add(entry[lane], *sum);
                    }
                }
            }
        }
    }

    fn one_by_one(&self, f: Function, traces: &mut [f64], mut sink: Sink) {
        let shape = Shape::matrix(self.side, self.side);
        for (index, trace) in traces.iter_mut().enumerate() {
            let (a, c) = (self.factors)(index);
            let factor = product(Blocks::from_slice(shape, a).t(), &Blocks::from_slice(shape, c));
            let matrix = symmetric_product(&factor, factor.t());
            let decompose = |with_vectors: bool| {
                let mut vectors = Blocks::zeros(shape);
                let values = eigenvalues(&matrix, with_vectors.then_some(&mut vectors));
                if values[0] * WORST_CONDITION > values[self.side - 1] {
                    return Eigen { values, vectors };
                }
                let svd = Svd::of(&factor);
                Eigen { values: svd.values.map(|s| s * s), vectors: svd.left }
            };
            let total = |eigen: &Eigen| eigen.values.map(|value| f.of(value).0).iter().sum();
            let Some((sums, weight, target)) = &mut sink else {
                *trace = total(&decompose(false));
                continue;
            };
            let mapped;
            (*trace, mapped) = f.by_products(&factor, &matrix).unwrap_or_else(|| {
                let eigen = decompose(true);
                (total(&eigen), eigen.map(|value| f.of(value).1))
            });
            let sum = sums.block_mut(target(index));
            sum.iter_mut().zip(mapped.iter()).for_each(|(sum, term)| *sum += *weight * term);
        }
    }
}
