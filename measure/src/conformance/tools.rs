//! Gives single tools of both sides the same input.

use rayon::prelude::*;

use crate::lab::{Lab, Side};
use crate::suite::{Call, Suite};
use crate::table;

/// Compares the exit status and the first line of errors, on the input as it is and with one line spoiled.
pub fn filecheck(lab: &Lab, calls: &[Call]) {
    let agrees = |call: &Call, input: &[u8]| {
        let [ours, theirs] = [Side::Flint, Side::Llvm].map(|side| {
            let output = lab.call(side, "FileCheck", &call.arguments, input);
            (output.status.code(), output.stderr.split(|&byte| byte == b'\n').next().map(<[u8]>::to_vec))
        });
        ours == theirs
    };
    let each = |call: &Call| variants(&call.input).iter().map(|input| agrees(call, input)).collect::<Vec<_>>();
    table::agreement(
        "`FileCheck`'s status and first line of errors, on real calls and with a line dropped, doubled or swapped",
        calls.par_iter().flat_map(each).collect::<Vec<_>>(),
    );
}

fn variants(input: &[u8]) -> [Vec<u8>; 4] {
    let lines: Vec<&[u8]> = input.split_inclusive(|&byte| byte == b'\n').collect();
    let (mut dropped, mut doubled, mut swapped) = (lines.clone(), lines.clone(), lines.clone());
    dropped.remove(lines.len() / 2);
    doubled.insert(lines.len() / 3, lines[lines.len() / 3]);
    swapped.swap(lines.len() * 2 / 3, (lines.len() * 2 / 3).saturating_sub(1));
    [lines, dropped, doubled, swapped].map(|lines| lines.concat())
}

/// What came of one file that LLVM accepts.
struct Trip {
    has_same_text: bool,
    is_read_by_llvm: bool,
    reads_llvms: bool,
}

pub fn round_trips(lab: &Lab, suite: &Suite<'_>, tests: &[String]) {
    let assemble = |side, text: &[u8]| lab.filter(side, "llvm-as", &["-o", "-"], text);
    let print = |side, bitcode: &Option<Vec<u8>>| lab.filter(side, "llvm-dis", &["-o", "-"], bitcode.as_ref()?);
    let trip = |test: &String| {
        let text = suite.read(test);
        let (ours, theirs) = (assemble(Side::Flint, &text), assemble(Side::Llvm, &text));
        let Some(expected) = print(Side::Llvm, &theirs) else { return Err(ours.is_none()) };
        let expected = Some(expected);
        Ok(Trip {
            has_same_text: print(Side::Flint, &ours) == expected,
            is_read_by_llvm: print(Side::Llvm, &ours) == expected,
            reads_llvms: print(Side::Flint, &theirs) == expected,
        })
    };
    let results: Vec<Result<Trip, bool>> = tests.par_iter().map(trip).collect();
    let trips = || results.iter().flatten();
    table::agreement(
        "Files that LLVM rejects, and Flint too",
        results.iter().filter_map(|it| it.as_ref().err().copied()),
    );
    table::agreement("`llvm-as` and `llvm-dis` print LLVM's text, byte for byte", trips().map(|it| it.has_same_text));
    table::agreement("The same, with Flint's `llvm-as` and LLVM's `llvm-dis`", trips().map(|it| it.is_read_by_llvm));
    table::agreement("The same, with LLVM's `llvm-as` and Flint's `llvm-dis`", trips().map(|it| it.reads_llvms));
}
