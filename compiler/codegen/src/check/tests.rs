//! The checkers must notice faults that the compiler does not make.

use super::*;
use crate::lir::{Block, Origin, Tables, Ty};
use crate::mir::{RegSet, read, write};
use crate::regalloc::{Registers, allocate};

const WORD: Ty = Ty::I64;
const FIRST: Reg = Reg(Reg::PHYSICAL);
const SECOND: Reg = Reg(Reg::PHYSICAL + 1);

/// Blocks that each jump to the next, from the operands of their instructions.
fn chain(blocks: &[&[&[Operand]]]) -> Function<()> {
    let mut function = Function {
        blocks: Vec::new(),
        insts: Vec::new(),
        operands: Vec::new(),
        types: vec![WORD; SECOND.index() + 1],
        pool: Vec::new(),
        jump_tables: Vec::new(),
        tables: Tables::default(),
    };
    for (place, insts) in (0..).zip(blocks) {
        let (start, next) = (function.insts.len() as u32, Some(place + 1).filter(|&next| next < blocks.len() as u32));
        for (opcode, operands) in
            insts.iter().map(|&operands| (Opcode::Target(()), operands)).chain([(Opcode::Nop, &[][..])])
        {
            let inst = function.inst(opcode, WORD, operands, Origin::default());
            function.insts.push(inst);
        }
        function.blocks.push(BlockData {
            name: Block(place),
            insts: start..function.insts.len() as u32,
            exit: next.map_or(Exit::None, |next| Exit::Jump(Block(next))),
            exit_origin: Origin::default(),
            successors: next.into_iter().collect(),
            frequency: 1.0,
            leaf_loop: None,
        });
    }
    function
}

/// Allocates two values that live across a clobber and into another block, and checks that after a change.
fn check_after(damage: impl FnOnce(&mut [Operand])) -> Result<()> {
    let clobber = Operand::Writes(RegSet::of(&[Reg(0)]));
    let mut function = chain(&[
        &[&[write(FIRST, WORD)], &[write(SECOND, WORD)], &[clobber]],
        &[&[read(FIRST, WORD), read(SECOND, WORD)]],
    ]);
    let available = Registers { ints: vec![Reg(0), Reg(1), Reg(2)], floats: Vec::new(), bytes: None };
    let (_, trail) = allocate(&mut function, &available, true, true)?;
    damage(&mut function.operands);
    allocation(&function, &trail.unwrap(), &available)
}

#[test]
fn a_value_must_be_where_it_is_read() {
    check_after(|_| {}).unwrap();
    let move_first =
        |reg| move |operands: &mut [Operand]| (operands[0], operands[3]) = (write(reg, WORD), read(reg, WORD));
    let faults = [
        (check_after(|operands| operands.swap(3, 4)), "does not find %64"),
        (check_after(|operands| (operands[1], operands[4]) = (operands[0], operands[3])), "does not find %64"),
        (check_after(move_first(Reg(0))), "does not find %64"),
        (check_after(move_first(Reg(7))), "%64 may not be in r7"),
    ];
    for (result, expected) in faults {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_register_is_written_first_and_keeps_its_kind() {
    let target = Target::from_triple("x86_64-linux-gnu").unwrap();
    let check = |last: Operand| machine_code(&chain(&[&[&[write(FIRST, WORD)]], &[&[last]]]), &target);
    check(read(FIRST, WORD)).unwrap();
    assert!(check(read(SECOND, WORD)).unwrap_err().to_string().contains("%65 may be read before it is written"));
    assert!(check(read(FIRST, Ty::F64)).unwrap_err().to_string().contains("wrong kind"));
}
