//! The tables of a case rank fairly, and say what a reader needs to know.

use crate::bench::rows::{Results, Status, SummaryRow};
use crate::report::{Part, Report};

use super::fixture::{self, DIVERGED, assert_says, results};

fn column(results: &Results, heading: &str) -> Vec<String> {
    fixture::column(results, Part::Results, heading)
}

#[test]
fn the_widest_table_fits_100_columns_with_a_line_for_each_optimizer() {
    let mut results = fixture::full(&["texture-covariances"]);
    results.summary[0].optimizer = "closed-form".into();
    for row in &mut results.summary {
        row.metrics.insert("accuracy_ci95".into(), 0.0061);
        row.tuning_cached = true;
    }
    results.summary[1].gap = Some(-1.5e-10);
    let text = super::plain(&Report::new(&results).to_terminal());
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
    let body = text.split("─\n").nth(2).unwrap();
    assert_eq!(body.lines().count(), fixture::OPTIMIZERS.len() + 1, "{text}");
    assert!(text.contains("75.00±0.61") && text.contains("† Cached"), "{text}");
    assert!(text.contains("Training rmo took 2.50 s and 4200 epochs"), "{text}");
}

#[test]
fn a_diverged_row_ranks_last_but_its_best_seed_still_counts() {
    let results = results(&[("muon", &[1e-3, 1e-3, DIVERGED]), ("rsgd", &[0.5; 3])]);
    assert_eq!(column(&results, "optimizer"), ["rsgd", "muon"]);
    assert_eq!(column(&results, "gap (median)"), ["**5.0e-1**", "1.0e-3"]);
    assert_eq!(column(&results, "gap (worst)"), ["5.0e-1", "diverged"]);
    assert_says(&results, "muon diverged on 1 of 3 seeds.");
    assert_says(&results, "do not separate it from muon");
}

#[test]
fn a_missed_target_is_said_to_be_missed() {
    let mixed = results(&[("rgd", &[1e-3]), ("rsgd", &[0.5])]);
    assert_eq!(column(&mixed, "target (µs)"), ["500", "missed"]);
    assert_says(&results(&[("rsgd", &[0.5])]), "no median seed reached the target gap of 1.1e-2");
}

#[test]
fn a_negative_gap_beats_rounding_error() {
    let results = results(&[("rgd", &[0.0; 3]), ("rcg", &[-1e-4; 3])]);
    assert_eq!(column(&results, "gap (median)"), ["**-1.0e-4**", "≈0"]);
    assert_says(&results, "rcg is best");
}

#[test]
fn timings_from_different_cpus_are_not_ranked() {
    let mut results = results(&[("rgd", &[0.0; 2]), ("rcg", &[0.0; 2])]);
    results.summary.reverse();
    assert_eq!(column(&results, "time (µs)"), ["2000", "**1000**"]);
    results.runs[0].cpu = "Xeon".into();
    assert_eq!(column(&results, "time (µs)"), ["2000", "1000"]);
    assert_says(&results, "rcg and rgd tie at rounding error.");
    assert_says(&results, "different CPUs (Xeon and Zen 5)");
}

#[test]
fn rows_that_did_not_run_come_last_with_their_reason() {
    let mut results = results(&[("rgd", &[DIVERGED])]);
    for (optimizer, status, reason) in [
        ("rsvrg", Status::Skipped, "the task has no batches"),
        ("rsrg", Status::Skipped, "the task has no batches"),
        ("mine", Status::Failed, "out of memory"),
    ] {
        let (case, optimizer, reason) =
            (fixture::case("textures"), optimizer.into(), reason.into());
        results.summary.push(SummaryRow { case, optimizer, status, reason, ..Default::default() });
    }
    assert_eq!(column(&results, "gap (median)"), ["diverged", "failed", "skipped", "skipped"]);
    assert_says(&results, "rsvrg and rsrg skipped: the task has no batches.");
    assert_says(&results, "mine failed: out of memory.");
}

#[test]
fn a_task_without_accuracy_shows_its_own_metric() {
    for (name, heading, cells) in [
        ("rmse", "RMSE", ["**0.2500**", "0.5000"]),
        ("map", "mAP (%)", ["25.00", "**50.00**"]),
        ("purity", "purity", ["0.2500", "0.5000"]),
    ] {
        let mut results = results(&[("rgd", &[0.25]), ("rsgd", &[0.5])]);
        for row in &mut results.summary {
            row.accuracy = None;
            row.metrics.insert(name.into(), row.gap.unwrap());
        }
        assert_eq!(column(&results, heading), cells);
        assert!(column(&results, "accuracy (%)").is_empty());
        assert!(column(&results, "target (µs)").is_empty());
    }
}

#[test]
fn each_case_has_its_own_table() {
    let text = super::plain(&Report::new(&fixture::full(&["b", "a"])).to_terminal());
    let titles: Vec<_> = text.lines().filter(|line| line.starts_with("clustering")).collect();
    assert_eq!(
        titles,
        ["b", "a"].map(|name| format!("clustering on {name}: 10 epochs, batch 128, 5 seeds"))
    );
}

#[test]
fn every_format_has_the_hyperparameters_and_the_effort() {
    let mut results = results(&[("rsgd", &[0.5; 3]), ("rmo", &[0.25; 3])]);
    results.summary[0].hyperparameters = "lr=0.123456789 m=5".into();
    results.summary[1].training_epochs = Some(5000.0);
    let report = Report::new(&results);
    for text in [report.to_terminal(), report.to_markdown(), report.to_latex(), report.to_html()] {
        assert!(text.contains("lr=0.1235 m=5") && text.contains("5320"), "{text}");
    }
}

#[test]
fn notes_tell_of_checkpoints_line_searches_and_python() {
    let mut results = results(&[("mine", &[0.5; 3]), ("rcg", &[0.25; 3]), ("rmo", &[0.1; 3])]);
    (results.summary[0].language, results.summary[0].oracle_s) = ("python".into(), Some(2.5e-4));
    results.runs[4].stop = "line-search-failed".into();
    results.summary[2].prepared_on = "pca on letters".into();
    assert_eq!(column(&results, "optimizer"), ["rmo", "rcg", "mine‡"]);
    assert_says(&results, "mine spent 250 µs in the oracle and 750 µs in its own code.");
    assert_says(&results, "rcg stopped early on 1 of 3 seeds: the line search failed.");
    assert_says(&results, "rmo ran as trained or tuned on pca on letters.");
}

#[test]
fn the_spread_has_the_mean_and_the_sample_deviation() {
    let results = results(&[("rsgd", &[0.1, 0.2, 0.6]), ("muon", &[0.3, 0.4, DIVERGED])]);
    let column = |heading| fixture::column(&results, Part::Spread, heading);
    assert_eq!(column("gap (mean)"), ["3.0e-1", ""]);
    assert_eq!(column("gap (s.d.)"), ["2.6e-1", ""]);
    assert_eq!(column("gap (best)"), ["1.0e-1", "3.0e-1"]);
}
