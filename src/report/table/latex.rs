//! Tables in LaTeX, ruled by `booktabs`.

use super::{Align, Cell, Table};

impl Table {
    /// Renders a `table` float for a document that loads `booktabs`.
    pub fn to_latex(&self) -> String {
        let mut lines = vec![r"\begin{table}[htbp]".to_owned(), r"\centering".to_owned()];
        if !self.captions.is_empty() {
            lines.push(format!(r"\caption{{{}}}", escape(&self.captions.join(". "))));
        }
        let alignments = self.columns.iter().map(|column| match column.align {
            Align::Left => 'l',
            Align::Right => 'r',
        });
        lines.push(r"\smallskip\footnotesize\setlength{\tabcolsep}{2pt}".into());
        let preamble = format!(r"@{{\extracolsep{{\fill}}}}{}@{{}}", String::from_iter(alignments));
        lines.push(format!(r"\begin{{tabular*}}{{\linewidth}}{{{preamble}}}"));
        lines.push(r"\toprule".into());
        lines.push(line(self.columns.iter().map(|column| escape(&column.heading))));
        if self.columns.iter().any(|column| !column.unit.is_empty()) {
            lines.push(line(self.columns.iter().map(|column| escape(&column.unit))));
        }
        lines.push(r"\midrule".into());
        lines.extend(self.rows.iter().map(|row| line(row.iter().map(styled))));
        lines.extend([r"\bottomrule".into(), r"\end{tabular*}".into()]);
        if !self.notes.is_empty() {
            lines.push(r"\par\smallskip\raggedright".into());
            lines.extend(self.notes.iter().map(|note| escape(note) + r"\par"));
        }
        lines.push(r"\end{table}".into());
        lines.join("\n") + "\n"
    }
}

fn line(cells: impl Iterator<Item = String>) -> String {
    cells.collect::<Vec<_>>().join(" & ") + r" \\"
}

fn styled(cell: &Cell) -> String {
    let text = escape(&cell.text);
    if cell.bold { format!(r"\textbf{{{text}}}") } else { text }
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', character]),
            // Bare, these would be arguments of the `\\` or the rule before them.
            '[' | ']' | '*' => escaped.extend(['{', character, '}']),
            '-' if escaped.ends_with('-') => escaped.push_str("{}-"),
            '\\' => escaped.push_str(r"\textbackslash{}"),
            '~' => escaped.push_str(r"\textasciitilde{}"),
            '^' => escaped.push_str(r"\textasciicircum{}"),
            '<' => escaped.push_str(r"\textless{}"),
            '>' => escaped.push_str(r"\textgreater{}"),
            '|' => escaped.push_str(r"\textbar{}"),
            '±' => escaped.push_str(r"$\pm$"),
            '≈' => escaped.push_str(r"$\approx$"),
            '×' => escaped.push_str(r"$\times$"),
            'µ' => escaped.push_str(r"$\mu$"),
            '†' => escaped.push_str(r"\dag{}"),
            _ => escaped.push(character),
        }
    }
    escaped
}
