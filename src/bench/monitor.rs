//! How a caller follows the work, and stops it.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, Result};

/// A part of the work. Several can be under way at once, such as `Cases` and `Tuning`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// The cases of a plan that has several.
    Cases,
    /// The search for a problem's optimum.
    Reference,
    /// The search for hyperparameters.
    Tuning,
    /// The training of a learned optimizer.
    Training,
    /// The further timings under `repeats`.
    Repeating,
    /// The reported runs.
    Running,
    /// The runs over a grid of step sizes.
    Sensitivity,
    /// The jobs of a cluster.
    Waiting,
}

/// What a [`Monitor`] is told.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A line that the user should read.
    Notice(&'a str),
    /// A phase has begun or advanced.
    Progress {
        /// The phase.
        phase: Phase,
        /// What it is working on.
        subject: &'a str,
        /// The fraction that is done, if that can be known.
        done: Option<f64>,
    },
    /// A phase has ended.
    Finished(Phase),
    /// Nothing new, but a chance to cancel.
    Poll,
}

type Callback = dyn Fn(Event) -> ControlFlow<()> + Send + Sync;

/// A callback that follows the work, from any thread, and never while a run is on the clock.
///
/// To cancel, return `Break` from then on. The work stops with an error after the search for an
/// optimum, the trial, the round of training or the run that is under way. What was finished before is kept, and nothing later is.
#[derive(Clone)]
pub struct Monitor(Arc<Callback>);

impl Monitor {
    /// A monitor that calls `callback`.
    pub fn new(callback: impl Fn(Event) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(callback))
    }

    /// A monitor that shows nothing and never cancels.
    pub fn silent() -> Self {
        Self::new(|_| ControlFlow::Continue(()))
    }

    /// This monitor, which also cancels the work once `is_cancelled` holds.
    pub fn until(self, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self::new(move |event| {
            (self.0)(event)?;
            if is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    fn tell(&self, event: Event) -> Result<()> {
        (self.0)(event).continue_value().ok_or_else(|| Error::Failed("interrupted".into()))
    }

    /// Fails if the work is cancelled.
    pub(crate) fn poll(&self) -> Result<()> {
        self.tell(Event::Poll)
    }

    pub(crate) fn notice(&self, text: impl Display) {
        // A cancellation is seen at the next poll.
        let _ = self.tell(Event::Notice(&text.to_string()));
    }

    /// Begins a phase of `total` steps, or of unknown length if that is 0.
    pub(crate) fn begin(&self, phase: Phase, subject: impl Display, total: usize) -> Progress<'_> {
        let (subject, done) = (subject.to_string(), (total > 0).then_some(0.0));
        let _ = self.tell(Event::Progress { phase, subject: &subject, done });
        Progress { monitor: self, phase, subject, total, steps: AtomicUsize::new(0) }
    }
}

/// A phase that is under way. It ends when this is dropped.
pub(crate) struct Progress<'a> {
    monitor: &'a Monitor,
    phase: Phase,
    subject: String,
    total: usize,
    steps: AtomicUsize,
}

impl Progress<'_> {
    /// Counts one step, and fails if the work is cancelled.
    pub fn advance(&self) -> Result<()> {
        let steps = self.steps.fetch_add(1, Ordering::Relaxed) + 1;
        self.report(&self.subject, steps as f64 / self.total.max(1) as f64)
    }

    /// Says what fraction is done, and fails if the work is cancelled.
    pub fn report(&self, subject: &str, done: f64) -> Result<()> {
        self.monitor.tell(Event::Progress { phase: self.phase, subject, done: Some(done.min(1.0)) })
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        let _ = self.monitor.tell(Event::Finished(self.phase));
    }
}
