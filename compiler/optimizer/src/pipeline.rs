//! Parses the text of `-passes=` into passes with their options.

use std::fmt;

use crate::Settings;
use crate::pass::{Parameter, Work};
use crate::registry::{self, ALIASES, ANALYSES, PASSES, Pass};
use crate::session::Knowledge;

/// How deep `function(...)` and its kin may nest.
const MAX_NESTING: u32 = 32;

/// A sequence of passes.
#[derive(Default)]
pub struct Pipeline {
    pub(crate) stages: Vec<Stage>,
    /// The names that `internalize<preserve-gv=NAME>` gives. They hold for each `internalize` in the pipeline.
    pub(crate) public_names: Vec<String>,
    /// Passes with a parameter that each later one of that name starts with.
    presets: Vec<(String, String)>,
    pub(crate) threads: usize,
}

/// A pass at one place in a pipeline.
pub(crate) struct Step {
    pub(crate) pass: &'static Pass,
    pub(crate) work: Work,
    pub(crate) knowledge: Knowledge,
}

/// Passes that go through the module together.
pub(crate) enum Stage {
    Module(Step),
    /// Each function goes through all of these before the next does.
    Functions(Vec<Step>),
    /// The same for groups of functions, callees first.
    BottomUp(Vec<Step>),
}

/// What is wrong with the text of a pipeline.
#[derive(Debug, PartialEq, Eq)]
pub struct PipelineError(String);

impl fmt::Display for PipelineError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for PipelineError {}

impl Pipeline {
    /// Whether a name is that of a pass, today's or an older one.
    pub fn has_pass(name: &str) -> bool {
        PASSES.iter().any(|pass| pass.name == name) || ALIASES.iter().any(|alias| alias.0 == name)
    }

    /// The names of all passes.
    pub fn pass_names() -> impl Iterator<Item = &'static str> {
        PASSES.iter().map(|pass| pass.name)
    }

    /// The text that `default<LEVEL>` stands for.
    pub fn standard(level: &str) -> Option<String> {
        registry::standard_pipeline(level)
    }

    /// Names a symbol that `internalize` leaves visible.
    pub fn keep_public(&mut self, name: &str) {
        self.public_names.push(name.into());
    }

    /// Lets function passes use this many threads, and not one. It does not change the result.
    pub fn allow_threads(&mut self, threads: usize) {
        self.threads = threads;
    }

    /// Gives a parameter, such as `no-pre`, to each pass of this name that is appended from now on.
    pub fn preset(&mut self, pass: &str, parameter: &str) {
        self.presets.push((pass.into(), parameter.into()));
    }

    /// Adds the passes of a text such as `function(sroa,gvn<no-pre>),globaldce`.
    pub fn append(&mut self, text: &str, settings: Settings) -> Result<(), PipelineError> {
        // As in LLVM, a pipeline that starts with a pass over the call graph is all run over the call graph.
        let first = split(text)?.first().copied().unwrap_or_default();
        let starts_bottom_up = matches!(first.split('<').next(), Some("inline" | "function-attrs"));
        self.parse(text, settings, starts_bottom_up, 0)
    }

    fn parse(&mut self, text: &str, settings: Settings, bottom_up: bool, depth: u32) -> Result<(), PipelineError> {
        if depth > MAX_NESTING {
            return Err(PipelineError(format!("the pipeline is nested more than {MAX_NESTING} deep")));
        }
        for item in split(text)? {
            let (head, inner) = item
                .strip_suffix(')')
                .and_then(|item| item.split_once('('))
                .map_or((item, None), |(head, inner)| (head, Some(inner)));
            let (name, parameters) = head.strip_suffix('>').and_then(|head| head.split_once('<')).unwrap_or((head, ""));
            let unknown = || PipelineError(format!("unknown pass name '{head}'"));
            match (name, inner) {
                (_, Some(_)) if !registry::is_adaptor(name, parameters) => return Err(unknown()),
                ("cgscc" | "devirt", Some(inner)) => {
                    if !bottom_up {
                        self.stages.push(Stage::BottomUp(Vec::new()));
                    }
                    self.parse(inner, settings, true, depth + 1)?;
                }
                (_, Some(inner)) => self.parse(inner, settings, bottom_up && name != "module", depth + 1)?,
                ("default", _) => self.parse(
                    &registry::standard_pipeline(parameters).ok_or_else(unknown)?,
                    settings,
                    false,
                    depth + 1,
                )?,
                ("require" | "invalidate", _) if ANALYSES.contains(&parameters) => {}
                _ if let Some(alias) = ALIASES.iter().find(|alias| alias.0 == head) => {
                    self.parse(alias.1, settings, bottom_up, depth + 1)?
                }
                // The brackets of a printer are part of its name.
                _ if let Some(pass) = find_pass(head) => self.push(pass, "", &settings, bottom_up)?,
                _ => self.push(find_pass(name).ok_or_else(unknown)?, parameters, &settings, bottom_up)?,
            }
        }
        Ok(())
    }

    fn push(
        &mut self,
        pass: &'static Pass,
        parameters: &str,
        settings: &Settings,
        bottom_up: bool,
    ) -> Result<(), PipelineError> {
        let mut work = (pass.make)(settings);
        let presets = self.presets.iter().filter(|preset| preset.0 == pass.name).map(|preset| preset.1.as_str());
        for text in presets.chain(parameters.split(';').filter(|parameter| !parameter.is_empty())) {
            if let Some(kept) = text.strip_prefix("preserve-gv=").filter(|_| pass.name == "internalize") {
                self.public_names.push(kept.into());
            } else if work.set(Parameter::parse(text)).is_none() {
                return Err(PipelineError(format!("unsupported parameter '{text}' of pass '{}'", pass.name)));
            }
        }
        let step = Step { pass, work, knowledge: Knowledge::of(settings) };
        match (&step.work, self.stages.last_mut()) {
            (Work::Module(_) | Work::Verify, _) => self.stages.push(Stage::Module(step)),
            (_, Some(Stage::BottomUp(steps))) if bottom_up => steps.push(step),
            (Work::Function(_), Some(Stage::Functions(steps))) => steps.push(step),
            (Work::Function(_), _) => self.stages.push(Stage::Functions(vec![step])),
            (Work::Group(_) | Work::Inline(_), _) => self.stages.push(Stage::BottomUp(vec![step])),
        }
        Ok(())
    }
}

fn find_pass(name: &str) -> Option<&'static Pass> {
    PASSES.iter().find(|pass| pass.name == name)
}

/// The items between the commas that are outside all brackets.
fn split(text: &str) -> Result<Vec<&str>, PipelineError> {
    let mut depth = 0_i32;
    let is_separator = |character| {
        depth += i32::from(matches!(character, '(' | '<')) - i32::from(matches!(character, ')' | '>'));
        character == ',' && depth == 0
    };
    let items: Vec<&str> = text.split(is_separator).map(str::trim).filter(|_| !text.is_empty()).collect();
    if depth == 0 { Ok(items) } else { Err(PipelineError(format!("unbalanced brackets in the pipeline '{text}'"))) }
}
