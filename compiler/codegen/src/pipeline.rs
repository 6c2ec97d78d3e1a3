//! The steps that every function takes.

use flint_ir::GlobalId;

use crate::emit::{Emitter, Writer};
use crate::error::Result;
use crate::machine::Machine;
use crate::{branches, check, debug, dump, lir, lower, regalloc, select};

/// Compiles the body of a function.
pub fn compile<M: Machine>(emitter: &Emitter, id: GlobalId, writer: &mut Writer) -> Result<()> {
    let target = writer.target;
    let mut source = debug::Source::of(emitter, id);

    let mut lowered = lower::lower(emitter, id, source.as_mut())?;
    if target.optimise {
        lir::clean_up(&mut lowered);
    }
    let flow = lir::Flow::new(&lowered, target.optimise);
    if target.optimise {
        lir::combine_early(&mut lowered, &flow);
    }
    dump::step(emitter, id, writer, "lowering", |out| dump::lir(out, &lowered, &flow));

    let watched = source.as_ref().map_or(&[][..], debug::Source::watched);
    let (mut function, registers) = select::select::<M>(&mut lowered, &flow, target, watched);
    dump::step(emitter, id, writer, "selection", |out| dump::mir(out, &function));
    if target.verifies {
        check::machine_code(&function, target)?;
    }

    let keeps_trail = target.verifies || !watched.is_empty();
    let available = M::registers(target, &function.tables);
    let (written, trail) = regalloc::allocate(&mut function, &available, target.optimise, keeps_trail)?;
    dump::step(emitter, id, writer, "allocation", |out| dump::mir(out, &function));
    if let Some(trail) = trail.as_ref().filter(|_| target.verifies) {
        check::allocation(&function, trail, &available)?;
    }

    branches::thread_jumps(&mut function);
    if target.optimise {
        M::improve(&mut function);
        let is_computed = |block: lir::Block| matches!(lowered.blocks[block.index()].exit, lir::Exit::Indirect(..));
        branches::repeat_dispatch(&mut function, is_computed);
    }
    dump::step(emitter, id, writer, "tidying", |out| dump::mir(out, &function));

    let plan = source.map(|source| source.plan(&lowered, &registers, &function, trail.as_ref(), writer));
    writer.start_function(&function);
    let announce = |target, writer: &mut Writer| {
        if let Some(text) = writer.out.text().filter(|_| !function.tables.asms.is_empty()) {
            emitter.target.back_end.announce_extensions(target, text);
        }
    };
    announce(target, writer);
    let places = M::expand(&function, written, writer)?;
    announce(emitter.target, writer);
    writer.description = plan.map(|plan| plan.with_places(places));
    Ok(())
}
