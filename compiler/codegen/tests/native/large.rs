//! Modules too large to keep as files.

use std::fmt::Write;

use flint_codegen::FileType;
use flint_compiler::Tool;
use flint_testgen::large::Shape;

use crate::platform::{ALL, ARMV6, Platform, compile};

const PRINT: &str = "@format = constant [9 x i8] c\"%u %.1f\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n";

/// Thousands of different constants in one block, around a jump table that is itself longer than a load can reach.
#[test]
fn literal_pools_stay_in_reach() {
    const STEPS: u32 = 1500;
    let mut ir = format!(
        "{PRINT}define i32 @main(i32 %count) {{\nentry:\n%i0 = add i32 %count, 0\n%f0 = sitofp i32 %count to double\n"
    );
    let (mut int, mut float) = (1u32, 1.0);
    for step in 0..STEPS {
        let (next, constant) = (step + 1, step.wrapping_mul(2_654_435_761));
        writeln!(ir, "%x{step} = xor i32 %i{step}, {constant}\n%i{next} = mul i32 %x{step}, 3").unwrap();
        writeln!(ir, "%f{next} = fadd double %f{step}, {step}.5").unwrap();
        (int, float) = ((int ^ constant).wrapping_mul(3), float + f64::from(step) + 0.5);
        if step == STEPS / 2 {
            let cases: String = (0..STEPS)
                .map(|case| format!("i32 {case}, label %{} ", ["wrong", "right"][case as usize % 2]))
                .collect();
            writeln!(ir, "switch i32 %count, label %wrong [{cases}]\nwrong:\nret i32 1\nright:").unwrap();
        }
    }
    writeln!(ir, "call i32 (ptr, ...) @printf(ptr @format, i32 %i{STEPS}, double %f{STEPS})\nret i32 0\n}}").unwrap();
    for platform in ALL.into_iter().chain([ARMV6]).filter(|platform| platform.is_available()) {
        assert_eq!(platform.run(&ir, None), [(); 2].map(|()| format!("{int} {float:.1}\n")), "{}", platform.triple);
    }
}

/// So many values cross so many blocks that the allocator stops tracking some of them.
#[test]
fn values_that_cross_every_block_survive() {
    // Checking the allocation would follow every value through every block.
    let platforms = ALL.map(Platform::without_checkers);
    agrees_with_the_interpreter(Shape::all().find(|shape| shape.name == "live-across-blocks").unwrap(), 700, platforms);
}

#[test]
fn long_phis_and_switches_run() {
    let names = ["dense-switch", "switch-of-constants", "state-machine", "rotating-phis", "arguments"];
    Shape::all()
        .filter(|shape| names.contains(&shape.name))
        .for_each(|shape| agrees_with_the_interpreter(shape, 100, ALL));
}

fn agrees_with_the_interpreter(shape: Shape, count: u32, platforms: [Platform; 4]) {
    let ir = shape.module(count);
    let expected = flint_testgen::tool::run(Tool::Lli, &["-"], &ir);
    for platform in platforms.into_iter().filter(|platform| platform.is_available()) {
        assert_eq!(platform.run(&ir, None), [&*expected; 2], "{} on {}", shape.name, platform.triple);
    }
}

#[test]
fn output_does_not_depend_on_the_thread_count() {
    let mut ir = String::from("@outside = external global double\n");
    for function in 0..60 {
        writeln!(ir, "define double @f{function}() {{\n%v0 = load double, ptr @outside").unwrap();
        let steps = 50 + function * 37 % 200;
        (0..steps).for_each(|step| writeln!(ir, "%v{} = fmul double %v{step}, {}.0", step + 1, step % 7).unwrap());
        writeln!(ir, "ret double %v{steps}\n}}").unwrap();
    }
    for platform in ALL {
        for file_type in [FileType::Assembly, FileType::Object] {
            let mut target = platform.target(true);
            target.file_type = file_type;
            let alone = compile(&ir, &target);
            target.threads = 4;
            let together = compile(&ir, &target);
            assert!(alone.bytes == together.bytes && alone.instructions == together.instructions);
        }
    }
}
