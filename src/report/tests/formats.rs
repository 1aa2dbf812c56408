//! Each format of a table keeps users' text as text.

use crate::report::table::{Cell, Column, Table};

use super::fixture::AWKWARD;

fn awkward() -> Table {
    let mut table = Table::new([Column::left(AWKWARD), Column::right("time").unit("µs")]);
    table.caption(AWKWARD).note(AWKWARD);
    table.row([Cell::from(AWKWARD), Cell::from("1.5").bold(true)]).row(["[short]"]);
    table
}

#[test]
fn markdown_escapes_every_part() {
    let text = r#"=&lt;b&gt;&amp;\_\|"x", \$5%\#{\~^\\}/../\*"#;
    let expected = format!(
        "**{text}**\n\n| {text} | time (µs) |\n| :-- | --: |\n| {text} | **1.5** |\n\
         | \\[short\\] |  |\n\n{text}\n"
    );
    assert_eq!(awkward().to_markdown(), expected);
}

#[test]
fn latex_escapes_every_part() {
    let text = concat!(
        r#"=\textless{}b\textgreater{}\&\_\textbar{}"x", \$5\%\#"#,
        r"\{\textasciitilde{}\textasciicircum{}\textbackslash{}\}/../{*}",
    );
    let latex = awkward().to_latex();
    assert_eq!(latex.matches(text).count(), 4, "{latex}");
    assert!(latex.contains(" & \\textbf{1.5} \\\\\n{[}short{]} &  \\\\\n\\bottomrule"), "{latex}");
    assert!(latex.contains(" & $\\mu$s \\\\\n\\midrule"), "{latex}");
}

#[test]
fn html_escapes_every_part() {
    let html = awkward().to_html();
    assert_eq!(html.matches("=&lt;b&gt;&amp;_|").count(), 4, "{html}");
    assert_eq!(html.matches("<b>").count(), 1, "{html}");
}

#[test]
fn a_terminal_table_wraps_words_and_blanks_control_characters() {
    let mut table = Table::new([Column::left("about"), Column::right(&"size ".repeat(30))]);
    table.row(["word ".repeat(50).as_str(), "123 456"]).note("bell\x07 ".repeat(50));
    let text = super::plain(&table.to_terminal());
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
    assert_eq!((text.matches("word").count(), text.matches("bell").count()), (50, 50));
    assert!(text.contains("123 456") && !text.contains('\x07'), "{text}");
}

#[test]
fn latex_sets_numbers_as_mathematics_and_spans_columns_only_when_it_must() {
    let table = |columns: usize| {
        let mut table = Table::new(vec![Column::right("gap"); columns]);
        table.row([Cell::from("-1.5e-3").bold(true), Cell::from("-2.50")]);
        table.row(vec!["1.0e-10"; columns]).note("Within 1.0e-9.");
        table.to_latex()
    };
    assert!(table(2).contains(r"\textbf{\boldmath $-1.5{\times}10^{-3}$} & $-$2.50"));
    assert!(table(2).contains(r"Within $1.0{\times}10^{-9}$."));
    assert!(table(2).starts_with(r"\begin{table}") && table(8).starts_with(r"\begin{table*}"));
}
