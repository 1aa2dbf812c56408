//! Matrix Market files: a banner, the size, then the stored entries or all of them.
//!
//! The reader in `sprs` takes no dense files, and its errors name neither the line nor the cause.

use super::input::{at_line, lines, parse};
use crate::data::stored::{COMPLEX_NUMBERS, Cells, Stored};
use crate::data::wording::quoted;
use crate::data::{Entry, Values};

/// The lines below the size, each with its number.
type Lines<'a> = Box<dyn Iterator<Item = (usize, &'a str)> + 'a>;

fn banner(text: &str) -> String {
    let first = text.trim_start_matches('\u{feff}').trim_start().split(['\n', '\r']).next();
    first.filter(|line| line.starts_with('%')).unwrap_or_default().to_lowercase()
}

pub fn is_header(text: &str) -> bool {
    banner(text).trim_start_matches('%').starts_with("matrixmarket")
}

/// The file's one matrix.
pub fn open(text: &str, name: &str) -> Result<Stored, String> {
    let banner = banner(text);
    let words: Vec<&str> = banner.split_whitespace().collect();
    let &[_, "matrix", layout @ ("coordinate" | "array"), field, symmetry] = &words[..] else {
        return Err(
            "the banner must be like `%%MatrixMarket matrix coordinate real general`".into()
        );
    };
    // What an entry is multiplied by to give the one across the diagonal.
    let mirror = match symmetry {
        "general" => None,
        "symmetric" | "hermitian" => Some(1.0),
        "skew-symmetric" => Some(-1.0),
        other => return Err(format!("the banner has the unknown symmetry {}", quoted(other))),
    };
    let mut lines = lines(text, '%');
    let (number, size) = lines.next().ok_or("the file ends before the line with its size")?;
    let size = size.split_whitespace().map(|word| parse::<u32>(word, "a size").map(|n| n as usize));
    let size: Vec<usize> = size.collect::<Result<_, _>>().map_err(at_line(number))?;
    match (layout, &size[..]) {
        (_, [rows, columns, ..]) if mirror.is_some() && rows != columns => {
            Err(format!("line {number}: a {symmetry} matrix must be square"))
        }
        (_, &[rows, columns, ..]) if field == "complex" => {
            Ok(Stored::other(name, vec![rows, columns], COMPLEX_NUMBERS))
        }
        ("coordinate", &[rows, columns, count]) => {
            let mut entries = stored_entries(Box::new(lines), [rows, columns], field == "pattern")?;
            expect_count(entries.len(), count)?;
            if let Some(sign) = mirror {
                entries.extend(mirrored(&entries, sign));
            }
            Ok(Stored::sparse(name, [rows, columns], move || Ok(entries.clone())))
        }
        ("array", &[rows, columns]) => {
            let values = Values::F64(all_entries(Box::new(lines), [rows, columns], mirror)?);
            Ok(Stored::of_cells(name, vec![rows, columns], Cells::Numbers(values)))
        }
        _ => Err(format!(
            "line {number} must give the rows, the columns and, for `coordinate`, the entries"
        )),
    }
}

fn expect_count(found: usize, declared: usize) -> Result<(), String> {
    if found == declared {
        return Ok(());
    }
    Err(format!("it declares {declared} entries and has {found}: the file is cut short or damaged"))
}

fn mirrored(entries: &[Entry], sign: f64) -> Vec<Entry> {
    let across = |e: &Entry| Entry { row: e.column, column: e.row, value: sign * e.value };
    entries.iter().filter(|entry| entry.row != entry.column).map(across).collect()
}

fn stored_entries(lines: Lines, shape: [usize; 2], is_pattern: bool) -> Result<Vec<Entry>, String> {
    let index = |word: &str, length: usize| match parse::<u32>(word, "an index")? {
        index if (1..=length).contains(&(index as usize)) => Ok(index - 1),
        index => Err(format!("the index {index} is not from 1 to {length}")),
    };
    let entry = |line: &str| {
        let mut words = line.split_whitespace();
        let (row, column, value) = match [(); 4].map(|()| words.next()) {
            [Some(row), Some(column), None, _] if is_pattern => (row, column, 1.0),
            [Some(row), Some(column), Some(value), None] => {
                (row, column, parse(value, "a number")?)
            }
            _ => return Err(format!("{} is not a row, a column and a value", quoted(line))),
        };
        Ok(Entry { row: index(row, shape[0])?, column: index(column, shape[1])?, value })
    };
    lines.map(|(number, line)| entry(line).map_err(at_line(number))).collect()
}

/// A dense matrix, row by row. The file lists its columns, or their parts below the diagonal.
fn all_entries(
    lines: Lines,
    [rows, columns]: [usize; 2],
    mirror: Option<f64>,
) -> Result<Vec<f64>, String> {
    let mut listed = Vec::<f64>::new();
    for (number, line) in lines {
        for word in line.split_whitespace() {
            listed.push(parse(word, "a number").map_err(at_line(number))?);
        }
    }
    // A skew-symmetric matrix leaves out its diagonal too.
    let skipped = usize::from(mirror == Some(-1.0));
    let count = mirror.map_or(rows * columns, |_| rows * (rows + 1) / 2 - skipped * rows);
    expect_count(listed.len(), count)?;
    let top = |column: usize| mirror.map_or(0, |_| column + skipped);
    let places = (0..columns).flat_map(|column| (top(column)..rows).map(move |row| (row, column)));
    let mut full = vec![0.0; rows * columns];
    for (value, (row, column)) in listed.into_iter().zip(places) {
        if let Some(sign) = mirror {
            full[column * columns + row] = sign * value;
        }
        full[row * columns + column] = value;
    }
    Ok(full)
}
