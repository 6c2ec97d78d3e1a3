//! The names in `"vector-function-abi-variant"`: `_ZGV`, the ISA, the mask, the lanes, the parameters, `_`, a name.

/// Whether a name is that of a vector form of a function with this many parameters.
pub(crate) fn is_variant_name(name: &str, parameters: usize) -> bool {
    parameter_count(name) == Some(parameters) && parameters > 0
}

fn without_digits(text: &str) -> &str {
    text.trim_start_matches(|character: char| character.is_ascii_digit())
}

fn parameter_count(name: &str) -> Option<usize> {
    let rest = name.strip_prefix("_ZGV")?;
    let (rest, is_llvms) = match rest.strip_prefix("_LLVM_") {
        Some(rest) => (rest, true),
        None => (rest.get(1..)?, false),
    };
    let rest = rest.strip_prefix(['M', 'N'])?;
    let has_lanes = rest.starts_with(|character| matches!(character, '1'..='9' | 'x'));
    let (parameters, function) = without_digits(rest.strip_prefix('x').unwrap_or(rest)).split_once('_')?;
    // LLVM's own names must redirect to a real one, in brackets.
    if !has_lanes || function.is_empty() || function.starts_with('(') || (is_llvms && !function.ends_with(')')) {
        return None;
    }
    let (mut rest, mut count) = (parameters, 0);
    while !rest.is_empty() {
        rest = match rest.strip_prefix(['l', 'R', 'L', 'U']) {
            Some(step) => without_digits(step.strip_prefix(['s', 'n']).unwrap_or(step)),
            None => rest.strip_prefix(['v', 'u'])?,
        };
        rest = rest.strip_prefix('a').map_or(rest, without_digits);
        count += 1;
    }
    Some(count)
}
