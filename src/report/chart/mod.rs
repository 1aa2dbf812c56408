//! Charts that fit one column of a paper. Nothing here knows what is being plotted.
//!
//! A [`Chart`] is data. It is laid out once, as a drawing of paths and text, which is then written
//! as SVG or as PDF.

mod axis;
mod drawing;
mod font;
mod layout;
mod model;
mod pdf;
mod pen;
mod svg;

pub use axis::Axis;
pub use drawing::Point;
pub use model::{Chart, Mark, Panel, Series};
pub use pen::Palette;
