//! Transposition, in tiles that the compiler turns into shuffles.

use super::{Blocks, Real, Shape};

const TILE: usize = 8;

/// The transpose of the tile that starts at `matrix[0]`.
#[inline(always)]
fn turned<T: Real>(matrix: &[T], stride: usize) -> [[T; TILE]; TILE] {
    let mut rows = [[T::ZERO; TILE]; TILE];
    for (i, row) in rows.iter_mut().enumerate() {
        row.copy_from_slice(&matrix[i * stride..][..TILE]);
    }
    let mut tile = rows;
    for i in 0..TILE {
        for j in 0..TILE {
            tile[i][j] = rows[j][i];
        }
    }
    tile
}

#[inline(always)]
fn store<T: Real>(matrix: &mut [T], stride: usize, tile: [[T; TILE]; TILE]) {
    for (i, row) in tile.iter().enumerate() {
        matrix[i * stride..][..TILE].copy_from_slice(row);
    }
}

impl<T: Real> Blocks<T> {
    /// Each block transposed.
    pub fn transposed(&self) -> Self {
        let Shape { count, rows, cols } = self.shape();
        let mut out = Self::scratch(Shape::new(count, cols, rows));
        let (tiled_rows, tiled_cols) = (rows - rows % TILE, cols - cols % TILE);
        vectorized! {
            for (out, block) in out.blocks_mut().zip(self.blocks()) {
                for i in (0..tiled_rows).step_by(TILE) {
                    for j in (0..tiled_cols).step_by(TILE) {
                        store(&mut out[j * rows + i..], rows, turned(&block[i * cols + j..], cols));
                    }
                }
                for i in 0..rows {
                    for j in if i < tiled_rows { tiled_cols } else { 0 }..cols {
                        out[j * rows + i] = block[i * cols + j];
                    }
                }
            }
        }
        out
    }

    /// (A + Aᵀ)/2 of each square block.
    pub fn symmetrized(mut self) -> Self {
        self.update(&self.transposed(), |a, b| (a + b) * T::of(0.5));
        self
    }

    /// Copies each square block's upper triangle onto its lower one.
    pub(crate) fn mirrored(mut self) -> Self {
        let side = self.shape().rows;
        let tiled = side - side % TILE;
        vectorized! {
            for block in self.blocks_mut() {
                for i in (0..tiled).step_by(TILE) {
                    for j in (0..i).step_by(TILE) {
                        let tile = turned(&block[j * side + i..], side);
                        store(&mut block[i * side + j..], side, tile);
                    }
                }
                for i in 0..side {
                    for j in if i < tiled { i - i % TILE } else { 0 }..i {
                        block[i * side + j] = block[j * side + i];
                    }
                }
            }
        }
        self
    }
}
