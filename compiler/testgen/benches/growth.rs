//! Times `opt -O2` on functions of one size and of ten times that size.

#[path = "../tests/passes/tool.rs"]
mod tool;

use std::time::Instant;

use flint_compiler::Tool;
use flint_testgen::large::Shape;

fn main() {
    println!("{:<8}{:>12}{:>12}{:>9}", "shape", "1,000", "10,000", "growth");
    for shape in Shape::ALL {
        let [small, large] = [1_000, 10_000].map(|count| {
            let (module, start) = (shape.module(count), Instant::now());
            tool::run(Tool::Opt, &["-O2", "-S"], &module);
            start.elapsed()
        });
        println!("{:<8}{small:>12.1?}{large:>12.1?}{:>8.1}x", format!("{shape:?}"), large.div_duration_f64(small));
    }
}
