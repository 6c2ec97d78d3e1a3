//! Type tags, module flags and constructor lists of earlier releases.

use flint_ir::{
    Constant, Context, Field, GlobalId, Int, MdKind, Metadata, MetadataKind, Module, Node, SideTable, Type,
};

/// Turns scalar TBAA tags into struct-path tags that access a whole scalar.
pub(super) fn upgrade_type_tags(module: &mut Module) {
    if module.ctx.metadata_count() == 0 {
        return;
    }
    let mut upgraded: SideTable<Metadata, Option<Metadata>> = SideTable::new();
    for id in module.globals.ids().collect::<Vec<GlobalId>>() {
        let Some(body) = module.globals[id].body_mut() else { continue };
        body.map_attachments(MdKind::TBAA, |tag| {
            *upgraded[tag].get_or_insert_with(|| struct_path_tag(&mut module.ctx, tag))
        });
    }
}

/// Early front ends gave the root of a TBAA tree a null parent, where today it has none.
pub(super) fn shorten_type_roots(module: &mut Module) {
    let tags = module
        .globals
        .bodies()
        .flat_map(|(_, body)| body.all_insts().filter_map(|inst| body.attachment(inst, MdKind::TBAA)));
    let ctx = &mut module.ctx;
    for tag in tags.collect::<rustc_hash::FxHashSet<Metadata>>() {
        let root = std::iter::successors(Some(tag), |&node| ctx.md_operand(node, 1))
            .take(ctx.metadata_count())
            .last()
            .unwrap_or(tag);
        if let Some(node) = ctx.md_node(root).filter(|node| matches!(*node.fields, [_, Field::Null])) {
            ctx.define_metadata(root, MetadataKind::Node(Node { fields: node.fields[..1].into(), ..node.clone() }));
        }
    }
    module.unique_metadata();
}

fn tuple(ctx: &mut Context, fields: &[Field]) -> Metadata {
    let node = Node { kind: flint_ir::debug_info::NodeKind::Tuple, distinct: false, fields: fields.into() };
    ctx.intern_metadata(MetadataKind::Node(node))
}

fn struct_path_tag(ctx: &mut Context, tag: Metadata) -> Metadata {
    let fields = ctx.md_fields(tag).to_vec();
    if fields.is_empty() || fields.len() >= 3 && fields[0].md().and_then(|base| ctx.md_node(base)).is_some() {
        return tag;
    }
    let offset = Field::Md(ctx.md_int(Int::zero(64)));
    match fields[..] {
        [name, parent, immutable] => {
            let scalar = Field::Md(tuple(ctx, &[name, parent]));
            tuple(ctx, &[scalar, scalar, offset, immutable])
        }
        _ => tuple(ctx, &[Field::Md(tag), Field::Md(tag), offset]),
    }
}

/// Gives flags the merging behaviour that they have today, and the flags that have since become mandatory.
pub(super) fn upgrade_module_flags(module: &mut Module) {
    use flint_ir::FlagMerge::{self, Error, Max, Min, Override};
    let mut flags = module.named_nodes("llvm.module.flags").to_vec();
    if flags.is_empty() {
        return;
    }
    let lacks_properties = module.flag("Objective-C Image Info Version").is_some()
        && module.flag("Objective-C Class Properties").is_none();
    let (ctx, mut swift_version) = (&mut module.ctx, 0);
    for flag in &mut flags {
        let &[Field::Md(behaviour), Field::Md(key), value] = ctx.md_fields(*flag) else { continue };
        let (Some(behaviour), Some(name)) =
            (ctx.md_as_int(behaviour).and_then(|code| FlagMerge::from_code(code.low_u64())), ctx.md_as_string(key))
        else {
            continue;
        };
        let garbage_collection =
            value.md().and_then(|value| ctx.md_as_int(value)).filter(|mode| mode.width() != 8).map(Int::low_u64);
        let section = value
            .md()
            .and_then(|value| ctx.md_as_string(value))
            .map(|text| text.iter().copied().filter(|&byte| byte != b' '));
        let (behaviour, value) = match (name, behaviour) {
            (b"PIC Level", Error | Max) | (b"branch-target-enforcement", Error) => (Min, value),
            (b"PIE Level", Error) => (Max, value),
            (_, Error) if name.starts_with(b"sign-return-address") => (Min, value),
            (b"Objective-C Garbage Collection", _) if let Some(mode) = garbage_collection => {
                // Swift kept its versions in the upper bytes.
                swift_version = mode >> 8;
                (Error, Field::Md(ctx.md_int(Int::new(8, mode & 0xff))))
            }
            (b"Objective-C Image Info Section", _) if let Some(section) = section.map(Vec::from_iter) => {
                (behaviour, Field::Md(ctx.md_string(&section)))
            }
            _ => continue,
        };
        let behaviour = Field::Md(ctx.md_int(Int::new(32, behaviour.code())));
        *flag = tuple(ctx, &[behaviour, Field::Md(key), value]);
    }
    if lacks_properties {
        let parts = [
            ctx.md_int(Int::new(32, Override.code())),
            ctx.md_string(b"Objective-C Class Properties"),
            ctx.md_int(Int::zero(32)),
        ];
        flags.push(ctx.md_tuple(&parts));
    }
    if swift_version != 0 {
        for (name, width, shift) in [("ABI", 32, 0), ("Major", 8, 16), ("Minor", 8, 8)] {
            let parts = [
                ctx.md_int(Int::new(32, Error.code())),
                ctx.md_string(format!("Swift {name} Version").as_bytes()),
                ctx.md_int(Int::new(width, swift_version >> shift & 0xff)),
            ];
            flags.push(ctx.md_tuple(&parts));
        }
    }
    *module.named_nodes_mut(b"llvm.module.flags") = flags;
}

/// Gives entries of the constructor and destructor lists the third field that LLVM 3.5 added.
pub(super) fn upgrade_constructor_lists(module: &mut Module) {
    for name in ["llvm.global_ctors", "llvm.global_dtors"] {
        let Some(id) = module.globals.find(name) else { continue };
        let (ctx, global) = (&mut module.ctx, &mut module.globals[id]);
        let Some(&[priority, function]) = ctx.element_type(global.value_type, 0).and_then(|entry| ctx.fields(entry))
        else {
            continue;
        };
        let (Some(len), list) = (ctx.element_count(global.value_type), global.constants().next()) else { continue };
        let Some(entries) = list.map_or(Some(Vec::new()), |list| ctx.elements(list)) else { continue };
        let entry_type = ctx.struct_type(&[priority, function, Type::PTR], false);
        let widen = |entry| {
            ctx.elements(entry).map(|fields| ctx.aggregate(entry_type, &[fields[0], fields[1], Constant::NULL]))
        };
        let Some(entries) = entries.into_iter().map(widen).collect::<Option<Vec<_>>>() else { continue };
        global.value_type = ctx.array_type(entry_type, len);
        let list = ctx.aggregate(global.value_type, &entries);
        global.map_constants(|_| list);
    }
}
