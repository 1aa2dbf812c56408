//! A controlled study: the result against the one number in which some cases differ.

use std::collections::{BTreeMap, BTreeSet};

use super::figure::{Figure, xs, ys};
use super::seeds;
use super::style::Style;
use crate::bench::rows::{Case, RunRow, Status, SummaryRow};
use crate::report::chart::{Axis, Chart, Panel};
use crate::report::comparison::{Comparison, Objective};
use crate::report::names;
use crate::report::number::Unit;

const BATCH_SIZE: &str = "batch size";
const RANK: &str = "rank";
const BUDGETS: [&str; 3] = ["epochs", "steps", "seconds"];

/// The number is on a logarithmic axis if it spans this factor.
const LOGARITHMIC_FROM: f64 = 8.0;

/// Everything that defines a case, by name.
type Traits<'a> = BTreeMap<&'a str, String>;

/// Cases that differ only in the number `varied`.
struct Study<'a> {
    varied: &'a str,
    fixed: Traits<'a>,
    /// In ascending order of that number, and at least two.
    cases: Vec<(f64, &'a Comparison<'a>)>,
}

pub fn figures(comparisons: &[Comparison], style: &Style) -> Vec<Figure> {
    let studies = studies(comparisons);
    let id = |study: &Study| {
        let twins = studies
            .iter()
            .filter(|other| other.varied == study.varied && other.place() == study.place());
        let telling = study
            .fixed
            .iter()
            .filter(|(name, value)| twins.clone().any(|twin| twin.fixed.get(*name) != Some(value)));
        let telling = Vec::from_iter(telling.map(|(name, value)| format!("{name} {value}")));
        let ([task, data], by) = (study.place().map(str::to_owned), format!("by {}", study.varied));
        (names::join(&[task, data, telling.join(" "), by]), study.about())
    };
    let ids = names::distinct(studies.iter().map(id).collect());
    let of_study = |(study, id): (&Study, String)| {
        let figures = [result(study, style)].into_iter().chain(time(study, style));
        Vec::from_iter(figures.map(|figure| figure.of(&id, &study.about())))
    };
    studies.iter().zip(ids).flat_map(of_study).collect()
}

/// A data set such as `synthetic:n=2000,d=50` and a variant such as `clusters=8` add their keys.
fn traits(case: &Case) -> Traits<'_> {
    let (data, keys) = match case.dataset.split_once(':') {
        Some(("synthetic", keys)) => ("synthetic", keys),
        _ => (case.dataset.as_str(), ""),
    };
    let mut traits = Traits::from([("task", case.task.clone()), ("data", data.into())]);
    let words =
        keys.split(',').chain(case.variant.split([' ', ','])).filter(|word| !word.is_empty());
    let pairs = words.map(|word| word.split_once('=').unwrap_or((word, "")));
    traits.extend(pairs.map(|(name, value)| (name, value.into())));
    let (amount, unit) = case.budget.split_once(' ').unwrap_or((&case.budget, ""));
    let unit = BUDGETS.into_iter().find(|plural| plural.starts_with(unit));
    traits.insert(unit.unwrap_or("budget"), amount.into());
    traits.extend(case.batch_size.map(|size| (BATCH_SIZE, size.to_string())));
    traits.extend(case.rank.map(|rank| (RANK, rank.to_string())));
    traits
}

fn studies<'a>(comparisons: &'a [Comparison<'a>]) -> Vec<Study<'a>> {
    let all = Vec::from_iter(comparisons.iter().map(|each| (traits(each.case), each)));
    let names = BTreeSet::from_iter(all.iter().flat_map(|(traits, _)| traits.keys().copied()));
    let grouped = |varied: &'a str, ignored: &[&str]| {
        let mut groups = BTreeMap::<Traits, Vec<_>>::new();
        for (traits, comparison) in &all {
            let mut fixed = traits.clone();
            let number = fixed.remove(varied).and_then(|value| value.parse::<f64>().ok());
            fixed.retain(|name, _| !ignored.contains(name));
            groups.entry(fixed).or_default().extend(number.map(|number| (number, *comparison)));
        }
        Vec::from_iter(groups.into_iter().map(|(fixed, mut cases)| {
            cases.sort_by(|a, b| a.0.total_cmp(&b.0));
            Study { varied, fixed, cases }
        }))
    };
    let has_repeats = |study: &Study| study.cases.windows(2).any(|pair| pair[0].0 == pair[1].0);
    let of_name = |varied: &'a str| {
        // The default batch size and rank follow the size of the data, unless they were varied too.
        let loose = ["n", "d"].contains(&varied).then(|| grouped(varied, &[BATCH_SIZE, RANK]));
        let loose = loose.filter(|studies| !studies.iter().any(has_repeats));
        loose.unwrap_or_else(|| grouped(varied, &[]))
    };
    let varied = names.into_iter().filter(|name| !["task", "data", "seed"].contains(name));
    varied.flat_map(of_name).filter(|study| study.cases.len() > 1 && !has_repeats(study)).collect()
}

impl Study<'_> {
    fn place(&self) -> [&str; 2] {
        ["task", "data"].map(|name| self.fixed[name].as_str())
    }

    /// What the cases share.
    fn about(&self) -> String {
        let rest = self.fixed.iter().filter(|(name, _)| !["task", "data"].contains(name));
        let rest =
            rest.map(|(name, value)| format!(", {name}={value}").trim_end_matches('=').to_owned());
        format!("{}{}", self.place().join(" on "), String::from_iter(rest))
    }

    /// The name of the number on an axis.
    fn title(&self) -> &str {
        match self.varied {
            "n" => "number of samples n",
            "d" => "dimension d",
            "condition" => "condition number",
            "epochs" => "budget in epochs",
            "steps" => "budget in steps",
            "seconds" => "budget in seconds",
            other => other,
        }
    }

    /// A row of each optimizer that ran, in the order of their summed places.
    fn ranked(&self) -> Vec<&SummaryRow> {
        let mut seen = BTreeSet::new();
        let rows = self.cases.iter().flat_map(|(_, each)| each.ranking.iter().copied());
        let mut rows =
            Vec::from_iter(rows.filter(|row| row.seeds > 0 && seen.insert(&row.optimizer)));
        rows.sort_by_cached_key(|row| {
            let place = |each: &Comparison| {
                each.ranking.iter().take_while(|other| other.optimizer != row.optimizer).count()
            };
            self.cases.iter().map(|(_, each)| place(each)).sum::<usize>()
        });
        rows
    }

    fn figure(
        &self,
        style: &Style,
        (name, y_title): (&str, &str),
        value: impl Fn(&Comparison, &RunRow) -> Option<f64>,
    ) -> Figure {
        let lines = style.lines(self.ranked());
        let series = Vec::from_iter(lines.rows.iter().map(|row| {
            let samples = self.cases.iter().map(|&(x, each)| {
                let ran = each.runs_of(&row.optimizer).filter(|run| run.status != Status::Skipped);
                (x, ran.map(|run| value(each, run).unwrap_or(f64::INFINITY)).collect())
            });
            let empty =
                if name == "time" { style.timed_series(row) } else { style.series(&row.optimizer) };
            seeds::at_each(empty, samples)
        }));
        let numbers = Vec::from_iter(self.cases.iter().map(|case| case.0));
        let is_wide =
            numbers[0] > 0.0 && numbers[numbers.len() - 1] >= LOGARITHMIC_FROM * numbers[0];
        let x = if is_wide {
            Axis::log(self.title(), xs(&series))
        } else {
            Axis::linear(self.title(), xs(&series))
        };
        let y = if name == "loss" {
            Axis::linear(y_title, ys(&series))
        } else {
            Axis::log(y_title, ys(&series))
        };
        let caption = format!(
            "{}. A marker is the median seed, and the band spans the seeds. A cross on the top edge \
             is a case in which most seeds gave no result.",
            self.about()
        );
        let title = format!("The {y_title} against the {}", self.title());
        let chart = Chart::single(Panel::new("", x.ticks_at(numbers), y, series));
        Figure::new(name, &title, &lines.caption(&caption), chart)
    }
}

/// What the cases are ranked by.
fn result(study: &Study, style: &Style) -> Figure {
    let all = |test: fn(&Comparison) -> bool| study.cases.iter().all(|(_, each)| test(each));
    if all(|each| each.objective == Objective::Target) {
        study.figure(style, ("epochs", "epochs to the target"), |_, run| run.epochs_to_target)
    } else if all(|each| each.has_reference) {
        study.figure(style, ("gap", "final optimality gap"), |each, run| {
            run.gap.map(|gap| each.floored(gap))
        })
    } else {
        study.figure(style, ("loss", "final training loss"), |_, run| run.train_loss)
    }
}

fn time(study: &Study, style: &Style) -> Option<Figure> {
    let cpus = BTreeSet::from_iter(study.cases.iter().flat_map(|(_, each)| &each.cpus));
    let rows = study.cases.iter().flat_map(|(_, each)| &each.ranking);
    let unit = Unit::of_time(rows.filter_map(|row| row.wall_s));
    let title = format!("wall time ({})", unit.symbol);
    let seconds = |_: &Comparison, run: &RunRow| run.wall_s.map(|seconds| seconds / unit.size);
    // That a longer budget takes longer needs no figure.
    (cpus.len() <= 1 && !BUDGETS.contains(&study.varied))
        .then(|| study.figure(style, ("time", &title), seconds))
}
