//! Finds a table's header and body, and reads its columns.

use unicode_normalization::UnicodeNormalization;

use super::dialect::{self, Row, SAMPLE_ROWS, is_missing, is_number, number};
use crate::data::stored::Cells;
use crate::data::texts::Texts;
use crate::data::wording::{DROP_MISSING, list, quoted};
use crate::data::{DecimalMark, Values, limits};

/// A table with its title and header set apart.
pub struct Grid {
    text: String,
    pub delimiter: u8,
    /// The last line above the body; 0 if there is none.
    above_body: u64,
    /// The name of each column, if there is a header.
    pub header: Option<Vec<String>>,
    /// The first rows of the body. Never empty.
    pub sample: Vec<Row>,
    /// The number of columns.
    pub width: usize,
}

/// How to treat the cells of a column of names that have none.
#[derive(Clone, Copy)]
pub struct Gaps {
    /// Whether they are read as the empty name, rather than refused.
    pub are_allowed: bool,
    /// Recognises them.
    pub is_mark: fn(&str) -> bool,
}

/// A remark: a row whose only cell starts with `#`.
fn is_comment(row: &Row) -> bool {
    row.width() == 1 && row.cell(0).starts_with("# ")
}

/// Whether most of the filled cells of `column` are numbers.
pub fn is_numeric(rows: &[Row], column: usize) -> bool {
    let filled = || rows.iter().map(|row| row.cell(column)).filter(|cell| !is_missing(cell));
    2 * filled().filter(|cell| is_number(cell)).count() > filled().count()
}

impl Grid {
    /// `header_line` is `--header`, and `is_name` recognises cells that only a header would hold.
    pub fn new(
        text: String,
        header_line: Option<u64>,
        is_name: impl Fn(&str) -> bool,
        notes: &mut Vec<String>,
    ) -> Result<Self, String> {
        let delimiter = dialect::delimiter(&text);
        let rows = || dialect::rows(&text, delimiter);
        let (header, above_body) = match header_line {
            Some(0) => (None, 0),
            Some(line) => {
                let header = rows().find(|row| row.line == line);
                (Some(header.ok_or(format!("--header {line}: that line is blank"))?), line)
            }
            None => {
                let mut sample: Vec<Row> = rows().take(SAMPLE_ROWS).collect();
                let (titles, has_header) = find_header(&sample, is_name)?;
                let line = sample[titles].line;
                if titles > 0 {
                    notes.push(format!("skipped the title above line {line}"));
                }
                if has_header { (Some(sample.swap_remove(titles)), line) } else { (None, line - 1) }
            }
        };
        let mut grid =
            Self { text, delimiter, above_body, header: None, sample: Vec::new(), width: 0 };
        grid.sample = grid.body().take(SAMPLE_ROWS).collect();
        grid.width = usual_width(&grid.sample).ok_or("the table has no rows of data")?;
        if let Some(header) = header {
            let mut names: Vec<String> =
                header.cells().take(header.width()).map(Into::into).collect();
            if let Some(first) = names.first_mut() {
                *first = first.trim_start_matches("# ").into();
            }
            // R leaves the column of row names out of the header.
            if names.len() + 1 == grid.width && !names[0].is_empty() && grid.is_distinct(0) {
                names.insert(0, String::new());
            }
            grid.width = grid.width.max(names.len());
            names.resize(grid.width, String::new());
            grid.header = Some(names);
        }
        Ok(grid)
    }

    pub fn body(&self) -> impl Iterator<Item = Row> {
        let rows = dialect::rows(&self.text, self.delimiter);
        rows.filter(|row| row.line > self.above_body && !is_comment(row))
    }

    /// The number of rows in the body, and whether each column has anything in it.
    pub fn survey(&self) -> Result<(usize, Vec<bool>), String> {
        let (mut count, mut is_used) = (0, vec![false; self.width]);
        for row in self.body() {
            if row.width() > self.width {
                let (line, found, usual) = (row.line, row.width(), self.width);
                return Err(format!(
                    "line {line} has {found} cells, but the table has {usual} columns"
                ));
            }
            is_used.iter_mut().zip(row.cells()).for_each(|(used, cell)| *used |= !cell.is_empty());
            count += 1;
        }
        Ok((count, is_used))
    }

    /// Whether no two rows of the sample agree in `column`.
    pub fn is_distinct(&self, column: usize) -> bool {
        let cells: Texts = self.sample.iter().map(|row| row.cell(column)).collect();
        cells.names.len() == cells.codes.len()
    }

    /// The header's name for a column; empty if it has none.
    pub fn name(&self, column: usize) -> &str {
        self.header.as_ref().map_or("", |names| &names[column])
    }

    /// A column as messages name it.
    pub fn describe(&self, column: usize) -> String {
        match self.name(column) {
            "" => format!("column {}", column + 1),
            name => format!("column {}", quoted(name)),
        }
    }

    /// The column that `flag` calls `wanted`: a name, or else a number from 1.
    pub fn find(&self, flag: &str, wanted: &str) -> Result<usize, String> {
        let columns = || 0..self.width;
        let mut named: Vec<_> = columns().filter(|&at| self.name(at) == wanted).collect();
        if named.is_empty() {
            named.extend(columns().filter(|&at| self.name(at).eq_ignore_ascii_case(wanted)));
        }
        match (&named[..], wanted.parse::<usize>()) {
            (&[column], _) => Ok(column),
            ([], Ok(number)) if (1..=self.width).contains(&number) => Ok(number - 1),
            ([], _) => Err(format!(
                "{flag}: no column is called {}. Give a number from 1 to {} or a name: {}",
                quoted(wanted),
                self.width,
                list(self.header.iter().flatten().map(quoted)),
            )),
            _ => {
                Err(format!("{flag}: several columns are called {}. Give a number", quoted(wanted)))
            }
        }
    }

    fn fault(&self, row: &Row, column: usize, remedy: &str) -> String {
        let place = format!("line {}, {}", row.line, self.describe(column));
        match row.cell(column) {
            "" => format!("{place} is empty. {DROP_MISSING}. Or fill it in{remedy}"),
            cell if is_missing(cell) => {
                format!(
                    "{place}: {} marks a missing value. {DROP_MISSING}. Or fill it in{remedy}",
                    quoted(cell)
                )
            }
            cell => format!("{place}: {} is not a finite number. Correct it{remedy}", quoted(cell)),
        }
    }

    /// The numbers in `columns` of all `count` rows, row by row. A missing one, if allowed, is NaN.
    pub fn numbers(
        &self,
        columns: &[usize],
        count: usize,
        mark: DecimalMark,
        allows_gaps: bool,
    ) -> Result<Cells, String> {
        const REMEDY: &str =
            ", leave the column out with --ignore, or name the header's line with --header";
        limits::check_size(&[count, columns.len()], size_of::<f64>(), u64::MAX)?;
        let mut values = Values::U8(Vec::with_capacity(count * columns.len()));
        for row in self.body() {
            for &column in columns {
                let cell = row.cell(column);
                let value = number(cell, mark)
                    .or_else(|| (allows_gaps && is_missing(cell)).then_some(f64::NAN));
                values.push(value.ok_or_else(|| self.fault(&row, column, REMEDY))?);
            }
        }
        Ok(Cells::Numbers(values))
    }

    /// The cells of `column` as written, except that floats such as `1.0` stay numbers.
    pub fn names(&self, column: usize, mark: DecimalMark, gaps: Gaps) -> Result<Cells, String> {
        let cell = |row: Row| match row.cell(column) {
            name if !(gaps.is_mark)(name) => {
                Ok(if name.is_ascii() { name.into() } else { name.nfc().collect::<String>() })
            }
            _ if gaps.are_allowed => Ok(String::new()),
            "" => Err(self.fault(&row, column, "")),
            _ => Err(self.fault(&row, column, ", or keep it as a class with --exact-labels")),
        };
        let texts: Texts = self.body().map(cell).collect::<Result<_, _>>()?;
        let float = |name: &str| number(name, mark).filter(|_| name.contains(['.', ',']));
        let is_whole = |name: &String| float(name).is_some_and(|value| value.fract() == 0.0);
        if texts.names.iter().all(|name| is_whole(name) || name.is_empty()) {
            return Ok(Cells::Numbers(
                texts.iter().map(|n| float(n).unwrap_or(f64::NAN)).collect(),
            ));
        }
        Ok(Cells::Text(texts))
    }
}

/// The width of most rows; the larger on a tie.
fn usual_width(rows: &[Row]) -> Option<usize> {
    let mut widths: Vec<usize> = rows.iter().map(Row::width).collect();
    widths.sort_unstable();
    widths.chunk_by(PartialEq::eq).max_by_key(|run| run.len()).map(|run| run[0])
}

/// How many of `rows` are a title, and whether the next is a header.
fn find_header(rows: &[Row], is_name: impl Fn(&str) -> bool) -> Result<(usize, bool), String> {
    let body = &rows[rows.len() / 2..];
    let width = usual_width(body).ok_or("the table has no rows")?;
    let filled = body.iter().map(Row::filled).max().unwrap_or(0);
    let numeric: Vec<usize> = (0..width).filter(|&column| is_numeric(body, column)).collect();
    let is_wordy = |row: &Row| !numeric.iter().any(|&column| is_number(row.cell(column)));
    // A title is short, and holds one number at most: a header may lack only the index's name.
    let is_title = |at: &usize| {
        let (row, next) = (&rows[*at], rows.get(at + 1));
        let is_short = row.filled() + 1 < filled
            || (row.filled() < filled && row.width() < width && next.is_some_and(is_wordy));
        let numbers = row.cells().filter(|cell| is_number(cell)).count();
        is_comment(row) || (is_short && numbers <= 1 && !is_number(row.cell(0)))
    };
    let titles = (0..rows.len() - 1).take_while(is_title).count();
    let first = &rows[titles];
    if (is_wordy(first) && !numeric.is_empty()) || first.cells().any(is_name) {
        return Ok((titles, true));
    }

    // pandas numbers the columns from 0 when they have no names.
    let counted = first.cells().skip_while(|cell| cell.is_empty());
    let counted = counted.zip(0..).take_while(|(cell, at)| cell.parse() == Ok(*at)).count();
    if counted < numeric.len().saturating_sub(2).max(2).min(filled) {
        return Ok((titles, false));
    }
    let has_fractions =
        body.iter().flat_map(Row::cells).any(|c| is_number(c) && c.contains(['.', ',']));
    if first.cell(0).is_empty() || (has_fractions && counted > 2) {
        return Ok((titles, true));
    } else if counted <= 2 && counted < filled {
        return Ok((titles, false));
    }
    let line = first.line;
    Err(format!(
        "line {line} counts from 0, so it may be a header or data. Pass --header {line} or --header 0"
    ))
}
