//! Hyperparameters as coordinates along which they can be searched one at a time.

use clap::ValueEnum;

use crate::optimizer::{Method, Parameter, Schedule, Settings, StepSize, rounded};
use crate::run::Arena;

/// The logarithm of the mean step size over the run, momentum included. Holding that fixed, and not
/// `lr`, keeps a change of schedule or momentum from being mistaken for a change of step size.
pub const STEP: usize = 0;
/// The logarithm of how far the inverse schedule falls over the run. The method's own follow it.
pub const DECAY: usize = 1;

/// A place in the space.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub schedule: Schedule,
    pub position: Vec<f64>,
}

impl Candidate {
    pub fn moved(&self, axis: usize, shift: f64) -> Self {
        let mut moved = self.clone();
        moved.position[axis] += shift;
        moved
    }
}

/// What is open to tuning.
pub struct Space<'a> {
    method: &'a Method,
    fixed: &'a Settings,
    /// The least, the default and the most of each coordinate.
    landmarks: Vec<[f64; 3]>,
    /// About how many steps a run takes.
    steps: f64,
}

impl<'a> Space<'a> {
    pub fn new(arena: &Arena, method: &'a Method, fixed: &'a Settings) -> Self {
        /// Stands in for the steps of a budget in seconds.
        const SOME_STEPS: u64 = 1000;
        let steps =
            arena.workload.steps(arena.task().sampling()).unwrap_or(SOME_STEPS).max(1) as f64;
        let mut landmarks =
            vec![[-300.0, 0.0, 300.0], [0.3, 0.3 * steps, 30.0 * steps].map(f64::ln)];
        let own = method.parameters.iter();
        landmarks.extend(
            own.map(|p| p.landmarks(arena.batches_per_epoch()).map(|value| p.position(value))),
        );
        Self { method, fixed, landmarks, steps }
    }

    pub fn is_free(&self, axis: usize) -> bool {
        let name = match axis {
            STEP => Settings::LR,
            DECAY => Settings::DECAY,
            _ => &self.method.parameters[axis - DECAY - 1].name,
        };
        (axis <= DECAY || self.method.parameters[axis - DECAY - 1].options().is_empty())
            && self.method.setting_names().contains(&name.to_owned())
            && self.fixed.get(name).is_none()
    }

    /// The coordinates of the method's own parameters that are open.
    pub fn own_axes(&self) -> Vec<usize> {
        (DECAY + 1..self.landmarks.len()).filter(|&axis| self.is_free(axis)).collect()
    }

    /// The schedules to try, the likeliest first.
    pub fn schedules(&self) -> Vec<Schedule> {
        match (self.method.step_size, self.fixed.schedule, self.fixed.get(Settings::DECAY)) {
            (StepSize::Scheduled, Some(schedule), _) => vec![schedule],
            (StepSize::Scheduled, None, Some(_)) => vec![Schedule::Inverse],
            (StepSize::Scheduled, None, None) => {
                let mut all = Schedule::value_variants().to_vec();
                all.sort_by_key(|schedule| *schedule != Schedule::Linear);
                all
            }
            _ => vec![Schedule::Constant],
        }
    }

    /// The defaults, with `lr` at 1 and the mean step to match.
    pub fn first(&self) -> Candidate {
        Candidate {
            schedule: self.schedules()[0],
            position: self.landmarks.iter().map(|marks| marks[1]).collect(),
        }
    }

    /// The first stride along each coordinate.
    pub fn strides(&self, of_step: f64) -> Vec<f64> {
        let of_own =
            self.landmarks[DECAY + 1..].iter().map(|[least, _, most]| (most - least) / 4.0);
        [of_step, 1.4].into_iter().chain(of_own).collect()
    }

    pub fn clamped(&self, mut candidate: Candidate) -> Candidate {
        for (position, [least, _, most]) in candidate.position.iter_mut().zip(&self.landmarks) {
            *position = position.clamp(*least, *most);
        }
        candidate
    }

    /// The method's own parameters with their values.
    fn own(&self, candidate: &Candidate) -> impl Iterator<Item = (&Parameter, f64)> {
        let placed = self.method.parameters.iter().zip(&candidate.position[DECAY + 1..]);
        placed
            .map(|(p, &position)| (p, self.fixed.get(&p.name).unwrap_or_else(|| p.value(position))))
    }

    /// How many times longer momentum makes the steps.
    pub fn gain(&self, candidate: &Candidate) -> f64 {
        self.own(candidate)
            .map(|(parameter, value)| {
                parameter.gain(&Settings::default().with(&parameter.name, value))
            })
            .product()
    }

    pub fn settings(&self, candidate @ Candidate { schedule, position }: &Candidate) -> Settings {
        let (mut settings, gain) = (self.fixed.clone(), self.gain(candidate));
        settings.values.extend(
            self.own(candidate)
                .filter(|(p, _)| p.options().is_empty())
                .map(|(p, value)| (p.name.clone(), value)),
        );
        settings.values.retain(|name, _| name != Settings::DECAY || self.fixed.has(name));
        if self.method.step_size == StepSize::Scheduled {
            settings.schedule = Some(*schedule);
            if *schedule == Schedule::Inverse {
                settings
                    .values
                    .entry(Settings::DECAY.into())
                    .or_insert(rounded(position[DECAY].exp() / self.steps, 3));
            }
        }
        if self.is_free(STEP) {
            const SAMPLES: f64 = 64.0;
            let shares = (0..SAMPLES as u32).map(|k| (f64::from(k) + 0.5) / SAMPLES);
            let mean =
                shares.map(|share| settings.rate((share * self.steps) as u64, share)).sum::<f64>()
                    / SAMPLES;
            settings =
                settings.with(Settings::LR, rounded(position[STEP].exp() / (gain * mean), 4));
        }
        settings
    }
}
