//! A table of plain text, and a file for each format that it renders to.

mod html;
mod latex;
mod markdown;
mod terminal;

pub use latex::escape as escape_latex;
pub use markdown::escape as escape_markdown;

/// A table that renders to a terminal, Markdown, LaTeX or HTML. Each format escapes the text.
#[derive(Debug, Clone, Default)]
pub struct Table {
    captions: Vec<String>,
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
    /// The rows that begin a new group.
    rules: Vec<usize>,
    notes: Vec<String>,
    /// What a LaTeX document refers to it by.
    label: String,
}

impl Table {
    /// A table without rows.
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let columns = columns.into_iter().collect();
        Self { columns, ..Self::default() }
    }

    /// Adds a line above the table. The first is its title.
    pub fn caption(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.captions.push(one_line(text.as_ref()));
        self
    }

    /// Adds a row. Columns beyond its last cell are left empty.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) -> &mut Self {
        let mut cells: Vec<Cell> = cells.into_iter().map(Into::into).collect();
        debug_assert!(cells.len() <= self.columns.len(), "more cells than columns");
        cells.resize_with(self.columns.len(), Cell::default);
        self.rows.push(cells);
        self
    }

    /// Sets the next row apart from those above it, in the formats that can.
    pub fn rule(&mut self) -> &mut Self {
        self.rules.push(self.rows.len());
        self
    }

    /// Sets the LaTeX label. It is not escaped.
    pub fn label(&mut self, label: String) -> &mut Self {
        self.label = label;
        self
    }

    /// Adds a paragraph under the table.
    pub fn note(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.notes.push(one_line(text.as_ref()));
        self
    }

    /// Removes the columns that are empty in every row.
    pub fn drop_empty_columns(&mut self) -> &mut Self {
        for index in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[index].text.is_empty()) {
                self.columns.remove(index);
                for row in &mut self.rows {
                    row.remove(index);
                }
            }
        }
        self
    }
}

/// The heading and alignment of a column.
#[derive(Debug, Clone)]
pub struct Column {
    heading: String,
    unit: String,
    align: Align,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Align {
    Left,
    Right,
}

impl Column {
    /// A column of words, which wrap if a terminal table is too wide.
    pub fn left(heading: &str) -> Self {
        Self { heading: one_line(heading), unit: String::new(), align: Align::Left }
    }

    /// A column of numbers, which never wrap.
    pub fn right(heading: &str) -> Self {
        Self { align: Align::Right, ..Self::left(heading) }
    }

    /// Sets a unit or other qualifier, shown under the heading.
    pub fn unit(self, unit: &str) -> Self {
        Self { unit: one_line(unit), ..self }
    }
}

/// The text of one cell. Any string converts to it.
#[derive(Debug, Clone, Default)]
pub struct Cell {
    text: String,
    bold: bool,
}

impl Cell {
    /// Marks the cell as the best of its column, or as otherwise worth a look.
    pub fn bold(self, bold: bool) -> Self {
        Self { bold: bold && !self.text.is_empty(), ..self }
    }
}

impl<Text: AsRef<str>> From<Text> for Cell {
    fn from(text: Text) -> Self {
        Self { text: one_line(text.as_ref()), bold: false }
    }
}

/// Blanks line breaks and other control characters, which would break a row in any format.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
