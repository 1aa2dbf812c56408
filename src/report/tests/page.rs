//! The plots show the data, whatever the data is.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::bench::rows::{Case, Results};
use crate::report::Report;
use tempfile::TempDir;

use super::fixture::{self, AWKWARD, DIVERGED, OPTIMIZERS};

const BY_EPOCHS: &str = "clustering_textures_gap-epochs.svg";

/// The files under `plots/`, by name.
fn plots(results: &Results) -> BTreeMap<String, String> {
    let dir = TempDir::new().unwrap();
    Report::new(results).write_page(dir.path()).unwrap();
    let files = fs::read_dir(dir.path().join("plots")).unwrap().map(Result::unwrap);
    let read = |file: fs::DirEntry| {
        (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap())
    };
    files.map(read).collect()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

/// The SVG group of one optimizer.
fn group<'a>(svg: &'a str, optimizer: &str) -> &'a str {
    between(svg, &format!("<title>{optimizer}</title>"), "</g>\n")
}

/// The corners of an optimizer's line, in tenths of a point.
fn line(svg: &str, optimizer: &str) -> Vec<(i32, i32)> {
    let polyline = group(svg, optimizer).split("<polyline").nth(1).unwrap();
    let points = between(polyline, "points=\"", "\"").split_whitespace();
    let tenths = |text: &str| text.replace('.', "").parse().unwrap();
    let pairs = points.map(|point| point.split_once(',').unwrap());
    pairs.map(|(x, y)| (tenths(x), tenths(y))).collect()
}

fn end(svg: &str, optimizer: &str) -> (i32, i32) {
    *line(svg, optimizer).last().unwrap()
}

#[test]
fn every_plot_is_both_in_the_page_and_a_file() {
    let results = fixture::full(&["a", "b"]);
    let plots = plots(&results);
    let names: Vec<_> = plots.keys().filter(|name| !name.contains("_b_")).collect();
    let kinds = [
        "costs",
        "diagnostics",
        "gap-epochs",
        "gap-time",
        "gradient-epochs",
        "gradient-time",
        "sensitivity",
        "training",
    ];
    assert_eq!(names[0], "all_profile-gap.svg");
    assert_eq!(names[1..], kinds.map(|kind| format!("clustering_a_{kind}.svg")).each_ref());
    let page = Report::new(&results).to_html();
    assert!(plots.values().all(|svg| page.contains(svg)));
}

#[test]
fn file_names_are_safe_and_distinct() {
    let long = "long".repeat(100);
    let datasets = [AWKWARD, "../up", "a b", "A_b", "名", "前", &long];
    let mut results = Results::default();
    for dataset in datasets {
        fixture::add(&mut results, &fixture::case(dataset), "rsgd", &[0.5], 1e-3);
    }
    let names: Vec<_> = plots(&results).into_keys().collect();
    let by_epochs = names.iter().filter(|name| name.ends_with("gap-epochs.svg"));
    assert_eq!(by_epochs.count(), datasets.len(), "{names:?}");
    let is_safe = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_.".contains(c);
    assert!(names.iter().all(|name| name.len() < 128 && name.chars().all(is_safe)), "{names:?}");
}

#[test]
fn a_file_name_says_which_case_it_holds() {
    let mut results = Results::default();
    for size in [32, 128] {
        let case = Case { batch_size: Some(size), ..fixture::case("textures") };
        fixture::add(&mut results, &case, "rsgd", &[0.5], 1e-3);
    }
    assert!(plots(&results).contains_key("clustering_textures_batch-32_gap-epochs.svg"));
}

fn drawn(svg: &str) -> BTreeSet<&str> {
    svg.split("<title>").skip(1).map(|rest| between(rest, "", "</title>")).collect()
}

#[test]
fn a_crowded_figure_keeps_the_best_of_each_family_and_users_own() {
    let mut results = fixture::full(&["textures"]);
    fixture::add(&mut results, &fixture::case("textures"), "mine", &[0.5], 1e-3);
    let svg = Report::new(&results).highlight(Some("rsgd")).figures()[0].to_svg();
    assert_eq!(drawn(&svg), ["landing", "mine", "rasa-r", "rcg", "rmo", "rsgd", "rsvrg"].into());
}

#[test]
fn each_optimizer_has_its_own_style_in_greyscale_and_keeps_it() {
    let results = fixture::full(&["textures"]);
    let figures = Report::new(&results).all_lines(true).figures();
    let [by_epochs, by_time] = [0, 1].map(|index| figures[index].to_svg());
    // The dashes of its sample in the legend, and its marker's outline about its first corner and fill.
    let style = |svg: &str, name| {
        let lines: Vec<_> = group(svg, name).lines().collect();
        let [.., sample, marker, _] = lines[..] else { panic!("{name} has no legend") };
        let corners =
            marker.split_once("points=\"").map_or("", |(_, rest)| between(rest, "", "\""));
        let lengths = Vec::from_iter(corners.split([' ', ',']).flat_map(str::parse::<f64>));
        let shape =
            lengths.iter().enumerate().map(|(i, at)| ((at - lengths[i % 2]) / 1.5).round() as i32);
        let dashes = sample.split_once("dasharray").map(|(_, dashes)| dashes.to_owned());
        (dashes, Vec::from_iter(shape), marker.contains("#ffffff"))
    };
    let mut styles = BTreeSet::new();
    for name in OPTIMIZERS {
        assert!(styles.insert(style(&by_epochs, name)), "{name} looks like another");
        assert_eq!(style(&by_epochs, name), style(&by_time, name));
    }
}

#[test]
fn cases_that_differ_in_one_number_are_plotted_against_it() {
    let mut results = Results::default();
    for (n, batch, gap) in [(1000, 125, 1e-3), (100, 12, 1e-2), (10000, 128, 1e-4)] {
        let case =
            Case { batch_size: Some(batch), ..fixture::case(&format!("synthetic:n={n},d=5")) };
        fixture::add(&mut results, &case, "rsgd", &[gap], 1e-3);
    }
    let plots = plots(&results);
    assert_eq!(plots.keys().filter(|name| name.contains("_by-")).count(), 2);
    let [a, b, c] = line(&plots["clustering_synthetic_by-n_gap.svg"], "rsgd")[..] else { panic!() };
    assert!(
        a < b && a.1 < b.1 && (a.0 + c.0 - 2 * b.0).abs() <= 2 && (a.1 + c.1 - 2 * b.1).abs() <= 2
    );
}

#[test]
fn a_pdf_is_a_column_wide_and_holds_its_font() {
    let pdf = Report::new(&fixture::results(&[(AWKWARD, &[0.5; 3])])).figures()[0].to_pdf();
    let text = String::from_utf8_lossy(&pdf);
    assert!(
        text.starts_with("%PDF-1.4")
            && text.contains("/MediaBox [0 0 234 ")
            && text.contains("/FontFile2")
    );
}

#[test]
fn a_line_ends_at_the_median_seed_on_a_logarithmic_axis() {
    let results = fixture::results(&[("a", &[1e-2]), ("b", &[1e-9, 1e-4, 0.5]), ("c", &[1e-6])]);
    let svg = &plots(&results)[BY_EPOCHS];
    let [a, b, c] = ["a", "b", "c"].map(|name| end(svg, name).1);
    assert!(a < b && ((b - a) - (c - b)).abs() <= 2, "{a} {b} {c}");
    assert!(group(svg, "b").contains("band") && !group(svg, "a").contains("band"));
}

#[test]
fn seeds_may_be_sampled_at_different_places_and_stop_early() {
    let mut results = fixture::results(&[("even", &[1e-4; 3]), ("ragged", &[1e-4; 3])]);
    results
        .curves
        .retain(|point| point.optimizer == "even" || point.step % (20 << point.seed) == 0);
    for point in results.curves.iter_mut().filter(|point| point.optimizer == "ragged") {
        point.epochs /= (1 + point.seed) as f64;
    }
    let svg = &plots(&results)[BY_EPOCHS];
    assert_eq!(end(svg, "ragged"), end(svg, "even"));
    assert!(line(svg, "ragged").is_sorted_by_key(|point| point.0));
}

#[test]
fn zero_and_negative_gaps_lie_on_the_floor_and_a_diverged_line_stops() {
    let svg = &plots(&fixture::results(&[
        ("zero", &[0.0]),
        ("negative", &[-0.1]),
        ("small", &[1e-12]),
        ("lost", &[0.1, DIVERGED, DIVERGED]),
    ]))[BY_EPOCHS];
    assert_eq!(end(svg, "zero"), end(svg, "negative"));
    assert!(end(svg, "zero").1 > end(svg, "small").1 && svg.contains("rounding error"));
    assert!(end(svg, "lost").0 < end(svg, "small").0);
    assert_eq!(group(svg, "lost").matches("stroke-width=\"0.7\"").count(), 4, "two crosses");
}

#[test]
fn extreme_numbers_break_no_plot() {
    for extreme in [0.0, -1.0, 5e-324, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN] {
        let mut results = fixture::full(&["a", "b"]);
        for point in results.curves.iter_mut().step_by(3) {
            (point.gap, point.epochs, point.wall_s) = (Some(extreme), extreme, extreme);
        }
        for row in results.summary.iter_mut().step_by(2) {
            (row.gap, row.wall_s, row.time_to_target_s) =
                (Some(extreme), Some(extreme), Some(extreme));
        }
        results.sensitivity.iter_mut().for_each(|row| (row.lr, row.gap) = (extreme, Some(extreme)));
        results.training.iter_mut().for_each(|row| row.meta_loss = Some(extreme));
        results.diagnostics.iter_mut().for_each(|row| row.cosine = Some(extreme));
        let page = Report::new(&results).to_html();
        assert_eq!(page.matches("<figure>").count(), 17, "{extreme}");
        for points in page.split("points=\"").skip(1).map(|rest| between(rest, "", "\"")) {
            let mut coordinates = points.split([' ', ',']).filter(|part| !part.is_empty());
            assert!(
                coordinates.all(|part| part.replace('.', "").parse::<u16>().is_ok()),
                "{extreme}: {points}"
            );
        }
    }
}

#[test]
fn a_profile_counts_the_cases_within_each_factor_of_the_best() {
    let mut results = Results::default();
    for (dataset, gaps) in [("a", [1e-4, 1e-3, 1e-2]), ("b", [1e-4, 1e-2, DIVERGED])] {
        for (name, gap) in ["best", "behind", "lost"].into_iter().zip(gaps) {
            fixture::add(&mut results, &fixture::case(dataset), name, &[gap], 1e-3);
        }
    }
    let svg = &plots(&results)["all_profile-gap.svg"];
    let [(one, all), _] = line(svg, "best")[..] else { panic!("the best line has steps") };
    let [(_, none), _, (ten, half), _, (hundred, top), _] = line(svg, "behind")[..] else {
        panic!("expected two steps")
    };
    assert_eq!((top, end(svg, "lost").1), (all, half));
    assert!((2 * half - none - all).abs() <= 2 && (2 * ten - one - hundred).abs() <= 2);
}

#[test]
fn timings_from_different_cpus_are_not_plotted() {
    let mut results = fixture::results(&[("rsgd", &[1e-3]), ("rgd", &[1e-4])]);
    results.runs[0].cpu = "Xeon".into();
    let plots = plots(&results);
    assert!(plots.contains_key(BY_EPOCHS) && plots.keys().all(|name| !name.contains("time")));
    let costs = &plots["clustering_textures_costs.svg"];
    assert!(costs.contains("peak memory") && !costs.contains("wall time"));
}
