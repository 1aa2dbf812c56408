//! The neighbours of each node of a graph, and what else the tasks on graphs share.

use super::kind::require;
use crate::data::{Content, Dataset, Edge, Graph};
use crate::{Error, Result};

/// The graph of a data set.
pub fn graph(dataset: &Dataset) -> Result<&Graph> {
    match &dataset.content {
        Content::Graph(graph) => validate(graph).map(|()| graph),
        _ => {
            Err(Error::input("it needs a graph, as a list of edges or a square matrix of weights"))
        }
    }
}

/// Refuses what no file gives but a program may build.
pub fn validate(Graph { nodes, edges }: &Graph) -> Result<()> {
    require!(!edges.is_empty(), "the graph has no edge");
    for (at, &Edge { from, to, .. }) in edges.iter().enumerate() {
        require!((from.max(to) as usize) < nodes.len(), "edge {at} (from 0) names no node");
        require!(from != to, "edge {at} (from 0) joins node `{}` to itself", nodes[to as usize]);
    }
    Ok(())
}

/// The mean magnitude of the weights, which must leave room for losses and their squares.
pub fn mean_weight(Graph { edges, .. }: &Graph) -> Result<f64> {
    let mean = edges.iter().map(|edge| edge.weight.abs()).sum::<f64>() / edges.len() as f64;
    require!(
        (1e-30..=1e30).contains(&mean),
        "the weights have a mean magnitude of {mean:e}; rescale them nearer to 1"
    );
    Ok(mean)
}

/// A graph whose nodes are named by their numbers, from 1.
pub fn numbered(count: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let edge = |(from, to)| Edge { from: from as u32, to: to as u32, weight: 1.0 };
    let nodes = (1..=count).map(|node| node.to_string()).collect();
    Graph { nodes, edges: pairs.into_iter().map(edge).collect() }
}

/// One end's view of an edge.
#[derive(Clone, Copy)]
pub struct Link {
    /// The other end.
    pub node: u32,
    /// The edge's index in the graph.
    pub edge: u32,
    pub weight: f64,
}

/// The edges at each node, whichever their direction.
pub struct Adjacency {
    starts: Vec<usize>,
    links: Vec<Link>,
}

impl Adjacency {
    pub fn of(Graph { nodes, edges }: &Graph) -> Self {
        let both = |(edge, &Edge { from, to, weight }): (u32, &Edge)| {
            [(from, to), (to, from)].map(|(at, node)| (at as usize, Link { node, edge, weight }))
        };
        let mut ends = Vec::from_iter((0..).zip(edges).flat_map(both));
        ends.sort_by_key(|(at, link)| (*at, link.node));
        let starts = (0..=nodes.len()).map(|node| ends.partition_point(|end| end.0 < node));
        Self { starts: starts.collect(), links: ends.iter().map(|end| end.1).collect() }
    }

    /// The edges at a node, in the order of their other ends.
    #[inline(always)]
    pub fn at(&self, node: usize) -> &[Link] {
        &self.links[self.starts[node]..self.starts[node + 1]]
    }

    /// Every node once, breadth first from `root` and then from each node that is still unreached.
    /// Each comes with the edge that it was reached by, which the first of a component lacks.
    pub fn forest(&self, root: usize) -> Vec<(usize, Option<usize>)> {
        let count = self.starts.len() - 1;
        let (mut order, mut is_reached, mut visited) = (Vec::new(), vec![false; count], 0);
        let mut reach = |order: &mut Vec<_>, node: usize, by| {
            if !std::mem::replace(&mut is_reached[node], true) {
                order.push((node, by));
            }
        };
        for root in std::iter::once(root).chain(0..count) {
            reach(&mut order, root, None);
            while let Some(&(node, _)) = order.get(visited) {
                for link in self.at(node) {
                    reach(&mut order, link.node as usize, Some(link.edge as usize));
                }
                visited += 1;
            }
        }
        order
    }
}
