//! Progress bars and notices on standard error. A log, which shows no bars, gets a line for each case.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::Write;
use std::ops::ControlFlow;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::monitor::{Event, Monitor, Phase};

/// The length of every bar.
const TICKS: f64 = 1000.0;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a line above any bar.
pub fn notice(text: impl Display) {
    // With standard error closed there is nobody to tell.
    BARS.suspend(|| drop(writeln!(std::io::stderr(), "{text}")));
}

/// A bar with an ETA or, for work of unknown length, the time so far. It disappears when dropped.
fn bar(phase: Phase, has_length: bool) -> ProgressBar {
    let template = match has_length {
        true => "{prefix:>11} {bar:32} {percent:>3}%  ETA {eta:<4} {wide_msg}",
        false => "{prefix:>11} {spinner} {elapsed} {wide_msg}",
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar =
        ProgressBar::new(TICKS as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    let bar = BARS.add(bar.with_prefix(format!("{phase:?}").to_lowercase()));
    if !has_length {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

impl Monitor {
    /// The bars and notices of the command line.
    pub fn terminal() -> Self {
        let bars = Mutex::new(HashMap::new());
        Self::new(move |event| {
            let bars = || bars.lock().unwrap_or_else(PoisonError::into_inner);
            match event {
                Event::Notice(text) => notice(text),
                Event::Progress { phase: Phase::Cases, subject, .. } if BARS.is_hidden() => {
                    if !subject.is_empty() {
                        notice(subject);
                    }
                }
                Event::Progress { phase, subject, done } => {
                    let mut bars = bars();
                    let bar = bars.entry(phase).or_insert_with(|| bar(phase, done.is_some()));
                    bar.set_position((done.unwrap_or(0.0) * TICKS) as u64);
                    if bar.message() != subject {
                        bar.set_message(subject.to_owned());
                    }
                }
                Event::Finished(phase) => drop(bars().remove(&phase)),
                Event::Poll => {}
            }
            ControlFlow::Continue(())
        })
    }
}
