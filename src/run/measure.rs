//! A timed run. Its points are set aside as it goes and evaluated afterwards, so that evaluation
//! touches neither its clock, nor its memory, nor the CPU's caches.

use std::ops::ControlFlow;
use std::time::Instant;

use rayon::prelude::*;

use super::marks::{MARKS, Passed, Stamp};
use super::memory::Gauge;
use super::{Arena, Run};
use crate::manifold::Point;
use crate::optimizer::{Method, Settings, Stop, classical};
use crate::task::{Sampling, Scores, Solution, Task};

/// One point of a run's curve.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Evaluation {
    /// When it was reached.
    pub stamp: Stamp,
    /// The loss on the training split.
    pub train_loss: f64,
    /// The Riemannian norm of that loss's gradient.
    pub gradient_norm: f64,
    /// The task's other figures.
    pub scores: Scores,
}

/// A timed run that is not yet evaluated.
struct Trace {
    passed: Passed,
    infeasibility: f64,
    stop: Stop,
    /// Its own peak heap, if that was measured.
    peak_bytes: Option<u64>,
    oracle_share: Option<f64>,
}

/// An evaluated run, averaged over the instances of its task.
#[derive(Debug, Clone)]
pub struct Measured {
    /// The evaluation points, the end last.
    pub curve: Vec<Evaluation>,
    /// How far the last iterate is from the manifold, at most.
    pub infeasibility: f64,
    /// Why it ended. Of several instances, a failure counts before the budget, and that before success.
    pub stop: Stop,
    /// Whether it ended for want of budget before its first step.
    pub too_short: bool,
    /// The run's own peak heap.
    pub peak_bytes: Option<u64>,
    /// The share of the first instance's time that the oracle took, if the optimizer times it.
    pub oracle_share: Option<f64>,
    /// The scored point of each instance, as users know it.
    pub solutions: Vec<Solution>,
}

impl Run<'_> {
    /// Runs on the clock, and `with_memory` measures the heap too. Nothing else should be running.
    fn trace(&self, with_memory: bool) -> Trace {
        let mut passed = Passed::new(self.task.manifold().shape());
        let gauge = with_memory.then(Gauge::start);
        let end = self.watch(|run| {
            passed.observe(run);
            ControlFlow::Continue(())
        });
        passed.finish(&end);
        Trace {
            passed,
            oracle_share: end.oracle.own_seconds.map(|own| (own / end.seconds()).min(1.0)),
            peak_bytes: gauge.and_then(|gauge| gauge.peak()),
            infeasibility: self.task.manifold().infeasibility(&end.point),
            stop: end.stop.unwrap_or(Stop::Budget),
        }
    }
}

impl Trace {
    /// Times the task's own method on one instance.
    fn of_task((index, classical): (usize, Run)) -> Self {
        Self::direct(classical.task, index == 0).unwrap_or_else(|| classical.trace(index == 0))
    }

    /// Times a task's direct solution, if it has one.
    fn direct(task: &dyn Task, with_memory: bool) -> Option<Self> {
        let (gauge, clock) = (with_memory.then(Gauge::start), Instant::now());
        let solution = task.solve_directly()?;
        let stamp = Stamp { seconds: clock.elapsed().as_secs_f64(), ..Stamp::default() };
        Some(Self {
            peak_bytes: gauge.and_then(|gauge| gauge.peak()),
            // An answer of zeros is a baseline that uses no point.
            infeasibility: if solution.norm() == 0.0 {
                0.0
            } else {
                task.manifold().infeasibility(&solution)
            },
            oracle_share: None,
            passed: Passed::only(stamp, solution),
            stop: Stop::Converged,
        })
    }

    /// Where it stood at the end.
    fn end(&self) -> Stamp {
        self.passed.end().0
    }

    /// An evaluation for every mark and for the end. A mark that was not reached gets the end's,
    /// and one that is passed over gets the next one's.
    fn evaluate(&self, task: &dyn Task) -> Vec<Evaluation> {
        let evaluate = |&(stamp, ref point): &(Stamp, Point)| match point.is_finite() {
            true => {
                let (train_loss, gradient) = task.train_gradient(point);
                Evaluation {
                    stamp,
                    train_loss,
                    gradient_norm: gradient.norm(),
                    scores: task.scores(point),
                }
            }
            false => Evaluation {
                stamp,
                train_loss: f64::NAN,
                gradient_norm: f64::NAN,
                ..Evaluation::default()
            },
        };
        let (points, stride) = (&self.passed.points, evaluation_stride(task));
        let chosen = |k: usize| &points[(k * stride).min(points.len() - 1)];
        let count = (points.len() - 1).div_ceil(stride) + 1;
        let evaluations: Vec<_> = (0..count).into_par_iter().map(chosen).map(evaluate).collect();
        let of_mark = |mark| evaluations[self.passed.index(mark).div_ceil(stride)].clone();
        (0..=MARKS.len()).map(of_mark).collect()
    }
}

/// About the work of evaluating a run's curve, in epochs.
pub(crate) fn evaluation_epochs(task: &dyn Task) -> f64 {
    let points = (MARKS.len().div_ceil(evaluation_stride(task)) + 1) as f64;
    points * task.sampling().evaluated_share()
}

/// Every how many of a run's points are evaluated.
fn evaluation_stride(task: &dyn Task) -> usize {
    /// With the pairs of more samples than this, a run takes about as long as one evaluation.
    const MANY_SAMPLES: usize = 5000;
    const SPARSE_STRIDE: usize = 5;
    if matches!(task.sampling(), Sampling::Pairs(count) if count > MANY_SAMPLES) {
        SPARSE_STRIDE
    } else {
        1
    }
}

impl Arena {
    /// Times and evaluates a run on every instance.
    pub fn measure(&self, method: &Method, settings: &Settings, seed: u64) -> Measured {
        self.gather(
            self.runs(method, settings, seed).enumerate().map(|(index, run)| run.trace(index == 0)),
        )
    }

    /// The mean seconds of the same runs, which are not evaluated.
    pub fn time(&self, method: &Method, settings: &Settings, seed: u64) -> f64 {
        let traces =
            self.runs(method, settings, seed).enumerate().map(|(index, run)| run.trace(index == 0));
        traces.map(|trace| trace.end().seconds).sum::<f64>() / self.tasks.len() as f64
    }

    /// Times and evaluates the direct solution of every instance, or else its classical iteration.
    pub fn measure_direct(&self, seed: u64) -> Measured {
        self.gather(
            self.runs(&classical(), &Settings::default(), seed).enumerate().map(Trace::of_task),
        )
    }

    /// The mean seconds of the same, which is not evaluated.
    pub fn time_direct(&self, seed: u64) -> f64 {
        let (method, settings) = (classical(), Settings::default());
        let traces = self.runs(&method, &settings, seed).enumerate().map(Trace::of_task);
        traces.map(|trace| trace.end().seconds).sum::<f64>() / self.tasks.len() as f64
    }

    fn gather(&self, mut traces: impl Iterator<Item = Trace>) -> Measured {
        /// Instances that are timed one after another, and then evaluated together.
        const GROUP: usize = 50;
        let mut measured = Measured {
            curve: Vec::new(),
            infeasibility: 0.0,
            stop: Stop::Converged,
            too_short: true,
            peak_bytes: None,
            oracle_share: None,
            solutions: Vec::new(),
        };
        let mut curves: Vec<Vec<Evaluation>> = Vec::new();
        for tasks in self.tasks.chunks(GROUP) {
            let group: Vec<Trace> = traces.by_ref().take(tasks.len()).collect();
            curves.par_extend(
                group.par_iter().zip(tasks).map(|(trace, task)| trace.evaluate(&**task)),
            );
            for (trace, task) in group.iter().zip(tasks) {
                measured.infeasibility = trace.infeasibility.max(measured.infeasibility);
                measured.too_short &= trace.end().steps == 0.0 && trace.stop == Stop::Budget;
                measured.stop = std::cmp::max_by_key(measured.stop, trace.stop, severity);
                measured.peak_bytes = measured.peak_bytes.or(trace.peak_bytes);
                measured.oracle_share = measured.oracle_share.or(trace.oracle_share);
                measured.solutions.push(task.solution(&trace.passed.end().1));
            }
        }
        measured.curve = (0..=MARKS.len())
            .map(|mark| mean(&Vec::from_iter(curves.iter().map(|c| &c[mark]))))
            .collect();
        measured.curve.dedup_by_key(|evaluation| evaluation.stamp);
        measured
    }
}

fn severity(stop: &Stop) -> u8 {
    match stop {
        Stop::Converged | Stop::Tolerance => 0,
        Stop::Budget | Stop::Interrupted => 1,
        Stop::LineSearchFailed => 2,
        Stop::Diverged => 3,
    }
}

/// The mean over instances. With several, the accuracy gets its 95% interval.
fn mean(evaluations: &[&Evaluation]) -> Evaluation {
    let count = evaluations.len() as f64;
    let of = |figure: &dyn Fn(&Evaluation) -> Option<f64>| {
        evaluations
            .iter()
            .map(|evaluation| figure(evaluation))
            .sum::<Option<f64>>()
            .map(|sum| sum / count)
    };
    let always = |figure: fn(&Evaluation) -> f64| {
        of(&|evaluation| Some(figure(evaluation))).unwrap_or(f64::NAN)
    };
    let accuracy = of(&|e| e.scores.accuracy);
    let variance = of(&|e| Some((e.scores.accuracy? - accuracy?).powi(2))).filter(|_| count > 1.0);
    let interval =
        variance.map(|variance| ("accuracy_ci95", 1.96 * (variance / (count - 1.0)).sqrt()));
    let names = evaluations[0].scores.metrics.iter().enumerate();
    let metrics = names
        .filter_map(|(k, (name, _))| Some((*name, of(&|e| Some(e.scores.metrics.get(k)?.1))?)));
    Evaluation {
        stamp: Stamp {
            steps: always(|e| e.stamp.steps),
            epochs: always(|e| e.stamp.epochs),
            seconds: always(|e| e.stamp.seconds),
        },
        train_loss: always(|e| e.train_loss),
        gradient_norm: always(|e| e.gradient_norm),
        scores: Scores {
            test_loss: of(&|e| e.scores.test_loss),
            accuracy,
            metrics: metrics.chain(interval).collect(),
        },
    }
}
