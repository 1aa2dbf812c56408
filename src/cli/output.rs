//! What commands print and leave behind.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use crate::bench::progress::notice;
use crate::bench::rows::{Results, Status};
use crate::report::{self, Report};
use crate::{Error, Result};

/// How a command that did its work ends, and its exit status.
pub enum Verdict {
    Passed = 0,
    /// A run failed, or the gate found a regression.
    Failed = 1,
}

/// Writes to standard output. A reader that stops early, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::writing(Path::new("standard output"), cause))
        }
        _ => Ok(()),
    }
}

/// Prints the tables of a folder that has just been written.
pub fn show(dir: &Path, results: &Results) -> Result<Verdict> {
    print(&Report::new(results).to_terminal())?;
    report::unjudged(results).into_iter().for_each(notice);
    notice(format!("Wrote {}", dir.display()));
    let failed = results.runs.iter().filter(|run| run.status == Status::Failed).count();
    if failed == 0 {
        return Ok(Verdict::Passed);
    }
    notice(format!(
        "{failed} of the runs failed. The same command with the same --out tries them again."
    ));
    Ok(Verdict::Failed)
}
