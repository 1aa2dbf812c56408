//! One ranking over several cases.

mod standings;
mod statistics;
mod tables;

pub use standings::{Leaderboard, MAX_GAP_RATIO, ratios};
