//! The meta-training of learned optimizers.

use super::{Plot, xs, ys};
use crate::bench::median;
use crate::bench::rows::TrainingRow;
use crate::report::chart::{Axis, Chart, Mark, Palette, Panel, Point, Series};
use crate::report::comparison::Comparison;
use crate::report::number::significant;
use crate::report::table::one_line;

const COLUMNS: usize = 3;

pub fn plot<'a>(comparison: &Comparison<'a>, palette: &Palette) -> Plot<'a> {
    let mut panels = Vec::new();
    for name in comparison.optimizers() {
        let own = comparison.training.iter().copied().filter(|step| step.optimizer == name);
        let steps: Vec<_> = own.collect();
        let panel = |about: &str, y: fn(&[Series]) -> Axis, line, specks: Vec<Point>| {
            let marks = specks.into_iter().map(|point| (point, Mark::Speck)).collect();
            let mut series = Series { line, marks, ..Series::new(name, palette) };
            series.marks.extend(series.line.iter().map(|&point| (point, Mark::Dot)));
            series.points().next()?;
            let series = vec![series];
            let x = Axis::linear("meta-step", xs(&series));
            Some(Panel::new(&format!("{name}: {about}"), x, y(&series), series))
        };
        for stage in steps.chunk_by(|a, b| a.stage == b.stage).filter(|stage| stage.len() > 1) {
            panels.extend(panel(
                &format!("{} stage", stage[0].stage),
                |series| Axis::linear("meta-loss", ys(series)),
                points(stage, |step| step.validation),
                points(stage, |step| step.meta_loss),
            ));
        }
        panels.extend(panel(
            "meta-gradient",
            |series| Axis::log("norm", ys(series)),
            Vec::new(),
            points(&steps, |step| step.meta_gradient_norm),
        ));
    }
    Plot {
        name: "training",
        title: "Meta-training",
        caption: "A faint dot is one meta-step. The line is validation: whole runs on held-out seeds.",
        chart: Chart::grid(panels, COLUMNS, 260),
    }
}

/// What each training cost and how steady its meta-gradient was, if there are several to compare.
pub fn costs<'a>(comparison: &Comparison<'a>, palette: &Palette) -> Plot<'a> {
    let logs: Vec<_> = comparison.training.chunk_by(|a, b| a.optimizer == b.optimizer).collect();
    let panel = |title, unit, values: fn(&[&TrainingRow]) -> Vec<f64>| {
        let of_log = |(index, log): (usize, &&[&'a TrainingRow])| {
            let values = values(log).into_iter().filter(|value| value.is_normal());
            let (middle, at) = (median(values.clone())?, |value| (value, Axis::row(index)));
            let [low, high] =
                [f64::min, f64::max].map(|pick| at(values.clone().fold(middle, pick)));
            let label = Mark::Label(significant(middle, 3));
            let marks = vec![(low, Mark::Whisker(high)), (at(middle), Mark::Dot), (high, label)];
            Some(Series { marks, ..Series::new(&log[0].optimizer, palette) })
        };
        let series: Vec<_> = logs.iter().enumerate().filter_map(of_log).collect();
        let names = Axis::names(logs.iter().map(|log| one_line(&log[0].optimizer)).collect());
        Panel::new(title, Axis::log(unit, xs(&series)).extended(0.14), names, series)
    };
    let mut panels = vec![
        panel("Training time", "s", |log| vec![log[log.len() - 1].wall_s]),
        panel("Peak memory", "MB", |log| vec![log[log.len() - 1].peak_bytes as f64 / 1e6]),
        panel("Meta-gradient", "norm", |log| {
            log.iter().filter_map(|step| step.meta_gradient_norm).collect()
        }),
    ];
    panels.retain(|panel| logs.len() > 1 && !panel.series.is_empty());
    Plot {
        name: "training-costs",
        title: "The cost of meta-training",
        caption: "For the meta-gradient, a dot is the median meta-step and its whisker spans them all.",
        chart: Chart::grid(panels, COLUMNS, 80 + 19 * logs.len() as u32),
    }
}

fn points(steps: &[&TrainingRow], value: fn(&TrainingRow) -> Option<f64>) -> Vec<Point> {
    let points = steps.iter().filter_map(|step| Some((step.meta_step as f64, value(step)?)));
    points.filter(|point| point.1.is_finite()).collect()
}
