//! Tables, CSV files and plots, on made-up results.

mod browser;
mod csv_files;
mod fixture;
mod formats;
mod leaderboard;
mod merge;
mod page;
mod ranking;
mod verdict;

/// Terminal output without the bold that it has when the tests run in a terminal.
fn plain(text: &str) -> String {
    text.replace("\x1b[1m", "").replace("\x1b[0m", "")
}
