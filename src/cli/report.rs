//! `rmo report`: output folders as a page, as figures, or as tables to paste.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf, is_separator};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::output::print;
use crate::bench::progress::notice;
use crate::bench::{Manifest, manifest};
use crate::report::{self, FigureFormat, Folder, Part, Report, Selection, consistency};
use crate::{Error, Result, files, folder};

const EXAMPLES: &str = "\
Examples:
  rmo report results/pca                                  Write report.html and plots/ in the folder
  rmo report results/pca --format markdown                Print the tables
  rmo report results/pca --format latex --out table.tex   Write the tables for a paper
  rmo report mine theirs --only mine,rsgd,rsvrg --rename rsgd=R-SGD --highlight mine \\
      --format latex --figures pdf --out paper/tables.tex   With the figures in paper/plots";

/// The first line of a file of tables, by which rmo knows that it may replace it.
const MARKDOWN_STAMP: &str = "<!-- Written by `rmo report`, which may replace this file. -->\n";
const LATEX_STAMP: &str = "% Written by `rmo report`, which may replace this file.\n";
/// What the head of every page has had, since release 0.1.
const PAGE_STAMP: &str = "initial-scale=1\">\n<title>rmo: ";

/// Turn output folders into an HTML page, figures, or Markdown or LaTeX tables
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Output folders of `rmo bench` or `rmo sweep`. Several are merged
    #[arg(required = true, value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// What to make
    #[arg(long, value_enum, default_value_t = Format::Html)]
    format: Format,
    /// Write this file, or into this folder [default: the first DIR for html, else standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Also write each figure in this format, into plots/ beside the output
    #[arg(long, value_enum)]
    figures: Option<Figures>,
    /// Keep only these optimizers
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Show an optimizer under another name. May be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming)]
    rename: Vec<(String, String)>,
    /// Make one optimizer stand out in every table and figure
    #[arg(long, value_name = "NAME")]
    highlight: Option<String>,
    /// Draw every optimizer, not only the best of each family
    #[arg(long)]
    all_lines: bool,
    /// The parts of a Markdown or LaTeX report [default: all]
    #[arg(long, value_name = "PART,...", value_delimiter = ',', value_parser = part())]
    parts: Vec<Part>,
    /// Replace a file that rmo did not write
    #[arg(long)]
    force: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// One self-contained page of tables and figures
    Html,
    /// Pipe tables
    Markdown,
    /// Tables for a document that loads booktabs
    Latex,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Figures {
    Svg,
    Pdf,
}

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let names = text.split_once('=').filter(|(old, new)| !old.is_empty() && !new.trim().is_empty());
    names.map(|(old, new)| (old.into(), new.into())).ok_or("expected OLD=NEW, such as rsgd=R-SGD")
}

fn part() -> impl TypedValueParser<Value = Part> {
    PossibleValuesParser::new(Part::ALL.map(Part::name)).try_map(|name| {
        Part::ALL.into_iter().find(|part| part.name() == name).ok_or("no such part")
    })
}

/// Where a report goes.
struct Destination {
    /// `None` for standard output.
    file: Option<PathBuf>,
    /// The folder that gets `plots/`.
    folder: PathBuf,
    /// Whether the page comes with its SVG files, as `rmo bench` leaves it.
    is_whole_page: bool,
}

impl Args {
    fn destination(&self) -> Destination {
        let is_html = self.format == Format::Html;
        let in_folder = |folder: &Path, to_file: bool| {
            let name = match self.format {
                Format::Html => report::PAGE,
                Format::Markdown => "report.md",
                Format::Latex => "report.tex",
            };
            let file = to_file.then(|| folder.join(name));
            Destination { file, folder: folder.into(), is_whole_page: is_html }
        };
        let Some(out) = &self.out else { return in_folder(&self.dirs[0], is_html) };
        let is_bare = self.figures.is_some() && out.extension().is_none() && !out.exists();
        if out.is_dir() || out.to_string_lossy().ends_with(is_separator) || is_bare {
            return in_folder(out, true);
        }
        let folder = out.parent().unwrap_or(Path::new("")).into();
        Destination { file: Some(out.clone()), folder, is_whole_page: false }
    }

    /// What the folders hold besides reports.
    fn inputs(&self) -> Vec<PathBuf> {
        let entries = self.dirs.iter().flat_map(fs::read_dir).flatten().flatten();
        let is_result = |path: &PathBuf| match path.extension() {
            Some(extension) => ["csv", "json", "h5"].iter().any(|known| extension == *known),
            None => path.ends_with("store") || path.ends_with("checkpoints"),
        };
        entries.map(|entry| entry.path()).filter(is_result).collect()
    }
}

fn is_report(path: &Path) -> bool {
    /// The stamps are within this many bytes of the start.
    const HEAD: u64 = 256;
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    let is_page = head.starts_with("<!doctype html>") && head.contains(PAGE_STAMP);
    read.is_ok() && (is_page || head.starts_with(MARKDOWN_STAMP) || head.starts_with(LATEX_STAMP))
}

/// Reads an output folder, and refuses one that is damaged or empty.
pub(super) fn read_folder(dir: &Path) -> Result<Folder> {
    let results = folder::read(dir)?;
    consistency::check_files(dir, &results)?;
    if results.summary.is_empty() {
        return Err(Error::in_file(dir, "summary.csv has no rows, so there is nothing to report"));
    }
    let manifest = dir.join(manifest::FILE).exists().then(|| Manifest::read(dir)).transpose()?;
    Ok(Folder { path: dir.into(), results, manifest })
}

/// Runs the command.
pub fn run(args: Args) -> Result<()> {
    if args.format == Format::Html && !args.parts.is_empty() {
        return Err(Error::input("--parts needs --format markdown or --format latex"));
    }
    let Destination { file, folder, is_whole_page } = args.destination();
    if let Some(file) = &file {
        files::check_output(file, &args.inputs(), args.force, is_report)?;
    }
    let folders = args.dirs.iter().map(|dir| read_folder(dir)).collect::<Result<_>>()?;
    let (mut results, manifests) = report::merge(folders)?;
    let selection =
        Selection { only: &args.only, rename: &args.rename, highlight: args.highlight.as_deref() };
    let selected = selection.apply(&mut results)?;
    let report = Report::new(&results)
        .manifests(&manifests)
        .highlight(selected.highlight.as_deref())
        .all_lines(args.all_lines || !args.only.is_empty())
        .left_out(selected.left_out);

    let parts = if args.parts.is_empty() { &Part::ALL[..] } else { &args.parts };
    let text = || match args.format {
        Format::Html => ("", report.to_html()),
        Format::Markdown => (MARKDOWN_STAMP, report.markdown_parts(parts)),
        Format::Latex => (LATEX_STAMP, report.latex_parts(parts)),
    };
    match &file {
        Some(_) if is_whole_page => report.write_page(&folder)?,
        Some(file) => {
            let (stamp, text) = text();
            files::replace(file, format!("{stamp}{text}"))?
        }
        None => print(&text().1)?,
    }
    if let Some(file) = file {
        notice(format!("Wrote {}", file.display()));
    }
    if let Some(figures) = args.figures {
        let format = match figures {
            Figures::Svg => FigureFormat::Svg,
            Figures::Pdf => FigureFormat::Pdf,
        };
        report.write_figures(&folder, format)?;
        notice(format!("Wrote the figures into {}", folder.join(report::PLOTS).display()));
    }
    Ok(())
}
