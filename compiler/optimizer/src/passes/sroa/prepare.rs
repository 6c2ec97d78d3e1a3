//! Rewrites the uses of an `alloca` that would keep it whole: aggregate accesses, and loads through selects and phis.

use crate::prelude::*;

/// The most scalars that one aggregate access is split into.
const MAX_LEAVES: usize = 256;
/// The most members at all levels. Empty structs hold no scalar, and can be exponentially many.
const MAX_MEMBERS: usize = 4 * MAX_LEAVES;

/// The metadata of an access that is also true of each part of it.
pub(super) const PART_KINDS: [MdKind; 4] = [MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS, MdKind::ACCESS_GROUP];

pub(super) fn run(f: &mut Func, alloca: Inst) {
    let (mut pending, mut seen) = (vec![alloca], FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        for user in distinct(f.users(pointer)) {
            match f[user].op {
                _ if !f.is_live(user) || !seen.insert(user) => {}
                Op::Gep(_) | Op::Cast(BitCast) => pending.push(user),
                Op::Load(access) | Op::Store(access) if access.is_plain() => split_aggregate(f, user, access.align),
                Op::Select | Op::Phi => {
                    if let Some(value) = crate::simplify::simplify(f, user) {
                        f.replace(user, value);
                        pending.push(pointer);
                    } else {
                        speculate_loads(f, user);
                    }
                }
                _ => {}
            }
        }
    }
}

/// The path, offset and type of each scalar in a type, unless there are too many.
fn leaves(ctx: &Context, ty: Type) -> Option<Vec<(Vec<u32>, u64, Type)>> {
    let (mut found, mut pending) = (Vec::new(), vec![(Vec::new(), 0, ty)]);
    let mut budget = MAX_MEMBERS;
    while let Some((path, offset, ty)) = pending.pop() {
        budget = budget.checked_sub(1)?;
        if !ctx.is_aggregate(ty) {
            found.push((path, offset, ty));
            continue;
        }
        let count = ctx
            .element_count(ty)
            .filter(|&count| count.saturating_add((found.len() + pending.len()) as u64) <= MAX_LEAVES as u64)?;
        for index in (0..count).rev() {
            let element = ctx.element_type(ty, index)?;
            let start =
                if ctx.is_struct(ty) { ctx.field_offset(ty, index as usize) } else { index * ctx.size_of(element) };
            pending.push(([&path[..], &[index as u32]].concat(), offset + start, element));
        }
    }
    Some(found)
}

fn split_aggregate(f: &mut Func, inst: Inst, align: Align) {
    let Some((pointer, ty)) =
        f.accessed(inst).filter(|&(_, ty)| f.ctx().is_aggregate(ty) && f.fixed_size(ty).is_some())
    else {
        return;
    };
    let Some(leaves) = leaves(f.ctx(), ty) else { return };
    let stored = (f[inst].ty == Type::VOID).then(|| f.operand(inst, 0));
    let (mut loaded, mut parts) = (f.poison(ty), Vec::new());
    for (path, offset, leaf) in leaves {
        let prefix: String = path.iter().fold(".fca".into(), |text, index| format!("{text}.{index}"));
        let indices: Vec<Value> =
            [0].iter().chain(&path).map(|&index| f.constant(Type::I32, i64::from(index))).collect();
        let (model, path) = (stored.unwrap_or(inst.into()), f.module.ctx.index_list(&path));
        let access = Access::plain(align.at_offset(offset));
        f.before(inst);
        let part = stored.map(|stored| f.compute(Op::ExtractValue(path), Flags::empty(), leaf, &[stored]));
        let address = f.compute(Op::Gep(ty), Flags::INBOUNDS, f.ty(pointer), &[&[pointer], &indices[..]].concat());
        f.named_after(address, model, &format!("{prefix}.gep"));
        if let Some(part) = part {
            f.named_after(part, model, &format!("{prefix}.extract"));
            let store = f.store(part, address, access);
            f.copy_metadata(store, inst, &PART_KINDS);
        } else {
            let part = f.load(leaf, address, access);
            f.copy_metadata(part, inst, &PART_KINDS);
            parts.push(part);
            let part = f.named_after(part, model, &format!("{prefix}.load"));
            loaded = f.compute(Op::InsertValue(path), Flags::empty(), ty, &[loaded, part]);
            f.named_after(loaded, model, &format!("{prefix}.insert"));
        }
    }
    // What is only kept alive for a debugger can be kept a part at a time.
    for fake in f
        .users(inst)
        .filter(|&user| f.intrinsic(user) == Some(Intrinsic::FakeUse) && f.call_args(user).len() == 1)
        .collect::<List<_>>()
    {
        for &part in &parts {
            let copy = f.clone_inst(fake);
            f.body.place(copy, Position::Before(fake));
            f.substitute_operand(copy, 1, part.into());
        }
        f.body.erase(fake);
    }
    f.replace(inst, loaded);
}

/// Turns loads of a choice of pointers into a choice of loads, if each of those is safe.
fn speculate_loads(f: &mut Func, choice: Inst) {
    let (loads, is_phi): (List<Inst>, _) = (f.users(choice).collect(), f[choice].op.is_phi());
    let pointers: List<Value> = f.operands(choice).iter().copied().filter(|&operand| f.is_pointer(operand)).collect();
    let is_safe = |&load: &Inst| {
        let Op::Load(access) = f[load].op else { return false };
        let mut before = std::iter::successors(f.previous_inst(load), |&inst| f.previous_inst(inst));
        let undisturbed = !is_phi || (f.parent(load) == f.parent(choice) && before.all(|inst| !f.may_write(inst)));
        access.is_plain()
            && undisturbed
            && pointers.iter().all(|&pointer| f.can_load(pointer, f[load].ty, access.align))
    };
    let has_room = !is_phi || f.incoming(choice).all(|(_, from)| matches!(f[f.end(from)].op, Op::Br | Op::Switch));
    let is_checked = is_phi && (f.is_marked(AttrKind::SanitizeAddress) || f.is_marked(AttrKind::SanitizeHwAddress));
    if !has_room || is_checked || !loads.iter().all(is_safe) {
        return;
    }
    for load in loads {
        let (op, ty) = (f[load].op, f[load].ty);
        let copy = |f: &mut Func, at: Inst, pointer: Value, suffix: &str| {
            let copy = f.before(at).emit(op, ty, &[pointer]);
            f.named_after(copy, if is_phi { choice } else { load }, &format!(".sroa.speculate.load.{suffix}"))
        };
        let value = if is_phi {
            let (mut loaded, edges) = (FxHashMap::default(), f.incoming(choice).collect::<List<_>>());
            let incoming = edges.into_iter().map(|(pointer, from)| {
                let (end, name) = (f.end(from), String::from_utf8_lossy(f.name(from)).into_owned());
                (*loaded.entry(from).or_insert_with(|| copy(f, end, pointer, &name)), from)
            });
            let incoming: List<_> = incoming.collect();
            let phi = f.phi(f.parent(choice), ty, incoming);
            f.named_after(phi, choice, ".sroa.speculated")
        } else {
            let (then, otherwise) = (copy(f, load, pointers[0], "true"), copy(f, load, pointers[1], "false"));
            let selected = f.select(f.operand(choice, 0), then, otherwise);
            f.named_after(selected, load, ".sroa.speculated")
        };
        f.replace(load, value);
    }
    f.erase_with_operands(choice);
}
