//! How a plan or a suite names its data, its single cases and its reference.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

use crate::data::Source;
use crate::optimizer::Budget;
use crate::task::{OptionValue, Options};

/// A data set in a plan: a name or a path, or a table that also says how to read it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Data(pub Source);

impl From<&str> for Data {
    fn from(name: &str) -> Self {
        Self(Source::named(name))
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameOrTable(Source::named)).map(Self)
    }
}

/// What gaps are measured from. In a flag or a file it is `auto`, `none` or a number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "OptionValue", into = "OptionValue")]
pub enum ReferenceChoice {
    /// The task's closed form, or else a search.
    #[default]
    Auto,
    /// Nothing: there are losses, and no gaps.
    None,
    /// This loss.
    Given(f64),
}

impl FromStr for ReferenceChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.parse::<f64>()) {
            ("auto", _) => Ok(Self::Auto),
            ("none", _) => Ok(Self::None),
            (_, Ok(loss)) if loss.is_finite() => Ok(Self::Given(loss)),
            _ => Err(format!("the reference is `auto`, `none` or a finite loss, not `{text}`")),
        }
    }
}

impl TryFrom<OptionValue> for ReferenceChoice {
    type Error = String;

    fn try_from(value: OptionValue) -> Result<Self, String> {
        value.to_string().parse()
    }
}

impl From<ReferenceChoice> for OptionValue {
    fn from(choice: ReferenceChoice) -> Self {
        match choice {
            ReferenceChoice::Auto => "auto".into(),
            ReferenceChoice::None => "none".into(),
            ReferenceChoice::Given(loss) => loss.into(),
        }
    }
}

/// One case with its own task, data, options and budget. What it leaves out is the task's default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct CaseSpec {
    /// The task's name. Only a case to tune on may leave it out, and is then like the case that it
    /// prepares for in all that it does not say.
    pub task: Option<String>,
    /// The data.
    pub data: Option<Data>,
    /// The task's options.
    pub options: Options,
    /// A budget in epochs.
    pub epochs: Option<f64>,
    /// A budget in steps.
    pub steps: Option<u64>,
    /// A budget in seconds.
    pub seconds: Option<f64>,
    /// Samples in a batch.
    pub batch_size: Option<usize>,
}

impl CaseSpec {
    /// A case that names only its data.
    pub fn on(data: &str) -> Self {
        Self { data: Some(data.into()), ..Self::default() }
    }

    pub(super) fn budgets(&self) -> Vec<Budget> {
        budgets(self.epochs.as_slice(), self.steps.as_slice(), self.seconds.as_slice())
    }
}

pub(super) fn budgets(epochs: &[f64], steps: &[u64], seconds: &[f64]) -> Vec<Budget> {
    let epochs = epochs.iter().copied().map(Budget::Epochs);
    let steps = steps.iter().copied().map(Budget::Steps);
    epochs.chain(steps).chain(seconds.iter().copied().map(Budget::Seconds)).collect()
}

/// Reads a list of cases, of which one that names only its data may be just that name.
pub(super) fn names_or_cases<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<CaseSpec>, D::Error> {
    struct Item(CaseSpec);

    impl<'de> Deserialize<'de> for Item {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_any(NameOrTable(CaseSpec::on)).map(Self)
        }
    }
    Ok(Vec::<Item>::deserialize(deserializer)?.into_iter().map(|item| item.0).collect())
}

/// Reads a table, or makes one from a name. An untagged enum would hide which key is misspelt, and
/// on which line.
struct NameOrTable<T>(fn(&str) -> T);

impl<'de, T: Deserialize<'de>> Visitor<'de> for NameOrTable<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a data set's name, a path or a table")
    }

    fn visit_str<E>(self, name: &str) -> Result<T, E> {
        Ok(self.0(name))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<T, A::Error> {
        T::deserialize(de::value::MapAccessDeserializer::new(table))
    }
}
