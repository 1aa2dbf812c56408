//! The paragraph that tells a paper's reader how the figures were obtained.

use std::collections::BTreeSet;

use super::comparison::{Comparison, Objective, effort, is_python};
use super::number::{count, list};
use crate::bench::Manifest;
use crate::bench::rows::{Division, SummaryRow};
use crate::optimizer::Draw;

/// States the protocol, the version and the machine. What the `manifests` alone know is left out if
/// there are none.
pub fn paragraph(comparisons: &[Comparison], manifests: &[Manifest]) -> String {
    let rows = comparisons.iter().flat_map(|each| each.ranking.iter().copied());
    let rows = Vec::from_iter(rows.filter(|row| row.seeds > 0));
    let optimizers = BTreeSet::from_iter(rows.iter().map(|row| &row.optimizer)).len();
    let versions = joined(manifests.iter().map(|manifest| manifest.rmo_version.clone()));
    let mut sentences = vec![
        format!(
            "We compared {} on {} with {}.",
            count(optimizers, "method"),
            count(comparisons.len(), "case"),
            format!("rmo {versions}").trim_end(),
        ),
        format!(
            "Each ran on {} seeds, and we report medians. A seed gives all methods the same start and \
             order of samples, and an epoch is the work of one full gradient, line searches included.",
            range(rows.iter().map(|row| row.seeds as f64))
        )
        .replace("on 1 seeds", "on one seed"),
    ];
    sentences.extend(preparation(comparisons, &rows, manifests));
    let suites = joined(manifests.iter().filter_map(|manifest| manifest.suite.clone()));
    sentences
        .extend((!suites.is_empty()).then(|| format!("The cases are from the suite {suites}.")));
    if manifests.iter().any(|manifest| manifest.settings.sampling == Draw::Replacement) {
        sentences.push("Batches were drawn with replacement.".into());
    }
    if manifests.iter().any(|manifest| manifest.settings.optimize_on_test) {
        sentences.push("The reported runs optimize on the test split.".into());
    }
    sentences.extend(references(comparisons));
    sentences.extend(machine(comparisons, &rows));
    sentences.join(" ")
}

fn preparation(
    comparisons: &[Comparison],
    rows: &[&SummaryRow],
    manifests: &[Manifest],
) -> Vec<String> {
    let of = |division| rows.iter().filter(move |row| row.division == Some(division));
    let epochs = |division| match range(
        of(division).filter_map(|row| effort(row)).filter(|&epochs| epochs > 0.0),
    ) {
        range if range.is_empty() => range,
        range => format!(", which took {range} epochs for each method and case"),
    };
    let mut sentences = Vec::new();
    if of(Division::Tuned).next().is_some() {
        let goals = joined(comparisons.iter().map(|each| match each.objective {
            Objective::Gap => "the final training loss".into(),
            Objective::Target => "the work to reach a target gap".into(),
        }));
        let by_trials = manifests.iter().filter(|each| each.settings.effort.is_none());
        let trials = match range(by_trials.map(|each| each.settings.trials as f64)) {
            trials if trials.is_empty() => trials,
            trials => format!(" with a budget of {trials} trials"),
        };
        sentences.push(format!(
            "Hyperparameters were tuned for {goals} on other seeds{trials}{}.",
            epochs(Division::Tuned)
        ));
    }
    if of(Division::Trained).next().is_some() {
        let names = joined(of(Division::Trained).map(|row| row.optimizer.clone()));
        sentences.push(format!("We trained {names} on each case{}.", epochs(Division::Trained)));
    }
    if sentences.is_empty() {
        sentences.push("No method was tuned or trained on the cases.".into());
    }
    let transferred = rows.iter().filter(|row| !row.prepared_on.is_empty());
    for source in BTreeSet::from_iter(transferred.clone().map(|row| &row.prepared_on)) {
        let own = transferred.clone().filter(|row| row.prepared_on == *source);
        let names = joined(own.map(|row| row.optimizer.clone()));
        sentences.push(format!("We ran {names} as trained or tuned on {source}."));
    }
    sentences
}

fn references(comparisons: &[Comparison]) -> Option<String> {
    let kinds = [
        ("exact", "the exact optimum"),
        ("best-found", "the lowest loss that a long search found"),
        ("given", "a given loss"),
    ];
    let phrases = Vec::from_iter(kinds.into_iter().filter_map(|(kind, phrase)| {
        let has = |each: &&Comparison| {
            each.ranking.iter().any(|row| row.reference_kind.starts_with(kind))
        };
        match comparisons.iter().filter(has).count() {
            0 => None,
            cases if cases == comparisons.len() => Some(phrase.to_owned()),
            cases => Some(format!("{phrase} ({})", count(cases, "case"))),
        }
    }));
    (!phrases.is_empty())
        .then(|| format!("The gap is the training loss minus {}.", phrases.join(" or ")))
}

fn machine(comparisons: &[Comparison], rows: &[&SummaryRow]) -> Option<String> {
    let cpus = joined(comparisons.iter().flat_map(|each| &each.cpus).map(|cpu| cpu.to_string()));
    let python =
        match joined(rows.iter().filter(|row| is_python(row)).map(|row| row.optimizer.clone())) {
            names if names.is_empty() => names,
            names => format!(" We ran {names} in Python, and the rest in Rust."),
        };
    (!cpus.is_empty()).then(|| {
        format!("Times exclude evaluation, and were taken on one thread ({cpus}).{python}")
    })
}

/// The distinct `words` as a list.
fn joined(words: impl Iterator<Item = String>) -> String {
    list(BTreeSet::from_iter(words).iter().map(String::as_str))
}

/// `5` or `3 to 5`, in whole numbers. Empty if there are no values.
fn range(values: impl Iterator<Item = f64>) -> String {
    let whole = BTreeSet::from_iter(values.map(|value| value.round() as u64));
    match (whole.first(), whole.last()) {
        (Some(least), Some(most)) if least < most => format!("{least} to {most}"),
        (only, _) => only.map(u64::to_string).unwrap_or_default(),
    }
}
