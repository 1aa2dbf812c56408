//! `rmo train --family`.

use super::*;

const FAMILY: &str = r#"
start = "scratch"
generations = 200

[[member]]
task = "pca"
data = "synthetic:n=40..80,d=4..8"
options = { rank = [1, 2] }
count = 10
steps = [8, 16]
batch-sizes = [4, 8]
"#;

#[test]
fn training_on_a_family_improves_resumes_and_gives_weights_that_bench_runs() {
    let home = Home::new();
    home.write("mine.toml", FAMILY);
    let table = home.run("train --family mine.toml --out whole.h5").stdout;
    let row = table.lines().find(|line| line.starts_with("pca on synthetic data")).unwrap();
    let figures =
        Vec::from_iter(row.split_whitespace().filter_map(|word| word.parse::<f64>().ok()));
    assert!(figures[0] == 2.0 && figures[2] < 0.7 * figures[1], "{table}");
    assert_eq!(home.column("whole.training.csv", "meta_step"), ["100", "200"]);

    let job = "train --family mine.toml --out broken.h5";
    home.kill(job, || home.path("broken.h5").exists());
    assert_says(&home.run(job).stderr, &["Resuming"]);
    let arrays = |name| Document::read(&home.path(name)).unwrap().arrays;
    assert_eq!(arrays("broken.h5"), arrays("whole.h5"));
    home.refuses(&format!("{job} --generations 7"), &["broken.h5", "--force"]);

    let bench = "bench --task pca --data letters --optimizers pretrained --epochs 0.2 --seeds 1";
    home.run(&format!("{bench} --out built-in"));
    home.run(&format!("{bench} --checkpoint whole.h5 --out mine"));
    assert_ne!(home.losses("built-in"), home.losses("mine"));
    assert_eq!(home.column("mine/summary.csv", "prepared_on"), ["the family mine.toml"]);
    assert_eq!(home.column("built-in/summary.csv", "division"), ["untuned"]);
}

#[test]
fn a_faulty_family_is_refused_with_the_place() {
    let home = Home::new();
    let faults = [
        ("count = 10", "counts = 10", "counts"),
        ("[8, 16]", "[16, 8]", "member 1"),
        ("n=40..80", "n=80..40", "n=80..40"),
        ("rank = [1, 2]", "clusters = 2", "not an option of pca"),
        ("\"scratch\"", "\"absent.h5\"", "absent.h5"),
    ];
    for (right, wrong, phrase) in faults {
        home.write("mine.toml", &FAMILY.replace(right, wrong));
        home.refuses("train --family mine.toml", &[phrase]);
    }
    home.write("mine.toml", FAMILY);
    home.refuses("train --family mine.toml --out mine.toml --force", &["never replaces an input"]);
}
