//! Truncated backpropagation through time. Its tape holds the whole inner loop.

use super::context::Context;
use super::descent::{Estimate, from_pool, own_states};
use super::rollout::Rollout;
use super::round::{MetaStep, Round, Unfinished};
use crate::linalg::Real;
use crate::optimizer::learned::{Model, Rule, Tape};

pub fn round(
    context: &Context,
    round: &Round,
    unfinished: &mut Unfinished,
    steps: u64,
) -> Vec<MetaStep> {
    let pool = own_states(context, round, &unfinished.current, steps);
    from_pool(context, round, unfinished, &pool, |model, rule, rollout| {
        estimate(model, rule, rollout, steps)
    })
}

/// The log gap after `steps` more steps, and its exact gradient.
fn estimate<T: Real>(model: &Model, rule: &Rule<T>, rollout: Rollout<T>, steps: u64) -> Estimate {
    let tape = Tape::on();
    let (loss, mut cotangents) = rollout.advance(&tape, rule, steps).objective();
    tape.backward(&mut cotangents);
    Estimate::collect::<T>(loss, model, &mut cotangents)
}

#[cfg(test)]
mod tests {
    use super::super::{Addition, NetworkKind, Origin, Recipe, WeightForm, warm_up};
    use super::*;
    use crate::data::Source;
    use crate::linalg::{Blocks, rng};
    use crate::optimizer::learned::Tensor;
    use crate::optimizer::{Budget, Settings, Workload};
    use crate::run::{Arena, Reference};
    use crate::task::{Options, built_in};

    /// Compares the gradient with central differences along a random direction in each tensor.
    fn check(task: &str, data: &str, options: &Options, lr: f64, recipe: Recipe) {
        const STEPS: u64 = 4;
        let kind = built_in().into_iter().find(|kind| kind.name == task).unwrap();
        let dataset = kind.load(&Source::named(data)).unwrap().dataset;
        let tasks = kind.build(&dataset, options).unwrap().practice[..1].to_vec();
        let workload = Workload::new(Budget::Steps(6), Some(100), tasks[0].sampling()).unwrap();
        let start = tasks[0].train_loss(&crate::run::start(&*tasks[0], 0));
        let reference = Reference {
            loss: start.min(0.0) - 1.0,
            exact: false,
            initial_gap: start.abs() + 1.0,
            ..Reference::default()
        };
        let arena = Arena::new(tasks, workload, vec![reference]);
        let teacher = Settings::default().with(Settings::LR, lr);
        let origin = Origin { recipe, allowance: 1000, ..Origin::default() };
        let context = Context::new(&arena, &teacher, &origin).unwrap();

        let (mut model, rng) = (warm_up::first_model(&context, true), &mut rng(3, "test"));
        let mut direction = |model: &Model, index| {
            let sensitivity = model.sensitivity(index);
            Blocks::gaussian(sensitivity.shape(), rng).zip(&sensitivity, |a, b| a * b)
        };
        // Away from the start, every addition and every gate has an effect.
        model[Tensor::Controls].iter_mut().for_each(|control| *control *= 0.3);
        for index in 0..model.tensors.len() {
            model.tensors[index] = direction(&model, index) + &model.tensors[index];
        }
        let run = |model: &Model| {
            let rule = Rule::<f64>::new(model);
            estimate(model, &rule, Rollout::new(&context, &rule, 5), STEPS)
        };
        let found = run(&model);
        assert!(
            found.gradient.iter().skip(1).all(|part| part.norm() > 0.0)
                || model.architecture.additions.is_empty()
        );
        for index in
            (0..model.tensors.len()).filter(|index| index % 3 == 0 || *index < 5 || *index > 10)
        {
            let along = direction(&model, index);
            let beside = |step: f64| {
                let mut moved = model.clone();
                moved.tensors[index].update(&along, |weight, along| weight + step * along);
                run(&moved).loss
            };
            let (numeric, exact) =
                ((beside(1e-4) - beside(-1e-4)) / 2e-4, found.gradient[index].dot(&along));
            assert!(
                (numeric - exact).abs() < 1e-10 + 1e-5 * exact.abs(),
                "{task}, tensor {index}: {numeric} against {exact}"
            );
        }
    }

    #[test]
    fn the_gradient_equals_finite_differences_on_every_manifold() {
        let (plain, rank) = (Options::default(), Options::default().with("rank", 3));
        let free = Options::default().with("unconstrained", true);
        check("clustering", "texture-covariances", &plain, 3.0, Recipe::default());
        check("pca", "letters", &rank, 0.01, Recipe::default());
        check("faces", "segment", &plain, 1e-4, Recipe::default());
        check("faces", "segment", &free, 1e-4, Recipe::default());
        check("few-shot", "texture-features", &plain, 0.3, Recipe::default());
        check("brascamp-lieb", "random", &plain, 0.3, Recipe::default());
    }

    #[test]
    fn the_gradient_equals_finite_differences_for_every_network() {
        let variants = [
            Recipe { weights: Some(WeightForm::LowRank), ..Recipe::default() },
            Recipe { network: NetworkKind::Lstm, ..Recipe::default() },
            Recipe { network: NetworkKind::AsPrinted, ..Recipe::default() },
            Recipe {
                without: vec![Addition::UnitInput, Addition::PositiveStep],
                ..Recipe::default()
            },
        ];
        for recipe in variants {
            check("clustering", "emg-covariances", &Options::default(), 0.5, recipe);
        }
    }
}
