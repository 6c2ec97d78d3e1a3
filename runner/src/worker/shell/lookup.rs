//! Which program a command runs, once any `not`, `!` and `env` before it are peeled off.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Shell;
use super::stage::{Program, Stage};
use crate::model::config::Syntax;
use crate::model::tool::{CompilerTool, Tool};
use crate::sys;
use crate::sys::environment::{self, Environment};
use crate::worker::tools::{STANDARD_INPUT, Wrapper};

/// Moves the stage's name past its wrappers, applies them to the stage, and returns the program that is left.
pub fn find_program(stage: &mut Stage, shell: &Shell<'_>) -> Result<Program> {
    let program = peel(stage, shell)?;
    if shell.config.syntax == Syntax::Sh {
        Wrapper::count_negations(&mut stage.wrappers);
    }
    Ok(program)
}

fn peel(stage: &mut Stage, shell: &Shell<'_>) -> Result<Program> {
    loop {
        if stage.name() == "!" && shell.config.syntax == Syntax::Sh && !is_behind_a_program(stage) {
            ensure!(!stage.arguments().is_empty(), "'!' requires a subcommand");
            stage.wrappers.push(Wrapper::Invert);
            stage.name_at += 1;
            continue;
        }
        let found = if shell.config.syntax == Syntax::Bash { as_bash(stage, shell) } else { as_lit(stage, shell)? };
        let own_words = match found {
            Program::Builtin(tool @ (Tool::Not | Tool::Ignore)) => {
                let (wrapper, flags) = Wrapper::parse(tool, stage.arguments())?;
                wrap(stage, wrapper);
                flags
            }
            Program::External(path) if stands_in_for_not(stage, &path, shell) => {
                let (wrapper, flags) = Wrapper::parse(Tool::Not, stage.arguments())?;
                wrap(stage, wrapper.as_llvms_program());
                flags
            }
            Program::Builtin(Tool::Env) => {
                let Some((environment, used)) = apply_env(stage.arguments(), &stage.environment) else {
                    return external(stage, shell);
                };
                stage.environment = environment;
                if used == stage.arguments().len() {
                    return Ok(Program::Builtin(Tool::Env));
                }
                used
            }
            // This stops the test, so that a `not` cannot make a pass of it.
            #[cfg(not(feature = "compiler"))]
            Program::Builtin(tool @ Tool::Compiler(_)) => {
                let (name, absent) = (tool.name(), crate::model::tool::NO_COMPILER);
                anyhow::bail!("{name}: {absent}; set compiler = \"path\" to run the one on PATH");
            }
            Program::Builtin(tool) if needs_a_process(tool, stage, shell) => {
                return if tool.has_link() { Ok(Program::External(shell.job.lit())) } else { external(stage, shell) };
            }
            program => return Ok(program),
        };
        stage.name_at += 1 + own_words;
    }
}

fn wrap(stage: &mut Stage, wrapper: Wrapper) {
    if wrapper.expects_crash() {
        // LLVM's tools would spend most of their time on a backtrace that no one reads.
        stage.environment.set("LLVM_DISABLE_SYMBOLIZATION".into(), Some("1".into()));
    }
    stage.wrappers.push(wrapper);
}

/// In process, /dev/stdout would be the worker's, and neither a limit nor valgrind would hold.
fn needs_a_process(tool: Tool, stage: &Stage, shell: &Shell<'_>) -> bool {
    let is_watched = !shell.config.run_under.is_empty() && matches!(tool, Tool::Compiler(_));
    let is_limited = !shell.state.limits.is_empty();
    let mut streams = stage.arguments().iter().filter(|word| sys::names_own_stream(word));
    match tool {
        // The system's `diff` gives its flags other meanings than lit's does.
        Tool::Diff if shell.config.syntax == Syntax::Sh => streams.any(|word| word != STANDARD_INPUT),
        Tool::Printf => is_limited,
        // Its own test must get the stage's environment.
        Tool::Compiler(CompilerTool::LlvmReduce) => true,
        _ => tool.opens_arguments() && (is_watched || is_limited || streams.next().is_some()),
    }
}

/// Behind a program that stood in for the tree's `not`, lit's own commands are out of reach.
fn is_behind_a_program(stage: &Stage) -> bool {
    stage.wrappers.iter().any(|wrapper| wrapper.is_llvms_program())
}

fn as_lit(stage: &Stage, shell: &Shell<'_>) -> Result<Program> {
    match shell.config.builtin(stage.name()) {
        Some(tool) if !is_behind_a_program(stage) || tool.has_link() => Ok(Program::Builtin(tool)),
        _ => external(stage, shell),
    }
}

/// The folders in which the stage's program is looked for. Where `env` has left no PATH, lit uses the test's.
pub fn search_path<'a>(stage: &'a Stage, shell: &'a Shell<'_>) -> &'a OsStr {
    if shell.config.syntax != Syntax::Sh || is_behind_a_program(stage) {
        return stage.search_path();
    }
    let folders = stage.environment.get("PATH").or_else(|| shell.state.environment.get("PATH"));
    folders.filter(|folders| !folders.is_empty()).unwrap_or(sys::DEFAULT_PATH.as_ref())
}

/// Bash has a few commands of its own, which `env` and `not` cannot run. Any other is whatever PATH has.
fn as_bash(stage: &mut Stage, shell: &Shell<'_>) -> Program {
    let (config, name) = (shell.config, stage.name().to_owned());
    let tool = Path::new(&name).file_name().and_then(|name| Tool::from_name(name.to_str()?));
    match tool {
        Some(tool @ (Tool::Echo | Tool::True | Tool::False | Tool::Colon | Tool::State(_)))
            if stage.name_at == 0 && name == tool.name() =>
        {
            return Program::Builtin(tool);
        }
        Some(tool) if config.forced_builtins.contains(tool) => return Program::Builtin(tool),
        _ => {}
    }
    let Some(path) = search(&name, stage.search_path(), stage) else {
        return Program::Broken(127, format!("{}: command not found", name.display()));
    };
    if stage.name_at == 0 {
        stage.environment.set("_".into(), Some(if has_folder(&name) { name } else { path.clone().into() }));
    }
    match tool {
        Some(tool) if config.builtins.contains(tool) && path.starts_with(shell.job.scratch()) => Program::Builtin(tool),
        Some(Tool::Env) if is_plain_env(stage, &path) => Program::Builtin(Tool::Env),
        _ => Program::External(path),
    }
}

/// Whether the stage is the system's `env`, with nothing but assignments before its command.
fn is_plain_env(stage: &Stage, path: &Path) -> bool {
    let command = stage.arguments().iter().position(|word| !sys::bytes(word).contains(&b'='));
    let is_odd = |word: &OsString| matches!(sys::bytes(word), [] | [b'-' | b'=', ..]);
    let is_the_systems = path == "/usr/bin/env" || path == "/bin/env";
    is_the_systems && command.is_some_and(|command| !stage.arguments()[..=command].iter().any(is_odd))
}

fn stands_in_for_not(stage: &Stage, path: &Path, shell: &Shell<'_>) -> bool {
    let Some(stand_ins) = shell.stand_ins.as_ref().filter(|_| stage.is_named("not")) else { return false };
    // What the real one says of a command that it cannot start is its own affair.
    let command = stage.arguments().iter().find(|word| *word != "--crash");
    let found = command.and_then(|command| search(command, stage.search_path(), stage));
    found.is_some_and(|command| sys::is_executable(&command)) && stand_ins.trusts(Tool::Not, path, stage)
}

fn has_folder(name: &OsStr) -> bool {
    sys::bytes(name).contains(&b'/')
}

fn search(name: &OsStr, folders: &OsStr, stage: &Stage) -> Option<PathBuf> {
    if has_folder(name) {
        return Some(stage.directory.join(name)).filter(|path| path.exists());
    }
    environment::programs(name, folders, &stage.directory).next()
}

fn external(stage: &Stage, shell: &Shell<'_>) -> Result<Program> {
    let name = stage.name();
    let found = search(name, search_path(stage, shell), stage);
    found.map(Program::External).with_context(|| format!("'{}': command not found", name.display()))
}

/// The environment that `env ARGUMENTS` makes, and how many arguments that took. `None` if it has a flag that we lack.
fn apply_env(arguments: &[OsString], environment: &Environment) -> Option<(Environment, usize)> {
    let mut environment = environment.clone();
    let mut used = 0;
    while let Some(word) = arguments.get(used) {
        match sys::bytes(word) {
            b"-i" => environment = Environment::default(),
            b"-u" => {
                used += 1;
                environment.set(arguments.get(used)?.clone(), None);
            }
            [b'-', ..] => return None,
            _ if environment.assign(word) => {}
            _ => break,
        }
        used += 1;
    }
    Some((environment, used))
}
