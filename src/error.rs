//! The one error type. Its kind decides the exit status.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;

/// Why a command stopped.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Bad usage or input, which the user can mend. Exit status 2.
    #[error("{0}")]
    Input(String),
    /// Valid work that could not be finished, such as a write to a full disk. Exit status 1.
    #[error("{0}")]
    Failed(String),
}

/// The result of anything in rmo that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Bad usage or input.
    pub fn input(cause: impl Display) -> Self {
        Self::Input(cause.to_string())
    }

    /// An input file that cannot be used.
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    /// An output file that could not be written.
    pub fn writing(path: &Path, cause: impl Display) -> Self {
        Self::Failed(format!("cannot write {}: {cause}", path.display()))
    }

    /// A name that is not among `known`. The message suggests the nearest and lists them all.
    pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        /// The Jaro-Winkler similarity below which a suggestion misleads more than it helps.
        const CLOSE_ENOUGH: f64 = 0.7;
        let known: Vec<&str> = known.into_iter().collect();
        let typed = name.to_lowercase();
        let suggestion = known
            .iter()
            .rev()
            .map(|candidate| (strsim::jaro_winkler(&typed, candidate), candidate))
            .filter(|(similarity, _)| *similarity >= CLOSE_ENOUGH)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, nearest)| format!(" Did you mean `{nearest}`?"))
            .unwrap_or_default();
        let choices = if known.is_empty() { "none".into() } else { known.join(", ") };
        Self::Input(format!("unknown {kind} `{name}`.{suggestion} Known: {choices}"))
    }
}

/// Ends the run that is in progress, from inside a task, a manifold or an optimizer. Its row fails
/// with this message, and the other rows go on.
pub fn fail(message: impl Display) -> ! {
    resume_unwind(Box::new(Failure(message.to_string())))
}

struct Failure(String);

/// Runs code that may be a user's own, and gives the message if it [`fail`]s or panics.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast::<Failure>() {
        Ok(failure) => failure.0,
        Err(panic) => {
            let owned = panic.downcast_ref::<String>().map(String::as_str);
            let text = panic.downcast_ref::<&str>().copied().or(owned);
            format!("it panicked: {}", text.unwrap_or("no message"))
        }
    })
}
