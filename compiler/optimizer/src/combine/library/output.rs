//! `printf` and its kin with the simplest formats, and `exit`.

use super::{Outcome, Routine, Site, advanced_by, copies, read, size_constant, text, write_byte};
use crate::prelude::*;

/// What a format with its arguments prints.
enum Text {
    /// A string, with its length if that is known.
    String(Value, Option<u64>),
    /// A string and a line break.
    Line(Value),
    Character(Value),
}

pub(super) fn visit(f: &mut Func, site: &Site) -> Option<Outcome> {
    match site.routine {
        Routine::Sprintf | Routine::Snprintf => return into_buffer(f, site).map(Outcome::Replaced),
        Routine::Printf | Routine::Puts => site.accesses(f, 0, 1),
        Routine::Exit | Routine::ExitAtOnce if f.int(site.args[0]).is_some_and(|status| !status.is_zero()) => {
            mark_cold(f, site.inst);
        }
        Routine::Fprintf if is_standard_error(f, site.args[0]) => mark_cold(f, site.inst),
        Routine::Fputs | Routine::Fputc | Routine::Fwrite if is_standard_error(f, *site.args.last()?) => {
            mark_cold(f, site.inst);
        }
        _ => {}
    }
    if site.routine == Routine::Fwrite && (f.is_zero(site.args[1]) || f.is_zero(site.args[2])) {
        return Some(Outcome::Replaced(f.zero(site.ty)));
    } else if !f.is_unused(site.inst) {
        // The simpler functions return other numbers.
        return None;
    }
    let (text, stream) = match site.routine {
        Routine::Printf => (formatted(f, site, 0)?, None),
        Routine::Fprintf => (formatted(f, site, 1)?, Some(site.args[0])),
        Routine::Puts if text::known_length(f, site.args[0]) == Some(0) => {
            (Text::Character(f.constant(site.ty, i64::from(b'\n'))), None)
        }
        Routine::Fputs if !f.is_marked(AttrKind::OptSize) => {
            (Text::String(site.args[0], Some(text::known_length(f, site.args[0])?)), Some(site.args[1]))
        }
        Routine::Fwrite if f.is_one(site.args[1]) && f.is_one(site.args[2]) => {
            (Text::String(site.args[0], Some(1)), Some(site.args[3]))
        }
        _ => return None,
    };
    print(f, site, text, stream)?;
    Some(Outcome::Erased)
}

/// A program that reports an error is not on its usual path.
fn mark_cold(f: &mut Func, call: Inst) {
    if !f.call_has(call, AttrKind::Cold) {
        f.edit_call_attributes(call, |ctx, data| {
            data.function = ctx.with_attr(data.function, Attribute::Flag(AttrKind::Cold));
        });
    }
}

fn is_standard_error(f: &Func, stream: Value) -> bool {
    let Some(load) = stream.as_inst().filter(|&load| matches!(f[load].op, Op::Load(_))) else { return false };
    let variable = f.module.as_global(f.operand(load, 0)).map(|id| &f.module.globals[id]);
    variable.is_some_and(|variable| variable.is_declaration() && variable.name() == b"stderr")
}

fn formatted(f: &mut Func, site: &Site, position: usize) -> Option<Text> {
    let format = text::string(f, site.args[position])?;
    Some(match (&format[..], site.args.get(position + 1)) {
        _ if !format.contains(&b'%') => Text::String(site.args[position], Some(format.len() as u64)),
        (b"%s", Some(&string)) if f.is_pointer(string) => Text::String(string, text::known_length(f, string)),
        (b"%s\n", Some(&string)) if f.is_pointer(string) => Text::Line(string),
        (b"%c", Some(&character)) if f.ctx().is_int(f.ty(character)) => Text::Character(character),
        _ => return None,
    })
}

/// Prints to a stream, or else to the standard output.
fn print(f: &mut Func, site: &Site, text: Text, stream: Option<Value>) -> Option<()> {
    let int = f.module.ctx.int_type(super::routines::int_width(f));
    match (text, stream) {
        (Text::String(_, Some(0)), _) => return Some(()),
        (Text::String(string, Some(1)), _) => {
            let character = read(f, string, Type::I8);
            return print(f, site, Text::Character(character), stream);
        }
        (Text::Character(character), _) => {
            let character = f.resize(ZExt, character, int);
            match stream {
                Some(stream) => site.call(f, Routine::Fputc, &[character, stream]),
                None => site.call(f, Routine::Putchar, &[character]),
            }
        }
        (Text::String(string, Some(length)), Some(stream)) => {
            let (length, once) = (size_constant(f, length), size_constant(f, 1));
            site.call(f, Routine::Fwrite, &[string, length, once, stream])
        }
        (Text::String(string, None), Some(stream)) => site.call(f, Routine::Fputs, &[string, stream]),
        (Text::Line(string), None) => site.call(f, Routine::Puts, &[string]),
        _ => None,
    }?;
    Some(())
}

/// `sprintf` and `snprintf`.
fn into_buffer(f: &mut Func, site: &Site) -> Option<Value> {
    let (target, is_bounded) = (site.args[0], site.routine == Routine::Snprintf);
    if !is_bounded {
        site.accesses(f, 0, 1);
        site.accesses(f, 1, 1);
    } else if f.is_non_zero(site.args[1]) {
        site.accesses(f, 0, 1);
    }
    // A size that no `int` holds is an error on some systems.
    let greatest = Int::signed_max(f.type_width(site.ty)).low_u64();
    let size = if is_bounded { site.number(f, 1).filter(|&size| size <= greatest)? } else { greatest };
    let length = match formatted(f, site, 1 + usize::from(is_bounded))? {
        Text::String(string, Some(length)) => {
            copies::truncated(f, site, string, length, size);
            length
        }
        Text::String(string, None) if !is_bounded && f.is_unused(site.inst) => {
            return site.call(f, Routine::Strcpy, &[target, string]);
        }
        Text::String(string, None) if !is_bounded => {
            let end = site.call(f, Routine::Stpcpy, &[target, string])?;
            let size_type = f.module.ctx.index_type(Type::PTR);
            let (end, start) = (f.cast(PtrToInt, end, size_type), f.cast(PtrToInt, target, size_type));
            let length = f.binary(Sub, end, start);
            return Some(f.resize(ZExt, length, site.ty));
        }
        Text::Character(character) => {
            if size > 1 {
                let byte = f.resize(ZExt, character, Type::I8);
                write_byte(f, target, byte);
            }
            if size > 0 {
                let (end, zero) = (advanced_by(f, target, (size > 1).into()), f.zero(Type::I8));
                write_byte(f, end, zero);
            }
            1
        }
        _ => return None,
    };
    Some(f.constant(site.ty, length as i64))
}
