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
        let Shape { rows, cols, .. } = architecture.state_shape();
        let mut shapes = vec![Shape::matrix(1, controls::COUNT)];
        if architecture.network == NetworkKind::None {
            return shapes;
        }
        shapes.extend([Shape::matrix(8, 3), Shape::matrix(rows, cols)]);
        if architecture.weights == WeightForm::Dense {
            shapes.extend([Shape::matrix(rows, rows); 16]);
        } else {
            shapes.extend([Shape::matrix(rows, Architecture::RANK); 8]);
            shapes.extend([Shape::matrix(Architecture::RANK, rows); 2]);
        }
        shapes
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
        let (warm, rows) =
            (architecture.has(Addition::WarmStart), architecture.state_shape().rows as f64);
        let per_gate = if architecture.weights == WeightForm::Dense { 2 } else { 1 };
        let mut tensors = vec![self[Tensor::Controls].clone()];
        for (index, shape) in Self::shapes(&architecture).into_iter().enumerate().skip(1) {
            let spread = match index.checked_sub(Tensor::Matrices as usize).map(|k| k / per_gate) {
                None if warm || index == Tensor::Gates as usize => 0.0,
                None => 1.0,
                // The second gmLSTM's candidate is the last gate, and H₂ starts near 0.
                Some(7) if warm => 0.01 / rows.sqrt(),
                Some(..7) if warm => 0.1 / rows.sqrt(),
                Some(_) => 1.0 / rows.sqrt(),
            };
            tensors.push(Blocks::gaussian(shape, rng) * spread);
        }
        if let Some(gates) = tensors.get_mut(Tensor::Gates as usize).filter(|_| warm) {
            // The first gmLSTM starts near a constant, so the product state follows the second.
            for (gate, bias) in [1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0].into_iter().enumerate() {
                gates[3 * gate + 2] = bias;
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
