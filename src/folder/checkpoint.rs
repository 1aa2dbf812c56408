//! Training into a file of the user's, with its log beside it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::bench::{Benchmark, trainer};
use crate::train::Checkpoint;
use crate::{Result, files, report};

/// Trains the only optimizer of a plan with one case into `path`, going on from what an interrupted
/// run left there. `force` starts again, and replaces whatever is not an input.
///
/// It gives the checkpoint and the path of its log.
pub fn train_into(
    benchmark: &Benchmark,
    path: &Path,
    force: bool,
) -> Result<(Checkpoint, PathBuf)> {
    let ((entry, origin), monitor) = (benchmark.only_training()?, benchmark.monitor());
    let (log, inputs) =
        (path.with_extension("training.csv"), benchmark.manifest().settings.inputs());
    let resumed =
        Checkpoint::read(path).ok().filter(|old| !force && trainer::is_same(&old.origin, &origin));
    files::check_output(path, &inputs, force, |_| resumed.is_some())?;
    files::check_output(&log, &inputs, force, is_training_log)?;
    let write_log = |checkpoint: &Checkpoint| {
        let rows = trainer::log_rows(&entry.case, &entry.entrants[0].name, checkpoint);
        report::csv::write_training(&log, &rows)
    };
    match &resumed {
        Some(checkpoint) if checkpoint.is_finished() => {
            monitor.notice(format!("{} already holds this training", path.display()));
            write_log(checkpoint)?;
            return Ok((checkpoint.clone(), log));
        }
        Some(checkpoint) => {
            monitor.notice(format!("Resuming after meta-step {}", checkpoint.log.len() - 1))
        }
        None => {}
    }
    let save =
        |checkpoint: &Checkpoint| checkpoint.write(path).and_then(|()| write_log(checkpoint));
    Ok((benchmark.train(resumed, &save)?, log))
}

/// Whether a file begins with the columns of a training's log.
pub fn is_training_log(path: &Path) -> bool {
    let header =
        std::fs::File::open(path).ok().and_then(|file| BufReader::new(file).lines().next()?.ok());
    header.is_some_and(|header| header.contains(",meta_step,stage,meta_loss,"))
}
