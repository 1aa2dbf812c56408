//! Draws a chart with plotters.
//!
//! Plotters has no groups and only whole coordinates. So each series is a drawing of its own, at
//! [`ZOOM`] times the size, and the drawings are stacked in groups. A group carries the dashes of
//! its series, and lets the page pick it out on hover.

use std::io;

use html_escape::{encode_quoted_attribute, encode_text};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Axis, Chart, Legend, Mark, Panel, Pen, Series};
use crate::report::table::one_line;

/// Drawing units in a pixel. All other lengths here are in pixels.
const ZOOM: u32 = 4;

const LEGEND_WIDTH: u32 = 120;
const LEGEND_ROW: u32 = 20;
const SWATCH: u32 = 26;
/// The width of an average character of a label.
const CHARACTER: u32 = 7;
/// The most characters of a name that are given room.
const LONGEST_NAME: usize = 24;

const INK: RGBColor = RGBColor(0x1F, 0x29, 0x33);
const FAINT_INK: RGBColor = RGBColor(0x61, 0x6E, 0x7C);
const GRID: RGBColor = RGBColor(0xE9, 0xEC, 0xF0);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Frame<'a> = ChartContext<'a, SVGBackend<'a>, Cartesian2d<Axis, Axis>>;
type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<io::Error>>;

impl Chart<'_> {
    /// A standalone SVG image, described for screen readers by `label`.
    pub fn to_svg(&self, label: &str) -> String {
        let (width, height) = self.size();
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" aria-label=\"{}\" \
             width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {} {}\" stroke-linejoin=\"round\">\n",
            encode_quoted_attribute(&one_line(label)),
            ZOOM * width,
            ZOOM * height,
        );
        svg += &self.layer(|root| {
            root.fill(&WHITE)?;
            (0..self.panels.len()).try_for_each(|index| self.draw_axes(root, index))
        });
        // Backwards, so that the first series is on top.
        let names = self.names();
        for (index, &(name, pen)) in names.iter().enumerate().rev() {
            let upwards = self.legend == Some(Legend::FirstAtBottom);
            let row = if upwards { names.len() - 1 - index } else { index };
            svg += &self.group(row as u32, name, pen);
        }
        svg + "</svg>\n"
    }

    /// The distinct series, in the order in which they first appear.
    fn names(&self) -> Vec<(&str, Pen)> {
        let mut names: Vec<(&str, Pen)> = Vec::new();
        for series in self.panels.iter().flat_map(|panel| &panel.series) {
            if names.iter().all(|(name, _)| *name != series.name) {
                names.push((series.name, series.pen));
            }
        }
        names
    }

    fn grid_size(&self) -> (u32, u32) {
        let (width, height) = self.panel_size;
        let count = self.panels.len();
        (width * count.min(self.columns) as u32, height * count.div_ceil(self.columns) as u32)
    }

    fn size(&self) -> (u32, u32) {
        let (width, height) = self.grid_size();
        if self.legend.is_none() {
            return (width, height);
        }
        let names = self.names();
        let longest = names.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let legend_width = LEGEND_WIDTH.max(SWATCH + 16 + name_width(longest));
        (width + legend_width, height.max(LEGEND_ROW * (names.len() as u32 + 1)))
    }

    fn layer(&self, draw: impl FnOnce(&Area) -> Drawn) -> String {
        let (width, height) = self.size();
        let mut svg = String::new();
        draw(&SVGBackend::with_string(&mut svg, (ZOOM * width, ZOOM * height)).into_drawing_area())
            .expect("drawing into a string does not fail");
        svg
    }

    /// The part of `root` that the panel at `index` has.
    fn cell<'a>(&self, root: &Area<'a>, index: usize) -> Area<'a> {
        let (width, height) = (ZOOM * self.panel_size.0, ZOOM * self.panel_size.1);
        let (column, row) = ((index % self.columns) as u32, (index / self.columns) as u32);
        root.clone().shrink((column * width, row * height), (width, height))
    }

    fn frame<'a>(&self, root: &Area<'a>, index: usize) -> Drawn<Frame<'a>> {
        let Panel { title, x, y, .. } = &self.panels[index];
        let title_room = |axis: &Axis| if axis.title.is_empty() { 0 } else { 18 };
        ChartBuilder::on(&self.cell(root, index))
            .margin_top(ZOOM * if title.is_empty() { 8 } else { 28 })
            .margin_left(ZOOM * 4)
            .margin_right(ZOOM * 14)
            .margin_bottom(ZOOM * 4)
            .x_label_area_size(ZOOM * (22 + title_room(x)))
            .y_label_area_size(ZOOM * (8 + name_width(y.label_length()) + title_room(y)))
            .build_cartesian_2d(x.clone(), y.clone())
    }

    fn draw_axes(&self, root: &Area, index: usize) -> Drawn {
        let panel = &self.panels[index];
        let mut frame = self.frame(root, index)?;
        let (across, down) = frame.plotting_area().get_pixel_range();
        frame
            .configure_mesh()
            .x_labels(across.len() / (ZOOM as usize * 40))
            .y_labels((down.len() / (ZOOM as usize * 36)).max(4))
            .x_desc(&panel.x.title)
            .y_desc(&panel.y.title)
            .set_all_tick_mark_size(ZOOM * 3)
            .bold_line_style(GRID.stroke_width(ZOOM))
            .axis_style(FAINT_INK.stroke_width(ZOOM * 3 / 4))
            .label_style(font(11, &FAINT_INK))
            .axis_desc_style(font(12, &INK))
            .draw()?;
        let title_at = (across.start, down.start - units(12));
        root.draw_text(&one_line(&panel.title), &label_font(13, &INK), title_at)?;

        for &(name, level) in &panel.levels {
            let (left, height) = frame.backend_coord(&(f64::NEG_INFINITY, level));
            let line = [(left, height), (across.end, height)];
            root.draw(&PathElement::new(line, FAINT_INK.mix(0.6).stroke_width(ZOOM * 3 / 4)))?;
            root.draw_text(
                name,
                &label_font(10, &FAINT_INK),
                (left + units(5), height - units(7)),
            )?;
        }
        Ok(())
    }

    /// Everything drawn for one name, in all panels, with its `row` of the legend.
    fn group(&self, row: u32, name: &str, pen: Pen) -> String {
        let each = |root: &Area, draw: fn(&Area, &Frame, &Series) -> Drawn| {
            for (index, panel) in self.panels.iter().enumerate() {
                for series in panel.series.iter().filter(|series| series.name == name) {
                    draw(root, &self.frame(root, index)?, series)?;
                }
            }
            Drawn::Ok(())
        };
        let (left, middle) = (units(self.grid_size().0), units(LEGEND_ROW * row + 16));
        let lines = self.layer(|root| {
            if self.legend.is_some() {
                let swatch = [(left, middle), (left + units(SWATCH), middle)];
                root.draw(&PathElement::new(swatch, stroke(pen)))?;
            }
            each(root, draw_curve)
        });
        let marks = self.layer(|root| {
            if self.legend.is_some() {
                let at = (left + units(SWATCH + 7), middle);
                root.draw_text(&one_line(name), &label_font(12, &INK), at)?;
            }
            each(root, draw_marks)
        });
        let dashes: Vec<_> = pen.dashes.iter().map(|length| (ZOOM * length).to_string()).collect();
        format!(
            "<g class=\"series\"><title>{}</title>\n<g stroke-dasharray=\"{}\">{lines}</g>{marks}</g>\n",
            encode_text(&one_line(name)),
            if dashes.is_empty() { "none".into() } else { dashes.join(" ") },
        )
    }
}

fn draw_curve(_: &Area, frame: &Frame, series: &Series) -> Drawn {
    let area = frame.plotting_area();
    if !series.band.is_empty() {
        area.draw(&Polygon::new(series.band.as_slice(), series.pen.colour.mix(0.11)))?;
    }
    if !series.line.is_empty() {
        area.draw(&PathElement::new(series.line.as_slice(), stroke(series.pen)))?;
    }
    Ok(())
}

fn draw_marks(root: &Area, frame: &Frame, series: &Series) -> Drawn {
    let (colour, stroke) = (series.pen.colour, stroke(series.pen));
    series.marks.iter().try_for_each(|(point, mark)| {
        let at = frame.backend_coord(point);
        match mark {
            Mark::Speck => root.draw(&Circle::new(at, ZOOM * 5 / 2, colour.mix(0.6).filled())),
            Mark::Dot => root.draw(&Circle::new(at, ZOOM * 7 / 2, colour.filled())),
            Mark::Ring => root.draw(&Circle::new(at, ZOOM * 5, INK.stroke_width(ZOOM * 5 / 4))),
            Mark::Cross => root.draw(&Cross::new(at, ZOOM * 3, stroke)),
            Mark::Whisker(to) => {
                root.draw(&PathElement::new([at, frame.backend_coord(to)], stroke))
            }
            Mark::Label(text) => {
                root.draw_text(text, &label_font(11, &INK), (at.0 + units(8), at.1))
            }
        }
    })
}

fn stroke(pen: Pen) -> ShapeStyle {
    pen.colour.stroke_width(ZOOM * 7 / 4)
}

fn units(pixels: u32) -> i32 {
    (ZOOM * pixels) as i32
}

fn name_width(characters: usize) -> u32 {
    CHARACTER * characters.min(LONGEST_NAME) as u32
}

fn font(pixels: u32, colour: &'static RGBColor) -> TextStyle<'static> {
    /// The SVG back end divides font sizes by this.
    const SHRINKAGE: f64 = 1.24;
    ("sans-serif", SHRINKAGE * f64::from(ZOOM * pixels)).into_font().color(colour)
}

/// A font for text that starts at its position and is centred on it vertically.
fn label_font(pixels: u32, colour: &'static RGBColor) -> TextStyle<'static> {
    font(pixels, colour).pos(Pos::new(HPos::Left, VPos::Center))
}
