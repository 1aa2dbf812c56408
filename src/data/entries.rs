//! Reads (row, column, value) triplets, such as ratings.

use super::labels::{self, Numbering};
use super::naming::{Meaning, Side};
use super::shelf::Shelf;
use super::stored::Stored;
use super::texts::Texts;
use super::wording::quoted;
use super::{Entries, Entry, Source, Values, holdout};
use crate::Result;

/// The arrays `row`, `column` and `value` of one split.
type Triplets<'a> = [&'a Stored; 3];

/// The triplets in `group`, which is empty for the root or ends in a slash.
fn in_group<'a>(shelf: &'a Shelf, group: &str) -> Option<Triplets<'a>> {
    let find = |name| shelf.find(&format!("{group}{name}"));
    Some([
        find("row")?,
        find("column").or_else(|| find("col"))?,
        find("value").or_else(|| find("data"))?,
    ])
}

/// The triplets in groups that are, or are not, named for the test split.
fn on_side(shelf: &Shelf, is_test: bool) -> Vec<Triplets<'_>> {
    let groups = shelf.listed().filter_map(|array| array.name.strip_suffix("row"));
    let groups = groups.filter(|group| (Meaning::of(group).side == Side::Test) == is_test);
    groups.filter_map(|group| in_group(shelf, group)).collect()
}

/// Whether `shelf` holds triplets.
pub fn are_on(shelf: &Shelf) -> bool {
    !on_side(shelf, false).is_empty()
}

/// The entries on a shelf that has some. `second` is the file of `--test-data`.
pub fn read(
    shelf: &Shelf,
    second: Option<&Shelf>,
    source: &Source,
    notices: &mut Vec<String>,
) -> Result<Entries> {
    let home = second.unwrap_or(shelf);
    let mut tests = on_side(home, true);
    if second.is_some() && tests.is_empty() {
        tests = on_side(home, false);
    }
    let (train, test) = match (&on_side(shelf, false)[..], &tests[..]) {
        (_, []) if second.is_some() => return Err(home.error("it holds no triplets")),
        (_, [_]) if source.test_fraction.is_some() => {
            return Err(home.error("it has a test split already, so leave out --test-fraction"));
        }
        (&[train], [] | [_]) => (part(train)?, tests.first().copied().map(part).transpose()?),
        _ => {
            return Err(shelf
                .error("there are several sets of triplets. Name the test set with --test-data"));
        }
    };

    let rows = Numbering::new(Some(&train.rows), test.as_ref().map(|test| &test.rows));
    let columns = Numbering::new(Some(&train.columns), test.as_ref().map(|test| &test.columns));
    let entries = |part: Part| {
        let positions = rows.of(&part.rows).into_iter().zip(columns.of(&part.columns));
        let entry =
            |((row, column), value)| Entry { row: row as u32, column: column as u32, value };
        positions
            .zip(part.values.iter().map(|value| value * part.scale))
            .map(entry)
            .collect::<Vec<_>>()
    };
    let (train, test) = (entries(train), test.map(entries).unwrap_or_default());
    let unseen =
        |e: &&Entry| e.row as usize >= rows.in_first || e.column as usize >= columns.in_first;
    let unseen = test.iter().filter(unseen).count();
    let mut all = Entries { rows: rows.names, columns: columns.names, train, test };
    refuse_repeats(&all).map_err(|cause| shelf.error(cause))?;

    if let Some(fraction) = source.test_fraction {
        let strata: Vec<usize> = all.train.iter().map(|entry| entry.column as usize).collect();
        let halves =
            holdout::split(&strata, fraction, source.split_seed).map_err(|e| shelf.error(e))?;
        [all.train, all.test] = halves.map(|half| half.iter().map(|&at| all.train[at]).collect());
    } else if all.test.is_empty() {
        notices.push(format!("{}: {}", shelf.origin, super::NO_TEST_SPLIT));
    } else if unseen > 0 {
        notices.push(format!(
            "{}: {unseen} test entries are in rows or columns that training lacks",
            home.origin
        ));
    }
    Ok(all)
}

struct Part {
    rows: Texts,
    columns: Texts,
    values: Values,
    scale: f64,
}

fn part([row, column, value]: Triplets) -> Result<Part> {
    let (rows, columns, values) =
        (labels::names(row)?, labels::names(column)?, value.numbers_along(0)?);
    if values.len() == 0 {
        return Err(value.error("the array is empty"));
    } else if rows.codes.len() != values.len() || columns.codes.len() != values.len() {
        return Err(value.error(format!("it must be as long as {row} and {column}")));
    } else if let Some(at) = values.first_not_finite(value.scale) {
        return Err(value.error(format!("entry {at} (from 0) is not finite")));
    }
    Ok(Part { rows, columns, values, scale: value.scale })
}

fn refuse_repeats(entries: &Entries) -> Result<(), String> {
    let all = entries.train.iter().chain(&entries.test);
    let mut positions: Vec<_> = all.map(|entry| (entry.row, entry.column)).collect();
    positions.sort_unstable();
    let Some(&[(row, column), _]) = positions.windows(2).find(|pair| pair[0] == pair[1]) else {
        return Ok(());
    };
    let (row, column) = (&entries.rows[row as usize], &entries.columns[column as usize]);
    Err(format!(
        "row {} and column {} have more than one value. Keep one",
        quoted(row),
        quoted(column)
    ))
}
