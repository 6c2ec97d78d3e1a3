//! Runs a pipeline, with the instruments that find out which pass did what.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use flint_ir::print::{self, Printer};

use crate::analysis::cache::Analyses;
use crate::pass::Work;
use crate::passes::inline::Inliner;
use crate::passes::module::references::References;
use crate::pipeline::{Pipeline, Stage, Step};
use crate::prelude::*;
use crate::threads;

/// Says what is wrong with a module, if anything is.
pub type Verifier<'a> = &'a dyn Fn(&Module) -> Result<(), String>;

/// What to report while passes run.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Instruments {
    /// `-stats`
    pub stats: bool,
    /// `-time-passes`
    pub time_passes: bool,
    /// `-print-after-all`
    pub print_after_all: bool,
    /// `-verify-each`
    pub verify_each: bool,
    /// `-opt-bisect-limit`: each pass is announced, and only this many run. A negative limit lets all run.
    pub bisect_limit: Option<i64>,
}

/// Why a run stopped.
#[derive(Debug)]
pub enum RunError {
    /// The verifier refused the module after this pass, in these words.
    Broken(&'static str, String),
    /// A report could not be written. With [`io::ErrorKind::Unsupported`], a pass met code that it cannot lower.
    Io(io::Error),
}

impl From<io::Error> for RunError {
    fn from(error: io::Error) -> Self {
        RunError::Io(error)
    }
}

/// What a pass is run on.
#[derive(Clone, Copy)]
enum Unit<'a> {
    Module,
    Group(&'a [GlobalId]),
    Function(GlobalId, &'a Analyses),
}

struct Manager<'a> {
    module: &'a mut Module,
    session: Session,
    instruments: Instruments,
    verifier: Verifier<'a>,
    log: &'a mut dyn Write,
    /// How many passes have been announced.
    counter: i64,
    threads: usize,
}

impl Pipeline {
    /// Runs the passes on a verified module. What the instruments and `aa-eval` have to say goes to `log`.
    pub fn run(
        &self,
        module: &mut Module,
        instruments: Instruments,
        verifier: Verifier,
        log: &mut dyn Write,
    ) -> Result<(), RunError> {
        let mut session = Session { stats: instruments.stats.then(BTreeMap::new), ..Session::default() };
        session.times = instruments.time_passes.then(BTreeMap::new);
        session.public_names = self.public_names.iter().map(|name| name.as_bytes().to_vec()).collect();
        session.has_assumptions = module.globals.find("llvm.assume").is_some();
        for constant in (0..if self.stages.is_empty() { 0 } else { module.ctx.constant_count() }).map(Constant::new) {
            if let ConstantKind::BlockAddress(function, block) = *module.ctx.constant(constant) {
                Arc::make_mut(&mut session.addressed_blocks).insert((function, block));
            }
        }
        let mut manager =
            Manager { module, session, instruments, verifier, log, counter: 0, threads: self.threads.max(1) };
        self.stages.iter().try_for_each(|stage| manager.run_stage(stage))?;
        Ok(manager.report()?)
    }
}

impl Manager<'_> {
    fn functions(&self) -> Vec<GlobalId> {
        self.module.globals.bodies().map(|(id, _)| id).collect()
    }

    fn run_stage(&mut self, stage: &Stage) -> Result<(), RunError> {
        match stage {
            Stage::Module(step) => self.run_step(step, Unit::Module, None),
            Stage::Functions(steps) => self.run_on_functions(steps, &self.functions()),
            Stage::BottomUp(steps) => self.run_bottom_up(steps),
        }
    }

    fn run_on_functions(&mut self, steps: &[Step], functions: &[GlobalId]) -> Result<(), RunError> {
        let Instruments { print_after_all, verify_each, bisect_limit, .. } = self.instruments;
        let is_watched = print_after_all || verify_each || bisect_limit.is_some();
        // Even one thread goes through a fork, so that nothing can tell how many there were.
        let useful = threads::useful_threads(self.module, steps, functions);
        if useful > 1 && !is_watched {
            threads::run(self.module, &mut self.session, steps, functions, useful.min(self.threads));
            return Ok(self.pass_on_messages()?);
        }
        for &id in functions {
            let analyses = Analyses::resuming(self.session.settled.remove(&id));
            let module_has_assumptions = self.session.has_assumptions;
            self.session.narrow_to(self.module, self.module.globals[id].body().expect("the function is defined"));
            for step in steps {
                self.run_step(step, Unit::Function(id, &analyses), None)?;
            }
            let body = self.module.globals[id].body_mut().expect("the function is defined");
            let marks = analyses.settled_marks(body);
            // A thread would have done so too, and the numbers of instructions can decide between equals.
            if useful > 1 {
                body.compact();
            }
            self.session.keep_settled(self.module, id, marks);
            self.session.has_assumptions |= module_has_assumptions;
        }
        Ok(())
    }

    fn run_bottom_up(&mut self, steps: &[Step]) -> Result<(), RunError> {
        let references = References::new(self.module);
        let mut inliner = Inliner::new(self.module, &references);
        // Passes that follow `inline<defer>` wait with a function that is about to become part of its one caller.
        let defers = |step: &Step| matches!(step.work, Work::Inline(options) if options.defers);
        let (first, rest) = steps.split_at(steps.iter().position(defers).map_or(steps.len(), |at| at + 1));
        let mut waiting = Vec::new();
        for mut wave in references.waves(self.module) {
            self.run_on_wave(first, &wave, &mut inliner)?;
            if !rest.is_empty() {
                let will_move = |group: &mut Vec<_>| matches!(group[..], [id] if inliner.will_absorb(self.module, id));
                waiting.push(wave.extract_if(.., will_move).collect::<Vec<_>>());
                self.run_on_wave(rest, &wave, &mut inliner)?;
            }
        }
        for mut wave in waiting {
            wave.retain(|group| !inliner.has_absorbed(group[0]));
            self.run_on_wave(rest, &wave, &mut inliner)?;
        }
        inliner.remove_dead_functions(self.module, &mut self.session);
        Ok(())
    }

    /// Runs passes on groups of functions, of which none calls another.
    fn run_on_wave(&mut self, steps: &[Step], wave: &[Vec<GlobalId>], inliner: &mut Inliner) -> Result<(), RunError> {
        let is_on_functions = |step: &Step| matches!(step.work, Work::Function(_));
        for run in steps.chunk_by(|a, b| is_on_functions(a) && is_on_functions(b)) {
            if is_on_functions(&run[0]) {
                let mut functions = wave.concat();
                functions.retain(|&id| !inliner.has_absorbed(id));
                self.run_on_functions(run, &functions)?;
                continue;
            }
            for group in wave {
                self.run_step(&run[0], Unit::Group(group), Some(inliner))?;
            }
        }
        Ok(())
    }

    fn name_of(&self, unit: Unit) -> String {
        let name = |&id: &GlobalId| String::from_utf8_lossy(self.module.globals[id].name());
        match unit {
            Unit::Module => "[module]".into(),
            Unit::Group(group) => format!("({})", group.iter().map(name).collect::<Vec<_>>().join(", ")),
            Unit::Function(id, _) => name(&id).into(),
        }
    }

    /// Announces a pass for `-opt-bisect-limit`, and says whether it is within the limit.
    fn is_within_limit(&mut self, name: &str, unit: Unit) -> io::Result<bool> {
        let Some(limit) = self.instruments.bisect_limit else { return Ok(true) };
        self.counter += 1;
        let runs = limit < 0 || self.counter <= limit;
        let (verb, unit) = (if runs { "running" } else { "NOT running" }, self.name_of(unit));
        writeln!(self.log, "BISECT: {verb} pass ({}) {name} on {unit}", self.counter).map(|()| runs)
    }

    fn run_step(&mut self, step: &Step, unit: Unit, inliner: Option<&mut Inliner>) -> Result<(), RunError> {
        let pass = step.pass;
        let is_skipped = matches!(unit, Unit::Function(id, _) if step.is_skipped_on(self.module, id));
        if is_skipped || (!step.is_required() && !self.is_within_limit(pass.name, unit)?) {
            return Ok(());
        }
        let (module, session) = (&mut *self.module, &mut self.session);
        match (&step.work, unit, inliner) {
            (_, Unit::Function(id, analyses), _) => step.run_on_function(module, session, id, analyses),
            (Work::Group(run), Unit::Group(group), _) => step.account(session, |session| run(module, session, group)),
            (Work::Inline(options), Unit::Group(group), Some(inliner)) => {
                step.account(session, |session| inliner.run(module, session, group, *options));
            }
            (Work::Module(pass), ..) => step.account(session, |session| pass.run(module, session)),
            (Work::Verify, ..) => {}
            _ => unreachable!("{} is in a stage of another kind", pass.name),
        }
        self.pass_on_messages()?;
        if self.instruments.print_after_all {
            self.print_after(pass.title, unit)?;
        }
        if self.instruments.verify_each || matches!(step.work, Work::Verify) {
            (self.verifier)(self.module).map_err(|message| RunError::Broken(pass.name, message))?;
        }
        Ok(())
    }

    fn pass_on_messages(&mut self) -> io::Result<()> {
        if !self.session.log.is_empty() {
            self.log.write_all(&std::mem::take(&mut self.session.log))?;
        }
        match self.session.refusal.take() {
            Some(refusal) => Err(io::Error::new(io::ErrorKind::Unsupported, refusal)),
            None => Ok(()),
        }
    }

    fn print_after(&mut self, title: &str, unit: Unit) -> io::Result<()> {
        writeln!(self.log, "; *** IR Dump After {title} on {} ***", self.name_of(unit))?;
        let functions = match &unit {
            Unit::Module => return self.log.write_all(&print::module(self.module)),
            Unit::Group(group) => group,
            Unit::Function(id, _) => std::slice::from_ref(id),
        };
        let mut printer = Printer::new(self.module);
        functions
            .iter()
            .try_for_each(|&id| self.log.write_all(&printer.function(id, self.module.globals[id].body()).take()))
    }

    fn report(&mut self) -> io::Result<()> {
        let rule = format!("==={}===", "-".repeat(73));
        if let Some(stats) = self.session.stats.as_ref().filter(|stats| !stats.is_empty()) {
            writeln!(self.log, "{rule}\n{:>54}\n{rule}\n", "... Statistics Collected ...")?;
            let digits = stats.values().max().map_or(0, |most| most.to_string().len());
            let width = stats.keys().map(|stat| stat.0.len()).max().unwrap_or(0);
            stats.iter().try_for_each(|(Stat(pass, what), count)| {
                writeln!(self.log, "{count:>digits$} {pass:<width$} - {what}")
            })?;
            writeln!(self.log)?;
        }
        if let Some(times) = &self.session.times {
            let total = times.values().sum::<Duration>().as_secs_f64();
            writeln!(self.log, "{rule}\n{:>54}\n{rule}", "Pass execution timing report")?;
            writeln!(self.log, "  Total Execution Time: {total:.4} seconds\n\n   ---Wall Time---  --- Name ---")?;
            let mut rows: Vec<_> = times.iter().map(|(&title, time)| (title, time.as_secs_f64())).collect();
            rows.sort_by(|a, b| b.1.total_cmp(&a.1));
            for (title, time) in rows.into_iter().chain([("Total", total)]) {
                writeln!(self.log, "  {time:7.4} ({:5.1}%)  {title}", 100.0 * time / total.max(f64::MIN_POSITIVE))?;
            }
        }
        Ok(())
    }
}
