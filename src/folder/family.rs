//! `rmo train --family`: the pretrained optimizer's weights in a file that is saved as it goes.

use std::path::{Path, PathBuf};

use super::checkpoint::is_training_log;
use crate::bench::family::{Family, Members};
use crate::bench::rows::{Case, TrainingRow};
use crate::bench::{Monitor, Phase, Registry};
use crate::optimizer::{Settings, pretrained};
use crate::report::{self, HeldOut};
use crate::train::family::{Evolution, FamilyCheckpoint, LogLine, Member};
use crate::{Result, files};

/// Trains on a family into `path`, going on from what an interrupted run left there. It gives the
/// log's path, and the table of the held-out members.
pub fn train_family(
    family: &Family,
    (registry, monitor): (&Registry, &Monitor),
    path: &Path,
    force: bool,
) -> Result<(PathBuf, String)> {
    let (log, inputs, earlier) =
        (path.with_extension("training.csv"), family.inputs(), FamilyCheckpoint::read(path));
    files::check_output(path, &inputs, force, |_| earlier.is_ok())?;
    files::check_output(&log, &inputs, force, is_training_log)?;
    let (start, Members { training, held_out, key }) =
        (family.start()?, family.members(registry, monitor)?);
    let resumed = earlier.ok().filter(|old| !force && old.key == key);
    files::check_output(path, &inputs, force, |_| resumed.is_some())?;
    if let Some(resumed) = &resumed {
        monitor.notice(format!("Resuming after generation {}", resumed.generations()));
    }
    let mut checkpoint =
        resumed.unwrap_or_else(|| FamilyCheckpoint::new(family.name.clone(), key, start.clone()));
    let evolution = Evolution {
        members: &training,
        start: &start,
        is_from_scratch: family.is_from_scratch(),
        is_control: family.control,
        generations: family.generations,
        seed: family.seed,
    };
    let (progress, first) = (monitor.begin(Phase::Training, &family.name, 1), checkpoint.log.len());
    evolution.run(&mut checkpoint, &mut |checkpoint| {
        checkpoint.write(path)?;
        report::csv::write_training(&log, &log_rows(checkpoint))?;
        let line = checkpoint.log[checkpoint.log.len() - 1];
        let done = line.generations as f64 / family.generations as f64;
        let minutes_left = line.seconds * (done.recip() - 1.0) / 60.0;
        if checkpoint.log.len() == first + 1 && minutes_left > 1.0 {
            monitor.notice(format!(
                "Training takes about {minutes_left:.0} more minutes; --generations shortens it"
            ));
        }
        progress.report(&format!("validation {:.2}", line.validation), done)
    })?;
    drop(progress);
    let rows = held_out_rows(&evolution, &held_out, &checkpoint);
    Ok((log, report::family_training(&checkpoint, training.len(), &rows)))
}

fn log_rows(checkpoint: &FamilyCheckpoint) -> Vec<TrainingRow> {
    let row = |line: &LogLine| TrainingRow {
        case: Case { dataset: checkpoint.family.clone(), ..Case::default() },
        optimizer: pretrained::method().name,
        meta_step: line.generations,
        stage: "evolution".into(),
        meta_loss: Some(line.score),
        validation: Some(line.validation),
        wall_s: line.seconds,
        ..TrainingRow::default()
    };
    checkpoint.log.iter().map(row).collect()
}

fn held_out_rows(
    evolution: &Evolution,
    members: &[Member],
    trained: &FamilyCheckpoint,
) -> Vec<HeldOut> {
    let mut members = Vec::from_iter(members);
    members.sort_by_key(|member| &member.group);
    let (method, before) =
        (pretrained::method(), Settings::default().with_weights(evolution.start.clone()));
    let row = |members: &[&Member]| {
        let [before, after] = [&before, &trained.settings()]
            .map(|settings| evolution.report(members, &method, settings).exp());
        HeldOut { name: members[0].group.clone(), problems: members.len(), before, after }
    };
    members.chunk_by(|a, b| a.group == b.group).map(row).collect()
}
