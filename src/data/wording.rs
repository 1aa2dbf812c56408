//! Shapes and lists as messages show them.

use std::fmt::Display;

/// What to say of data that has no test split.
pub const NO_TEST_SPLIT: &str = "there is no test split, so there are no test scores. \
    --test-fraction 0.2 makes one, and --test-data FILE reads one";

/// The way past a missing value.
pub const DROP_MISSING: &str = "--drop-missing leaves out the samples that lack a value";

/// A count with its noun, such as `1 entry` or `2 entries`.
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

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
