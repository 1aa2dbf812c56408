//! Progress bars and notices, on standard error. Bars show only on a terminal.

use std::fmt::Display;
use std::io::Write;
use std::sync::{LazyLock, Once};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::Error;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a line above any bar.
pub fn notice(text: impl Display) {
    // With standard error closed there is nobody to tell.
    BARS.suspend(|| drop(writeln!(std::io::stderr(), "{text}")));
}

/// Says, once, that the cache cannot be written.
pub fn not_cached(cause: Error) {
    static SAID: Once = Once::new();
    SAID.call_once(|| notice(format!("Going on without the cache: {cause}")));
}

/// A spinner with the time so far, for work of unknown length. It disappears when dropped.
pub fn spinner() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner:>9} {elapsed}").expect("the template is valid");
    let spinner = BARS
        .add(ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear));
    spinner.enable_steady_tick(std::time::Duration::from_millis(200));
    spinner
}

/// A bar with an ETA, which disappears when dropped.
pub fn bar(label: &str, length: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{prefix:>9} {bar:32} {percent:>3}%  ETA {eta:<4} {wide_msg}");
    let bar = ProgressBar::new(length as u64).with_style(style.expect("the template is valid"));
    BARS.add(bar.with_prefix(label.to_owned()).with_finish(ProgressFinish::AndClear))
}
