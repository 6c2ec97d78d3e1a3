//! Upgrades that need the whole module.

mod aliases;
mod attributes;
mod calls;
mod debug_info;
mod declarations;
mod exceptions;
mod expressions;
mod layout;
mod metadata;

pub(crate) use self::debug_info::drop_debug_info;
pub(crate) use self::declarations::declare_intrinsics;
pub(crate) use self::layout::{data_layout, old_layout};
use crate::Loaded;
use crate::dialect::Era;

pub(crate) fn module(loaded: &mut Loaded, era: Era, typed_pointers: bool) {
    let Loaded { module, notes } = loaded;
    let classic = era == Era::Classic && typed_pointers;
    if classic {
        debug_info::drop_classic_debug_info(module, notes);
        attributes::drop_meaningless(module);
        aliases::resolve_aliases_of_declarations(module);
        metadata::shorten_type_roots(module);
    }
    if era < Era::Opaque {
        metadata::upgrade_constructor_lists(module);
        expressions::expand_removed(module);
    }
    if era == Era::Classic {
        exceptions::add_landing_pads(module);
    }
    declarations::upgrade_intrinsics(module, era);
    attributes::rename_string_attributes(module);
    metadata::upgrade_type_tags(module);
    metadata::upgrade_module_flags(module);
}
