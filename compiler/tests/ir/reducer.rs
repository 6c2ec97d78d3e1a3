//! The reducer's search and edits, with judges that are functions.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use flint_reducer::{Frame, Judge, Search, Stopped, ir, pipeline, text};
use flint_testgen::random;
use flint_testgen::switches::rounds;

struct Wants<F> {
    holds: F,
    seats: usize,
    best: Mutex<String>,
}

impl<F: Fn(&str) -> bool + Sync> Judge for Wants<F> {
    fn seats(&self) -> usize {
        self.seats
    }

    fn is_interesting(&self, _seat: usize, text: &[u8]) -> Result<bool, Stopped> {
        Ok((self.holds)(&String::from_utf8_lossy(text)))
    }

    fn keep(&self, _step: &str, text: &[u8]) -> Result<(), Stopped> {
        *self.best.lock().unwrap() = String::from_utf8_lossy(text).into();
        Ok(())
    }
}

/// The last candidate that was kept.
fn best(seats: usize, holds: impl Fn(&str) -> bool + Sync, reduce: impl FnOnce(&mut Search<'_>)) -> String {
    let judge = Wants { holds, seats, best: Mutex::default() };
    reduce(&mut Search::new(&judge));
    judge.best.into_inner().unwrap()
}

fn reduce_module(source: &str, seats: usize, holds: impl Fn(&str) -> bool + Sync) -> String {
    let checked = |text: &str| {
        let loaded = flint_reader::read(text.as_bytes(), "", &Default::default()).expect(text);
        assert!(!flint_verifier::verify(&loaded.module).broken, "{text}");
        holds(text)
    };
    best(seats, checked, |search| {
        ir::reduce(search, Frame::default(), ir::read(source.as_bytes()).unwrap(), ir::Options::default()).unwrap();
    })
}

#[test]
fn a_random_program_comes_down_to_the_wanted_instruction_on_any_number_of_seats() {
    for seed in 0..rounds(2) {
        for (source, wanted) in [(random::program(seed), " = icmp "), (random::unwinding_program(seed), "landingpad")] {
            let small = reduce_module(&source, 1, |text| text.contains(wanted));
            assert!(small.contains(wanted) && small.lines().count() <= 16, "seed {seed}:\n{small}");
            assert_eq!(reduce_module(&source, 3, |text| text.contains(wanted)), small, "seed {seed}");
        }
    }
}

/// A judge without rhyme or reason leads the edits into shapes that no sensible one would.
#[test]
fn a_whimsical_judge_sees_only_valid_modules() {
    for seed in 0..rounds(4) {
        let source = if seed % 2 == 0 { random::program(seed) } else { random::unwinding_program(seed) };
        let first = Mutex::new(true);
        let small = reduce_module(&source, 1, |text| {
            let mut hasher = DefaultHasher::new();
            text.hash(&mut hasher);
            std::mem::take(&mut *first.lock().unwrap()) || hasher.finish().is_multiple_of(4)
        });
        assert!(small.len() < source.len(), "seed {seed}");
    }
}

#[test]
fn debug_info_that_matters_keeps_its_version() {
    let source = r#"
define void @f() !dbg !2 {
  ret void, !dbg !3
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!4, !5}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, producer: "cc", emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 3, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DILocation(line: 77, scope: !2)
!4 = !{i32 2, !"Debug Info Version", i32 3}
!5 = !{i32 7, !"Dwarf Version", i32 5}
"#;
    let small = reduce_module(source, 1, |text| text.contains("line: 77"));
    assert!(small.contains("Debug Info Version") && !small.contains("Dwarf") && !small.contains("producer"), "{small}");
}

#[test]
fn a_pipeline_loses_passes_adaptors_and_parameters() {
    let passes = "a,cgscc(b,function<x>(c<p;q=1>,loop(d),e)),f";
    let holds = |text: &str| text.contains("q=1") && text.contains("loop(d)");
    let small = best(2, holds, |search| drop(pipeline::reduce(search, Frame::default(), passes).unwrap()));
    assert_eq!(small, "c<q=1>,loop(d)");
}

#[test]
fn text_loses_what_can_go_only_as_a_whole() {
    let source = b"int f() {\n  if (a) {\n    g(1, \"x, y\", bug);\n  }\n}\nint h() {\n  k();\n}\n";
    let holds = |text: &str| {
        text.contains("g(") && text.contains("bug)") && text.matches('{').count() == text.matches('}').count()
    };
    let small = best(2, holds, |search| drop(text::reduce(search, Frame::default(), source).unwrap()));
    assert_eq!(small.split_whitespace().collect::<String>(), "g(bug)");
}
