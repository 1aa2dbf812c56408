//! Tables in LaTeX, ruled by `booktabs`.

use super::{Align, Cell, Column, Table};

/// Widths in points: a column of a two-column paper, and the text of a one-column `article`.
const COLUMN_WIDTH: f64 = 230.0;
const PAGE_WIDTH: f64 = 345.0;
/// An average character in `\footnotesize`, and the space between two columns.
const CHARACTER: f64 = 4.2;
const GUTTER: f64 = 4.0;
/// The characters that an exponent adds to the width of its number.
const EXPONENT: usize = 3;
/// A column of words with more characters than this wraps where the line is too short for it.
const WRAPS_FROM: usize = 24;

impl Table {
    /// Renders a float for a document that loads `booktabs`. One that is too wide for a column of a
    /// two-column paper spans both.
    pub fn to_latex(&self) -> String {
        let (float, wrapped) = self.fit();
        let mut lines = vec![format!(r"\begin{{{float}}}[tp]"), r"\centering".into()];
        if !self.captions.is_empty() {
            let sentences = self.captions.iter().map(|caption| caption.trim_end_matches('.'));
            lines.push(format!(r"\caption{{{}.}}", prose(&Vec::from_iter(sentences).join(". "))));
        }
        if !self.label.is_empty() {
            lines.push(format!(r"\label{{{}}}", self.label));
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
        for (index, row) in self.rows.iter().enumerate() {
            lines.extend((index == 0 || self.rules.contains(&index)).then(|| r"\midrule".into()));
            let cells = self.columns.iter().zip(row).map(styled).enumerate();
            lines.push(line(cells.map(|(column, text)| match wrapped {
                Some((which, share)) if which == column => {
                    format!(
                        r"\parbox[t]{{{share:.2}\linewidth}}{{\raggedright\strut {text}\strut}}"
                    )
                }
                _ => text,
            })));
        }
        lines.extend([r"\bottomrule".into(), r"\end{tabular*}".into()]);
        if !self.notes.is_empty() {
            lines.push(r"\par\smallskip\raggedright".into());
            lines.extend(self.notes.iter().map(|note| prose(note) + r"\par"));
        }
        lines.push(format!(r"\end{{{float}}}"));
        lines.join("\n") + "\n"
    }

    /// The kind of float, and the column that must wrap with the share of the line that it has.
    fn fit(&self) -> (&'static str, Option<(usize, f64)>) {
        let length =
            |text: &String| text.chars().count() + EXPONENT * usize::from(power(text).is_some());
        let lengths = Vec::from_iter(self.columns.iter().enumerate().map(|(index, column)| {
            let cells = self.rows.iter().map(|row| &row[index].text);
            cells.chain([&column.heading, &column.unit]).map(length).max().unwrap_or(0)
        }));
        let width = |length: usize| CHARACTER * length as f64 + GUTTER;
        let total: f64 = lengths.iter().copied().map(width).sum::<f64>() - GUTTER;
        let words = (0..lengths.len()).filter(|&index| self.columns[index].align == Align::Left);
        let longest = words.max_by_key(|&index| lengths[index]);
        let wraps = longest.filter(|&index| lengths[index] > WRAPS_FROM && total > COLUMN_WIDTH);
        let rest = total - wraps.map_or(0.0, |index| CHARACTER * lengths[index] as f64);
        let least = wraps.map_or(0.0, |_| CHARACTER * WRAPS_FROM as f64);
        let (float, room) = if rest + least <= COLUMN_WIDTH {
            ("table", COLUMN_WIDTH)
        } else {
            ("table*", PAGE_WIDTH)
        };
        (float, wraps.map(|index| (index, (room - rest).max(least) / room)))
    }
}

fn line(cells: impl Iterator<Item = String>) -> String {
    cells.collect::<Vec<_>>().join(" & ") + r" \\"
}

fn styled((column, cell): (&Column, &Cell)) -> String {
    let text = match (column.align, cell.text.strip_prefix('-')) {
        (Align::Left, _) => escape(&cell.text),
        (Align::Right, negated) => power(&cell.text).unwrap_or_else(|| {
            negated.map_or_else(|| escape(&cell.text), |rest| format!("$-${}", escape(rest)))
        }),
    };
    match cell.bold {
        true if text.contains('$') => format!(r"\textbf{{\boldmath {text}}}"),
        true => format!(r"\textbf{{{text}}}"),
        false => text,
    }
}

/// A number such as `1.5e-3` as mathematics.
fn power(word: &str) -> Option<String> {
    let (digits, exponent) = word.split_once('e').filter(|(digits, _)| digits.contains('.'))?;
    word.parse::<f64>().is_ok().then(|| format!(r"${digits}{{\times}}10^{{{exponent}}}$"))
}

/// Sentences, with their powers of ten as mathematics.
fn prose(text: &str) -> String {
    let word = |word: &str| {
        let number = word.trim_end_matches(['.', ',', ';']);
        // A name such as `synthetic:n=2000,d=50` may be too long for the rest of a line.
        let breakable = || escape(word).replace(',', r",\allowbreak{}");
        let text = || if word.starts_with("synthetic:") { breakable() } else { escape(word) };
        power(number).map_or_else(text, |power| power + &word[number.len()..])
    };
    Vec::from_iter(text.split(' ').map(word)).join(" ")
}

/// Keeps `text` from being read as commands.
pub fn escape(text: &str) -> String {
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
            '‡' => escaped.push_str(r"\ddag{}"),
            '–' => escaped.push_str(r"\textendash{}"),
            _ => escaped.push(character),
        }
    }
    escaped
}
