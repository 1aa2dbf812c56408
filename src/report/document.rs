//! A report, and its formats that are plain text.

use super::comparison::Comparison;
use super::leaderboard::Leaderboard;
use super::plot::{self, Figure, Style};
use super::summary::{self, Width};
use super::table::{Table, escape_latex, escape_markdown};
use super::{csv, methods, names};
use crate::Result;
use crate::bench::Manifest;
use crate::bench::rows::Results;

/// The cases in one table of gaps that fit the text of a one-column paper.
const CASES_IN_A_TABLE: usize = 5;

/// LaTeX holds back only a few dozen floats, so a page is cleared after this many.
const MAX_WAITING_FLOATS: usize = 24;

/// A kind of table in a Markdown or LaTeX report, or its methods paragraph.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// The protocol, the version and the machine.
    Methods,
    /// Scores and mean ranks over all cases.
    Leaderboard,
    /// Each optimizer's gap in each case.
    Gaps,
    /// The ranked table and verdict of each case.
    Results,
    /// The spread over the seeds of each case.
    Spread,
    /// The chosen hyperparameters of each case.
    Hyperparameters,
}

impl Part {
    /// Every part, in the order of a report.
    pub const ALL: [Self; 6] = [
        Self::Methods,
        Self::Leaderboard,
        Self::Gaps,
        Self::Results,
        Self::Spread,
        Self::Hyperparameters,
    ];

    /// Its name on the command line and in LaTeX labels.
    pub fn name(self) -> &'static str {
        match self {
            Self::Methods => "methods",
            Self::Leaderboard => "leaderboard",
            Self::Gaps => "gaps",
            Self::Results => "results",
            Self::Spread => "spread",
            Self::Hyperparameters => "hyperparameters",
        }
    }
}

/// Results as tables, CSV files, figures and a page.
pub struct Report<'a> {
    pub(super) results: &'a Results,
    pub(super) comparisons: Vec<Comparison<'a>>,
    /// A name for each comparison.
    pub(super) ids: Vec<String>,
    pub(super) highlight: Option<&'a str>,
    manifests: &'a [Manifest],
    all_lines: bool,
    /// Goes under every ranking.
    remark: Option<String>,
}

impl<'a> Report<'a> {
    /// Ranks the rows of each case.
    pub fn new(results: &'a Results) -> Self {
        let comparisons = Comparison::all(results);
        let ids = names::of_cases(&Vec::from_iter(comparisons.iter().map(|each| each.case)));
        let (highlight, remark) = (None, None);
        Self { results, comparisons, ids, highlight, manifests: &[], all_lines: false, remark }
    }

    /// Lets the methods paragraph state the version and the settings of the runs.
    pub fn manifests(self, manifests: &'a [Manifest]) -> Self {
        Self { manifests, ..self }
    }

    /// Names an optimizer in bold, and draws it in every figure, heavier and in a colour of its own.
    pub fn highlight(self, highlight: Option<&'a str>) -> Self {
        Self { highlight, ..self }
    }

    /// Draws every optimizer, where a crowded figure would keep only the best of each family.
    pub fn all_lines(self, all_lines: bool) -> Self {
        Self { all_lines, ..self }
    }

    /// Says under every ranking how many optimizers were left out of the results.
    pub fn left_out(self, count: usize) -> Self {
        let remark = format!("This ranking leaves out {count} of the methods that ran.");
        Self { remark: (count > 0).then_some(remark), ..self }
    }

    /// Each case's ranked table, verdict and hyperparameters, and then the leaderboard.
    pub fn to_terminal(&self) -> String {
        let cases = self.comparisons.iter().flat_map(|each| {
            [self.ranking(each, Width::Screen)]
                .into_iter()
                .chain(summary::settings(each, self.highlight))
        });
        let tables = cases.chain(self.leaderboard().map(|board| self.standings(&board)));
        Vec::from_iter(tables.map(|table| table.to_terminal())).join("\n")
    }

    /// All parts in Markdown.
    pub fn to_markdown(&self) -> String {
        self.markdown_parts(&Part::ALL)
    }

    /// All parts in LaTeX, for a document that loads `booktabs`.
    pub fn to_latex(&self) -> String {
        self.latex_parts(&Part::ALL)
    }

    /// Some parts in Markdown.
    pub fn markdown_parts(&self, parts: &[Part]) -> String {
        let methods =
            parts.contains(&Part::Methods).then(|| escape_markdown(&self.methods()) + "\n");
        let tables = self.tables(parts, Width::Screen);
        Vec::from_iter(methods.into_iter().chain(tables.iter().map(Table::to_markdown))).join("\n")
    }

    /// Some parts in LaTeX.
    pub fn latex_parts(&self, parts: &[Part]) -> String {
        let methods = parts.contains(&Part::Methods).then(|| escape_latex(&self.methods()) + "\n");
        let tables = self.tables(parts, Width::Paper);
        let groups = tables.chunks(MAX_WAITING_FLOATS);
        let groups =
            groups.map(|group| Vec::from_iter(group.iter().map(Table::to_latex)).join("\n"));
        let floats = Vec::from_iter(groups).join("\n\\clearpage\n\n");
        Vec::from_iter(methods.into_iter().chain([floats]).filter(|text| !text.is_empty()))
            .join("\n")
    }

    /// A paragraph that states the protocol, the version and the machine.
    pub fn methods(&self) -> String {
        methods::paragraph(&self.comparisons, self.manifests)
    }

    /// The name and the text of each CSV file of an output folder.
    pub fn csv_files(&self) -> Result<Vec<(&'static str, String)>> {
        csv::texts(self.results)
    }

    /// The figures across cases, and then those of each case.
    pub fn figures(&self) -> Vec<Figure> {
        let style = self.style();
        let across = self.leaderboard().map(|board| plot::across_cases(&board, &style));
        let cases = self.comparisons.iter().zip(&self.ids);
        let of_cases = cases.flat_map(|(each, id)| plot::of_case(each, id, &style));
        across.into_iter().flatten().chain(of_cases).collect()
    }

    pub(super) fn style(&self) -> Style<'a> {
        Style::new(&self.results.summary, self.highlight, self.all_lines)
    }

    pub(super) fn leaderboard(&self) -> Option<Leaderboard<'_>> {
        Leaderboard::new(&self.comparisons)
    }

    pub(super) fn ranking(&self, comparison: &Comparison, width: Width) -> Table {
        self.remarked(summary::ranking(comparison, width, self.highlight))
    }

    pub(super) fn standings(&self, leaderboard: &Leaderboard) -> Table {
        self.remarked(leaderboard.table(self.highlight))
    }

    fn remarked(&self, mut table: Table) -> Table {
        if let Some(remark) = &self.remark {
            table.note(remark);
        }
        table
    }

    fn tables(&self, parts: &[Part], width: Width) -> Vec<Table> {
        let mut tables = Vec::new();
        let mut add = |part: Part, id: &str, table: Option<Table>| {
            if let Some(mut table) = table.filter(|_| parts.contains(&part)) {
                table.label(format!("tab:{}:{id}", part.name()).trim_end_matches(':').into());
                tables.push(table);
            }
        };
        if let Some(board) = self.leaderboard() {
            add(Part::Leaderboard, "", Some(self.standings(&board)));
            for (number, table) in (1..).zip(board.by_case(CASES_IN_A_TABLE, self.highlight)) {
                add(Part::Gaps, &format!("{number}"), Some(table));
            }
        }
        for (each, id) in self.comparisons.iter().zip(&self.ids) {
            let titled = |what: &str, mut table: Table| {
                table.caption(format!("{what} for {}", each.title()));
                table
            };
            add(Part::Results, id, Some(self.ranking(each, width)));
            let spread = summary::spread(each, self.highlight);
            add(Part::Spread, id, spread.map(|table| titled("Spread over the seeds", table)));
            let settings = summary::settings(each, self.highlight);
            add(Part::Hyperparameters, id, settings.map(|table| titled("Hyperparameters", table)));
        }
        tables
    }
}
