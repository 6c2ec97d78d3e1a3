//! Values, events and endings in words.

use flint_ir::{Type, print};

use crate::bytes::Byte;
use crate::pair::{Pair, Side};
use crate::shape::Shapes;
use crate::trace::{Action, End, Event, Site};
use crate::value::{Lane, ObjectId, Pointer, as_float};

/// Longer values are cut short.
const MOST_LANES_SHOWN: usize = 32;

pub(crate) fn object(pair: &Pair<'_>, id: ObjectId) -> String {
    match id {
        ObjectId::Null | ObjectId::Absolute => "null".into(),
        ObjectId::Global(number) => pair.name(number),
        ObjectId::Public(number) => format!("object#{:x}", number & 0xffff),
        ObjectId::Parameter(position) => format!("argument#{position}"),
        ObjectId::Fresh(number) => format!("allocation#{:x}", number & 0xffff),
        ObjectId::Label(_) => "a block".into(),
        ObjectId::Local(number) => format!("local#{number}"),
    }
}

fn pointer(pair: &Pair<'_>, pointer: Pointer) -> String {
    match pointer.offset {
        0 => object(pair, pointer.object),
        offset => format!("{}{offset:+}", object(pair, pointer.object)),
    }
}

pub(crate) fn byte(pair: &Pair<'_>, byte: Byte) -> String {
    match byte {
        Byte::Pointer(whole, index) => format!("byte {index} of {}", pointer(pair, whole)),
        Byte::Data(data) if data.poison != 0 => "poison".into(),
        Byte::Data(data) if data.free == 0xff && data.undef => "undef".into(),
        Byte::Data(data) if data.free != 0 => format!("{:#04x} and any of the bits {:#04x}", data.bits, data.free),
        Byte::Data(data) => format!("{:#04x}", data.bits),
    }
}

fn lane(pair: &Pair<'_>, lane: &Lane, scalar: Option<(Shapes<'_>, Type)>) -> String {
    let bits = match lane {
        Lane::Poison => return "poison".into(),
        Lane::Pointer(whole) => return pointer(pair, *whole),
        Lane::Bits(bits) => bits,
    };
    let kind = scalar.and_then(|(shapes, ty)| shapes.ctx.float_kind(ty));
    if bits.free.is_some() {
        return match bits.mask() {
            mask if mask.is_all_ones() => if bits.is_undef() { "undef" } else { "any fixed value" }.into(),
            _ if kind.is_some_and(|kind| as_float(kind, &bits.value).is_nan()) => "any NaN".into(),
            mask => format!("{:#x} and any of the bits {:#x}", bits.value.unsigned(), mask.unsigned()),
        };
    }
    match kind {
        Some(kind) => format!("{:?} ({:#x})", as_float(kind, &bits.value).to_f64(), bits.value.unsigned()),
        None if bits.width() == 1 => bits.value.is_one().to_string(),
        None if bits.value.is_zero() && scalar.is_some_and(|(shapes, ty)| shapes.ctx.is_ptr(ty)) => "null".into(),
        None => bits.value.signed().to_string(),
    }
}

pub(crate) fn value(pair: &Pair<'_>, lanes: &[Lane], typed: Option<(Shapes<'_>, Type)>) -> String {
    let scalars = typed.and_then(|(shapes, ty)| shapes.scalars(ty).ok()).unwrap_or_default();
    let mut words = Vec::new();
    for (index, each) in lanes.iter().enumerate().take(MOST_LANES_SHOWN) {
        let scalar = typed.and_then(|(shapes, _)| Some((shapes, *scalars.get(index)?)));
        words.push(lane(pair, each, scalar));
    }
    if lanes.len() > MOST_LANES_SHOWN {
        words.push("...".into());
    }
    if lanes.len() == 1 { words.concat() } else { format!("<{}>", words.join(", ")) }
}

pub(crate) fn instruction(pair: &Pair<'_>, side: Side, site: Site) -> String {
    let module = pair.modules.on(side);
    let body = module.globals[site.function].body().expect("a site is in a definition");
    let text = print::instruction(module, body, site.inst);
    text.split_whitespace().collect::<Vec<&str>>().join(" ")
}

pub(crate) fn event(pair: &Pair<'_>, side: Side, event: &Event) -> String {
    let arguments: Vec<String> = event.arguments.iter().map(|argument| value(pair, &argument.lanes, None)).collect();
    let arguments = arguments.join(", ");
    match &event.action {
        Action::Call(callee) => format!("calls {}({arguments})", lane(pair, callee, None)),
        Action::Named(_) => format!("runs `{}` on ({arguments})", instruction(pair, side, event.site)),
        Action::VolatileRead => format!("makes a volatile read ({arguments})"),
        Action::VolatileWrite => format!("makes a volatile write ({arguments})"),
        Action::Deoptimize => format!("deoptimizes ({arguments})"),
    }
}

pub(crate) fn end(pair: &Pair<'_>, end: &End, typed: Option<(Shapes<'_>, Type)>) -> String {
    match end {
        End::Returned(lanes) if lanes.is_empty() => "returns".into(),
        End::Returned(lanes) => format!("returns {}", value(pair, lanes, typed)),
        End::Unwound => "unwinds".into(),
        End::Halted => "stays in its last call".into(),
        End::Endless => "loops for ever".into(),
        End::Unknown => "goes on".into(),
    }
}
