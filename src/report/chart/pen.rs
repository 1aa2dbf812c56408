//! One colour and line style for each optimizer.

use std::collections::{BTreeSet, HashMap};

use plotters::style::RGBColor;

// Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xB2);
const GREEN: RGBColor = RGBColor(0x00, 0x9E, 0x73);
const ORANGE: RGBColor = RGBColor(0xE6, 0x9F, 0x00);
const PURPLE: RGBColor = RGBColor(0xCC, 0x79, 0xA7);
const SKY: RGBColor = RGBColor(0x56, 0xB4, 0xE9);
const BLACK: RGBColor = RGBColor(0x00, 0x00, 0x00);
const VERMILION: RGBColor = RGBColor(0xD5, 0x5E, 0x00);
const GREY: RGBColor = RGBColor(0x99, 0x99, 0x99);

/// A family shares a colour, and its members take the [`DASHES`] in turn.
const FAMILIES: [(RGBColor, &[&str]); 8] = [
    (BLUE, &["rsgd", "rsgdm", "rsgdm-plus"]),
    (GREEN, &["rsvrg", "rsrg", "rsrg+"]),
    (ORANGE, &["rasa", "rasa-l", "rasa-r"]),
    (PURPLE, &["radam", "ramsgrad", "rdog"]),
    (SKY, &["muon", "landing"]),
    (BLACK, &["rgd", "rcg", "rlbfgs"]),
    (VERMILION, &["rmo"]),
    (GREY, &["closed-form", "class-mean"]),
];

/// Lengths of dashes and spaces in pixels: solid, dashed and dotted.
const DASHES: [&[u32]; 3] = [&[], &[7, 4], &[2, 3]];

/// Dashes that no built-in optimizer has, for users' own.
const OTHER_DASHES: [&[u32]; 3] = [&[10, 3, 2, 3], &[8, 3, 2, 3, 2, 3], &[15, 4]];

/// How a series is drawn.
#[derive(Debug, Clone, Copy)]
pub struct Pen {
    pub colour: RGBColor,
    pub dashes: &'static [u32],
}

/// The pens of a report.
pub struct Palette<'a>(HashMap<&'a str, Pen>);

impl<'a> Palette<'a> {
    /// Gives the built-in optimizers their fixed pens, and the other `names` pens in sorted order.
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut pens = HashMap::new();
        for (colour, members) in FAMILIES {
            pens.extend(members.iter().copied().zip(DASHES.map(|dashes| Pen { colour, dashes })));
        }
        let others: BTreeSet<_> =
            names.into_iter().filter(|name| !pens.contains_key(name)).collect();
        let spare = OTHER_DASHES.into_iter().flat_map(|dashes| {
            FAMILIES.into_iter().rev().skip(1).map(move |(colour, _)| Pen { colour, dashes })
        });
        pens.extend(others.into_iter().zip(spare.cycle()));
        Self(pens)
    }

    /// The pen of one of the names that the palette was made for.
    pub fn pen(&self, name: &str) -> Pen {
        self.0[name]
    }
}
