//! The float environment: the rounding mode from the control register, and the rest through the C library.

use flint_ir::{self as ir, Intrinsic};

use super::memory::ALIGNED;
use super::{Lowering, Parts, Scalar, Shape};
use crate::error::{Result, unsupported};
use crate::lir::{Ty, Value, X87};

/// Where the x87's control word has the mode. Its numbers are those of the other unit.
const X87_ROUNDING_SHIFT: i64 = 10;
/// No C library's `fenv_t` is larger.
const ENVIRONMENT_BYTES: u64 = 32;

impl Lowering<'_> {
    /// Entry `index` of four numbers of two bits.
    fn look_up_mode(&mut self, numbers: [i64; 4], index: Value) -> Value {
        let packed = numbers.iter().zip(0..).map(|(number, place)| number << (2 * place)).sum();
        let (packed, index) = (self.b.int(Ty::I32, packed), self.b.and_imm(index, 3));
        let amount = self.b.shl_imm(index, 1);
        let shifted = self.b.binary(crate::lir::Op::LShr, packed, amount);
        self.b.and_imm(shifted, 3)
    }

    fn read_control(&mut self) -> Value {
        self.builtin("flint.read.control", &[Scalar::I32.into()], &[]).expect("each target has this row")[0]
    }

    fn read_x87_control(&mut self) -> Value {
        let scratch = self.scratch();
        self.x87(X87::SaveControl, &[scratch]);
        self.b.load(Ty::I16, scratch, 0)
    }

    /// `llvm.get.rounding`. As in the C library, the x87 speaks for both units.
    pub(super) fn rounding_mode(&mut self) -> Value {
        let (control, shift) = match self.facts.arithmetic.has_float_stack {
            true => (self.read_x87_control(), X87_ROUNDING_SHIFT),
            false => (self.read_control(), self.facts.arithmetic.rounding.shift),
        };
        let field = self.b.lshr_imm(control, shift);
        self.look_up_mode(self.facts.arithmetic.rounding.modes, field)
    }

    pub(super) fn set_rounding_mode(&mut self, mode: Value) {
        let (rounding, mut fields) = (self.facts.arithmetic.rounding, [0; 4]);
        for (&mode, field) in rounding.modes.iter().zip(0..) {
            fields[mode as usize] = field;
        }
        let field = self.look_up_mode(fields, mode);
        let with_field = |this: &mut Self, control: Value, shift: i64| {
            let (kept, placed) = (this.b.and_imm(control, !(3 << shift)), this.b.shl_imm(field, shift));
            this.b.or(kept, placed)
        };
        if self.facts.arithmetic.has_float_stack {
            let (control, scratch) = (self.read_x87_control(), self.scratch());
            let control = with_field(self, control, X87_ROUNDING_SHIFT);
            self.b.store(Ty::I16, scratch, 0, control);
            self.x87(X87::LoadControl, &[scratch]);
        }
        let control = self.read_control();
        let control = with_field(self, control, rounding.shift);
        self.builtin("flint.write.control", &[], &[(Scalar::I32.into(), &[control])])
            .expect("each target has this row");
    }

    /// Gets, sets or resets the whole environment or all its modes, in the form that the C library gives them.
    pub(super) fn environment(&mut self, intrinsic: Intrinsic, ty: ir::Type, args: &[ir::Value]) -> Result<Parts> {
        use Intrinsic::*;
        let name = match intrinsic {
            GetFpenv => "fegetenv",
            SetFpenv | ResetFpenv => "fesetenv",
            GetFpmode => "fegetmode",
            _ => "fesetmode",
        };
        let word = Scalar::Int(self.word.bits());
        if matches!(intrinsic, ResetFpenv | ResetFpmode) {
            if !self.target.is_linux {
                return unsupported(format_args!("llvm.{} on a system other than Linux", intrinsic.name()));
            }
            // `FE_DFL_ENV` and `FE_DFL_MODE`.
            let default = self.b.int(self.word, -1);
            return self.library_call(name, &[(word, &[default])], None);
        }
        let shape: Shape = self.shape(args.first().map_or(ty, |&state| self.type_of(state)))?;
        let slot = self.aligned_slot(ENVIRONMENT_BYTES.max(shape.bits().div_ceil(8).into()), ALIGNED.align);
        if let Some(&state) = args.first() {
            let state = self.parts(state)?;
            self.store_shape(shape, slot, ALIGNED, &state);
        }
        self.library_call(name, &[(word, &[slot])], None)?;
        Ok(if args.is_empty() { self.load_shape(shape, slot, ALIGNED) } else { Parts::new() })
    }
}
