//! Writes a module: its header, types, attributes and globals.

mod constants;
mod function;
mod instructions;
mod metadata;
mod numbering;
mod stream;

use flint_ir::{
    Align, AttrKind, AttrList, AttrSet, Attribute, Constant, Context, Global, GlobalKind, IndexList, Module, Symbol,
    Type, TypeKind,
};

use self::numbering::{Numbering, Ordered};
use self::stream::Stream;
use crate::codes::{self, FUNCTION_INDEX, attribute, bit, block, simple, types};

/// The module as bitcode. It gains the few constants that bitcode needs and the IR does not, such as shuffle masks.
pub fn write(module: &mut Module) -> Result<Vec<u8>, String> {
    let numbering = Numbering::new(module);
    if numbering.has_huge_splat {
        return Err(format!("a splat of an address has more lanes than the limit of {}", IndexList::MOST_LANES));
    }
    let mut writer =
        Writer { module, ctx: &module.ctx, numbering: &numbering, out: Stream::with_magic(), strings: Vec::new() };
    writer.block(block::IDENTIFICATION, |w| {
        w.out.text(simple::ENTRY, &[], concat!("Flint", env!("CARGO_PKG_VERSION")).as_bytes());
        w.out.record(simple::EPOCH, &[0]);
    });
    writer.block(block::MODULE, Writer::module);
    writer.block(block::STRINGS, |w| w.out.blob(simple::ENTRY, &[], &w.strings));
    Ok(writer.out.finish())
}

struct Writer<'a> {
    module: &'a Module,
    ctx: &'a Context,
    numbering: &'a Numbering,
    out: Stream,
    /// The names of globals, which follow the module.
    strings: Vec<u8>,
}

fn number_in<T: std::hash::Hash + Eq>(set: &Ordered<T>, item: T) -> u64 {
    set.get_index_of(&item).expect("all that a module uses is numbered") as u64
}

/// The number of an optional thing: its own plus one, or zero.
fn biased(number: Option<u64>) -> u64 {
    number.map_or(0, |number| number + 1)
}

fn align_code(align: Option<Align>) -> u64 {
    biased(align.map(|align| align.log2().into()))
}

impl Writer<'_> {
    fn block(&mut self, id: u64, contents: impl FnOnce(&mut Self)) {
        self.out.enter(id);
        contents(self);
        self.out.leave();
    }

    fn ty(&self, ty: Type) -> u64 {
        number_in(&self.numbering.types, ty)
    }

    fn value(&self, constant: Constant) -> u64 {
        number_in(&self.numbering.values, constant)
    }

    fn attrs(&self, list: AttrList) -> u64 {
        biased(self.numbering.attr_lists.get_index_of(&list).map(|index| index as u64))
    }

    fn string(&mut self, text: &[u8]) -> [u64; 2] {
        self.strings.extend_from_slice(text);
        [(self.strings.len() - text.len()) as u64, text.len() as u64]
    }

    fn module(&mut self) {
        let (module, ctx, numbering) = (self.module, self.ctx, self.numbering);
        self.out.record(codes::module::VERSION, &[2]);
        self.block(block::TYPES, Self::types);
        self.attributes();
        let header = [
            (codes::module::TRIPLE, module.triple.as_str().as_bytes()),
            (codes::module::LAYOUT, ctx.layout().as_str().as_bytes()),
            (codes::module::ASM, &module.asm[..]),
        ];
        header.into_iter().filter(|(_, text)| !text.is_empty()).for_each(|(code, text)| self.out.text(code, &[], text));
        self.out.text(codes::module::SOURCE_FILENAME, &[], &module.source_filename);
        self.globals();
        self.block(block::CONSTANTS, Self::constants);
        self.module_metadata();
        let mut symbols = |id, symbols: &mut dyn Iterator<Item = Option<Symbol>>| {
            self.block(id, |w| {
                symbols.for_each(|symbol| w.out.text(simple::ENTRY, &[], symbol.map_or(&[], |symbol| ctx.text(symbol))))
            });
        };
        symbols(block::BUNDLE_TAGS, &mut numbering.bundle_tags.iter().copied().map(Some));
        symbols(block::SYNC_SCOPES, &mut numbering.scopes.iter().copied());
        for (id, body) in module.globals.bodies() {
            self.block(block::FUNCTION, |w| function::write(w, &module.globals[id], body));
        }
    }

    fn types(&mut self) {
        let ctx = self.ctx;
        self.out.record(types::COUNT, &[self.numbering.types.len() as u64]);
        for &ty in &self.numbering.types {
            let (code, mut numbers) = match *ctx.type_kind(ty) {
                TypeKind::Void => (types::VOID, vec![]),
                TypeKind::Label => (types::LABEL, vec![]),
                TypeKind::Metadata => (types::METADATA, vec![]),
                TypeKind::Token => (types::TOKEN, vec![]),
                TypeKind::X86Amx => (types::AMX, vec![]),
                TypeKind::Int(width) => (types::INT, vec![width.into()]),
                TypeKind::Float(kind) => (codes::float_type_code(kind), vec![]),
                TypeKind::Ptr(space) => (types::POINTER, vec![space.into()]),
                TypeKind::Array { len, .. } => (types::ARRAY, vec![len]),
                TypeKind::Vector { len, .. } => (types::VECTOR, vec![len.into()]),
                TypeKind::Struct { packed, .. } => (types::STRUCT, vec![packed.into()]),
                TypeKind::Named(_) if ctx.fields(ty).is_none() => (types::OPAQUE, vec![0]),
                TypeKind::Named(_) => (types::NAMED_STRUCT, vec![ctx.is_packed(ty).into()]),
                TypeKind::Function { variadic, .. } => (types::FUNCTION, vec![variadic.into()]),
                TypeKind::Target { ref types, .. } => (types::TARGET, vec![types.len() as u64]),
            };
            numbers.extend(ctx.contained_types(ty).map(|inner| self.ty(inner)));
            match ctx.type_kind(ty) {
                TypeKind::Vector { scalable: true, .. } => numbers.push(1),
                TypeKind::Named(_) => self.out.text(types::NAME, &[], ctx.struct_name(ty).unwrap_or(&[])),
                TypeKind::Target { name, ints, .. } => {
                    self.out.text(types::NAME, &[], ctx.text(*name));
                    numbers.extend(ints.iter().map(|&int| u64::from(int)));
                }
                _ => {}
            }
            self.out.record(code, &numbers);
        }
    }

    fn attributes(&mut self) {
        let ctx = self.ctx;
        let mut groups: Ordered<(u64, AttrSet)> = Ordered::default();
        let list = |&list: &AttrList| -> Vec<u64> {
            let sets = [FUNCTION_INDEX].into_iter().chain(0..).zip(ctx.attr_list_data(list).sets());
            sets.filter(|group| group.1 != AttrSet::EMPTY).map(|group| groups.insert_full(group).0 as u64 + 1).collect()
        };
        let lists: Vec<Vec<u64>> = self.numbering.attr_lists.iter().map(list).collect();
        self.block(block::ATTRIBUTE_GROUPS, |w| {
            for (id, (index, set)) in (1..).zip(groups) {
                let mut numbers = vec![id, index];
                ctx.attrs(set).iter().for_each(|attribute| w.attribute(attribute, &mut numbers));
                w.out.record(simple::ATTRIBUTE_GROUP, &numbers);
            }
        });
        self.block(block::ATTRIBUTE_LISTS, |w| {
            lists.iter().for_each(|list| w.out.record(simple::ATTRIBUTE_LIST, list))
        });
    }

    fn attribute(&self, attribute: &Attribute, numbers: &mut Vec<u64>) {
        match *attribute {
            Attribute::Flag(kind) => numbers.extend([attribute::FLAG, kind.code()]),
            Attribute::Int(kind @ AttrKind::Memory, effects) => {
                numbers.extend([attribute::INT, kind.code(), effects | 1 << bit::MEMORY_VERSION])
            }
            Attribute::Int(kind, value) => numbers.extend([attribute::INT, kind.code(), value]),
            Attribute::Type(kind, ty) => numbers.extend([attribute::TYPE, kind.code(), self.ty(ty)]),
            Attribute::Ranges(kind, ref ranges) => {
                numbers.extend([
                    if kind == AttrKind::Range { attribute::RANGE } else { attribute::RANGE_LIST },
                    kind.code(),
                ]);
                numbers.extend((kind != AttrKind::Range).then_some(ranges.len() as u64));
                numbers.push(ranges.first().map_or(64, |range| range.0.width().into()));
                ranges.iter().for_each(|range| constants::push_range(range, numbers));
            }
            Attribute::String(key, value) => {
                numbers.push(attribute::KEY_VALUE);
                numbers.extend(
                    [key, value]
                        .iter()
                        .flat_map(|&text| self.ctx.text(text).iter().chain(&[0]))
                        .map(|&byte| u64::from(byte)),
                );
            }
        }
    }

    fn globals(&mut self) {
        let (module, ctx) = (self.module, self.ctx);
        for comdat in &module.comdats {
            let [offset, size] = self.string(&comdat.name);
            self.out.record(codes::module::COMDAT, &[offset, size, comdat.kind.code()]);
        }
        let sections: Ordered<Symbol> = module.globals.iter().filter_map(|(_, global)| global.section).collect();
        let collectors: Ordered<Symbol> =
            module.globals.iter().filter_map(|(_, global)| global.function()?.gc).collect();
        sections.iter().for_each(|&name| self.out.text(codes::module::SECTION, &[], ctx.text(name)));
        collectors.iter().for_each(|&name| self.out.text(codes::module::GC, &[], ctx.text(name)));
        self.numbering.globals.iter().for_each(|&id| self.global(&module.globals[id], &sections, &collectors));
    }

    fn global(&mut self, global: &Global, sections: &Ordered<Symbol>, collectors: &Ordered<Symbol>) {
        let ctx = self.ctx;
        let [name, partition] =
            [global.name(), global.partition.map_or(&[], |name| ctx.text(name))].map(|text| self.string(text));
        let space: u64 = ctx.address_space(ctx.constant_type(global.address)).unwrap_or(0).into();
        let (linkage, visibility, align) = (global.linkage.code(), global.visibility.code(), align_code(global.align));
        let section = biased(global.section.map(|name| number_in(sections, name)));
        let comdat = biased(global.comdat.map(|id| id.index() as u64));
        let (dll, tls) =
            (global.dll_storage.map_or(0, |dll| dll.code()), global.thread_local.map_or(0, |tls| tls.code()));
        let (unnamed, local) = (global.unnamed_addr.map_or(0, |unnamed| unnamed.code()), global.is_dso_local().into());
        let optional = |constant: Option<Constant>| biased(constant.map(|constant| self.value(constant)));
        let (code, own, last) = match global.kind {
            GlobalKind::Variable(ref variable) => {
                let (shape, attrs) = (
                    space << 2 | 2 | u64::from(variable.constant),
                    self.attrs(self.numbering.variable_attrs[&variable.attrs]),
                );
                let (initializer, external) = (optional(variable.initializer), variable.externally_initialized.into());
                let own = vec![
                    shape,
                    initializer,
                    linkage,
                    align,
                    section,
                    visibility,
                    tls,
                    unnamed,
                    external,
                    dll,
                    comdat,
                    attrs,
                    local,
                ];
                (
                    codes::module::VARIABLE,
                    own,
                    vec![variable.sanitizers.into(), variable.code_model.map_or(0, |model| model.code())],
                )
            }
            GlobalKind::Function(ref function) => {
                let (conv, declared, attrs) =
                    (function.conv.0.into(), function.body.is_none().into(), self.attrs(function.attrs));
                let gc = biased(function.gc.map(|name| number_in(collectors, name)));
                let [prologue, prefix, personality] =
                    [function.prologue, function.prefix, function.personality].map(optional);
                let first = [conv, declared, linkage, attrs, align, section, visibility, gc, unnamed];
                (
                    codes::module::FUNCTION,
                    [&first[..], &[prologue, dll, comdat, prefix, personality, local, space]].concat(),
                    vec![],
                )
            }
            GlobalKind::Alias(target) => (
                codes::module::ALIAS,
                vec![space, self.value(target), linkage, visibility, dll, tls, unnamed, local],
                vec![],
            ),
            GlobalKind::IFunc(resolver) => {
                (codes::module::IFUNC, vec![space, self.value(resolver), linkage, visibility, local], vec![])
            }
        };
        self.out.record(code, &[&name[..], &[self.ty(global.value_type)], &own, &partition, &last].concat());
    }
}
