//! Links, codecs, sparse matrices, frames, libsvm and Matrix Market, and formats that are not read.

use rmo::data::Wanted::{self, Vectors};

use super::*;

fn hash(path: impl AsRef<Path>, flags: &str) -> String {
    loaded(path, flags, Vectors).dataset.hash()
}

fn unpacked(path: &Path) -> (TempDir, PathBuf) {
    let mut bytes = Vec::new();
    let mut packed = flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap());
    std::io::copy(&mut packed, &mut bytes).unwrap();
    written("frames.h5", bytes)
}

fn clean_rows() -> Vec<Vec<f64>> {
    (0..12).map(clean_row).collect()
}

#[test]
fn links_and_frames_give_the_clean_data() {
    let clean = hash(fixture("vectors/clean.h5"), "");
    for path in fixtures("links") {
        assert_eq!(hash(&path, ""), clean, "{}", path.display());
    }
    for path in fixtures("frames") {
        assert_eq!(hash(unpacked(&path).1, ""), clean, "{}", path.display());
    }
    let (_folder, fixed) = unpacked(&fixture("frames/fixed.h5.gz"));
    let named = samples(&loaded(fixed, "--x train --ignore f", Vectors));
    assert_eq!(named.classes, ["ant", "bee", "émeu"]);
    assert_eq!(rows(&named.train)[1], clean_row(1)[..5]);
}

#[test]
fn a_link_or_source_that_is_needed_and_missing_is_named() {
    let refused =
        |name, phrases| assert_refused(fixture("broken").join(name), "", Vectors, phrases);
    refused("soft.h5", &["`test`", "/gone"]);
    refused("external.h5", &["`train/y`", "gone.h5"]);
    refused("virtual.h5", &["`train/x`", "gone.h5"]);
    refused("partial.h5", &["`train/x`", "36 of its 72"]);
    let unlabelled = loaded(fixture("broken/external.h5"), "--no-labels", Vectors);
    assert_eq!(rows(&samples(&unlabelled).train), clean_rows());
}

#[test]
fn every_codec_gives_the_same_numbers() {
    for path in fixtures("codecs") {
        let found = rows(&samples(&loaded(&path, "", Vectors)).train);
        assert_eq!(found, vec![clean_rows(); 8].concat(), "{}", path.display());
    }
}

#[test]
fn a_sparse_matrix_is_zeros_as_vectors_and_unobserved_as_entries() {
    let stored = clean_rows().concat().into_iter().filter(|&value| value != 0.0).count();
    assert!(stored < 72);
    for path in fixtures("sparse") {
        let flags = "--sample-axis first";
        assert_eq!(rows(&samples(&loaded(&path, flags, Vectors)).train), clean_rows());
        let found = loaded(&path, flags, Wanted::Entries);
        assert_eq!(entries(&found).train.len(), stored, "{}", path.display());
        for entry in &entries(&found).train {
            assert_eq!(entry.value, clean_rows()[entry.column as usize][entry.row as usize]);
        }
    }
}

#[test]
fn matrix_market_is_read_in_each_layout() {
    let read = |banner: &str, body: &str| {
        let text = format!("%%MatrixMarket matrix {banner}\r\n% a remark\r\n{body}");
        let (_folder, path) = written("a.mtx", text);
        load(&source(path, ""), Vectors).map(|found| rows(&samples(&found).train))
    };
    for (banner, body, expected) in [
        ("coordinate real general", "2 2 2\n1 2 1.5\n2 2 -1e1\n", [[0.0, 1.5], [0.0, -10.0]]),
        ("coordinate pattern symmetric", "2 2 2\n2 1\n2 2\n", [[0.0, 1.0], [1.0, 1.0]]),
        ("coordinate integer skew-symmetric", "2 2 1\n2 1 3\n", [[0.0, -3.0], [3.0, 0.0]]),
        ("array real general", "2 2\n1\n2\n3\n4\n", [[1.0, 3.0], [2.0, 4.0]]),
        ("array real symmetric", "2 2\n1\n2\n3\n", [[1.0, 2.0], [2.0, 3.0]]),
    ] {
        assert_eq!(read(banner, body).unwrap(), expected, "{banner}");
    }
    for (body, cause) in [
        ("2 2 2\n1 1 1\n", "declares 2 entries and has 1"),
        ("2 2 1\n3 1 1\n", "line 4: the index 3"),
        ("2 2 1\n1 1 x\n", "line 4: `x`"),
    ] {
        assert_says(&read("coordinate real general", body).unwrap_err().to_string(), &[cause]);
    }
}

#[test]
fn libsvm_files_share_their_features() {
    let (folder, train) = written("a", "# remark\n+1 qid:3 1:0.5 3:2 # why\n-1\n-1 2:-4\n");
    let test = folder.path().join("a.t");
    std::fs::write(&test, "1 4:7\n-1 1:1\n").unwrap();
    let set = samples(&loaded(&train, &format!("--test-data {}", test.display()), Vectors));
    assert_eq!(rows(&set.train), [[0.5, 0.0, 2.0, 0.0], [0.0; 4], [0.0, -4.0, 0.0, 0.0]]);
    assert_eq!(rows(set.test.as_ref().unwrap()), [[0.0, 0.0, 0.0, 7.0], [1.0, 0.0, 0.0, 0.0]]);
    assert_eq!(
        (&set.classes[..], &set.train.labels),
        (&["-1".into(), "1".into()][..], &Some(vec![1, 0, 0]))
    );

    let (_folder, from_zero) = written("b", "1 0:1 1:2\n2 1:3\n");
    assert_eq!(rows(&samples(&loaded(from_zero, "", Vectors)).train), [[1.0, 2.0], [0.0, 3.0]]);
    let (_folder, bad) = written("c", "1 1:1\n2 1:3 2\n");
    assert_refused(bad, "", Vectors, &["line 2", "`2`"]);
}

#[test]
fn another_format_is_named_with_a_way_to_convert_it() {
    let cases: [(&str, &[u8], [&str; 2]); 7] = [
        ("a.arff", b"% made up\n@RELATION r\n@data\n1,2\n", ["ARFF", "loadarff"]),
        ("a.mat", b"# Created by Octave 8.4.0\n 1 2\n", ["Octave", "-v7"]),
        ("a.nc", b"CDF\x01\0\0\0\0", ["netCDF-3", "nccopy"]),
        ("a.h5", b"version https://git-lfs.github.com/spec/v1\n", ["Git LFS", "git lfs pull"]),
        ("a.pkl", b"\x80\x04\x95", ["pickle", "savez"]),
        ("a.parquet", b"PAR1\x15\x04", ["Parquet", "read_parquet"]),
        ("a.csv", b"\n<!DOCTYPE html>\n", ["web page", "raw file"]),
    ];
    for (name, bytes, phrases) in cases {
        let (_folder, path) = written(name, bytes);
        assert_refused(path, "", Vectors, &phrases);
    }
    let (_folder, torch) = written("a.pt", "");
    let mut zip = zip::ZipWriter::new(std::fs::File::create(&torch).unwrap());
    zip.start_file("a/data.pkl", zip::write::SimpleFileOptions::default()).unwrap();
    zip.finish().unwrap();
    assert_refused(torch, "", Vectors, &["PyTorch", "torch.load"]);
    assert_refused(fixture("other/complex.npz"), "", Vectors, &["complex numbers", "moduli"]);
}
