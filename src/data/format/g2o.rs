//! The rotations of a g2o pose graph. Its translations and information matrices are left out.

use std::collections::BTreeSet;

use super::input::{at_line, lines, parse};
use crate::data::Values;
use crate::data::archive::Archive;
use crate::data::stored::{Cells, Stored};
use crate::data::wording::{list, quoted};

/// How far the length of a quaternion may be from 1. Files often print only four digits.
const UNIT_TOLERANCE: f64 = 0.01;

pub fn is_start(text: &str) -> bool {
    let tags = ["VERTEX_SE", "EDGE_SE", "VERTEX_XY", "VERTEX_TRACKXYZ", "PARAMS_SE", "FIX "];
    lines(text, '#').next().is_some_and(|(_, line)| tags.iter().any(|tag| line.starts_with(tag)))
}

/// The arrays `edges/from`, `edges/to` and `edges/rotation`.
pub fn open(text: &str) -> Result<Archive, String> {
    let (mut ends, mut rotations) = ([Vec::new(), Vec::new()], Vec::new());
    let (mut dimension, mut skipped) = (None, BTreeSet::new());
    for (number, line) in lines(text, '#') {
        let words: Vec<&str> = line.split_whitespace().collect();
        let tag = words[0];
        if !matches!(tag, "EDGE_SE2" | "EDGE_SE3:QUAT") {
            if !tag.starts_with(|first: char| first.is_ascii_uppercase()) {
                return Err(format!("line {number}: {} is not a g2o tag", quoted(tag)));
            } else if !tag.starts_with("VERTEX") && tag != "FIX" {
                skipped.insert(tag);
            }
            continue;
        }
        let (nodes, rotation) = edge(tag, &words[1..]).map_err(at_line(number))?;
        let side = rotation.len().isqrt();
        if *dimension.get_or_insert(side) != side {
            return Err(format!("line {number}: the file has both EDGE_SE2 and EDGE_SE3:QUAT"));
        }
        ends.iter_mut().zip(nodes).for_each(|(end, node)| end.push(node));
        rotations.extend(rotation);
    }
    let (side, count) =
        (dimension.ok_or("no line is an EDGE_SE2 or an EDGE_SE3:QUAT")?, ends[0].len());
    let [from, to] = ends.map(|end| Cells::from_integers(end.into_iter()));
    let mut archive = Archive::from(vec![
        Stored::of_cells("edges/from", vec![count], from),
        Stored::of_cells("edges/to", vec![count], to),
        Stored::of_cells(
            "edges/rotation",
            vec![count, side, side],
            Cells::Numbers(Values::F64(rotations)),
        ),
    ]);
    if !skipped.is_empty() {
        archive
            .notices
            .push(format!("left out the lines tagged {}", list(skipped.iter().map(quoted))));
    }
    Ok(archive)
}

/// An edge's two nodes, and its rotation row by row.
fn edge(tag: &str, words: &[&str]) -> Result<([i128; 2], Vec<f64>), String> {
    let number = |word: &&str| match parse::<f64>(word, "a number")? {
        value if value.is_finite() => Ok(value),
        _ => Err(format!("{} is not a finite number", quoted(word))),
    };
    let numbers = words.iter().map(number).collect::<Result<Vec<_>, String>>()?;
    let rotation = match (tag, &numbers[..]) {
        ("EDGE_SE2", &[_, _, _, _, angle, ..]) => {
            let (sin, cos) = angle.sin_cos();
            vec![cos, -sin, sin, cos]
        }
        ("EDGE_SE2", _) => return Err("EDGE_SE2 needs two nodes, then x, y and an angle".into()),
        (_, &[_, _, _, _, _, x, y, z, w, ..]) => of_quaternion([x, y, z, w])?,
        _ => return Err(format!("{tag} needs two nodes, then x, y, z, qx, qy, qz and qw")),
    };
    Ok(([parse(words[0], "a node's number")?, parse(words[1], "a node's number")?], rotation))
}

fn of_quaternion(quaternion: [f64; 4]) -> Result<Vec<f64>, String> {
    let length = quaternion.iter().map(|part| part * part).sum::<f64>().sqrt();
    if (length - 1.0).abs() > UNIT_TOLERANCE {
        return Err(format!("the quaternion has length {length:.4}, not 1"));
    }
    let [x, y, z, w] = quaternion.map(|part| part / length);
    Ok([
        [1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y - z * w), 2.0 * (x * z + y * w)],
        [2.0 * (x * y + z * w), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z - x * w)],
        [2.0 * (x * z - y * w), 2.0 * (y * z + x * w), 1.0 - 2.0 * (x * x + y * y)],
    ]
    .concat())
}
