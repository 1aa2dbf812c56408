//! The choices that make a variant of the learned optimizer.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::linalg::Shape;
use crate::manifold::Psi;

/// The recurrent network.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NetworkKind {
    /// Two gmLSTMs, which keep the gradient's matrix structure.
    #[default]
    Gmlstm,
    /// Two plain LSTMs on the flattened gradient.
    Lstm,
    /// The gmLSTMs exactly as the paper prints them, without any addition.
    AsPrinted,
    /// No network: momentum with the same additions, as a control.
    None,
}

impl NetworkKind {
    /// Every network.
    pub const ALL: [Self; 4] = [Self::Gmlstm, Self::Lstm, Self::AsPrinted, Self::None];
}

/// The form of the sixteen weight matrices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WeightForm {
    /// Each is d×d, as in the paper.
    Dense,
    /// Each is a thin factor of its gate times a thin factor of its input.
    LowRank,
}

impl WeightForm {
    /// Both forms.
    pub const ALL: [Self; 2] = [Self::Dense, Self::LowRank];
}

/// Something that this implementation adds to the paper's optimizer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Addition {
    /// The step size is an exponential, so it cannot be negative.
    PositiveStep,
    /// The step size is also a learned function of the progress through the budget.
    Schedule,
    /// Each gate has a scalar bias, and scalar weights on its two inputs.
    GateScalars,
    /// The network sees the gradient divided by its RMS.
    UnitInput,
    /// The direction's length is a learned power of the gradient's.
    Normalization,
    /// A step's Riemannian length is capped.
    StepCap,
    /// Training starts at the tuned RSGD, not at random weights.
    WarmStart,
    /// The gradient's dominant directions, fitted in a warm-up, are rescaled.
    FittedMap,
    /// The gradient is whitened on the right by a running p×p moment.
    RightScaling,
    /// Directions are averaged.
    Momentum,
    /// The scored point is an average of the iterates.
    Averaging,
}

impl Addition {
    /// Every addition.
    pub const ALL: [Self; 11] = [
        Self::PositiveStep,
        Self::Schedule,
        Self::GateScalars,
        Self::UnitInput,
        Self::Normalization,
        Self::StepCap,
        Self::WarmStart,
        Self::FittedMap,
        Self::RightScaling,
        Self::Momentum,
        Self::Averaging,
    ];
}

/// Everything about a learned optimizer that is not a trained number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Architecture {
    /// The shape of the points that it optimizes.
    pub shape: Shape,
    /// Whether the manifold's Ψ acts on both sides.
    pub two_sided: bool,
    /// The recurrent network.
    pub network: NetworkKind,
    /// The form of its weights.
    pub weights: WeightForm,
    /// The additions in use.
    pub additions: BTreeSet<Addition>,
}

impl Architecture {
    /// The rank of a low-rank weight.
    pub const RANK: usize = 4;

    /// Whether an addition is in use.
    pub fn has(&self, addition: Addition) -> bool {
        self.additions.contains(&addition)
    }

    /// The shape of the network's input and state.
    pub fn state_shape(&self) -> Shape {
        match self.network {
            NetworkKind::Lstm => Shape::new(self.shape.count, self.shape.area(), 1),
            _ => self.shape,
        }
    }

    /// How the weights act on that shape.
    pub fn psi(&self) -> Psi {
        if self.two_sided && self.network != NetworkKind::Lstm {
            Psi::Congruence
        } else {
            Psi::Left
        }
    }
}
