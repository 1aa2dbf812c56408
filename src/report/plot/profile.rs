//! Performance profiles across cases: how often each optimizer is within a factor of the best.

use std::collections::BTreeMap;

use super::Plot;
use crate::bench::rows::{Status, SummaryRow};
use crate::report::chart::{Axis, Chart, Legend, Palette, Panel, Series};
use crate::report::comparison::Comparison;

/// A profile of the final gap and one of the time to the target, each given two cases or more.
pub fn profiles<'a>(comparisons: &[Comparison<'a>], palette: &Palette) -> Vec<Plot<'a>> {
    let all: Vec<_> = comparisons.iter().collect();
    let timed: Vec<_> = comparisons.iter().filter(|each| each.same_hardware()).collect();
    let by_gap = chart(&all, palette, "gap", |case, row| row.gap.map(|gap| case.floored(gap)));
    let by_time = chart(&timed, palette, "time", |_, row| row.time_to_target_s);
    let by_gap = by_gap.map(|chart| Plot {
        name: "profile-gap",
        title: "Profile of the final gap",
        caption: "The share of cases in which an optimizer came within a factor of the best. \
                  Higher is better. A case in which it diverged or did not run counts against it.",
        chart,
    });
    let by_time = by_time.map(|chart| Plot {
        name: "profile-time",
        title: "Profile of the time to the target",
        caption: "The same for the time to the target. Missing the target counts against an \
                  optimizer. Cases that were timed on more than one CPU are left out.",
        chart,
    });
    by_gap.into_iter().chain(by_time).collect()
}

fn chart<'a>(
    comparisons: &[&Comparison<'a>],
    palette: &Palette,
    measure: &str,
    cost: fn(&Comparison, &SummaryRow) -> Option<f64>,
) -> Option<Chart<'a>> {
    if comparisons.len() < 2 {
        return None;
    }
    let mut ratios = BTreeMap::<&str, Vec<f64>>::new();
    for comparison in comparisons {
        let cost = |row: &SummaryRow| cost(comparison, row).filter(|_| row.status == Status::Ok);
        let best =
            comparison.ranking.iter().filter_map(|row| cost(row)).fold(f64::INFINITY, f64::min);
        for row in comparison.ranking.iter().filter(|row| row.status != Status::Skipped) {
            // A best cost of zero ties with itself, and no factor of it reaches any other.
            let ratio = cost(row).map(|cost| if cost == best { 1.0 } else { cost / best });
            ratios.entry(&row.optimizer).or_default().extend(ratio.filter(|r| r.is_finite()));
        }
    }
    let widest = ratios.values().flatten().copied().reduce(f64::max)?.max(10.0) * 1.2;

    // The legend goes by the area under each curve.
    let area = |ratios: &[f64]| ratios.iter().map(|ratio| (widest / ratio).ln()).sum::<f64>();
    let mut ratios = Vec::from_iter(ratios);
    ratios.sort_by(|a, b| area(&b.1).total_cmp(&area(&a.1)));
    let percent = |cases: usize| 100.0 * cases as f64 / comparisons.len() as f64;
    let series = ratios.into_iter().map(|(name, mut ratios)| {
        ratios.sort_by(f64::total_cmp);
        let mut line = vec![(1.0, percent(ratios.partition_point(|&ratio| ratio <= 1.0)))];
        for (solved, &ratio) in ratios.iter().enumerate().filter(|(_, ratio)| **ratio > 1.0) {
            line.extend([(ratio, percent(solved)), (ratio, percent(solved + 1))]);
        }
        line.push((widest, percent(ratios.len())));
        Series { line, ..Series::new(name, palette) }
    });
    let x = Axis::log(&format!("factor of the best {measure}"), [1.0, widest]);
    let y = Axis::linear("cases (%)", [0.0, 100.0]);
    Some(Chart::single(Panel::new("", x, y, series.collect()), Legend::FirstOnTop))
}
