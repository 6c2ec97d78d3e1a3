//! Loop passes. Each first brings loops into the two canonical forms of [`canonical`].

pub(crate) mod canonical;
pub(crate) mod deletion;
mod hints;
pub(crate) mod idiom;
pub(crate) mod indvars;
pub(crate) mod licm;
mod records;
pub(crate) mod rotate;
pub(crate) mod simplify;
pub(crate) mod tidy;
pub(crate) mod unroll;
pub(crate) mod unswitch;
pub(crate) mod vectorize;

use crate::ir::ALIAS_KINDS;
use crate::prelude::*;

/// Gives a new access the alias tags that hold of all the accesses that it stands for.
fn share_alias_tags(f: &mut Func, access: Inst, models: &[Inst]) {
    if models.iter().any(|&model| model != models[0] && f[model].op.call().is_some()) {
        return;
    }
    let merged = f.clone_inst(models[0]);
    for &model in &models[1..] {
        f.merge_promises(merged, model, Change::Merge);
    }
    f.copy_metadata(access, merged, &ALIAS_KINDS);
    f.body.erase(merged);
}
