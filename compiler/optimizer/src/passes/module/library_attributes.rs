//! `inferattrs`: gives the declarations of the C library's functions what the standard says of them.

use flint_ir::{MemoryEffects, MemoryLocation};

use super::attributes::with_consequences;
use crate::ir::calls::{attributes_of, edit_attributes, function_has};
use crate::prelude::*;

const INFERRED: Stat = Stat("inferattrs", "Number of library functions with inferred attributes");

/// What a function does besides reading and writing through its arguments.
#[derive(Clone, Copy)]
enum Reach {
    /// Nothing, and it returns.
    Arguments,
    /// It reads the locale, and returns.
    Locale,
    /// It may set `errno` too.
    Errno,
    /// It works on a stream, which may call the program back.
    Stream,
}

/// A function's reach and signature. The first letter is the result: `i` an integer, `f` a float, `p` a pointer, `v` void.
/// A parameter is `i`, `f`, or a pointer: `r` read, `w` written, `m` both; a capital says that the result may point into it.
fn lookup(name: &[u8]) -> Option<(Reach, &'static str)> {
    use Reach::{Arguments, Errno, Locale, Stream};
    Some(match name {
        b"strlen" => (Arguments, "ir"),
        b"strnlen" => (Arguments, "iri"),
        b"strcmp" | b"strspn" | b"strcspn" => (Arguments, "irr"),
        b"strncmp" | b"memcmp" | b"bcmp" => (Arguments, "irri"),
        b"strchr" | b"strrchr" => (Arguments, "pRi"),
        b"memchr" | b"memrchr" => (Arguments, "pRii"),
        b"strstr" | b"strpbrk" => (Arguments, "pRr"),
        b"strcpy" | b"stpcpy" => (Arguments, "pWr"),
        b"strncpy" | b"stpncpy" | b"memcpy" | b"mempcpy" | b"memmove" => (Arguments, "pWri"),
        b"strcat" => (Arguments, "pMr"),
        b"strncat" => (Arguments, "pMri"),
        b"memset" => (Arguments, "pWii"),
        b"frexp" | b"frexpf" | b"modf" | b"modff" => (Arguments, "ffw"),
        b"strcasecmp" => (Locale, "irr"),
        b"strncasecmp" => (Locale, "irri"),
        b"tolower" | b"toupper" => (Locale, "ii"),
        b"sqrt" | b"sin" | b"cos" | b"tan" | b"exp" | b"exp2" | b"log" | b"log2" | b"log10" => (Errno, "ff"),
        b"sqrtf" | b"sinf" | b"cosf" | b"tanf" | b"expf" | b"exp2f" | b"logf" | b"log2f" | b"log10f" => (Errno, "ff"),
        b"sqrtl" | b"sinl" | b"cosl" | b"tanl" | b"expl" | b"exp2l" | b"logl" | b"log2l" | b"log10l" => (Errno, "ff"),
        b"pow" | b"powf" | b"powl" | b"fmod" | b"fmodf" | b"atan2" | b"atan2f" => (Errno, "fff"),
        b"puts" => (Stream, "ir"),
        b"fputs" => (Stream, "irm"),
        b"fputc" | b"putc" | b"ungetc" => (Stream, "iim"),
        b"fgetc" | b"getc" | b"fflush" | b"feof" | b"ferror" | b"ftell" => (Stream, "im"),
        b"fwrite" => (Stream, "iriim"),
        b"fread" => (Stream, "imiim"),
        _ => return None,
    })
}

pub(crate) fn run(module: &mut Module, session: &mut Session) {
    for id in module.globals.ids().collect::<Vec<_>>() {
        let global = &module.globals[id];
        let is_left_alone = [AttrKind::OptNone, AttrKind::NoBuiltin].iter().any(|&kind| function_has(module, id, kind));
        if global.function().is_none() || !global.is_declaration() || global.has_reserved_name() || is_left_alone {
            continue;
        }
        let is_builtin = || {
            let (own, key) =
                (attributes_of(module, id).function, format!("no-builtin-{}", global.name().escape_ascii()));
            session.knowledge.builtins
                && ["no-builtins", &key].iter().all(|key| module.ctx.attr_string(own, key).is_none())
        };
        let known = lookup(global.name()).filter(|known| is_builtin() && fits(module, id, known.1));
        edit_attributes(module, id, |ctx, data| {
            if let Some((reach, signature)) = known {
                describe(ctx, data, reach, &signature.as_bytes()[1..]);
                session.count(INFERRED);
            }
            data.function = with_consequences(ctx, data.function);
        });
    }
}

fn fits(module: &Module, id: GlobalId, signature: &str) -> bool {
    let ctx = &module.ctx;
    let (result, params, is_variadic) = ctx.signature(module.globals[id].value_type);
    let matches = |(&ty, letter): (&Type, u8)| match letter {
        b'i' => ctx.int_width(ty).is_some(),
        b'f' => ctx.is_float(ty),
        b'v' => ty == Type::VOID,
        _ => ctx.is_ptr(ty),
    };
    let types = std::iter::once(&result).chain(params);
    !is_variadic && params.len() + 1 == signature.len() && types.zip(signature.bytes()).all(matches)
}

fn describe(ctx: &mut Context, data: &mut flint_ir::AttrListData, reach: Reach, parameters: &[u8]) {
    let mut through = ModRef::empty();
    for (index, letter) in parameters.iter().enumerate() {
        let (effect, kind) = match letter.to_ascii_lowercase() {
            b'r' => (ModRef::READ, Some(AttrKind::ReadOnly)),
            b'w' => (ModRef::WRITE, Some(AttrKind::WriteOnly)),
            b'm' => (ModRef::all(), None),
            _ => continue,
        };
        through |= effect;
        let mut set = data.param(index);
        let stated = [AttrKind::ReadNone, AttrKind::ReadOnly, AttrKind::WriteOnly, AttrKind::Writable];
        if let Some(kind) = kind.filter(|_| !stated.iter().any(|&kind| ctx.has_attr(set, kind))) {
            set = ctx.with_attr(set, Attribute::Flag(kind));
        }
        if letter.is_ascii_lowercase() {
            set = ctx.with_attr(set, Attribute::NO_CAPTURE);
        }
        *data.param_mut(index) = set;
    }
    let arguments = MemoryEffects::only(MemoryLocation::Arguments, through);
    let effects = match reach {
        Reach::Arguments => arguments,
        Reach::Locale => MemoryEffects::everywhere(ModRef::READ),
        Reach::Errno => arguments.union(MemoryEffects::only(MemoryLocation::Errno, ModRef::WRITE)),
        Reach::Stream => return,
    };
    let effects = effects.intersect(ctx.attr_memory(data.function));
    data.function = ctx.with_attr(data.function, Attribute::memory(effects));
    for kind in [AttrKind::NoCallback, AttrKind::NoFree, AttrKind::NoUnwind, AttrKind::WillReturn] {
        data.function = ctx.with_attr(data.function, Attribute::Flag(kind));
    }
}
