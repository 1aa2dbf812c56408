//! Long lists of names with few distinct ones, such as labels.

use std::collections::HashMap;

/// A list of strings that stores each distinct one once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Texts {
    /// The distinct strings.
    pub names: Vec<String>,
    /// Each element's index into `names`.
    pub codes: Vec<u32>,
}

impl Texts {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().map(|&code| self.names[code as usize].as_str())
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut names = Vec::new();
        let mut known = HashMap::<String, u32>::new();
        let code = |text: S| {
            let text = text.as_ref();
            known.get(text).copied().unwrap_or_else(|| {
                let code = names.len() as u32;
                known.insert(text.into(), code);
                names.push(text.into());
                code
            })
        };
        let codes = texts.into_iter().map(code).collect();
        Self { names, codes }
    }
}
