//! From a chart to a drawing.

use super::axis::Axis;
use super::drawing::{Anchor, BLACK, Colour, Drawing, Group, Label, Point, Shape, Stroke};
use super::model::{Chart, Mark, Panel, Series};
use super::pen::Pen;

/// 3.25 inches: a column of a two-column paper.
const WIDTH: f64 = 234.0;

/// Sizes of text. Publishers commonly ask for 7 or 8 points in figures.
const TITLE_SIZE: f64 = 8.0;
const LABEL_SIZE: f64 = 7.5;
/// From a baseline to the middle of a digit, as a share of the size.
const HALF_DIGIT: f64 = 0.36;
/// The height of a line of text.
const LINE: f64 = 10.5;
/// The space around the drawing, and between a label and what it labels.
const PAD: f64 = 3.0;
/// Room for half of the last tick's label.
const RIGHT_MARGIN: f64 = 8.0;

/// The height inside the frame of a panel that stands alone, and of one in a stack.
const SINGLE_HEIGHT: f64 = 132.0;
const STACKED_HEIGHT: f64 = 76.0;
/// The space between panels that are side by side, and the widest name beside them.
const GUTTER: f64 = 9.0;
const MAX_NAME_WIDTH: f64 = 72.0;

/// The least room for a tick, along x and along y.
const TICK_SPACING: Point = (26.0, 16.0);
const TICK_LENGTH: f64 = 2.0;
/// The length of the sample of a line in the legend.
const SWATCH: f64 = 21.0;
/// Markers on each line.
const MARKERS: usize = 5;

/// A black band would be twice as dark as the others.
const BAND_OF_BLACK: Colour = [0x78; 3];

const FRAME: Stroke = Stroke::solid(BLACK, 0.5);
const GRID: Stroke = Stroke::solid([0xE4; 3], 0.4);
const LEVEL: Stroke = Stroke { colour: [0x70; 3], width: 0.5, dashes: &[2.0, 2.0] };

impl Chart {
    pub(super) fn draw(&self) -> Drawing {
        let (frames, bottom) = match self {
            Self::Stacked(panels) => stack(panels),
            Self::SideBySide(panels) => side_by_side(panels),
        };
        let (mut axes, mut level_names) = (Group::default(), Group::default());
        for frame in &frames {
            frame.draw_axes(&mut axes.shapes);
            level_names.shapes.extend(frame.level_names());
        }
        let entries = self.entries();
        let legend = matches!(self, Self::Stacked(_)).then(|| Legend::new(&entries, bottom + PAD));
        let group = |(index, &(name, pen)): (usize, &(&str, Pen))| {
            let stagger = (index as f64 + 0.5) / entries.len() as f64;
            let mut shapes = Vec::new();
            for frame in &frames {
                let own = frame.panel.series.iter().filter(|series| series.name == name);
                own.for_each(|series| frame.draw_series(series, stagger, &mut shapes));
            }
            shapes.extend(legend.iter().flat_map(|legend| legend.entry(index, name, pen)));
            (pen.highlighted, Group { name: Some(name.replace(char::is_control, " ")), shapes })
        };
        // The first series is in front of the others, and a highlighted one in front of all.
        let mut series: Vec<_> = entries.iter().enumerate().rev().map(group).collect();
        series.sort_by_key(|(highlighted, _)| *highlighted);
        let series = series.into_iter().map(|(_, group)| group);
        Drawing {
            width: WIDTH,
            height: (bottom + legend.map_or(0.0, |legend| PAD + legend.height) + PAD).ceil(),
            groups: [axes].into_iter().chain(series).chain([level_names]).collect(),
        }
    }

    /// The distinct series, in the order in which they first appear.
    fn entries(&self) -> Vec<(&str, Pen)> {
        let mut entries: Vec<(&str, Pen)> = Vec::new();
        for series in self.panels().iter().flat_map(|panel| &panel.series) {
            if entries.iter().all(|(name, _)| *name != series.name) {
                entries.push((&series.name, series.pen));
            }
        }
        entries
    }
}

/// The frames of panels one above the other, and where the last one's labels end.
fn stack(panels: &[Panel]) -> (Vec<Frame<'_>>, f64) {
    let height = if panels.len() == 1 { SINGLE_HEIGHT } else { STACKED_HEIGHT };
    let labels = panels.iter().map(|panel| label_width(&panel.y, height)).fold(0.0, f64::max);
    let left = LINE + labels + 2.0 * PAD + TICK_LENGTH;
    let mut bottom = 0.0;
    let frames = panels.iter().map(|panel| {
        let top = bottom + PAD + if panel.title.is_empty() { PAD } else { LINE };
        bottom = top + height + 2.0 * LINE + PAD;
        Frame { panel, left, top, width: WIDTH - left - RIGHT_MARGIN, height, labels_y: true }
    });
    (frames.collect(), bottom)
}

/// The frames of panels in a row, and where their labels end.
fn side_by_side(panels: &[Panel]) -> (Vec<Frame<'_>>, f64) {
    let rows = panels.first().map_or(0, |panel| panel.y.ticks(1).len());
    let (top, height) = (PAD + LINE, (rows as f64 + 0.4) * LINE);
    let names = panels.first().map_or(0.0, |panel| label_width(&panel.y, height));
    let start = names + 2.0 * PAD + TICK_LENGTH;
    let pitch = (WIDTH - start - RIGHT_MARGIN + GUTTER) / panels.len() as f64;
    let frames = panels.iter().enumerate().map(|(index, panel)| {
        let left = start + pitch * index as f64;
        Frame { panel, left, top, width: pitch - GUTTER, height, labels_y: index == 0 }
    });
    (frames.collect(), top + height + 2.0 * LINE + PAD)
}

fn y_ticks(axis: &Axis, height: f64) -> impl Iterator<Item = (f64, Label)> {
    let ticks = axis.ticks((height / TICK_SPACING.1).max(2.0) as usize).into_iter();
    ticks.map(|(value, label)| (value, label.fitted(LABEL_SIZE, MAX_NAME_WIDTH)))
}

fn label_width(axis: &Axis, height: f64) -> f64 {
    y_ticks(axis, height).map(|(_, label)| label.width(LABEL_SIZE)).fold(0.0, f64::max)
}

fn segment(from: Point, to: Point, stroke: Stroke) -> Shape {
    Shape::Line { points: vec![from, to], stroke }
}

/// Where a panel's data goes.
struct Frame<'a> {
    panel: &'a Panel,
    left: f64,
    top: f64,
    width: f64,
    height: f64,
    /// Whether the vertical axis is labelled.
    labels_y: bool,
}

impl Frame<'_> {
    fn x(&self, value: f64) -> f64 {
        self.left + self.width * self.panel.x.share(value)
    }

    fn y(&self, value: f64) -> f64 {
        self.top + self.height * (1.0 - self.panel.y.share(value))
    }

    fn place(&self, (x, y): Point) -> Point {
        (self.x(x), self.y(y))
    }

    fn draw_axes(&self, shapes: &mut Vec<Shape>) {
        let Self { panel, left, top, width, height, .. } = *self;
        let (right, bottom) = (left + width, top + height);
        let text = |at, label, anchor| Shape::Text { at, label, size: LABEL_SIZE, anchor };

        let mut free_from = f64::NEG_INFINITY;
        for (value, label) in panel.x.ticks((width / TICK_SPACING.0).max(3.0) as usize) {
            let (x, half) = (self.x(value), label.width(LABEL_SIZE) / 2.0);
            shapes.push(segment((x, top), (x, bottom), GRID));
            shapes.push(segment((x, bottom), (x, bottom + TICK_LENGTH), FRAME));
            // A label stays clear of its neighbour, and of those of the next panel.
            let middle = x.min(right + GUTTER / 2.0 - half - 1.0).max(left - GUTTER / 2.0 + half);
            if middle - half >= free_from {
                shapes.push(text((middle, bottom + LINE), label, Anchor::Middle));
                free_from = middle + half + PAD;
            }
        }
        for (value, label) in y_ticks(&panel.y, height) {
            let y = self.y(value);
            shapes.push(segment((left, y), (right, y), GRID));
            if self.labels_y {
                shapes.push(segment((left - TICK_LENGTH, y), (left, y), FRAME));
                let at = (left - TICK_LENGTH - PAD / 2.0, y + HALF_DIGIT * LABEL_SIZE);
                shapes.push(text(at, label, Anchor::End));
            }
        }
        for &(_, level) in &panel.levels {
            shapes.push(segment((left, self.y(level)), (right, self.y(level)), LEVEL));
        }
        let points = vec![(left, top), (right, top), (right, bottom), (left, bottom), (left, top)];
        shapes.push(Shape::Line { points, stroke: FRAME });

        let middle = left + width / 2.0;
        let titles = [
            (&panel.title, (middle, top - PAD), Anchor::Middle, width + GUTTER),
            (&panel.x.title, (middle, bottom + 2.0 * LINE), Anchor::Middle, width + GUTTER),
            (&panel.y.title, (TITLE_SIZE, top + height / 2.0), Anchor::Upwards, height + LINE),
        ];
        for (title, at, anchor, limit) in titles.into_iter().filter(|title| !title.0.is_empty()) {
            let label = Label::from(title.as_str()).fitted(TITLE_SIZE, limit);
            shapes.push(Shape::Text { at, label, size: TITLE_SIZE, anchor });
        }
    }

    /// The names of the levels, at the left, where curves that fall leave room. A name that would
    /// cover the one before it is left out.
    fn level_names(&self) -> Vec<Shape> {
        let mut levels: Vec<_> =
            self.panel.levels.iter().map(|&(name, level)| (name, self.y(level))).collect();
        levels.dedup_by(|a, b| (a.1 - b.1).abs() < LINE);
        let name = |(name, y): (&str, f64)| Shape::Text {
            at: (self.left + PAD, if y - self.top < LINE { y + LABEL_SIZE } else { y - 2.0 }),
            label: name.into(),
            size: LABEL_SIZE,
            anchor: Anchor::Start,
        };
        levels.into_iter().map(name).collect()
    }

    /// `stagger`, between 0 and 1, shifts the markers so that those of other lines do not hide them.
    fn draw_series(&self, series: &Series, stagger: f64, shapes: &mut Vec<Shape>) {
        let placed = |points: &[Point]| Vec::from_iter(points.iter().map(|&at| self.place(at)));
        let (pen, colour, line) = (series.pen, series.pen.stroke.colour, placed(&series.line));
        if !series.band.is_empty() {
            let colour = if colour == BLACK { BAND_OF_BLACK } else { colour };
            shapes.push(Shape::Band { outline: placed(&series.band), colour });
        }
        if line.len() > 1 {
            shapes.push(Shape::Line { points: line.clone(), stroke: pen.stroke });
        }
        if series.marks.iter().all(|(_, mark)| *mark != Mark::Marker) {
            shapes.extend(spaced(&line, stagger).map(|at| pen.marker(at)));
        }
        let thin = Stroke::solid(colour, 0.7);
        for &(at, mark) in &series.marks {
            let (x, y) = self.place(at);
            match mark {
                Mark::Marker => shapes.push(pen.marker((x, y))),
                Mark::Speck => {
                    let stroke = Stroke::solid(colour, 0.2);
                    shapes.push(Shape::Circle { centre: (x, y), radius: 0.4, fill: colour, stroke })
                }
                Mark::Cross => shapes.extend(
                    [-2.0, 2.0].map(|dy| segment((x - 2.0, y - dy), (x + 2.0, y + dy), thin)),
                ),
                Mark::Whisker(to) => shapes.push(segment((x, y), self.place(to), thin)),
            }
        }
    }
}

/// Points on a line, evenly spaced along x. A line without width has one, at its end.
fn spaced(line: &[Point], stagger: f64) -> impl Iterator<Item = Point> {
    let ends = line.first().zip(line.last());
    let count = ends.map_or(0, |(first, last)| if last.0 - first.0 < LINE { 1 } else { MARKERS });
    (0..count).map(move |index| {
        let (first, last) = (line[0], line[line.len() - 1]);
        let x = first.0 + (last.0 - first.0) * (index as f64 + stagger) / MARKERS as f64;
        let across = line.windows(2).find(|pair| count > 1 && pair[0].0 <= x && x < pair[1].0);
        across.map_or(last, |pair| {
            let ((x0, y0), (x1, y1)) = (pair[0], pair[1]);
            (x, y0 + (y1 - y0) * (x - x0) / (x1 - x0))
        })
    })
}

/// The names of the series under the panels, in as many columns as fit.
struct Legend {
    left: f64,
    top: f64,
    height: f64,
    columns: usize,
    column_width: f64,
}

impl Legend {
    fn new(entries: &[(&str, Pen)], top: f64) -> Self {
        let widths = entries.iter().map(|&(name, _)| Label::from(name).width(LABEL_SIZE));
        let column_width = (SWATCH + 3.0 * PAD + widths.fold(0.0, f64::max)).min(WIDTH - PAD);
        let rows = entries.len().div_ceil((WIDTH / column_width) as usize).max(1);
        let columns = entries.len().div_ceil(rows).max(1);
        let left = (WIDTH - column_width * columns as f64) / 2.0 + PAD;
        Self { left, top, height: LINE * rows as f64, columns, column_width }
    }

    fn entry(&self, index: usize, name: &str, pen: Pen) -> [Shape; 3] {
        let x = self.left + self.column_width * (index % self.columns) as f64;
        let y = self.top + LINE * ((index / self.columns) as f64 + 0.5);
        let label = Label::from(name).fitted(LABEL_SIZE, self.column_width - SWATCH - 2.0 * PAD);
        let at = (x + SWATCH + PAD, y + HALF_DIGIT * LABEL_SIZE);
        [
            segment((x, y), (x + SWATCH, y), pen.stroke),
            pen.marker((x + SWATCH / 2.0, y)),
            Shape::Text { at, label, size: LABEL_SIZE, anchor: Anchor::Start },
        ]
    }
}
