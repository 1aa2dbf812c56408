//! `rmo solve`: its file, its exit status, and what it refuses to replace.

use super::*;

#[test]
fn it_writes_the_means_with_their_classes() {
    let home = Home::new();
    let printed = home.run("solve --task clustering --out means.h5");
    assert_says(&printed.stdout, &["Converged", "1.12663235022", "accuracy"]);
    let file = Document::read(&home.path("means.h5")).unwrap();
    assert_eq!(file.arrays["solution"].shape, [file.texts["classes"].len(), 5, 5]);

    let again = home.run("solve --task clustering --start means.h5 --threads 1 --out again.h5");
    assert_says(&again.stdout, &["took 1 epoch "]);
}

#[test]
fn it_exits_1_short_of_the_tolerance_and_still_writes() {
    let home = Home::new();
    let printed = home.exits("solve --task faces --data synthetic:n=99 --epochs 3 --out f.h5", 1);
    assert_says(&printed.stdout, &["Did not converge"]);
    assert_says(&printed.stderr, &["--epochs"]);
    assert!(home.path("f.h5").exists());
}

#[test]
fn it_replaces_only_a_solution_and_never_an_input() {
    let (home, solve) = (Home::new(), "solve --task gmml");
    home.write("notes.h5", "mine");
    home.refuses(&format!("{solve} --out notes.h5"), &["--force"]);
    home.refuses(&format!("{solve} --data notes.h5 --out notes.h5 --force"), &["input"]);
    assert_eq!(home.read("notes.h5"), "mine");
    for _ in 0..2 {
        home.run(&format!("{solve} --out a.h5"));
    }
    home.refuses(&format!("{solve} --start a.h5 --out a.h5"), &["input"]);
}

#[test]
fn bad_requests_are_refused() {
    let home = Home::new();
    home.refuses("solve --task gmml --tolerance nan", &["--tolerance", "positive"]);
    home.refuses("solve --task gmml --optimizer rmo", &["training"]);
    home.refuses("solve --task gmml --optimizer rsgd --set lr=1 --set lr=2", &["twice"]);
    home.refuses("solve --task gmml --rank 2", &["not an option"]);
}
