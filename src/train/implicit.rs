//! Implicit differentiation. Only the last step z* = F(z′, φ) is kept, so memory does not depend on
//! the length of the inner loop. J is ∂F/∂z′.

use super::context::{Context, training_seed};
use super::descent::{Estimate, from_pool, own_states};
use super::rollout::Rollout;
use super::round::{MetaStep, Round, Unfinished};
use crate::optimizer::learned::{Cotangents, Id, Rule, Tape};
use crate::optimizer::rsgd;

/// ∇L(z*)·(I + J + … + J^K)·∂F/∂φ, where z is the point and all recurrent state. At a fixed point
/// this tends to the implicit function theorem's ∇L·(I − J)⁻¹·∂F/∂φ.
pub fn round(context: &Context, round: &Round, unfinished: &mut Unfinished) -> Vec<MetaStep> {
    let pool = own_states(context, round, &unfinished.current, context.inner_steps());
    from_pool(context, round, unfinished, &pool, |model, rule, rollout| {
        let tape = Tape::on();
        let before = rollout.advance(&Tape::off(), rule, context.inner_steps() - 1).on(&tape);
        let inputs = before.state.ids();
        let after = before.advance(&tape, rule, 1);
        // The objective is at the iterate. An average holds the noise of many steps and the tape that
        // of only one, so longer steps would always seem to help it.
        let (iterate, mut cotangents) = (&after.state.point, Cotangents::default());
        let (loss, gradient) = after.log_gap_gradient(iterate);
        cotangents.add(iterate.id, || gradient);
        neumann_series(&tape, &inputs, &after.state.ids(), &mut cotangents, context.neumann());
        Estimate::collect::<f32>(loss, model, &mut cotangents)
    })
}

/// Each backward pass adds a term to φ's cotangent, and leaves the next term's vector on z′.
fn neumann_series(
    tape: &Tape,
    inputs: &[Id],
    outputs: &[Id],
    cotangents: &mut Cotangents,
    terms: usize,
) {
    for _ in 0..=terms {
        tape.backward(cotangents);
        inputs.iter().zip(outputs).for_each(|(&input, &output)| cotangents.rename(input, output));
    }
}

/// The paper's Eq. 26: −∇L(z′)·Σ(I − J)ᵏ·∂F/∂φ, where z is the point alone, from a pool of points
/// that RSGD has converged to (Algorithm 1).
pub fn round_as_printed(
    context: &Context,
    round: &Round,
    unfinished: &mut Unfinished,
) -> Vec<MetaStep> {
    const POOL: usize = 2;
    let (method, rule) = (rsgd(), Rule::new(&unfinished.current));
    let rng = &mut context.rng("pool", round.first + round.steps.start);
    let converged = |_| {
        let seed = training_seed(rng);
        let state = rule.start(&context.run(&method, context.teacher, seed).0.finish().point);
        let mut rollout = Rollout::new(context, &rule, seed);
        rollout.state = state;
        rollout
    };
    let pool: Vec<_> = (0..POOL).map(converged).collect();
    from_pool(context, round, unfinished, &pool, |model, rule, rollout| {
        let tape = Tape::on();
        let before = rollout.advance(&Tape::off(), rule, context.inner_steps() - 1).on(&tape);
        let ((loss, gradient), input) =
            (before.log_gap_gradient(&before.state.point), before.state.point.id);
        let output = before.advance(&tape, rule, 1).state.point.id;
        let (mut vector, mut cotangents) = (gradient * -1.0, Cotangents::default());
        for _ in 0..=context.neumann() {
            cotangents.add(output, || vector.clone());
            tape.backward(&mut cotangents);
            if let Some(through) = cotangents.take(input, vector.shape()) {
                vector = vector - &through;
            }
        }
        Estimate::collect::<f32>(loss, model, &mut cotangents)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::{Blocks, Shape};

    /// z ← sin(z)/2 + φ², whose fixed point has dz/dφ = 2φ/(1 − cos(z)/2).
    #[test]
    fn the_series_approaches_the_derivative_of_the_fixed_point() {
        let (phi, shape) = (0.7, Shape::matrix(1, 1));
        let fixed = (0..200).fold(0.0, |z: f64, _| 0.5 * z.sin() + phi * phi);
        let exact = 2.0 * phi / (1.0 - 0.5 * fixed.cos());
        let errors = [0, 1, 2, 5, 10, 30].map(|terms| {
            let tape = Tape::on();
            let [z, phi] = [fixed, phi].map(|value| tape.variable(Blocks::filled(shape, value)));
            let pull = tape.map(&z, |z| (0.5 * z.sin(), 0.5 * z.cos()));
            let next = tape.add(pull, &tape.mul(phi.clone(), &phi));
            let mut cotangents = Cotangents::default();
            cotangents.add(next.id, || Blocks::<f64>::filled(shape, 1.0));
            neumann_series(&tape, &[z.id], &[next.id], &mut cotangents, terms);
            (cotangents.take::<f64>(phi.id, shape).unwrap()[0] - exact).abs()
        });
        assert!(errors.windows(2).all(|pair| pair[1] < 0.5 * pair[0]), "{errors:?}");
        assert!(errors[5] < 1e-13, "{errors:?}");
    }
}
