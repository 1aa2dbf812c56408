//! What an array's name says about it: `Xtrain`, `test/labels`, `fea`, `t10k-images-idx3-ubyte`.

/// A split of a data set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Train,
    Test,
    /// Never used unless a flag names it.
    Validation,
}

/// What an array is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Samples,
    Labels,
    Cameras,
    /// About the data, as `target_names` and `trainIdx` are.
    Description,
}

const SIDES: [(&str, Side); 11] = [
    ("training", Side::Train),
    ("train", Side::Train),
    ("tr", Side::Train),
    ("testing", Side::Test),
    ("test", Side::Test),
    ("te", Side::Test),
    ("ts", Side::Test),
    ("t10k", Side::Test),
    ("validation", Side::Validation),
    ("valid", Side::Validation),
    ("val", Side::Validation),
];

fn role(word: &str) -> Option<Role> {
    Some(match word {
        "x" | "data" | "fea" | "feat" | "feats" | "feature" | "features" | "samples" | "image"
        | "images" | "inputs" | "cov" | "covs" | "covmats" | "covariances" | "embeddings" => {
            Role::Samples
        }
        "y" | "gnd" | "label" | "labels" | "target" | "targets" | "class" | "classes" => {
            Role::Labels
        }
        "camera" | "cameras" | "cam" | "cams" | "camid" | "camids" => Role::Cameras,
        "name" | "names" | "idx" | "index" | "indices" | "mean" | "std" => Role::Description,
        _ => return None,
    })
}

/// The meaning of a name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Meaning {
    /// The split that it names, or else [`Side::Train`].
    pub side: Side,
    /// The role that its last part names.
    pub role: Option<Role>,
    /// Its words less those for a split, which are alike for an array and its test counterpart.
    pub words: Vec<String>,
}

impl Meaning {
    pub fn of(name: &str) -> Self {
        let mut meaning = Self { side: Side::Train, role: None, words: Vec::new() };
        for part in name.split('/') {
            meaning.role = None;
            for word in words(part) {
                let (side, rest) = split_off_side(&word);
                meaning.side = side.unwrap_or(meaning.side);
                meaning.words.extend((!rest.is_empty()).then(|| rest.into()));
                // The last word wins, as in `image_labels`, except that `label_data` is labels.
                meaning.role = match (meaning.role, role(rest)) {
                    (Some(earlier), Some(Role::Samples)) => Some(earlier),
                    (earlier, later) => later.or(earlier),
                };
            }
        }
        meaning
    }
}

/// The lower-case words of `trainData` or `X_test`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        after_lower = letter.is_lowercase();
    }
    spaced.split(|c: char| !c.is_alphanumeric()).map(String::from).collect()
}

/// Parts `xtrain` or `testlabel` into a split and the rest. `latest` has no split in it.
fn split_off_side(word: &str) -> (Option<Side>, &str) {
    let split = SIDES.iter().find_map(|&(affix, side)| {
        let rest = word.strip_prefix(affix).or_else(|| word.strip_suffix(affix))?;
        (rest.is_empty() || rest == "set" || role(rest).is_some()).then_some((Some(side), rest))
    });
    split.unwrap_or((None, word))
}
