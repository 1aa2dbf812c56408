//! Choosing and renaming the optimizers of a report.

use std::collections::BTreeSet;

use crate::bench::rows::{Case, Results};
use crate::{Error, Result};

/// Shows `visit` the case and the optimizer of every row, and drops the row if it answers `false`.
pub fn edit_rows(results: &mut Results, mut visit: impl FnMut(&Case, &mut String) -> bool) {
    let Results { summary, runs, curves, tuning, training, diagnostics, sensitivity } = results;
    summary.retain_mut(|row| visit(&row.case, &mut row.optimizer));
    runs.retain_mut(|row| visit(&row.case, &mut row.optimizer));
    curves.retain_mut(|row| visit(&row.case, &mut row.optimizer));
    tuning.retain_mut(|row| visit(&row.case, &mut row.optimizer));
    training.retain_mut(|row| visit(&row.case, &mut row.optimizer));
    diagnostics.retain_mut(|row| visit(&row.case, &mut row.optimizer));
    sensitivity.retain_mut(|row| visit(&row.case, &mut row.optimizer));
}

/// Which optimizers a report shows, and under what names. Each may be given by its old or its new name.
pub struct Selection<'a> {
    /// Empty for all.
    pub only: &'a [String],
    /// Pairs of an old and a new name.
    pub rename: &'a [(String, String)],
    pub highlight: Option<&'a str>,
}

/// What a selection did.
pub struct Selected {
    /// The new name of the highlighted optimizer.
    pub highlight: Option<String>,
    /// How many optimizers that ran were dropped.
    pub left_out: usize,
}

impl Selection<'_> {
    pub fn apply(&self, results: &mut Results) -> Result<Selected> {
        let known = BTreeSet::from_iter(results.summary.iter().map(|row| row.optimizer.clone()));
        let unknown =
            |name: &str| Error::unknown("optimizer", name, known.iter().map(String::as_str));
        if let Some((old, _)) = self.rename.iter().find(|(old, _)| !known.contains(old)) {
            return Err(unknown(old));
        }
        let stored_name = |name: &str| {
            let renamed = || self.rename.iter().find(|(_, new)| new == name).map(|(old, _)| old);
            known.get(name).or_else(renamed).ok_or_else(|| unknown(name))
        };
        let highlight = self.highlight.map(stored_name).transpose()?;
        let only: BTreeSet<_> =
            self.only.iter().map(|name| stored_name(name)).collect::<Result<_>>()?;
        let is_kept =
            |name: &String| only.is_empty() || only.contains(name) || highlight == Some(name);

        let mut shown = BTreeSet::new();
        for name in known.iter().filter(|name| is_kept(name)).map(|name| self.new_name(name)) {
            if !shown.insert(name) {
                return Err(Error::input(format!(
                    "--rename would give two optimizers the name `{name}`"
                )));
            }
        }
        let dropped =
            results.summary.iter().filter(|row| row.seeds > 0 && !is_kept(&row.optimizer));
        let left_out = BTreeSet::from_iter(dropped.map(|row| &row.optimizer)).len();
        edit_rows(results, |_, name| {
            let keep = is_kept(name);
            *name = self.new_name(name).into();
            keep
        });
        Ok(Selected { highlight: highlight.map(|name| self.new_name(name).into()), left_out })
    }

    fn new_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.rename.iter().rfind(|(old, _)| old == name).map_or(name, |(_, new)| new)
    }
}
