//! Edge lists: two nodes and an optional weight on each line, perhaps under Gset's line `n m`.

use unicode_normalization::UnicodeNormalization;

use super::dialect::{self, Row, SAMPLE_ROWS, is_number, is_one_of};
use crate::data::archive::Archive;
use crate::data::stored::{Cells, Stored};
use crate::data::texts::Texts;
use crate::data::wording::quoted;
use crate::data::{DecimalMark, Source, Values, limits};

/// What a header may call an edge's two ends, and its weight.
const COLUMN_NAMES: [&[&str]; 3] = [
    &[
        "source",
        "src",
        "from",
        "fromnodeid",
        "node1",
        "id1",
        "u",
        "i",
        "child",
        "descendant",
        "head",
    ],
    &["target", "dst", "to", "tonodeid", "node2", "id2", "v", "j", "parent", "ancestor", "tail"],
    &["weight", "w", "value"],
];

/// The text without its comments and NetworkX's braces, and what separates its cells.
fn cleaned<'a>(lines: impl Iterator<Item = &'a str>) -> (String, u8) {
    let mut text = String::new();
    for line in lines.map(|line| line.trim_start_matches('\u{feff}').trim_end()) {
        if let Some((nodes, weight)) = line.split_once("{'weight':") {
            text.extend([nodes, weight.split([',', '}']).next().unwrap_or_default().trim()]);
        } else if !line.trim_start().starts_with(['#', '%']) {
            text += line.trim_end_matches("{}");
        }
        text.push('\n');
    }
    let sample: Vec<_> = text.lines().filter(|line| !line.is_empty()).take(SAMPLE_ROWS).collect();
    // Between plain numbers, tabs and spaces are alike.
    if sample.iter().all(|line| line.split_whitespace().all(|word| word.parse::<f64>().is_ok())) {
        return (text.replace('\t', " "), b' ');
    }
    let splits_most = |&delimiter: &u8| {
        let is_split = |line: &str| line.contains(char::from(delimiter));
        // A comma after a space-separated pair is a decimal mark.
        let is_decimal = |line: &str| {
            let words = || line.split_whitespace();
            delimiter == b','
                && words().count() == 3
                && words().next().is_some_and(|w| !w.contains(','))
                && words().next_back().is_some_and(is_number)
        };
        2 * sample.iter().filter(|line| is_split(line) && !is_decimal(line)).count() >= sample.len()
    };
    let delimiter = b"\t;|,".iter().copied().find(splits_most).unwrap_or(b' ');
    (text, delimiter)
}

fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(if text.contains('\n') { '\n' } else { '\r' })
}

/// The counts of nodes and edges, if `row` could be Gset's first line.
fn counts(row: &Row) -> Option<[usize; 2]> {
    let count = |column| row.cell(column).parse().ok();
    Some([count(0)?, count(1)?]).filter(|_| row.width() == 2)
}

/// The columns of the two ends and of any weight, if `row` names them.
fn named_columns(row: &Row) -> Option<([usize; 2], Option<usize>)> {
    let [from, to, weight] =
        COLUMN_NAMES.map(|names| row.cells().position(|c| is_one_of(names, c)));
    Some(([from?, to?], weight.or((row.width() == 3 && from? + to? == 1).then_some(2))))
}

/// Whether a table can only be an edge list: it has Gset's first line, a header such as
/// `source,target`, or two columns of names.
pub fn is_evident(text: &str, source: &Source) -> bool {
    let (start, delimiter) = cleaned(split_lines(text).take(SAMPLE_ROWS));
    let rows: Vec<Row> = dialect::rows(&start, delimiter).collect();
    let is_settled = source.label.is_some() || source.no_labels || !source.triplets.is_empty();
    let ([first, rest @ ..], false) = (&rows[..], is_settled) else { return false };
    let is_node = |cell: &str| cell.parse::<u64>().is_ok();
    let is_weighted = |row: &Row| row.width() == 3 && row.cells().take(2).all(is_node);
    let is_named_pair = |row: &Row| row.width() == 2 && !row.cells().any(is_number);
    // Letters such as `i`, `j`, `u` and `v` head ratings and features too.
    let has_header =
        first.width() <= 3 && first.cell(0).len() > 1 && named_columns(first).is_some();
    !rest.is_empty()
        && (has_header
            || (counts(first).is_some() && rest.iter().all(is_weighted))
            || (delimiter != b' ' && rows.iter().all(is_named_pair)))
}

/// The arrays `edges/from`, `edges/to` and `edges/weight`, and `nodes` if the file counts them.
pub fn open(text: &str, source: &Source) -> Result<Archive, String> {
    let (text, delimiter) = cleaned(split_lines(text));
    let rows = || dialect::rows(&text, delimiter);
    let mut notices = Vec::new();
    let header = match source.header {
        Some(0) => None,
        Some(line) => Some(
            rows()
                .find(|row| row.line == line)
                .ok_or(format!("--header {line}: that line is blank"))?,
        ),
        None => find_header(&text, delimiter),
    };
    let above = header.as_ref().map_or(0, |header| header.line);
    let body = || rows().filter(|row| row.line > above);
    let first = body().next().ok_or("there are no edges")?;
    let named = header.as_ref().and_then(named_columns);
    let (ends, weight) = named.unwrap_or(([0, 1], (first.width() > 2).then_some(2)));
    let detect = || dialect::decimal_mark(body(), weight.as_slice(), delimiter);
    let mark = source.decimal.map_or_else(detect, Ok)?;

    let (mut names, mut weights) = (Vec::new(), Vec::new());
    for row in body() {
        let (line, cells) = (row.line, row.width());
        if ends.iter().any(|&end| row.cell(end).is_empty()) || (named.is_none() && cells > 3) {
            return Err(format!(
                "line {line} has {} cells, and an edge is two nodes and an optional weight",
                row.filled()
            ));
        } else if named.is_none() && cells != first.width() {
            return Err(format!(
                "line {line} has {cells} cells, but line {} has {}: give every edge a weight, or none",
                first.line,
                first.width()
            ));
        }
        names.push(ends.map(|end| node_name(row.cell(end))));
        let cell = weight.map_or("1", |column| row.cell(column));
        let bad_weight =
            || format!("line {line}: the weight {} is not a finite number", quoted(cell));
        weights.push(dialect::number(cell, mark).ok_or_else(bad_weight)?);
    }

    let count = weights.len();
    let [from, to] = [0, 1].map(|end| names.iter().map(|pair| &pair[end]).collect::<Texts>());
    let mut arrays = Vec::new();
    if let Some([nodes, edges]) = header.as_ref().and_then(counts) {
        if edges != count {
            return Err(format!(
                "line {above} declares {edges} edges, and {count} follow. If that line is an edge, pass --header 0"
            ));
        }
        limits::check_nodes(nodes, count)?;
        let start = usize::from(!from.names.iter().chain(&to.names).any(|name| name == "0"));
        let is_counted =
            |name: &String| name.parse().is_ok_and(|n| (start..start + nodes).contains(&n));
        if let Some((row, _)) = body().zip(&names).find(|(_, pair)| !pair.iter().all(is_counted)) {
            return Err(format!(
                "line {}: a node must be from {start} to {}, as line {above} declares {nodes}",
                row.line,
                (start + nodes).saturating_sub(1)
            ));
        }
        let all = (start..start + nodes).map(|node| node as f64).collect();
        arrays.push(Stored::of_cells("nodes", vec![nodes], Cells::Numbers(all)));
        if weight.is_none() && source.header.is_none() {
            notices.push(format!(
                "line {above} counts the nodes and edges; --header 0 reads it as an edge"
            ));
        }
    } else if above > 0 {
        notices.push(format!("the edges begin below line {above}"));
    } else if source.header.is_none()
        && !is_number(first.cell(0))
        && !names[1..].as_flattened().iter().any(|name| names[0].contains(name))
    {
        let line = first.line;
        notices
            .push(format!("line {line} is an edge; if it names the columns, pass --header {line}"));
    }
    arrays.extend([
        Stored::of_cells("edges/from", vec![count], Cells::Text(from)),
        Stored::of_cells("edges/to", vec![count], Cells::Text(to)),
        Stored::of_cells("edges/weight", vec![count], Cells::Numbers(Values::F64(weights))),
    ]);
    Ok(Archive { arrays, notices, has_table: true, ..Archive::default() })
}

/// `numpy.savetxt` writes the node 1 as `1.000e+00`.
fn node_name(cell: &str) -> String {
    let whole = |n: &f64| {
        n.fract() == 0.0 && cell.contains('.') && (cell.contains('e') || cell.ends_with(".0"))
    };
    dialect::number(cell, DecimalMark::Point)
        .filter(whole)
        .map_or_else(|| cell.nfc().collect(), |n| n.to_string())
}

/// The last line above the edges: Gset's counts, the names of the columns, or a title.
fn find_header(text: &str, delimiter: u8) -> Option<Row> {
    let mut sample: Vec<Row> = dialect::rows(text, delimiter).take(SAMPLE_ROWS).collect();
    let later = &sample[sample.len() / 2..];
    let is_numeric = |column| later.iter().all(|row| is_number(row.cell(column)));
    let has_digit = |cell: &str| cell.contains(char::is_numeric);
    let is_node = |cell: &str| later.iter().any(|row| row.cell(0) == cell || row.cell(1) == cell);
    // A line with one bad cell is an edge, to be refused, and not a heading.
    let is_heading = |row: &&Row| {
        let [first, second, third] = [0, 1, 2].map(|column| row.cell(column));
        let is_title = row.filled() == 1 && !is_number(first);
        let heads_numbers =
            is_numeric(0) && !is_number(first) && !row.cells().skip(1).all(is_number);
        let is_word = third.starts_with(char::is_alphabetic)
            && !has_digit(third)
            && !dialect::is_missing(third)
            && third.parse::<f64>().is_err();
        let heads_weights =
            is_numeric(2) && is_word && !is_number(first) && !is_node(first) && !is_node(second);
        is_title
            || (named_columns(row).is_some() && first.len() != 1)
            || heads_numbers
            || heads_weights
    };
    let mut headings = sample.iter().take_while(is_heading).count();
    // Nothing but edges follows the names of the columns.
    headings = sample[..headings]
        .iter()
        .position(|row| named_columns(row).is_some())
        .map_or(headings, |at| at + 1);
    let has_counts = match &sample[headings..] {
        [first, second, ..] => counts(first).is_some_and(|[nodes, edges]| {
            let rest = || dialect::rows(text, delimiter).skip(headings + 1);
            let is_counted = |cell: &str| cell.parse().is_ok_and(|node: usize| node <= nodes);
            // If `edges` is above every node, this is the first line of a file that was cut short.
            second.width() == 3
                || (rest().all(|row| row.cells().take(2).all(is_counted))
                    && (edges > nodes + 1 || edges == rest().count()))
        }),
        _ => false,
    };
    sample.truncate(headings + usize::from(has_counts));
    sample.pop()
}
