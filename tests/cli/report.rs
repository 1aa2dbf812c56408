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
    home.write("out/manifest.json", r#"{"format_version": 99}"#);
    home.refuses("report out", &["manifest.json", "version 99"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (home, (reader, writer)) = (with_results(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = home.command("report out --format markdown");
    command.stdout(writer);
    assert_eq!(finish(command, 0).stderr, "");
}

#[test]
fn out_replaces_its_own_reports_but_no_input_and_no_other_file() {
    let home = with_results();
    let summary = home.read("out/summary.csv");
    home.refuses("report out --out out/summary.csv --force", &["summary.csv", "input"]);
    home.write("paper.tex", "my paper");
    home.refuses("report out --format latex --out paper.tex", &["paper.tex", "--force"]);
    assert_eq!(
        (home.read("out/summary.csv"), home.read("paper.tex")),
        (summary, "my paper".into())
    );
    home.run("report out --format latex --out paper.tex --force");
    for line in ["latex --out paper.tex", "markdown --out out/a.md", "html --out a.html"].repeat(2)
    {
        home.run(&format!("report out --format {line}"));
    }
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_refused() {
    let home = with_results();
    home.run(&format!("{QUICK} --out base"));
    for file in ["summary.csv", "runs.csv", "curves.csv"] {
        let (path, whole) = (format!("out/{file}"), home.read(&format!("out/{file}")));
        let last_line = whole.trim_end().rfind('\n').unwrap() + 1;
        for length in [0, whole.find('\n').unwrap() + 1, last_line, whole.len() - 2] {
            home.write(&path, &whole[..length]);
            home.refuses("report out --format markdown", &[file]);
            home.refuses("compare base out", &[file]);
        }
        home.write(&path, &whole);
    }
    let loss = &home.column("out/summary.csv", "train_loss")[0];
    home.write("out/summary.csv", &home.read("out/summary.csv").replacen(loss, "0.125", 1));
    home.refuses("report out", &["summary.csv", "median"]);
}

#[test]
fn folders_are_merged_selected_renamed_and_drawn() {
    let home = with_results();
    home.run(&format!("{} --out more", QUICK.replace("rsgd,rsgdm", "rsgd,rasa")));
    let choice = "out more --only rsgd,rasa --rename rasa=R_A --highlight R_A";
    let text = home.run(&format!("report {choice} --format markdown --parts results")).stdout;
    assert_says(&text, &["| **R\\_A** |", "leaves out 1 of"]);
    assert_eq!((text.matches("| rsgd |").count(), text.matches("rsgdm").count()), (1, 0), "{text}");
    home.run(&format!("report {choice} --format latex --figures pdf --out paper/tables.tex"));
    assert_says(&home.read("paper/tables.tex"), &["We compared 2 methods on 1 case with rmo 0."]);
    assert!(home.path("paper/plots/clustering_texture-covariances_gap-time.pdf").is_file());
    home.refuses("report out --only rsgdn", &["Did you mean"]);
    home.refuses("report out --rename rsgd=rsgdm", &["two optimizers"]);

    home.altered("texture-covariances", "texture-covariances.h5", |x| x.values[0] *= 2.0);
    home.run(&format!("{QUICK} --data texture-covariances.h5 --out data"));
    home.refuses("report out data", &["other content"]);
}

#[test]
fn a_folder_of_release_0_1_gets_a_leaderboard() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/report-0.1");
    let home = Home::new();
    let mut command = home.command("report --format markdown");
    command.arg(folder);
    let phrases = ["Leaderboard of 2 cases", "| rsgd | tuned |", "| rcg | tuned |", "not recorded"];
    assert_says(&finish(command, 0).stdout, &phrases);
}
