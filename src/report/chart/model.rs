//! What a chart shows, in the units of its data.

use super::axis::Axis;
use super::drawing::Point;
use super::pen::Pen;

/// One or more panels.
pub enum Chart {
    /// Panels one above the other, over a legend that names their series.
    Stacked(Vec<Panel>),
    /// Panels in a row that share a vertical axis of names.
    SideBySide(Vec<Panel>),
}

impl Chart {
    /// One panel and its legend.
    pub fn single(panel: Panel) -> Self {
        Self::Stacked(vec![panel])
    }

    pub fn panels(&self) -> &[Panel] {
        let (Self::Stacked(panels) | Self::SideBySide(panels)) = self;
        panels
    }
}

/// A pair of axes and what is drawn on them.
pub struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    /// Named horizontal lines.
    pub levels: Vec<(&'static str, f64)>,
}

impl Panel {
    pub fn new(title: &str, x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self { title: title.into(), x, y, series, levels: Vec::new() }
    }
}

/// What one optimizer adds to a panel.
pub struct Series {
    pub name: String,
    pub pen: Pen,
    /// Sorted by x. It gets a few markers along its length, unless `marks` places them.
    pub line: Vec<Point>,
    /// The outline of a shaded area.
    pub band: Vec<Point>,
    pub marks: Vec<(Point, Mark)>,
}

impl Series {
    /// A series with nothing to draw yet.
    pub fn new(name: &str, pen: Pen) -> Self {
        Self { name: name.into(), pen, line: Vec::new(), band: Vec::new(), marks: Vec::new() }
    }

    /// Every point that is drawn.
    pub fn points(&self) -> impl Iterator<Item = Point> {
        self.line.iter().chain(&self.band).chain(self.marks.iter().map(|mark| &mark.0)).copied()
    }
}

/// Something drawn at a point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    /// The marker of the series' pen.
    Marker,
    /// One of many.
    Speck,
    Cross,
    /// A solid line to another point.
    Whisker(Point),
}
