//! A sweep as SLURM job arrays on a shared folder: references, then tuning and training, then the
//! runs, then one collection.
//!
//! Each wave waits for the one before to end, however it ends, and a job does for itself whatever
//! it finds missing. So one failed job cancels nothing.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::{Args, ValueEnum};
use indicatif::ProgressBar;

use super::prepare::Prepared;
use super::session::Optima;
use super::{Plan, Session};
use crate::{Error, Result};

/// The file in `slurm/` that lists the submitted jobs.
const JOBS: &str = "jobs.txt";

/// What is passed on to `sbatch`.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "SLURM")]
pub struct Resources {
    /// The partition
    #[arg(long, requires = "slurm")]
    partition: Option<String>,
    /// The account to charge
    #[arg(long, requires = "slurm")]
    account: Option<String>,
    /// The time limit of each job, such as 30 or 2:00:00
    #[arg(long, requires = "slurm")]
    time: Option<String>,
    /// The memory of each job, such as 2G
    #[arg(long, visible_alias = "memory", requires = "slurm")]
    mem: Option<String>,
    /// The cores of each job, for tuning, training and evaluation
    #[arg(long, default_value_t = 1, requires = "slurm")]
    cpus: usize,
}

/// The kinds of job, in the order in which they run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Wave {
    /// The optimum of one problem.
    Reference,
    /// The tuning or training of one entrant.
    Prepare,
    /// All optimizers of one case and seed, so that they are timed on one node.
    Run,
    /// The tables and the report.
    Collect,
}

/// A job: the index of its case, and that of its entrant or its seed.
pub type Job = (usize, u64);

/// What a SLURM program prints.
fn call(command: &mut Command, input: &str) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let unavailable = |cause| Error::Failed(format!("cannot run `{name}`: {cause}"));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(unavailable)?;
    // If the program refuses its arguments it reads nothing, and its own message says more.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().map_err(unavailable)?;
    if !output.status.success() {
        return Err(Error::Failed(format!(
            "`{name}` failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The most tasks in one array, from the output of `scontrol show config`.
fn largest_array(config: &str) -> usize {
    const DEFAULT: usize = 1001;
    let words: Vec<&str> =
        config.split([' ', '=', ',', '\n']).filter(|word| !word.is_empty()).collect();
    let limits =
        words.windows(2).filter(|pair| ["MaxArraySize", "max_array_tasks"].contains(&pair[0]));
    limits.filter_map(|pair| pair[1].parse().ok()).min().unwrap_or(DEFAULT)
}

/// The script of one array, in which the paths are quoted words.
fn script(program: &Path, dir: &Path, wave: &str, jobs: &[Job]) -> Result<String> {
    let quote = |path: &Path| {
        let quoted = path.to_str().and_then(|text| shlex::try_quote(text).ok());
        quoted
            .map(String::from)
            .ok_or_else(|| Error::in_file(path, "this path cannot stand in a job script"))
    };
    let list: Vec<String> = jobs.iter().map(|(case, item)| format!("'{case} {item}'")).collect();
    Ok(format!(
        "#!/bin/bash\njobs=({})\nexec {} job {} {wave} ${{jobs[${{SLURM_ARRAY_TASK_ID:-0}}]}} --threads \"${{SLURM_CPUS_PER_TASK:-1}}\"\n",
        list.join(" "),
        quote(program)?,
        quote(dir)?
    ))
}

impl Plan {
    /// The same plan, readable from any working folder.
    pub(crate) fn absolute(mut self) -> Self {
        for data in self
            .data
            .iter_mut()
            .filter(|data| Path::new(&data.0.data).exists() || data.0.test_data.is_some())
        {
            data.0 = data.0.absolute();
        }
        for path in [&mut self.checkpoint, &mut self.baseline].into_iter().flatten() {
            *path = std::path::absolute(&path).unwrap_or_else(|_| path.clone());
        }
        self
    }
}

impl Session<'_> {
    fn logs(&self) -> PathBuf {
        self.dir.join("slurm")
    }

    /// The jobs of a wave whose work the folder lacks.
    fn due(&self, wave: Wave) -> Vec<Job> {
        let (cases, store) = (&self.manifest.cases, self.store());
        let of_case = |(index, entry): (usize, &super::Entry)| {
            let items: Vec<u64> = match wave {
                Wave::Reference => {
                    let is_first =
                        cases[..index].iter().all(|other| other.problem_key != entry.problem_key);
                    Vec::from_iter(
                        (is_first && store.get::<Optima>(&entry.problem_key).is_none())
                            .then_some(0),
                    )
                }
                Wave::Prepare => {
                    let unready = entry
                        .runners()
                        .zip(0..)
                        .filter(|(e, _)| !e.direct && store.get::<Prepared>(&e.key).is_none());
                    unready.map(|(_, number)| number).collect()
                }
                Wave::Run => self
                    .manifest
                    .settings
                    .seed_range()
                    .filter(|&seed| self.missing(entry, seed) > 0)
                    .collect(),
                Wave::Collect => Vec::from_iter((index == 0).then_some(0)),
            };
            items.into_iter().map(move |item| (index, item))
        };
        cases.iter().enumerate().flat_map(of_case).collect()
    }

    /// This folder's jobs that SLURM still has, a line for each.
    pub(crate) fn queued(&self) -> Result<Vec<String>> {
        let Ok(ours) = fs::read_to_string(self.logs().join(JOBS)) else { return Ok(Vec::new()) };
        let queue = call(Command::new("squeue").args(["--noheader", "--format=%F %i %j %T"]), "")?;
        let lines = queue.lines().filter_map(|line| line.split_once(' '));
        Ok(lines
            .filter(|(array, _)| ours.lines().any(|id| id == *array))
            .map(|(_, job)| job.into())
            .collect())
    }

    /// Submits the work that the folder lacks, and gives the number of jobs.
    pub(crate) fn submit(&mut self, resources: &Resources) -> Result<usize> {
        let largest = largest_array(&call(Command::new("scontrol").args(["show", "config"]), "")?);
        self.begin()?;
        let failed = |cause| Error::writing(&self.logs(), cause);
        fs::create_dir_all(self.logs()).map_err(failed)?;
        let (program, dir) = (
            std::env::current_exe().map_err(failed)?,
            std::path::absolute(&self.dir).map_err(failed)?,
        );
        // SLURM reads the path of a log as a pattern, in which a backslash cannot be written.
        let logs =
            dir.to_str().filter(|text| !text.contains('\\')).map(|text| text.replace('%', "%%"));
        let logs =
            logs.ok_or_else(|| Error::in_file(&dir, "SLURM cannot write logs to this path"))?;
        let Resources { partition, account, time, mem, cpus } = resources;
        let flags = [("partition", partition), ("account", account), ("time", time), ("mem", mem)];
        let (mut submitted, mut earlier, mut count) = (String::new(), Vec::<String>::new(), 0);
        for &wave in Wave::value_variants() {
            let (name, mut ids) = (format!("{wave:?}").to_lowercase(), Vec::new());
            // A cluster that allows no arrays gets single jobs.
            for jobs in self.due(wave).chunks(largest.max(1)) {
                let mut sbatch = Command::new("sbatch");
                sbatch.current_dir(&dir).args([
                    "--parsable",
                    &format!("--job-name=rmo-{name}"),
                    &format!("--cpus-per-task={cpus}"),
                ]);
                sbatch.arg(format!("--output={logs}/slurm/%x-%j.log"));
                sbatch.args(
                    flags
                        .iter()
                        .filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?))),
                );
                sbatch.args((jobs.len() > 1).then(|| format!("--array=0-{}", jobs.len() - 1)));
                sbatch.args(
                    (!earlier.is_empty())
                        .then(|| format!("--dependency=afterany:{}", earlier.join(":"))),
                );
                let answer = call(&mut sbatch, &script(&program, &dir, &name, jobs)?)?;
                let id = answer.trim().split(';').next().unwrap_or_default().to_owned();
                submitted += &format!("{id}\n");
                crate::files::replace(&self.logs().join(JOBS), &submitted)?;
                ids.push(id);
                count += jobs.len();
            }
            earlier.extend(ids);
        }
        Ok(count)
    }

    /// Does one job of a wave before the collection.
    pub(crate) fn do_job(&mut self, wave: Wave, (case, item): Job) -> Result<()> {
        let unknown = || Error::input("the manifest has no such job");
        let entry = self.manifest.cases.get(case).ok_or_else(unknown)?.clone();
        if wave == Wave::Run {
            return self.work_on(&entry, &[item]);
        }
        let stage = self.stage(&entry)?;
        if wave == Wave::Prepare {
            let entrant = entry.runners().nth(item as usize).ok_or_else(unknown)?;
            self.prepare(&entry, entrant, &stage, &ProgressBar::hidden())?
                .map_err(Error::Failed)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smaller_of_both_array_limits_holds() {
        assert_eq!(largest_array("MaxArraySize            = 40\nMaxJobCount = 9\n"), 40);
        assert_eq!(
            largest_array("MaxArraySize = 40\nSchedulerParameters = defer,max_array_tasks=7\n"),
            7
        );
    }

    #[cfg(unix)]
    #[test]
    fn paths_stay_text_in_the_script() {
        let dir = Path::new("/a b/$(exit 3); `x` 'q\"\n#SBATCH --hold");
        let script = script(Path::new("echo"), dir, "run", &[(0, 1), (2, 3)]).unwrap();
        let printed = call(
            Command::new("bash").env("SLURM_ARRAY_TASK_ID", "1").env("SLURM_CPUS_PER_TASK", "4"),
            &script,
        );
        assert_eq!(printed.unwrap(), format!("job {} run 2 3 --threads 4\n", dir.display()));
    }
}
