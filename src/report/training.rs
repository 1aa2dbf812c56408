//! What `rmo train` prints.

use super::number::duration;
use super::{Column, Table};
use crate::train::Checkpoint;
use crate::train::family::FamilyCheckpoint;

/// A row for each stage of a training, and what the whole cost.
pub fn training(checkpoint: &Checkpoint) -> String {
    let figures = ["meta-steps", "best validation", "time so far"].map(Column::right);
    let mut table = Table::new([Column::left("stage")].into_iter().chain(figures));
    for stage in checkpoint.log.chunk_by(|a, b| a.stage == b.stage) {
        let best = stage.iter().filter_map(|entry| entry.validation).fold(f64::INFINITY, f64::min);
        let last = &stage[stage.len() - 1];
        table.row([
            last.stage.to_string(),
            stage.len().to_string(),
            format!("{best:.2}"),
            duration(last.seconds),
        ]);
    }
    let origin = &checkpoint.origin;
    let peak = checkpoint.log.iter().map(|entry| entry.peak_bytes).max().unwrap_or(0);
    table.caption(format!(
        "rmo for {} on {}: {}",
        origin.task,
        origin.dataset,
        checkpoint.description()
    ));
    table.note(format!(
        "Validation is about the logarithm of the final gap, and the best was {:.2}. Training took {}, {:.0} epochs of gradients and {:.1} MB; {} meta-steps were skipped as not finite.",
        checkpoint.validation,
        duration(checkpoint.seconds),
        checkpoint.epochs,
        peak as f64 / 1e6,
        checkpoint.skipped()
    ));
    table.to_terminal()
}

/// How the weights did on some members of a family that training never saw.
pub struct HeldOut {
    /// The task and its data.
    pub name: String,
    /// How many problems they are.
    pub problems: usize,
    /// The geometric mean of the final gap over the initial one, with the first weights.
    pub before: f64,
    /// The same with the trained weights.
    pub after: f64,
}

/// A row for each kind of held-out member, and what the training cost.
pub fn family_training(
    checkpoint: &FamilyCheckpoint,
    members: usize,
    held_out: &[HeldOut],
) -> String {
    let figures = ["problems", "before", "after"].map(Column::right);
    let mut table = Table::new([Column::left("held out")].into_iter().chain(figures));
    for HeldOut { name, problems, before, after } in held_out {
        table.row([
            name.clone(),
            problems.to_string(),
            format!("{before:.1e}"),
            format!("{after:.1e}"),
        ]);
    }
    table.caption(format!(
        "pretrained on the family {}: the final gap as a share of the first",
        checkpoint.family
    ));
    table.note(format!(
        "Each figure is a geometric mean over runs. Training took {} generations on {members} problems, in {}.",
        checkpoint.generations(),
        duration(checkpoint.log.last().map_or(0.0, |line| line.seconds))
    ));
    table.to_terminal()
}
