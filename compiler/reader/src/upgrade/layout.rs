//! Data layout strings of earlier releases.

use flint_ir::{Architecture, DataLayout, Environment, Module, System};

/// A layout with the parts repaired that early releases accepted and today's do not.
pub(crate) fn old_layout(text: &str) -> Option<DataLayout> {
    let repair = |specification: &str| {
        let mut parts: Vec<&str> = specification.split(':').collect();
        // A preferred alignment below the required one was raised to it.
        if let [_, .., abi, preferred] = parts[..]
            && abi.parse::<u32>().ok() > preferred.parse().ok()
        {
            parts.pop();
        }
        parts.join(":")
    };
    let parts = text.split('-').filter(|part| !part.is_empty()).map(repair);
    DataLayout::parse(&parts.collect::<Vec<_>>().join("-")).ok()
}

/// Adds what later releases made part of a target's layout, as LLVM does when it reads bitcode.
pub(crate) fn data_layout(module: &mut Module) {
    const POINTER_SIZES: [&str; 3] = ["p270:32:32", "p271:32:32", "p272:64:64"];
    let text = module.ctx.layout().as_str().to_owned();
    let mut parts: Vec<&str> = text.split('-').filter(|part| !part.is_empty()).collect();
    let has = |parts: &[&str], prefix: &str| parts.iter().any(|part| part.starts_with(prefix));
    let add_pointer_sizes = |parts: &mut Vec<&str>| {
        let at = 2 + usize::from(parts.get(2) == Some(&"p:32:32"));
        if !has(parts, "p270") && parts.len() > at && matches!(parts[0], "e" | "E") && parts[1].starts_with("m:") {
            parts.splice(at..at, POINTER_SIZES);
        }
    };
    match module.triple.architecture() {
        Architecture::X86_64 | Architecture::X86 => {
            add_pointer_sizes(&mut parts);
            let is_early = |part: &&str| part.starts_with(['m', 'p', 'i']);
            let at = 1 + parts.iter().skip(1).take_while(|part| is_early(part)).count();
            if parts.first() == Some(&"e") && !has(&parts, "i128:128") && !parts[at..].iter().any(is_early) {
                parts.insert(at, "i128:128");
            }
            let is_msvc = module.triple.system() == System::Windows && module.triple.environment() != Environment::Gnu;
            if module.triple.architecture() == Architecture::X86 && is_msvc {
                parts.iter_mut().filter(|part| **part == "f80:32").for_each(|part| *part = "f80:128");
            }
        }
        Architecture::AArch64 | Architecture::UnusualAArch64 => {
            parts.extend((!parts.is_empty() && !has(&parts, "Fn32")).then_some("Fn32"));
            add_pointer_sizes(&mut parts);
        }
        Architecture::RiscV64 | Architecture::LoongArch64 => {
            parts.iter_mut().filter(|part| **part == "n64").for_each(|part| *part = "n32:64")
        }
        Architecture::PowerPc64 | Architecture::Sparc | Architecture::Mips64 | Architecture::Wasm => {
            if let Some(at) = parts.iter().position(|&part| part == "i64:64").filter(|_| !has(&parts, "i128:128")) {
                parts.insert(at + 1, "i128:128");
            }
        }
        Architecture::R600 | Architecture::Spir => parts.extend((!has(&parts, "G")).then_some("G1")),
        _ => return,
    }
    if let Ok(layout) = DataLayout::parse(&parts.join("-")) {
        module.ctx.set_layout(layout);
    }
}
