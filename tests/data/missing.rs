//! Missing values: refused, left out by `--drop-missing`, or unobserved.

use rmo::data::Wanted::{self, Vectors};

use super::*;

#[test]
fn a_masked_cell_is_a_missing_value() {
    for path in fixtures("masked") {
        assert_refused(&path, "", Vectors, &["sample 2", "position 1", "--drop-missing"]);
        let dropped = loaded(&path, "--drop-missing", Vectors);
        let kept = || (0..12).filter(|&sample| sample != 2);
        assert_eq!(rows(&samples(&dropped).train), Vec::from_iter(kept().map(clean_row)));
        assert_eq!(
            samples(&dropped).train.labels,
            Some(kept().map(|at| at as usize % 3).collect())
        );
        assert_says(&dropped.notices.join("\n"), &["left out 1 sample"]);

        let observed = loaded(&path, "", Wanted::Entries);
        let train = &entries(&observed).train;
        assert_eq!(train.len(), 71);
        assert!(train.iter().all(|e| e.value == clean_row(e.column as i32)[e.row as usize]));
    }
}

#[test]
fn a_flag_drops_the_rows_of_a_table_that_lack_a_cell() {
    for mark in ["?", "NA", "", "nan", "#N/A", "NULL"] {
        let text = format!("a,b,label\n1.5,2,x\n3,{mark},z\n5,6,{mark}\n7,8,z\n9,1,x\n");
        let (_folder, path) = written("gaps.csv", text);
        assert_refused(&path, "", Vectors, &["line 3", "`b`", "--drop-missing"]);
        if ["?", "", "nan"].contains(&mark) {
            assert_refused(&path, "--ignore b", Vectors, &["line 4", "`label`", "--drop-missing"]);
        }
        let set = samples(&loaded(&path, "--drop-missing", Vectors));
        assert_eq!(rows(&set.train), [[1.5, 2.0], [7.0, 8.0], [9.0, 1.0]]);
        assert_eq!(set.classes, ["x", "z"]);
    }
    let (_folder, path) = written("regions.csv", "a,b,label\n1.5,2,NA\n3,4,EU\n");
    assert_eq!(
        samples(&loaded(path, "--exact-labels --drop-missing", Vectors)).classes,
        ["EU", "NA"]
    );
}

#[test]
fn test_entries_that_training_cannot_predict_are_left_out_and_counted() {
    let (folder, train) = written("train.csv", "user,item,rating\n1,a,1\n1,b,2\n2,a,3\n2,c,NA\n");
    let test = folder.path().join("test.csv");
    std::fs::write(&test, "user,item,rating\n2,b,4\n1,z,5\n9,a,2\n").unwrap();
    let found = loaded(train, &format!("--test-data {}", test.display()), Wanted::Entries);
    let Entries { rows, columns, train, test } = entries(&found);
    assert_eq!((rows.join(" "), columns.join(" ")), ("1 2".into(), "a b".into()));
    assert_eq!(
        (train.len(), &test[..]),
        (3, &[rmo::data::Entry { row: 1, column: 1, value: 4.0 }][..])
    );
    assert_says(
        &found.notices.join("\n"),
        &["1 entry with no value", "1 unseen row", "`9`", "`z`"],
    );
}
