//! The numbers that make a trained optimizer.

use super::{Addition, Architecture, NetworkKind, WeightForm, controls};
use crate::linalg::{Blocks, Rng, Shape};

/// The place of each trained tensor. The weight matrices follow these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tensor {
    /// The [`controls`].
    Controls,
    /// For each of the eight gates, the scalar weights of X and of H, and the bias.
    Gates,
    /// The paper's Q, which turns the first gmLSTM's output into a step size.
    Readout,
    /// The first weight matrix. Dense weights are, for each gate, W for X and then W for H. A
    /// low-rank W is UV: first come the U of each gate, then the V for X and the V for H.
    Matrices,
}

/// The gates of both gmLSTMs.
const GATES: usize = 8;
/// The last gate, which gives the second gmLSTM's candidate.
const SECOND_CANDIDATE: usize = GATES - 1;
/// The place of the bias among a gate's scalars, after the weights of X and of H.
const BIAS: usize = 2;
/// With these the first gmLSTM starts near a constant, so the product state follows the second.
const WARM_BIASES: [f64; GATES] = [1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0];

/// What a trained tensor is for.
#[derive(Clone, Copy)]
enum Role {
    Controls,
    GateScalars,
    Readout,
    /// A weight matrix of this gate, or its own factor of one.
    Gate(usize),
    /// The factor of the low-rank weights that all gates share.
    SharedFactor,
}

/// The trained tensors, in the order of [`Tensor`].
fn layout(architecture: &Architecture) -> Vec<(Role, Shape)> {
    let (Shape { rows, cols, .. }, rank) = (architecture.state_shape(), Architecture::RANK);
    let mut layout = vec![(Role::Controls, Shape::matrix(1, controls::COUNT))];
    if architecture.network == NetworkKind::None {
        return layout;
    }
    layout.push((Role::GateScalars, Shape::matrix(GATES, BIAS + 1)));
    layout.push((Role::Readout, Shape::matrix(rows, cols)));
    let gates = (0..GATES).map(Role::Gate);
    if architecture.weights == WeightForm::Dense {
        layout.extend(gates.flat_map(|gate| [(gate, Shape::matrix(rows, rows)); 2]));
    } else {
        layout.extend(gates.map(|gate| (gate, Shape::matrix(rows, rank))));
        layout.extend([(Role::SharedFactor, Shape::matrix(rank, rows)); 2]);
    }
    layout
}

/// A learned optimizer, trained or not.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    /// Its structure.
    pub architecture: Architecture,
    /// What training changes, in the order of [`Tensor`].
    pub tensors: Vec<Blocks>,
    /// The gradient's dominant directions, as rows.
    pub map_basis: Blocks,
    /// For each, the logarithm of the first eigenvalue left out over its own.
    pub map_spectrum: Blocks,
    /// The step size of the tuned RSGD.
    pub base_rate: f64,
    /// The RMS of a typical first gradient in training.
    pub typical_rms: f64,
    /// The steps in a run that it was trained for.
    pub horizon: f64,
}

impl Model {
    /// The shapes of the trained tensors.
    pub fn shapes(architecture: &Architecture) -> Vec<Shape> {
        layout(architecture).into_iter().map(|(_, shape)| shape).collect()
    }

    /// Whether a run holds this tensor in the network's precision, and not in `f64`.
    pub fn is_in_network_precision(index: usize) -> bool {
        index >= Tensor::Readout as usize
    }

    /// An optimizer that is close to RSGD with a constant step, or a random one without the warm start.
    pub fn new(architecture: Architecture, rng: &mut Rng) -> Self {
        let mut model = Self {
            tensors: vec![Blocks::zeros(Shape::matrix(1, controls::COUNT))],
            map_basis: Blocks::zeros(Shape::matrix(1, architecture.shape.rows)),
            map_spectrum: Blocks::zeros(Shape::matrix(1, 1)),
            base_rate: 1.0,
            typical_rms: 1.0,
            horizon: 1.0,
            architecture,
        };
        let longest = 3.0 * (model.architecture.shape.cols as f64 / 5.0).sqrt().max(1.0);
        let start = &mut model[Tensor::Controls];
        start[controls::MOMENTUM] = -3.0;
        start[controls::RIDGE] = 3.0;
        start[controls::MOMENT_RATE] = -2.0;
        start[controls::WINDOW] = -6.0;
        start[controls::WINDOW_SLOPE] = 1.0;
        start[controls::CAP] = longest.ln();
        model.with_network(model.architecture.network, rng)
    }

    /// This model with a new, untrained network.
    pub fn with_network(&self, network: NetworkKind, rng: &mut Rng) -> Self {
        let architecture = Architecture { network, ..self.architecture.clone() };
        let is_warm = architecture.has(Addition::WarmStart);
        let unit = (architecture.state_shape().rows as f64).sqrt().recip();
        let initial = |(role, shape): (Role, Shape)| {
            let spread = match role {
                Role::Controls => return self[Tensor::Controls].clone(),
                Role::GateScalars => 0.0,
                Role::Readout => f64::from(!is_warm),
                // H₂ starts near 0, so that the direction starts as the gradient.
                Role::Gate(SECOND_CANDIDATE) if is_warm => 0.01 * unit,
                Role::Gate(_) if is_warm => 0.1 * unit,
                Role::Gate(_) | Role::SharedFactor => unit,
            };
            Blocks::gaussian(shape, rng) * spread
        };
        let mut tensors: Vec<Blocks> = layout(&architecture).into_iter().map(initial).collect();
        if let Some(gates) = tensors.get_mut(Tensor::Gates as usize).filter(|_| is_warm) {
            for (scalars, bias) in gates.rows_mut().zip(WARM_BIASES) {
                scalars[BIAS] = bias;
            }
        }
        Self {
            architecture,
            tensors,
            map_basis: self.map_basis.clone(),
            map_spectrum: self.map_spectrum.clone(),
            ..*self
        }
    }

    /// For each entry of a tensor, a change that matters but does not wreck a run; 0 if it is unused.
    pub fn sensitivity(&self, index: usize) -> Blocks {
        let (shape, architecture) = (self.tensors[index].shape(), &self.architecture);
        if index == Tensor::Controls as usize {
            return Blocks::from_fn(shape, |_, _, control| {
                let (addition, change) = controls::role(control);
                if architecture.has(addition) { change } else { 0.0 }
            });
        }
        let change = match index {
            _ if index == Tensor::Gates as usize => {
                0.2 * f64::from(architecture.has(Addition::GateScalars))
            }
            _ if index == Tensor::Readout as usize => 0.1,
            // Entries that change together add up along a row and along a column.
            _ => 0.2 / (shape.area() as f64).sqrt(),
        };
        Blocks::filled(shape, change)
    }
}

impl std::ops::Index<Tensor> for Model {
    type Output = Blocks;

    fn index(&self, tensor: Tensor) -> &Blocks {
        &self.tensors[tensor as usize]
    }
}

impl std::ops::IndexMut<Tensor> for Model {
    fn index_mut(&mut self, tensor: Tensor) -> &mut Blocks {
        &mut self.tensors[tensor as usize]
    }
}
