//! The flags that name a data set, shared by every command that reads one.

use crate::data::Source;

/// `--data` and the flags that settle how to read it.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Data")]
pub struct DataArgs {
    /// A name from `rmo data list`, or a file [default: the task's own].
    #[arg(long, value_name = "NAME|FILE")]
    data: Option<String>,
    #[command(flatten)]
    reading: Source,
}

impl DataArgs {
    /// The source that the flags describe. Its `data` is empty without `--data`.
    pub fn source(&self) -> Source {
        Source { data: self.data.clone().unwrap_or_default(), ..self.reading.clone() }
    }
}
