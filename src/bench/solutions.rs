//! The final points of runs, as `solutions.h5` has them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::archive::Archive;
use super::manifest::{self, Manifest};
use super::records::solution_key;
use super::rows::Case;
use crate::data::hdf5::{Array, Document};
use crate::task::Solution;

/// The paths within a [`StoredSolution`]. All but the first are the same for every run of a case.
const PATHS: [&str; 3] = ["solution", "classes", "mean"];

/// What an archive keeps of a run's final point.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredSolution {
    /// Each array's shape and values. JSON has no NaN, so what is not finite comes back as `None`.
    arrays: BTreeMap<String, (Vec<usize>, Vec<Option<f64>>)>,
    texts: BTreeMap<String, Vec<String>>,
}

impl StoredSolution {
    /// The solutions of a run's instances.
    pub fn new(solutions: &[Solution]) -> Self {
        let mut file = Document::default();
        Solution::store(solutions, &mut file, PATHS);
        let array = |(path, Array { shape, values })| {
            (path, (shape, values.into_iter().map(Some).collect()))
        };
        Self { arrays: file.arrays.into_iter().map(array).collect(), texts: file.texts }
    }
}

/// Every archived solution, at `/TASK/DATASET/OPTIMIZER/SEED`. Where a task has several cases on one
/// data set, the rest of each case follows the data set's name.
pub fn of_all(manifest: &Manifest, archive: &dyn Archive) -> Document {
    let mut all = Document::default();
    all.attributes.insert("format_version".into(), manifest::VERSION.to_string());
    for entry in &manifest.cases {
        let Case { task, dataset, .. } = &entry.case;
        let twins = manifest
            .cases
            .iter()
            .filter(|other| (&other.case.task, &other.case.dataset) == (task, dataset));
        let group = match twins.count() {
            1 => format!("{task}/{dataset}"),
            _ => format!("{task}/{dataset}, {}", details(&entry.case)),
        };
        all.attributes
            .insert(group.clone(), format!("{}, {}", entry.title(), details(&entry.case)));
        for entrant in entry.runners() {
            for seed in manifest.settings.seed_range() {
                let Some(StoredSolution { arrays, texts }) =
                    archive.record(&solution_key(entrant, seed))
                else {
                    continue;
                };
                let place = |path: String| match path.strip_prefix(PATHS[0]) {
                    Some(part) => format!("{group}/{}/{seed}{part}", entrant.name),
                    None => format!("{group}/{path}"),
                };
                for (path, (shape, values)) in arrays {
                    let values =
                        values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect();
                    all.arrays.insert(place(path), Array { shape, values });
                }
                all.texts.extend(texts.into_iter().map(|(path, texts)| (place(path), texts)));
            }
        }
    }
    all
}

/// All that tells a case from others of its task and data.
fn details(case: &Case) -> String {
    let details = [
        Some(case.budget.clone()),
        case.batch_size.map(|size| format!("batch={size}")),
        case.rank.map(|rank| format!("rank={rank}")),
        Some(case.variant.clone()).filter(|variant| !variant.is_empty()),
    ];
    Vec::from_iter(details.into_iter().flatten()).join(", ")
}
