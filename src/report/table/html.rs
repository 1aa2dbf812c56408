//! Tables in HTML.

use html_escape::encode_text;

use super::{Align, Cell, Column, Table};

impl Table {
    /// Renders a fragment of a page: a heading, the table and a paragraph for each note.
    pub fn to_html(&self) -> String {
        let mut html = String::new();
        for (index, caption) in self.captions.iter().enumerate() {
            let tag = if index == 0 { "h2" } else { "p" };
            html += &format!("<{tag} class=\"caption\">{}</{tag}>\n", encode_text(caption));
        }
        let headings: String = self.columns.iter().map(heading).collect();
        html += &format!("<div class=\"table\"><table>\n<thead><tr>{headings}</tr></thead>\n");
        for (index, row) in self.rows.iter().enumerate() {
            let class = if self.rules.contains(&index) { " class=\"ruled\"" } else { "" };
            let cells: String = self.columns.iter().zip(row).map(cell).collect();
            html += &format!("<tr{class}>{cells}</tr>\n");
        }
        html += "</table></div>\n";
        for note in &self.notes {
            html += &format!("<p class=\"note\">{}</p>\n", encode_text(note));
        }
        html
    }
}

fn heading(column: &Column) -> String {
    let (heading, unit) = (encode_text(&column.heading), encode_text(&column.unit));
    format!("<th scope=\"col\"{}>{heading} <small>{unit}</small></th>", class(column))
}

fn cell((column, cell): (&Column, &Cell)) -> String {
    let text = encode_text(&cell.text);
    let content = if cell.bold { format!("<b>{text}</b>").into() } else { text };
    format!("<td{}>{content}</td>", class(column))
}

fn class(column: &Column) -> &'static str {
    match column.align {
        Align::Left => " class=\"words\"",
        Align::Right => "",
    }
}
