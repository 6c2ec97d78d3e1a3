//! The intrinsics that move many bytes or many lanes to and from memory.

use flint_ir::{Intrinsic, ModRef, Type};
use smallvec::smallvec;

use super::Machine;
use super::access::{Bytes, Use};
use super::calls::CallSite;
use crate::bytes::lane_byte;
use crate::stop::{Step, Stop, unmodelled};
use crate::trace::Action;
use crate::value::{Lane, Lanes, Pointer};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transfer {
    /// Between places that are the same or apart.
    Copy,
    Move,
    Fill,
}

impl<'a> Machine<'a, '_> {
    pub(super) fn transfer(&mut self, site: &CallSite<'a>, intrinsic: Intrinsic) -> Step<Option<Lanes>> {
        use Intrinsic::*;
        let is_volatile = || site.lane(3).as_known().is_some_and(|flag| flag.is_one());
        match intrinsic {
            Memcpy | MemcpyInline => self.transfer_bytes(site, Transfer::Copy, is_volatile())?,
            Memmove => self.transfer_bytes(site, Transfer::Move, is_volatile())?,
            Memset | MemsetInline => self.transfer_bytes(site, Transfer::Fill, is_volatile())?,
            MemcpyElementUnorderedAtomic => self.transfer_bytes(site, Transfer::Copy, false)?,
            MemmoveElementUnorderedAtomic => self.transfer_bytes(site, Transfer::Move, false)?,
            MemsetElementUnorderedAtomic => self.transfer_bytes(site, Transfer::Fill, false)?,
            MaskedLoad | MaskedGather | MaskedExpandload => return self.masked_load(site, intrinsic).map(Some),
            MaskedStore | MaskedScatter | MaskedCompressstore => self.masked_store(site, intrinsic)?,
            _ => return Ok(None),
        }
        Ok(Some(Lanes::new()))
    }

    /// Locates the bytes that an argument points to, and holds the access to the call's metadata.
    pub(super) fn locate_argument(&mut self, site: &CallSite<'a>, position: usize, how: Use) -> Step<Pointer> {
        let place = self.locate(site.lane(position), site.arguments[position].1, how)?;
        self.spend((how.size / 4) as usize)?;
        self.check_aliasing(site.body, site.inst, place, how.size, how.mode)?;
        Ok(place)
    }

    /// A call with the arguments of `memcpy`, `memmove` or `memset`.
    pub(super) fn transfer_bytes(&mut self, site: &CallSite<'a>, transfer: Transfer, is_volatile: bool) -> Step<()> {
        let size = self.decisive(site.lane(2), "a length that is poison or undef")?.to_u64().unwrap_or(u64::MAX);
        if size == 0 {
            return Ok(());
        }
        let how = |position, mode| Use { size, align: site.param_align(position), mode, is_volatile };
        let (bytes, from): (Bytes, _) = if transfer == Transfer::Fill {
            self.spend((size / 4) as usize)?;
            let byte = match self.number(site.lane(1))? {
                Some(bits) if site.lane(1).is_exact() => Lane::Bits(bits),
                _ => site.lane(1).clone(),
            };
            (smallvec![lane_byte(&byte, 0); size as usize], None)
        } else {
            let from = self.locate_argument(site, 1, how(1, ModRef::READ))?;
            if is_volatile {
                self.volatile_event(Action::VolatileRead, from, size, &[])?;
            }
            (self.read(from, size)?, Some(from))
        };
        let to = self.locate_argument(site, 0, how(0, ModRef::WRITE))?;
        if let (Transfer::Copy, Some(from)) = (transfer, from)
            && from.object == to.object
            && (1..size).contains(&from.offset.abs_diff(to.offset))
        {
            return Err(Stop::Undefined("a memcpy between places that overlap"));
        }
        if is_volatile {
            self.volatile_event(Action::VolatileWrite, to, size, &bytes)?;
        }
        self.write(to, &bytes)
    }

    /// Where each lane of a masked access lies, or `None` for one that is masked off.
    fn masked_places(
        &mut self,
        site: &CallSite<'a>,
        intrinsic: Intrinsic,
        pointers: usize,
        vector: Type,
        mode: ModRef,
    ) -> Step<Vec<Option<Pointer>>> {
        let width = self.shapes.width(vector);
        if !width.is_multiple_of(8) {
            return unmodelled("a masked access to lanes that are not of whole bytes");
        }
        let size = u64::from(width / 8);
        let (addresses, pointer_type) = &site.arguments[pointers];
        let is_scattered = matches!(intrinsic, Intrinsic::MaskedGather | Intrinsic::MaskedScatter);
        let is_packed = matches!(intrinsic, Intrinsic::MaskedExpandload | Intrinsic::MaskedCompressstore);
        let mut places = Vec::new();
        let mut active = 0;
        for (lane, bit) in site.arguments[pointers + 1].0.iter().enumerate() {
            if !self.settle(bit)?.ok_or(Stop::Undefined("a poison mask"))?.is_one() {
                places.push(None);
                continue;
            }
            let address = if is_scattered {
                addresses[lane].clone()
            } else {
                let start = self.resolve(&addresses[0], *pointer_type, false)?;
                Lane::Pointer(start.plus(size as i64 * if is_packed { active } else { lane as i64 }))
            };
            let align = if is_scattered { site.param_align(pointers) } else { 1 };
            let place = self.locate(&address, *pointer_type, Use::plain(size, align, mode))?;
            self.check_aliasing(site.body, site.inst, place, size, mode)?;
            places.push(Some(place));
            active += 1;
        }
        Ok(places)
    }

    fn masked_load(&mut self, site: &CallSite<'a>, intrinsic: Intrinsic) -> Step<Lanes> {
        let mut lanes = site.arguments[2].0.clone();
        for (lane, place) in lanes.iter_mut().zip(self.masked_places(site, intrinsic, 0, site.ty, ModRef::READ)?) {
            if let Some(place) = place {
                *lane = self.load(place, self.ctx.scalar_type(site.ty))?.swap_remove(0);
            }
        }
        Ok(lanes)
    }

    fn masked_store(&mut self, site: &CallSite<'a>, intrinsic: Intrinsic) -> Step<()> {
        let (lanes, ty) = &site.arguments[0];
        for (lane, place) in lanes.iter().zip(self.masked_places(site, intrinsic, 1, *ty, ModRef::WRITE)?) {
            if let Some(place) = place {
                self.store(place, std::slice::from_ref(lane), self.ctx.scalar_type(*ty))?;
            }
        }
        Ok(())
    }
}
