//! A suite: a fixed list of cases under a name and a revision, so that scores on it can be compared.

use std::path::Path;

use serde::Deserialize;

use super::cases::CaseSpec;
use crate::{Error, Result};

const VERSION: u32 = 1;

/// The built-in suites. Any change to the cases of one needs a new revision.
pub const BUILT_IN: [(&str, &str); 2] = [
    ("standard", include_str!("../../suites/standard.toml")),
    ("quick", include_str!("../../suites/quick.toml")),
];

/// A suite file.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    /// The version of this format.
    version: Option<u32>,
    /// The file's stem by default.
    #[serde(default)]
    name: String,
    /// Counts the changes to the cases, from 1.
    revision: Option<u32>,
    /// One line for `rmo list`.
    #[serde(default)]
    pub summary: String,
    pub cases: Vec<CaseSpec>,
}

impl Suite {
    /// Whether a word names a suite, and not a data set.
    pub fn is_named_by(word: &str) -> bool {
        word.ends_with(".toml") || BUILT_IN.iter().any(|(name, _)| *name == word)
    }

    /// The built-in suite of this name, or the one in this file.
    pub fn load(word: &str) -> Result<Self> {
        let path = Path::new(word);
        let text = match BUILT_IN.iter().find(|(name, _)| *name == word) {
            Some((_, text)) => (*text).to_owned(),
            None if Self::is_named_by(word) || path.is_file() => {
                std::fs::read_to_string(path).map_err(|cause| Error::in_file(path, cause))?
            }
            None => return Err(Error::unknown("suite", word, BUILT_IN.map(|(name, _)| name))),
        };
        let mut suite: Self = toml::from_str(&text)
            .map_err(|cause| Error::in_file(path, cause.to_string().trim_end()))?;
        if let Some(version) = suite.version.filter(|&version| version != VERSION) {
            return Err(Error::in_file(
                path,
                format!("version {version} is not known; this rmo reads {VERSION}"),
            ));
        }
        if suite.cases.is_empty() {
            return Err(Error::in_file(path, "it has no cases"));
        }
        if let Some(index) = suite.cases.iter().position(|case| case.task.is_none()) {
            return Err(Error::in_file(path, format!("case {} names no task", index + 1)));
        }
        if suite.name.is_empty() {
            suite.name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        }
        Ok(suite)
    }

    /// Its name and its revision.
    pub fn label(&self) -> String {
        format!("{}, revision {}", self.name, self.revision.unwrap_or(1))
    }
}
