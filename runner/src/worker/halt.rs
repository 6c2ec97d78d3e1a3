//! Stops a test before one of its commands, and saves that command for `--wrap`.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};

use super::shell::hook::{Call, Captured, Stage, StageHook};
use crate::model::breakpoint::{Breakpoint, Halted};
use crate::sys::files;

/// The hook. Without a breakpoint it claims nothing, but a script still runs in the shell in which it could be stopped.
pub struct Halt {
    breakpoint: Option<Breakpoint>,
    passed: AtomicUsize,
}

impl Halt {
    pub fn new(breakpoint: Option<Breakpoint>) -> Halt {
        Halt { breakpoint, passed: AtomicUsize::new(0) }
    }
}

impl StageHook for Halt {
    fn claims(&self, stage: &Stage) -> bool {
        self.breakpoint.as_ref().is_some_and(|breakpoint| stage.is_named(&breakpoint.program))
    }

    fn run(&self, call: Call<'_>) -> Result<Captured> {
        let (breakpoint, stage) = (self.breakpoint.as_ref().expect("the stage was claimed"), call.stage);
        let line = call.shell.line();
        if breakpoint.line.is_some_and(|wanted| wanted != line) {
            return call.run();
        }
        let passed = self.passed.fetch_add(1, Ordering::Relaxed);
        if passed < breakpoint.repeats {
            return call.run();
        }
        // A later stage of the pipeline may have the same name.
        if passed == breakpoint.repeats {
            let variables = stage.environment.all().into_iter();
            let halted = Halted {
                line,
                program: stage.report(Default::default()).program.map(Into::into),
                arguments: stage.arguments().into(),
                directory: stage.directory.as_os_str().into(),
                environment: variables.map(|(name, value)| (name.into(), value.into())).collect(),
            };
            files::write(Path::new(&breakpoint.input_file), call.input)?;
            files::write(Path::new(&breakpoint.command_file), &postcard::to_stdvec(&halted)?)?;
        }
        bail!("stopped for --wrap")
    }
}
