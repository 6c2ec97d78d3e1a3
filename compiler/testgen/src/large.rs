//! Functions of any size that repeat one shape, to expose work that grows faster than the input.

/// The way in which a function is large.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// One block of arithmetic, loads and stores.
    Values,
    /// A chain of diamonds that update one variable.
    Blocks,
    /// One loop that carries many variables.
    Phis,
    /// Small loops, one after the other.
    Loops,
    /// Calls to a function that is worth inlining.
    Calls,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Shape; 5] = [Shape::Values, Shape::Blocks, Shape::Phis, Shape::Loops, Shape::Calls];

    /// A module with a function that has `count` units of this shape.
    pub fn module(self, count: usize) -> String {
        let all = |unit: &dyn Fn(usize) -> String| (0..count).map(unit).collect::<String>();
        let update = |n, slot: &str| {
            format!(
                "%a{n} = load i32, ptr {slot}\n%m{n} = mul i32 %a{n}, %a{n}\n%s{n} = add i32 %m{n}, {n}\nstore i32 %s{n}, ptr {slot}\n"
            )
        };
        let body = match self {
            Shape::Values => all(&|n| {
                format!("{}%p{n} = getelementptr i32, ptr %out, i32 {n}\nstore i32 %s{n}, ptr %p{n}\n", update(n, "%v"))
            }),
            Shape::Blocks => all(&|n| {
                format!(
                    "%c{n} = call i1 @test()\nbr i1 %c{n}, label %t{n}, label %j{n}\nt{n}:\n{}call i1 @test()\nbr label %j{n}\nj{n}:\n",
                    update(n, "%v")
                )
            }),
            Shape::Phis => {
                let slots = all(&|n| format!("%v{n} = alloca i32\nstore i32 %x, ptr %v{n}\n"));
                let updates = all(&|n| format!("{}store volatile i32 %s{n}, ptr %out\n", update(n, &format!("%v{n}"))));
                format!(
                    "{slots}br label %loop\nloop:\n{updates}%c = call i1 @test()\nbr i1 %c, label %loop, label %exit\nexit:\n"
                )
            }
            Shape::Loops => all(&|n| {
                format!(
                    "br label %h{n}\nh{n}:\n%c{n} = call i1 @test()\nbr i1 %c{n}, label %b{n}, label %e{n}\nb{n}:\n{}br label %h{n}\ne{n}:\n",
                    update(n, "%v")
                )
            }),
            Shape::Calls => all(&|n| format!("call void @step(ptr %v, i32 {n})\n")),
        };
        format!(
            "declare i1 @test()\n\
             define internal void @step(ptr %v, i32 %n) {{\n{}ret void\n}}\n\
             define i32 @large(i32 %x, ptr %out) {{\n%v = alloca i32\nstore i32 %x, ptr %v\n{body}\
             %result = load i32, ptr %v\nret i32 %result\n}}\n",
            update(1, "%v")
        )
    }
}
