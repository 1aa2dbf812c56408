//! Riemannian gradient descent.

use super::line_search::{self, Evaluated, search};
use super::method::schedule_parameters;
use super::{Family, Method, MinBudget, Optimizer, Oracle, Parameter, Settings, StepSize, Stop};
use crate::manifold::Point;

const LINE_SEARCH: &str = "line-search";

/// M ← R(−t∇f), with t from a line search. Its first guess is Barzilai and Borwein's, so that most
/// steps cost one gradient. Absil, Mahony and Sepulchre, "Optimization algorithms on matrix
/// manifolds" (2008), chapter 4.
struct Searched {
    curvature: f64,
    guess: Option<f64>,
    current: Option<Evaluated>,
}

/// M ← R(−α∇f), with α from a schedule.
struct Scheduled;

pub fn method() -> Method {
    let summary = "full gradient descent, with a line search or a schedule";
    let [schedule, decay] = schedule_parameters(&[LINE_SEARCH]);
    let curvature = Parameter::decay("curvature", 0.9, 0.1..=0.999);
    Method::new("rgd", summary, |settings, _| match settings.schedule {
        Some(_) => Box::new(Scheduled),
        None => Box::new(Searched { curvature: settings["curvature"], guess: None, current: None }),
    })
    .family(Family::FullGradient)
    .step_size(StepSize::Initial)
    .parameter(schedule)
    .parameter(decay)
    .parameter(curvature.only_if(Settings::SCHEDULE, &[LINE_SEARCH]))
    .needs(|settings, batches| match settings.is(Settings::SCHEDULE, LINE_SEARCH) {
        true => line_search::min_budget(settings, batches),
        false => MinBudget::step(1.0),
    })
}

impl Optimizer for Scheduled {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let (_, gradient) = oracle.full_gradient(point)?;
        oracle.descend(point, rate, &gradient);
        Ok(())
    }
}

impl Optimizer for Searched {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let old = Evaluated::resume(&mut self.current, oracle, point)?;
        let guess = self.guess.unwrap_or(rate);
        let step = search(oracle, point, (&old, &old.gradient), guess, self.curvature)?;
        let change = step.direction.clone() - &step.end.gradient;
        let guess = step.rate * step.direction.dot(&change) / change.dot(&change);
        self.guess = Some(if guess > 0.0 { guess } else { step.rate });
        self.current = Some(step.end);
        Ok(())
    }
}
