//! The time to compile one program, and the speed of the result.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::lab::{Lab, Side, output_of, race};
use crate::table;

pub fn run(lab: &Lab, source: &Path) -> Result<()> {
    let folder = lab.folder("program")?;
    let (raw, optimised) = (folder.join("raw.ll"), folder.join("optimised.ll"));
    if source.extension().is_some_and(|extension| extension == "c" || extension == "cpp") {
        let flags = ["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-w", "-o"];
        output_of(Command::new(lab.tool(Side::Llvm, "clang")).args(flags).arg(&raw).arg(source))?;
    } else {
        output_of(Command::new(lab.tool(Side::Llvm, "opt")).arg("-S").arg(source).arg("-o").arg(&raw))?;
    }
    let step = |side, tool, flags: &[&str], input: &Path, output: &Path| {
        output_of(Command::new(lab.tool(side, tool)).args(flags).arg(input).arg("-o").arg(output)).map(drop)
    };
    step(Side::Llvm, "opt", &["-O2", "-S"], &raw, &optimised)?;

    let (name, size) = (source.file_name().unwrap_or_default().display(), fs::metadata(&raw)?.len() as f64 / 1e6);
    table::heading(&format!("{name}: {size:.1} MB of IR before optimisation"), &table::TIME_COLUMNS);
    for (tool, flags, input, rounds) in [
        ("opt", &["-S"][..], &raw, 5),
        ("opt", &["-O2"], &raw, 2),
        ("llc", &["-O0"], &raw, 3),
        ("llc", &["-O0", "-filetype=obj"], &raw, 3),
        ("llc", &["-O2"], &optimised, 2),
    ] {
        let times = race(rounds, |side| step(side, tool, flags, input, &folder.join("output")))?;
        let after = if input == &optimised { ", after LLVM's `opt -O2`" } else { "" };
        table::times(&format!("`{tool} {}`{after}", flags.join(" ")), times);
    }

    if !fs::read_to_string(&raw)?.lines().any(|line| line.starts_with("define") && line.contains(" @main(")) {
        return Ok(());
    }
    let built = |side| folder.join(if let Side::Flint = side { "by-flint" } else { "by-llvm" });
    let mut printed = Vec::new();
    for side in [Side::Flint, Side::Llvm] {
        let (module, object) = (folder.join("module.bc"), folder.join("module.o"));
        step(side, "opt", &["-O2"], &raw, &module)?;
        step(side, "llc", &["-O2", "-relocation-model=pic", "-filetype=obj"], &module, &object)?;
        output_of(Command::new("c++").arg(object).args(["-lm", "-lpthread", "-o"]).arg(built(side)))?;
        printed.push(output_of(&mut Command::new(built(side)))?);
    }
    ensure!(printed[0] == printed[1], "the two builds of {name} print different things");
    let times = race(3, |side| output_of(&mut Command::new(built(side))).map(drop))?;
    table::times("Running what `opt -O2` and `llc -O2` make of it", times);
    Ok(())
}
