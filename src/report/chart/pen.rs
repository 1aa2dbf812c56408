//! How each optimizer is drawn. Markers and dashes tell the lines apart without their colours.

use std::collections::{BTreeSet, HashMap};

use super::drawing::{BLACK, Colour, Point, Shape, Stroke, WHITE};

/// Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness. Its
/// vermilion is kept for [`HIGHLIGHT`], and a brown and a grey replace its yellow, which is faint.
const COLOURS: [Colour; 8] = [
    [0x00, 0x72, 0xB2],
    [0x00, 0x9E, 0x73],
    [0xE6, 0x9F, 0x00],
    BLACK,
    [0xCC, 0x79, 0xA7],
    [0x56, 0xB4, 0xE9],
    [0x80, 0x80, 0x80],
    [0x7A, 0x4B, 0x14],
];
const HIGHLIGHT: Colour = [0xD5, 0x5E, 0x00];

/// The corners of each marker around its centre, in radii. The first is a circle.
const MARKERS: [&[Point]; 8] = [
    &[],
    &[(-0.85, -0.85), (0.85, -0.85), (0.85, 0.85), (-0.85, 0.85)],
    &[(0.0, -1.2), (1.1, 0.8), (-1.1, 0.8)],
    &[(0.0, -1.25), (1.0, 0.0), (0.0, 1.25), (-1.0, 0.0)],
    &[(0.0, 1.2), (1.1, -0.8), (-1.1, -0.8)],
    &[(1.2, 0.0), (-0.8, 1.1), (-0.8, -1.1)],
    &[(-1.2, 0.0), (0.8, 1.1), (0.8, -1.1)],
    &[(-1.1, -1.1), (1.1, -1.1), (-1.1, 1.1), (1.1, 1.1)],
];
const MARKER_RADIUS: f64 = 1.9;

/// Solid, dashed, dash-dotted, dotted and long-dashed.
const DASHES: [&[f32]; 5] = [&[], &[3.5, 1.5], &[4.5, 1.3, 1.0, 1.3], &[1.0, 1.3], &[7.0, 2.0]];

/// The families whose colours are the same in every large report.
const FAMILIES: [&str; 7] = [
    "sgd",
    "variance-reduced",
    "adaptive",
    "full-gradient",
    "learned",
    "orthogonal",
    "parameter-free",
];

/// How a series is drawn.
#[derive(Debug, Clone, Copy)]
pub struct Pen {
    pub(super) stroke: Stroke,
    marker: &'static [Point],
    hollow: bool,
    pub(super) highlighted: bool,
}

impl Pen {
    /// The pen of one `member` of a `group`, which shares a colour and the shape of a marker.
    fn new(group: usize, member: usize) -> Self {
        let dashes = DASHES[(group + member) % DASHES.len()];
        Self {
            stroke: Stroke { colour: COLOURS[group % COLOURS.len()], width: 0.9, dashes },
            marker: MARKERS[group % MARKERS.len()],
            hollow: (group + member) % 2 == 1,
            highlighted: false,
        }
    }

    fn highlighted(self) -> Self {
        Self { stroke: Stroke::solid(HIGHLIGHT, 1.7), hollow: false, highlighted: true, ..self }
    }

    pub(super) fn marker(self, (x, y): Point) -> Shape {
        let stroke = Stroke::solid(self.stroke.colour, 0.6);
        let fill = if self.hollow { WHITE } else { stroke.colour };
        let radius = MARKER_RADIUS * if self.highlighted { 1.2 } else { 1.0 };
        if self.marker.is_empty() {
            return Shape::Circle { centre: (x, y), radius, fill, stroke };
        }
        let corners = self.marker.iter().map(|(dx, dy)| (x + radius * dx, y + radius * dy));
        Shape::Polygon { corners: corners.collect(), fill, stroke }
    }
}

/// The pens of a report, which are the same in all its figures.
pub struct Palette(HashMap<String, Pen>);

impl Palette {
    /// Takes each optimizer's name and family. If there are more optimizers than colours, a family
    /// shares one.
    pub fn new<'a>(
        optimizers: impl IntoIterator<Item = (&'a str, &'a str)>,
        highlight: Option<&str>,
    ) -> Self {
        let mut seen = BTreeSet::new();
        let optimizers: Vec<_> =
            optimizers.into_iter().filter(|(name, _)| seen.insert(*name)).collect();
        let by_family = optimizers.len() > COLOURS.len();
        let mut groups: Vec<(&str, usize)> =
            if by_family { FAMILIES.map(|family| (family, 0)).into() } else { Vec::new() };
        let pens = optimizers.into_iter().map(|(name, family)| {
            let shares =
                |group: &(&str, usize)| by_family && !family.is_empty() && group.0 == family;
            let group = groups.iter().position(shares).unwrap_or_else(|| {
                groups.push((family, 0));
                groups.len() - 1
            });
            let pen = Pen::new(group, groups[group].1);
            groups[group].1 += 1;
            (name.to_owned(), if highlight == Some(name) { pen.highlighted() } else { pen })
        });
        Self(pens.collect())
    }

    /// The pen of one of the names that the palette was made for.
    pub fn pen(&self, name: &str) -> Pen {
        self.0[name]
    }
}
