//! Which optimizers a figure draws, and with what pens.

use std::collections::BTreeSet;

use crate::bench::rows::SummaryRow;
use crate::report::chart::{Palette, Series};
use crate::report::comparison::{Comparison, is_python};

/// The most lines that a column's width keeps apart. With more, each family keeps only its best.
const MAX_LINES: usize = 8;

/// What all the figures of a report share.
pub struct Style<'a> {
    palette: Palette,
    highlight: Option<&'a str>,
    all_lines: bool,
}

/// The rows that a figure draws.
pub struct Lines<'a> {
    /// Best first.
    pub rows: Vec<&'a SummaryRow>,
    is_thinned: bool,
}

impl<'a> Style<'a> {
    pub fn new(summary: &[SummaryRow], highlight: Option<&'a str>, all_lines: bool) -> Self {
        // A skipped row may lack its family, so those that ran choose first.
        let (ran, others): (Vec<_>, Vec<_>) = summary.iter().partition(|row| row.seeds > 0);
        let names = ran.into_iter().chain(others).map(|row| (row.optimizer.as_str(), family(row)));
        Self { palette: Palette::new(names, highlight), highlight, all_lines }
    }

    /// An empty series in an optimizer's pen.
    pub fn series(&self, optimizer: &str) -> Series {
        Series::new(optimizer, self.palette.pen(optimizer))
    }

    /// The same for an axis of time, where the language matters.
    pub fn timed_series(&self, row: &SummaryRow) -> Series {
        Series { name: timed_name(row), ..self.series(&row.optimizer) }
    }

    /// Chooses among `ranked` rows. A highlighted row and one without a family are always drawn.
    pub fn lines<'r>(&self, ranked: impl IntoIterator<Item = &'r SummaryRow>) -> Lines<'r> {
        let mut rows = Vec::from_iter(ranked);
        let (count, mut drawn) = (rows.len(), BTreeSet::new());
        if count > MAX_LINES && !self.all_lines {
            rows.retain(|row| {
                let is_highlighted = self.highlight == Some(&row.optimizer);
                is_highlighted || family(row).is_empty() || drawn.insert(family(row))
            });
        }
        Lines { is_thinned: rows.len() < count, rows }
    }

    /// Chooses among the rows of a case that ran.
    pub fn lines_of<'r>(&self, comparison: &Comparison<'r>) -> Lines<'r> {
        self.lines(comparison.ranking.iter().copied().filter(|row| row.seeds > 0))
    }
}

impl Lines<'_> {
    /// `text`, followed by the rule that chose the lines if it left any out.
    pub fn caption(&self, text: &str) -> String {
        format!("{text}{}", if self.is_thinned { " The best of each family is drawn." } else { "" })
    }
}

/// An optimizer in Python is its user's own, and no built-in one stands in for it.
fn family(row: &SummaryRow) -> &str {
    if is_python(row) { "" } else { &row.family }
}

pub fn timed_name(row: &SummaryRow) -> String {
    format!("{}{}", row.optimizer, if is_python(row) { " (Python)" } else { "" })
}
