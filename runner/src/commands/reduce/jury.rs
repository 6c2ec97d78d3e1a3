//! Runs the candidates of a reduction as tests, one on each worker.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use flint_reducer::{Judge, Stopped};
use indicatif::ProgressBar;
use tempfile::TempPath;

use super::symptom::Symptom;
use crate::model::config::Config;
use crate::model::event::Record;
use crate::model::job::Job;
use crate::model::outcome::{Code, Outcome};
use crate::model::test::{OUTPUT_FOLDER, Test};
use crate::report;
use crate::run::schedule::{Plan, Seat};
use crate::sys::{self, child, files};

/// A candidate may well loop for ever. It gets this many times as long as the original took, and at least `PATIENCE`.
const SLOWDOWN: u32 = 5;
const PATIENCE: Duration = Duration::from_secs(2);
/// How the name of a candidate's file starts.
const PREFIX: &str = ".reduce-";
const RANDOM_LETTERS: usize = 8;

/// A worker, with a file and a folder for `%t` of its own.
struct Juror<'a> {
    seat: Seat<'a>,
    job: Job,
    /// Beside the original, so that `%S` and relative includes mean the same. Its name hides it from discovery.
    file: TempPath,
}

/// The judge of a reduction, which also keeps the best candidate in the output file.
pub struct Jury<'a> {
    jurors: Vec<Mutex<Juror<'a>>>,
    config: Arc<Config>,
    symptom: Symptom,
    output: &'a Path,
    best: Mutex<Vec<u8>>,
    progress: ProgressBar,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failed(error: anyhow::Error) -> Stopped {
    if sys::interrupt().is_some() { Stopped::Interrupted } else { Stopped::Failed(format!("{error:#}")) }
}

impl<'a> Juror<'a> {
    fn new(plan: &'a Plan<'a>, test: &Test, number: usize) -> Result<Juror<'a>> {
        let folder = test.source.parent().unwrap_or(&test.source);
        let mut ending = std::ffi::OsString::from("-");
        ending.push(test.source.file_name().unwrap_or_default());
        let file =
            tempfile::Builder::new().prefix(PREFIX).rand_bytes(RANDOM_LETTERS).suffix(&ending).tempfile_in(folder);
        let file = file.with_context(|| format!("cannot write beside {}", test.source.display()))?.into_temp_path();
        let candidate = Test { source: file.to_path_buf(), ..test.clone() };
        let output_name = format!("{OUTPUT_FOLDER}/reduce-{}-{number}", std::process::id());
        let job = Job::new(&[&candidate], &output_name, plan.job(&[test]).options);
        Ok(Juror { seat: plan.seat(number, &|| sys::interrupt().is_some()), job, file })
    }

    fn run(&mut self, text: &[u8], config: &Arc<Config>) -> Result<Outcome> {
        // What an earlier candidate has left would stand in for the RUN line that made it.
        self.clear_output();
        std::fs::write(&self.file, text).with_context(|| format!("cannot write {}", self.file.display()))?;
        let outcome = self.seat.executor.execute(&self.job, config, self.seat.should_stop).remove(0);
        child::check_interrupt()?;
        Ok(outcome)
    }

    fn clear_output(&self) {
        let _ = std::fs::remove_dir_all(self.job.output_folder());
    }
}

impl Drop for Juror<'_> {
    fn drop(&mut self) {
        self.clear_output();
        // A tool may have named its output after the candidate, as `llc` and `cc -c` do.
        let name = self.file.file_name().unwrap_or_default().as_encoded_bytes();
        let own_prefix = &name[..PREFIX.len() + RANDOM_LETTERS];
        for folder in [self.file.parent().unwrap_or(&self.file), &self.job.directory()] {
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                if entry.file_name().as_encoded_bytes().starts_with(own_prefix) {
                    let _ = std::fs::remove_file(entry.path());
                }
            }
        }
    }
}

impl<'a> Jury<'a> {
    /// Finds out how `test`, whose text is `original`, fails.
    pub fn convene(
        plan: &'a Plan<'a>,
        test: &Test,
        original: &[u8],
        size: usize,
        output: &'a Path,
    ) -> Result<Jury<'a>> {
        let mut config = Config::clone(&test.config);
        // A candidate that has lost its checks must not fail for that.
        config.strict = false;
        // LLVM's tools would spend most of their time on a backtrace that no one reads.
        Arc::make_mut(&mut config.environment).insert("LLVM_DISABLE_SYMBOLIZATION".into(), "1".into());
        let mut jurors = (0..size).map(|number| Juror::new(plan, test, number)).collect::<Result<Vec<_>>>()?;

        let start = Instant::now();
        let outcome = jurors[0].run(original, &Arc::new(config.clone()))?;
        let Some(symptom) = Symptom::of(&outcome) else {
            let candidate = jurors[0].file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let account = report::account(&Record::not_run(test, outcome));
            let account = account.replace(&candidate, &test.source.file_name().unwrap_or_default().to_string_lossy());
            bail!("no command of the test fails, so there is nothing to keep:\n{account}");
        };
        if outcome.code != Code::Timeout {
            let limit = PATIENCE.max(start.elapsed() * SLOWDOWN);
            config.timeout = Some(config.timeout.map_or(limit, |timeout| timeout.min(limit)));
        }
        let config = Arc::new(config);
        let again = Symptom::of(&jurors[size - 1].run(original, &config)?);
        ensure!(again.as_ref() == Some(&symptom), "the test does not fail in the same way each time it runs");

        let jurors = jurors.into_iter().map(Mutex::new).collect();
        let jury = Jury {
            jurors,
            config,
            symptom,
            output,
            best: Mutex::new(original.into()),
            progress: ProgressBar::new_spinner(),
        };
        files::write(output, original)?;
        Ok(jury)
    }

    pub fn symptom(&self) -> &Symptom {
        &self.symptom
    }

    /// The first line that a command prints if it succeeds, as a RUN line of the test's suite.
    pub fn output_of(&self, command: &str) -> Result<Option<String>, Stopped> {
        let mut juror = locked(&self.jurors[0]);
        let wanted_transcript = std::mem::replace(&mut juror.job.options.wants_transcript, true);
        let outcome = juror.run(format!("RUN: {command}\n").as_bytes(), &self.config).map_err(failed)?;
        juror.job.options.wants_transcript = wanted_transcript;
        let line = outcome.transcript.lines().find_map(|line| line.strip_prefix("# | "));
        Ok(line.filter(|_| outcome.code == Code::Pass).map(String::from))
    }

    /// Ends the reduction, and returns the best candidate.
    pub fn dismiss(&self) -> Vec<u8> {
        self.progress.finish_and_clear();
        std::mem::take(&mut locked(&self.best))
    }
}

impl Judge for Jury<'_> {
    fn seats(&self) -> usize {
        self.jurors.len()
    }

    fn is_interesting(&self, seat: usize, text: &[u8]) -> Result<bool, Stopped> {
        let outcome = locked(&self.jurors[seat]).run(text, &self.config).map_err(failed)?;
        self.progress.tick();
        Ok(Symptom::of(&outcome).as_ref() == Some(&self.symptom))
    }

    fn keep(&self, step: &str, text: &[u8]) -> Result<(), Stopped> {
        files::write(self.output, text).map_err(failed)?;
        self.progress.set_message(format!("{} bytes, after {step}", text.len()));
        text.clone_into(&mut locked(&self.best));
        Ok(())
    }
}
