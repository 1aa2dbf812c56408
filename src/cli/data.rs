//! `rmo data`: list, inspect, import and fetch data sets.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::output::print;
use crate::Result;
use crate::bench::Registry;
use crate::bench::progress::notice;
use crate::data::{
    self, Content, Fetch, Inspection, Loaded, NAMED, Named, SampleShape, Samples, Source,
};
use crate::report::{Column, Table};
use crate::task::Options;

const EXAMPLES: &str = "\
Examples:
  rmo data list                                         Show the embedded and fetched sets
  rmo data inspect eeg.mat                              See what a file holds and which tasks fit it
  rmo data import X.npy y.npy --out mine.h5             Convert arrays to rmo's layout
  rmo data import iris.csv --label species --out i.h5   Convert a table
  rmo data fetch kylberg                                Download the paper's data";

/// List, inspect, import and fetch data sets
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show the embedded sets and those that can be fetched
    List,
    /// Show a file's arrays, classes and problems, and the tasks that it fits
    Inspect {
        /// A file, or a name from `rmo data list`
        file: String,
        #[command(flatten, next_help_heading = "Reading")]
        reading: Source,
    },
    /// Convert arrays, tables, sparse matrices or graphs to rmo's layout
    Import {
        /// The files of one data set, such as its samples and its labels
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// The file to write
        #[arg(long, value_name = "FILE.h5")]
        out: PathBuf,
        /// Replace the file if it exists, unless it is an input
        #[arg(long)]
        force: bool,
        #[command(flatten, next_help_heading = "Reading")]
        reading: Source,
    },
    /// Download the paper's data, check it and keep it in the cache
    Fetch {
        /// mnist, kylberg or yaleb
        name: String,
        /// A folder or mirror that holds the published files
        #[arg(long, value_name = "DIR|URL")]
        from: Option<String>,
        /// Give up on a server that is silent for this long
        #[arg(long, value_name = "SECONDS", default_value_t = 30)]
        #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
        timeout: u64,
        /// Download it even if it, or another file of its name, is in the cache
        #[arg(long)]
        force: bool,
    },
}

/// Runs the command.
pub fn run(args: Args, registry: &Registry) -> Result<()> {
    match args.action {
        Action::List => print(&list()),
        Action::Inspect { file, reading } => {
            print(&inspect(&Source { data: file, ..reading }, registry)?)
        }
        Action::Import { files, out, force, reading } => {
            data::check_import(&files, &reading, &out, force)?;
            let Loaded { dataset, notices } = data::import(&files, &reading, &out)?;
            notices.iter().for_each(notice);
            notice(format!("Wrote {}: {}", out.display(), summary(&dataset.content)));
            Ok(())
        }
        Action::Fetch { name, from, timeout, force } => {
            let is_download = |set: &&Named| set.name == name && set.path().is_some();
            if !force && NAMED.iter().find(is_download).and_then(content).is_some() {
                notice(format!("{name} is in the cache already. Use it with --data {name}"));
                return Ok(());
            }
            let fetched =
                Fetch { from, timeout: Duration::from_secs(timeout), force }.run(&name)?;
            let content = summary(&fetched.dataset.content);
            notice(format!("Fetched {content}. Use it with --data {name}"));
            Ok(())
        }
    }
}

/// A named set's data, if it is there and whole.
fn content(set: &Named) -> Option<Content> {
    Some(data::inspect(&Source::named(set.name)).ok()?.loaded.ok()?.dataset.content)
}

fn list() -> String {
    let mut table = Table::new([
        Column::left("name"),
        Column::left("status"),
        Column::right("train"),
        Column::right("test"),
        Column::right("sample"),
        Column::right("classes"),
        Column::left("terms"),
    ]);
    let mut descriptions = Table::new([Column::left("name"), Column::left("what")]);
    for set in &NAMED {
        let (status, [train, test, sample, classes]) = match content(set) {
            Some(Content::Samples(samples)) => {
                (if set.path().is_some() { "fetched" } else { "embedded" }, sizes(&samples))
            }
            Some(Content::Graph(graph)) => {
                let (edges, nodes) =
                    (graph.edges.len().to_string(), format!("{} nodes", graph.nodes.len()));
                ("embedded", [edges, "0".into(), nodes, "0".into()])
            }
            _ => ("not fetched", Default::default()),
        };
        table.row([set.name, status, &train, &test, &sample, &classes, set.terms]);
        descriptions.row([set.name, set.about]);
    }
    descriptions.note(
        "Use a set with --data NAME. `rmo data fetch NAME` downloads one that is not fetched.",
    );
    table.note("datasets/README.md in the package has each set's credit, and the text or address of its licence.");
    table.to_terminal() + "\n" + &descriptions.to_terminal()
}

/// The numbers of training and test samples, the size of one, and the number of classes.
fn sizes(samples: &Samples) -> [String; 4] {
    let sample = match samples.train.shape {
        SampleShape::Vector(length) => length.to_string(),
        SampleShape::Spd(side) => format!("{side}×{side}"),
    };
    let test = samples.test.as_ref().map_or(0, |test| test.count());
    [samples.train.count().to_string(), test.to_string(), sample, samples.classes.len().to_string()]
}

fn summary(content: &Content) -> String {
    match content {
        Content::Samples(samples) | Content::Views(samples, _) => {
            let [train, test, sample, classes] = sizes(samples);
            let kind = match samples.train.shape {
                SampleShape::Vector(_) => "vectors of length",
                SampleShape::Spd(_) => "SPD matrices of size",
            };
            let labels =
                if samples.classes.is_empty() { "no labels".into() } else { classes + " classes" };
            format!("{train} training and {test} test {kind} {sample}, {labels}")
        }
        Content::Entries(entries) => {
            let (train, test) = (entries.train.len(), entries.test.len());
            let (rows, columns) = (entries.rows.len(), entries.columns.len());
            format!("{train} training and {test} test entries of a {rows}×{columns} matrix")
        }
        Content::Maps(maps) => format!("{} weighted maps", maps.len()),
        Content::Graph(graph) => {
            format!("a graph of {} nodes and {} edges", graph.nodes.len(), graph.edges.len())
        }
        Content::Poses(poses) => {
            let (nodes, edges) = (poses.graph.nodes.len(), poses.graph.edges.len());
            format!("{edges} rotations in SO({}) between {nodes} nodes", poses.dimension)
        }
    }
}

fn inspect(source: &Source, registry: &Registry) -> Result<String> {
    let inspection = data::inspect(source)?;
    let mut sections = Vec::new();
    if !inspection.arrays.is_empty() {
        let columns = [Column::left("array"), Column::right("shape"), Column::left("holds")];
        let rows =
            inspection.arrays.iter().cloned().map(|array| [array.name, array.shape, array.holds]);
        sections.push(abridged(columns, rows));
    }
    match &inspection.loaded {
        Err(problem) => sections.push(format!("Problem: {problem}\n")),
        Ok(Loaded { dataset, notices }) => {
            let notes: String = notices.iter().map(|notice| format!("Note: {notice}\n")).collect();
            let (content, hash) = (summary(&dataset.content), dataset.hash());
            sections.push(format!("Data: {content}\nHash: {hash}\n{notes}"));
            match &dataset.content {
                Content::Samples(samples) if !samples.classes.is_empty() => {
                    sections.push(classes(samples))
                }
                _ => {}
            }
        }
    }
    sections.push(fitting_tasks(source, &inspection, registry));
    Ok(sections.join("\n"))
}

/// The command for each task that the data fits, and why it does not fit the others of its kind.
fn fitting_tasks(source: &Source, inspection: &Inspection, registry: &Registry) -> String {
    let (mut fits, mut refusals) = (String::new(), String::new());
    let mut miniatures = HashMap::new();
    for kind in registry.tasks() {
        let Some(dataset) = inspection.dataset_for(kind.wants) else { continue };
        let miniature = miniatures.entry(kind.wants).or_insert_with(|| dataset.miniature());
        let variants = kind.variants(&Options::default());
        let build = |options| kind.build(miniature, &options).map(drop);
        match variants.and_then(|all| all.into_iter().try_for_each(build)) {
            Ok(()) => fits += &format!("  rmo bench --task {} {}\n", kind.name, flags(source)),
            Err(cause) => refusals += &format!("  {cause}\n"),
        }
    }
    [("It fits:", fits), ("It does not fit, to judge by a part of it:", refusals)]
        .iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(heading, lines)| format!("{heading}\n{lines}"))
        .collect()
}

/// The flags that name this source, quoted for a shell.
fn flags(source: &Source) -> String {
    let [given, default] = [source, &Source::default()].map(|source| serde_json::json!(source));
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let changed =
        given.as_object().into_iter().flatten().filter(|(name, value)| default[name] != **value);
    let words = changed.map(|(name, value)| {
        let value = match value {
            Value::Bool(_) => return format!("--{name}"),
            Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(","),
            other => text(other),
        };
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        format!("--{name}{joint}{}", shlex::try_quote(&value).unwrap_or_default())
    });
    Vec::from_iter(words).join(" ")
}

fn classes(samples: &Samples) -> String {
    let count = samples.classes.len();
    let train = samples.train.class_counts(count);
    let test = samples.test.as_ref().map_or(vec![0; count], |test| test.class_counts(count));
    let row =
        |at: usize| [samples.classes[at].clone(), train[at].to_string(), test[at].to_string()];
    abridged(
        [Column::left("class"), Column::right("train"), Column::right("test")],
        (0..count).map(row),
    )
}

/// A table of the first rows, and how many it leaves out.
fn abridged(columns: [Column; 3], mut rows: impl ExactSizeIterator<Item = [String; 3]>) -> String {
    const SHOWN: usize = 50;
    let mut table = Table::new(columns);
    for row in rows.by_ref().take(SHOWN) {
        table.row(row);
    }
    if rows.len() > 0 {
        table.note(format!("and {} more", rows.len()));
    }
    table.to_terminal()
}
