//! How much the step size matters: whole runs on a grid around the chosen one, off the clock.

use rayon::prelude::*;

use super::archive::Archive;
use super::context::Context;
use super::manifest::{Entrant, Entry};
use super::monitor::Phase;
use super::records::{Ready, StoredSensitivity, sensitivity_key};
use crate::optimizer::{Budget, Method, Settings, rounded};
use crate::run::Arena;
use crate::{Result, guarded};

/// The grid reaches this many decades to each side: far enough to see most methods stall and diverge.
const DECADES: i32 = 2;
/// About a factor of two between neighbours.
const PER_DECADE: i32 = 3;
/// The step sizes of the grid.
pub const POINTS: usize = (2 * DECADES * PER_DECADE + 1) as usize;

/// Whether the archive has an entrant's grid for a seed.
pub fn is_done(archive: &dyn Archive, entrant: &Entrant, seed: u64) -> bool {
    archive.record::<StoredSensitivity>(&sensitivity_key(entrant, seed)).is_some()
}

/// Runs the grids that the archive lacks. That of an entrant without a step size is empty.
pub fn measure(
    context: &Context,
    entry: &Entry,
    arena: &Arena,
    ready: &[(&Entrant, Ready)],
    seeds: &[u64],
) -> Result<()> {
    let pairs = ready
        .iter()
        .flat_map(|(entrant, ready)| seeds.iter().map(move |&seed| (*entrant, ready, seed)));
    let due = Vec::from_iter(
        pairs.filter(|(entrant, _, seed)| !is_done(&*context.archive, entrant, *seed)),
    );
    let progress = context.monitor.begin(Phase::Sensitivity, entry.title(), due.len().max(1));
    let grid = |&(entrant, ready, seed): &(&Entrant, &Ready, u64)| {
        let mut grid = StoredSensitivity::new();
        match ready {
            Ready::Failed(_) => return Ok(()),
            Ready::Optimizer(method, settings) => {
                for lr in settings.get(Settings::LR).into_iter().flat_map(step_sizes) {
                    let settings = settings.clone().with(Settings::LR, lr);
                    grid.push((
                        lr,
                        guarded(|| final_loss(arena, method, &settings, seed)).ok().flatten(),
                    ));
                    context.monitor.poll()?;
                }
            }
            Ready::Direct => {}
        }
        context.keep_record(&sensitivity_key(entrant, seed), &grid)?;
        progress.advance()
    };
    match arena.workload.budget {
        // Runs side by side would slow each other down.
        Budget::Seconds(_) => due.iter().try_for_each(grid),
        _ => due.par_iter().with_max_len(1).try_for_each(grid),
    }
}

/// The same multiples of each optimizer's own step size.
fn step_sizes(chosen: f64) -> impl Iterator<Item = f64> {
    (-DECADES * PER_DECADE..=DECADES * PER_DECADE).map(move |index| match index {
        0 => chosen,
        _ => rounded(chosen * 10f64.powf(f64::from(index) / f64::from(PER_DECADE)), 4),
    })
}

/// The mean final loss of the instances, unless it has diverged.
fn final_loss(arena: &Arena, method: &Method, settings: &Settings, seed: u64) -> Option<f64> {
    let losses = arena.runs(method, settings, seed).map(|run| {
        Some(run.finish().solution())
            .filter(|point| point.is_finite())
            .map(|point| run.task.train_loss(&point))
    });
    let loss = losses.sum::<Option<f64>>()? / arena.tasks.len() as f64;
    Some(loss).filter(|&loss| !arena.reference.is_diverged(loss))
}
