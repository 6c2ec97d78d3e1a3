//! Prints types, and finds the identified structs that a module uses.

use super::Printer;
use crate::{
    AttrList, Attribute, Body, Constant, ConstantKind, Context, Inst, MdKind, Metadata, Module, Op, SideTable, Type,
    TypeKind, Value,
};

impl Printer<'_> {
    /// Appends a type.
    #[inline]
    pub fn ty(&mut self, ty: Type) -> &mut Self {
        // A text of a fixed length is copied without a call.
        match ty {
            Type::PTR => return self.text("ptr"),
            Type::I32 => return self.text("i32"),
            Type::I64 => return self.text("i64"),
            _ => {}
        }
        if let Some(text) = &self.type_texts[ty] {
            self.out.extend_from_slice(text);
        } else {
            let start = self.out.len();
            self.spell_type(ty);
            // Keeping every level of a deeply nested type would take quadratic memory.
            self.type_texts[ty] = Some(&self.out[start..]).filter(|text| text.len() <= 256).map(Box::from);
        }
        self
    }

    fn spell_type(&mut self, ty: Type) -> &mut Self {
        let ctx = self.ctx;
        match *ctx.type_kind(ty) {
            TypeKind::Void => self.text("void"),
            TypeKind::Label => self.text("label"),
            TypeKind::Metadata => self.text("metadata"),
            TypeKind::Token => self.text("token"),
            TypeKind::X86Amx => self.text("x86_amx"),
            TypeKind::Int(width) => self.text("i").number(width.into()),
            TypeKind::Float(kind) => self.text(kind.name()),
            TypeKind::Ptr(0) => self.text("ptr"),
            TypeKind::Ptr(space) => self.text("ptr").address_space(space),
            TypeKind::Array { element, len } => self.text("[").number(len).text(" x ").ty(element).text("]"),
            TypeKind::Vector { element, len, scalable } => {
                self.text("<").text_if(scalable, "vscale x ").number(len.into()).text(" x ").ty(element).text(">")
            }
            TypeKind::Struct { .. } => self.struct_body(ty),
            TypeKind::Named(index) => match ctx.struct_name(ty).unwrap_or_default() {
                [] => {
                    let mut numbered = self.structs().iter().filter(|&&ty| ctx.struct_name(ty) == Some(b""));
                    match numbered.position(|&other| other == ty) {
                        Some(number) => self.text("%").number(number as u64),
                        None => self.format(format_args!("%\"type {index}\"")),
                    }
                }
                name => self.text("%").identifier(name),
            },
            TypeKind::Function { ret, ref params, variadic } => {
                self.ty(ret).text(" (").joined(", ", params, |p, &param| p.ty(param));
                self.text_if(variadic && !params.is_empty(), ", ").text_if(variadic, "...").text(")")
            }
            TypeKind::Target { name, ref types, ref ints } => {
                self.text("target(").quoted(ctx.text(name)).joined("", types, |p, &ty| p.text(", ").ty(ty));
                self.joined("", ints, |p, &int| p.text(", ").number(int.into())).text(")")
            }
        }
    }

    pub(super) fn address_space(&mut self, space: u32) -> &mut Self {
        self.text(" addrspace(").number(space.into()).text(")")
    }

    fn struct_body(&mut self, ty: Type) -> &mut Self {
        let packed = self.ctx.is_packed(ty);
        match self.ctx.fields(ty) {
            None => self.text("opaque"),
            Some([]) => self.text(if packed { "<{}>" } else { "{}" }),
            Some(fields) => {
                self.text_if(packed, "<").text("{ ").joined(", ", fields, |p, &field| p.ty(field));
                self.text(" }").text_if(packed, ">")
            }
        }
    }

    fn structs(&self) -> &[Type] {
        self.struct_order.get_or_init(|| self.module.used_structs())
    }

    pub(super) fn struct_definitions(&mut self) {
        let mut structs = self.structs().to_vec();
        structs.sort_by_key(|&ty| self.ctx.struct_name(ty) != Some(b""));
        self.text_if(!structs.is_empty(), "\n");
        for ty in structs {
            self.ty(ty).text(" = type ").struct_body(ty).text("\n");
        }
    }
}

impl Module {
    /// The identified structs that anything uses, in the order in which they are first met.
    pub fn used_structs(&self) -> Vec<Type> {
        if self.ctx.structs.is_empty() {
            return Vec::new();
        }
        let (types, constants, nodes) = Default::default();
        let mut finder = StructFinder { ctx: &self.ctx, found: Vec::new(), types, constants, nodes };
        let globals = &self.globals;
        for (_, global) in
            globals.variables().chain(globals.aliases()).chain(globals.ifuncs()).chain(globals.functions())
        {
            finder.ty(global.value_type);
            global.function().inspect(|function| finder.attrs(function.attrs));
            global.constants().for_each(|constant| finder.constant(constant));
            if let Some(body) = global.body() {
                body.all_insts().for_each(|inst| finder.inst(body, inst));
            }
        }
        let attached = globals.iter().flat_map(|(_, global)| &global.attachments).map(|attachment| &attachment.1);
        self.named_metadata.iter().flat_map(|named| &named.nodes).chain(attached).for_each(|&node| finder.node(node));
        finder.found
    }
}

struct StructFinder<'a> {
    ctx: &'a Context,
    found: Vec<Type>,
    types: SideTable<Type, bool>,
    constants: SideTable<Constant, bool>,
    nodes: SideTable<Metadata, bool>,
}

impl StructFinder<'_> {
    #[inline]
    fn ty(&mut self, root: Type) {
        if std::mem::replace(&mut self.types[root], true) {
            return;
        }
        let mut pending = vec![root];
        while let Some(ty) = pending.pop() {
            self.found.extend(self.ctx.struct_name(ty).map(|_| ty));
            pending
                .extend(self.ctx.contained_types(ty).rev().filter(|&ty| !std::mem::replace(&mut self.types[ty], true)));
        }
    }

    fn attrs(&mut self, list: AttrList) {
        let ctx = self.ctx;
        for attribute in ctx.attr_list_data(list).sets().flat_map(|set| ctx.attrs(set)) {
            if let &Attribute::Type(_, ty) = attribute {
                self.ty(ty);
            }
        }
    }

    fn constant(&mut self, root: Constant) {
        let ctx = self.ctx;
        ctx.walk_constant(root, |constant| {
            let new = !std::mem::replace(&mut self.constants[constant], true);
            if new {
                self.ty(ctx.constant_type(constant));
                if let ConstantKind::Expr(expr) = ctx.constant(constant)
                    && let Op::Gep(source) = expr.op
                {
                    self.ty(source);
                }
            }
            new
        });
    }

    fn node(&mut self, root: Metadata) {
        if self.nodes[root] {
            return;
        }
        let mut pending = vec![root];
        while let Some(metadata) = pending.pop() {
            if !std::mem::replace(&mut self.nodes[metadata], true) {
                self.ctx.md_as_constant(metadata).inspect(|&constant| self.constant(constant));
                pending.extend(self.ctx.md_node(metadata).into_iter().flat_map(|node| node.children().rev()));
            }
        }
    }

    fn value(&mut self, body: &Body, value: Value) {
        match value {
            Value::Const(constant) => self.constant(constant),
            Value::Meta(operand) => {
                body.as_metadata(value).inspect(|&node| self.node(node));
                body.meta(operand).values().iter().for_each(|&value| self.value(body, value));
            }
            _ => {}
        }
    }

    fn inst(&mut self, body: &Body, inst: Inst) {
        self.ty(body[inst].ty);
        let callee_last = usize::from(body.callee(inst).is_some());
        let (callee, rest) = body.operands(inst).split_at(callee_last);
        rest.iter().chain(callee).for_each(|&operand| self.value(body, operand));
        match body[inst].op {
            Op::Gep(ty) | Op::Alloca { ty, .. } => self.ty(ty),
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
                self.attrs(call.attrs);
                self.ty(call.ty);
            }
            _ => {}
        }
        body.attachments(inst).iter().filter(|(kind, _)| *kind != MdKind::DBG).for_each(|&(_, node)| self.node(node));
        for &operand in body.debug_records(inst).iter().flat_map(|record| &record.operands) {
            body.meta(operand).values().iter().for_each(|&value| self.value(body, value));
        }
    }
}
