//! What the fuzz targets share.

use flint_ir::Module;
use flint_ir::print::{self, Style};

/// Does all that the tools do to a module before they have verified it, or when told not to.
pub fn use_module(mut module: Module) {
    print::module_with(&module, Style { use_orders: true, ..Style::default() });
    let _ = flint_bitcode::write(&mut module);
    if flint_verifier::verify(&module).broken_debug_info && module.strip_debug_info() {
        flint_verifier::verify(&module);
    }
}
