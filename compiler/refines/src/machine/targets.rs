//! The few intrinsics of particular targets that have a model.

use flint_ir::eval::{self, Scalar};
use flint_ir::{Float, FloatKind, Int, Intrinsic, Rounding, TypeKind};
use smallvec::smallvec;

use super::Machine;
use super::calls::CallSite;
use crate::stop::Step;
use crate::value::{Lane, Lanes, as_float};

impl<'a> Machine<'a, '_> {
    /// Makes the call if the intrinsic has a model. `name` is without `llvm.`.
    pub(super) fn target_intrinsic(&mut self, site: &CallSite<'a>, name: &str) -> Step<Option<Lanes>> {
        let words: Vec<&str> = name.split('.').collect();
        let (["nvvm", conversion, rounding, modifiers @ ..], [(_, from)]) = (&words[..], &site.arguments[..]) else {
            return Ok(None);
        };
        let (Some(kind), Some(width)) = (self.ctx.float_kind(*from), self.ctx.int_width(site.ty)) else {
            return Ok(None);
        };
        let saturating = match conversion.strip_prefix(['f', 'd']) {
            Some("2i" | "2ll") => Intrinsic::FpToSiSat,
            Some("2ui" | "2ull") => Intrinsic::FpToUiSat,
            _ => return Ok(None),
        };
        let rounding = match *rounding {
            "rm" => Rounding::Down,
            "rp" => Rounding::Up,
            "rz" => Rounding::TowardZero,
            "rn" => Rounding::NearestEven,
            _ => return Ok(None),
        };
        let Some(bits) = self.settle(site.lane(0))? else { return Ok(Some(smallvec![Lane::Poison])) };
        let mut value = as_float(kind, &bits);
        if modifiers.contains(&"ftz") && value.is_denormal() {
            value = Float::from_bits(kind, 0);
        }
        // PTX's `cvt` saturates, and makes zero of a NaN only between 32-bit types.
        if value.is_nan() && (kind == FloatKind::Double || width == 64) {
            return Ok(Some(smallvec![Lane::int(Int::signed_min(width))]));
        }
        Ok(match eval::intrinsic(saturating, &[Scalar::Float(value.round(rounding))], &TypeKind::Int(width)) {
            Some(Ok(Scalar::Int(result))) => Some(smallvec![Lane::int(result)]),
            _ => None,
        })
    }
}
