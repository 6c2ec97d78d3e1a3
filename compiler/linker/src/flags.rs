//! Named metadata, and the rules by which module flags merge.

use flint_ir::debug_info::NodeKind;
use flint_ir::print::Printer;
use flint_ir::{Context, Field, FlagMerge, Int, Metadata, MetadataKind, Node};

use crate::Result;
use crate::mover::Mover;

const FLAGS: &[u8] = b"llvm.module.flags";

#[derive(Clone, Copy)]
struct Flag {
    merge: FlagMerge,
    key: Metadata,
    value: Metadata,
}

impl Flag {
    fn parse(ctx: &Context, node: Metadata) -> Option<Flag> {
        let merge = FlagMerge::from_code(ctx.md_as_int(ctx.md_operand(node, 0)?)?.low_u64())?;
        Some(Flag { merge, key: ctx.md_operand(node, 1)?, value: ctx.md_operand(node, 2)? })
    }

    fn node(self, ctx: &mut Context) -> Metadata {
        let merge = ctx.md_int(Int::new(32, self.merge.code()));
        let fields = [merge, self.key, self.value].map(Field::Md).into();
        // As in LLVM, a list that linking has grown is distinct, and so is its flag.
        let appends = matches!(self.merge, FlagMerge::Append | FlagMerge::AppendUnique);
        ctx.intern_metadata(MetadataKind::Node(Node { kind: NodeKind::Tuple, distinct: appends, fields }))
    }
}

impl Mover<'_> {
    pub fn move_named_metadata(&mut self, warnings: &mut Vec<String>) -> Result<()> {
        let mut named = std::mem::take(&mut self.from.named_metadata);
        named.sort_by_key(|named| *named.name == *FLAGS);
        let count = self.to.named_nodes("llvm.module.flags").len();
        for named in named {
            let nodes: Vec<Metadata> = named.nodes.iter().filter_map(|&node| self.metadata(node)).collect();
            self.to.named_nodes_mut(&named.name).extend(nodes);
        }
        if count == 0 {
            return Ok(());
        }
        // Values can be compared once equal nodes are one node.
        self.to.unique_metadata();
        let mut nodes = std::mem::take(self.to.named_nodes_mut(FLAGS));
        let theirs = nodes.split_off(count);
        let in_both: Vec<Metadata> =
            theirs.iter().filter_map(|&node| Some(Flag::parse(&self.to.ctx, node)?.key)).collect();
        for node in nodes.iter_mut().filter(|_| !theirs.is_empty()) {
            *node = self.absent_minimum(*node, |key| in_both.contains(&key));
        }
        for node in theirs {
            let Some(flag) = Flag::parse(&self.to.ctx, node) else { continue };
            let is_match = |other: Flag| {
                other.key == flag.key && (other.merge == FlagMerge::Require) == (flag.merge == FlagMerge::Require)
            };
            let ours = nodes
                .iter()
                .enumerate()
                .find_map(|(at, &node)| Some((at, Flag::parse(&self.to.ctx, node).filter(|&other| is_match(other))?)));
            match ours {
                _ if flag.merge == FlagMerge::Require => nodes.extend(Some(node).filter(|node| !nodes.contains(node))),
                None => nodes.push(self.absent_minimum(node, |_| false)),
                Some((at, ours)) => nodes[at] = self.merge(ours, flag, warnings)?.node(&mut self.to.ctx),
            }
        }
        *self.to.named_nodes_mut(FLAGS) = nodes;
        self.check_requirements()
    }

    /// A `min` flag that one of the modules lacks counts as zero there.
    fn absent_minimum(&mut self, node: Metadata, in_both: impl Fn(Metadata) -> bool) -> Metadata {
        let ctx = &mut self.to.ctx;
        let Some(flag) = Flag::parse(ctx, node).filter(|flag| flag.merge == FlagMerge::Min && !in_both(flag.key))
        else {
            return node;
        };
        let zero = ctx.md_int(Int::zero(ctx.md_as_int(flag.value).map_or(32, Int::width)));
        Flag { value: zero, ..flag }.node(ctx)
    }

    fn problem(&self, key: Metadata, problem: &str) -> String {
        format!("linking module flags '{}': {problem}", self.to.ctx.md_as_string(key).unwrap_or(&[]).escape_ascii())
    }

    fn merge(&mut self, ours: Flag, theirs: Flag, warnings: &mut Vec<String>) -> Result<Flag> {
        use FlagMerge::*;
        let (from, to) = (&self.from.id, &self.to.id);
        let show = |value| Printer::new(self.to).metadata(value).take_string();
        let merge = match (ours.merge, theirs.merge) {
            (Override, Override) if ours.value != theirs.value => {
                return Err(
                    self.problem(ours.key, &format!("IDs have conflicting override values in '{from}' and '{to}'"))
                );
            }
            (Override, _) => return Ok(ours),
            (_, Override) => return Ok(theirs),
            (Warning, other @ (Max | Min)) | (other @ (Max | Min), Warning) => other,
            (same, other) if same == other => same,
            _ => return Err(self.problem(ours.key, &format!("IDs have conflicting behaviors in '{from}' and '{to}'"))),
        };
        if ours.value != theirs.value {
            let (theirs_text, ours_text) = (show(theirs.value), show(ours.value));
            if merge == Error {
                return Err(self.problem(
                    ours.key,
                    &format!("IDs have conflicting values: '{theirs_text}' from {from}, and '{ours_text}' from {to}"),
                ));
            } else if ours.merge == Warning || theirs.merge == Warning {
                warnings.push(self.problem(
                    ours.key,
                    &format!("IDs have conflicting values ('{theirs_text}' from {from} with '{ours_text}' from {to})"),
                ));
            }
        }
        let ctx = &mut self.to.ctx;
        let number = |flag: &&Flag| ctx.md_as_int(flag.value).map(Int::low_u64);
        let value = match merge {
            Max => [&theirs, &ours].into_iter().max_by_key(number).unwrap_or(&ours).value,
            Min => [&ours, &theirs].into_iter().min_by_key(number).unwrap_or(&ours).value,
            Append | AppendUnique => {
                let mut fields: Vec<Field> = Vec::new();
                for &field in ctx.md_fields(ours.value).iter().chain(ctx.md_fields(theirs.value)) {
                    fields.extend(Some(field).filter(|field| merge == Append || !fields.contains(field)));
                }
                ctx.intern_metadata(MetadataKind::Node(Node {
                    kind: NodeKind::Tuple,
                    distinct: true,
                    fields: fields.into(),
                }))
            }
            _ => ours.value,
        };
        Ok(Flag { merge, key: ours.key, value })
    }

    fn check_requirements(&self) -> Result<()> {
        let ctx = &self.to.ctx;
        let flags: Vec<Flag> =
            self.to.named_nodes("llvm.module.flags").iter().filter_map(|&node| Flag::parse(ctx, node)).collect();
        for requirement in flags.iter().filter(|flag| flag.merge == FlagMerge::Require) {
            let (Some(key), value) = (ctx.md_operand(requirement.value, 0), ctx.md_operand(requirement.value, 1))
            else {
                continue;
            };
            if !flags
                .iter()
                .any(|flag| flag.merge != FlagMerge::Require && flag.key == key && Some(flag.value) == value)
            {
                return Err(self.problem(key, "does not have the required value"));
            }
        }
        Ok(())
    }
}
