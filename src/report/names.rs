//! Names of cases that are safe in any file system, in a link and in a LaTeX label.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::bench::rows::Case;

/// The most characters that one of users' names adds to a file's name.
const MAX_WORD: usize = 64;

/// For each case `TASK_DATASET`, followed by whatever tells it from others of that task and data set.
pub fn of_cases(cases: &[&Case]) -> Vec<String> {
    let name = |case: &&Case| {
        let twins = cases.iter().copied().filter(|other| other.dataset == case.dataset);
        let words = [case.task.clone(), case.dataset.clone(), case.distinctions(twins).join(" ")];
        (join(&words), format!("{case:?}"))
    };
    distinct(cases.iter().map(name).collect())
}

/// Safe forms of the `words`, with underscores between them.
pub fn join(words: &[String]) -> String {
    let safe = words.iter().map(|word| safe_word(word)).filter(|word| !word.is_empty());
    Vec::from_iter(safe).join("_")
}

/// Takes pairs of a name and what it stands for. A name that stands for two things gets their hashes.
pub fn distinct(names: Vec<(String, String)>) -> Vec<String> {
    let mut uses = HashMap::<&str, usize>::new();
    for (name, _) in &names {
        *uses.entry(name).or_default() += 1;
    }
    let unique = |(name, meaning): &(String, String)| match uses[name.as_str()] {
        1 => name.clone(),
        _ => format!("{name}_{:012x}", xxh3_64(meaning.as_bytes()) >> 16),
    };
    names.iter().map(unique).collect()
}

fn safe_word(name: &str) -> String {
    let parts = name.split(|character: char| !character.is_ascii_alphanumeric());
    let mut word = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
    word.truncate(MAX_WORD);
    word.to_ascii_lowercase()
}
