//! Tests of reading, importing and fetching data.

mod arrays;
mod commands;
mod completion;
mod damage;
mod fetch;
mod formats;
mod graphs;
mod memory;
mod missing;
mod spd;
mod store;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmo::Error;
use rmo::data::{Content, Entries, Loaded, Samples, Source, Split, Wanted, load};
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/data").join(name)
}

/// The fixtures in a folder, in order.
fn fixtures(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fixture(folder).read_dir().unwrap().map(|f| f.unwrap().path()).collect();
    paths.sort();
    paths
}

/// The source that a path and the flags in `flags` describe.
fn source(path: impl AsRef<Path>, flags: &str) -> Source {
    #[derive(clap::Parser)]
    struct Line {
        #[command(flatten)]
        reading: Source,
    }
    let words = ["rmo"].into_iter().chain(flags.split_whitespace());
    let reading = <Line as clap::Parser>::try_parse_from(words).unwrap().reading;
    Source { data: path.as_ref().to_str().unwrap().into(), ..reading }
}

/// A file with these contents, which lasts as long as the folder.
fn written(name: &str, contents: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, contents).unwrap();
    (folder, path)
}

#[track_caller]
fn loaded(path: impl AsRef<Path>, flags: &str, wanted: Wanted) -> Loaded {
    load(&source(path, flags), wanted).unwrap()
}

#[track_caller]
fn samples(loaded: &Loaded) -> Arc<Samples> {
    let Content::Samples(samples) = &loaded.dataset.content else { panic!("not samples") };
    samples.clone()
}

fn rows(split: &Split) -> Vec<Vec<f64>> {
    let row = |sample| {
        let mut row = vec![0.0; split.shape.width()];
        split.read(sample, &mut row);
        row
    };
    (0..split.count()).map(row).collect()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in: {text}");
    }
}

/// Checks that the file is refused as bad input, with its name and every phrase in the message.
#[track_caller]
fn assert_refused(path: impl AsRef<Path>, flags: &str, wanted: Wanted, phrases: &[&str]) {
    let path = path.as_ref();
    let outcome = load(&source(path, flags), wanted);
    let Err(Error::Input(message)) = outcome else { panic!("not refused: {outcome:?}") };
    assert_says(&message, &[path.file_name().unwrap().to_str().unwrap()]);
    assert_says(&message, phrases);
}

/// `rmo data`, with its cache in `folder` and no proxy.
fn rmo_data(folder: &Path) -> assert_cmd::Command {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_rmo"));
    command.current_dir(folder).env("RMO_CACHE_DIR", folder.join("cache")).env("NO_PROXY", "*");
    command.arg("data");
    command
}

/// Runs a command, checks its exit status and returns all that it printed.
#[track_caller]
fn printed(command: &mut assert_cmd::Command, status: i32) -> String {
    let output = command.assert().code(status).get_output().clone();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// A sample of the clean fixtures.
fn clean_row(sample: i32) -> Vec<f64> {
    (0..6).map(|feature| f64::from((7 * sample + 3 * feature * feature) % 23 - 11)).collect()
}

#[track_caller]
fn entries(loaded: &Loaded) -> &Entries {
    let Content::Entries(entries) = &loaded.dataset.content else { panic!("not entries") };
    entries
}
