//! The libsvm and SVMlight format: on each line a label, then `feature:value` pairs.

use super::input::{at_line, lines, parse};
use crate::data::Entry;
use crate::data::stored::{Cells, Stored};
use crate::data::wording::quoted;

/// Whether the first lines have a number for a label, and nothing after it but pairs.
pub fn is_start(text: &str) -> bool {
    /// Enough to get past samples that are all zeros, and so have no pairs.
    const LINES: usize = 100;
    let is_pair = |word: &str| {
        word.split_once(':').is_some_and(|(feature, value)| {
            (feature == "qid" || feature.parse::<u32>().is_ok()) && value.parse::<f64>().is_ok()
        })
    };
    let mut start = lines(text, '#').take(LINES).map(|(_, line)| line.split_whitespace());
    start.find(|words| words.clone().count() > 1).is_some_and(|mut words| {
        let is_label = |word: &str| word.split(',').all(|label| label.parse::<f64>().is_ok());
        words.next().is_some_and(is_label) && words.next().is_some_and(is_pair)
    })
}

/// The arrays `x` and `y`. Features count from 1, unless the file has a feature 0.
pub fn open(text: &str) -> Result<Vec<Stored>, String> {
    let (mut entries, mut labels) = (Vec::new(), Vec::new());
    for (row, (number, line)) in (0..).zip(lines(text, '#')) {
        let mut words = line.split_whitespace();
        labels.extend(words.next());
        let pairs = words.filter(|word| !word.starts_with("qid:"));
        entries.extend(sample(row, pairs).map_err(at_line(number))?);
    }
    let features = || entries.iter().map(|entry| entry.column as usize);
    let (first, last) = (features().fold(1, usize::min), features().fold(1, usize::max));
    entries.iter_mut().for_each(|entry| entry.column -= first as u32);
    let mut x = Stored::sparse("x", [labels.len(), last + 1 - first], move || Ok(entries.clone()));
    (x.samples_first, x.features) = (true, Some(first..last + 1));
    let numbers = labels.iter().map(|label| label.parse().ok()).collect::<Option<_>>();
    let cells = numbers.map_or_else(|| Cells::Text(labels.iter().collect()), Cells::Numbers);
    Ok(vec![x, Stored::of_cells("y", vec![labels.len()], cells)])
}

fn sample<'a>(row: u32, pairs: impl Iterator<Item = &'a str>) -> Result<Vec<Entry>, String> {
    let entry = |pair: &str| {
        let (feature, value) =
            pair.split_once(':').ok_or_else(|| format!("{} is not feature:value", quoted(pair)))?;
        let (column, value) = (parse(feature, "a feature's number")?, parse(value, "a number")?);
        Ok(Entry { row, column, value })
    };
    let mut entries = pairs.map(entry).collect::<Result<Vec<_>, String>>()?;
    entries.sort_by_key(|entry| entry.column);
    match entries.windows(2).find(|pair| pair[0].column == pair[1].column) {
        Some(pair) => Err(format!("feature {} has more than one value", pair[0].column)),
        None => Ok(entries),
    }
}
