//! CSV, TSV and other tables of text: decides what each column is, and offers them as arrays.

mod dialect;
pub mod edges;
mod grid;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use unicode_normalization::UnicodeNormalization;

use super::archive::Archive;
use super::source::Request;
use super::stored::{Kind, Stored};
use super::texts::plain_spelling;
use super::wording::{list, quoted};
use super::{DecimalMark, Wanted};
use dialect::is_one_of;
use grid::{Gaps, Grid, is_numeric};

const LABEL_NAMES: [&str; 10] =
    ["label", "labels", "class", "classes", "classid", "target", "y", "gnd", "category", "species"];
const INDEX_NAMES: [&str; 7] = ["", "unnamed0", "id", "index", "idx", "sampleid", "rowid"];
const CAMERA_NAMES: [&str; 4] = ["camera", "cameraid", "cam", "camid"];
const TRIPLET_NAMES: [&[&str]; 3] = [
    &["row", "i", "user", "userid", "uid"],
    &["column", "col", "j", "item", "itemid", "iid", "movie", "movieid", "product", "productid"],
    &["value", "val", "rating", "score"],
];

/// Refuses labels such as `Setosa` and `setosa.`, which are as likely a slip as two classes.
fn refuse_lookalikes(grid: &Grid, column: usize) -> Result<(), String> {
    let (mut seen, mut spellings) = (HashSet::<String>::new(), HashMap::new());
    for row in grid.body() {
        if seen.contains(row.cell(column)) {
            continue;
        }
        let label: String = row.cell(column).nfc().collect();
        let plain = plain_spelling(&label);
        // In a set of letters, `a` and `A` are meant.
        let is_word = plain.chars().count() > 1
            && !dialect::is_number(&label)
            && !dialect::is_missing(&label);
        if is_word
            && seen.insert(label.clone())
            && let Some((other, line)) = spellings.insert(plain, (label.clone(), row.line))
        {
            return Err(format!(
                "the labels {} (line {line}) and {} (line {}) may be one class. Spell them alike, \
                 or pass --exact-labels",
                quoted(&other),
                quoted(&label),
                row.line
            ));
        }
    }
    Ok(())
}

/// The arrays of a table: `x`, `y` and `camera`; `row`, `column` and `value`; or, if it has one
/// column, that column under the name `stem`.
pub fn open(text: String, stem: &str, request: Request) -> Result<Archive, String> {
    let source = request.source;
    let is_name = |cell: &str| {
        let mut flagged = source.label.iter().chain(&source.ignore).chain(&source.triplets);
        // A lone `y` may be a label that means yes.
        (cell.len() > 1 && is_one_of(&LABEL_NAMES, cell))
            || (!dialect::is_number(cell) && flagged.any(|name| name == cell))
    };
    let mut notes = Vec::new();
    let grid = Grid::new(text, source.header, is_name, &mut notes)?;
    let (count, is_used) = grid.survey()?;
    let ignored = source.ignore.iter().map(|name| grid.find("--ignore", name));
    let ignored = ignored.collect::<Result<Vec<_>, _>>()?;
    let is_kept = |&column: &usize| {
        (is_used[column] || !grid.name(column).is_empty()) && !ignored.contains(&column)
    };
    let free = (0..grid.width).filter(is_kept).collect();
    let mut table = Table { grid: Rc::new(grid), count, free, notes, request };
    let arrays = match table.triplets()? {
        Some(columns) => table.entries(columns)?,
        None if table.grid.width == 1 => vec![table.labels(stem, 0, DecimalMark::Point)],
        None => table.samples()?,
    };
    Ok(Archive { arrays, notices: table.notes, has_table: true, ..Archive::default() })
}

struct Table<'a> {
    grid: Rc<Grid>,
    /// The number of rows.
    count: usize,
    /// The columns that have no role yet.
    free: Vec<usize>,
    notes: Vec<String>,
    request: Request<'a>,
}

impl Table<'_> {
    fn named(&self, names: &[&str]) -> Vec<usize> {
        self.free.iter().copied().filter(|&at| is_one_of(names, self.grid.name(at))).collect()
    }

    fn take(&mut self, column: usize, role: &str) -> usize {
        self.notes.push(format!("{} {role}", self.grid.describe(column)));
        self.free.retain(|&free| free != column);
        column
    }

    /// The row, column and value columns, if the table holds ratings.
    fn triplets(&self) -> Result<Option<[usize; 3]>, String> {
        let Request { source, wanted } = self.request;
        if !source.triplets.is_empty() {
            let columns = source.triplets.iter().map(|name| self.grid.find("--triplets", name));
            let columns = columns.collect::<Result<Vec<_>, _>>()?.try_into().ok();
            let columns = columns.filter(|[a, b, c]: &[usize; 3]| a != b && b != c && a != c);
            return columns.map(Some).ok_or("--triplets takes three different columns".into());
        } else if source.label.is_some() || source.no_labels {
            return Ok(None);
        }
        let named = TRIPLET_NAMES.map(|names| self.named(names));
        if let [&[row], &[column], &[value]] = named.each_ref().map(Vec::as_slice) {
            return Ok(Some([row, column, value]));
        }
        // A fourth column is usually a time, and an unnamed first one an index.
        let has_index = self.grid.header.is_some() && self.grid.name(0).is_empty();
        let free: Vec<_> = self.free.iter().copied().filter(|&at| at > 0 || !has_index).collect();
        let (&[row, column, value] | &[row, column, value, _]) = &free[..] else { return Ok(None) };
        let sample = &self.grid.sample;
        let is_name = |cell: &str| {
            let number = dialect::number(&cell.replace(',', "."), DecimalMark::Point);
            number.is_none_or(|number| number.fract() == 0.0)
        };
        let fits = is_numeric(sample, value)
            && sample.iter().all(|cells| is_name(cells.cell(row)) && is_name(cells.cell(column)));
        match wanted {
            Some(Wanted::Entries) if fits => Ok(Some([row, column, value])),
            None if fits && self.named(&LABEL_NAMES).is_empty() => Err(format!(
                "the table may hold ratings or samples. Pass --triplets {},{},{} for ratings, or \
                 --label COLUMN or --no-labels for samples",
                row + 1,
                column + 1,
                value + 1
            )),
            _ => Ok(None),
        }
    }

    fn entries(&mut self, [row, column, value]: [usize; 3]) -> Result<Vec<Stored>, String> {
        let roles = [row, column, value].map(|column| self.grid.describe(column));
        self.notes.push(format!("the rows, columns and values come from {}", list(roles)));
        let mark = self.mark(&[value])?;
        let gaps = Gaps { are_allowed: self.request.source.drop_missing, is_mark: str::is_empty };
        Ok(vec![
            self.names("row", row, mark, gaps),
            self.names("column", column, mark, gaps),
            self.numbers("value", vec![value], mark),
        ])
    }

    fn samples(&mut self) -> Result<Vec<Stored>, String> {
        let source = self.request.source;
        let flagged =
            source.label.as_ref().map(|name| self.grid.find("--label", name)).transpose()?;
        self.free.retain(|&column| Some(column) != flagged);
        self.drop_index();
        let label = if flagged.is_some() { flagged } else { self.find_label()? };
        let camera =
            self.named(&CAMERA_NAMES).first().map(|&at| self.take(at, "holds the cameras"));
        if self.free.is_empty() {
            return Err("the table has no columns of numbers".into());
        } else if label.is_none() && !source.no_labels {
            let columns = self.free.len();
            self.notes
                .push(format!("all {columns} columns are features; --label names the labels"));
        }
        let mark = self.mark(&self.free)?;
        let mut arrays = vec![self.numbers("x", self.free.clone(), mark)];
        if let Some(column) = label {
            if !source.exact_labels {
                refuse_lookalikes(&self.grid, column)?;
            }
            let mut cells = self.grid.sample.iter().map(|row| row.cell(column));
            if let Some(mark) = cells
                .find(|cell| dialect::is_missing(cell))
                .filter(|_| !source.drop_missing && !source.exact_labels)
            {
                self.notes
                    .push(format!("{} is a class, unless you pass --drop-missing", quoted(mark)));
            }
            arrays.push(self.labels("y", column, mark));
        }
        arrays.extend(camera.map(|column| self.labels("camera", column, mark)));
        Ok(arrays)
    }

    /// Leaves out a first column that numbers or names the rows.
    fn drop_index(&mut self) {
        while let &[first, _, ..] = &self.free[..] {
            let (grid, sample) = (&self.grid, &self.grid.sample);
            let counts_from = |start: usize| {
                sample
                    .iter()
                    .zip(start..)
                    .all(|(row, number)| row.cell(first).parse() == Ok(number))
            };
            let name = grid.name(first);
            let is_named = grid.header.is_some() && is_one_of(&INDEX_NAMES, name);
            let is_wordy = sample.iter().all(|row| !dialect::is_number(row.cell(first)));
            let is_evident = sample.len() > 3
                && !is_one_of(&LABEL_NAMES, name)
                && (counts_from(0) || counts_from(1) || (is_wordy && grid.is_distinct(first)));
            if !is_named && !is_evident {
                break;
            }
            self.take(first, "is an index, and is left out");
        }
    }

    /// The one column that is named like labels or, failing that, the one column of text.
    fn find_label(&mut self) -> Result<Option<usize>, String> {
        let mut found = self.named(&LABEL_NAMES);
        if !self.named(&["x"]).is_empty() {
            found.retain(|&column| !is_one_of(&["y"], self.grid.name(column)));
        }
        if found.is_empty() {
            found.extend(self.free.iter().filter(|&&at| !is_numeric(&self.grid.sample, at)));
        }
        match found[..] {
            [] => Ok(None),
            [column] if self.request.source.no_labels => {
                self.take(column, "is left out");
                Ok(None)
            }
            [column] => Ok(Some(self.take(column, "holds the labels"))),
            _ => Err(format!(
                "the labels may be in {}. Name them with --label, and leave out other text with \
                 --ignore",
                list(found.iter().map(|&column| self.grid.describe(column)))
            )),
        }
    }

    fn mark(&self, columns: &[usize]) -> Result<DecimalMark, String> {
        let detect = || dialect::decimal_mark(self.grid.body(), columns, self.grid.delimiter);
        self.request.source.decimal.map_or_else(detect, Ok)
    }

    fn numbers(&self, name: &str, columns: Vec<usize>, mark: DecimalMark) -> Stored {
        let (grid, count) = (Rc::clone(&self.grid), self.count);
        let shape = vec![count, columns.len()];
        let Request { source, wanted } = self.request;
        let allows_gaps = source.drop_missing || wanted == Some(Wanted::Entries) || name == "value";
        let read = move || grid.numbers(&columns, count, mark, allows_gaps);
        let mut array = Stored::new(name, shape, Kind::Numbers, read);
        array.samples_first = true;
        array
    }

    fn labels(&self, name: &str, column: usize, mark: DecimalMark) -> Stored {
        let source = self.request.source;
        let is_mark: fn(&str) -> bool = match (source.exact_labels, source.drop_missing) {
            (true, _) => str::is_empty,
            (false, true) => dialect::is_missing,
            // `NA` and `null` can be the names of classes.
            (false, false) => |cell| matches!(cell, "" | "?" | "nan" | "NaN"),
        };
        let gaps = Gaps { are_allowed: source.drop_missing, is_mark };
        self.names(name, column, mark, gaps)
    }

    fn names(&self, name: &str, column: usize, mark: DecimalMark, gaps: Gaps) -> Stored {
        let grid = Rc::clone(&self.grid);
        Stored::new(name, vec![self.count], Kind::Text, move || grid.names(column, mark, gaps))
    }
}
