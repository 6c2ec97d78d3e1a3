"""Restates a Python substitution for the runner's regex engine.

Python's own parser reads the key, so its leniencies (such as the literal braces of `%{dirsep}`) need no second
implementation. The tree is printed again in a form with one meaning in both dialects.
"""

import functools
import os
import re

try:
    from re import _parser as parser
except ImportError:  # Before Python 3.11.
    import sre_parse as parser

ANCHORS = {
    "AT_BEGINNING": "^", "AT_BEGINNING_STRING": r"\A", "AT_END": "$", "AT_END_STRING": r"\z",
    "AT_BOUNDARY": r"\b", "AT_NON_BOUNDARY": r"\B",
}
CATEGORIES = {
    "CATEGORY_DIGIT": r"\d", "CATEGORY_NOT_DIGIT": r"\D", "CATEGORY_SPACE": r"\s", "CATEGORY_NOT_SPACE": r"\S",
    "CATEGORY_WORD": r"\w", "CATEGORY_NOT_WORD": r"\W",
}
FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s"}
REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\"}


def character(code):
    return chr(code) if chr(code).isalnum() else "\\x{%x}" % code


def letters(flags):
    return "".join(letter for flag, letter in FLAGS.items() if flags & flag)


def spell(items):
    return "".join(spell_item(str(kind), value) for kind, value in items)


def spell_item(kind, value):
    if kind == "LITERAL":
        return character(value)
    if kind == "NOT_LITERAL":
        return f"[^{character(value)}]"
    if kind == "ANY":
        return "."
    if kind == "IN":
        return f"[{spell(value)}]"
    if kind == "NEGATE":
        return "^"
    if kind == "RANGE":
        return "-".join(map(character, value))
    if kind == "CATEGORY":
        return CATEGORIES[str(value)]
    if kind == "AT":
        return ANCHORS[str(value)]
    if kind == "BRANCH":
        return "(?:%s)" % "|".join(map(spell, value[1]))
    if kind == "SUBPATTERN":
        group, added, removed, inner = value
        flags = letters(added) + ("-" + letters(removed) if letters(removed) else "")
        return f"({spell(inner)})" if group else f"(?{flags}:{spell(inner)})"
    if kind in REPEATS:
        least, most, inner = value
        return f"(?:{spell(inner)}){{{least},{'' if most == parser.MAXREPEAT else most}}}{REPEATS[kind]}"
    if kind in ("ASSERT", "ASSERT_NOT"):
        direction, inner = value
        return f"(?{'<' if direction < 0 else ''}{'=' if kind == 'ASSERT' else '!'}{spell(inner)})"
    if kind == "ATOMIC_GROUP":
        return f"(?>{spell(value)})"
    if kind == "GROUPREF":
        return f"(?:\\{value})"
    if kind == "GROUPREF_EXISTS":
        group, present, absent = value
        return f"(?({group}){spell(present)}|{spell(absent or [])})"
    if kind == "FAILURE":
        return r"[^\s\S]"
    raise ValueError(f"a substitution key uses {kind}, which is not supported")


def required_text(items):
    """The longest plain text that every match contains."""
    runs = [""]
    for kind, value in items:
        if str(kind) == "LITERAL":
            runs[-1] += chr(value)
        else:
            is_plain_group = str(kind) == "SUBPATTERN" and not value[1]
            runs += [required_text(value[3]) if is_plain_group else "", ""]
    return max(runs, key=len)


@functools.lru_cache(maxsize=None)
def describe_key(key):
    pattern = re.compile(key)
    tree = parser.parse(pattern.pattern, pattern.flags)
    flags = letters(pattern.flags)
    is_plain = len(tree) > 0 and not flags and all(str(kind) == "LITERAL" for kind, _ in tree)
    return {
        "key": pattern.pattern,
        "literal": "" if "i" in flags else required_text(tree),
        "regex": None if is_plain else f"(?{flags}:{spell(tree)})",
    }


def group_template(template):
    """A replacement of `re.sub`, with `${N}` for each group."""
    def piece(match):
        group = match["named"] or match["numbered"]
        if group:
            return "${%s}" % group
        return "$$" if match[0] == "$" else ESCAPES.get(match[0][1], match[0])
    return re.sub(r"\\g<(?P<named>\w+)>|\\(?P<numbered>[1-9]\d?)|\\.|\$", piece, template)


def describe(key, value):
    described = dict(describe_key(key))
    uses_groups = type(value).__name__ == "SubstituteCaptures"
    if uses_groups:
        pattern = re.compile(key)
        described["regex"] = described["regex"] or spell(parser.parse(pattern.pattern))
        # The groups lose their names when the tree is printed.
        value = re.sub(r"\\g<(\w+)>", lambda m: "\\g<%s>" % pattern.groupindex.get(m[1], m[1]), str(value))
        value = group_template(value)
    elif not isinstance(value, (str, os.PathLike)):
        # Configs leave None for a tool that they did not find. That is a fault only in a test that gets as far as running.
        return {**described, "replacement": repr(value), "uses_groups": False, "is_broken": True}
    return {**described, "replacement": value, "uses_groups": uses_groups}
