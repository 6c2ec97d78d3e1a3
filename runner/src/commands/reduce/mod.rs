//! `lit reduce`: the smallest test that fails in the same way.
//!
//! A [`Draft`] of the test is shrunk in rounds: its commands first, since fewer of them make every later trial quicker, and
//! then its content. The [`Jury`] runs each candidate as a test, and accepts it if it has the original's [`Symptom`].

mod content;
mod draft;
mod jury;
mod run_lines;
mod symptom;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use flint_reducer::{Search, Stopped};

use crate::cli::Reduce;
use crate::model::tool::Tool;
use crate::run::schedule::Plan;
use crate::settings::{Execution, Setup};
use crate::suite::discover::{Discovered, discover};
use crate::sys::console::{print, warn};
use crate::sys::scratch::Scratch;
use crate::sys::stamp::Stamp;
use crate::sys::{self, files, text};
use draft::Draft;
use jury::Jury;

/// Runs the command.
pub fn main(options: &Reduce) -> Result<u8> {
    // Candidates are read here, and may be nested as deeply as the compiler allows.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(flint_compiler::STACK_SIZE);
        thread.spawn_scoped(scope, || run(options))?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn run(options: &Reduce) -> Result<u8> {
    let scratch = Scratch::new()?;
    // External tools start warm, and a tree's own `not` does not hide the command behind it.
    let builtin = [&options.setup.builtin[..], &[Tool::Not]].concat();
    let setup = Setup { fast: true, builtin, ..options.setup.clone() };
    let Discovered { tests, python, .. } = discover(&options.inputs, &setup, &scratch)?;
    let [test] = tests.as_slice() else { bail!("reduce takes one test, but the paths name {}", tests.len()) };
    ensure!(test.format.has_script(), "reduce needs a test with RUN lines");
    let output = options.output.clone().unwrap_or_else(|| free_name_beside(&test.source));
    let identity = |path: &Path| Stamp::of(path).map(Stamp::identity);
    let is_original = output.exists() && identity(&output) == identity(&test.source);
    ensure!(!is_original, "{} is the test itself, which is never overwritten", output.display());

    let execution = Execution { workers: options.workers, ..Execution::default() };
    let plan = Plan::new(&tests, &execution, python.as_ref())?;
    let original = files::read(&test.source)?;
    let jury = Jury::convene(&plan, test, &original, execution.worker_count(), &output)?;
    print(&format!("Keeping: {}\n", jury.symptom()))?;
    if jury.symptom().is_vague() {
        warn(format_args!("the command says nothing of why it fails, so an empty input may fail in the same way"));
    }

    let mut search = Search::new(&jury);
    let ending = match shrink(&mut search, &jury, text::content(&original)?) {
        Ok(()) => "Reduced",
        Err(Stopped::Interrupted) => "Interrupted after reducing",
        Err(Stopped::Failed(message)) => bail!("{message}"),
    };
    let (trials, best) = (search.trials(), jury.dismiss());
    let size = |bytes: &[u8]| format!("{} lines ({} bytes)", text::lines(bytes).count(), bytes.len());
    let (before, after) = (size(&original), size(&best));
    print(&format!("{ending} {before} to {after} in {trials} trials: {}\n", files::shorten(&output).display()))?;
    Ok(sys::interrupt().unwrap_or(0))
}

/// `a.reduced.ll` for `a.ll`, or if an earlier result is there, `a.reduced-2.ll` and so on.
fn free_name_beside(source: &Path) -> PathBuf {
    let name = |number: usize| {
        let mut ending =
            std::ffi::OsString::from(if number == 1 { "reduced".into() } else { format!("reduced-{number}") });
        if let Some(extension) = source.extension() {
            ending.extend([".".as_ref(), extension]);
        }
        source.with_extension(ending)
    };
    (1..).map(name).find(|path| path.symlink_metadata().is_err()).expect("a folder has only so many files")
}

fn shrink(search: &mut Search<'_>, jury: &Jury<'_>, original: &[u8]) -> Result<(), Stopped> {
    let mut draft = Draft::parse(original);
    if !search.adopt("directives", &draft.text())? {
        // Where its lines stand matters to the test.
        let mut lines = Vec::from_iter(text::lines(original));
        while search.remove_from("lines", &mut lines, |line| !draft::has_directive(line), |lines| lines.concat())? {}
        return Ok(());
    }
    run_lines::expand_levels(search, jury, &mut draft)?;
    let mut smallest = usize::MAX;
    while draft.text().len() < smallest {
        smallest = draft.text().len();
        run_lines::shrink(search, &mut draft)?;
        content::shrink(search, &mut draft)?;
    }
    Ok(())
}
