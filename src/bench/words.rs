//! The forms of the words that name tasks and optimizers.

/// The two parts of `FILE.py:NAME`, if a word has that form.
pub fn python_object(word: &str) -> Option<(&str, &str)> {
    word.rsplit_once(':').filter(|(file, _)| file.ends_with(".py"))
}

/// The two parts of `NAME=OPTIMIZER`; no name if the word is only an optimizer.
pub fn split_alias(word: &str) -> (Option<&str>, &str) {
    match word.split_once('=') {
        Some((alias, target)) if !alias.contains(['/', '\\']) => (Some(alias), target),
        _ => (None, word),
    }
}
