//! A small data set with the traits that decide whether a task fits the whole one.
//!
//! `rmo data inspect` sets every task up on it, which takes milliseconds however large the data is.

use std::collections::HashMap;
use std::sync::Arc;

use super::{
    Content, Dataset, Edge, Entries, Entry, Graph, Poses, SampleShape, Samples, Split, Values,
};

/// The most classes of each split, and the most features: more than any task's defaults need.
const MAX_SIDE: usize = 48;
/// The most rows of an SPD matrix.
const MAX_SPD_SIDE: usize = 16;
/// The samples to keep, shared among the classes.
const SAMPLES: usize = 500;
/// The fewest samples to keep of a class that has them: a few-shot episode draws 20.
const MIN_OF_CLASS: usize = 20;
/// The most entries of a matrix.
const MAX_ENTRIES: usize = 2000;
/// The most nodes of a graph.
const MAX_NODES: usize = 100;

impl Dataset {
    /// A small data set that the same tasks fit.
    pub(crate) fn miniature(&self) -> Self {
        let content = match &self.content {
            Content::Samples(all) => Content::Samples(Arc::new(samples(all))),
            Content::Views(all, first) => Content::Views(Arc::new(samples(all)), *first),
            Content::Entries(all) => Content::Entries(entries(all)),
            Content::Maps(maps) => Content::Maps(maps.clone()),
            Content::Graph(all) => Content::Graph(subgraph(all).0),
            Content::Poses(Poses { graph, dimension, rotations }) => {
                let ((graph, kept), size) = (subgraph(graph), dimension * dimension);
                let rotations = kept.iter().flat_map(|at| &rotations[at * size..][..size]);
                Content::Poses(Poses {
                    graph,
                    dimension: *dimension,
                    rotations: rotations.copied().collect(),
                })
            }
        };
        Self { name: self.name.clone(), origin: self.origin.clone(), content }
    }
}

/// At most `count` of `items`, spread evenly from the least `key` to the greatest, in their order.
fn spread_over(mut items: Vec<usize>, count: usize, key: impl Fn(usize) -> f64) -> Vec<usize> {
    if items.len() > count {
        items.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        items = (0..count).map(|at| items[at * (items.len() - 1) / (count - 1).max(1)]).collect();
        items.sort_unstable();
    }
    items
}

/// Keeps the rarest and the commonest class, the narrowest and the widest feature, whether there
/// are more classes than features, and whether the features are an odd number.
fn samples(all: &Samples) -> Samples {
    let counts = all.train.class_counts(all.classes.len());
    let (known, novel): (Vec<_>, Vec<_>) = (0..counts.len()).partition(|&class| counts[class] > 0);
    let width = all.train.shape.width();
    let has_more_classes = known.len() > width;
    let side = MAX_SIDE + width % 2;
    let known = spread_over(known, side + usize::from(has_more_classes), |c| counts[c] as f64);
    let test_counts =
        all.test.as_ref().map(|test| test.class_counts(counts.len())).unwrap_or_default();
    let novel =
        spread_over(novel, MAX_SIDE, |class| test_counts.get(class).map_or(0.0, |&n| n as f64));
    let classes = [known, novel].concat();
    let numbers: HashMap<usize, usize> = classes.iter().copied().zip(0..).collect();

    let picks = |split: &Split| {
        let Some(labels) = &split.labels else {
            return spread_over((0..split.count()).collect(), SAMPLES, |sample| sample as f64);
        };
        let quota = (SAMPLES / classes.len().max(1)).max(MIN_OF_CLASS);
        let mut seen = vec![0; classes.len()];
        let mut has_place = |&class: &usize| {
            seen[class] += 1;
            seen[class] <= quota
        };
        (0..labels.len())
            .filter(|&at| numbers.get(&labels[at]).is_some_and(&mut has_place))
            .collect()
    };
    let (shape, positions) = match all.train.shape {
        SampleShape::Vector(_) => {
            let rows = picks(&all.train);
            let value = |row: usize, at: usize| all.train.values.get(row * width + at);
            let range = |at| {
                rows.iter()
                    .map(|&row| (value(row, at) - value(rows[0], at)).abs())
                    .fold(0.0, f64::max)
            };
            let ranges: Vec<f64> = (0..width).map(range).collect();
            let features = spread_over((0..width).collect(), side, |at| ranges[at]);
            (SampleShape::Vector(features.len()), features)
        }
        SampleShape::Spd(side) => {
            let kept = side.min(MAX_SPD_SIDE);
            (
                SampleShape::Spd(kept),
                (0..kept * kept).map(|at| at / kept * side + at % kept).collect(),
            )
        }
    };
    let shrink = |split: &Split| {
        let rows = picks(split);
        let places = rows.iter().flat_map(|row| positions.iter().map(move |at| row * width + at));
        Split {
            shape,
            values: Values::F64(places.map(|at| split.values.get(at)).collect()),
            scale: split.scale,
            labels: split
                .labels
                .as_ref()
                .map(|all| rows.iter().map(|&row| numbers[&all[row]]).collect()),
            cameras: split.cameras.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect()),
        }
    };
    Samples {
        train: shrink(&all.train),
        test: all.test.as_ref().map(shrink).filter(|test| test.count() > 0),
        classes: classes.iter().map(|&class| all.classes[class].clone()).collect(),
    }
}

/// The first rows and columns that have entries.
fn entries(all: &Entries) -> Entries {
    let (mut rows, mut columns) = (Renumbering::default(), Renumbering::default());
    let mut train = Vec::new();
    for entry in &all.train {
        if train.len() == MAX_ENTRIES {
            break;
        } else if let (Some(row), Some(column)) = (rows.peek(entry.row), columns.peek(entry.column))
        {
            rows.add(entry.row);
            columns.add(entry.column);
            train.push(Entry { row, column, value: entry.value });
        }
    }
    Entries {
        rows: rows.names(&all.rows),
        columns: columns.names(&all.columns),
        train,
        test: Vec::new(),
    }
}

/// A connected piece of the graph, with a node from outside if the graph is not connected, and
/// the places of its edges among the graph's.
fn subgraph(all: &Graph) -> (Graph, Vec<usize>) {
    let mut neighbours = vec![Vec::new(); all.nodes.len()];
    for edge in &all.edges {
        neighbours[edge.from as usize].push(edge.to);
        neighbours[edge.to as usize].push(edge.from);
    }
    let mut is_reached = vec![false; all.nodes.len()];
    let mut order = Vec::from_iter(all.edges.first().map(|edge| edge.from));
    order.iter().for_each(|&node| is_reached[node as usize] = true);
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        let is_new = |other: &&u32| !std::mem::replace(&mut is_reached[**other as usize], true);
        order.extend(neighbours[node as usize].iter().filter(is_new));
        next += 1;
    }
    let mut nodes = Renumbering::default();
    let unreached = is_reached.iter().position(|reached| !reached).map(|node| node as u32);
    unreached.into_iter().chain(order).take(MAX_NODES).for_each(|node| nodes.add(node));
    let inside = |(at, edge): (usize, &Edge)| {
        let (from, to) = (*nodes.0.get(&edge.from)?, *nodes.0.get(&edge.to)?);
        Some((Edge { from, to, ..*edge }, at))
    };
    let (edges, kept) = all.edges.iter().enumerate().filter_map(inside).unzip();
    (Graph { nodes: nodes.names(&all.nodes), edges }, kept)
}

/// New numbers for up to [`MAX_NODES`] old ones, in the order that they are added.
#[derive(Default)]
struct Renumbering(HashMap<u32, u32>);

impl Renumbering {
    /// The number that `old` has, or would get if there is a place left.
    fn peek(&self, old: u32) -> Option<u32> {
        self.0.get(&old).copied().or((self.0.len() < MAX_NODES).then_some(self.0.len() as u32))
    }

    fn add(&mut self, old: u32) {
        let next = self.0.len() as u32;
        self.0.entry(old).or_insert(next);
    }

    fn names(&self, all: &[String]) -> Vec<String> {
        let mut names = vec![String::new(); self.0.len()];
        self.0.iter().for_each(|(&old, &new)| names[new as usize].clone_from(&all[old as usize]));
        names
    }
}
