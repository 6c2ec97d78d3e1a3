//! Prints blocks and instructions.

use super::Printer;
use crate::{Access, AttrSet, Block, Body, Call, CallConv, Flags, GlobalId, Inst, Op, Ordering, Symbol, Type, Value};

/// The column of the comment that lists a block's predecessors.
const PREDECESSOR_COLUMN: usize = 50;

impl Printer<'_> {
    pub(super) fn blocks(&mut self, function: GlobalId, body: &Body) {
        let (cfg, mut done) = (crate::Cfg::new(body), 0);
        for block in body.blocks() {
            // Unless an order was asked for, the text must not show which edits led to it.
            match body.keeps_use_order {
                true => self.block_header(body, block, body.predecessors(block)),
                false => self.block_header(body, block, cfg.predecessors(block).iter().rev().copied()),
            }
            for inst in body.insts(block) {
                self.address_mentions.iter_mut().for_each(|mentions| mentions.place = Some((function, done)));
                done += 1;
                for record in body.debug_records(inst) {
                    self.text("    ").debug_record(body, record).text("\n");
                }
                self.inst(inst).text("\n");
            }
        }
    }

    fn block_header(&mut self, body: &Body, block: Block, predecessors: impl Iterator<Item = Block>) {
        let is_entry = block == body.entry();
        self.text("\n");
        let start = self.out.len();
        match body.name(block) {
            [] if is_entry => return,
            [] => self.number(self.locals.get(block.into()).unwrap_or(0).into()),
            name => self.identifier(name),
        };
        self.text(":");
        if !is_entry {
            self.out.resize((start + PREDECESSOR_COLUMN).max(self.out.len() + 1), b' ');
            let mut predecessors = predecessors.peekable();
            self.text(if predecessors.peek().is_none() { "; No predecessors!" } else { "; preds = " });
            self.joined(", ", predecessors, |p, from| p.value(from.into()));
        }
        self.text("\n");
    }

    pub(super) fn flags(&mut self, flags: Flags) -> &mut Self {
        if flags.is_empty() {
            return self;
        }
        let names = Flags::KEYWORDS.iter().map(|&(name, mask)| (name, mask.bits().into()));
        self.text(" ").bit_names(" ", names, flags.bits().into())
    }

    fn typed_list(&mut self, values: &[Value]) -> &mut Self {
        self.joined(", ", values, |p, &value| p.typed(value))
    }

    /// Appends an instruction of the entered body, indented and without a newline.
    pub fn inst(&mut self, inst: Inst) -> &mut Self {
        let Some(body) = self.body else { return self };
        let (op, ty) = (body[inst].op, body[inst].ty);
        self.text("  ");
        if ty != Type::VOID {
            self.value(inst.into()).text(" = ");
        }
        if let Op::Call(Call { tail: Some(tail), .. }) = op {
            self.text(tail.name()).text(" ");
        }
        self.text(op.name());
        if let Some(access) = op.access() {
            let atomic = matches!(op, Op::Load(_) | Op::Store(_)) && access.ordering != Ordering::NotAtomic;
            self.text_if(atomic, " atomic").text_if(matches!(op, Op::CmpXchg { weak: true, .. }), " weak");
            self.text_if(access.volatile, " volatile");
        }
        self.flags(body[inst].flags);
        match op.call() {
            Some(call) => self.call(body, inst, call),
            None if op.is_terminator() => self.terminator(op, body.operands(inst)),
            None => self.operation(op, ty, body.operands(inst)),
        };
        self.attachments(", ", body.attachments(inst)).relocation_comment(body, inst)
    }

    /// After `llvm.experimental.gc.relocate`, the base and derived pointers that its indices pick.
    fn relocation_comment(&mut self, body: &Body, inst: Inst) -> &mut Self {
        if body.callee(inst).and_then(|callee| self.module.as_intrinsic(callee)) != Some(crate::Intrinsic::GcRelocate) {
            return self;
        }
        match body.relocated_pointers(self.ctx, inst) {
            Some([base, derived]) => self.text(" ; (").value(base).text(", ").value(derived).text(")"),
            None => self,
        }
    }

    fn operation(&mut self, op: Op, ty: Type, operands: &[Value]) -> &mut Self {
        self.text_if(!matches!(op, Op::Fence(..)), " ");
        match (op, operands) {
            (Op::Binary(_), &[a, b]) => self.typed(a).text(", ").value(b),
            (Op::ICmp(predicate), &[a, b]) => self.text(predicate.name()).text(" ").typed(a).text(", ").value(b),
            (Op::FCmp(predicate), &[a, b]) => self.text(predicate.name()).text(" ").typed(a).text(", ").value(b),
            (Op::Cast(_), _) => self.typed_list(operands).text(" to ").ty(ty),
            (Op::Load(access), _) => self.ty(ty).text(", ").typed_list(operands).access(access, None),
            (Op::Store(access), _) => self.typed_list(operands).access(access, None),
            (Op::CmpXchg { access, failure, .. }, _) => self.typed_list(operands).access(access, Some(failure)),
            (Op::AtomicRmw(op, access), _) => self.text(op.name()).text(" ").typed_list(operands).access(access, None),
            (Op::Fence(ordering, scope), _) => self.ordering(ordering, scope),
            (Op::Gep(source), _) => self.ty(source).text(", ").typed_list(operands),
            (Op::Alloca { ty: allocated, align, inalloca, swifterror }, &[count]) => {
                self.text_if(inalloca, "inalloca ").text_if(swifterror, "swifterror ").ty(allocated);
                if !count.as_const().and_then(|c| self.ctx.as_int(c)).is_some_and(|n| n.is_one() && n.width() == 32) {
                    self.text(", ").typed(count);
                }
                self.text(", align ").number(align.bytes());
                match self.ctx.address_space(ty) {
                    Some(space @ 1..) => self.text(",").address_space(space),
                    _ => self,
                }
            }
            (Op::Phi, _) => self.ty(ty).text(" ").joined(", ", operands.chunks_exact(2), |p, pair| {
                p.text("[ ").value(pair[0]).text(", ").value(pair[1]).text(" ]")
            }),
            (Op::VaArg, _) => self.typed_list(operands).text(", ").ty(ty),
            (Op::ShuffleVector(mask), _) => self.typed_list(operands).shuffle_mask(mask, ty),
            (Op::ExtractValue(path) | Op::InsertValue(path), _) => {
                self.typed_list(operands);
                self.joined("", self.ctx.indices(path), |p, &index| p.text(", ").number(index.into()))
            }
            (Op::LandingPad { cleanup }, _) => {
                self.ty(ty).text_if(cleanup, "\n          cleanup").joined("", operands, |p, &clause| {
                    let is_filter = matches!(p.ctx.type_kind(p.type_of(clause)), crate::TypeKind::Array { .. });
                    p.text(if is_filter { "\n          filter " } else { "\n          catch " }).typed(clause)
                })
            }
            (Op::CatchPad | Op::CleanupPad, [parent, args @ ..]) => {
                self.text("within ").value(*parent).text(" [").typed_list(args).text("]")
            }
            _ => self.typed_list(operands),
        }
    }

    fn terminator(&mut self, op: Op, operands: &[Value]) -> &mut Self {
        self.text_if(op != Op::Unreachable, " ");
        match (op, operands) {
            (Op::Ret, []) => self.text("void"),
            (Op::Switch, [_, _, cases @ ..]) => {
                self.typed_list(&operands[..2]).text(" [");
                self.joined("", cases.chunks(2), |p, case| p.text("\n    ").typed_list(case)).text("\n  ]")
            }
            (Op::IndirectBr, [address, targets @ ..]) => self.typed(*address).text(", [").typed_list(targets).text("]"),
            (Op::CatchRet, &[pad, target]) => self.text("from ").value(pad).text(" to ").typed(target),
            (Op::CleanupRet, [pad, unwind @ ..]) => self.text("from ").value(*pad).unwind_target(unwind),
            (Op::CatchSwitch { unwinds }, [parent, rest @ ..]) => {
                let (unwind, handlers) = rest.split_at(unwinds.into());
                self.text("within ").value(*parent).text(" [").typed_list(handlers).text("]").unwind_target(unwind)
            }
            _ => self.typed_list(operands),
        }
    }

    fn unwind_target(&mut self, target: &[Value]) -> &mut Self {
        self.text(" unwind ").text_if(target.is_empty(), "to caller").typed_list(target)
    }

    fn ordering(&mut self, ordering: Ordering, scope: Option<Symbol>) -> &mut Self {
        if let Some(scope) = scope.map(|scope| self.ctx.text(scope)) {
            self.text(" syncscope(").quoted(scope).text(")");
        }
        if ordering == Ordering::NotAtomic { self } else { self.text(" ").text(ordering.name()) }
    }

    fn access(&mut self, access: Access, failure: Option<Ordering>) -> &mut Self {
        self.ordering(access.ordering, access.scope).ordering(failure.unwrap_or(Ordering::NotAtomic), None);
        self.text(", align ").number(access.align.bytes())
    }

    /// The convention after a space, unless it is the default.
    pub(super) fn convention(&mut self, conv: CallConv) -> &mut Self {
        if conv == CallConv::C {
            return self;
        }
        match conv.name() {
            Some(name) => self.text(" ").text(name).text_if(name.starts_with("avr_"), " "),
            None => self.text(" cc").number(conv.0.into()),
        }
    }

    fn call(&mut self, body: &Body, inst: Inst, call: &Call) -> &mut Self {
        let ctx = self.ctx;
        let (attrs, callee) = (ctx.attr_list_data(call.attrs), body.operand(inst, 0));
        let (ret, _, variadic) = ctx.signature(call.ty);
        self.convention(call.conv).spaced_attrs(attrs.ret);
        let space = ctx.address_space(self.type_of(callee)).unwrap_or(0);
        if (space != 0 || ctx.layout().program_space != 0) && !matches!(body[inst].op, Op::CallBr(_)) {
            self.address_space(space);
        }
        self.text(" ").ty(if variadic { call.ty } else { ret }).text(" ").value(callee).text("(");
        let args = body.call_args(inst);
        self.joined(", ", args.iter().enumerate(), |p, (index, &arg)| {
            p.ty(p.type_of(arg)).spaced_attrs(attrs.param(index)).text(" ").value(arg)
        });
        let forwards_varargs = call.tail == Some(crate::TailKind::MustTail) && self.in_variadic_function(body);
        self.text_if(forwards_varargs && !args.is_empty(), ", ").text_if(forwards_varargs, "...").text(")");
        if attrs.function != AttrSet::EMPTY {
            self.group_reference(attrs.function);
        }
        if let tags @ [_, ..] = ctx.bundle_tags(call.bundles) {
            let mut inputs = body.bundle_inputs(inst).iter();
            self.text(" [ ").joined(", ", tags, |p, &(tag, count)| {
                p.quoted(ctx.text(tag)).text("(");
                p.joined(", ", inputs.by_ref().take(count as usize), |p, &input| p.typed(input)).text(")")
            });
            self.text(" ]");
        }
        let mut targets = body.targets(inst).map(Value::Block);
        let Some(first) = targets.next() else { return self };
        self.text("\n          to ").typed(first);
        match body[inst].op {
            Op::Invoke(_) => self.text(" unwind ").joined("", targets, Self::typed),
            _ => self.text(" [").joined(", ", targets, Self::typed).text("]"),
        }
    }

    fn in_variadic_function(&self, body: &Body) -> bool {
        let mut bodies = self.module.globals.bodies();
        let owner = bodies.find(|(_, candidate)| std::ptr::eq(*candidate, body));
        owner.is_some_and(|(id, _)| self.ctx.signature(self.module.globals[id].value_type).2)
    }
}
