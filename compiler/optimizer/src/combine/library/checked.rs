//! The functions of `_FORTIFY_SOURCE`, which become the plain ones where their check cannot fail.

use super::{Routine, Site, advanced_by, copies, size_constant, text};
use crate::prelude::*;

/// What must fit in the object.
enum Need {
    /// As many bytes as this argument says.
    Length(usize),
    /// The string in this argument.
    String(usize),
    Unknown,
}

pub(super) fn visit(f: &mut Func, site: &Site) -> Option<Value> {
    use Routine::*;
    // The plain function, and the position of the object's size. The `printf` family has a flag before that.
    let (plain, position, need) = match site.routine {
        MemcpyChecked => (Memcpy, 3, Need::Length(2)),
        MemmoveChecked => (Memmove, 3, Need::Length(2)),
        MemsetChecked => (Memset, 3, Need::Length(2)),
        MempcpyChecked => (Mempcpy, 3, Need::Length(2)),
        MemccpyChecked => (Memccpy, 4, Need::Length(3)),
        StrlenChecked => (Strlen, 1, Need::String(0)),
        StrcpyChecked => (Strcpy, 2, Need::String(1)),
        StpcpyChecked => (Stpcpy, 2, Need::String(1)),
        StrncpyChecked => (Strncpy, 3, Need::Length(2)),
        StpncpyChecked => (Stpncpy, 3, Need::Length(2)),
        StrcatChecked => (Strcat, 2, Need::Unknown),
        StrncatChecked => (Strncat, 3, Need::Unknown),
        StrlcpyChecked => (Strlcpy, 3, Need::Length(2)),
        StrlcatChecked => (Strlcat, 3, Need::Length(2)),
        SprintfChecked => (Sprintf, 2, Need::Unknown),
        VsprintfChecked => (Vsprintf, 2, Need::Unknown),
        SnprintfChecked => (Snprintf, 3, Need::Length(1)),
        VsnprintfChecked => (Vsnprintf, 3, Need::Length(1)),
        _ => unreachable!("every other routine has its own rules"),
    };
    let (room, has_flag) = (site.args[position], matches!(plain, Sprintf | Vsprintf | Snprintf | Vsnprintf));
    if has_flag && !f.is_zero(site.args[position - 1]) {
        return None;
    }
    let needed = match need {
        Need::Length(index) if site.args[index] == room => Some(0),
        Need::Length(index) => site.number(f, index),
        Need::String(index) => text::known_length(f, site.args[index]).map(|length| length + 1),
        Need::Unknown => None,
    };
    let fits = f.is_all_ones(room) || needed.is_some_and(|needed| needed <= site.number(f, position).unwrap_or(0));
    if !fits {
        // A string of a known length is a block, whose check is cheaper.
        let size = needed.filter(|_| matches!(plain, Strcpy | Stpcpy))?;
        let length = size_constant(f, size);
        let target = site.call(f, MemcpyChecked, &[site.args[0], site.args[1], length, room])?;
        return Some(if plain == Stpcpy { advanced_by(f, site.args[0], size - 1) } else { target });
    } else if matches!(plain, Memcpy | Memmove | Memset | Mempcpy) {
        return Some(copies::block(f, site, plain));
    }
    let args = [&site.args[..position - usize::from(has_flag)], &site.args[position + 1..]].concat();
    site.call(f, plain, &args)
}
