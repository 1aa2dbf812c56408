//! What to train and by which scheme.

use serde::{Deserialize, Serialize};

use crate::manifold::{Differentiable, Psi};
use crate::optimizer::learned::{Addition, Architecture, NetworkKind, WeightForm};
use crate::{Error, Result};

/// A way to find the meta-gradient.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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

impl Scheme {
    /// Every scheme.
    pub const ALL: [Self; 5] =
        [Self::Implicit, Self::ImplicitAsPrinted, Self::Tbptt, Self::Imitation, Self::Pes];
}

/// What flags and sweep files call a scheme, a stage, a network or an addition.
pub fn word(value: &impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}

/// A part of training.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// The untrained optimizer.
    #[default]
    Start,
    /// Each addition is switched on in turn, and kept if it helps.
    Select,
    /// A search for early progress, which the logs of release 0.1 have.
    Sprint,
    /// An evolution strategy on the scalars over whole runs, still without a network.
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
    /// Every stage, in the order of their numbers in a checkpoint.
    pub(super) const ALL: [Self; 11] = [
        Self::Start,
        Self::Select,
        Self::Sprint,
        Self::Search,
        Self::Implicit,
        Self::Polish,
        Self::ImplicitAsPrinted,
        Self::Tbptt,
        Self::Imitation,
        Self::Curriculum,
        Self::Pes,
    ];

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
        f.write_str(&word(self))
    }
}

/// How to train a learned optimizer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Recipe {
    /// The one scheme to train by. Without it, an evolution strategy comes before and after `implicit`.
    pub scheme: Option<Scheme>,
    /// The form of the weights; by default low-rank above 32 rows.
    pub weights: Option<WeightForm>,
    /// The recurrent network.
    pub network: NetworkKind,
    /// The additions to leave out.
    pub without: Vec<Addition>,
    /// The steps T of an inner loop.
    pub inner_steps: Option<usize>,
    /// The meta-steps of each stage; by default what the task's allowance of work holds.
    pub outer_steps: Option<usize>,
    /// The terms K of the Neumann series after the first.
    pub neumann: Option<usize>,
    /// The meta-steps τ between refreshes of the pool.
    pub refresh: Option<usize>,
}

impl Recipe {
    /// Refuses a recipe that cannot be trained on a manifold.
    pub fn check(&self, manifold: &dyn Differentiable) -> Result<()> {
        self.architecture(manifold).map(drop)
    }

    /// The optimizer that this recipe makes on a manifold.
    pub(super) fn architecture(&self, manifold: &dyn Differentiable) -> Result<Architecture> {
        const MAX_ROWS_DENSE_BY_DEFAULT: usize = 32;
        /// Sixteen matrices of this side, with Adam's moments and the gradients, take about 6 GB.
        const MAX_ROWS_DENSE: usize = 2048;
        const MAX_OUTER_STEPS: usize = 1_000_000;
        const MAX_TERMS: usize = 1000;
        if self.inner_steps == Some(0) || self.refresh == Some(0) {
            return Err(Error::input("--inner-steps and --refresh must be at least 1"));
        }
        if self.outer_steps.is_some_and(|steps| steps > MAX_OUTER_STEPS)
            || self.neumann.is_some_and(|terms| terms > MAX_TERMS)
        {
            return Err(Error::input(format!(
                "--outer-steps is at most {MAX_OUTER_STEPS}, and --neumann {MAX_TERMS}"
            )));
        }
        let as_printed = self.network == NetworkKind::AsPrinted;
        let kept =
            Addition::ALL.iter().filter(|addition| !as_printed && !self.without.contains(addition));
        let mut architecture = Architecture {
            shape: manifold.shape(),
            two_sided: manifold.psi() == Psi::Congruence,
            network: self.network,
            weights: WeightForm::Dense,
            additions: kept.copied().collect(),
        };
        let rows = architecture.state_shape().rows;
        let is_small = as_printed || rows <= MAX_ROWS_DENSE_BY_DEFAULT;
        architecture.weights =
            self.weights.unwrap_or(if is_small { WeightForm::Dense } else { WeightForm::LowRank });
        if architecture.weights == WeightForm::Dense && rows > MAX_ROWS_DENSE {
            return Err(Error::input(format!(
                "dense weights of {rows}×{rows} are above the limit of {MAX_ROWS_DENSE}; use --weights low-rank"
            )));
        }
        Ok(architecture)
    }
}
