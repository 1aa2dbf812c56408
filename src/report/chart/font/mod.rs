//! The typeface of the charts: Latin and Greek from Arimo, which has the widths of Helvetica.
//!
//! Publishers want a PDF to hold its fonts. `README.md` in this folder has the source and licence.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

use super::drawing::{EXPONENT_SIZE, Label};

pub const FILE: &[u8] = include_bytes!("arimo.ttf");

pub static FACE: LazyLock<Face> =
    LazyLock::new(|| Face::parse(FILE, 0).expect("the embedded font is sound"));

/// A character's glyph, which is an empty box if the font lacks it.
pub fn glyph(character: char) -> u16 {
    FACE.glyph_index(character).map_or(0, |glyph| glyph.0)
}

/// A glyph's width at a size of one point.
pub fn advance(glyph: u16) -> f64 {
    f64::from(FACE.glyph_hor_advance(GlyphId(glyph)).unwrap_or(0)) / f64::from(FACE.units_per_em())
}

fn text_width(text: &str) -> f64 {
    text.chars().map(|character| advance(glyph(character))).sum()
}

impl Label {
    pub fn width(&self, size: f64) -> f64 {
        size * (text_width(&self.text) + EXPONENT_SIZE * text_width(&self.exponent))
    }

    /// Cuts the text short, with an ellipsis, if it is wider than `limit`.
    pub fn fitted(mut self, size: f64, limit: f64) -> Self {
        if self.width(size) > limit {
            let mut width = size * text_width("…");
            let fits = |&character: &char| {
                width += size * advance(glyph(character));
                width <= limit
            };
            self.text = self.text.chars().take_while(fits).chain(['…']).collect();
        }
        self
    }
}
