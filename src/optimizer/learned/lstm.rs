//! The entrywise part of an LSTM as one operation, so that it makes one pass over memory.

use super::{Cotangents, Tape, Var};
use crate::linalg::{Blocks, Real, vectorized};

/// What one LSTM reads.
pub struct Inputs<'b, T: Real> {
    /// Ψ(X) + Ψ(H) for the forget, input and output gates and the candidate.
    pub mixed: [Var<T>; 4],
    /// X, H and C.
    pub state: [&'b Var<T>; 3],
    /// For each gate of both LSTMs, the scalar weights of X and of H, and the bias.
    pub scalars: &'b Var,
    /// Which of the two LSTMs this is.
    pub unit: usize,
}

#[inline(always)]
fn sigmoid<T: Real>(x: T) -> T {
    T::ONE / (T::ONE + (-x).fast_exp())
}

#[inline(always)]
fn tanh<T: Real>(x: T) -> T {
    T::of(2.0).fma(sigmoid(x + x), -T::ONE)
}

/// C as an LSTM reads it. The shared C is a product of two sums that both hold the old one, so once
/// it is large it squares at each step. Its tanh has saturated long before this limit.
#[inline(always)]
fn bounded<T: Real>(c: T) -> T {
    let limit = T::of(100.0);
    let below = if c > limit { limit } else { c };
    if below < -limit { -limit } else { below }
}

/// The four gates, the new C and its tanh, for one entry.
#[inline(always)]
fn entry<T: Real>(scalars: &[[T; 3]; 4], mixed: [T; 4], [x, h, c]: [T; 3]) -> ([T; 4], T, T) {
    let sum = |gate: usize| {
        scalars[gate][0].fma(x, scalars[gate][1].fma(h, mixed[gate] + scalars[gate][2]))
    };
    let [forget, input, output, candidate] =
        [sigmoid(sum(0)), sigmoid(sum(1)), sigmoid(sum(2)), tanh(sum(3))];
    let cell = forget.fma(bounded(c), input * candidate);
    ([forget, input, output, candidate], cell, tanh(cell))
}

impl Tape<'_> {
    /// The new H and C of the paper's Eq. 10.
    pub(super) fn lstm<T: Real>(
        &self,
        Inputs { mixed, state, scalars, unit }: Inputs<T>,
    ) -> [Var<T>; 2] {
        let own: [[T; 3]; 4] = std::array::from_fn(|gate| {
            std::array::from_fn(|k| T::of(scalars.row(4 * unit + gate)[k]))
        });
        let kept =
            self.keep(|| (mixed.clone(), state.map(Var::clone), scalars.id, scalars.shape()));
        let (shape, size) = (state[0].shape(), state[0].len());
        // The results take the places of the first two gates.
        let [mut hidden, mut cell, third, fourth] = mixed.map(|gate| gate.value);
        advance(own, &mut hidden, &mut cell, [&third, &fourth], state.map(|part| &part[..size]));
        let results = [self.variable(hidden), self.variable(cell)];
        let ids = [results[0].id, results[1].id];

        self.record(kept.map(|(mixed, state, scalars, scalars_shape)| {
            move |all: &mut Cotangents| {
                let [of_hidden, of_cell] = ids.map(|id| all.take::<T>(id, shape).unwrap_or_else(|| Blocks::zeros(shape)));
                let mut of_mixed: [Blocks<T>; 4] = std::array::from_fn(|_| Blocks::scratch(shape));
                let mut of_old_cell = Blocks::scratch(shape);
                vectorized! {
                    for k in 0..size {
                        let gates = [mixed[0][k], mixed[1][k], mixed[2][k], mixed[3][k]];
                        let ([forget, input, output, candidate], _, squashed) =
                            entry(&own, gates, [state[0][k], state[1][k], state[2][k]]);
                        let back = of_cell[k] + of_hidden[k] * output * (T::ONE - squashed * squashed);
                        let old = bounded(state[2][k]);
                        of_mixed[0][k] = back * old * forget * (T::ONE - forget);
                        of_mixed[1][k] = back * candidate * input * (T::ONE - input);
                        of_mixed[2][k] = of_hidden[k] * squashed * output * (T::ONE - output);
                        of_mixed[3][k] = back * input * (T::ONE - candidate * candidate);
                        of_old_cell[k] = if old == state[2][k] { back * forget } else { T::ZERO };
                    }
                }
                all.add(state[2].id, || of_old_cell);
                let (mut of_scalars, ones) = (Blocks::<f64>::zeros(scalars_shape), Blocks::filled(shape, 1.0));
                for (gate, back) in of_mixed.into_iter().enumerate() {
                    let sums = [&state[0], &state[1], &ones].map(|input: &Blocks<T>| back.dot(input));
                    of_scalars[3 * (4 * unit + gate)..][..3].copy_from_slice(&sums);
                    (0..2).for_each(|k| all.add(state[k].id, || back.clone() * own[gate][k].into()));
                    all.add(mixed[gate].id, || back);
                }
                all.add(scalars, || of_scalars);
            }
        }));
        results
    }
}

/// Replaces the first two gates' inputs by H and C.
fn advance<T: Real>(
    scalars: [[T; 3]; 4],
    first: &mut [T],
    second: &mut [T],
    rest: [&[T]; 2],
    [x, h, c]: [&[T]; 3],
) {
    vectorized! {
        let gates = first.iter_mut().zip(second).zip(rest[0]).zip(rest[1]);
        for ((((first, second), &third), &fourth), ((&x, &h), &c)) in gates.zip(x.iter().zip(h).zip(c)) {
            let ([_, _, output, _], cell, squashed) = entry(&scalars, [*first, *second, third, fourth], [x, h, c]);
            (*first, *second) = (output * squashed, cell);
        }
    }
}
