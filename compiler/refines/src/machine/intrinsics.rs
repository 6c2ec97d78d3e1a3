//! The intrinsics that have a model. Any other is an unknown call, with a doubt.

use flint_ir::eval::{self, Fault, Scalar};
use flint_ir::{BinaryOp, CastOp, Flags, FloatPredicate, Int, Intrinsic, Op, Type, TypeKind};
use smallvec::{SmallVec, smallvec};

use super::arithmetic::{outcome, over_members};
use super::calls::CallSite;
use super::operations::{Operation, Typed};
use super::{Frame, Machine};
use crate::memory::{Contents, Fill, Life, Storage};
use crate::stop::{Doubt, Step, Stop, unmodelled};
use crate::value::{Bits, Lane, Lanes, ObjectId, Pointer};

#[rustfmt::skip]
fn is_lanewise(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        BitReverse | Bswap | Ctpop | Abs | Ctlz | Cttz | SMax | SMin | UMax | UMin | SAddSat | UAddSat | SSubSat
            | USubSat | Clmul | SShlSat | UShlSat | SCmp | UCmp | Fshl | Fshr | SMulFix | UMulFix | SMulFixSat
            | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat | Sqrt | Sin | Cos | Exp | Exp2 | Exp10 | Log
            | Log2 | Log10 | Fabs | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Canonicalize
            | ArithmeticFence | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Pow | CopySign | MinNum | MaxNum
            | Minimum | Maximum | MinimumNum | MaximumNum | Atan2 | Fma | FMulAdd | Powi | Ldexp | Lround | Llround
            | Lrint | Llrint | FpToSiSat | FpToUiSat | IsFpClass | ConvertFromFp16 | PtrMask
    )
}

impl<'a> Machine<'a, '_> {
    pub(super) fn intrinsic(
        &mut self,
        frame: &mut Frame<'a>,
        site: &CallSite<'a>,
        intrinsic: Intrinsic,
    ) -> Step<Option<Lanes>> {
        use Intrinsic::*;
        let arguments = &site.arguments[..];
        let nothing = Lanes::new();
        Ok(Some(match intrinsic {
            _ if is_lanewise(intrinsic) => self.lanewise(intrinsic, site.flags, arguments, site.ty)?,
            _ if intrinsic.overflow_op().is_some() => {
                self.with_overflow(intrinsic, &arguments[0].0, &arguments[1].0)?
            }
            ConvertToFp16 => {
                let (lane, ty) = (site.lane(0), arguments[0].1);
                smallvec![self.float_cast(CastOp::FpTrunc, site.flags, lane, ty, Type::HALF)?]
            }
            Frexp => {
                let exponent = self.ctx.element_type(site.ty, 1).expect("the verifier checked the signature");
                let (mut fractions, mut powers) = (Lanes::new(), Lanes::new());
                for lane in &arguments[0].0 {
                    let (fraction, power) = self.split_exponent(site.flags, lane, arguments[0].1, exponent)?;
                    fractions.push(fraction);
                    powers.push(power);
                }
                fractions.extend(powers);
                fractions
            }
            Expect
            | ExpectWithProbability
            | SsaCopy
            | LaunderInvariantGroup
            | StripInvariantGroup
            | ThreadLocalAddress
            | Annotation
            | PtrAnnotation => arguments[0].0.clone(),
            DoNothing | SideEffect | FakeUse | Pseudoprobe | VarAnnotation | CodeviewAnnotation | Prefetch
            | DbgDeclare | DbgValue | DbgAssign | DbgLabel => nothing,
            Assume => self.assume(site).map(|()| nothing)?,
            NoAliasScopeDecl => {
                self.declare_scopes(site.body.as_metadata(site.body.call_args(site.inst)[0]));
                nothing
            }
            WidenableCondition | AllowUbsanCheck | AllowRuntimeCheck | IsConstant => {
                smallvec![Lane::bool(self.choose(2) == 0)]
            }
            Guard => {
                // A guard may fail although its condition holds, which is what lets it be widened.
                let holds = self.decisive(site.lane(0), "a guard on poison or undef")?.is_one();
                if holds && !(self.is_source() && self.choose(2) == 1) { nothing } else { self.deoptimize(site, 1)? }
            }
            Deoptimize => self.deoptimize(site, 0)?,
            VScale => {
                self.notes.is_partial = true;
                let vscale = Int::new(self.shapes.width(site.ty), self.shapes.vscale.into());
                smallvec![if vscale.low_u64() == self.shapes.vscale.into() { Lane::int(vscale) } else { Lane::Poison }]
            }
            LifetimeStart | LifetimeEnd => {
                if let &Lane::Pointer(pointer) = site.lane(0)
                    && self.object(pointer.object).storage == Storage::Stack
                {
                    self.forget_all_types(pointer.object);
                    self.end_invariant(pointer);
                    let object = self.object(pointer.object);
                    object.life = if intrinsic == LifetimeStart { Life::Alive } else { Life::Dormant };
                    object.contents = Contents::filled(Fill::Undef);
                }
                nothing
            }
            InvariantStart => {
                if let (&Lane::Pointer(pointer), Some(size)) = (site.lane(1), site.lane(0).as_known()) {
                    self.promise_invariant(pointer, size.low_u64());
                }
                self.uniform(site.ty, |width| Lane::int(Int::zero(width)))?
            }
            InvariantEnd => {
                if let &Lane::Pointer(pointer) = site.lane(2) {
                    self.end_invariant(pointer);
                }
                nothing
            }
            StackSave => {
                self.doubt(Doubt::KnownCallee("llvm.stacksave".into()));
                smallvec![Lane::int(Int::new(self.shapes.width(site.ty), frame.stack.len() as u64 + 1))]
            }
            StackRestore => {
                let kept = site.lane(0).as_known().map_or(usize::MAX, |mark| (mark.low_u64() as usize).wrapping_sub(1));
                for id in frame.stack.split_off(kept.min(frame.stack.len())) {
                    self.object(id).life = Life::Freed;
                }
                nothing
            }
            ObjectSize => self.object_size(site),
            VaStart | VaCopy => return unmodelled("a variable argument list"),
            _ => {
                if let Some(result) = self.constrained(site, intrinsic)? {
                    return Ok(Some(result));
                }
                if let Some(result) = self.transfer(site, intrinsic)? {
                    return Ok(Some(result));
                }
                return self.vector_intrinsic(site, intrinsic);
            }
        }))
    }

    pub(super) fn lanewise(
        &mut self,
        intrinsic: Intrinsic,
        flags: Flags,
        arguments: &[Typed],
        ty: Type,
    ) -> Step<Lanes> {
        self.shapes.parts(ty)?;
        let mut result = Lanes::new();
        for lane in 0..self.shapes.vector_len(ty) {
            let operands: SmallVec<[(&Lane, Type); 3]> =
                arguments.iter().map(|(lanes, ty)| (&lanes[lane.min(lanes.len() - 1)], *ty)).collect();
            result.push(self.lane_intrinsic(intrinsic, flags, &operands, ty)?);
        }
        Ok(result)
    }

    pub(super) fn lane_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        flags: Flags,
        operands: &[(&Lane, Type)],
        ty: Type,
    ) -> Step<Lane> {
        use Intrinsic::*;
        let is_float = |ty| self.ctx.is_float(self.ctx.scalar_type(ty));
        if intrinsic == IsFpClass {
            let mask = operands[1].0.as_known().expect("the mask is an immediate").low_u64() as u32;
            return self.float_class(operands[0].0, operands[0].1, mask);
        }
        if intrinsic == PtrMask {
            return self.mask_pointer(operands[0].0, operands[1].0);
        }
        if is_float(ty) || is_float(operands[0].1) {
            if matches!(intrinsic, Lround | Llround | Lrint | Llrint) {
                // A result that does not fit is unspecified, and no poison.
                let lane = self.float_intrinsic(intrinsic, flags, operands, ty)?;
                let width = self.shapes.width(ty);
                let unspecified = if self.is_source() { Lane::undef(width) } else { Lane::int(Int::zero(width)) };
                return Ok(if lane == Lane::Poison && *operands[0].0 != Lane::Poison { unspecified } else { lane });
            }
            return self.float_intrinsic(intrinsic, flags, operands, ty);
        }
        if matches!(
            intrinsic,
            SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat
        ) {
            self.doubt(Doubt::Other("the rounding and overflow of fixed-point arithmetic"));
        }
        let mut numbers = SmallVec::<[Bits; 3]>::new();
        for (lane, _) in operands {
            let Some(bits) = self.number(lane)? else { return Ok(Lane::Poison) };
            numbers.push(bits);
        }
        let width = self.shapes.width(ty);
        self.spend(2 + width as usize / 16)?;
        let tried = over_members(&numbers, |members| {
            let scalars: SmallVec<[Scalar; 3]> = members.iter().cloned().map(Scalar::Int).collect();
            match eval::intrinsic(intrinsic, &scalars, &TypeKind::Int(width)).expect("`is_lanewise` lists it")? {
                Scalar::Int(result) => Ok(Bits::known(result)),
                Scalar::Float(_) => unreachable!("the result is an integer"),
            }
        });
        outcome(tried.unwrap_or_else(|| match intrinsic {
            Abs | Ctlz | Cttz if numbers[1].value.is_one() => Err(Fault::Poison),
            SShlSat | UShlSat => Err(Fault::Poison),
            _ => Ok(Bits::any(width, numbers.iter().any(Bits::is_undef))),
        }))
    }

    fn with_overflow(&mut self, intrinsic: Intrinsic, left: &[Lane], right: &[Lane]) -> Step<Lanes> {
        let (op, _) = intrinsic.overflow_op().expect("it is such an intrinsic");
        let (mut results, mut overflows) = (Lanes::new(), Lanes::new());
        for (left, right) in left.iter().zip(right) {
            let (Some(left), Some(right)) = (self.number(left)?, self.number(right)?) else {
                results.push(Lane::Poison);
                overflows.push(Lane::Poison);
                continue;
            };
            let operands = [left, right];
            let tried = over_members(&operands, |members| {
                let (_, overflow) =
                    eval::with_overflow(intrinsic, &members[0], &members[1]).expect("it is such an intrinsic");
                Ok(Bits::known(Int::from_bool(overflow)))
            });
            overflows.push(outcome(tried.unwrap_or(Ok(Bits::any(1, operands.iter().any(Bits::is_undef)))))?);
            let [left, right] = operands.map(Lane::Bits);
            results.push(self.int_binary(op, Flags::empty(), &left, &right)?);
        }
        results.extend(overflows);
        Ok(results)
    }

    fn mask_pointer(&mut self, lane: &Lane, mask: &Lane) -> Step<Lane> {
        let (Some(address), Some(mask)) = (self.number(lane)?, self.number(mask)?) else { return Ok(Lane::Poison) };
        // The bits above the index are kept.
        let width = address.width();
        let kept = Int::high_bits(width, width.saturating_sub(mask.width()));
        let mask = Bits::with_free(
            mask.value.zext_or_trunc(width).or(&kept),
            mask.mask().zext_or_trunc(width),
            mask.is_undef(),
        );
        let masked = self.int_binary(BinaryOp::And, Flags::empty(), &Lane::Bits(address.clone()), &Lane::Bits(mask))?;
        Ok(match (lane, masked.as_known()) {
            (Lane::Pointer(pointer), Some(masked)) if !masked.is_zero() => {
                Lane::Pointer(pointer.plus(masked.sub(&address.value).low_i64()))
            }
            _ => masked,
        })
    }

    fn assume(&mut self, site: &CallSite<'a>) -> Step<()> {
        if !self.decisive(site.lane(0), "an assumption of poison or undef")?.is_one() {
            return Err(Stop::Undefined("an assumption that does not hold"));
        }
        for (tag, inputs) in &site.bundles {
            let number = |position: usize| {
                inputs.get(position).and_then(|(lanes, _)| lanes.first()?.as_known()).map(Int::low_u64)
            };
            match (*tag, inputs.first(), number(1)) {
                (b"ignore" | b"cold", _, _) => {}
                (b"nonnull", Some((lanes, ty)), _) => self.require_non_null(&lanes[0], *ty)?,
                (b"noundef", Some((lanes, _)), _) if lanes.iter().all(Lane::is_well_defined) => {}
                (b"noundef", _, _) => return Err(Stop::Undefined("poison or undef under noundef")),
                (b"dereferenceable", Some(_), Some(0)) => {}
                (b"dereferenceable", Some((lanes, ty)), Some(size)) => {
                    self.require_dereferenceable(&lanes[0], *ty, size, false)?
                }
                (b"align", Some((lanes, ty)), Some(align)) if align.is_power_of_two() && inputs.len() <= 3 => {
                    let offset = number(2).unwrap_or(0) as i64;
                    let start = match &lanes[0] {
                        Lane::Pointer(pointer) => Lane::Pointer(pointer.plus(offset.wrapping_neg())),
                        lane => self.int_binary(
                            BinaryOp::Sub,
                            Flags::empty(),
                            lane,
                            &Lane::int(Int::from_i64(self.shapes.width(*ty), offset)),
                        )?,
                    };
                    self.require_aligned(&start, *ty, align)?;
                }
                (b"separate_storage", Some((first, _)), _) => {
                    let object = |lane: &Lane| {
                        if let Lane::Pointer(Pointer { object, .. }) = lane { *object } else { ObjectId::Null }
                    };
                    let (first, second) = (&first[0], &inputs[1].0[0]);
                    if object(first) == object(second) || self.is_source() && !(first.is_exact() && second.is_exact()) {
                        return Err(Stop::Undefined("separate storage that is not"));
                    }
                }
                _ => self.doubt(Doubt::Other("this operand bundle")),
            }
        }
        Ok(())
    }

    /// The compiler may answer with the size, with "unknown", or with a bound between the two.
    fn object_size(&mut self, site: &CallSite<'a>) -> Lanes {
        self.doubt(Doubt::KnownCallee("llvm.objectsize".into()));
        let width = self.shapes.width(site.ty);
        let wants_least = site.lane(1).as_known().is_some_and(Int::is_one);
        let mut size = if wants_least { Int::zero(width) } else { Int::all_ones(width) };
        if self.is_source() && self.choose(2) == 1 {
            size = Int::zero(width);
            if let &Lane::Pointer(pointer) = site.lane(0) {
                let bounds = &self.object(pointer.object).bounds;
                if bounds.contains(&pointer.offset) {
                    size = Int::from_i64(width, bounds.end - pointer.offset);
                }
            }
        }
        smallvec![Lane::int(size)]
    }

    /// `llvm.experimental.constrained.*`, as the plain operation in the default environment.
    fn constrained(&mut self, site: &CallSite<'a>, intrinsic: Intrinsic) -> Step<Option<Lanes>> {
        let Some(name) = intrinsic.name().strip_prefix("experimental.constrained.") else { return Ok(None) };
        let count = site.arguments.iter().take_while(|(_, ty)| *ty != Type::METADATA).count();
        let mode = site.metadata_text(count).unwrap_or_default();
        if mode.starts_with(b"round.") && mode != b"round.tonearest" && mode != b"round.dynamic" {
            self.doubt(Doubt::Approximate);
        }
        self.notes.is_partial = true;
        let predicate = std::str::from_utf8(mode).ok().and_then(FloatPredicate::from_name);
        if let Some(plain) = Intrinsic::from_name(name) {
            return self.lanewise(plain, site.flags, &site.arguments[..count], site.ty).map(Some);
        }
        let op = match (BinaryOp::from_name(name), CastOp::from_name(name), predicate) {
            (Some(op), _, _) => Op::Binary(op),
            (_, Some(op), _) => Op::Cast(op),
            (_, _, Some(predicate)) => Op::FCmp(predicate),
            _ => return Ok(None),
        };
        self.operation(&Operation { op, flags: site.flags, ty: site.ty, operands: &site.arguments[..count] }).map(Some)
    }
}
