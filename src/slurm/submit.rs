//! Submitting a folder's work, wholly or not at all.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use super::queue::{Submitted, call};
use super::work::{self, Wave};
use crate::folder::Session;
use crate::{Error, Result};

/// Each element of an array counts against a user's limit on submitted jobs, which is often 1,000
/// and at some sites a few hundred. This leaves room for the user's other work.
pub const DEFAULT_MAX_JOBS: usize = 100;

/// What the jobs may use.
#[derive(Debug, Clone)]
pub struct Resources {
    /// The flags of `sbatch` that the user gave, each as its name and its value.
    pub flags: Vec<(&'static str, String)>,
    /// The most jobs, where each element of an array is one.
    pub max_jobs: usize,
}

/// The least value of some settings in the output of `scontrol show config`.
fn limit(config: &str, names: &[&str]) -> Option<usize> {
    let words: Vec<&str> =
        config.split([' ', '=', ',', '\n']).filter(|word| !word.is_empty()).collect();
    words
        .windows(2)
        .filter(|pair| names.contains(&pair[0]))
        .filter_map(|pair| pair[1].parse().ok())
        .min()
}

/// The script of an array whose first element is job number `first`. Paths in it are quoted words.
fn script(program: &[OsString], dir: &Path, first: usize) -> Result<String> {
    let quote = |word: &OsStr| {
        let quoted = word.to_str().and_then(|text| shlex::try_quote(text).ok());
        quoted.map(String::from).ok_or_else(|| {
            Error::in_file(Path::new(word), "this path cannot stand in a job script")
        })
    };
    let words = program.iter().map(OsString::as_os_str).chain([OsStr::new("job"), dir.as_os_str()]);
    Ok(format!(
        "#!/bin/bash\nexec {} $(({first} + ${{SLURM_ARRAY_TASK_ID:-0}})) --threads \"${{SLURM_CPUS_PER_TASK:-1}}\"\n",
        words.map(quote).collect::<Result<Vec<_>>>()?.join(" ")
    ))
}

/// Submits the work that a folder lacks, and gives the number of jobs. Each calls `program`.
pub fn submit(session: &mut Session, resources: &Resources, program: &[OsString]) -> Result<usize> {
    /// SLURM's own default.
    const MAX_ARRAY_SIZE: usize = 1001;
    let config = call(Command::new("scontrol").args(["show", "config"]), "")?;
    // A cluster that allows no arrays gets single jobs.
    let array_size =
        limit(&config, &["MaxArraySize", "max_array_tasks"]).unwrap_or(MAX_ARRAY_SIZE).max(1);
    // All users share the controller's limit, and jobs count against it for a while after their end.
    let max_jobs = limit(&config, &["MaxJobCount"])
        .map_or(usize::MAX, |count| count / 2)
        .clamp(1, resources.max_jobs);

    session.begin()?;
    let dir =
        std::path::absolute(session.dir()).map_err(|cause| Error::in_file(session.dir(), cause))?;
    let waves = work::waves(session.benchmark(), max_jobs);
    work::write(&dir, &waves)?;
    let mut submitted = Submitted::default();
    let outcome = submit_waves(&dir, &waves, array_size, resources, program, &mut submitted);
    if let Err(cause) = outcome {
        let state = match submitted.cancel() {
            Ok(()) => "No job is left in the queue".into(),
            Err(cause) => {
                format!("Jobs {} may still be queued, as {cause}", submitted.ids.join(", "))
            }
        };
        return Err(Error::Failed(format!(
            "{cause}\n{state}. If a limit on jobs is the cause, lower --max-jobs"
        )));
    }
    session.release();
    Ok(waves.iter().map(|(_, jobs)| jobs.len()).sum())
}

fn submit_waves(
    dir: &Path,
    waves: &[Wave],
    array_size: usize,
    resources: &Resources,
    program: &[OsString],
    submitted: &mut Submitted,
) -> Result<()> {
    // SLURM reads the path of a log as a pattern, in which a backslash cannot be written.
    let logs = dir.to_str().filter(|text| !text.contains('\\')).map(|text| text.replace('%', "%%"));
    let logs = logs.ok_or_else(|| Error::in_file(dir, "SLURM cannot write logs to this path"))?;
    let mut first = 0;
    for (name, jobs) in waves {
        let earlier = submitted.ids.join(":");
        for array in jobs.chunks(array_size) {
            let mut sbatch = Command::new("sbatch");
            // These would turn a job into an array, or hold sbatch until its end. The last is that of
            // an array from which rmo itself was started.
            for variable in ["SBATCH_ARRAY_INX", "SBATCH_WAIT", "SLURM_ARRAY_TASK_ID"] {
                sbatch.env_remove(variable);
            }
            sbatch.current_dir(dir).args(["--parsable", &format!("--job-name=rmo-{name}")]);
            sbatch.arg(format!("--output={logs}/slurm/%x-%j.log"));
            sbatch.args(resources.flags.iter().map(|(flag, value)| format!("--{flag}={value}")));
            sbatch.args((array.len() > 1).then(|| format!("--array=0-{}", array.len() - 1)));
            sbatch.args((!earlier.is_empty()).then(|| format!("--dependency=afterany:{earlier}")));
            let answer = call(&mut sbatch, &script(program, dir, first)?)?;
            // A site's wrapper may print lines of its own before the answer, which is `ID[;CLUSTER]`.
            let mut parts =
                answer.trim().lines().last().unwrap_or_default().split(';').map(String::from);
            submitted.ids.extend(parts.next());
            submitted.cluster = parts.next();
            submitted.write(dir)?;
            first += array.len();
        }
    }
    submitted.is_whole = true;
    submitted.write(dir)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smaller_of_both_array_limits_holds() {
        let largest = |config| limit(config, &["MaxArraySize", "max_array_tasks"]);
        assert_eq!(largest("MaxArraySize            = 40\nMaxJobCount = 9\n"), Some(40));
        assert_eq!(
            largest("MaxArraySize = 40\nSchedulerParameters = defer,max_array_tasks=7\n"),
            Some(7)
        );
    }

    #[cfg(unix)]
    #[test]
    fn paths_stay_text_in_the_script() {
        let dir = Path::new("/a b/$(exit 3); `x` 'q\"\n#SBATCH --hold");
        let script = script(&["echo".into(), "a  b".into()], dir, 2).unwrap();
        let mut bash = Command::new("bash");
        let printed =
            call(bash.env("SLURM_ARRAY_TASK_ID", "1").env("SLURM_CPUS_PER_TASK", "4"), &script);
        assert_eq!(printed.unwrap(), format!("a  b job {} 3 --threads 4\n", dir.display()));
    }
}
