//! The HTML page, and the files of its figures.

use std::path::Path;

use html_escape::encode_text;
use rayon::prelude::*;

use super::comparison::Comparison;
use super::document::Report;
use super::leaderboard::Leaderboard;
use super::number;
use super::plot::{self, Figure};
use super::summary::{self, Width};
use super::table::Table;
use crate::{Result, files};

/// The name of the page in an output folder, and of the folder of its figures.
pub const PAGE: &str = "report.html";
pub const PLOTS: &str = "plots";

/// The cases in one table of gaps that fit the page.
const CASES_IN_A_TABLE: usize = 8;

/// The formats of a figure's file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FigureFormat {
    /// For a page or a slide.
    Svg,
    /// For LaTeX.
    Pdf,
}

/// One case, or all of them together.
struct Section {
    id: String,
    title: String,
    /// HTML above the figures.
    tables: String,
    /// Each figure, and its SVG.
    images: Vec<(Figure, String)>,
}

impl Report<'_> {
    /// The whole page. It holds its figures, and needs no other file.
    pub fn to_html(&self) -> String {
        self.page(&self.sections())
    }

    /// The tables of [`Self::to_terminal`] as a fragment of HTML, without styles.
    pub fn tables_html(&self) -> String {
        let across = self.leaderboard().map(|board| self.standings(&board).to_html());
        across
            .into_iter()
            .chain(self.comparisons.iter().map(|each| self.case_tables(each)))
            .collect()
    }

    /// Writes `report.html` into `dir`, and each of its figures as an SVG file under `plots/`.
    pub fn write_page(&self, dir: &Path) -> Result<()> {
        let sections = self.sections();
        let images = sections.par_iter().flat_map(|section| &section.images);
        images.try_for_each(|(figure, svg)| write_figure(dir, figure, "svg", svg.as_bytes()))?;
        files::replace(&dir.join(PAGE), self.page(&sections))
    }

    /// Writes each figure under `plots/` in `dir`.
    pub fn write_figures(&self, dir: &Path, format: FigureFormat) -> Result<()> {
        self.figures().par_iter().try_for_each(|figure| match format {
            FigureFormat::Svg => write_figure(dir, figure, "svg", figure.to_svg().as_bytes()),
            FigureFormat::Pdf => write_figure(dir, figure, "pdf", &figure.to_pdf()),
        })
    }

    fn sections(&self) -> Vec<Section> {
        let style = self.style();
        let mut sections = Vec::from_iter(self.leaderboard().map(|board| {
            let figures = plot::across_cases(&board, &style);
            Section::new("all", "Leaderboard".into(), self.board_tables(&board), figures)
        }));
        sections.par_extend(self.comparisons.par_iter().zip(&self.ids).map(|(each, id)| {
            Section::new(id, each.title(), self.case_tables(each), plot::of_case(each, id, &style))
        }));
        sections
    }

    fn board_tables(&self, leaderboard: &Leaderboard) -> String {
        let gaps = leaderboard.by_case(CASES_IN_A_TABLE, self.highlight);
        self.standings(leaderboard).to_html() + &folded("Gaps in each case", gaps)
    }

    fn case_tables(&self, comparison: &Comparison) -> String {
        [
            self.ranking(comparison, Width::Screen).to_html(),
            folded("Hyperparameters", summary::settings(comparison, self.highlight)),
            folded("Spread over the seeds", summary::spread(comparison, self.highlight)),
            folded("Work and other figures", [summary::details(comparison, self.highlight)]),
        ]
        .concat()
    }

    fn page(&self, sections: &[Section]) -> String {
        let title = match self.comparisons.as_slice() {
            [only] => only.name(),
            all => number::count(all.len(), "case"),
        };
        let mut contents = String::new();
        if sections.len() > 1 {
            let links = sections.iter().map(|Section { id, title, .. }| {
                format!("<li><a href=\"#{id}\">{}</a></li>\n", encode_text(title))
            });
            contents = format!("<nav><ul>\n{}</ul></nav>", String::from_iter(links));
        }
        format!(
            include_str!("page.html"),
            title = encode_text(&title),
            style = include_str!("page.css"),
            methods = encode_text(&self.methods()),
            contents = contents,
            sections = String::from_iter(sections.iter().map(Section::to_html)),
        )
    }
}

impl Section {
    fn new(id: &str, title: String, tables: String, figures: Vec<Figure>) -> Self {
        let svgs = Vec::from_iter(figures.iter().map(Figure::to_svg));
        Self { id: id.into(), title, tables, images: figures.into_iter().zip(svgs).collect() }
    }

    fn to_html(&self) -> String {
        let figures = self.images.iter().map(|(figure, svg)| {
            let (title, caption) = (encode_text(&figure.title), encode_text(&figure.caption));
            format!("<figure><h3>{title}</h3>\n{svg}<figcaption>{caption}</figcaption></figure>\n")
        });
        let (Self { id, tables, .. }, figures) = (self, String::from_iter(figures));
        format!("<section id=\"{id}\">\n{tables}<div class=\"plots\">\n{figures}</div></section>\n")
    }
}

/// Tables that a click on `summary` shows.
fn folded(summary: &str, tables: impl IntoIterator<Item = Table>) -> String {
    match String::from_iter(tables.into_iter().map(|table| table.to_html())) {
        html if html.is_empty() => html,
        html => format!("<details><summary>{summary}</summary>\n{html}</details>\n"),
    }
}

/// A figure can be drawn again, so it does not wait for the disk.
fn write_figure(dir: &Path, figure: &Figure, extension: &str, contents: &[u8]) -> Result<()> {
    let path = dir.join(PLOTS).join(format!("{}.{extension}", figure.name));
    files::replace_without_sync(&path, contents)
}
