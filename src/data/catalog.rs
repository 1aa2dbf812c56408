//! The data sets that have names: those in the binary, and those that `rmo data fetch` gets.

use std::path::PathBuf;

use crate::files;

/// A data set that has a name.
#[derive(Debug, Clone, Copy)]
pub struct Named {
    /// What `--data` calls it.
    pub name: &'static str,
    /// What it is, in a few words.
    pub about: &'static str,
    /// The licence or other terms of its use.
    pub terms: &'static str,
    /// Its file, if that is in the binary.
    pub(super) embedded: Option<&'static [u8]>,
}

macro_rules! embedded {
    ($name:literal, $extension:literal, $about:literal, $terms:literal) => {
        Named {
            name: $name,
            about: $about,
            terms: $terms,
            embedded: Some(include_bytes!(concat!("../../datasets/", $name, ".", $extension))),
        }
    };
}

const fn fetched(name: &'static str, about: &'static str, terms: &'static str) -> Named {
    Named { name, about, terms, embedded: None }
}

/// Every data set that has a name.
pub static NAMED: [Named; 12] = [
    embedded!("mnist-10k", "h5", "the first MNIST digits", "CC BY-SA 3.0"),
    embedded!("texture-covariances", "h5", "stands in for Kylberg", "CC0, MIT, public domain"),
    embedded!("texture-features", "h5", "ResNet features of textures", "CC0, MIT, public domain"),
    embedded!("fashion-features", "h5", "ResNet features of Fashion-MNIST", "MIT"),
    embedded!("orl-faces", "h5", "ORL faces; stands in for YaleB", "credit AT&T Cambridge"),
    embedded!("emg-covariances", "h5", "EMG of hand gestures", "MIT"),
    embedded!("segment", "h5", "UCI Image Segmentation", "CC BY 4.0"),
    embedded!("letters", "h5", "UCI Letter Recognition", "CC BY 4.0"),
    embedded!(
        "wordnet-mammals",
        "tsv",
        "WordNet's mammals and their ancestors",
        "WordNet 3.0 licence"
    ),
    fetched("mnist", "all of MNIST", "CC BY-SA 3.0"),
    fetched("kylberg", "the paper's Kylberg textures", "none stated"),
    fetched("yaleb", "the paper's Extended YaleB faces", "none stated"),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    NAMED.iter().map(|set| set.name)
}

pub(super) fn find(name: &str) -> Option<&'static Named> {
    NAMED.iter().find(|set| set.name == name)
}

impl Named {
    /// Where `rmo data fetch` keeps it; `None` if it is embedded.
    pub fn path(&self) -> Option<PathBuf> {
        let cached = || files::cache_dir().join("data").join(format!("{}.h5", self.name));
        self.embedded.is_none().then(cached)
    }
}
