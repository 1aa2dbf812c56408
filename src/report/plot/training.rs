//! The meta-training of learned optimizers.

use super::costs::whisker;
use super::figure::{Figure, xs, ys};
use super::style::Style;
use crate::bench::median;
use crate::bench::rows::TrainingRow;
use crate::report::chart::{Axis, Chart, Mark, Panel, Point, Series};
use crate::report::comparison::Comparison;

type Log<'a> = &'a [&'a TrainingRow];

fn logs<'a>(comparison: &'a Comparison) -> Vec<Log<'a>> {
    let all = comparison.training.chunk_by(|a, b| a.optimizer == b.optimizer);
    all.filter(|log| comparison.row(&log[0].optimizer).is_some()).collect()
}

/// A panel for each stage of training, and one for the meta-gradient.
pub fn figure(comparison: &Comparison, style: &Style) -> Figure {
    let logs = logs(comparison);
    let series = |steps: Log, line: Vec<Point>, specks: Vec<Point>| {
        let marks = specks.into_iter().map(|point| (point, Mark::Speck)).collect();
        let series = Series { line, marks, ..style.series(&steps[0].optimizer) };
        let has_points = series.points().next().is_some();
        has_points.then_some(series)
    };
    let mut stages: Vec<(&str, Vec<Series>)> = Vec::new();
    let parts = logs.iter().flat_map(|log| log.chunk_by(|a, b| a.stage == b.stage));
    for steps in parts.filter(|steps| steps.len() > 1) {
        let curve = series(steps, points(steps, |s| s.validation), points(steps, |s| s.meta_loss));
        match stages.iter_mut().find(|(name, _)| *name == steps[0].stage) {
            Some((_, all)) => all.extend(curve),
            None => stages.push((&steps[0].stage, Vec::from_iter(curve))),
        }
    }
    let panel = |title: &str, y, all: Vec<Series>| {
        Panel::new(title, Axis::linear("meta-step", xs(&all)), y, all)
    };
    let mut panels = Vec::from_iter(stages.into_iter().map(|(name, all)| {
        panel(&format!("{name} stage"), Axis::linear("meta-loss", ys(&all)), all)
    }));
    let norms = |log: &Log| series(log, Vec::new(), points(log, |step| step.meta_gradient_norm));
    let norms = Vec::from_iter(logs.iter().filter_map(norms));
    panels.push(panel("", Axis::log("meta-gradient norm", ys(&norms)), norms));
    panels.retain(|panel| !panel.series.is_empty());
    let caption = "A dot is one meta-step. The line is validation: whole runs on held-out seeds.";
    Figure::new("training", "Meta-training", caption, Chart::Stacked(panels))
}

/// What each training cost and how steady its meta-gradient was, if there are several to compare.
pub fn costs(comparison: &Comparison, style: &Style) -> Figure {
    let logs = logs(comparison);
    let panel = |title, unit, values: fn(Log) -> Vec<f64>| {
        let of_log = |(index, log): (usize, &Log)| {
            let values = Vec::from_iter(values(log).into_iter().filter(|value| value.is_normal()));
            let middle = median(values.iter().copied())?;
            Some(whisker(style.series(&log[0].optimizer), index, middle, &values))
        };
        let series: Vec<_> = logs.iter().enumerate().filter_map(of_log).collect();
        let names = Axis::names(logs.iter().map(|log| log[0].optimizer.clone()).collect());
        Panel::new(title, Axis::log(unit, xs(&series)), names, series)
    };
    let mut panels = vec![
        panel("training time", "s", |log| vec![log[log.len() - 1].wall_s]),
        panel("peak memory", "MB", |log| vec![log[log.len() - 1].peak_bytes as f64 / 1e6]),
        panel("meta-gradient", "norm", |log| {
            log.iter().filter_map(|step| step.meta_gradient_norm).collect()
        }),
    ];
    panels.retain(|panel| logs.len() > 1 && !panel.series.is_empty());
    Figure::new(
        "training-costs",
        "The cost of meta-training",
        "For the meta-gradient, a marker is the median meta-step and its whisker spans them all.",
        Chart::SideBySide(panels),
    )
}

fn points(steps: Log, value: fn(&TrainingRow) -> Option<f64>) -> Vec<Point> {
    let points = steps.iter().filter_map(|step| Some((step.meta_step as f64, value(step)?)));
    points.filter(|point| point.1.is_finite()).collect()
}
