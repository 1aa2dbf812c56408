//! Asking SLURM about a folder's jobs.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::bench::{Benchmark, Phase};
use crate::{Error, Result, files};

/// The pause between two questions to the controller grows by half from the first of these to the second.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));
/// The failures in a row after which a question is given up. A busy controller drops one now and then.
const TRIES: u32 = 3;
/// A wait outlasts a controller that is away for this long, as it is for a restart.
const OUTAGE: Duration = Duration::from_secs(30 * 60);
/// How soon a wait notices that it is cancelled.
const POLL: Duration = Duration::from_millis(100);

/// The jobs that were last submitted for a folder.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Submitted {
    /// The id of each array or single job, in order.
    pub ids: Vec<String>,
    /// The cluster that took them, if it is not the local one.
    pub cluster: Option<String>,
    /// Whether all the waves were submitted.
    pub is_whole: bool,
}

impl Submitted {
    fn path(dir: &Path) -> PathBuf {
        dir.join("slurm").join("jobs.json")
    }

    /// What a folder has on record. One of format version 1 has only the ids, a line for each.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = Self::path(dir);
        if let Ok(bytes) = std::fs::read(&path) {
            return serde_json::from_slice(&bytes).map_err(|cause| Error::in_file(&path, cause));
        }
        let lines = std::fs::read_to_string(path.with_extension("txt")).unwrap_or_default();
        Ok(Self { ids: lines.lines().map(String::from).collect(), cluster: None, is_whole: true })
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        files::replace(&Self::path(dir), serde_json::json!(self).to_string())
    }

    /// One of SLURM's programs, without the variables that would filter the jobs that it sees.
    fn command(&self, program: &str) -> Command {
        let (mut command, prefix) = (Command::new(program), format!("{}_", program.to_uppercase()));
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(&prefix))
        {
            command.env_remove(name);
        }
        command.args(self.cluster.iter().map(|cluster| format!("--clusters={cluster}")));
        command
    }

    /// Cancels the jobs, the later waves first, as the end of one would start the next.
    pub fn cancel(&self) -> Result<()> {
        if self.ids.is_empty() {
            Ok(())
        } else {
            call(self.command("scancel").arg("--quiet").args(self.ids.iter().rev()), "").map(drop)
        }
    }

    /// The jobs that SLURM still has, a line for each.
    fn queued(&self) -> Result<Vec<String>> {
        if self.ids.is_empty() {
            return Ok(Vec::new());
        }
        // `--all` includes hidden partitions.
        let flags = [
            "--all",
            "--noheader",
            "--format=%F %i %j %T",
            &format!("--jobs={}", self.ids.join(",")),
        ];
        let queue = match call(self.command("squeue").args(flags), "") {
            // That is its answer for a single job that ended some minutes ago.
            Err(cause) if cause.to_string().contains("Invalid job id") => String::new(),
            answer => answer?,
        };
        // Ids are used again in time, so the name must fit too.
        let is_ours = |(id, job): &(&str, &str)| {
            self.ids.iter().any(|own| own == id) && job.contains(" rmo-")
        };
        Ok(queue
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter(is_ours)
            .map(|(_, job)| job.into())
            .collect())
    }
}

/// What a SLURM program prints.
pub fn call(command: &mut Command, input: &str) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let unavailable = |cause| Error::Failed(format!("cannot run `{name}`: {cause}"));
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().map_err(unavailable)?;
    // If the program refuses its arguments it reads nothing, and its own message says more.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().map_err(unavailable)?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        return Err(Error::Failed(format!("`{name}` failed: {}", message.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A folder's jobs that SLURM still has, a line for each. A machine without SLURM has none.
pub fn queued(dir: &Path) -> Result<Vec<String>> {
    let submitted = Submitted::read(dir)?;
    let has_slurm = || {
        std::env::var_os("PATH")
            .is_some_and(|all| std::env::split_paths(&all).any(|dir| dir.join("squeue").exists()))
    };
    if submitted.ids.is_empty() || !has_slurm() {
        return Ok(Vec::new());
    }
    (1..TRIES).fold(submitted.queued(), |answer, tries| {
        answer.or_else(|_| {
            std::thread::sleep(PAUSES.0 * tries);
            submitted.queued()
        })
    })
}

/// Whether jobs that will finish a folder are in the queue. Those of a submission that was cut
/// short would not, and are cancelled.
pub fn has_live_jobs(dir: &Path) -> Result<bool> {
    let (is_queued, submitted) = (!queued(dir)?.is_empty(), Submitted::read(dir)?);
    if is_queued && !submitted.is_whole {
        submitted.cancel()?;
    }
    Ok(is_queued && submitted.is_whole)
}

/// The refusal of a folder that has live jobs.
pub fn in_use(dir: &Path) -> Error {
    Error::in_file(
        dir,
        "SLURM jobs are writing to this folder. Wait for them or cancel them, or choose another --out",
    )
}

/// Waits until a folder's jobs have all ended.
pub fn wait(dir: &Path, benchmark: &Benchmark) -> Result<()> {
    let (submitted, monitor, manifest) =
        (Submitted::read(dir)?, benchmark.monitor(), benchmark.manifest());
    let (progress, mut pause, mut last_answer) =
        (monitor.begin(Phase::Waiting, "", 1), PAUSES.0, Instant::now());
    loop {
        match submitted.queued() {
            Ok(jobs) if jobs.is_empty() => return Ok(()),
            Ok(_) => last_answer = Instant::now(),
            Err(cause) if last_answer.elapsed() < OUTAGE => {
                monitor.notice(format!("{cause}; asking again soon"))
            }
            Err(cause) => {
                return Err(Error::Failed(format!(
                    "{cause}. The jobs go on, and the same command waits for them again"
                )));
            }
        }
        let due: usize = manifest.cases.iter().map(|entry| benchmark.due_seeds(entry).len()).sum();
        progress.report(
            "",
            1.0 - due as f64 / (manifest.cases.len() * manifest.settings.seeds) as f64,
        )?;
        let next = Instant::now() + pause;
        while Instant::now() < next {
            std::thread::sleep(POLL);
            monitor.poll()?;
        }
        pause = pause.mul_f64(1.5).min(PAUSES.1);
    }
}
