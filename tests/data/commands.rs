//! `rmo data list`, `inspect` and `import`.

use super::*;

#[test]
fn list_shows_what_is_embedded_and_what_is_fetched() {
    let folder = tempfile::tempdir().unwrap();
    let rmo = || rmo_data(folder.path());
    let row = |name: &str| {
        let listing = printed(rmo().arg("list"), 0);
        let line = listing.lines().find(|line| line.trim_start().starts_with(name)).unwrap();
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_says(&row("emg-covariances"), &["embedded 2700 900 8×8 5 MIT"]);
    assert_says(&row("wordnet-mammals"), &["6542", "1182 nodes", "WordNet"]);
    assert_says(&row("kylberg"), &["not fetched"]);
    assert_says(&printed(rmo().args(["inspect", "kylberg"]), 2), &["`rmo data fetch kylberg`"]);

    rmo()
        .arg("import")
        .arg(fixture("spd/last.h5"))
        .args(["--out", "cache/data/kylberg.h5"])
        .assert()
        .success();
    assert_says(&row("kylberg"), &["kylberg fetched 12 5 3×3 3"]);
    assert_says(&printed(rmo().args(["fetch", "kylberg", "--from", "."]), 0), &["already"]);
}

#[test]
fn inspect_shows_arrays_classes_and_problems() {
    let folder = tempfile::tempdir().unwrap();
    let inspect = |name, flags: &[&str]| {
        printed(rmo_data(folder.path()).arg("inspect").arg(fixture(name)).args(flags), 0)
    };
    assert_says(&inspect("spd/trials.mat", &[]), &["train/cov", "12×3×3", "SPD", "émeu"]);
    let fits = inspect("vectors/clean.h5", &["--no-labels"]);
    assert_says(&fits, &["rmo bench --task pca --data", "--no-labels", "`faces`: it needs labels"]);
    assert_says(
        &inspect("other/faults.npz", &["--x", "singular"]),
        &["indefinite", "Problem:", "sample 7"],
    );
}

#[test]
fn import_joins_several_files() {
    let clean = loaded(fixture("pixels/clean.h5"), "", Wanted::Vectors).dataset.content;
    for format in ["idx", "npy"] {
        let folder = tempfile::tempdir().unwrap();
        let mut import = rmo_data(folder.path());
        import.arg("import").args(fixtures(format)).args(["--out", "out.h5"]);
        assert_says(&printed(&mut import, 0), &["12 training and 5 test"]);
        let imported = loaded(folder.path().join("out.h5"), "", Wanted::Vectors);
        assert_eq!((&imported.dataset.content, imported.notices.len()), (&clean, 0));
    }
}

#[test]
fn import_keeps_names_scales_and_cameras() {
    let (_folder, out) = written("out.h5", "");
    for (name, wanted) in [
        ("spd/cells.mat", Wanted::Spd),
        ("other/scaled.h5", Wanted::Vectors),
        ("other/cameras.h5", Wanted::Vectors),
    ] {
        rmo::data::import(&[fixture(name)], &Source::default(), &out).unwrap();
        assert_eq!(
            loaded(&out, "", wanted).dataset.content,
            loaded(fixture(name), "", wanted).dataset.content
        );
    }
}

#[test]
fn import_overwrites_only_with_force_and_only_on_success() {
    let (folder, out) = written("out.h5", "precious");
    let import = |name, flags: &[&str], status| {
        printed(
            rmo_data(folder.path())
                .arg("import")
                .arg(fixture(name))
                .args(["--out", "out.h5"])
                .args(flags),
            status,
        )
    };
    assert_says(&import("vectors/plain.mat", &[], 2), &["error: out.h5", "--force"]);
    assert_says(&import("other/two-readings.npz", &["--force"], 2), &["--x"]);
    assert_eq!(std::fs::read(&out).unwrap(), b"precious");
    import("vectors/plain.mat", &["--force"], 0);
    assert_eq!(samples(&loaded(&out, "", Wanted::Vectors)).classes, ["1", "2", "3"]);
}

#[test]
fn import_never_replaces_an_input() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["links/source.h5", "links/external.h5", "links/virtual.h5", "npy/y_train.npy"] {
        std::fs::copy(fixture(name), folder.path().join(fixture(name).file_name().unwrap()))
            .unwrap();
    }
    for (inputs, out) in [
        ("source.h5", "./source.h5"),
        ("external.h5", "source.h5"),
        ("virtual.h5", "source.h5"),
        ("source.h5 --y y_train.npy", "y_train.npy"),
        ("source.h5 --test-data external.h5", "external.h5"),
    ] {
        let before = std::fs::read(folder.path().join(out)).unwrap();
        let mut import = rmo_data(folder.path());
        import.arg("import").args(inputs.split(' ')).args(["--out", out, "--force"]);
        assert_says(&printed(&mut import, 2), &["never replaces an input"]);
        assert_eq!(std::fs::read(folder.path().join(out)).unwrap(), before);
    }
}

#[test]
fn inspect_suggests_exactly_the_tasks_that_take_the_whole_data() {
    let registry = rmo::Registry::default();
    // More features and classes than inspect tries tasks on, and one class with a single sample.
    let cell = |row: usize, column: usize| ((row * row + 3) * (column + 7) % 101).to_string() + ",";
    let line =
        |row| (0..55).map(|at| cell(row, at)).collect::<String>() + &format!("c{}\n", row / 3);
    let (folder, wide) = written("wide.csv", (0..178).map(line).collect::<String>());
    let (_folder, list) = written("list.txt", "1 2 4\n3 1 2\n2 3 5\n3 4 1\n");
    for path in [
        wide,
        list,
        fixture("sparse/market.mtx"),
        fixture("masked/fill.h5"),
        fixture("spd/clean.h5"),
    ] {
        let text = printed(rmo_data(folder.path()).arg("inspect").arg(&path), 0);
        assert_says(&text, &["It fits:"]);
        for kind in registry.tasks() {
            let runs = kind.load(&source(&path, "")).is_ok_and(|loaded| {
                let variants = kind.variants(&Default::default()).unwrap();
                variants.iter().all(|options| kind.build(&loaded.dataset, options).is_ok())
            });
            let is_suggested = text.contains(&format!("--task {} ", kind.name));
            assert_eq!(is_suggested, runs, "{}: {text}", kind.name);
        }
    }
}
