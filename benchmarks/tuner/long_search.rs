//! A search of 2,000 trials that shares nothing with the tuner but the ranges: random settings,
//! then evolution from the best of them, and a choice among the finalists on nine more seeds.

use rand::RngExt;
use rand_distr::StandardNormal;
use rmo::linalg::{Rng, rng};
use rmo::optimizer::{Method, Settings};
use rmo::run::{Arena, start};

const RANDOM_TRIALS: usize = 800;
const GENERATIONS: usize = 12;
const OFFSPRING: usize = 100;
const PARENTS: usize = 16;
const FINAL_SEEDS: std::ops::Range<u64> = 500..509;

/// A number in [0, 1) for the step size and for each other parameter.
type Genes = Vec<f64>;

struct Search<'a> {
    arena: &'a Arena,
    method: &'a Method,
    /// The logarithms of the least and the greatest step size.
    rates: (f64, f64),
}

impl Search<'_> {
    fn settings(&self, genes: &Genes) -> Settings {
        let (mut settings, batches) = (Settings::default(), self.arena.batches_per_epoch());
        for (parameter, gene) in self.method.tunable().iter().zip(&genes[1..]) {
            if parameter.is_active(&settings) {
                let options = parameter.options().len() as f64;
                // A tenth of the draws lands on each end of a number's range.
                let position = if options > 0.0 {
                    (gene * options).floor()
                } else {
                    (1.25 * gene - 0.125).clamp(0.0, 1.0)
                };
                parameter.put(&mut settings, position, batches);
            }
        }
        if self.method.has_lr() {
            settings = settings.with(
                Settings::LR,
                (self.rates.0 + genes[0] * (self.rates.1 - self.rates.0)).exp(),
            );
        }
        self.method.complete(settings, batches)
    }

    fn cost(&self, genes: &Genes, seed: u64) -> f64 {
        let settings = self.settings(genes);
        match self.method.shortfall(&settings, self.arena.workload, self.arena.task().sampling()) {
            Some(_) => f64::INFINITY,
            None => self.arena.assess(self.method, &settings, seed).cost,
        }
    }

    /// The median cost on the final seeds, or infinity if one diverges.
    fn final_cost(&self, genes: &Genes) -> f64 {
        let mut costs = Vec::from_iter(FINAL_SEEDS.map(|seed| self.cost(genes, seed)));
        costs.sort_by(f64::total_cmp);
        if costs.contains(&f64::INFINITY) { f64::INFINITY } else { costs[costs.len() / 2] }
    }
}

fn mutated(parent: &Genes, rng: &mut Rng) -> Genes {
    let stride = 0.3 * 0.03f64.powf(rng.random());
    let gene = |(index, gene): (usize, &f64)| {
        let stride = if index == 0 { stride / 4.0 } else { stride };
        (gene + stride * rng.sample::<f64, _>(StandardNormal)).clamp(0.0, 1.0 - 1e-9)
    };
    parent.iter().enumerate().map(gene).collect()
}

pub fn search(arena: &Arena, method: &Method) -> Settings {
    // The step sizes span both those that multiply a gradient and those that are a length.
    let scale = -arena.task().train_gradient(&start(arena.task(), 0)).1.norm().ln();
    let search = Search { arena, method, rates: (scale.min(0.0) - 6.0, scale.max(0.0) + 6.0) };
    let (rng, length) = (&mut rng(0, "long search"), method.tunable().len() + 1);
    let mut population: Vec<Genes> =
        (0..RANDOM_TRIALS).map(|_| (0..length).map(|_| rng.random()).collect()).collect();
    let mut finalists: Vec<Genes> = Vec::new();
    for generation in 0..=GENERATIONS {
        // Each generation has a seed of its own, and its parents run again, so that luck fades.
        let mut scored = Vec::from_iter(
            population.into_iter().map(|genes| (search.cost(&genes, generation as u64), genes)),
        );
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        population = scored.into_iter().take(PARENTS).map(|(_, genes)| genes).collect();
        finalists.extend(
            population.iter().take(if generation == GENERATIONS { PARENTS } else { 1 }).cloned(),
        );
        for _ in 0..OFFSPRING {
            population.push(mutated(&population[rng.random_range(0..PARENTS)], rng));
        }
    }
    let scored = finalists.iter().map(|genes| (search.final_cost(genes), genes));
    search.settings(scored.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are finalists").1)
}
