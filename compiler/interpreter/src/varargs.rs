//! Variadic arguments. All of them are laid out in memory, as a target passes those that miss its registers.
//!
//! A `va_list` is a pointer to the next one, except on x86-64. There front ends read the list themselves, so it is
//! that ABI's structure, marked as having no registers left.

use flint_ir::{Align, Type};

use crate::Result;
use crate::code::Argument;
use crate::machine::Machine;
use crate::memory::{Access, Origin};

const SYSTEM_V_SIZE: u64 = 24;
const SYSTEM_V_CURSOR: u64 = 8;
/// The offsets into the register save area that mean "none left": for integers, then for floats.
const SYSTEM_V_EXHAUSTED: u64 = 176 << 32 | 48;

impl Machine<'_, '_> {
    /// Where an argument of this type is, given the end of the one before, and where it ends.
    pub fn place_argument(&self, cursor: u64, ty: Type) -> (u64, u64) {
        let slot = Align::covering(self.pointer_size());
        let start = self.ctx.align_of(ty).max(slot).round_up(cursor);
        (start, slot.round_up(start.saturating_add(self.ctx.size_of(ty))))
    }

    /// Copies arguments from the frame at `base` into a new stack slot.
    pub fn pack_arguments(&mut self, args: &[Argument], base: usize) -> Result<u64> {
        let size =
            args.iter().fold(0, |cursor, arg| self.place_argument(cursor, arg.by_value.unwrap_or(arg.value.ty)).1);
        let area = self.allocate(size, Align::from_log2(6), Origin::Stack)?;
        let mut cursor = area;
        for arg in args {
            let (start, end) = self.place_argument(cursor, arg.by_value.unwrap_or(arg.value.ty));
            let words = self.registers[base + arg.value.at as usize..][..arg.registers as usize].to_vec();
            match arg.by_value {
                Some(ty) => self.memory.copy(start, words[0], self.ctx.size_of(ty))?,
                None => self.store_value(start, arg.value.ty, &words)?,
            }
            cursor = end;
        }
        Ok(area)
    }

    /// A module without a triple may use either kind of list, and the room that it set aside tells which.
    fn is_system_v(&self, list: u64) -> bool {
        let triple = &self.module.triple;
        let may_be = triple.is_empty()
            || triple.architecture() == flint_ir::Architecture::X86_64 && triple.system() != flint_ir::System::Windows;
        may_be && self.pointer_size() == 8 && self.memory.rest(list).len() as u64 >= SYSTEM_V_SIZE
    }

    /// Where a list keeps the address of the next argument.
    fn cursor_of(&self, list: u64) -> u64 {
        if self.is_system_v(list) { list + SYSTEM_V_CURSOR } else { list }
    }

    /// The address of the next argument of a `va_list` that was passed to a function.
    pub fn cursor_of_passed(&self, list: u64) -> Access<u64> {
        let triple = &self.module.triple;
        // AArch64's list is a structure too, and starts with the cursor. It is passed by its address.
        let is_aapcs = triple.architecture() == flint_ir::Architecture::AArch64
            && !triple.is_darwin()
            && triple.system() != flint_ir::System::Windows;
        if is_aapcs || self.is_system_v(list) { self.memory.load_word(self.cursor_of(list), 8) } else { Ok(list) }
    }

    fn set_cursor(&mut self, list: u64, cursor: u64) -> Access<()> {
        if self.is_system_v(list) {
            self.memory.store(list, 8, &[SYSTEM_V_EXHAUSTED])?;
        }
        self.memory.store(self.cursor_of(list), self.pointer_size(), &[cursor])
    }

    pub fn start_arguments(&mut self, list: u64) -> Access<()> {
        self.set_cursor(list, self.frames.last().map_or(0, |frame| frame.arguments))
    }

    pub fn copy_arguments(&mut self, to: u64, from: u64) -> Access<()> {
        self.set_cursor(to, self.memory.load_word(self.cursor_of(from), self.pointer_size())?)
    }

    /// The address of a list's next argument, which the list then moves past.
    pub fn next_argument(&mut self, list: u64, ty: Type) -> Access<u64> {
        let (start, end) = self.place_argument(self.memory.load_word(self.cursor_of(list), self.pointer_size())?, ty);
        self.set_cursor(list, end).map(|()| start)
    }
}
