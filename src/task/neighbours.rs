//! Metrics from the distances between samples: 1-NN accuracy, and retrieval.

use super::features::row_dots;
use super::pairs::Embedding;
use crate::linalg::{Blocks, product, sum_by, vectorized};

/// Calls `visit` with each query's squared distances to the gallery, less a constant of the query.
fn each_query(queries: &Blocks, gallery: Embedding, mut visit: impl FnMut(usize, &[f64])) {
    const QUERIES: usize = 32;
    let (count, squares) = (queries.shape().rows, row_dots(gallery.left, gallery.right));
    let columns = gallery.right.transposed();
    for first in (0..count).step_by(QUERIES) {
        let mut tile = product(&queries.row_range(first..count.min(first + QUERIES)), &columns);
        vectorized! {
            for (k, row) in tile.rows_mut().enumerate() {
                for (entry, &square) in row.iter_mut().zip(squares.iter()) {
                    *entry = entry.mul_add(-2.0, square);
                }
                visit(first + k, row);
            }
        }
    }
}

/// The fraction of `queries`, given by their left side, whose nearest in the gallery has their label.
pub fn nearest_neighbour_accuracy(
    (queries, query_labels): (&Blocks, &[usize]),
    (gallery, gallery_labels): (Embedding, &[usize]),
) -> f64 {
    let mut correct = 0;
    each_query(
        queries,
        gallery,
        #[inline(always)]
        |query, distances| {
            let least =
                distances.iter().fold(f64::INFINITY, |least, &distance| least.min(distance));
            let nearest = distances.iter().position(|&distance| distance == least);
            correct +=
                usize::from(nearest.is_some_and(|k| gallery_labels[k] == query_labels[query]));
        },
    );
    correct as f64 / query_labels.len() as f64
}

/// The ranks at which retrieval is scored, with the names of their columns.
const RANKS: [(&str, usize); 3] = [("rank1", 1), ("rank5", 5), ("rank10", 10)];

/// Which samples a query should find, and which are left out of its gallery.
pub struct Relevance {
    /// For each query, the others of its class.
    pub matches: Vec<Vec<usize>>,
    /// For each query, itself and any of its class from the same camera.
    pub left_out: Vec<Vec<usize>>,
}

/// Mean average precision and rank-k rates, each sample querying the rest. A tie counts against
/// the match, as in scikit-learn's average precision.
pub fn retrieval(rows: &Blocks, relevance: &Relevance) -> Vec<(&'static str, f64)> {
    let (mut precision, mut hits) = (0.0, [0.0; RANKS.len()]);
    each_query(
        rows,
        Embedding::of(rows),
        #[inline(always)]
        |query, distances| {
            let within = |samples: &[usize], reach| {
                samples.iter().filter(|&&k| distances[k] <= reach).count()
            };
            let matches = &relevance.matches[query];
            let mut fewest_wrong = usize::MAX;
            for &sample in matches {
                let reach = distances[sample];
                let all = sum_by(
                    distances,
                    distances,
                    |sum, d, _| if d <= reach { sum + 1.0 } else { sum },
                );
                let (right, rank) = (
                    within(matches, reach),
                    all as usize - within(&relevance.left_out[query], reach),
                );
                precision += right as f64 / (rank * matches.len()) as f64;
                fewest_wrong = fewest_wrong.min(rank - right);
            }
            for (hits, (_, rank)) in hits.iter_mut().zip(RANKS) {
                *hits += f64::from(fewest_wrong < rank);
            }
        },
    );
    let ranks = RANKS.iter().zip(hits).map(|((name, _), hits)| (*name, hits));
    let queries = relevance.matches.len() as f64;
    [("map", precision)].into_iter().chain(ranks).map(|(name, sum)| (name, sum / queries)).collect()
}
