//! One step of the learned optimizer, written once for every manifold, for runs and for training.

use super::controls::{self, log_progress};
use super::network::{Memory, Network};
use super::tape::{Factor, Id};
use super::{Addition, Architecture, Model, NetworkKind, Tape, Tensor, Var};
use crate::linalg::{Blocks, Real, Shape};
use crate::manifold::{Differentiable, Manifold, Point, Tangent};

/// Where a run stands in its budget.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    /// The fraction that is spent.
    pub progress: f64,
    /// The steps that the whole budget holds.
    pub horizon: f64,
    /// The gradient work before this step.
    pub epochs: f64,
}

/// Everything that one step hands to the next.
#[derive(Clone)]
pub struct State<T: Real> {
    /// The iterate.
    pub point: Var,
    /// The average of the iterates, not yet brought back to the manifold.
    average: Option<Var>,
    /// The mean direction, in units of the typical gradient's RMS.
    velocity: Option<Var<T>>,
    /// The running mean of xᵀx for the right scaling.
    moment: Option<Var>,
    memory: Option<Memory<T>>,
    /// The RMS that counts as a gradient of length 1, fixed at the first step.
    unit: Option<f64>,
}

impl<T: Real> State<T> {
    /// What the scored point is the nearest point to.
    pub fn scored(&self) -> &Var {
        self.average.as_ref().unwrap_or(&self.point)
    }

    /// The point to score.
    pub fn solution(&self, manifold: &dyn Manifold) -> Point {
        match &self.average {
            Some(average) => manifold.nearest(average.value.clone()),
            None => self.point.value.clone(),
        }
    }

    /// The names of its parts on a tape, the point first.
    pub fn ids(&self) -> [Id; 6] {
        let id = |part: &Option<Var>| part.as_ref().and_then(|part| part.id);
        let [cell, hidden] = self.memory.as_ref().map_or([None; 2], |m| [m.cell.id, m.hidden.id]);
        let velocity = self.velocity.as_ref().and_then(|velocity| velocity.id);
        [self.point.id, id(&self.average), velocity, id(&self.moment), cell, hidden]
    }

    /// The same state as new variables of a tape.
    pub fn on(self, tape: &Tape) -> Self {
        let renew = |part: Var| tape.variable(part.value);
        Self {
            point: renew(self.point),
            average: self.average.map(renew),
            velocity: self.velocity.map(|velocity| tape.variable(velocity.value)),
            moment: self.moment.map(renew),
            memory: self.memory.map(|m| Memory {
                cell: tape.variable(m.cell.value),
                hidden: tape.variable(m.hidden.value),
            }),
            unit: self.unit,
        }
    }
}

/// A model made ready to step, with its network in the precision `T`.
pub struct Rule<T: Real> {
    architecture: Architecture,
    controls: Var,
    network: Option<Network<T>>,
    map_basis: Var<T>,
    /// The map's spectrum on a diagonal.
    map_spectrum: Var,
    base_rate: f64,
    typical_rms: f64,
    horizon: f64,
}

fn exp(x: f64) -> (f64, f64) {
    (x.exp(), x.exp())
}

fn ln(x: f64) -> (f64, f64) {
    (x.ln(), x.recip())
}

fn reciprocal(x: f64) -> (f64, f64) {
    (x.recip(), -x.powi(-2))
}

fn sigmoid(x: f64) -> (f64, f64) {
    let value = (1.0 + (-x).exp()).recip();
    (value, value * (1.0 - value))
}

fn times(factor: f64) -> impl Fn(f64) -> (f64, f64) {
    move |x| (factor * x, factor)
}

impl<T: Real> Rule<T> {
    /// Prepares a model.
    pub fn new(model: &Model) -> Self {
        let (spectrum, rank) = (&model.map_spectrum, model.map_spectrum.len());
        let diagonal =
            Blocks::from_fn(
                Shape::matrix(rank, rank),
                |_, i, j| if i == j { spectrum[i] } else { 0.0 },
            );
        Self {
            architecture: model.architecture.clone(),
            controls: Var {
                value: model[Tensor::Controls].clone(),
                id: Some(Tensor::Controls as usize),
            },
            network: (model.architecture.network != NetworkKind::None).then(|| Network::new(model)),
            map_basis: Var::constant(model.map_basis.cast()),
            map_spectrum: Var::constant(diagonal),
            base_rate: model.base_rate,
            typical_rms: model.typical_rms,
            horizon: model.horizon,
        }
    }

    /// The state at the start of a run.
    pub fn start(&self, point: &Point) -> State<T> {
        let (shape, has) = (point.shape(), |addition| self.architecture.has(addition));
        let blank = || Var::constant(Blocks::zeros(self.architecture.state_shape()));
        let identity =
            || Var::constant(Blocks::identity(Shape::new(shape.count, shape.cols, shape.cols)));
        State {
            point: Var::constant(point.clone()),
            average: has(Addition::Averaging).then(|| Var::constant(point.clone())),
            velocity: has(Addition::Momentum).then(|| Var::constant(Blocks::zeros(shape))),
            moment: has(Addition::RightScaling).then(identity),
            memory: self.network.as_ref().map(|_| Memory { cell: blank(), hidden: blank() }),
            unit: None,
        }
    }

    /// The next state, given the Riemannian gradient at `state.point`. `observe` sees the mean step
    /// size and the direction.
    pub fn step<'a>(
        &'a self,
        tape: &Tape<'a>,
        manifold: &'a dyn Differentiable,
        mut state: State<T>,
        gradient: Var,
        clock: Clock,
        observe: impl FnOnce(f64, &Tangent),
    ) -> State<T> {
        let split = self.precondition(tape, manifold, &mut state, gradient);
        let (direction, boost) = self.consult_network(tape, &mut state, split);
        let direction = self.with_momentum(tape, &mut state, direction, clock);
        let unit = if self.architecture.has(Addition::UnitInput) { self.typical_rms } else { 1.0 };
        let direction = tape.project(manifold, &state.point, tape.cast_scaled(&direction, unit));

        let rates = self.rates(tape, boost, &direction, clock);
        observe(rates.iter().sum::<f64>() / rates.len() as f64, &direction);
        let step = tape.scale(direction, &tape.map(&rates, times(-1.0)));
        let point = tape.retract(manifold, &state.point, &step);
        let average = state
            .average
            .map(|average| tape.blend(average, &point, &self.averaging_share(tape, clock)));
        State { point, average, ..state }
    }

    /// The gradient after the fitted map, the right scaling and the normalization.
    fn precondition<'a>(
        &'a self,
        tape: &Tape<'a>,
        manifold: &'a dyn Differentiable,
        state: &mut State<T>,
        gradient: Var,
    ) -> Split<T> {
        /// On data whose gradients are further than this from training's, steps follow the data.
        const MAX_SURPRISE: f64 = 3.0;
        let has = |addition| self.architecture.has(addition);
        let rms = tape.rms(&gradient);
        let unit = self.typical_rms.max(rms[0] / MAX_SURPRISE).min(rms[0] * MAX_SURPRISE);
        let mut split = Split {
            shape: tape.cast(&tape.scale(gradient, &tape.map(&rms, reciprocal))),
            length: tape.map(&rms, times(state.unit.get_or_insert(unit).recip())),
        };
        if has(Addition::FittedMap) {
            split = Split::of(tape, self.apply_map(tape, split.shape), split.length);
        }
        if let Some(moment) = state.moment.take() {
            let (scaled, moment) = self.scale_right(tape, &split.shape, moment);
            split = Split::of(tape, scaled, split.length);
            state.moment = Some(moment);
        }
        if self.architecture.two_sided && (has(Addition::FittedMap) || has(Addition::RightScaling))
        {
            split.shape = tape.cast(&tape.project(manifold, &state.point, tape.cast(&split.shape)));
        }
        if has(Addition::Normalization) {
            let power = tape.map(&self.control(tape, controls::NORMALIZATION), |x| (1.0 - x, -1.0));
            split.length = tape.map(&tape.mul(tape.map(&split.length, ln), &power), exp);
        }
        split
    }

    /// The paper's Eq. 11 to 14: the direction, and the network's ⟨Q, H₁⟩ if there is a network.
    fn consult_network<'a>(
        &'a self,
        tape: &Tape<'a>,
        state: &mut State<T>,
        Split { shape, length }: Split<T>,
    ) -> (Var<T>, Option<Var>) {
        let is_unit = self.architecture.has(Addition::UnitInput);
        let mut direction = match is_unit {
            true => shape,
            false => tape.scale(shape, &tape.map(&length, times(self.typical_rms))),
        };
        let mut boost = None;
        if let Some((network, memory)) = self.network.as_ref().zip(state.memory.take()) {
            let input = direction.reshaped(self.architecture.state_shape());
            let reading = network.read(tape, &input, &memory);
            direction = tape.add(input, &reading.direction).reshaped(state.point.shape());
            (boost, state.memory) = (Some(reading.step), Some(reading.memory));
        }
        (if is_unit { tape.scale(direction, &length) } else { direction }, boost)
    }

    fn with_momentum(
        &self,
        tape: &Tape,
        state: &mut State<T>,
        direction: Var<T>,
        clock: Clock,
    ) -> Var<T> {
        let Some(velocity) = state.velocity.take() else { return direction };
        let logit =
            [(controls::MOMENTUM, -1.0), (controls::MOMENTUM_SLOPE, -log_progress(clock.progress))];
        let velocity =
            tape.blend(velocity, &direction, &tape.map(&tape.pick(&self.controls, logit), sigmoid));
        let share = tape.map(&self.control(tape, controls::BYPASS), |x| (1.0 - x, -1.0));
        tape.blend(direction, state.velocity.insert(velocity), &share)
    }

    fn control(&self, tape: &Tape, index: usize) -> Var {
        tape.pick(&self.controls, [(index, 1.0)])
    }

    /// X + Bᵀ(ratios^strength − I)BX.
    fn apply_map<'a>(&'a self, tape: &Tape<'a>, input: Var<T>) -> Var<T> {
        let logarithms =
            tape.scale(self.map_spectrum.clone(), &self.control(tape, controls::MAP_STRENGTH));
        let change =
            tape.map(&logarithms, |x| if x == 0.0 { (0.0, 1.0) } else { (x.exp_m1(), x.exp()) });
        let along = tape.product(None, Factor::weight(&self.map_basis), Factor::of(&input));
        let changed = tape.product(None, Factor::of(&tape.cast(&change)), Factor::of(&along));
        tape.product(Some(input), Factor::weight(&self.map_basis).t(), Factor::of(&changed))
    }

    /// X((R + εI)/(1 + ε))^(−1/2), and the new running mean R of XᵀX/rows.
    fn scale_right(&self, tape: &Tape, input: &Var<T>, moment: Var) -> (Var<T>, Var) {
        /// The least ridge, which keeps the inverse root cheap and well within single precision.
        const FLOOR: f64 = 1e-4;
        let gram: Var = tape.cast(&tape.product(None, Factor::of(input).t(), Factor::of(input)));
        let gram = tape.map(&gram, times((input.shape().rows as f64).recip()));
        let moment = tape.blend(
            moment,
            &gram,
            &tape.map(&self.control(tape, controls::MOMENT_RATE), sigmoid),
        );
        let ridge = tape.map(&self.control(tape, controls::RIDGE), |x| {
            let (value, slope) = sigmoid(x);
            (FLOOR + (1.0 - FLOOR) * value, (1.0 - FLOOR) * slope)
        });
        let shifted =
            tape.blend(moment.clone(), &Var::constant(Blocks::identity(moment.shape())), &ridge);
        let root = tape.inverse_sqrt(&shifted, ridge[0]);
        (tape.product(None, Factor::of(input), Factor::of(&root)), moment)
    }

    /// The step size of each block. `boost` is the network's ⟨Q, H₁⟩.
    fn rates(&self, tape: &Tape, boost: Option<Var>, direction: &Var, clock: Clock) -> Var {
        let (shape, has) = (direction.shape(), |addition| self.architecture.has(addition));
        let per_block = |value| Var::constant(Blocks::filled(Shape::new(shape.count, 1, 1), value));
        let base = self.base_rate * self.budget_factor(clock);
        let mean = times((shape.area() as f64).recip());
        let mut rates = match boost {
            Some(boost) if has(Addition::PositiveStep) => tape.map(&tape.map(&boost, mean), exp),
            Some(boost) if has(Addition::WarmStart) => {
                tape.map(&tape.map(&boost, mean), |x| (1.0 + x, 1.0))
            }
            Some(boost) => tape.map(&boost, mean),
            None => per_block(1.0),
        };
        let logarithm = match has(Addition::Schedule) {
            true => tape.pick(&self.controls, controls::schedule(clock)),
            false => self.control(tape, controls::LEVEL),
        };
        rates = tape.scale(rates, &tape.map(&logarithm, |x| (base * x.exp(), base * x.exp())));
        if !has(Addition::StepCap) {
            return rates;
        }
        let squares = tape.mul(tape.mul(tape.dots(direction, direction), &rates), &rates);
        let excess = tape
            .scale(squares, &tape.map(&tape.pick(&self.controls, [(controls::CAP, -2.0)]), exp));
        let shrink =
            |x: f64| if x > 1.0 { (x.sqrt().recip(), -0.5 / (x * x.sqrt())) } else { (1.0, 0.0) };
        tape.mul(rates, &tape.map(&excess, shrink))
    }

    /// Adapts the step size to a budget other than training's. A longer one takes shorter steps, as
    /// the bound for SGD suggests. A shorter one takes longer steps to go as far, but none longer
    /// than training took after as many steps.
    fn budget_factor(&self, clock: Clock) -> f64 {
        let ratio = self.horizon / clock.horizon;
        if ratio <= 1.0 || !self.architecture.has(Addition::Schedule) {
            return ratio.sqrt().min(1.0);
        }
        let logarithm = |clock| -> f64 {
            controls::schedule(clock).iter().map(|&(k, weight)| weight * self.controls[k]).sum()
        };
        let in_training =
            Clock { progress: clock.progress / ratio, horizon: self.horizon, ..clock };
        (logarithm(in_training) - logarithm(clock)).exp().clamp(1.0, ratio)
    }

    /// The newest iterate's share of the average: 1 − exp(−1/window), with the window in steps.
    fn averaging_share(&self, tape: &Tape, Clock { progress, horizon, .. }: Clock) -> Var {
        let done = (progress + horizon.recip()).min(1.0);
        let logarithm = tape
            .pick(&self.controls, [(controls::WINDOW, 1.0), (controls::WINDOW_SLOPE, done.ln())]);
        tape.map(&logarithm, |x| {
            let speed = ((-x).exp() / horizon).min(100.0);
            (-(-speed).exp_m1(), -speed * (-speed).exp())
        })
    }
}

/// A direction as its length and the rest, which suits single precision at any scale.
struct Split<T: Real> {
    /// The direction at an RMS of 1.
    shape: Var<T>,
    /// Its RMS, in units of the typical gradient's.
    length: Var,
}

impl<T: Real> Split<T> {
    /// `length`·`x`.
    fn of(tape: &Tape, x: Var<T>, length: Var) -> Self {
        /// Keeps the reciprocal of a zero gradient's RMS within single precision.
        const FLOOR: f64 = 1e-20;
        let rms = tape.map(&tape.rms(&x), |rms| (rms + FLOOR, 1.0));
        Self { shape: tape.scale(x, &tape.map(&rms, reciprocal)), length: tape.mul(length, &rms) }
    }
}
