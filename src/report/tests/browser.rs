//! The page in a real browser. Run with `cargo test --lib -- --ignored`.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::fixture::{self, AWKWARD};
use crate::report::Report;

#[test]
#[ignore = "needs chromium on PATH"]
fn the_page_and_its_plots_render_in_chromium() {
    let mut results = fixture::full(&["textures", AWKWARD]);
    fixture::add(&mut results, &fixture::case(AWKWARD), "<i>mine</i>&co", &[0.5; 5], 1e-3);
    let dir = TempDir::new().unwrap();
    Report::new(&results).write_page(dir.path()).unwrap();

    let page = dir.path().join("report.html");
    let plots = fs::read_dir(dir.path().join("plots")).unwrap();
    let files: Vec<_> =
        plots.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    let probe =
        format!("<script>const FILES = {};\n{}</script>", json!(files), include_str!("probe.js"));
    fs::write(&page, fs::read_to_string(&page).unwrap() + &probe).unwrap();

    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--window-size=1280,900"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args(["--disable-sync", "--disable-quic"]);
    chromium.arg(format!("--user-data-dir={}", dir.path().join("profile").display()));
    // Chromium refuses to run as root with its sandbox. A new folder belongs to whoever made it.
    if dir.path().metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium.arg("--dump-dom").arg(&page).timeout(Duration::from_secs(120));
    let dom = String::from_utf8(chromium.assert().success().get_output().stdout.clone()).unwrap();

    let (_, findings) = dom.rsplit_once("<output>").expect("the probe ran");
    let findings = html_escape::decode_html_entities(findings.split_once("</output>").unwrap().0);
    let title = |dataset| format!("clustering on {dataset}: 10 epochs, batch 128, 5 seeds");
    assert_eq!(
        serde_json::from_str::<Value>(&findings).unwrap(),
        json!({
            "headings": ["Leaderboard of 2 cases", "Median final gap in each case", title("textures"), title(&AWKWARD.replace('\n', " "))],
            "rows": [18, 17, 18],
            "plots": 17,
            "filesThatLoad": 17,
            "pointable": 6,
            "injected": 0,
            "outsideReferences": [],
            "clippedText": [],
            "overlappingText": [],
            "scrollsSideways": false,
        })
    );
}
