//! The source files of a module, by the numbers that the line table gives them.

use flint_ir::debug_info::{FieldName, NodeKind};
use flint_ir::{Metadata, Module};
use rustc_hash::FxHashMap;

use super::node::Node;
use crate::assembler::Directive;
use crate::emit::Writer;

/// The values of `emissionKind` that ask for something.
pub const FULL: u64 = 1;
const NONE: u64 = 0;

/// File `n` is at index `n - 1`.
pub struct Files {
    pub(super) paths: Vec<Vec<u8>>,
    numbers: FxHashMap<Metadata, u32>,
}

/// The compile units that ask for debug information.
pub fn units(module: &Module) -> impl Iterator<Item = Node<'_>> {
    let units = module.named_nodes("llvm.dbg.cu").iter().filter_map(|&unit| Node::new(&module.ctx, unit));
    units.filter(|&unit| is_wanted(unit))
}

pub fn is_wanted(unit: Node) -> bool {
    unit.number(FieldName::EmissionKind) != NONE
}

impl Files {
    /// `None` if the module has no debug information.
    pub fn of(module: &Module) -> Option<Files> {
        let own_file = units(module).next()?.child(FieldName::File)?;
        let nodes = (0..module.ctx.metadata_count()).filter_map(|index| Node::new(&module.ctx, Metadata::new(index)));
        let (mut files, mut by_path) =
            (Files { paths: Vec::new(), numbers: FxHashMap::default() }, FxHashMap::default());
        for file in [own_file].into_iter().chain(nodes.filter(|node| node.kind() == NodeKind::File)) {
            let path = match (file.text(FieldName::Directory), file.text(FieldName::Filename)) {
                (_, []) => b"<unknown>".to_vec(),
                ([], name) | (_, name @ [b'/', ..]) => name.to_vec(),
                (directory, name) => [directory, b"/", name].concat(),
            };
            let number = *by_path.entry(path).or_insert_with_key(|path| {
                files.paths.push(path.clone());
                files.paths.len() as u32
            });
            files.numbers.insert(file.id, number);
        }
        Some(files)
    }

    pub fn declare(&self, w: &mut Writer) {
        for (number, path) in (1..).zip(&self.paths) {
            w.directive(Directive::File(number, path));
        }
    }

    /// The file that a node is in, or else the unit's.
    pub(super) fn number(&self, node: Node) -> u32 {
        node.child(FieldName::File).and_then(|file| self.numbers.get(&file.id)).copied().unwrap_or(1)
    }
}
