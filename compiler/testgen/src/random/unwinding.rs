//! Statements that leave by an exception or by `longjmp`, and those that they come back to.

use super::Generator;

pub(super) const PERSONALITY: &str = " personality ptr @__gxx_personality_v0";

impl Generator {
    /// The frame's share of what these statements need.
    pub(super) fn prepare_unwinding(&mut self) {
        self.line("%buffer = alloca [64 x i64], align 16");
        self.line("%heap = call ptr @malloc(i64 4)");
        self.line("store i32 %x, ptr %heap");
    }

    pub(super) fn maybe_throw(&mut self) {
        let (number, ty) = (self.masked(32, 7), self.pick(&["@_ZTIi", "@_ZTIc"]));
        let throws = self.value(&format!("icmp eq i32 {number}, 1"));
        self.invoke(&format!("void @throw_if(i1 {throws}, ptr {ty})"), None);
    }

    /// Makes a call that may throw, under a random clause or the given one. Its result is not used.
    pub(super) fn invoke(&mut self, call: &str, clause: Option<&str>) {
        let any = self.pick(&["cleanup", "catch ptr @_ZTIi", "catch ptr @_ZTIc", "catch ptr null"]);
        let clause = clause.unwrap_or(any);
        let [pad, handler, onward, done] = ["pad", "handler", "onward", "done"].map(|stem| self.name(stem));
        let unused = self.name("%unused");
        let result = if call.starts_with("void") { String::new() } else { format!("{unused} = ") };
        self.line(&format!("{result}invoke {call} to label %{done} unwind label %{pad}"));
        self.label(&pad);
        let exception = self.value(&format!("landingpad {{ ptr, i32 }} {clause}"));
        // Inlining adds the caller's clauses to this pad, so it must look at which one matched.
        let is_ours = match clause.strip_prefix("catch ptr ") {
            None => {
                self.mix("1".into(), 32);
                "false".to_owned()
            }
            Some("null") => "true".to_owned(),
            Some(ty) => {
                let selector = self.value(&format!("extractvalue {{ ptr, i32 }} {exception}, 1"));
                let wanted = self.value(&format!("call i32 @llvm.eh.typeid.for.p0(ptr {ty})"));
                self.value(&format!("icmp eq i32 {selector}, {wanted}"))
            }
        };
        self.line(&format!("br i1 {is_ours}, label %{handler}, label %{onward}"));
        self.label(&onward);
        self.line(&format!("resume {{ ptr, i32 }} {exception}"));
        self.label(&handler);
        let object = self.value(&format!("extractvalue {{ ptr, i32 }} {exception}, 0"));
        self.value(&format!("call ptr @__cxa_begin_catch(ptr {object})"));
        self.line("call void @__cxa_end_catch()");
        self.mix("2".into(), 32);
        self.line(&format!("br label %{done}"));
        self.label(&done);
    }

    /// Between the two returns only the heap changes, since C does not promise that a changed local survives.
    pub(super) fn set_jump(&mut self) {
        let [direct, done] = ["direct", "done"].map(|stem| self.name(stem));
        let returned = self.value("call i32 @_setjmp(ptr %buffer) returns_twice");
        let is_first = self.value(&format!("icmp eq i32 {returned}, 0"));
        self.line(&format!("br i1 {is_first}, label %{direct}, label %{done}"));
        self.label(&direct);
        let (first, jumps) = (self.expression(32, 1), self.condition(0));
        self.line(&format!("store i32 {first}, ptr %heap"));
        self.line(&format!("call void @jump_if(i1 {jumps}, ptr %buffer)"));
        let second = self.expression(32, 1);
        self.line(&format!("store i32 {second}, ptr %heap\n  br label %{done}"));
        self.label(&done);
        self.observe("%heap", 32);
    }
}
