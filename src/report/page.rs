//! The HTML page, and the SVG files of its plots.

use std::collections::HashMap;
use std::path::Path;

use html_escape::encode_text;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::chart::Palette;
use super::comparison::Comparison;
use super::plot::{self, Plot};
use super::{number, summary};
use crate::bench::rows::{Case, Results};
use crate::{Result, files};

/// The name of the page in an output folder.
pub const PAGE: &str = "report.html";

/// The most characters that one of users' names adds to a file's name.
const LONGEST_WORD: usize = 48;

/// Writes `report.html` into `dir`, and each of its plots as an SVG file under `plots/`.
pub fn write_page(dir: &Path, results: &Results) -> Result<()> {
    let page = Page::new(results);
    let images: Vec<_> = page.sections.iter().flat_map(|section| &section.images).collect();
    let plots = dir.join("plots");
    images.par_iter().try_for_each(|image| files::replace(&plots.join(&image.file), &image.svg))?;
    files::replace(&dir.join(PAGE), page.to_html())
}

/// The page alone. It holds its plots and needs no other file.
pub fn html(results: &Results) -> String {
    Page::new(results).to_html()
}

struct Page {
    title: String,
    /// The counts and the hardware.
    summary: String,
    sections: Vec<Section>,
}

/// One case, or the profiles across them.
struct Section {
    /// Its anchor, and the start of its files' names.
    id: String,
    title: String,
    /// HTML above the plots.
    tables: String,
    images: Vec<Image>,
}

struct Image {
    file: String,
    title: &'static str,
    caption: &'static str,
    svg: String,
}

impl Page {
    fn new(results: &Results) -> Self {
        let comparisons = Comparison::all(results);
        let palette = Palette::new(results.summary.iter().map(|row| row.optimizer.as_str()));
        let mut sections = Vec::new();

        let profiles = plot::profiles(&comparisons, &palette);
        if !profiles.is_empty() {
            let title = format!("Across all {} cases", comparisons.len());
            let heading = format!("<h2>{title}</h2>\n");
            sections.push(Section::new("all".into(), title, heading, profiles));
        }
        sections.par_extend(comparisons.par_iter().zip(ids(&comparisons)).map(|(each, id)| {
            let tables = format!(
                "{}<details><summary>Settings and other figures</summary>\n{}</details>\n",
                summary::table(each).to_html(),
                summary::details(each).to_html(),
            );
            Section::new(id, each.title(), tables, plot::of_case(each, &palette))
        }));

        let title = match comparisons.as_slice() {
            [only] => only.name(),
            all => number::count(all.len(), "case"),
        };
        let mut cpus: Vec<_> = comparisons.iter().flat_map(|each| each.cpus.clone()).collect();
        cpus.sort_unstable();
        cpus.dedup();
        let on =
            if cpus.is_empty() { String::new() } else { format!(" on {}", number::list(cpus)) };
        let summary = format!("{}{on}.", number::count(results.runs.len(), "run"));
        Self { title, summary, sections }
    }

    fn to_html(&self) -> String {
        let mut contents = String::new();
        if self.sections.len() > 1 {
            let links = self.sections.iter().map(|Section { id, title, .. }| {
                format!("<li><a href=\"#{id}\">{}</a></li>\n", encode_text(title))
            });
            contents = format!("<nav><ul>\n{}</ul></nav>", String::from_iter(links));
        }
        format!(
            include_str!("page.html"),
            title = encode_text(&self.title),
            style = include_str!("page.css"),
            summary = encode_text(&self.summary),
            contents = contents,
            sections = String::from_iter(self.sections.iter().map(Section::to_html)),
        )
    }
}

impl Section {
    fn new(id: String, title: String, tables: String, plots: Vec<Plot>) -> Self {
        let images = plots.into_iter().map(|plot| Image {
            file: format!("{id}_{}.svg", plot.name),
            title: plot.title,
            caption: plot.caption,
            svg: plot.chart.to_svg(&format!("{}. {title}", plot.title)),
        });
        Self { images: images.collect(), id, title, tables }
    }

    fn to_html(&self) -> String {
        let figures = self.images.iter().map(|Image { title, caption, svg, .. }| {
            format!("<figure><h3>{title}</h3>\n{svg}<figcaption>{caption}</figcaption></figure>\n")
        });
        let (Self { id, tables, .. }, figures) = (self, String::from_iter(figures));
        format!("<section id=\"{id}\">\n{tables}<div class=\"plots\">\n{figures}</div></section>\n")
    }
}

/// A name for each case that is safe in any file system: `TASK_DATASET`, followed by a hash of
/// the case where that alone would not tell two apart.
fn ids(comparisons: &[Comparison]) -> Vec<String> {
    let stem = |case: &Case| format!("{}_{}", safe_word(&case.task), safe_word(&case.dataset));
    let mut uses = HashMap::<String, usize>::new();
    for comparison in comparisons {
        *uses.entry(stem(comparison.case)).or_default() += 1;
    }
    let id = |case: &Case| match stem(case) {
        stem if uses[&stem] == 1 => stem,
        stem => format!("{stem}_{:012x}", xxh3_64(format!("{case:?}").as_bytes()) >> 16),
    };
    comparisons.iter().map(|comparison| id(comparison.case)).collect()
}

fn safe_word(name: &str) -> String {
    let parts = name.split(|character: char| !character.is_ascii_alphanumeric());
    let mut word = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
    word.truncate(LONGEST_WORD);
    word.to_ascii_lowercase()
}
