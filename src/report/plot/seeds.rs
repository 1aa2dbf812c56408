//! The median and range of curves that were sampled at different places.

use std::collections::BTreeMap;

use crate::bench::rows::Status;
use crate::report::chart::{Mark, Palette, Point, Series};
use crate::report::comparison::Comparison;

/// The most places at which the seeds of one optimizer are compared.
const MOST_POINTS: usize = 80;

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

/// For each optimizer among `samples`, in ranked order: a line through the median seed, a band
/// from the lowest to the highest, and a cross where a seed diverged.
///
/// A sample is an optimizer, a seed and a point.
pub fn series<'a>(
    comparison: &Comparison<'a>,
    palette: &Palette,
    scales: Scales,
    samples: impl Iterator<Item = (&'a str, u64, Point)>,
) -> Vec<Series<'a>> {
    let drawable = |(x, y): Point| x.is_finite() && y.is_finite() && (y > 0.0 || !scales.log_y);
    let mut curves = BTreeMap::<&str, BTreeMap<u64, Vec<Point>>>::new();
    for (optimizer, seed, point) in samples.filter(|sample| drawable(sample.2)) {
        curves.entry(optimizer).or_default().entry(seed).or_default().push(point);
    }
    let of_optimizer = |name: &'a str| {
        let traces = curves.remove(name)?.into_iter().map(|(seed, mut points)| {
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let run = comparison.runs_of(name).find(|run| run.seed == seed);
            Trace { points, finished: run.is_none_or(|run| run.status == Status::Ok) }
        });
        Some(summarise(Series::new(name, palette), &traces.collect::<Vec<_>>(), scales))
    };
    comparison.optimizers().filter_map(of_optimizer).collect()
}

fn summarise<'a>(mut series: Series<'a>, traces: &[Trace], scales: Scales) -> Series<'a> {
    let mut highest = Vec::new();
    for x in places(traces, scales.log_x) {
        let mut values: Vec<_> = traces.iter().map(|trace| trace.at(x, scales.log_y)).collect();
        values.sort_by(f64::total_cmp);
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        if median.is_infinite() {
            break;
        }
        series.line.push((x, median));
        if traces.len() > 1 {
            series.band.push((x, values[0]));
            highest.extend(values.into_iter().rfind(|y| y.is_finite()).map(|y| (x, y)));
        }
    }
    series.band.extend(highest.into_iter().rev());

    let diverged = traces.iter().filter(|trace| !trace.finished);
    series.marks.extend(diverged.map(|trace| (trace.last(), Mark::Cross)));
    // A line of one point, as a closed form has, would not show.
    if let [only] = series.line[..] {
        series.marks.push((only, Mark::Dot));
    }
    series
}

/// The places at which any seed was evaluated, thinned evenly but keeping both ends.
fn places(traces: &[Trace], log_x: bool) -> Vec<f64> {
    let all = traces.iter().flat_map(|trace| &trace.points).map(|point| point.0);
    let mut places: Vec<_> = all.filter(|&x| x > 0.0 || !log_x).collect();
    places.sort_by(f64::total_cmp);
    places.dedup();
    if places.len() <= MOST_POINTS {
        return places;
    }
    (0..MOST_POINTS).map(|index| places[index * (places.len() - 1) / (MOST_POINTS - 1)]).collect()
}
