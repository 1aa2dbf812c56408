//! rmo's own HDF5 layout: its version, and how a data set is written in it.

use std::collections::BTreeMap;
use std::path::Path;

use super::hdf5::{self, Writer, Written};
use super::{Content, Entries, Entry, Graph, SampleShape, Samples, Split, Values, WeightedMap};
use crate::Result;

const VERSION_ATTRIBUTE: &str = "rmo_data_version";
const VERSION: u32 = 1;

/// Refuses a file from a newer release. One with no version has version 1.
pub fn check_version(attributes: &BTreeMap<String, String>) -> Result<(), String> {
    match attributes.get(VERSION_ATTRIBUTE) {
        Some(version) if !matches!(version.parse(), Ok(1..=VERSION)) => Err(format!(
            "it has version {version} of the data layout, and this rmo reads version {VERSION}. \
             Use a newer rmo"
        )),
        _ => Ok(()),
    }
}

/// Replaces the file at `path` with `content`, whole or not at all.
pub fn write(path: &Path, content: &Content) -> Result<()> {
    hdf5::create(path, |file| {
        file.attribute(VERSION_ATTRIBUTE, &VERSION.to_string())?;
        match content {
            Content::Samples(samples) | Content::Views(samples, _) => {
                let Samples { train, test, classes } = &**samples;
                write_split(file, "train", train, classes)?;
                test.iter().try_for_each(|test| write_split(file, "test", test, classes))
            }
            Content::Entries(entries) => {
                write_entries(file, "train", &entries.train, entries)?;
                write_entries(file, "test", &entries.test, entries)
            }
            Content::Maps(maps) => write_maps(file, maps),
            Content::Graph(graph) => write_graph(file, graph),
            Content::Poses(poses) => {
                write_graph(file, &poses.graph)?;
                let shape = [poses.graph.edges.len(), poses.dimension, poses.dimension];
                file.numbers("edges/rotation", &shape, &poses.rotations, 1.0)
            }
        }
    })
}

fn write_split(file: &mut Writer, group: &str, split: &Split, classes: &[String]) -> Written {
    let shape = match split.shape {
        SampleShape::Vector(length) => vec![split.count(), length],
        SampleShape::Spd(side) => vec![split.count(), side, side],
    };
    let x = format!("{group}/x");
    match &split.values {
        Values::U8(values) => file.numbers(&x, &shape, values, split.scale)?,
        Values::F32(values) => file.numbers(&x, &shape, values, split.scale)?,
        Values::F64(values) => file.numbers(&x, &shape, values, split.scale)?,
    }
    if let Some(labels) = &split.labels {
        write_names(file, &format!("{group}/y"), classes, labels.iter().copied())?;
    }
    if let Some(cameras) = &split.cameras {
        let cameras: Vec<u64> = cameras.iter().map(|&camera| camera as u64).collect();
        file.numbers(&format!("{group}/camera"), &[cameras.len()], &cameras, 1.0)?;
    }
    Ok(())
}

fn write_entries(file: &mut Writer, group: &str, split: &[Entry], all: &Entries) -> Written {
    if split.is_empty() {
        return Ok(());
    }
    write_names(file, &format!("{group}/row"), &all.rows, split.iter().map(|e| e.row as usize))?;
    let columns = split.iter().map(|entry| entry.column as usize);
    write_names(file, &format!("{group}/column"), &all.columns, columns)?;
    let values: Vec<f64> = split.iter().map(|entry| entry.value).collect();
    file.numbers(&format!("{group}/value"), &[values.len()], &values, 1.0)
}

fn write_graph(file: &mut Writer, Graph { nodes, edges }: &Graph) -> Written {
    write_names(file, "nodes", nodes, 0..nodes.len())?;
    write_names(file, "edges/from", nodes, edges.iter().map(|edge| edge.from as usize))?;
    write_names(file, "edges/to", nodes, edges.iter().map(|edge| edge.to as usize))?;
    let weights: Vec<f64> = edges.iter().map(|edge| edge.weight).collect();
    file.numbers("edges/weight", &[weights.len()], &weights, 1.0)
}

fn write_maps(file: &mut Writer, maps: &[WeightedMap]) -> Written {
    for (number, map) in maps.iter().enumerate() {
        let values = map.rows.concat();
        let shape = [map.rows.len(), values.len() / map.rows.len()];
        file.numbers(&format!("maps/{number}"), &shape, &values, 1.0)?;
    }
    let weights: Vec<f64> = maps.iter().map(|map| map.weight).collect();
    file.numbers("weights", &[weights.len()], &weights, 1.0)
}

/// Writes `names[pick]` for each pick: as integers if that loses nothing, so `007` stays text.
fn write_names(
    file: &mut Writer,
    path: &str,
    names: &[String],
    picks: impl ExactSizeIterator<Item = usize>,
) -> Written {
    let integer = |name: &String| name.parse::<i64>().ok().filter(|n| n.to_string() == *name);
    match names.iter().map(integer).collect::<Option<Vec<i64>>>() {
        Some(integers) => file.numbers(
            path,
            &[picks.len()],
            &picks.map(|at| integers[at]).collect::<Vec<_>>(),
            1.0,
        ),
        None => file.texts(path, &picks.map(|at| names[at].as_str()).collect::<Vec<_>>()),
    }
}

/// Whether the file at `path` is one that [`write()`] wrote, or the damaged remains of an HDF5 file.
pub fn is_ours(path: &Path) -> bool {
    hdf5::has_signature(path)
        && hdf5::open(path).map_or(true, |file| file.attributes.contains_key(VERSION_ATTRIBUTE))
}
