//! Fills in what the summaries of release 0.1 did not record.

use crate::bench::rows::{Division, SummaryRow};

/// The direct solutions of release 0.1, which are in no division.
const DIRECT: [&str; 2] = ["closed-form", "class-mean"];

/// Its optimizers by family.
const FAMILIES: [(&str, &[&str]); 6] = [
    ("sgd", &["rsgd", "rsgdm", "rsgdm-plus"]),
    ("orthogonal", &["muon", "landing"]),
    ("parameter-free", &["rdog"]),
    ("variance-reduced", &["rsvrg", "rsrg", "rsrg+"]),
    ("adaptive", &["rasa", "rasa-l", "rasa-r", "radam", "ramsgrad"]),
    ("full-gradient", &["rgd", "rcg", "rlbfgs"]),
];

/// Gives each row its division and family, if none has either.
pub fn classify(rows: &mut [SummaryRow]) {
    if rows.iter().any(|row| row.division.is_some() || !row.family.is_empty()) {
        return;
    }
    for row in rows.iter_mut().filter(|row| !DIRECT.contains(&row.optimizer.as_str())) {
        let family = FAMILIES.iter().find(|(_, members)| members.contains(&row.optimizer.as_str()));
        let family = family.map_or("", |(family, _)| family);
        let (division, family) = match (row.training_s, row.tuning_s) {
            (Some(_), _) => (Division::Trained, "learned"),
            (None, Some(_)) => (Division::Tuned, family),
            (None, None) => (Division::Untuned, family),
        };
        (row.division, row.family) = (Some(division), family.into());
    }
}
