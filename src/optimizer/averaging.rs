//! Iterate averaging, which every stochastic method is offered.

use super::{Optimizer, Oracle, Parameter, Settings, Stop};
use crate::manifold::{Manifold, Point};

/// With this window the polynomial average has the γ = 8 that DoG's authors recommend.
const DEFAULT_WINDOW: f64 = 0.11;

pub(super) const NAMES: [&str; 2] = ["averaging", "window"];

pub(super) fn parameters(is_default: bool) -> [Parameter; 2] {
    let choice = match is_default {
        true => Parameter::choice("averaging", &["polynomial", "none", "tail"]),
        false => Parameter::choice("averaging", &["none", "tail", "polynomial"]).optional(),
    };
    let window = Parameter::share("window", DEFAULT_WINDOW, 0.005..=1.0);
    [
        choice.only_on(|manifold| manifold.has_nearest()),
        window.only_if("averaging", &["tail", "polynomial"]),
    ]
}

/// Scores the point nearest to a mean of the stored iterates, and leaves the steps as they are.
///
/// `tail` is the plain mean over the last `window` of the budget. `polynomial` gives iterate k the
/// weight (1 + γ)/(k + γ) with 1 + γ = 1/`window`, after Shamir and Zhang (2013), and so does not
/// depend on when the run ends.
struct Averaged {
    inner: Box<dyn Optimizer>,
    is_tail: bool,
    window: f64,
    count: f64,
    mean: Option<Point>,
}

/// `inner` with the averaging that the settings ask for.
pub(super) fn around(inner: Box<dyn Optimizer>, settings: &Settings) -> Box<dyn Optimizer> {
    let is_tail = settings.is("averaging", "tail");
    if !is_tail && !settings.is("averaging", "polynomial") {
        return inner;
    }
    let window = settings.get("window").unwrap_or(DEFAULT_WINDOW);
    Box::new(Averaged { inner, is_tail, window, count: 0.0, mean: None })
}

impl Optimizer for Averaged {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let is_early = self.is_tail && oracle.progress() < 1.0 - self.window;
        self.inner.step(oracle, point, rate)?;
        if is_early {
            return Ok(());
        }
        let weight = (1.0 + self.count * if self.is_tail { 1.0 } else { self.window }).recip();
        let mean = self.mean.get_or_insert_with(|| point.clone());
        mean.update(point, move |mean, entry| weight.mul_add(entry - mean, mean));
        self.count += 1.0;
        Ok(())
    }

    fn solution(&self, manifold: &dyn Manifold, point: &Point) -> Point {
        match &self.mean {
            Some(mean) => manifold.nearest(mean.clone()),
            None => self.inner.solution(manifold, point),
        }
    }
}
