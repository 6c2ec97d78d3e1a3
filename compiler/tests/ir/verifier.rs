//! Each message of the verifier, from a module that earns it.

use std::path::Path;

use flint_ir::{
    AttrKind, AttrListData, Attribute, Body, ConstExpr, ConstantKind, Linkage, MdKind, MetadataKind, Module, Node, Op,
    Value, Visibility,
};
use flint_verifier::Options;

use crate::table::{Row, check_equal, rows};

const TABLE: &str = include_str!("tables/verifier.txt");

/// Breaks `@f` as only a pass or damaged bitcode could, since the parser refuses the text.
fn damage(module: &mut Module, instruction: &str) {
    let id = module.globals.find("f").expect("the row has an @f");
    let local = |body: &Body, name: &str| {
        body.locals().find(|&local| body.name(local) == name.as_bytes()).unwrap_or_else(|| panic!("no %{name}"))
    };
    let words: Vec<&str> = instruction.split(' ').collect();
    match words[..] {
        ["linkage", name] => module.globals[id].linkage = Linkage::from_name(name).unwrap(),
        ["hide"] => module.globals[id].visibility = Visibility::Hidden,
        ["dso_local"] => module.globals[id].dso_local = true,
        ["empty"] => *module.globals[id].body_mut().unwrap() = Body::default(),
        ["misplace", place] => {
            let [value, whole] =
                [AttrKind::NonNull, AttrKind::Cold].map(|kind| module.ctx.attr_set(&[Attribute::Flag(kind)]));
            let data = match place {
                "function" => AttrListData { function: value, ..Default::default() },
                "result" => AttrListData { ret: whole, ..Default::default() },
                _ => AttrListData { params: vec![whole], ..Default::default() },
            };
            module.globals[id].function_mut().unwrap().attrs = module.ctx.attr_list(data);
        }
        ["undistinguish"] => {
            let subprogram = module.globals[id].attachment(MdKind::DBG).unwrap();
            let node = Node { distinct: false, ..module.ctx.md_node(subprogram).unwrap().clone() };
            module.ctx.define_metadata(subprogram, MetadataKind::Node(node));
        }
        ["remove"] => module.globals.remove(id),
        ["hold", other] => {
            let other = module.globals[module.globals.find(other).unwrap()].constants().next().unwrap();
            module.globals[id].map_constants(|_| other);
        }
        _ => {
            _ = module.edit_body(id, |module, body| {
                // The instruction at fault is the first that has a name starting with `r`, or else the first of all.
                let named = body.all_insts().find(|&inst| body.name(inst).starts_with(b"r"));
                let inst = named.or(body.all_insts().next()).unwrap();
                match words[..] {
                    ["operand", index, name] => body.set_operand(inst, index.parse().unwrap(), local(body, name)),
                    ["operands", name] => {
                        let operands = vec![local(body, name); body.operands(inst).len()];
                        body.set_operands(inst, &operands);
                        body[inst].ty = body.type_of(&module.ctx, operands[0]);
                    }
                    ["number", index, width, value] => {
                        let number = module.ctx.int(flint_ir::Int::new(width.parse().unwrap(), value.parse().unwrap()));
                        body.set_operand(inst, index.parse().unwrap(), Value::Const(number));
                    }
                    ["keep", count] => body.truncate_operands(inst, count.parse().unwrap()),
                    ["add", name] => body.push_operands(inst, &[local(body, name)]),
                    ["type", name] => body[inst].ty = body.type_of(&module.ctx, local(body, name)),
                    ["void"] => body[inst].ty = flint_ir::Type::VOID,
                    ["ordering", name] => {
                        let ordering = flint_ir::Ordering::from_name(name).unwrap();
                        match &mut body[inst].op {
                            Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) => {
                                access.ordering = ordering
                            }
                            op => *op = Op::Fence(ordering, None),
                        }
                    }
                    ["become", "unreachable"] => body[inst].op = Op::Unreachable,
                    ["erase"] => body.erase(inst),
                    ["unlink", name] => body.erase_block(local(body, name).as_block().unwrap()),
                    ["pass-callee"] => body.set_operand(inst, 1, body.operand(inst, 0)),
                    ["attach", what] => {
                        let text = module.ctx.md_string(b"int");
                        let node = if what == "tuple" { module.ctx.md_tuple(&[text]) } else { text };
                        body.set_attachment(inst, MdKind::TBAA, Some(node));
                    }
                    ["divide"] => {
                        let operands = Box::new([body.operand(inst, 0).as_const().unwrap(); 2]);
                        let (op, flags) = (Op::Binary(flint_ir::BinaryOp::UDiv), Default::default());
                        let quotient = ConstantKind::Expr(Box::new(ConstExpr { op, flags, operands, inrange: None }));
                        body.set_operand(
                            inst,
                            0,
                            Value::Const(module.ctx.intern_constant(flint_ir::Type::I8, quotient)),
                        );
                    }
                    _ => panic!("unknown instruction: {instruction}"),
                }
            })
        }
    }
}

fn first_problem(row: &Row) -> String {
    let mut module = match flint_reader::read(row.module.as_bytes(), "row", &Default::default()) {
        Ok(loaded) => loaded.module,
        Err(error) => return format!("unread: {}", error.to_string().lines().next().unwrap()),
    };
    let wants_second = row.instruction == "second";
    if !row.instruction.is_empty() && !wants_second {
        assert_eq!(flint_verifier::verify(&module).text, "", "before the damage: {}", row.module);
        damage(&mut module, row.instruction);
    }
    let options = Options { threads: 1, merges_debug_types: true, checks_scope_dominance: true };
    let report = flint_verifier::verify_with(&module, options);
    // The lines under a message show values, types and metadata, and none of those starts with a capital.
    let mut later = report.text.lines().skip(1).filter(|line| line.starts_with(|first: char| first.is_uppercase()));
    let first = if wants_second { later.next() } else { report.text.lines().next() }.unwrap_or("valid");
    assert_eq!(report.broken || report.broken_debug_info, first != "valid");
    if report.broken || first == "valid" { first.to_owned() } else { format!("debug info: {first}") }
}

#[test]
fn each_row_gets_its_message() {
    check_equal(TABLE, first_problem);
}

/// The messages in the `check!` and `require!` of one source file.
fn messages(source: &str) -> Vec<String> {
    let mut found = Vec::new();
    for call in source.split("check!(").skip(1).chain(source.split("require!(").skip(1)) {
        // The message is the first literal that is a whole argument.
        let mut depth = 0;
        for (at, character) in call.char_indices() {
            match character {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth -= 1,
                '"' if depth == 0 && call[..at].trim_end().ends_with(',') => {
                    let text = call[at + 1..].replace("\\\"", "\0");
                    found.push(text[..text.find('"').unwrap()].replace('\0', "\""));
                    break;
                }
                _ => {}
            }
        }
    }
    found
}

/// Whether a line has all the fixed parts of a message, in order.
fn is_instance(message: &str, mut line: &str) -> bool {
    for (index, part) in message.split('{').enumerate() {
        let fixed = if index == 0 { part } else { part.split_once('}').unwrap().1 };
        let Some((_, rest)) = line.split_once(fixed) else { return false };
        line = rest;
    }
    true
}

#[test]
fn each_message_has_a_row() {
    let (rows, mut missing) = (rows(TABLE), Vec::new());
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("verifier/src").read_dir().unwrap() {
        let source = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for message in messages(&source) {
            if !rows.iter().any(|row| is_instance(&message, row.expected)) {
                missing.push(message);
            }
        }
    }
    assert!(missing.is_empty(), "tables/verifier.txt has no row for:\n{}", missing.join("\n"));
}
