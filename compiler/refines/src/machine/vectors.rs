//! The intrinsics that combine or rearrange the lanes of vectors.

use flint_ir::{BinaryOp, Flags, Int, Intrinsic};
use smallvec::smallvec;

use super::Machine;
use super::calls::CallSite;
use crate::stop::Step;
use crate::value::{Lane, Lanes};

/// How a reduction combines two lanes.
#[derive(Clone, Copy)]
enum Combiner {
    Operator(BinaryOp),
    Intrinsic(Intrinsic),
}

fn combiner(intrinsic: Intrinsic) -> Option<Combiner> {
    let name = intrinsic.name().strip_prefix("vector.reduce.")?;
    Some(match (name, BinaryOp::from_name(name)) {
        (_, Some(op)) => Combiner::Operator(op),
        ("fmax", _) => Combiner::Intrinsic(Intrinsic::MaxNum),
        ("fmin", _) => Combiner::Intrinsic(Intrinsic::MinNum),
        ("fmaximum", _) => Combiner::Intrinsic(Intrinsic::Maximum),
        ("fminimum", _) => Combiner::Intrinsic(Intrinsic::Minimum),
        _ => Combiner::Intrinsic(Intrinsic::from_name(name)?),
    })
}

impl<'a> Machine<'a, '_> {
    pub(super) fn vector_intrinsic(&mut self, site: &CallSite<'a>, intrinsic: Intrinsic) -> Step<Option<Lanes>> {
        if let Some(combiner) = combiner(intrinsic) {
            return Ok(Some(smallvec![self.reduce(site, combiner)?]));
        }
        let argument = |position: usize| &site.arguments[position].0;
        let len = self.shapes.scalars(site.ty)?.len();
        let all_poison = || smallvec![Lane::Poison; len];
        Ok(Some(match intrinsic {
            Intrinsic::Stepvector => {
                (0..len as u64).map(|lane| Lane::int(Int::new(self.shapes.width(site.ty), lane))).collect()
            }
            Intrinsic::VectorReverse => argument(0).iter().rev().cloned().collect(),
            Intrinsic::VectorExtract => {
                let start = self.first_lane(site.lane(1), site.ty);
                argument(0).get(start..start.saturating_add(len)).map_or_else(all_poison, Lanes::from)
            }
            Intrinsic::VectorInsert => {
                let start = self.first_lane(site.lane(2), site.arguments[1].1);
                let mut lanes = argument(0).clone();
                match lanes.get_mut(start..start.saturating_add(argument(1).len())) {
                    Some(replaced) => replaced.clone_from_slice(argument(1)),
                    None => lanes = all_poison(),
                }
                lanes
            }
            Intrinsic::VectorInterleave2 => (0..len).map(|lane| argument(lane % 2)[lane / 2].clone()).collect(),
            Intrinsic::VectorDeinterleave2 => {
                let (even, odd) = (argument(0).iter().step_by(2), argument(0).iter().skip(1).step_by(2));
                even.chain(odd).cloned().collect()
            }
            Intrinsic::VectorSpliceLeft | Intrinsic::VectorSpliceRight => {
                let count = self.settle(site.lane(2))?.map(|count| count.low_u64() as usize);
                let Some(count) = count.filter(|&count| count <= len) else { return Ok(Some(all_poison())) };
                let start = if intrinsic == Intrinsic::VectorSpliceLeft { count } else { len - count };
                argument(0).iter().chain(argument(1)).skip(start).take(len).cloned().collect()
            }
            Intrinsic::GetActiveLaneMask => {
                let (Some(base), Some(count)) = (self.settle(site.lane(0))?, self.settle(site.lane(1))?) else {
                    return Ok(Some(all_poison()));
                };
                (0..len as u64).map(|lane| Lane::bool(base.unsigned() + lane < count.unsigned())).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// An index of a subvector counts in multiples of `vscale` if the subvector is scalable.
    fn first_lane(&self, index: &Lane, subvector: flint_ir::Type) -> usize {
        let index = index.as_known().expect("the index is an immediate").low_u64() as usize;
        if self.ctx.is_scalable(subvector) { index.saturating_mul(self.shapes.vscale as usize) } else { index }
    }

    fn reduce(&mut self, site: &CallSite<'a>, combiner: Combiner) -> Step<Lane> {
        let mut lanes = site.arguments.iter().flat_map(|(lanes, _)| lanes);
        let mut sum = lanes.next().expect("a vector has a lane").clone();
        for lane in lanes {
            sum = match combiner {
                Combiner::Operator(op) if op.is_float() => self.float_binary(op, site.flags, site.ty, &sum, lane)?,
                Combiner::Operator(op) => self.int_binary(op, Flags::empty(), &sum, lane)?,
                Combiner::Intrinsic(intrinsic) => {
                    self.lane_intrinsic(intrinsic, site.flags, &[(&sum, site.ty), (lane, site.ty)], site.ty)?
                }
            };
        }
        Ok(sum)
    }
}
