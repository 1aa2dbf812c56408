//! Results to tables, CSV files and figures, and the regression gate.

mod chart;
mod comparison;
pub mod consistency;
pub mod csv;
mod document;
pub mod gate;
mod leaderboard;
mod merge;
mod methods;
mod names;
mod number;
mod page;
mod plot;
mod selection;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod training;
mod verdict;

pub use document::{Part, Report};
pub use gate::unjudged;
pub use merge::{Folder, merge};
pub use page::{FigureFormat, PAGE, PLOTS};
pub use plot::Figure;
pub use selection::Selection;
pub use table::{Column, Table};
pub use training::{HeldOut, family_training, training};
