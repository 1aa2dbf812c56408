//! Tables as spreadsheets, pandas, R and NumPy write them.

use rmo::data::Wanted::{Entries, Vectors};
use rmo::data::{Content, Entry};

use super::*;

const CLEAN: &str = "a,b,c,kind\n1.5,-2,30,x\n0.25,4,7,z\n8,0.125,-1,x\n2,3,5.5,z\n";
const ROWS: [[f64; 3]; 4] =
    [[1.5, -2.0, 30.0], [0.25, 4.0, 7.0], [8.0, 0.125, -1.0], [2.0, 3.0, 5.5]];

fn table(text: &str, flags: &str, wanted: Wanted) -> Loaded {
    let (_folder, path) = written("table.csv", text);
    load(&source(path, flags), wanted).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

#[track_caller]
fn assert_table_refused(text: impl AsRef<[u8]>, flags: &str, phrases: &[&str]) {
    let (_folder, path) = written("table.csv", text);
    assert_refused(path, flags, Vectors, phrases);
}

/// `CLEAN` with a new first column.
fn indexed(header: &str, index: impl Fn(usize) -> String) -> String {
    let line = |(at, line)| {
        if at == 0 { format!("{header}{line}\n") } else { format!("{},{line}\n", index(at)) }
    };
    CLEAN.lines().enumerate().map(line).collect()
}

#[test]
fn ordinary_variants_give_the_same_data() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let headless = |text: &str| text.split_once('\n').unwrap().1.to_owned();
    let variants = [
        CLEAN.to_owned(),
        headless(CLEAN),
        headless(&european),
        CLEAN.replace('-', "−"),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("\u{feff}{}", headless(CLEAN)),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n,,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "   "),
        CLEAN.replace(',', ", "),
        format!("\"{}\"", CLEAN.trim().replace(',', "\",\"").replace('\n', "\"\n\"")),
        format!("# {CLEAN}"),
        format!("Trial 3\n\n{CLEAN}"),
        format!("Trial 3,,,\nExported,2024,,\n{CLEAN}"),
        format!("sep=;\nResults, final\n{european}"),
        CLEAN.replace("a,b,c,kind", "0,1,2,3"),
        CLEAN.replace("a,b,c,kind", "400,410,420,label"),
        indexed(",", |at| (at * 7 % 5).to_string()),
        indexed("", |at| format!("r{at}")),
        indexed("Unnamed: 0,", |at| (at * 2).to_string()),
        indexed("number,", |at| at.to_string()),
        european,
    ];
    for text in variants {
        let set = samples(&table(&text, "", Vectors));
        assert_eq!(rows(&set.train), ROWS, "{text}");
        assert_eq!(set.train.labels, Some(vec![0, 1, 0, 1]), "{text}");
    }
}

#[test]
fn columns_are_named_by_header_or_number() {
    for flags in ["--label b --ignore kind", "--label 2 --ignore 4"] {
        let set = samples(&table(&CLEAN.replace("0.125", "4"), flags, Vectors));
        assert_eq!(
            (&set.classes, &rows(&set.train)[0]),
            (&["-2", "3", "4"].map(String::from).into(), &vec![1.5, 30.0])
        );
    }
    assert_table_refused(CLEAN, "--label knid", &["`knid`", "`kind`"]);
    assert_says(&table("1.5,2\n3,4\n", "", Vectors).notices[0], &["all 2 columns", "--label"]);
}

#[test]
fn labels_stay_text() {
    let classes = |labels: [&str; 3]| {
        let text = format!("v,label\n0.5,{}\n0.1,{}\n0.7,{}\n", labels[0], labels[1], labels[2]);
        samples(&table(&text, "", Vectors)).classes.clone()
    };
    assert_eq!(classes(["7", "007", "10"]), ["007", "7", "10"]);
    assert_eq!(classes(["1.10", "1.1", "NA"]), ["1.1", "1.10", "NA"]);
    assert_eq!(classes(["1.0e+01", "2.0e+00", "2.0"]), ["2", "10"]);
}

#[test]
fn a_bad_cell_is_refused_with_its_line_and_column() {
    assert_table_refused(CLEAN.replace(",4,", ",,"), "", &["line 3", "column `b`", "empty"]);
    assert_table_refused(
        CLEAN.replace(",4,", ",NaN,").replace('\n', "\r\n\r\n"),
        "",
        &["line 5", "`NaN`"],
    );
    assert_table_refused(CLEAN.replace("7,z", "7,"), "", &["line 3", "`kind`", "empty"]);
    assert_table_refused(CLEAN.replace("7,z", "7,z,1"), "", &["line 3", "5 cells"]);
    assert_table_refused("1.5,,\n1,2,3\n4.5,5,6\n", "", &["line 1", "empty"]);
    assert_table_refused("a,b\n", "", &["no"]);
    assert_table_refused("", "", &["empty"]);
    assert_table_refused(b"a,b\n1,caf\xe9\n", "", &["UTF-8"]);
}

#[test]
fn doubt_is_settled_by_a_flag() {
    let thousands = "a;b\n1.234;5\n2.500;7\n";
    assert_table_refused(thousands, "", &["line 2", "`1.234`", "--decimal"]);
    assert_eq!(
        rows(&samples(&table(thousands, "--decimal point", Vectors)).train)[0],
        [1.234, 5.0]
    );
    assert_table_refused("a;b\n1.234;5,5\n2;7\n", "", &["line 2", "`1.234`"]);

    let counting = "0,1,2\n5,3,8\n9,9,1\n";
    assert_table_refused(counting, "", &["--header 1", "--header 0"]);
    for (flags, count) in [("--header 1", 2), ("--header 0", 3)] {
        assert_eq!(samples(&table(counting, flags, Vectors)).train.count(), count);
    }
    assert_table_refused("v,s,t\n1.5,a,b\n2,a,b\n", "", &["`s`", "`t`", "--label"]);
}

#[test]
fn ratings_become_entries() {
    let entry = |row, column, value| Entry { row, column, value };
    let expected = Content::Entries(rmo::data::Entries {
        rows: vec!["9".into(), "10".into()],
        columns: vec!["007".into(), "42".into()],
        train: vec![entry(1, 0, 4.5), entry(0, 1, 3.0), entry(0, 0, 1.0)],
        test: Vec::new(),
    });
    let named = "userId,movieId,rating,timestamp\n10,007,4.5,1\n9,42,3,2\n9,007,1,3\n";
    for (text, flags) in [
        (named, ""),
        ("10\t007\t4.5\n9\t42\t3\n9\t007\t1\n", ""),
        ("10::007::4.5::88\n9::42::3::89\n9::007::1::90\n", ""),
        ("r;who;what\n4,5;10;007\n3;9;42\n1;9;007\n", "--triplets who,what,r"),
    ] {
        assert_eq!(table(text, flags, Entries).dataset.content, expected, "{text}");
    }
    let (folder, path) = written("ratings.csv", named);
    assert_refused(&path, "", Vectors, &["completion"]);
    let out = folder.path().join("ratings.h5");
    rmo::data::import(&[path], &Source::default(), &out).unwrap();
    assert_eq!(loaded(out, "", Entries).dataset.content, expected);

    let Content::Entries(split) = table(named, "--test-fraction 0.4", Entries).dataset.content
    else {
        panic!("not entries")
    };
    assert_eq!((split.train.len(), split.test.len(), split.test[0].column), (2, 1, 0));
    let (_folder, path) = written("twice.csv", named.replace("9,42", "9,007"));
    assert_refused(path, "", Entries, &["`9`", "`007`", "more than one"]);
    assert_eq!(rows(&samples(&table(CLEAN, "", Entries)).train), ROWS);
}

#[test]
fn labels_that_look_alike_are_one_class_or_a_question() {
    let classes = |text: &str, flags| samples(&table(text, flags, Vectors)).classes.len();
    assert_eq!(classes("a,b,label\n1,2,é\n3,5,e\u{301}\n7,1,E\n", ""), 2);
    let slip = "a,b,label\n1,2,setosa\n3,5,other\n7,1,Setosa\n";
    assert_table_refused(slip, "", &["`setosa` (line 2)", "`Setosa` (line 4)", "--exact-labels"]);
    assert_eq!(classes(slip, "--exact-labels"), 3);
}
