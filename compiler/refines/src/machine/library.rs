//! The functions of C's and C++'s libraries, which a compiler knows by name.

use flint_ir::{AttrKind, BinaryOp, Flags, Int, Intrinsic, ModRef, Type};
use smallvec::smallvec;

use super::Machine;
use super::access::Use;
use super::calls::CallSite;
use super::transfers::Transfer;
use crate::bytes::Byte;
use crate::memory::{Contents, Fill, Life, Storage};
use crate::stop::{Doubt, Step, Stop};
use crate::value::{Bits, Lane, Lanes, ObjectId, Pointer};

/// Those that also come with `f` and `l` after the name.
const MATHEMATICS: &str = "acos acosh asin asinh atan atan2 atanh cabs cbrt ceil copysign cos cosh cospi erf exp exp10 exp2 \
    expm1 fabs fdim floor fma fmax fmaximum_num fmin fminimum_num fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 \
    log1p log2 logb lrint lround modf nan nearbyint nextafter nexttoward pow remainder remquo rint round roundeven scalbln \
    scalbn sin sincos sincospi sinh sinpi sqrt tan tanh tgamma trunc";

const OTHERS: &str = "abort abs aligned_alloc atexit atof atoi atol atoll bcmp bcopy bzero calloc exit _Exit ffs ffsl ffsll \
    fiprintf fls flsl flsll fprintf fputc fputs fread free fwrite getc getchar getenv htonl htons iprintf isascii isdigit labs \
    llabs malloc memalign memccpy memchr memcmp memcpy memmove mempcpy memrchr memset memset_pattern16 memset_pattern4 \
    memset_pattern8 ntohl ntohs perror posix_memalign printf putc putchar puts realloc reallocarray reallocf siprintf snprintf \
    sprintf stpcpy stpncpy strcasecmp strcat strchr strcmp strcoll strcpy strcspn strdup strlcat strlcpy strlen strncasecmp \
    strncat strncmp strncpy strndup strnlen strpbrk strrchr strspn strstr strtod strtof strtok strtol strtold strtoll strtoul \
    strtoull toascii valloc vec_calloc vec_free vec_malloc vec_realloc vfprintf vprintf vsnprintf vsprintf wcslen wcsnlen";

/// Operators `new` and `delete` as two ABIs name them, and the run-time libraries that optimisers rewrite calls of.
const PREFIXES: [&str; 12] = [
    "_Zn",
    "_Zd",
    "??2@",
    "??3@",
    "??_U@",
    "??_V@",
    "__cxa_",
    "__kmpc_",
    "omp_",
    "objc_",
    "__nv",
    "__size_returning_new",
];

/// The longest string that is read before the run is given up.
const LONGEST_STRING: u64 = 256;

fn mathematical_name(name: &str) -> Option<&str> {
    let is_listed = |name: &&str| MATHEMATICS.split_whitespace().any(|listed| listed == *name);
    Some(name).filter(is_listed).or_else(|| name.strip_suffix(['f', 'l']).filter(is_listed))
}

pub(crate) fn is_library_function(name: &str) -> bool {
    let mut plain = name.trim_start_matches('_').trim_start_matches("small_");
    for suffix in ["_chk", "_finite", "_unlocked", "_stret"] {
        plain = plain.trim_end_matches(suffix);
    }
    OTHERS.split_whitespace().any(|listed| listed == plain || listed == name)
        || mathematical_name(plain).is_some()
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

impl<'a> Machine<'a, '_> {
    /// Whether the call has these parameters and, last, this result: `p` for a pointer, `i` an integer, `v` nothing.
    fn is_shaped(&self, site: &CallSite<'a>, shape: &str) -> bool {
        let letter = |ty: Type| match ty {
            Type::VOID => b'v',
            _ if self.ctx.is_ptr(ty) => b'p',
            _ if self.ctx.is_int(ty) && self.shapes.width(ty) >= 16 => b'i',
            _ => b'?',
        };
        site.arguments.iter().map(|(_, ty)| *ty).chain([site.ty]).map(letter).eq(shape.bytes())
    }

    /// Makes the call if the function has a model.
    pub(super) fn library_call(&mut self, site: &CallSite<'a>, name: &str) -> Step<Option<Lanes>> {
        if let Some(name) = name.strip_prefix("llvm.") {
            return self.target_intrinsic(site, name);
        }
        if let Some(result) = self.mathematics(site, name)? {
            return Ok(Some(result));
        }
        let is = |shape| self.is_shaped(site, shape);
        let is_new =
            name.starts_with("_Zn") && self.ctx.is_ptr(site.ty) && (is("ip") || is("iip") || is("ipp") || is("iipp"));
        let is_delete = name.starts_with("_Zd")
            && site.ty == Type::VOID
            && site.arguments.first().is_some_and(|(_, ty)| self.ctx.is_ptr(*ty));
        let first = || site.arguments[0].0.clone();
        Ok(Some(match name {
            _ if is_new || name == "malloc" && is("ip") => {
                let size = self.size_argument(site, 0)?;
                self.allocate_on_heap(site, size, Fill::Undef)
            }
            "calloc" if is("iip") => {
                let size = self.size_argument(site, 0)?.checked_mul(self.size_argument(site, 1)?);
                self.allocate_on_heap(site, size.filter(|&size| size < 1 << 31).ok_or(Stop::OutOfBudget)?, Fill::Zero)
            }
            _ if is_delete || name == "free" && is("pv") => self.free(site, 0).map(|()| Lanes::new())?,
            "memcpy" if is("ppip") => self.transfer_bytes(site, Transfer::Copy, false).map(|()| first())?,
            "memmove" if is("ppip") => self.transfer_bytes(site, Transfer::Move, false).map(|()| first())?,
            "memset" if is("piip") => self.transfer_bytes(site, Transfer::Fill, false).map(|()| first())?,
            "abs" | "labs" | "llabs" if is("ii") && site.arguments[0].1 == site.ty => {
                let operands = [(site.lane(0), site.ty), (&Lane::bool(true), Type::I1)];
                smallvec![self.lane_intrinsic(Intrinsic::Abs, site.flags, &operands, site.ty)?]
            }
            "strlen" if is("pi") => {
                let length = self.string(site, 0, u64::MAX)?.len() as u64 - 1;
                smallvec![Lane::int(Int::new(self.shapes.width(site.ty), length))]
            }
            "strcpy" if is("ppp") => {
                let bytes: Vec<Byte> = self.string(site, 1, u64::MAX)?.into_iter().map(Byte::known).collect();
                let to = self.locate_argument(site, 0, Use::plain(bytes.len() as u64, 1, ModRef::WRITE))?;
                if matches!(site.lane(1), Lane::Pointer(from) if from.object == to.object) {
                    return Err(Stop::Undefined("a strcpy within one object"));
                }
                self.write(to, &bytes).map(|()| first())?
            }
            "strcmp" if is("ppi") => {
                let order = self.string(site, 0, u64::MAX)?.cmp(&self.string(site, 1, u64::MAX)?);
                self.ordering_result(site, order)
            }
            "strncmp" if is("ppii") => {
                let most = self.size_argument(site, 2)?;
                let order = self.string(site, 0, most)?.cmp(&self.string(site, 1, most)?);
                self.ordering_result(site, order)
            }
            "memcmp" | "bcmp" if is("ppii") => {
                let size = self.size_argument(site, 2)?;
                let order = self.known_bytes(site, 0, 0, size)?.cmp(&self.known_bytes(site, 1, 0, size)?);
                self.ordering_result(site, order)
            }
            _ => return Ok(None),
        }))
    }

    fn mathematics(&mut self, site: &CallSite<'a>, name: &str) -> Step<Option<Lanes>> {
        let Some(name) = mathematical_name(name) else { return Ok(None) };
        let arity = match name {
            "fma" => 3,
            "pow" | "atan2" | "copysign" | "fmin" | "fmax" | "fmod" => 2,
            _ => 1,
        };
        let is_uniform = site.arguments.len() == arity && site.arguments.iter().all(|(_, ty)| *ty == site.ty);
        if !self.ctx.is_float(site.ty) || !is_uniform {
            return Ok(None);
        }
        let intrinsic = match name {
            "fmod" => {
                let remainder = self.float_binary(BinaryOp::FRem, site.flags, site.ty, site.lane(0), site.lane(1))?;
                return Ok(Some(smallvec![remainder]));
            }
            "fmin" => Intrinsic::MinNum,
            "fmax" => Intrinsic::MaxNum,
            "ldexp" | "frexp" | "modf" | "sincos" | "sincospi" | "lrint" | "llrint" | "lround" | "llround" => {
                return Ok(None);
            }
            _ => match Intrinsic::from_name(name) {
                Some(intrinsic) => intrinsic,
                None => return Ok(None),
            },
        };
        // C lets these two ignore the sign of a zero.
        let flags =
            if matches!(name, "fmin" | "fmax") && self.is_source() { site.flags | Flags::NSZ } else { site.flags };
        self.lanewise(intrinsic, flags, &site.arguments, site.ty).map(Some)
    }

    fn size_argument(&mut self, site: &CallSite<'a>, position: usize) -> Step<u64> {
        let size = self.decisive(site.lane(position), "a size that is poison or undef")?;
        size.to_u64().filter(|&size| size < 1 << 31).ok_or(Stop::OutOfBudget)
    }

    /// An allocation never fails here, since a compiler may assume that of one that it removes.
    fn allocate_on_heap(&mut self, site: &CallSite<'a>, size: u64, fill: Fill) -> Lanes {
        const GENEROUS_ALIGN: u64 = 1 << 12;
        self.notes.is_partial = true;
        let id = self.allocate(Storage::Heap, b"", size, GENEROUS_ALIGN, fill);
        smallvec![Lane::Pointer(Pointer::to(id, self.shapes.width(site.ty)))]
    }

    fn free(&mut self, site: &CallSite<'a>, position: usize) -> Step<()> {
        let lane = site.lane(position);
        if lane.as_known().is_some_and(Int::is_zero) {
            return Ok(());
        }
        let pointer = self.resolve(lane, site.arguments[position].1, false)?;
        let is_allocated = !matches!(pointer.object, ObjectId::Global(_) | ObjectId::Absolute);
        let object = self.object(pointer.object);
        if !is_allocated || object.storage == Storage::Stack || object.life == Life::Freed || pointer.offset != 0 {
            return Err(Stop::Undefined("freeing what is no live allocation"));
        }
        object.life = Life::Freed;
        object.was_written = true;
        Ok(())
    }

    /// Gives the call of an unknown allocator the meaning of its `allockind`.
    pub(super) fn apply_allocation_kind(&mut self, site: &CallSite<'a>, result: &mut Lanes) -> Step<()> {
        let Some(bits) = site.function_int(AttrKind::AllocKind) else { return Ok(()) };
        let is =
            |word| AttrKind::ALLOC_KINDS.iter().position(|&kind| kind == word).is_some_and(|bit| bits >> bit & 1 == 1);
        if is("realloc") {
            self.doubt(Doubt::Other("reallocation"));
        }
        if let (true, Some(position)) = (is("free"), site.param_with(AttrKind::AllocPtr)) {
            self.free(site, position)?;
        }
        if let (true, Some(&Lane::Pointer(pointer))) = (is("alloc"), result.first()) {
            if !matches!(pointer.object, ObjectId::Fresh(_)) {
                self.doubt(Doubt::Other("an allocator whose result is not noalias"));
            } else if is("zeroed") || is("uninitialized") {
                self.object(pointer.object).contents =
                    Contents::filled(if is("zeroed") { Fill::Zero } else { Fill::Undef });
            }
        }
        Ok(())
    }

    fn known_bytes(&mut self, site: &CallSite<'a>, position: usize, start: u64, size: u64) -> Step<Vec<u8>> {
        if size == 0 {
            return Ok(Vec::new());
        }
        let (address, ty) = (site.lane(position), site.arguments[position].1);
        let address = Lane::Pointer(self.resolve(address, ty, false)?.plus(start as i64));
        let place = self.locate(&address, ty, Use::plain(size, 1, ModRef::READ))?;
        let mut known = Vec::new();
        for byte in self.read(place, size)? {
            let lane = self.decode(&[byte], Type::I8)?;
            known.push(self.decisive(&lane[0], "a library call on poison or undef bytes")?.low_u64() as u8);
        }
        Ok(known)
    }

    /// The bytes of a string with its terminator, or its first `most` bytes.
    fn string(&mut self, site: &CallSite<'a>, position: usize, most: u64) -> Step<Vec<u8>> {
        let mut string = Vec::new();
        while (string.len() as u64) < most && string.last() != Some(&0) {
            if string.len() as u64 == LONGEST_STRING {
                return Err(Stop::OutOfBudget);
            }
            self.spend(1)?;
            string.extend(self.known_bytes(site, position, string.len() as u64, 1)?);
        }
        Ok(string)
    }

    /// Only the sign of a comparison's result is specified, and free bits cannot say "not zero".
    fn ordering_result(&mut self, site: &CallSite<'a>, order: std::cmp::Ordering) -> Lanes {
        let width = self.shapes.width(site.ty);
        let exact = Int::from_i64(width, order as i64);
        if self.is_source() && order.is_ne() {
            return smallvec![Lane::Bits(Bits::known(exact).loosened(&Int::signed_max(width)))];
        }
        smallvec![Lane::int(exact)]
    }
}
