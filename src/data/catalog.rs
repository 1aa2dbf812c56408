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
    /// Its file, if that is in the binary.
    pub(super) embedded: Option<&'static [u8]>,
}

macro_rules! embedded {
    ($name:literal, $about:literal) => {
        Named {
            name: $name,
            about: $about,
            embedded: Some(include_bytes!(concat!("../../datasets/", $name, ".h5"))),
        }
    };
}

const fn fetched(name: &'static str, about: &'static str) -> Named {
    Named { name, about, embedded: None }
}

/// Every data set that has a name.
pub static NAMED: [Named; 11] = [
    embedded!("mnist-10k", "the first MNIST digits"),
    embedded!("texture-covariances", "stands in for Kylberg"),
    embedded!("texture-features", "ResNet features of textures"),
    embedded!("fashion-features", "ResNet features of Fashion-MNIST"),
    embedded!("orl-faces", "ORL faces; stands in for YaleB"),
    embedded!("emg-covariances", "EMG of hand gestures"),
    embedded!("segment", "UCI Image Segmentation"),
    embedded!("letters", "UCI Letter Recognition"),
    fetched("mnist", "all of MNIST"),
    fetched("kylberg", "the paper's Kylberg textures"),
    fetched("yaleb", "the paper's Extended YaleB faces"),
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
