//! `rmo report`: an output folder as a page, or as tables to paste.

use std::path::PathBuf;

use super::output::print;
use crate::bench::progress::notice;
use crate::report;
use crate::{Error, Result, files};

const EXAMPLES: &str = "\
Examples:
  rmo report results/pca                                  Write report.html and plots/ in the folder
  rmo report results/pca --format markdown                Print the tables
  rmo report results/pca --format latex --out table.tex   Write the tables for a paper";

/// Turn an output folder into an HTML page, or into Markdown or LaTeX tables
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An output folder of `rmo bench` or `rmo sweep`
    pub dir: PathBuf,

    /// What to make
    #[arg(long, value_enum, default_value_t = Format::Html)]
    pub format: Format,

    /// Write this one file [default: DIR/report.html and DIR/plots for html, else standard output]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

/// The formats of a report.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// One self-contained page of tables and plots
    Html,
    /// Pipe tables
    Markdown,
    /// Tables for a document that loads booktabs
    Latex,
}

/// Runs the command.
pub fn run(args: Args) -> Result<()> {
    let results = crate::folder::read(&args.dir)?;
    if results.summary.is_empty() {
        return Err(Error::in_file(
            &args.dir,
            "summary.csv has no rows, so there is nothing to report",
        ));
    }
    let render = match args.format {
        Format::Html => report::html,
        Format::Markdown => report::markdown,
        Format::Latex => report::latex,
    };
    let written = match (args.out, args.format) {
        (Some(file), _) => files::replace(&file, render(&results)).map(|()| file)?,
        (None, Format::Html) => {
            report::write_page(&args.dir, &results)?;
            args.dir.join(report::PAGE)
        }
        (None, _) => return print(&render(&results)),
    };
    notice(format!("Wrote {}", written.display()));
    Ok(())
}
