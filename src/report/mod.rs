//! Results to tables, CSV files and plots.

mod chart;
mod comparison;
pub mod csv;
mod metric;
mod number;
mod page;
mod plot;
mod regression;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod timing;
mod training;
mod verdict;

use crate::bench::rows::Results;
use comparison::Comparison;
pub use page::{PAGE, html, write_page};
pub use regression::{Tolerances, compare};
pub use table::{Cell, Column, Table};
pub use training::training;

/// A ranked table and its verdict for each case, for standard output.
pub fn terminal(results: &Results) -> String {
    summaries(results, Table::to_terminal)
}

/// The tables of [`terminal`] in Markdown.
pub fn markdown(results: &Results) -> String {
    summaries(results, Table::to_markdown)
}

/// The tables of [`terminal`] in LaTeX, for a document that loads `booktabs`.
pub fn latex(results: &Results) -> String {
    summaries(results, Table::to_latex)
}

fn summaries(results: &Results, render: fn(&Table) -> String) -> String {
    let comparisons = Comparison::all(results);
    let tables: Vec<_> = comparisons.iter().map(|each| render(&summary::table(each))).collect();
    tables.join("\n")
}
