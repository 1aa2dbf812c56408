//! The table ranks fairly, and the verdict claims no more than the seeds support.

use crate::bench::rows::{Results, Status, SummaryRow};
use crate::report;

use super::fixture::{self, DIVERGED, results};

/// The cells of the Markdown table under `heading`, from the top.
fn column(results: &Results, heading: &str) -> Vec<String> {
    let markdown = report::markdown(results);
    let lines = markdown.lines().filter(|line| line.starts_with('|'));
    let rows: Vec<Vec<_>> = lines.map(|line| line.split('|').map(str::trim).collect()).collect();
    let Some(index) = rows[0].iter().position(|&cell| cell == heading) else { return Vec::new() };
    rows[2..].iter().map(|row| row[index].to_owned()).collect()
}

#[track_caller]
fn assert_says(results: &Results, sentence: &str) {
    let markdown = report::markdown(results);
    assert!(markdown.contains(sentence), "{markdown}");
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
    let text = super::plain(&report::terminal(&results));
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
    let body = text.split("─\n").nth(2).unwrap();
    assert_eq!(body.lines().count(), fixture::OPTIMIZERS.len() + 1, "{text}");
    assert!(text.contains("75.00±0.61") && text.contains("† Cached"), "{text}");
    assert!(text.contains("Training rmo took 2.50 s and 4200 epochs"), "{text}");
}

#[test]
fn a_winner_needs_its_worst_seed_to_beat_every_other_best() {
    let apart = results(&[("rsgd", &[0.4, 0.5, 0.6]), ("rasa", &[0.1, 0.2, 0.3])]);
    assert_says(&apart, "rasa is best: its worst seed beats every other row's best.");
    let close =
        results(&[("rsgd", &[0.4; 3]), ("rasa", &[0.1, 0.2, 0.3]), ("rgd", &[0.3, 0.7, 0.8])]);
    assert_says(
        &close,
        "rasa has the lowest median gap, but the seeds do not separate it from rgd",
    );
    assert_says(&results(&[("rsgd", &[0.5]), ("rasa", &[0.1])]), "one seed cannot support");
    assert_says(&results(&[("rsgd", &[0.5, 0.6])]), "Only rsgd finished");
    assert_says(&results(&[("rsgd", &[DIVERGED, 0.6])]), "No winner");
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
fn gaps_at_rounding_error_tie_and_the_sooner_target_leads() {
    let mut results = results(&[("rgd", &[4e-15; 3]), ("rcg", &[-4e-15; 3]), ("rsgd", &[1e-5; 3])]);
    assert_eq!(column(&results, "gap (median)"), ["**≈0**", "**≈0**", "1.0e-5"]);
    assert_says(
        &results,
        "rgd and rcg tie at rounding error; of them, rgd reached the target soonest, on every",
    );
    results.runs[0].time_to_target_s = Some(1.0);
    assert_says(&results, "rgd reached the target soonest, but seeds overlap.");
}

#[test]
fn a_missed_target_is_said_to_be_missed() {
    let mixed = results(&[("rgd", &[1e-3]), ("rsgd", &[0.5])]);
    assert_eq!(column(&mixed, "target (µs)"), ["**500**", "missed"]);
    assert_says(&results(&[("rsgd", &[0.5])]), "no median seed reached the target gap of 1.1e-2");
}

#[test]
fn a_negative_gap_beats_rounding_error() {
    let results = results(&[("rgd", &[0.0; 2]), ("rcg", &[-1e-4; 2])]);
    assert_eq!(column(&results, "gap (median)"), ["**-1.0e-4**", "≈0"]);
    assert_says(&results, "rcg is best");
}

#[test]
fn timings_from_different_cpus_are_not_ranked() {
    let mut results = results(&[("rgd", &[0.0; 2]), ("rcg", &[0.0; 2])]);
    results.summary.reverse();
    assert_eq!(column(&results, "time (µs)"), ["**1000**", "2000"]);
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
    let text = super::plain(&report::terminal(&fixture::full(&["b", "a"])));
    let titles: Vec<_> = text.lines().filter(|line| line.starts_with("clustering")).collect();
    assert_eq!(
        titles,
        ["b", "a"].map(|name| format!("clustering on {name}: 10 epochs, batch 128, 5 seeds"))
    );
}
