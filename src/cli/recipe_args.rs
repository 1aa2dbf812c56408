//! The flags that say how RMO is trained.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use crate::train::{Addition, NetworkKind, Recipe, Scheme, WeightForm, word};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Training RMO")]
#[group(conflicts_with = "family")]
pub struct RecipeArgs {
    /// Train by this scheme alone [default: an evolution strategy before and after `implicit`]
    #[arg(long, value_parser = any_of(Scheme::ALL))]
    scheme: Option<Scheme>,
    /// The form of the weights: d×d as in the paper, or thin factors [default: low-rank above 32 rows]
    #[arg(long, value_parser = any_of(WeightForm::ALL))]
    weights: Option<WeightForm>,
    /// The recurrent network; `none` is the control [default: gmlstm]
    #[arg(long, value_parser = any_of(NetworkKind::ALL))]
    network: Option<NetworkKind>,
    /// Leave out some of the additions to the paper
    #[arg(long, value_delimiter = ',', value_name = "ADDITION", value_parser = any_of(Addition::ALL))]
    without: Vec<Addition>,
    /// Steps in an inner loop; the paper's T is 50 [default: 5]
    #[arg(long, value_name = "T")]
    inner_steps: Option<usize>,
    /// Meta-steps in each stage, up to a million [default: what the task's allowance of work holds]
    #[arg(long, value_name = "N")]
    outer_steps: Option<usize>,
    /// Terms of the Neumann series after the first, up to 1,000; the paper's K is 5 [default: 10]
    #[arg(long, value_name = "K")]
    neumann: Option<usize>,
    /// Meta-steps between refreshes of the pool, the paper's tau [default: 10]
    #[arg(long, value_name = "TAU")]
    refresh: Option<usize>,
}

/// A parser of the words that a sweep file has for some values.
pub fn any_of<T: Copy + Serialize + Send + Sync + 'static, const N: usize>(
    values: [T; N],
) -> impl TypedValueParser<Value = T> {
    let value = move |text: String| {
        values.into_iter().find(|value| word(value) == text).unwrap_or(values[0])
    };
    PossibleValuesParser::new(values.map(|value| &*word(&value).leak())).map(value)
}

impl RecipeArgs {
    pub fn recipe(self) -> Recipe {
        let Self { scheme, weights, network, without, inner_steps, outer_steps, neumann, refresh } =
            self;
        let network = network.unwrap_or_default();
        Recipe { scheme, weights, network, without, inner_steps, outer_steps, neumann, refresh }
    }
}
