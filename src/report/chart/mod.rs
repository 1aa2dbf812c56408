//! Charts as plain data, and their drawing. Nothing here knows what is being plotted.

mod axis;
mod pen;
mod svg;

pub use axis::Axis;
pub use pen::{Palette, Pen};

/// A position in the units of a panel's axes.
pub type Point = (f64, f64);

/// A grid of panels of one size.
pub struct Chart<'a> {
    pub panels: Vec<Panel<'a>>,
    /// The most panels in a row.
    pub columns: usize,
    /// The width and height of a panel with its labels, in pixels.
    pub panel_size: (u32, u32),
    pub legend: Option<Legend>,
}

/// The order of the series' names at the right of a chart, chosen to match that of their lines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Legend {
    FirstOnTop,
    FirstAtBottom,
}

impl<'a> Chart<'a> {
    /// The width of a chart that fills the page, in pixels.
    const WIDTH: u32 = 1160;

    /// One panel and its legend, which fill half the page.
    pub fn single(panel: Panel<'a>, legend: Legend) -> Self {
        Self { panels: vec![panel], columns: 1, panel_size: (460, 420), legend: Some(legend) }
    }

    /// Panels without a legend, of which `columns` fill the page.
    pub fn grid(panels: Vec<Panel<'a>>, columns: usize, height: u32) -> Self {
        Self { panels, columns, panel_size: (Self::WIDTH / columns as u32, height), legend: None }
    }
}

/// A pair of axes and what is drawn on them.
pub struct Panel<'a> {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series<'a>>,
    /// Named horizontal lines.
    pub levels: Vec<(&'static str, f64)>,
}

impl<'a> Panel<'a> {
    pub fn new(title: &str, x: Axis, y: Axis, series: Vec<Series<'a>>) -> Self {
        Self { title: title.into(), x, y, series, levels: Vec::new() }
    }
}

/// What one optimizer adds to a panel.
pub struct Series<'a> {
    pub name: &'a str,
    pub pen: Pen,
    pub line: Vec<Point>,
    /// The outline of a shaded area.
    pub band: Vec<Point>,
    pub marks: Vec<(Point, Mark)>,
}

impl<'a> Series<'a> {
    /// A series with nothing to draw yet.
    pub fn new(name: &'a str, palette: &Palette) -> Self {
        let pen = palette.pen(name);
        Self { name, pen, line: Vec::new(), band: Vec::new(), marks: Vec::new() }
    }

    /// Every point that is drawn.
    pub fn points(&self) -> impl Iterator<Item = Point> {
        self.line.iter().chain(&self.band).chain(self.marks.iter().map(|mark| &mark.0)).copied()
    }
}

/// Something drawn at a point.
pub enum Mark {
    /// One of many.
    Speck,
    Dot,
    Ring,
    Cross,
    /// A solid line to another point.
    Whisker(Point),
    /// Text to the right of the point.
    Label(String),
}
