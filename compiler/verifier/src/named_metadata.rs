//! Named metadata: module flags, identification strings and the list of compile units.

use flint_ir::debug_info::NodeKind;
use flint_ir::{Field, Metadata};
use rustc_hash::FxHashMap;

use crate::{Checked, Verifier};

impl Verifier<'_> {
    pub(crate) fn named_metadata(&mut self) {
        let (ctx, module) = (self.ctx, self.module);
        for named in &module.named_metadata {
            let is_unit_list = *named.name == *b"llvm.dbg.cu";
            self.debug_info(|v| {
                check!(
                    v,
                    is_unit_list || !named.name.starts_with(b"llvm.dbg."),
                    "unrecognized named metadata node in the llvm.dbg namespace"
                );
                for &node in named.nodes.iter().filter(|_| is_unit_list) {
                    check!(v, ctx.md_node_kind(node) == Some(NodeKind::CompileUnit), "invalid compile unit", node);
                }
                Ok(())
            });
            named.nodes.iter().for_each(|&node| self.metadata(node));
        }
        let _ = (self.module_flags(), self.string_list("llvm.ident"), self.string_list("llvm.commandline"));
        let listed: rustc_hash::FxHashSet<_> = module.named_nodes("llvm.dbg.cu").iter().collect();
        self.debug_info(|v| {
            for unit in std::mem::take(&mut v.compile_units) {
                check!(v, listed.contains(&unit), "DICompileUnit not listed in llvm.dbg.cu", unit);
            }
            Ok(())
        });
    }

    fn string_list(&mut self, name: &str) -> Checked {
        for &entry in self.module.named_nodes(name) {
            let fields = self.ctx.md_fields(entry);
            check!(self, fields.len() == 1, "incorrect number of operands in {name} metadata", entry);
            let is_string = fields[0].md().and_then(|text| self.ctx.md_as_string(text)).is_some();
            check!(
                self,
                is_string,
                "invalid value for {name} metadata entry operand(the operand should be a string)",
                fields[0]
            );
        }
        Ok(())
    }

    fn module_flags(&mut self) -> Checked {
        let (mut values, mut requirements) = (FxHashMap::default(), Vec::new());
        for &flag in self.module.named_nodes("llvm.module.flags") {
            let _ = self.module_flag(flag, &mut values, &mut requirements);
        }
        for (key, required) in requirements {
            let actual =
                require!(self, values.get(&key), "invalid requirement on flag, flag is not present in module", key);
            check!(
                self,
                *actual == required,
                "invalid requirement on flag, flag does not have the required value",
                key
            );
        }
        let has = |key| self.module.flag(key).is_some();
        let paired = has("aarch64-elf-pauthabi-platform") == has("aarch64-elf-pauthabi-version");
        check!(
            self,
            paired,
            "either both or no 'aarch64-elf-pauthabi-platform' and 'aarch64-elf-pauthabi-version' module flags must be present"
        );
        Ok(())
    }

    fn module_flag(
        &mut self,
        flag: Metadata,
        values: &mut FxHashMap<Field, Field>,
        requirements: &mut Vec<(Field, Field)>,
    ) -> Checked {
        let ctx = self.ctx;
        let int = |field: Field| field.md().and_then(|int| ctx.md_as_int(int));
        let text = |field: Field| field.md().and_then(|text| ctx.md_as_string(text));
        let [behaviour, key, value] = require!(
            self,
            <[Field; 3]>::try_from(ctx.md_fields(flag)).ok(),
            "incorrect number of operands in module flag",
            flag
        );
        let number = require!(
            self,
            int(behaviour),
            "invalid behavior operand in module flag (expected constant integer)",
            behaviour
        )
        .low_u64();
        let merge = require!(
            self,
            flint_ir::FlagMerge::from_code(number),
            "invalid behavior operand in module flag (unexpected constant)",
            behaviour
        );
        let name = require!(self, text(key), "invalid ID operand in module flag (expected metadata string)", key);
        let list = value.md().and_then(|list| ctx.md_node(list)).map(|list| &list.fields[..]);
        use flint_ir::FlagMerge::*;
        match merge {
            Min => check!(
                self,
                int(value).is_some_and(|least| !least.is_negative()),
                "invalid value for 'min' module flag (expected constant non-negative integer)",
                value
            ),
            Max => check!(
                self,
                int(value).is_some(),
                "invalid value for 'max' module flag (expected constant integer)",
                value
            ),
            Append | AppendUnique => check!(
                self,
                list.is_some(),
                "invalid value for 'append'-type module flag (expected a metadata node)",
                value
            ),
            Require => {
                let pair = require!(
                    self,
                    list.filter(|pair| pair.len() == 2),
                    "invalid value for 'require' module flag (expected metadata pair)",
                    value
                );
                check!(
                    self,
                    text(pair[0]).is_some(),
                    "invalid value for 'require' module flag (first value operand should be a string)",
                    pair[0]
                );
                requirements.push((pair[0], pair[1]));
            }
            Error | Warning | Override => {}
        }
        check!(
            self,
            merge == Require || values.insert(key, value).is_none(),
            "module flag identifiers must be unique (or of 'require' type)",
            key
        );
        match name {
            b"wchar_size" => {
                check!(self, int(value).is_some(), "wchar_size metadata requires constant integer argument")
            }
            b"SemanticInterposition" => {
                check!(self, int(value).is_some(), "SemanticInterposition metadata requires constant integer argument")
            }
            b"CG Profile" => list.unwrap_or(&[]).iter().for_each(|&edge| _ = self.call_graph_edge(edge)),
            _ => {}
        }
        Ok(())
    }

    fn call_graph_edge(&mut self, edge: Field) -> Checked {
        let ctx = self.ctx;
        let fields = require!(
            self,
            edge.md().map(|edge| ctx.md_fields(edge)).filter(|fields| fields.len() == 3),
            "expected a MDNode triple",
            edge
        );
        for end in fields[..2].iter().filter_map(|end| end.md()) {
            let id = ctx.md_as_constant(end).and_then(|address| ctx.as_global(self.without_casts(address)));
            check!(
                self,
                id.is_some_and(|id| self.module.globals[id].function().is_some()),
                "expected a Function or null",
                end
            );
        }
        check!(
            self,
            fields[2].md().and_then(|count| ctx.md_as_int(count)).is_some(),
            "expected an integer constant",
            fields[2]
        );
        Ok(())
    }
}
