//! The meta-training of learned optimizers.

use super::{Plot, xs, ys};
use crate::bench::rows::TrainingRow;
use crate::report::chart::{Axis, Chart, Mark, Palette, Panel, Point, Series};
use crate::report::comparison::Comparison;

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
        for stage in steps.chunk_by(|a, b| a.stage == b.stage) {
            panels.extend(panel(
                &format!("{} stage", stage[0].stage),
                |series| Axis::linear("logarithm of the gap", ys(series)),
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

fn points(steps: &[&TrainingRow], value: fn(&TrainingRow) -> Option<f64>) -> Vec<Point> {
    let points = steps.iter().filter_map(|step| Some((step.meta_step as f64, value(step)?)));
    points.filter(|point| point.1.is_finite()).collect()
}
