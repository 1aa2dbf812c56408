//! The verdict claims no more than the runs support.

use super::fixture::{self, DIVERGED, assert_says, results};
use crate::bench::rows::{Case, Division, Results};
use crate::report::verdict::marked;
use crate::report::{Part, Report};

fn best(results: &Results) -> Vec<String> {
    marked(results).into_iter().filter(|row| row.best).map(|row| row.optimizer).collect()
}

#[track_caller]
fn assert_no_winner(results: &Results, sentence: &str) {
    assert_says(results, sentence);
    assert_eq!(best(results), [""; 0]);
}

/// Two rows, of which `rasa` wins.
fn apart() -> Results {
    results(&[("rsgd", &[0.4, 0.5, 0.6]), ("rasa", &[0.1, 0.2, 0.3])])
}

#[test]
fn a_winner_needs_its_worst_seed_to_beat_every_other_best() {
    assert_says(&apart(), "rasa is best: its worst seed beats every other row's best.\n");
    assert_eq!(best(&apart()), ["rasa"]);
    let close =
        results(&[("rsgd", &[0.4; 3]), ("rasa", &[0.1, 0.2, 0.3]), ("rgd", &[0.3, 0.7, 0.8])]);
    assert_no_winner(
        &close,
        "rasa has the lowest median gap, but the seeds do not separate it from rgd",
    );
    assert_no_winner(&results(&[("rsgd", &[0.5]), ("rasa", &[0.1])]), "one seed cannot support");
    assert_no_winner(&results(&[("rsgd", &[0.5, 0.6])]), "Only rsgd finished");
    assert_no_winner(&results(&[("rsgd", &[DIVERGED, 0.6])]), "No winner");
}

#[test]
fn a_winner_needs_a_margin_that_grows_with_the_decades_gained_and_with_few_seeds() {
    let small = "its lead over b is small";
    assert_no_winner(&results(&[("a", &[0.10; 3]), ("b", &[0.13; 3])]), small);
    assert_eq!(best(&results(&[("a", &[0.1; 3]), ("b", &[0.25; 3])])), ["a"]);
    assert_no_winner(&results(&[("a", &[1e-10; 3]), ("b", &[2.5e-10; 3])]), small);
    assert_no_winner(&results(&[("a", &[0.1; 2]), ("b", &[0.25; 2])]), small);
    assert_no_winner(&results(&[("a", &[-0.100; 3]), ("b", &[-0.099; 3])]), small);
}

#[test]
fn identical_seeds_count_as_one() {
    let mut results = results(&[("rcg", &[1e-6; 5]), ("rgd", &[1e-2; 5])]);
    assert_eq!(best(&results), ["rcg"]);
    results.curves.retain(|point| point.step == 0 || point.step == 240);
    assert_no_winner(&results, "one run cannot support a ranking");
    assert_eq!(fixture::column(&results, Part::Spread, "runs"), ["1", "1"]);
}

#[test]
fn nothing_wins_on_rounding_noise_or_from_an_optimal_start() {
    let noise = results(&[("rgd", &[8e-14; 3]), ("rcg", &[-4e-15; 3]), ("rsgd", &[1e-5; 3])]);
    assert_no_winner(&noise, "rcg and rgd tie at rounding error.\n");
    let mut stayed = results(&[("rgd", &[0.0; 3]), ("rsgd", &[1e-5; 3])]);
    stayed
        .curves
        .iter_mut()
        .filter(|point| point.step == 0)
        .for_each(|point| point.gap = Some(0.0));
    assert_no_winner(&stayed, "the start is already optimal");
    assert_no_winner(&results(&[("a", &[4.0; 3]), ("b", &[40.0; 3])]), "no optimizer improved");
}

#[test]
fn only_settings_tuned_for_the_target_can_win_on_it() {
    let mut results = results(&[("quick", &[1e-3; 3]), ("deep", &[1e-6; 3])]);
    let epochs = |results: &Results| fixture::column(results, Part::Results, "target (epochs)");
    assert_eq!(
        (best(&results), epochs(&results)),
        (vec!["deep".into()], vec!["5.00".into(), "2.50".into()])
    );
    results.summary[0].tuned_for = "target".into();
    assert_eq!(best(&results), ["deep"]);
    results.summary[1].tuned_for = "target".into();
    assert_says(&results, "quick is best in the work to reach the target");
    assert_eq!(epochs(&results), ["**2.50**", "5.00"]);
}

#[test]
fn unequal_effort_no_tuning_and_unequal_work_are_said() {
    let mut results = apart();
    results.summary[1].training_epochs = Some(5000.0);
    assert_says(
        &results,
        "far more effort: 5320 epochs of tuning or training, against 320 for rsgd",
    );

    let mut results = apart();
    results.summary.iter_mut().for_each(|row| row.division = Some(Division::Untuned));
    assert_says(&results, "Nothing was tuned");

    let mut results = Results::default();
    let case = Case { budget: "250 steps".into(), ..fixture::case("textures") };
    fixture::add(&mut results, &case, "rsgd", &[0.5; 3], 1e-3);
    fixture::add(&mut results, &case, "rgd", &[0.1; 3], 1e-3);
    assert!(!Report::new(&results).to_markdown().contains("work differed"));
    results.summary[1].epochs = Some(250.0);
    assert_says(&results, "from 10.0 to 250 epochs; rgd used 250.");
}

#[test]
fn without_a_reference_rows_rank_by_loss() {
    let without_gaps = |mut results: Results| {
        for row in &mut results.summary {
            (row.gap, row.reference_loss, row.gap_floor, row.target_gap) = (None, None, None, None);
            row.reference_kind = "none".into();
        }
        results.runs.iter_mut().for_each(|run| run.gap = None);
        results.curves.iter_mut().for_each(|point| point.gap = None);
        results
    };
    let clear = without_gaps(apart());
    assert_eq!(fixture::column(&clear, Part::Results, "loss (median)"), ["**1.32500**", "1.62500"]);
    assert_eq!(best(&clear), ["rasa"]);
    assert!(Report::new(&clear).figures().iter().any(|each| each.name.ends_with("loss-epochs")));
    assert_no_winner(&without_gaps(results(&[("a", &[1e-5; 3]), ("b", &[1e-3; 3])])), "is small");
}
