//! Performance profiles (Dolan and Moré, 2002): how often each optimizer is within a factor of the best.

use super::figure::Figure;
use super::style::Style;
use crate::bench::rows::SummaryRow;
use crate::report::chart::{Axis, Chart, Panel, Point, Series};
use crate::report::comparison::{Comparison, Objective};
use crate::report::leaderboard::{Leaderboard, MAX_GAP_RATIO, ratios};

/// One kind of profile. It takes only the cases whose settings were tuned for what it measures.
struct Profile {
    name: &'static str,
    measure: &'static str,
    objective: Objective,
    is_time: bool,
    /// Where the axis ends.
    max_ratio: f64,
}

const PROFILES: [Profile; 3] = [
    Profile {
        name: "profile-gap",
        measure: "final gap",
        objective: Objective::Gap,
        is_time: false,
        max_ratio: MAX_GAP_RATIO,
    },
    Profile {
        name: "profile-epochs",
        measure: "epochs to the target",
        objective: Objective::Target,
        is_time: false,
        max_ratio: 20.0,
    },
    Profile {
        name: "profile-time",
        measure: "time to the target",
        objective: Objective::Target,
        is_time: true,
        max_ratio: 100.0,
    },
];

/// The profiles that have two cases or more.
pub fn figures(leaderboard: &Leaderboard, style: &Style) -> Vec<Figure> {
    PROFILES.iter().filter_map(|profile| figure(leaderboard, style, profile)).collect()
}

fn figure(leaderboard: &Leaderboard, style: &Style, profile: &Profile) -> Option<Figure> {
    let Profile { name, measure, objective, is_time, max_ratio } = *profile;
    let counts =
        |each: &&Comparison| each.objective == objective && (!is_time || each.same_hardware());
    let cases = Vec::from_iter(leaderboard.comparisons.iter().filter(counts));
    cases.get(1)?;
    let names = Vec::from_iter(leaderboard.standings.iter().map(|standing| standing.optimizer));
    let by_case = Vec::from_iter(cases.iter().map(|each| {
        let time = |row: &SummaryRow| row.time_to_target_s.unwrap_or(f64::INFINITY);
        ratios(each, &names, |row| if is_time { time(row) } else { each.cost(row) })
    }));
    let within = |name: &str| {
        let index = names.iter().position(|other| *other == name);
        let own = by_case.iter().filter_map(|ratios| ratios[index?]);
        Vec::from_iter(own.filter(|&ratio| ratio <= max_ratio))
    };
    let area = |name: &str| within(name).iter().map(|ratio| (max_ratio / ratio).ln()).sum::<f64>();
    let ran =
        |name: &&str| cases.iter().filter_map(|each| each.row(name)).find(|row| row.seeds > 0);
    let mut rows = Vec::from_iter(names.iter().filter_map(ran));
    rows.sort_by(|a, b| area(&b.optimizer).total_cmp(&area(&a.optimizer)));

    let lines = style.lines(rows);
    let series = lines.rows.iter().map(|row| Series {
        line: steps(within(&row.optimizer), cases.len(), max_ratio),
        ..if is_time { style.timed_series(row) } else { style.series(&row.optimizer) }
    });
    let x = Axis::log(&format!("{measure} / the best"), [1.0, max_ratio]);
    let panel = Panel::new("", x, Axis::linear("cases (%)", [0.0, 100.0]), series.collect());
    let caption = format!(
        "The share of the {} cases in which an optimizer came within a factor of the best. Higher is \
         better. A case that it did not run or finish counts against it.",
        cases.len()
    );
    let title = format!("Performance profile of the {measure}");
    Some(Figure::new(name, &title, &lines.caption(&caption), Chart::single(panel)))
}

/// A line from 1 to `end` that rises at each of the `ratios` by one of the `cases`, in percent.
fn steps(mut ratios: Vec<f64>, cases: usize, end: f64) -> Vec<Point> {
    ratios.sort_by(f64::total_cmp);
    let percent = |count: usize| 100.0 * count as f64 / cases as f64;
    let mut line = vec![(1.0, percent(ratios.partition_point(|&ratio| ratio <= 1.0)))];
    for (solved, &ratio) in ratios.iter().enumerate().filter(|(_, ratio)| **ratio > 1.0) {
        line.extend([(ratio, percent(solved)), (ratio, percent(solved + 1))]);
    }
    line.push((end, percent(ratios.len())));
    line
}
