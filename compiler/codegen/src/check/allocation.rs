//! Runs an allocated function on names: each register and slot holds the original registers whose value it has. Every
//! instruction must find there what it read before allocation, whichever way it is reached.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{fault, live_on_entry, registers};
use crate::dump::register;
use crate::error::Result;
use crate::mir::{Address, Base, Function, Opcode, Operand, Reg, RegSet, Role};
use crate::regalloc::{Home, Registers, Step, Trail};

/// Which value is where, in both directions.
#[derive(Default)]
struct State {
    values: FxHashMap<Home, SmallVec<[Reg; 2]>>,
    homes: FxHashMap<Reg, SmallVec<[Home; 2]>>,
}

impl State {
    fn holds(&self, home: Home, value: Reg) -> bool {
        self.homes.get(&value).is_some_and(|homes| homes.contains(&home))
    }

    fn add(&mut self, home: Home, value: Reg) {
        self.values.entry(home).or_default().push(value);
        self.homes.entry(value).or_default().push(home);
    }

    fn clear(&mut self, home: Home) {
        for value in self.values.remove(&home).unwrap_or_default() {
            self.homes.entry(value).or_default().retain(|known| *known != home);
        }
    }

    fn forget(&mut self, value: Reg) {
        for home in self.homes.remove(&value).unwrap_or_default() {
            self.values.entry(home).or_default().retain(|known| *known != value);
        }
    }

    fn define(&mut self, home: Home, value: Reg) {
        self.clear(home);
        self.forget(value);
        self.add(home, value);
    }

    /// A copy that the allocated function makes.
    fn transfer(&mut self, to: Home, from: Home) {
        let values = self.values.get(&from).cloned().unwrap_or_default();
        self.clear(to);
        for value in values {
            self.add(to, value);
        }
    }

    /// A copy that the original function makes.
    fn alias(&mut self, to: Reg, from: Reg) {
        let homes = self.homes.get(&from).cloned().unwrap_or_default();
        self.forget(to);
        for home in homes {
            self.add(home, to);
        }
    }

    /// Carries out one instruction. An error is a value that it does not find.
    fn run(&mut self, original: &[Operand], allocated: &[Operand]) -> std::result::Result<(), Reg> {
        let (mut uses, mut overwritten) = (Vec::new(), RegSet::default());
        for (&before, &after) in original.iter().zip(allocated) {
            match before {
                Operand::Reg { reg, role, .. } => uses.push((reg, role, home_of(after))),
                Operand::Reads(regs) => uses.extend(regs.iter().map(|reg| (reg, Role::Read, Home::Reg(reg)))),
                Operand::Writes(regs) | Operand::Scratch(regs) => overwritten.0 |= regs.0,
                _ => {
                    let pairs = registers(&[before]).into_iter().zip(registers(&[after]));
                    uses.extend(pairs.map(|((reg, role), (home, _))| (reg, role, Home::Reg(home))));
                }
            }
        }
        let is_scratch = |home| matches!(home, Home::Reg(reg) if original.iter().any(|&each| matches!(each, Operand::Scratch(regs) if regs.contains(reg))));
        let is_early = |home| uses.iter().any(|&(_, role, written)| role == Role::EarlyWrite && written == home);
        for &(value, role, home) in &uses {
            let is_lost = !value.is_physical() && (is_scratch(home) || role.reads() && is_early(home));
            if is_lost || role.reads() && !self.holds(home, value) {
                return Err(value);
            }
        }
        for reg in overwritten.iter() {
            self.define(Home::Reg(reg), reg);
        }
        for &(value, _, home) in uses.iter().filter(|(_, role, _)| role.writes()) {
            self.define(home, value);
        }
        Ok(())
    }
}

fn home_of(operand: Operand) -> Home {
    match operand {
        Operand::Mem(Address { base: Base::Stack(area), .. }) => Home::Slot(area),
        _ => Home::Reg(operand.expect_reg()),
    }
}

fn run_block<T: Eq>(function: &Function<T>, trail: &Trail<T>, place: usize, state: &mut State) -> Result<()> {
    let block = &function.blocks[place];
    let mut steps =
        block.insts.clone().map(|index| (trail.steps[index as usize], &function.insts[index as usize])).peekable();
    for index in trail.blocks[place].insts.clone() {
        while let Some((_, spill)) = steps.next_if(|(step, _)| *step == Step::Before(index)) {
            state.transfer(home_of(function.operands_of(spill)[0]), home_of(function.operands_of(spill)[1]));
        }
        let original = &trail.insts[index as usize];
        let kept =
            steps.next_if(|(step, _)| *step == Step::Original(index)).map(|(_, inst)| function.operands_of(inst));
        match (&original.opcode, &trail.operands[original.operands()], kept) {
            (Opcode::Nop, ..) => {}
            (Opcode::Copy, [to, from], _) => {
                if let Some(&[to, from]) = kept {
                    state.transfer(home_of(to), home_of(from));
                }
                state.alias(to.expect_reg(), from.expect_reg());
            }
            (_, _, None) => return fault(block, format_args!("instruction {index} is gone")),
            (_, operands, Some(allocated)) => {
                if let Err(value) = state.run(operands, allocated) {
                    return fault(
                        block,
                        format_args!("instruction {index} does not find {} in its place", register(value)),
                    );
                }
            }
        }
    }
    Ok(())
}

/// Checks a function whose registers have just been allocated.
pub fn allocation<T: Eq>(function: &Function<T>, trail: &Trail<T>, available: &Registers) -> Result<()> {
    let allowed = RegSet(RegSet::of(&available.ints).0 | RegSet::of(&available.floats).0);
    for block in &function.blocks {
        for index in block.insts.clone() {
            let Step::Original(source) = trail.steps[index as usize] else { continue };
            let original = &trail.operands[trail.insts[source as usize].operands()];
            for (before, after) in original.iter().zip(function.operands_of(&function.insts[index as usize])) {
                for ((value, _), (given, _)) in registers(&[*before]).into_iter().zip(registers(&[*after])) {
                    let is_right_kind = given.is_float() != function.types[value.index()].is_int();
                    if !given.is_physical() || given != value && !(allowed.contains(given) && is_right_kind) {
                        return fault(block, format_args!("{} may not be in {}", register(value), register(given)));
                    }
                }
            }
        }
    }

    let live = live_on_entry(&trail.blocks, &trail.insts, &trail.operands, function.types.len());
    let mut on_entry: Vec<Option<Vec<(Home, Reg)>>> = vec![None; function.blocks.len()];
    on_entry[0] = Some(Vec::new());
    let mut work = BTreeSet::from([0]);
    while let Some(place) = work.pop_first() {
        let (mut state, physical) =
            (State::default(), (0..Reg::PHYSICAL).map(|number| (Home::Reg(Reg(number)), Reg(number))));
        for (home, value) in physical.chain(on_entry[place].iter().flatten().copied()) {
            state.add(home, value);
        }
        run_block(function, trail, place, &mut state)?;
        for next in function.blocks[place].successors.iter().map(|&next| next as usize) {
            let before = on_entry[next].as_ref().map(Vec::len);
            let known = on_entry[next].get_or_insert_with(|| {
                let homes_of =
                    |&value: &Reg| state.homes.get(&value).into_iter().flatten().map(move |&home| (home, value));
                live[next].iter().flat_map(homes_of).collect()
            });
            known.retain(|&(home, value)| state.holds(home, value));
            if before != Some(known.len()) {
                work.insert(next);
            }
        }
    }
    Ok(())
}
