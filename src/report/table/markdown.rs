//! Tables in GitHub Flavored Markdown.

use super::{Align, Cell, Table};

impl Table {
    /// Renders a pipe table, between its captions and its notes.
    pub fn to_markdown(&self) -> String {
        let headings = self.columns.iter().map(|column| match column.unit.as_str() {
            "" => escape(&column.heading),
            unit => escape(&format!("{} ({unit})", column.heading)),
        });
        let alignments = self.columns.iter().map(|column| match column.align {
            Align::Left => ":--".to_owned(),
            Align::Right => "--:".to_owned(),
        });
        let mut grid = vec![line(headings), line(alignments)];
        grid.extend(self.rows.iter().map(|row| line(row.iter().map(styled))));

        let captions = self.captions.iter().enumerate();
        let mut blocks: Vec<_> =
            captions.map(|(index, text)| styled(&Cell::from(text).bold(index == 0))).collect();
        blocks.push(grid.join("\n"));
        blocks.extend(self.notes.iter().map(|note| escape(note)));
        blocks.join("\n\n") + "\n"
    }
}

fn line(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
}

fn styled(cell: &Cell) -> String {
    let text = escape(cell.text.trim());
    if cell.bold { format!("**{text}**") } else { text }
}

/// Keeps `text` from being read as markup.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in html_escape::encode_text(text).chars() {
        if r"\`*_[]|~$#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
