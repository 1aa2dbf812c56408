//! Where the paper's data is published, and the hashes of its files.

use std::path::PathBuf;

use super::catalog;
use crate::{Error, Result};

/// A published file.
pub struct Original {
    pub name: &'static str,
    /// Its size in bytes, once unpacked.
    pub size: u64,
    /// Its hash, once unpacked.
    pub sha256: &'static str,
}

/// What turns the published numbers into samples.
#[derive(Clone, Copy)]
pub enum Conversion {
    /// They are multiplied by this.
    Scale(f64),
    /// They are X^(−1/2) for each sample X.
    InverseSquare,
}

/// A published data set. The names of its files say which are samples, labels and test split.
pub struct Publication {
    pub name: &'static str,
    /// The folders that hold it, in the order to try them.
    pub homes: &'static [&'static str],
    /// What may follow a file's name there, in the order to try them.
    pub suffixes: &'static [&'static str],
    pub files: &'static [Original],
    pub conversion: Conversion,
}

/// The publication called `name`, and where the cache keeps it.
pub fn find(name: &str) -> Result<(&'static Publication, PathBuf)> {
    let publication = PUBLICATIONS.iter().find(|publication| publication.name == name);
    publication.zip(catalog::find(name).and_then(catalog::Named::path)).ok_or_else(|| {
        Error::unknown("data set to fetch", name, PUBLICATIONS.iter().map(|known| known.name))
    })
}

static PUBLICATIONS: [Publication; 3] = [
    Publication {
        name: "mnist",
        homes: &[
            "https://ossci-datasets.s3.amazonaws.com/mnist",
            "http://yann.lecun.com/exdb/mnist",
        ],
        suffixes: &[".gz", ""],
        files: &[
            Original {
                name: "train-images-idx3-ubyte",
                size: 47_040_016,
                sha256: "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            },
            Original {
                name: "train-labels-idx1-ubyte",
                size: 60_008,
                sha256: "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            },
            Original {
                name: "t10k-images-idx3-ubyte",
                size: 7_840_016,
                sha256: "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            },
            Original {
                name: "t10k-labels-idx1-ubyte",
                size: 10_008,
                sha256: "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
            },
        ],
        conversion: Conversion::Scale(1.0 / 255.0),
    },
    Publication {
        name: "kylberg",
        homes: &[concat!(
            "https://raw.githubusercontent.com/zhigao2017/Learning-to-optimize-on-SPD-manifolds/",
            "64a814b51238c119c44e4b23c9e8288e51c9775f/data"
        )],
        suffixes: &[""],
        files: &[
            Original {
                name: "c20_kylberg_traindata.npy",
                size: 512_128,
                sha256: "14fd0617136c16267ffb0d173c37b4c9366ac3ab0b56ce54ebbbbf59f6151bdc",
            },
            Original {
                name: "c20_kylberg_trainlabel_n0.5.npy",
                size: 2_688,
                sha256: "4de8b9655d0b37c29400981756588115bda6881482cf5cdfcc0f7418db1d0d2a",
            },
            Original {
                name: "c20_kylberg_testdata.npy",
                size: 128_128,
                sha256: "d8745f21b0803e724463df9d6b262054b39bc6d075d70e011ca594f68c2e2fce",
            },
            Original {
                name: "c20_kylberg_testlabel_n0.5.npy",
                size: 768,
                sha256: "e3b9979996aa4a611826145c0e7845615d97cba930e59073b18ff3b180157b3e",
            },
        ],
        conversion: Conversion::InverseSquare,
    },
    Publication {
        name: "yaleb",
        homes: &[concat!(
            "https://raw.githubusercontent.com/ZhiGaomcislab/learningriemannianoptimization/",
            "cb15c678fc7cfc35a307c23fd019b2f7f012d512/meta_metriclearning_face_2lstm_softmax/data"
        )],
        suffixes: &[""],
        files: &[
            Original {
                name: "YaleB_train_3232.npy",
                size: 1_945_728,
                sha256: "f3459c2fed737dbb4d1242341c0ff9284b14a106050afab843fa6a3f95c330c3",
            },
            Original {
                name: "YaleB_train_gnd.npy",
                size: 2_028,
                sha256: "e511130253d215def2f4440be0efa8b6e9b5ba7332fe0f34d144a6e0690db55e",
            },
            Original {
                name: "YaleB_test_3232.npy",
                size: 526_464,
                sha256: "0757c1d13e6efc4ecc60d3d08dfc36d07f35797cb6f11dda57c0347d753667f7",
            },
            Original {
                name: "YaleB_test_gnd.npy",
                size: 642,
                sha256: "e8eaa184efd90fb50f33cb1ccfe71590040b6b7a26c191b0d9d7ef3ad29f986e",
            },
        ],
        conversion: Conversion::Scale(1.0),
    },
];
