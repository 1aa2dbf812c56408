//! The figures of a report, a file for each kind.

mod convergence;
mod costs;
mod diagnostics;
mod figure;
mod profile;
mod seeds;
mod sensitivity;
mod study;
mod style;
mod training;

use super::comparison::Comparison;
use super::leaderboard::Leaderboard;
pub use figure::Figure;
pub use style::Style;

/// The figures for which a case has data. Their names begin with `id`.
pub fn of_case(comparison: &Comparison, id: &str, style: &Style) -> Vec<Figure> {
    let mut figures = convergence::figures(comparison, style);
    let kinds = [
        costs::figure,
        sensitivity::figure,
        training::figure,
        training::costs,
        diagnostics::figure,
    ];
    figures.extend(kinds.map(|figure| figure(comparison, style)));
    let about = comparison.title();
    figures.into_iter().filter(Figure::has_data).map(|figure| figure.of(id, &about)).collect()
}

/// The performance profiles, and the results against each number in which cases differ.
pub fn across_cases(leaderboard: &Leaderboard, style: &Style) -> Vec<Figure> {
    let about = format!("All {} cases", leaderboard.comparisons.len());
    let profiles = profile::figures(leaderboard, style).into_iter();
    let studies = study::figures(leaderboard.comparisons, style);
    profiles
        .map(|figure| figure.of("all", &about))
        .chain(studies)
        .filter(Figure::has_data)
        .collect()
}
