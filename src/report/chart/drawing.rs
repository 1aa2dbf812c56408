//! A laid-out chart. Lengths are in points of 1/72 inch, and y runs down from the top.

/// A position: x, then y.
pub type Point = (f64, f64);

/// Red, green and blue.
pub type Colour = [u8; 3];

pub const BLACK: Colour = [0; 3];
pub const WHITE: Colour = [0xFF; 3];

/// The opacity of a band, which lets the lines and bands behind it show.
pub const BAND_OPACITY: f64 = 0.11;

/// An exponent's size, and how far it is raised, as shares of the size of its text.
pub const EXPONENT_SIZE: f64 = 0.8;
pub const EXPONENT_RISE: f64 = 0.4;

pub struct Drawing {
    pub width: f64,
    pub height: f64,
    /// From the back to the front.
    pub groups: Vec<Group>,
}

/// The shapes of one series, or those of the axes, which have no name.
#[derive(Default)]
pub struct Group {
    pub name: Option<String>,
    pub shapes: Vec<Shape>,
}

pub enum Shape {
    Line {
        points: Vec<Point>,
        stroke: Stroke,
    },
    /// A translucent area.
    Band {
        outline: Vec<Point>,
        colour: Colour,
    },
    Polygon {
        corners: Vec<Point>,
        fill: Colour,
        stroke: Stroke,
    },
    Circle {
        centre: Point,
        radius: f64,
        fill: Colour,
        stroke: Stroke,
    },
    /// `at` is on the baseline.
    Text {
        at: Point,
        label: Label,
        size: f64,
        anchor: Anchor,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Stroke {
    pub colour: Colour,
    pub width: f64,
    /// The lengths of dashes and spaces, in turn. Empty for a solid line.
    pub dashes: &'static [f32],
}

impl Stroke {
    pub const fn solid(colour: Colour, width: f64) -> Self {
        Self { colour, width, dashes: &[] }
    }
}

/// Text, and an exponent that follows it.
#[derive(Debug, Clone, Default)]
pub struct Label {
    pub text: String,
    pub exponent: String,
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self { text: text.replace(char::is_control, " "), exponent: String::new() }
    }
}

/// Which part of a text is at its position.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Anchor {
    Start,
    Middle,
    End,
    /// The middle, with the text running upwards.
    Upwards,
}
