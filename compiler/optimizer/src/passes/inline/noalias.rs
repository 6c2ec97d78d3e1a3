//! Turns the `noalias` parameters of a callee into alias scopes on its inlined accesses.

use flint_ir::{Field, MemoryEffects, MemoryLocation, MetadataKind, Node};

use crate::analysis::alias::Aliases;
use crate::facts::scopes::{SCOPE_KINDS, members};
use crate::ir::calls::attributes_of;
use crate::prelude::*;

/// A set of the parameters in a plan, a bit for each.
type Parameters = u8;

/// What is known of the accesses of a callee.
pub(super) struct Plan {
    parameters: List<Value>,
    /// The parameters that an access keeps to, and those that it cannot be based on.
    accesses: FxHashMap<Inst, [Parameters; 2]>,
}

impl Plan {
    /// Unless scopes are `wanted` outright, there is a plan only if it tells two accesses apart.
    pub(super) fn of(f: &mut Func, callee: GlobalId, wanted: Option<bool>) -> Option<Plan> {
        let is_restricted = |&set: &flint_ir::AttrSet| f.ctx().has_attr(set, AttrKind::NoAlias);
        if wanted == Some(false) || !attributes_of(f.module, callee).params.iter().any(is_restricted) {
            return None;
        }
        let plan = Func::open(f.module, f.session, callee, |callee| Plan::for_body(callee))?;
        let [inside, outside] = plan.accesses.values().fold([0, 0], |all, one| [all[0] | one[0], all[1] | one[1]]);
        if wanted == Some(true) || inside & outside != 0 { Some(plan) } else { None }
    }

    fn for_body(f: &Func) -> Plan {
        let is_restricted = |&arg: &Value| f.value_has(arg, AttrKind::NoAlias) && !f.is_unused(arg);
        let parameters: List<Value> = f.args().filter(is_restricted).take(Parameters::BITS as usize).collect();
        let (aliases, mut all, mut private) = (Aliases::remembering(), 0, 0);
        for (index, &parameter) in parameters.iter().enumerate() {
            all |= 1 << index;
            private |= Parameters::from(aliases.is_private(f, parameter)) << index;
        }
        let mut accesses = FxHashMap::default();
        for inst in f.all_insts().filter(|&inst| f.touches_memory(inst)) {
            if let Some(reach) = Reach::of(f, inst, &parameters) {
                let inside = if reach.is_elsewhere { 0 } else { reach.based_on };
                accesses.insert(inst, [inside, (if reach.takes_escaped { private } else { all }) & !reach.based_on]);
            }
        }
        Plan { parameters, accesses }
    }

    /// Marks the copies of the callee's accesses with new scopes, which are declared before the call if `declares`.
    pub(super) fn apply(&self, f: &mut Func, call: Inst, callee: GlobalId, pairs: &[(Inst, Inst)], declares: bool) {
        let name = f.module.globals[callee].name().to_vec();
        let domain = new_identity(&mut f.module.ctx, None, &name);
        let mut scopes = List::new();
        for &parameter in &self.parameters {
            let own = f.module.globals[callee].body().map_or(&[][..], |body| body.name(parameter));
            let label = [&name[..], b": %", own].concat();
            let scope = new_identity(&mut f.module.ctx, Some(domain), &label);
            scopes.push(scope);
            if declares {
                f.before(call).declare_scope(scope);
            }
        }
        for (original, copy) in pairs {
            let Some(&sets) = self.accesses.get(original) else { continue };
            for (kind, set) in SCOPE_KINDS.into_iter().zip(sets).filter(|pair| pair.1 != 0) {
                let mut list: Vec<Metadata> =
                    f.attachment(*copy, kind).into_iter().flat_map(|list| members(f.ctx(), list)).collect();
                list.extend((0..scopes.len()).filter(|index| set >> index & 1 == 1).map(|index| scopes[index]));
                let list = f.module.ctx.md_tuple(&list);
                f.body.set_attachment(*copy, kind, Some(list));
            }
        }
    }
}

/// The memory that one instruction can touch.
struct Reach {
    based_on: Parameters,
    /// Whether it can touch memory through anything but those parameters.
    is_elsewhere: bool,
    /// Whether it can use a pointer that has escaped.
    takes_escaped: bool,
}

impl Reach {
    fn of(f: &Func, inst: Inst, parameters: &[Value]) -> Option<Reach> {
        let mut reach = Reach { based_on: 0, is_elsewhere: false, takes_escaped: false };
        let pointers: List<Value> = match f.accessed(inst) {
            Some((pointer, _)) if f[inst].op.access().is_some_and(|access| access.is_plain()) => smallvec![pointer],
            None if matches!(f[inst].op, Op::Call(_) | Op::Invoke(_)) && f.bundle_inputs(inst).is_empty() => {
                let arguments = MemoryEffects::only(MemoryLocation::Arguments, ModRef::all());
                reach.is_elsewhere = f.call_effects(inst).union(arguments) != arguments;
                reach.takes_escaped = reach.is_elsewhere;
                let holds_pointers =
                    |&arg: &Value| f.ctx().is_ptr(f.ctx().scalar_type(f.ty(arg))) || f.ctx().is_aggregate(f.ty(arg));
                f.call_args(inst).iter().copied().filter(holds_pointers).collect()
            }
            _ => return None,
        };
        for pointer in pointers {
            if !f.is_pointer(pointer) {
                return None;
            }
            for object in f.underlying_objects(pointer)? {
                if let Some(index) = parameters.iter().position(|&parameter| parameter == object) {
                    reach.based_on |= 1 << index;
                    continue;
                }
                reach.is_elsewhere = true;
                match object.as_inst().map(|source| (source, f[source].op)) {
                    Some((_, Op::Alloca { .. })) => {}
                    None if object.as_const().is_none() || f.module.as_global(object).is_some() => {}
                    Some((source, Op::Load(_) | Op::Call(_) | Op::Invoke(_))) if f.intrinsic(source).is_none() => {
                        reach.takes_escaped = true;
                    }
                    _ => return None,
                }
            }
        }
        Some(reach)
    }
}

/// A new scope in a domain, or else a new domain.
fn new_identity(ctx: &mut Context, domain: Option<Metadata>, name: &[u8]) -> Metadata {
    let (new, name) = (ctx.reserve_metadata(), ctx.md_string(name));
    let fields = [Some(new), domain, Some(name)].into_iter().flatten().map(Field::Md).collect();
    ctx.define_metadata(
        new,
        MetadataKind::Node(Node { kind: flint_ir::debug_info::NodeKind::Tuple, distinct: true, fields }),
    );
    new
}
