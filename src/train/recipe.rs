//! What to train and by which scheme.

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::context::Context;
use super::{Addition, NetworkKind, WeightForm, select};
use crate::manifold::{Differentiable, Psi};
use crate::optimizer::learned::Architecture;
use crate::{Error, Result};

/// A way to find the meta-gradient.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    /// Implicit differentiation of the last step, by a Neumann series.
    Implicit,
    /// The paper's Eq. 26 and Algorithm 1, unchanged.
    ImplicitAsPrinted,
    /// Truncated backpropagation through time.
    Tbptt,
    /// Copy the tuned RSGD, then backpropagate through ever longer unrolls.
    Imitation,
    /// Persistent evolution strategies.
    Pes,
}

/// A part of training.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// The untrained optimizer.
    Start,
    /// Each addition is switched on in turn, and kept if it helps.
    Select,
    /// An evolution strategy on the scalars over the first steps of a long run.
    Sprint,
    /// The same over whole runs, still without a network.
    Search,
    /// [`Scheme::Implicit`].
    Implicit,
    /// The evolution strategy again, with the network and its gates' scalars.
    Polish,
    /// [`Scheme::ImplicitAsPrinted`].
    ImplicitAsPrinted,
    /// [`Scheme::Tbptt`].
    Tbptt,
    /// The first part of [`Scheme::Imitation`].
    Imitation,
    /// Its second part.
    Curriculum,
    /// [`Scheme::Pes`].
    Pes,
}

impl Stage {
    /// Whether a setback sends the stage back to the best model, with half its rate. A gradient from
    /// a few steps does not see the step size at which whole runs blow up, nor a way back from there.
    pub(super) fn retreats(self) -> bool {
        matches!(self, Self::Implicit | Self::Tbptt | Self::Curriculum | Self::Pes)
    }

    pub(super) fn needs_network(self) -> bool {
        !matches!(self, Self::Start | Self::Select | Self::Sprint | Self::Search)
    }
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

/// How to train a learned optimizer.
#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Training")]
#[non_exhaustive]
pub struct Recipe {
    /// Train by this scheme alone [default: an evolution strategy before and after `implicit`]
    #[arg(long)]
    pub scheme: Option<Scheme>,
    /// The form of the weights [default: low-rank above 32 rows]
    #[arg(long)]
    pub weights: Option<WeightForm>,
    /// The recurrent network
    #[arg(long, default_value = "gmlstm")]
    pub network: NetworkKind,
    /// Leave out some of the additions to the paper
    #[arg(long, value_delimiter = ',', value_name = "ADDITION")]
    pub without: Vec<Addition>,
    /// Steps in an inner loop; the paper's T is 50 [default: 5]
    #[arg(long, value_name = "T")]
    pub inner_steps: Option<usize>,
    /// Meta-steps in each stage [default: what the task's allowance of work holds]
    #[arg(long, value_name = "N")]
    pub outer_steps: Option<usize>,
    /// Terms of the Neumann series after the first; the paper's K is 5 [default: 10]
    #[arg(long, value_name = "K")]
    pub neumann: Option<usize>,
    /// Meta-steps between refreshes of the pool, the paper's tau [default: 10]
    #[arg(long, value_name = "TAU")]
    pub refresh: Option<usize>,
}

impl Recipe {
    /// Refuses a recipe that cannot be trained on a manifold.
    pub fn check(&self, manifold: &dyn Differentiable) -> Result<()> {
        self.architecture(manifold).map(drop)
    }

    /// The optimizer that this recipe makes on a manifold.
    pub(super) fn architecture(&self, manifold: &dyn Differentiable) -> Result<Architecture> {
        const MOST_ROWS_DENSE_BY_DEFAULT: usize = 32;
        /// Sixteen matrices of this side, with Adam's moments and the gradients, take about 6 GB.
        const MOST_ROWS_DENSE: usize = 2048;
        if self.inner_steps == Some(0) || self.refresh == Some(0) {
            return Err(Error::input("--inner-steps and --refresh must be at least 1"));
        }
        let as_printed = self.network == NetworkKind::AsPrinted;
        let kept = Addition::value_variants()
            .iter()
            .filter(|addition| !as_printed && !self.without.contains(addition));
        let mut architecture = Architecture {
            shape: manifold.shape(),
            two_sided: manifold.psi() == Psi::Congruence,
            network: self.network,
            weights: WeightForm::Dense,
            additions: kept.copied().collect(),
        };
        let rows = architecture.state_shape().rows;
        let is_small = as_printed || rows <= MOST_ROWS_DENSE_BY_DEFAULT;
        architecture.weights =
            self.weights.unwrap_or(if is_small { WeightForm::Dense } else { WeightForm::LowRank });
        if architecture.weights == WeightForm::Dense && rows > MOST_ROWS_DENSE {
            return Err(Error::input(format!(
                "dense weights of {rows}×{rows} are above the limit of {MOST_ROWS_DENSE}; use --weights low-rank"
            )));
        }
        Ok(architecture)
    }

    /// The stages, each with its number of meta-steps.
    pub(super) fn stages(&self, context: &Context) -> Vec<(Stage, usize)> {
        // Each stage has a share of the allowance.
        let shares: &[(Stage, f64)] = match (self.scheme, self.network) {
            (None, NetworkKind::None) => {
                &[(Stage::Select, 0.0), (Stage::Sprint, 0.35), (Stage::Search, 0.85)]
            }
            (None, _) => &[
                (Stage::Select, 0.0),
                (Stage::Sprint, 0.35),
                (Stage::Search, 0.64),
                (Stage::Implicit, 0.1),
                (Stage::Polish, 0.11),
            ],
            (Some(Scheme::Implicit), _) => &[(Stage::Implicit, 1.0)],
            (Some(Scheme::ImplicitAsPrinted), _) => &[(Stage::ImplicitAsPrinted, 1.0)],
            (Some(Scheme::Tbptt), _) => &[(Stage::Tbptt, 1.0)],
            (Some(Scheme::Imitation), _) => &[(Stage::Imitation, 0.2), (Stage::Curriculum, 0.8)],
            (Some(Scheme::Pes), _) => &[(Stage::Pes, 1.0)],
        };
        let steps = |stage, share: f64| match (stage, self.outer_steps) {
            (Stage::Select, asked) => select::STEPS.min(asked.unwrap_or(usize::MAX)),
            (Stage::Sprint, _) if context.early_step().is_none() => 0,
            (_, Some(asked)) => asked,
            _ => ((share * context.allowance / context.cost(stage)) as usize).max(2),
        };
        shares
            .iter()
            .map(|&(stage, share)| (stage, steps(stage, share)))
            .filter(|(_, steps)| *steps > 0)
            .collect()
    }
}
