//! Reads the module block and its globals.

use flint_ir::{
    Align, AttrList, CallConv, CodeModel, Comdat, ComdatId, ComdatKind, Constant, DataLayout, DllStorage, Function,
    GlobalId, GlobalKind, Linkage, Symbol, TlsModel, UnnamedAddr, Variable, Visibility,
};

use super::stream::Record;
use super::types::address_space;
use super::{Error, Item, Reader, Result, decode, ensure, lookup};
use crate::codes::{block, module as code};

#[derive(Default)]
struct Tables {
    sections: Vec<Symbol>,
    collectors: Vec<Symbol>,
    /// For each global, the numbers of its constants, which come later, in the order of `Global::constants`.
    held: Vec<(GlobalId, Vec<u64>)>,
}

pub(super) fn alignment(code: u64) -> Result<Option<Align>> {
    ensure(code <= u64::from(Align::MAX.log2()) + 1, "an alignment is too large")?;
    Ok(code.checked_sub(1).map(|exponent| Align::from_log2(exponent as u8)))
}

pub(super) fn convention(number: u64) -> CallConv {
    CallConv(number as u16 & CallConv::MAX)
}

/// A variant by its number, where zero means none.
fn optional<T>(from_code: fn(u64) -> Option<T>, what: &'static str, code: u64) -> Result<Option<T>> {
    (code != 0).then(|| decode(from_code, what, code)).transpose()
}

impl<'a> Reader<'a> {
    pub(super) fn module_block(&mut self) -> Result<()> {
        let mut tables = Tables::default();
        self.block(block::MODULE, |reader, item| match item {
            Item::Record(record) => reader.module_record(record, &mut tables),
            Item::Block(block::TYPES) => reader.type_block(),
            Item::Block(block::ATTRIBUTE_GROUPS) => reader.attribute_groups(),
            Item::Block(block::ATTRIBUTE_LISTS) => reader.attribute_lists(),
            Item::Block(block::CONSTANTS) => reader.constant_block(),
            Item::Block(id @ (block::METADATA | block::METADATA_KINDS)) => reader.metadata_block(id),
            Item::Block(block::FUNCTION) => reader.function_block(),
            Item::Block(id @ block::BUNDLE_TAGS) => reader.records(id, |reader, record| {
                let tag = reader.symbol(record);
                reader.bundle_tags.push(tag);
                Ok(())
            }),
            Item::Block(id @ block::SYNC_SCOPES) => reader.records(id, |reader, record| {
                let scope = (!record.is_empty()).then(|| reader.symbol(record));
                reader.scopes.push(scope);
                Ok(())
            }),
            // Summaries, offsets and use-list orders say nothing about what the module means.
            Item::Block(_) => reader.stream.skip_block(),
        })?;
        ensure(self.unread_bodies.is_empty(), "a function has no body")?;
        self.finish_metadata(0)?;
        for (id, numbers) in tables.held {
            let constant = |&number: &u64| {
                lookup(&self.values, number, "a global's value is not defined").map(|value| value.as_const())
            };
            let mut constants = numbers.iter().map(constant).collect::<Result<Vec<_>>>()?.into_iter().flatten();
            self.module.globals[id].map_constants(|placeholder| constants.next().unwrap_or(placeholder));
        }
        Ok(())
    }

    fn module_record(&mut self, record: &mut Record<'_>, tables: &mut Tables) -> Result<()> {
        match record.code {
            code::VERSION if record.rest() == [2] => {}
            code::VERSION => return Err(Error::TooOld("a release before LLVM 5".to_owned())),
            code::TRIPLE => self.module.triple = flint_ir::Triple::new(&String::from_utf8_lossy(&record.text())),
            code::LAYOUT => self
                .module
                .ctx
                .set_layout(DataLayout::parse(&String::from_utf8_lossy(&record.text())).map_err(Error::Layout)?),
            code::ASM => self.module.asm = record.text(),
            code::SOURCE_FILENAME => self.module.source_filename = record.text(),
            code::SECTION => tables.sections.push(self.symbol(record)),
            code::GC => tables.collectors.push(self.symbol(record)),
            code::COMDAT => {
                let name = self.string(record.next()?, record.next()?)?.into();
                self.module
                    .add_comdat(Comdat { name, kind: decode(ComdatKind::from_code, "comdat kind", record.next()?)? });
            }
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC => self.global(record, tables)?,
            code::NAMES_OFFSET | code::HASH => {}
            other => return Err(Error::Unknown("module record", other)),
        }
        Ok(())
    }

    fn string(&self, offset: u64, size: u64) -> Result<&'a [u8]> {
        let text = || self.strings.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?);
        text().ok_or(if self.strings.is_empty() {
            Error::Truncated
        } else {
            Error::Malformed("a name is outside the string table")
        })
    }

    pub(super) fn attr_list(&self, number: u64) -> Result<AttrList> {
        lookup(&self.attr_lists, number, "an attribute list is not defined")
    }

    fn global(&mut self, record: &mut Record<'_>, tables: &mut Tables) -> Result<()> {
        let (name, ty) = (self.string(record.next()?, record.next()?)?, self.ty(record)?);
        ensure(record.rest().len() >= 3, "a global's record is too short")?;
        // Fields that later releases added are zero when absent.
        let f: [u64; 18] = std::array::from_fn(|index| record.rest().get(index).copied().unwrap_or(0));
        let placeholder = |number: u64| (number != 0).then_some(Constant::NULL);
        let named = |table: &[Symbol], number: u64| {
            number.checked_sub(1).map(|index| lookup(table, index, "a name is not defined")).transpose()
        };
        let (kind, held, [space, linkage, align, section, visibility, tls, unnamed, dll, comdat, local], partition) =
            match record.code {
                code::VARIABLE => {
                    let variable = Variable {
                        initializer: placeholder(f[1]),
                        constant: f[0] & 1 == 1,
                        externally_initialized: f[8] != 0,
                        code_model: optional(CodeModel::from_code, "code model", f[16])?,
                        sanitizers: f[15] as u8 & 15,
                        attrs: self.module.ctx.attr_list_data(self.attr_list(f[11])?).function,
                    };
                    (
                        GlobalKind::Variable(variable),
                        vec![f[1]],
                        [f[0] >> 2, f[2], f[3], f[4], f[5], f[6], f[7], f[9], f[10], f[12]],
                        13,
                    )
                }
                code::FUNCTION => {
                    ensure(self.module.ctx.is_function(ty), "a function's type is invalid")?;
                    let [personality, prefix, prologue] = [f[13], f[12], f[9]].map(placeholder);
                    let (conv, attrs, gc) = (convention(f[0]), self.attr_list(f[3])?, named(&tables.collectors, f[7])?);
                    let function =
                        GlobalKind::Function(Function { body: None, conv, attrs, gc, prefix, prologue, personality });
                    (
                        function,
                        vec![f[13], f[12], f[9]],
                        [f[15], f[2], f[4], f[5], f[6], 0, f[8], f[10], f[11], f[14]],
                        16,
                    )
                }
                code::ALIAS => (
                    GlobalKind::Alias(Constant::NULL),
                    vec![f[1].saturating_add(1)],
                    [f[0], f[2], 0, 0, f[3], f[5], f[6], f[4], 0, f[7]],
                    8,
                ),
                _ => (
                    GlobalKind::IFunc(Constant::NULL),
                    vec![f[1].saturating_add(1)],
                    [f[0], f[2], 0, 0, f[3], 0, 0, 0, 0, f[4]],
                    5,
                ),
            };
        ensure(self.module.globals.find(name).is_none(), "two globals have one name")?;
        ensure(comdat <= self.module.comdats.len() as u64, "a comdat is not defined")?;
        let partition = (f[partition + 1] != 0).then(|| self.string(f[partition], f[partition + 1])).transpose()?;
        let partition = partition.map(|name| self.module.ctx.symbol(name));
        let id = self.module.add_global(name, ty, address_space(space)?, kind);
        let global = &mut self.module.globals[id];
        global.linkage = decode(Linkage::from_code, "linkage", linkage)?;
        global.visibility = decode(Visibility::from_code, "visibility", visibility)?;
        global.thread_local = optional(TlsModel::from_code, "thread-local model", tls)?;
        global.unnamed_addr = optional(UnnamedAddr::from_code, "unnamed_addr", unnamed)?;
        global.dll_storage = optional(DllStorage::from_code, "DLL storage class", dll)?;
        global.comdat = comdat.checked_sub(1).map(|index| ComdatId::new(index as usize));
        (global.align, global.section, global.partition) =
            (alignment(align)?, named(&tables.sections, section)?, partition);
        global.dso_local = local != 0 && !global.is_implicitly_dso_local();
        self.values.push(global.address.into());
        self.unread_bodies.extend((record.code == code::FUNCTION && f[1] == 0).then_some(id));
        tables.held.push((id, held.into_iter().filter_map(|number| number.checked_sub(1)).collect()));
        Ok(())
    }
}
