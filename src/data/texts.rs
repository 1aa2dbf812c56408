//! Long lists of names with few distinct ones, such as labels.

use std::collections::HashMap;
use std::hash::Hash;

use unicode_normalization::UnicodeNormalization;

/// A name in lower case, with no final period and no variant forms of its letters.
pub fn plain_spelling(name: &str) -> String {
    name.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect()
}

/// A list of strings that stores each distinct one once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Texts {
    /// The distinct strings.
    pub names: Vec<String>,
    /// Each element's index into `names`.
    pub codes: Vec<u32>,
}

impl Texts {
    /// The list of each key's `name`, which is called once for each distinct key.
    pub fn of_keys<K: Copy + Eq + Hash>(
        keys: impl Iterator<Item = K>,
        name: impl Fn(K) -> String,
    ) -> Self {
        let (mut names, mut known) = (Vec::new(), HashMap::new());
        let code = |key| {
            *known.entry(key).or_insert_with(|| {
                names.push(name(key));
                names.len() as u32 - 1
            })
        };
        let codes = keys.map(code).collect();
        Self { names, codes }
    }

    /// The elements at these places.
    pub fn pick(&self, places: &[usize]) -> Self {
        Self::of_keys(places.iter().map(|&at| self.codes[at]), |code| {
            self.names[code as usize].clone()
        })
    }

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
