//! How well sources or axes are recovered, whatever their order, signs and lengths.

use crate::linalg::Blocks;

/// How far a square matrix is from a scaled permutation, from 0 to 1 (Amari, Cichocki and Yang, 1996).
pub fn amari_distance(square: &Blocks) -> f64 {
    let excess = |matrix: &Blocks| -> f64 {
        let of_row = |row: &[f64]| {
            let magnitudes = row.iter().map(|entry| entry.abs());
            magnitudes.clone().sum::<f64>() / magnitudes.fold(0.0, f64::max) - 1.0
        };
        matrix.rows().map(of_row).sum()
    };
    let side = square.shape().rows;
    (excess(square) + excess(&square.transposed())) / (2 * side * (side - 1)) as f64
}
