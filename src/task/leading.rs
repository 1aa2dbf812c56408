//! The leading eigenvectors of a large semidefinite matrix, by the block Lanczos method.

use crate::linalg::{Blocks, Eigen, Shape, add_product, polar, product, rng};

/// Vectors in a block beyond those that are wanted. They speed up convergence and cost little, as
/// a product with few columns is limited by memory.
const SPARE: usize = 7;
/// A search takes about this many blocks. If they would fill half the space, a full decomposition
/// is faster.
const TYPICAL_BLOCKS: usize = 16;
/// The residual at which to stop, relative to the eigenvalues. Their error is about its square.
const TOLERANCE: f64 = 1e-13;

/// Removing an overlap this small from unit vectors leaves no more than rounding error.
const SMALL_OVERLAP: f64 = 0.1;

/// The largest eigenvalues of a matrix C, and their eigenvectors.
pub struct Leading {
    /// In descending order, with one more than there are vectors if C has it.
    pub values: Vec<f64>,
    /// As columns.
    pub vectors: Blocks,
    /// ‖CV − VΛ‖.
    residual: f64,
}

impl Leading {
    /// From `values` in ascending order, and `images` = CV.
    pub fn new(values: &[f64], vectors: Blocks, images: &Blocks) -> Self {
        let rank = vectors.shape().cols;
        let padded = values.iter().rev().copied().chain(std::iter::repeat(0.0));
        let values: Vec<f64> = padded.take(vectors.shape().rows.min(rank + 1)).collect();
        let miss = |_, i, j: usize| images.row(i)[j] - values[j] * vectors.row(i)[j];
        Self { residual: Blocks::from_fn(vectors.shape(), miss).norm(), values, vectors }
    }

    /// A bound on the summed errors of the eigenvalues. It is of second order in the residual where
    /// a gap follows them (Parlett, "The Symmetric Eigenvalue Problem", chapter 11).
    pub fn error(&self) -> f64 {
        let rank = self.vectors.shape().cols;
        let gap = self.values.get(rank).map_or(0.0, |next| (self.values[rank - 1] - next).abs());
        ((rank as f64).sqrt() * self.residual).min(self.residual.powi(2) / gap)
    }

    /// Searches with `multiply(V)` = CV alone. It gives up once it has spanned half of `max_rank`,
    /// the most that C's rank can be, as a full decomposition is then faster.
    pub fn search(
        multiply: impl Fn(&Blocks) -> Blocks,
        shape: Shape,
        max_rank: usize,
    ) -> Option<Self> {
        let (side, rank, width) = (shape.rows, shape.cols, shape.cols + SPARE);
        let max_blocks = max_rank / 2 / width;
        if max_blocks < TYPICAL_BLOCKS {
            return None;
        }
        // The basis and its images under C are kept as rows.
        let mut block =
            polar(&Blocks::gaussian(Shape::matrix(side, width), &mut rng(0, "lanczos")));
        let (mut basis, mut images) = (block.transposed(), multiply(&block).transposed());
        let mut next_check = 2;
        for blocks in 2..=max_blocks {
            block = images.row_range((blocks - 2) * width..(blocks - 1) * width).transposed();
            // A second pass removes the first's rounding error. A third is for a block that lay
            // within the basis, so that nothing but that error was left.
            for pass in 1..=3 {
                let overlap = product(&basis, &block);
                add_product(&mut block, -1.0, basis.t(), &overlap);
                block = polar(&block);
                if pass == 2 && overlap.norm() < SMALL_OVERLAP {
                    break;
                }
            }
            (basis, images) = (appended(&basis, &block), appended(&images, &multiply(&block)));
            if blocks < next_check.min(max_blocks) {
                continue;
            }
            next_check = blocks + blocks.div_ceil(5);
            let eigen = Eigen::of(&product(&basis, images.t()).symmetrized());
            let [vectors, images] = [&basis, &images].map(|x| product(x.t(), &eigen.leading(rank)));
            let found = Self::new(&eigen.values, vectors, &images);
            if found.residual <= TOLERANCE * found.values[0] * (rank as f64).sqrt() {
                return Some(found);
            }
        }
        None
    }
}

/// `rows`, followed by `columns` as further rows.
fn appended(rows: &Blocks, columns: &Blocks) -> Blocks {
    let Shape { rows: count, cols, .. } = rows.shape();
    let mut both = Blocks::scratch(Shape::matrix(count + columns.shape().cols, cols));
    both[..rows.len()].copy_from_slice(rows);
    both[rows.len()..].copy_from_slice(&columns.transposed());
    both
}
