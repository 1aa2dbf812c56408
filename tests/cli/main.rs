//! The commands, through the real binary.

mod bench;
mod compare;
mod examples;
mod family;
mod folder;
mod library;
mod protocol;
mod report;
mod slurm;
mod solve;
mod sweep;
mod train;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rmo::data::hdf5::{Array, Document};
use tempfile::TempDir;

/// A small comparison without tuning.
const QUICK: &str = "bench --task clustering --optimizers rsgd,rsgdm --epochs 2 --lr 0.5 --seeds 3";

type Row = BTreeMap<String, String>;

/// An empty working folder with a cache of its own.
struct Home(TempDir);

struct Printed {
    stdout: String,
    stderr: String,
}

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: &str) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn program(&self, program: &Path, line: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("RMO_CACHE_DIR", self.path("cache"));
        command.args(shlex::split(line).unwrap()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn command(&self, line: &str) -> Command {
        self.program(Path::new(env!("CARGO_BIN_EXE_rmo")), line)
    }

    #[track_caller]
    fn exits(&self, line: &str, status: i32) -> Printed {
        finish(self.command(line), status)
    }

    #[track_caller]
    fn run(&self, line: &str) -> Printed {
        self.exits(line, 0)
    }

    /// Checks that the command is refused as bad input, with each phrase in its message.
    #[track_caller]
    fn refuses(&self, line: &str, phrases: &[&str]) {
        let printed = self.exits(line, 2);
        assert_eq!(printed.stdout, "");
        assert_says(&printed.stderr, phrases);
    }

    /// Starts a command, and kills it outright as soon as `is_time` holds.
    fn kill(&self, line: &str, is_time: impl Fn() -> bool) {
        let mut child = self.command(line).spawn().unwrap();
        while !is_time() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    }

    fn rows(&self, file: &str) -> Vec<Row> {
        csv::Reader::from_path(self.path(file)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    fn column(&self, file: &str, name: &str) -> Vec<String> {
        self.rows(file).into_iter().map(|row| row[name].clone()).collect()
    }

    /// The training losses of a folder's runs, to the bit.
    fn losses(&self, dir: &str) -> Vec<String> {
        self.column(&format!("{dir}/runs.csv"), "train_loss")
    }

    /// A figure from the summary's row for an optimizer.
    fn figure(&self, dir: &str, optimizer: &str, name: &str) -> f64 {
        let rows = self.rows(&format!("{dir}/summary.csv"));
        rows.iter().find(|row| row["optimizer"] == optimizer).unwrap()[name].parse().unwrap()
    }

    /// A copy of an embedded data set, with its training samples changed.
    fn altered(&self, dataset: &str, name: &str, change: impl Fn(&mut Array)) {
        let original = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("datasets/{dataset}.h5"));
        let mut file = Document::read(&original).unwrap();
        file.arrays.retain(|name, _| name.starts_with("train"));
        change(file.arrays.get_mut("train/x").unwrap());
        file.write(&self.path(name)).unwrap();
    }
}

#[track_caller]
fn finish(mut command: Command, status: i32) -> Printed {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{stdout}{stderr}");
    Printed { stdout, stderr }
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in: {text}");
    }
}

#[test]
fn list_help_and_completions_name_what_there_is() {
    let home = Home::new();
    assert_says(&home.run("list").stdout, &["brascamp-lieb", "rasa-l", "momentum"]);
    assert_says(&home.run("bench --help").stdout, &["Examples:", "--optimizers"]);
    assert_says(&home.run("completions bash").stdout, &["--save-solutions"]);
}
