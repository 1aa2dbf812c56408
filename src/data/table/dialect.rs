//! How a table separates its cells and spells its numbers.

use csv::{ReaderBuilder, StringRecord};

use crate::data::DecimalMark;
use crate::data::wording::quoted;

/// How many rows are looked at to learn a table's structure.
pub const SAMPLE_ROWS: usize = 1000;

/// In order of precedence: a comma is a decimal mark where a tab or a semicolon also splits the
/// rows. Sniffing crates take the delimiter that gives the most columns, and so split `1,5;2,5`.
const DELIMITERS: [u8; 6] = *b"\t;|,: ";

/// A line that has something in it.
pub struct Row {
    /// Its number in the file, from 1.
    pub line: u64,
    cells: StringRecord,
}

impl Row {
    /// The cell in `column`, less the spaces around it; empty if the row is shorter.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim)
    }

    /// The number of cells up to the last that is not empty.
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |at| at + 1)
    }

    /// The number of cells that are not empty.
    pub fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }
}

/// The rows of `text` that are not blank.
pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(delimiter);
    let mut reader = reader.from_reader(text.as_bytes());
    let (mut record, mut line, mut counted) = (StringRecord::new(), 1, 0);
    // Reading cannot fail: the text is in memory, it is UTF-8, and rows may differ in length.
    let rows = std::iter::from_fn(move || {
        let from = reader.position().byte() as usize;
        reader.read_record(&mut record).ok().filter(|&more| more)?;
        // The reader's own count is that of the blank lines before a row, not of the row.
        let start = text.len() - text[from..].trim_start_matches(['\u{feff}', '\r', '\n']).len();
        line += line_breaks(&text[counted..start]);
        counted = start;
        let cells = match delimiter {
            // Spaces align columns, `::` separates MovieLens ratings, and `#` opens NumPy's header.
            b' ' | b':' => record.iter().filter(|cell| !matches!(*cell, "" | "#")).collect(),
            _ => record.clone(),
        };
        Some(Row { line, cells })
    });
    rows.filter(|row| row.width() > 0)
}

fn line_breaks(text: &str) -> u64 {
    let count = |ending: u8| text.bytes().filter(|&byte| byte == ending).count();
    count(b'\n').max(count(b'\r')) as u64
}

/// The first delimiter that splits most rows, and leaves a number in them.
pub fn delimiter(text: &str) -> u8 {
    /// Enough to outnumber a title.
    const ROWS: usize = 100;
    let splits_rows = |&delimiter: &u8| {
        let is_split = |row: &Row| match delimiter {
            // Labels and times hold these too, so they must set off numbers.
            b' ' | b':' => row.cells().filter(|cell| is_number(cell)).count() > 1,
            _ => row.cells.len() > 1,
        };
        let split: Vec<bool> = rows(text, delimiter).take(ROWS).map(|row| is_split(&row)).collect();
        2 * split.iter().filter(|&&is_split| is_split).count() >= split.len()
    };
    DELIMITERS.into_iter().find(splits_rows).unwrap_or(b',')
}

/// Whether `cell` is one of `names`, whatever its case and punctuation.
pub fn is_one_of(names: &[&str], cell: &str) -> bool {
    let letters = cell.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
    names.contains(&letters.collect::<String>().as_str())
}

/// Whether `cell` is empty, or one of the ways that programs and people mark a missing value.
pub fn is_missing(cell: &str) -> bool {
    const MARKS: [&str; 10] = ["", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "null", "\\N"];
    MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(cell))
}

/// The finite number that `cell` spells.
pub fn number(cell: &str, mark: DecimalMark) -> Option<f64> {
    if let Some(magnitude) = cell.strip_prefix('−').filter(|rest| !rest.starts_with(['−', '-']))
    {
        return number(magnitude, mark).map(|magnitude| -magnitude);
    }
    let parsed = match mark {
        DecimalMark::Point => cell.parse(),
        DecimalMark::Comma if cell.contains('.') => return None,
        DecimalMark::Comma => cell.replace(',', ".").parse(),
    };
    parsed.ok().filter(|number: &f64| number.is_finite())
}

/// Whether `cell` is a number with either decimal mark.
pub fn is_number(cell: &str) -> bool {
    number(cell, DecimalMark::Point).or_else(|| number(cell, DecimalMark::Comma)).is_some()
}

/// The decimal mark of the numbers in `columns`: that of the first one that leaves no doubt.
pub fn decimal_mark(
    rows: impl Iterator<Item = Row>,
    columns: &[usize],
    delimiter: u8,
) -> Result<DecimalMark, String> {
    let mut doubt = None;
    for row in rows {
        for cell in columns.iter().map(|&column| row.cell(column)) {
            let Some((whole, fraction)) = cell.split_once(['.', ',']) else { continue };
            let mark = if cell.contains(',') { DecimalMark::Comma } else { DecimalMark::Point };
            let whole = whole.trim_start_matches(['-', '−', '+']);
            let could_group =
                matches!(whole.len(), 1..=3) && !whole.starts_with('0') && fraction.len() == 3;
            // A point groups thousands only where the comma is the decimal mark.
            let is_usual = mark == DecimalMark::Point && delimiter != b';';
            if is_number(cell) && (is_usual || !could_group) {
                return Ok(mark);
            } else if is_number(cell) && doubt.is_none() {
                doubt = Some(format!("line {}: {}", row.line, quoted(cell)));
            }
        }
    }
    doubt.map_or(Ok(DecimalMark::Point), |place| {
        Err(format!(
            "{place} may be a fraction or have a thousands separator. Pass --decimal point or \
             --decimal comma for fractions; thousands separators are not read"
        ))
    })
}
