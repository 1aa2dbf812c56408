//! The ranking across cases.

use super::fixture::{self, DIVERGED, assert_says};
use crate::bench::rows::{Division, Results};
use crate::report::{Part, Report};

/// A case for each list of the gaps of `a`, `b` and so on.
fn cases(gaps: &[&[f64]]) -> Results {
    let mut results = Results::default();
    for (number, gaps) in gaps.iter().enumerate() {
        for (name, &gap) in ["a", "b", "c"].into_iter().zip(*gaps) {
            fixture::add(&mut results, &fixture::case(&number.to_string()), name, &[gap], 1e-3);
        }
    }
    results
}

fn column(results: &Results, heading: &str) -> Vec<String> {
    fixture::column(results, Part::Leaderboard, heading)
}

#[test]
fn a_factor_of_ten_costs_a_third_and_a_missing_case_costs_all() {
    let mut results = cases(&[&[1e-4, 1e-3, 1e-4], &[1e-4, 1e-2], &[1e-3, 1e-4, DIVERGED]]);
    results.summary[0].division = Some(Division::Trained);
    assert_eq!(column(&results, "optimizer"), ["b", "c", "a"]);
    assert_eq!(column(&results, "division"), ["tuned", "tuned", "trained"]);
    assert_eq!(column(&results, "score"), ["0.667", "0.333", "**0.889**"]);
    assert_eq!(column(&results, "mean (rank)"), ["2.0", "2.5", "**1.5**"]);
    assert_eq!(column(&results, "cases"), ["3", "2", "3"]);
    assert_says(
        &results,
        "3 cases are too few for any difference to hold; with 3 optimizers it takes 7.",
    );
    let files = Report::new(&results).csv_files().unwrap();
    let (_, text) = files.iter().find(|file| file.0 == "leaderboard.csv").unwrap();
    assert!(text.starts_with("optimizer,division,score,mean_rank,cases\nb,tuned,0.66"), "{text}");
}

#[test]
fn only_a_consistent_difference_holds() {
    let results = cases(&[&[1e-4, 1e-2, 1e-3][..], &[1e-4, 1e-3, 1e-2]].repeat(4));
    assert_eq!(column(&results, "beats"), ["2–3", "", ""]);
    assert_says(&cases(&[&[1e-2, 1e-3][..], &[1e-3, 1e-2]].repeat(4)), "No difference holds");
}

#[test]
fn a_direct_solution_does_not_compete_and_one_case_has_no_leaderboard() {
    let mut results = cases(&[&[0.0, 1e-3], &[0.0, 1e-3]]);
    results.summary.iter_mut().step_by(2).for_each(|row| row.division = None);
    assert_eq!(column(&results, "score"), ["**1.000**"]);
    assert!(!fixture::written(&cases(&[&[0.1, 0.2]])).path().join("leaderboard.csv").exists());
}

#[test]
fn work_to_the_target_is_scored_as_in_algoperf() {
    let mut results = cases(&[&[1e-3, 1e-6], &[1e-3, 1e-6]]);
    for (row, epochs) in results.summary.iter_mut().zip([1.0, 2.5, 1.0, 5.0]) {
        (row.tuned_for, row.epochs_to_target) = ("target".into(), Some(epochs));
    }
    assert_eq!(column(&results, "score"), ["**1.000**", "0.250"]);
}
