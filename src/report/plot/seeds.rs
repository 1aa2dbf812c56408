//! The median and range of curves that were sampled at different places.

use std::collections::BTreeMap;

use crate::bench::median;
use crate::bench::rows::Status;
use crate::report::chart::{Mark, Point, Series};
use crate::report::comparison::Comparison;

/// The most places at which the seeds of one optimizer are compared: about one for each point
/// of a figure's width.
const MAX_POINTS: usize = 160;

/// Which axes are logarithmic.
#[derive(Debug, Clone, Copy)]
pub struct Scales {
    pub log_x: bool,
    pub log_y: bool,
}

/// One run's curve, sorted by x. Never empty.
struct Trace {
    points: Vec<Point>,
    /// A run that finished keeps its last value. One that did not is worse than any other.
    finished: bool,
}

impl Trace {
    fn last(&self) -> Point {
        self.points[self.points.len() - 1]
    }

    fn at(&self, x: f64, log_y: bool) -> f64 {
        match self.points.partition_point(|point| point.0 <= x) {
            0 => self.points[0].1,
            next if next < self.points.len() => {
                let ((x0, y0), (x1, y1)) = (self.points[next - 1], self.points[next]);
                let share = (x - x0) / (x1 - x0);
                if log_y { y0.powf(1.0 - share) * y1.powf(share) } else { y0 + share * (y1 - y0) }
            }
            _ if self.finished || x == self.last().0 => self.last().1,
            _ => f64::INFINITY,
        }
    }
}

/// Fills an optimizer's `series` with a line through the median seed, a band from the lowest to the
/// highest, and a cross where a seed diverged. A sample is a seed and a point.
pub fn summarize(
    series: Series,
    comparison: &Comparison,
    optimizer: &str,
    scales: Scales,
    samples: impl Iterator<Item = (u64, Point)>,
) -> Option<Series> {
    let drawable = |(x, y): Point| x.is_finite() && y.is_finite() && (y > 0.0 || !scales.log_y);
    let mut curves = BTreeMap::<u64, Vec<Point>>::new();
    for (seed, point) in samples.filter(|sample| drawable(sample.1)) {
        curves.entry(seed).or_default().push(point);
    }
    let traces = Vec::from_iter(curves.into_iter().map(|(seed, mut points)| {
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let run = comparison.runs_of(optimizer).find(|run| run.seed == seed);
        Trace { points, finished: run.is_none_or(|run| run.status == Status::Ok) }
    }));
    (!traces.is_empty()).then(|| fill(series, &traces, scales))
}

fn fill(mut series: Series, traces: &[Trace], scales: Scales) -> Series {
    let mut highest = Vec::new();
    for x in places(traces, scales.log_x) {
        let mut values: Vec<_> = traces.iter().map(|trace| trace.at(x, scales.log_y)).collect();
        values.sort_by(f64::total_cmp);
        let middle = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        if middle.is_infinite() {
            break;
        }
        series.line.push((x, middle));
        if traces.len() > 1 {
            series.band.push((x, values[0]));
            highest.extend(values.into_iter().rfind(|y| y.is_finite()).map(|y| (x, y)));
        }
    }
    series.band.extend(highest.into_iter().rev());

    let diverged = traces.iter().filter(|trace| !trace.finished);
    series.marks.extend(diverged.map(|trace| (trace.last(), Mark::Cross)));
    series
}

/// The places at which any seed was evaluated, thinned evenly but keeping both ends.
fn places(traces: &[Trace], log_x: bool) -> Vec<f64> {
    let all = traces.iter().flat_map(|trace| &trace.points).map(|point| point.0);
    let mut places: Vec<_> = all.filter(|&x| x > 0.0 || !log_x).collect();
    places.sort_by(f64::total_cmp);
    places.dedup();
    if places.len() <= MAX_POINTS {
        return places;
    }
    (0..MAX_POINTS).map(|index| places[index * (places.len() - 1) / (MAX_POINTS - 1)]).collect()
}

/// Fills `series` from separate experiments, each an x and the results of its seeds: a marker at each
/// median and a band that spans the seeds. Where the median is infinite there is a cross instead.
pub fn at_each(mut series: Series, samples: impl Iterator<Item = (f64, Vec<f64>)>) -> Series {
    let mut highest = Vec::new();
    for (x, values) in samples.filter(|(_, values)| !values.is_empty()) {
        let middle = median(values.iter().copied());
        let at = (x, middle.unwrap_or(f64::INFINITY));
        series.line.push(at);
        series.marks.push((at, if middle.is_some() { Mark::Marker } else { Mark::Cross }));
        series.band.push((x, values.iter().copied().fold(at.1, f64::min)));
        highest.push((x, values.iter().copied().fold(at.1, f64::max)));
    }
    series.band.extend(highest.into_iter().rev());
    series
}
