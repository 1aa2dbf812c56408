//! Reads a graph from lists of its edges' ends, or from its adjacency matrix.

use std::collections::HashMap;

use faer::{Mat, MatRef};

use super::archive::Archive;
use super::labels::{self, Numbering};
use super::stored::Stored;
use super::texts::{Texts, plain_spelling};
use super::wording::{counted, quoted};
use super::{Content, Edge, Entry, Graph, Poses, Source, choose, limits};
use crate::Result;

/// How far an entry of RᵀR may be from the identity's: a hundred steps in f32.
const ROTATION_TOLERANCE: f64 = 1e-5;

/// The array `edges/NAME`, in the group that `--x` names or else in the only one that has it.
fn edge_array<'a>(archive: &'a Archive, source: &Source, name: &str) -> Option<&'a Stored> {
    let path = format!("edges/{name}");
    if let Some(group) = &source.x {
        return archive.find(&format!("{group}/{path}"));
    }
    let mut found = archive.listed().filter(|array| array.name.ends_with(&path));
    found.next().filter(|_| found.next().is_none())
}

/// Whether `archive` lists edges.
pub fn is_in(archive: &Archive, source: &Source) -> bool {
    ["from", "to"].iter().all(|name| edge_array(archive, source, name).is_some())
}

/// The graph in `archive`, with the rotations on its edges if it has them and they are wanted.
pub fn read(
    archive: &Archive,
    source: &Source,
    with_rotations: bool,
    notices: &mut Vec<String>,
) -> Result<Content> {
    if source.test_data.is_some() || source.test_fraction.is_some() {
        return Err(archive
            .error("a graph has no test split, so leave out --test-data and --test-fraction"));
    }
    let array = |name| edge_array(archive, source, name);
    let mut graph = match (array("from"), array("to")) {
        (Some(from), Some(to)) => of_lists(archive.find("nodes"), [from, to], array("weight"))?,
        _ => of_matrix(&choose::train_samples(archive, source)?)?,
    };
    if let Some(edge) = graph.edges.iter().find(|edge| !edge.weight.is_finite()) {
        let [from, to] = [edge.from, edge.to].map(|node| quoted(&graph.nodes[node as usize]));
        return Err(archive.error(format!(
            "the edge from {from} to {to} has the weight {}; weights must be finite",
            edge.weight
        )));
    }
    let mut note = |text: String| notices.push(format!("{}: {text}", archive.origin));
    if let Some([one, other]) = lookalikes(&graph.nodes) {
        note(format!("{} and {} are different nodes", quoted(one), quoted(other)));
    }
    let rotations = array("rotation").filter(|_| with_rotations);
    let rotations = rotations.map(|array| read_rotations(array, &graph)).transpose()?;

    let listed = graph.edges.len();
    graph.edges.retain(|edge| edge.from != edge.to);
    if graph.edges.is_empty() {
        return Err(archive.error("there is no edge between two different nodes"));
    } else if graph.edges.len() < listed {
        note(format!(
            "left out {} from a node to itself",
            counted(listed - graph.edges.len(), "edge", "edges")
        ));
    }
    if let Some((dimension, rotations)) = rotations {
        return Ok(Content::Poses(Poses { graph, dimension, rotations }));
    }
    if is_listed_both_ways(&graph.edges) {
        graph.edges.retain(|edge| edge.from < edge.to);
        note("every edge is listed in both directions, and counts once".into());
    }
    let repeats = count_repeats(&graph.edges);
    if repeats > 0 {
        note(format!(
            "{} the same nodes as an earlier one, and each counts",
            counted(repeats, "edge joins", "edges join")
        ));
    }
    Ok(Content::Graph(graph))
}

fn of_lists(nodes: Option<&Stored>, ends: [&Stored; 2], weights: Option<&Stored>) -> Result<Graph> {
    let (from, to) = (labels::names(ends[0])?, labels::names(ends[1])?);
    let count = from.codes.len();
    let values = weights.map_or_else(|| Ok(vec![1.0; count]), Stored::doubles)?;
    let lengths = [(Some(ends[1]), to.codes.len()), (weights, values.len())];
    if let Some((Some(array), _)) = lengths.iter().find(|(_, length)| *length != count) {
        return Err(array.error(format!("it must be as long as {}", ends[0])));
    }
    let declared = nodes.map(labels::names).transpose()?.unwrap_or_default();
    let all: Texts = [&declared, &from, &to].into_iter().flat_map(|texts| &texts.names).collect();
    let numbering = Numbering::new(Some(&all), None);
    let pairs = numbering.of(&from).into_iter().zip(numbering.of(&to));
    let edge = |((from, to), weight)| Edge { from: from as u32, to: to as u32, weight };
    Ok(Graph { edges: pairs.zip(values).map(edge).collect(), nodes: numbering.names })
}

/// The graph whose edges are the nonzero entries of a square matrix. Its nodes count from 1.
fn of_matrix(matrix: &Stored) -> Result<Graph> {
    let side = match matrix.shape[..] {
        [rows, columns] if rows == columns => rows,
        _ => {
            return Err(
                matrix.error("the task takes a graph: an edge list, or a square matrix of weights")
            );
        }
    };
    let entries = matrix.entries().unwrap_or_else(|| {
        let entry =
            |(at, value)| Entry { row: (at / side) as u32, column: (at % side) as u32, value };
        Ok(matrix
            .doubles()?
            .into_iter()
            .enumerate()
            .filter(|&(_, value)| value != 0.0)
            .map(entry)
            .collect())
    })?;
    limits::check_nodes(side, entries.len()).map_err(|cause| matrix.error(cause))?;
    let edge = |entry: Entry| Edge { from: entry.row, to: entry.column, weight: entry.value };
    let mut edges: Vec<Edge> =
        entries.into_iter().filter(|entry| entry.value != 0.0).map(edge).collect();
    edges.sort_by_key(|edge| (edge.from, edge.to));
    if is_listed_both_ways(&edges) {
        edges.retain(|edge| edge.from <= edge.to);
    }
    Ok(Graph { nodes: (1..=side).map(|node| node.to_string()).collect(), edges })
}

/// Two names that differ only in case or a final period, and so may be a slip.
fn lookalikes(names: &[String]) -> Option<[&String; 2]> {
    let mut seen = HashMap::new();
    names.iter().find_map(|name| Some([seen.insert(plain_spelling(name), name)?, name]))
}

/// Whether each edge has a twin of the same weight in the other direction.
fn is_listed_both_ways(edges: &[Edge]) -> bool {
    let mut balance = HashMap::<_, i64>::new();
    for &Edge { from, to, weight } in edges {
        *balance.entry((from.min(to), from.max(to), weight.to_bits())).or_default() +=
            from.cmp(&to) as i64;
    }
    balance.values().all(|&excess| excess == 0)
}

fn count_repeats(edges: &[Edge]) -> usize {
    let mut pairs: Vec<_> = edges.iter().map(|e| (e.from.min(e.to), e.from.max(e.to))).collect();
    pairs.sort_unstable();
    pairs.dedup();
    edges.len() - pairs.len()
}

/// The side of the rotations, and those of the edges between different nodes.
fn read_rotations(array: &Stored, graph: &Graph) -> Result<(usize, Vec<f64>)> {
    let count = graph.edges.len();
    let side = match array.shape[..] {
        [edges, rows, columns] if edges == count && rows == columns && rows > 1 => rows,
        _ => return Err(array.error(format!("it must be {count}×d×d, a rotation for each edge"))),
    };
    let (values, mut kept) = (array.doubles()?, Vec::new());
    for (at, (matrix, edge)) in values.chunks(side * side).zip(&graph.edges).enumerate() {
        let rotation = MatRef::from_row_major_slice(matrix, side, side);
        let error = rotation.transpose() * rotation - Mat::<f64>::identity(side, side);
        if !(error.is_all_finite()
            && error.norm_max() < ROTATION_TOLERANCE
            && rotation.determinant() > 0.0)
        {
            return Err(array.error(format!(
                "matrix {at} (from 0) is not a rotation, with RᵀR = I and det R = 1"
            )));
        } else if edge.from != edge.to {
            kept.extend(matrix);
        }
    }
    Ok((side, kept))
}
