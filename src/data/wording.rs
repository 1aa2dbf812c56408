//! Shapes and lists as messages show them.

use std::fmt::Display;

/// A shape as people write it, such as `100×5×5`.
pub fn shape(shape: &[usize]) -> String {
    if shape.is_empty() {
        return "1".into();
    }
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("×")
}

/// The first few items, and how many more there are.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 10;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A user's text in backticks, on one line and cut to a readable length.
pub fn quoted(text: impl AsRef<str>) -> String {
    const SHOWN: usize = 60;
    let mut characters = text.as_ref().chars().map(|c| if c.is_control() { '·' } else { c });
    let shown: String = characters.by_ref().take(SHOWN).collect();
    format!("`{shown}{}`", if characters.next().is_some() { "…" } else { "" })
}
