//! Passes over a whole module.

pub(crate) mod attributes;
pub(crate) mod dead_arguments;
pub(crate) mod globalopt;
pub(crate) mod globals;
pub(crate) mod internalize;
pub(crate) mod library_attributes;
pub(crate) mod merge_constants;
pub(crate) mod merge_functions;
pub(crate) mod promote_arguments;
pub(crate) mod references;
mod signatures;
pub(crate) mod strip;
mod virtual_functions;
