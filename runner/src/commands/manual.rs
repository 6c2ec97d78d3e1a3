//! The completion scripts and man pages of `lit` and `FileCheck`, made from the definitions of their flags.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, Command, CommandFactory, ValueHint};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::cli::Cli;
use crate::sys::console::print;

/// `--completions`
pub fn completions(shell: clap_complete::Shell, program: &[OsString]) -> Result<u8> {
    let (mut command, mut script) = (command_line_of(program)?, Vec::new());
    let name = command.get_name().to_owned();
    clap_complete::generate(shell, &mut command, name, &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(0)
}

/// `--man-page`. The subcommands are sections of the one page.
pub fn man_page(program: &[OsString]) -> Result<u8> {
    let mut command = command_line_of(program)?;
    command.build();
    let (man, mut page) = (Man::new(command.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    let mut synopsis = Roff::new();
    synopsis.control("SH", ["SYNOPSIS"]);
    for mut form in std::iter::once(&command).chain(command.get_subcommands()).cloned() {
        let usage = form.render_usage().to_string();
        let first_line = usage.trim_start_matches("Usage: ").lines().next().unwrap_or_default();
        synopsis.text([roman(first_line)]).control("br", []);
    }
    synopsis.to_writer(&mut page)?;
    man.render_options_section(&mut page)?;
    for subcommand in command.get_subcommands() {
        page.extend(subcommand_section(subcommand)?.bytes());
    }
    let status = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    Roff::new().control("SH", ["NOTES"]).text([roman(status)]).to_writer(&mut page)?;
    print(&String::from_utf8_lossy(&page))?;
    Ok(0)
}

/// Lists the subcommand's own flags, and only names the groups that it shares with a run.
fn subcommand_section(subcommand: &Command) -> Result<String> {
    let mut about = subcommand.get_about().map(ToString::to_string).unwrap_or_default() + ".";
    let mut shared = Vec::from_iter(subcommand.get_arguments().filter_map(Arg::get_help_heading));
    shared.dedup();
    if !shared.is_empty() {
        about += &format!(" It also takes the flags under {}.", shared.join(" and ").to_uppercase());
    }
    let own = subcommand.get_arguments().filter(|flag| flag.get_help_heading().is_none() && flag.get_id() != "help");
    let mut flags = Vec::new();
    Man::new(Command::new("lit").disable_help_flag(true).args(own)).render_options_section(&mut flags)?;
    let title = format!("LIT {}", subcommand.get_name().to_uppercase());
    let heading = Roff::new().control("SH", [title.as_str()]).text([roman(about)]).render();
    Ok(heading + &String::from_utf8_lossy(&flags).replace(".SH OPTIONS\n", ""))
}

fn command_line_of(program: &[OsString]) -> Result<Command> {
    match program {
        [] => Ok(Cli::command()),
        [name] if name == "lit" => Ok(Cli::command()),
        [name] if name == "FileCheck" => Ok(filecheck()),
        _ => bail!("completions and man pages exist for 'lit' and for 'FileCheck'"),
    }
}

fn filecheck() -> Command {
    let flags = flint_filecheck::filecheck_flags().map(|flag| {
        let argument = match flag.name.parse::<char>() {
            Ok(letter) => Arg::new(flag.name).short(letter),
            Err(_) => Arg::new(flag.name).long(flag.name),
        };
        match flag.value {
            Some(value) => argument.help(flag.help).value_name(value),
            None => argument.help(flag.help).action(ArgAction::SetTrue),
        }
    });
    Command::new("FileCheck")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Checks its input against the CHECK: directives of a file")
        .after_help("Exit status: 0 if the checks hold, 1 if they do not or a flag is wrong, 2 for other errors.")
        .disable_help_flag(true)
        .disable_version_flag(true)
        .arg(Arg::new("CHECK-FILE").required(true).value_hint(ValueHint::FilePath).help("The file with the directives"))
        .arg(Arg::new("define").short('D').value_name("NAME=VALUE").help("Define a variable; #NAME is a numeric one"))
        .args(flags)
}
