//! Metrics from the distances between samples: 1-NN accuracy, and retrieval.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::features::row_dots;
use super::pairs::{Embedding, MAX_EXACT_SAMPLES};
use crate::linalg::{Blocks, Shape, product, rng, vectorized};

/// The queries to score: all, unless the gallery is so large that scoring would dwarf a run.
fn affordable(mut queries: Vec<usize>, gallery_size: usize) -> Vec<usize> {
    /// These give a rate a standard error of at most 1.6%.
    const SAMPLED_QUERIES: usize = 1000;
    if gallery_size > MAX_EXACT_SAMPLES {
        queries.shuffle(&mut rng(0, "queries"));
        queries.truncate(SAMPLED_QUERIES);
    }
    queries
}

/// `score` of each of the `chosen` rows of `queries` and its squared distances to the gallery, which
/// lack a constant of the query.
fn each_query<T: Send>(
    (queries, chosen): (&Blocks, &[usize]),
    gallery: Embedding,
    score: impl Fn(usize, &mut [f64]) -> T + Sync,
) -> Vec<T> {
    /// Queries in one product.
    const TILE: usize = 32;
    let (squares, columns) = (row_dots(gallery.left, gallery.right), gallery.right.transposed());
    let of_tile = |chosen: &[usize]| {
        let shape = Shape::matrix(chosen.len(), queries.shape().cols);
        let mut tile =
            product(&Blocks::from_fn(shape, |_, i, j| queries.row(chosen[i])[j]), &columns);
        let mut scores = Vec::with_capacity(chosen.len());
        vectorized! {
            for (row, &query) in tile.rows_mut().zip(chosen) {
                for (entry, &square) in row.iter_mut().zip(squares.iter()) {
                    *entry = entry.mul_add(-2.0, square);
                }
                scores.push(score(query, row));
            }
        }
        scores
    };
    chosen.par_chunks(TILE).flat_map_iter(of_tile).collect()
}

/// The fraction of `queries`, given by their left side, whose nearest in the gallery has their label.
/// If they `are_the_gallery`, each is left out of its own search.
pub fn nearest_neighbour_accuracy(
    (queries, query_labels): (&Blocks, &[usize]),
    (gallery, gallery_labels): (Embedding, &[usize]),
    are_the_gallery: bool,
) -> f64 {
    let chosen = affordable((0..query_labels.len()).collect(), gallery_labels.len());
    let hits = each_query(
        (queries, &chosen),
        gallery,
        #[inline(always)]
        |query, distances| {
            if are_the_gallery {
                distances[query] = f64::INFINITY;
            }
            let least =
                distances.iter().fold(f64::INFINITY, |least, &distance| least.min(distance));
            let nearest = distances.iter().position(|&distance| distance == least);
            nearest.is_some_and(|k| gallery_labels[k] == query_labels[query])
        },
    );
    hits.iter().filter(|&&hit| hit).count() as f64 / chosen.len() as f64
}

/// The ranks at which retrieval is scored, with the names of their columns.
const RANKS: [(&str, usize); 3] = [("rank1", 1), ("rank5", 5), ("rank10", 10)];

/// Samples that each query the rest for others of their class.
pub struct Retrieval {
    labels: Vec<usize>,
    /// The samples of each class.
    members: Vec<Vec<usize>>,
    /// A sample never counts as a match for one from its own camera.
    cameras: Vec<usize>,
    queries: Vec<usize>,
    /// The samples that are no queries, because they have nothing to find.
    pub unmatched: usize,
}

impl Retrieval {
    pub fn new(labels: &[usize], members: Vec<Vec<usize>>, cameras: Option<&[usize]>) -> Self {
        let cameras = cameras.map_or_else(|| (0..labels.len()).collect(), <[usize]>::to_vec);
        let has_two_cameras =
            |class: &Vec<usize>| class.iter().any(|&sample| cameras[sample] != cameras[class[0]]);
        let matched: Vec<bool> = members.iter().map(has_two_cameras).collect();
        let queries = Vec::from_iter((0..labels.len()).filter(|&query| matched[labels[query]]));
        let unmatched = labels.len() - queries.len();
        let queries = affordable(queries, labels.len());
        Self { labels: labels.to_vec(), members, cameras, queries, unmatched }
    }

    /// Mean average precision and rank-k rates. A tie counts against the match, as in
    /// scikit-learn's average precision.
    pub fn scores(&self, rows: &Blocks) -> Vec<(&'static str, f64)> {
        let each = each_query((rows, &self.queries), Embedding::of(rows), |query, distances| {
            self.of_query(query, distances)
        });
        let count = each.len() as f64;
        let precision = each.iter().map(|(precision, _)| precision).sum::<f64>() / count;
        let rate = |rank| each.iter().filter(|(_, wrong)| *wrong < rank).count() as f64 / count;
        [("map", precision)]
            .into_iter()
            .chain(RANKS.map(|(name, rank)| (name, rate(rank))))
            .collect()
    }

    /// The average precision, and the number of wrong samples before the first match.
    fn of_query(&self, query: usize, distances: &mut [f64]) -> (f64, usize) {
        let mut matches = Vec::new();
        for &sample in &self.members[self.labels[query]] {
            let distance = std::mem::replace(&mut distances[sample], f64::INFINITY);
            matches.extend((self.cameras[sample] != self.cameras[query]).then_some(distance));
        }
        matches.sort_unstable_by(f64::total_cmp);
        // Only the matches need an order. Each wrong sample is counted at the first that it precedes.
        let mut wrong_before = vec![0; matches.len() + 1];
        for &distance in distances.iter() {
            wrong_before[matches.partition_point(|&reach| reach < distance)] += 1;
        }
        let (mut right, mut wrong, mut precision) = (0, 0, 0.0);
        for tied in matches.chunk_by(|a, b| a == b) {
            (right, wrong) = (right + tied.len(), wrong + wrong_before[right]);
            precision += (tied.len() * right) as f64 / (right + wrong) as f64;
        }
        (precision / matches.len() as f64, wrong_before[0])
    }
}
