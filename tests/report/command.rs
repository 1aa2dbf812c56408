//! `rmo report`, through the real binary.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use assert_cmd::assert::OutputAssertExt;
use rmo::bench::rows::Results;
use rmo::report;

use crate::fixture::{self, written};

fn rmo_report(dir: &Path, flags: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rmo"));
    command.arg("report").arg(dir).args(flags);
    command
}

fn two_rows() -> Results {
    fixture::results(&[("rsgd", &[0.5, 0.6]), ("rgd", &[0.1, 0.2])])
}

#[test]
fn by_default_the_page_and_its_plots_go_into_the_folder() {
    let dir = written(&two_rows());
    rmo_report(dir.path(), &[]).assert().success().stdout("");
    let page = fs::read_to_string(dir.path().join("report.html")).unwrap();
    assert_eq!(page, report::html(&two_rows()));
    assert!(dir.path().join("plots/clustering_textures_gap-epochs.svg").is_file());
}

#[test]
fn tables_go_to_standard_output() {
    let dir = written(&two_rows());
    let printed = |format| rmo_report(dir.path(), &["--format", format]).assert().success();
    printed("markdown").stdout(report::markdown(&two_rows())).stderr("");
    printed("latex").stdout(report::latex(&two_rows())).stderr("");
}

#[test]
fn out_writes_one_file_and_leaves_the_folder_alone() {
    let dir = written(&two_rows());
    let out = dir.path().join("paper/figure");
    for (format, start) in [("html", "<!doctype html>"), ("latex", r"\begin{table}")] {
        let flags = ["--format", format, "--out", out.to_str().unwrap()];
        rmo_report(dir.path(), &flags).assert().success().stdout("");
        assert!(fs::read_to_string(&out).unwrap().starts_with(start));
    }
    assert!(!dir.path().join("report.html").exists() && !dir.path().join("plots").exists());
}

#[test]
fn bad_input_exits_2_and_a_failed_write_exits_1() {
    let (empty, sound) = (written(&Results::default()), written(&two_rows()));
    let under_a_file = sound.path().join("runs.csv/table.md");
    for (dir, flags, code, cause) in [
        (empty.path().join("absent").as_path(), &[][..], 2, "absent: not a folder"),
        (empty.path(), &[], 2, "summary.csv has no rows"),
        (sound.path(), &["--out", under_a_file.to_str().unwrap()], 1, "cannot write"),
    ] {
        let failure = rmo_report(dir, flags).assert().code(code);
        let message = String::from_utf8_lossy(&failure.get_output().stderr);
        assert!(message.starts_with("error: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let dir = written(&two_rows());
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    rmo_report(dir.path(), &["--format", "markdown"]).stdout(writer).assert().success().stderr("");
}
