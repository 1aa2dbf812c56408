//! Several folders as one.

use super::fixture::{self, results};
use crate::bench::rows::Results;
use crate::report::{Folder, Part, merge};

fn merged(all: [Results; 2]) -> Results {
    let folder =
        |(name, results): (&str, Results)| Folder { path: name.into(), results, manifest: None };
    merge(["runs/old", "runs/new"].into_iter().zip(all).map(folder).collect()).unwrap().0
}

#[test]
fn a_repeated_row_is_dropped_and_a_different_one_takes_its_folders_name() {
    let old = results(&[("rsgd", &[0.5]), ("rgd", &[0.25])]);
    let both = merged([old, results(&[("rsgd", &[0.5]), ("rgd", &[0.125])])]);
    assert_eq!(fixture::column(&both, Part::Results, "optimizer"), ["rgd (new)", "rgd", "rsgd"]);
    assert_eq!(both.runs.len(), 3);
}

#[test]
fn gaps_are_measured_from_the_lowest_reference_and_unequal_targets_go() {
    let mut lower = results(&[("rgd", &[1e-3])]);
    lower.summary[0].reference_loss = Some(1.0);
    let both = merged([results(&[("rsgd", &[0.25])]), lower]);
    assert_eq!((both.summary[0].gap, both.runs[0].gap), (Some(0.375), Some(0.375)));
    assert_eq!(both.curves[0].gap, Some(3.125));
    assert!(both.summary.iter().all(|row| row.time_to_target_s.is_none()));
}
