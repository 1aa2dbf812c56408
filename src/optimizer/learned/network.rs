//! The two gmLSTMs and their shared state (the paper's Eq. 10 to 14).

use super::lstm::Inputs;
use super::tape::Factor;
use super::{Addition, Model, Tape, Tensor, Var, WeightForm};
use crate::linalg::{Blocks, Real};
use crate::manifold::Psi;

/// The network's weights in the precision that it computes in.
pub struct Network<T: Real> {
    psi: Psi,
    scalars: Var,
    readout: Var<T>,
    form: WeightForm,
    /// See [`Tensor::Matrices`].
    matrices: Vec<Var<T>>,
}

/// The shared state S = [C, H].
#[derive(Clone)]
pub struct Memory<T: Real> {
    pub cell: Var<T>,
    pub hidden: Var<T>,
}

/// What the network says about one gradient.
pub struct Reading<T: Real> {
    /// ⟨Q, H₁⟩ for each block.
    pub step: Var,
    /// H₂.
    pub direction: Var<T>,
    pub memory: Memory<T>,
}

impl<T: Real> Network<T> {
    pub fn new(model: &Model) -> Self {
        let tensor = |index: usize| Var { value: model.tensors[index].cast(), id: Some(index) };
        let (first, architecture) = (Tensor::Matrices as usize, &model.architecture);
        let scalars = match architecture.has(Addition::GateScalars) {
            true => Var { value: model[Tensor::Gates].clone(), id: Some(Tensor::Gates as usize) },
            false => Var::constant(Blocks::zeros(model[Tensor::Gates].shape())),
        };
        Self {
            psi: architecture.psi(),
            scalars,
            readout: tensor(Tensor::Readout as usize),
            form: architecture.weights,
            matrices: (first..model.tensors.len()).map(tensor).collect(),
        }
    }

    /// `sum` + Ψ_W(X).
    fn psi<'a>(
        &self,
        tape: &Tape<'a>,
        sum: Option<Var<T>>,
        weight: &'a Var<T>,
        x: &Var<T>,
    ) -> Var<T> {
        match self.psi {
            Psi::Left => tape.product(sum, Factor::weight(weight), Factor::of(x)),
            Psi::Congruence => {
                let left = tape.product(None, Factor::weight(weight), Factor::of(x));
                tape.product(sum, Factor::of(&left), Factor::weight(weight).t())
            }
        }
    }

    pub fn read<'a>(
        &'a self,
        tape: &Tape<'a>,
        input: &Var<T>,
        Memory { cell, hidden }: &Memory<T>,
    ) -> Reading<T> {
        let of_pair = |first: usize| {
            let of_input = self.psi(tape, None, &self.matrices[first], input);
            self.psi(tape, Some(of_input), &self.matrices[first + 1], hidden)
        };
        // Ψ of a product of weights is one Ψ after the other.
        let narrowed = (self.form == WeightForm::LowRank).then(|| of_pair(8));
        let [[first_hidden, first_cell], [second_hidden, second_cell]] = [0, 1].map(|unit| {
            let mixed = std::array::from_fn(|gate| match &narrowed {
                Some(narrowed) => self.psi(tape, None, &self.matrices[4 * unit + gate], narrowed),
                None => of_pair(2 * (4 * unit + gate)),
            });
            tape.lstm(Inputs { mixed, state: [input, hidden, cell], scalars: &self.scalars, unit })
        });
        Reading {
            step: tape.dots(&first_hidden, &self.readout),
            memory: Memory {
                cell: tape.mul(first_cell, &second_cell),
                hidden: tape.mul(first_hidden, &second_hidden),
            },
            direction: second_hidden,
        }
    }
}

#[cfg(test)]
mod tests {

    use super::super::{Architecture, NetworkKind};
    use super::*;
    use crate::linalg::{Shape, rng};

    fn random_network(shape: Shape, weights: WeightForm) -> Network<f64> {
        let additions =
            Addition::ALL.iter().copied().filter(|a| *a != Addition::WarmStart).collect();
        let architecture = Architecture {
            shape,
            two_sided: true,
            network: NetworkKind::Gmlstm,
            weights,
            additions,
        };
        Network::new(&Model::new(architecture, &mut rng(1, "weights")))
    }

    #[test]
    fn a_large_product_state_stays_finite() {
        let shape = Shape::matrix(4, 4);
        let network = random_network(shape, WeightForm::Dense);
        let filled = |value| Var::constant(Blocks::filled(shape, value));
        let start = Memory { cell: filled(1e3), hidden: filled(0.0) };
        let end = (0..20)
            .fold(start, |memory, _| network.read(&Tape::off(), &filled(0.1), &memory).memory);
        assert!(end.cell.is_finite() && end.hidden.is_finite());
    }

    #[test]
    fn psi_keeps_symmetry() {
        for weights in [WeightForm::Dense, WeightForm::LowRank] {
            let (shape, rng) = (Shape::new(3, 7, 7), &mut rng(1, "test"));
            let network = random_network(shape, weights);
            let mut symmetric = || Var::constant(Blocks::gaussian(shape, rng).symmetrized());
            let (input, memory) = (symmetric(), Memory { cell: symmetric(), hidden: symmetric() });
            let Reading { direction, memory, .. } = network.read(&Tape::off(), &input, &memory);
            for output in [direction, memory.cell, memory.hidden] {
                assert!(output.norm() > 0.01);
                assert!((output.transposed() - &output).norm() < 1e-13);
            }
        }
    }
}
