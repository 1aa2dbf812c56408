//! `rmo report`.

use super::*;

fn with_results() -> Home {
    let home = Home::new();
    home.run(&format!("{QUICK} --out out"));
    home
}

#[test]
fn the_page_from_the_files_is_the_one_that_bench_left() {
    let home = with_results();
    let page = home.read("out/report.html");
    fs::remove_file(home.path("out/report.html")).unwrap();
    fs::remove_dir_all(home.path("out/plots")).unwrap();
    home.run("report out --out paper/page.html");
    assert!(home.read("paper/page.html") == page && !home.path("out/plots").exists());
    assert_eq!(home.run("report out").stdout, "");
    assert!(home.read("out/report.html") == page);
    assert!(home.path("out/plots/clustering_texture-covariances_gap-epochs.svg").is_file());
}

#[test]
fn tables_go_to_standard_output() {
    let home = with_results();
    assert_says(&home.run("report out --format markdown").stdout, &["| rsgdm", "**"]);
    assert_says(&home.run("report out --format latex").stdout, &[r"\toprule", r"\textbf"]);
}

#[test]
fn bad_input_exits_2_and_a_failed_write_exits_1() {
    let home = with_results();
    home.refuses("report absent", &["absent: not a folder"]);
    assert_says(
        &home.exits("report out --out out/runs.csv/page.html", 1).stderr,
        &["cannot write"],
    );
    home.write("out/manifest.json", r#"{"format_version": 2}"#);
    home.refuses("report out", &["manifest.json", "version 2"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (home, (reader, writer)) = (with_results(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = home.command("report out --format markdown");
    command.stdout(writer);
    assert_eq!(finish(command, 0).stderr, "");
}
