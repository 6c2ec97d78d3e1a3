//! `verify-uselistorder`: checks that the order of every use list survives bitcode and text.

use flint_ir::print::Style;
use flint_ir::{Body, Module, UseOrder, Value};
use flint_reader::Options;

use crate::command_line::Action::Parsed;
use crate::command_line::{CommandLine, Inputs, flag, set_number};
use crate::session::{Failure, Result, Session, parse};

pub(crate) struct Settings {
    shuffles: u32,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { shuffles: 1 }
    }
}

#[rustfmt::skip]
pub(crate) const COMMAND_LINE: CommandLine<Settings> = CommandLine {
    operands: "[FILE]",
    inputs: Inputs::AtMostOne,
    other_flag: None,
    flags: &[
        flag(&["num-shuffles"], "How many shuffled orders to try; 1 by default",
            Parsed("N", |s, text| set_number::<u32, _>(&mut s.shuffles, text))),
    ],
};

pub(super) fn run(session: &mut Session<'_>) -> Result<()> {
    let line = COMMAND_LINE.parse(session)?;
    let mut module = session.load(line.input(), &Options::default(), true)?;
    module.keep_use_orders(true);
    let mut random = fastrand::Rng::with_seed(0);
    for round in 0..=line.settings.shuffles {
        if round > 0 {
            rearrange(&mut module, |places| random.shuffle(places));
        }
        check_round_trips(&mut module)?;
        if !rearrange(&mut module, <[u32]>::reverse) {
            break;
        }
        check_round_trips(&mut module)?;
    }
    Ok(())
}

/// Changes the order of every list of several uses, and says whether there was one.
fn rearrange(module: &mut Module, mut change: impl FnMut(&mut [u32])) -> bool {
    let mut found = false;
    for body in module.globals.bodies_mut() {
        for value in body.locals().collect::<Vec<_>>() {
            let mut places = Vec::from_iter(0..body.ordered_uses(value).count() as u32);
            if places.len() > 1 {
                change(&mut places);
                body.set_use_order(&UseOrder { value, places });
                found = true;
            }
        }
    }
    found
}

fn check_round_trips(module: &mut Module) -> Result<()> {
    let text = flint_ir::print::module_with(module, Style { use_orders: true, ..Style::default() });
    for (form, bytes) in [("bitcode", flint_bitcode::write(module).map_err(Failure::Error)?), ("assembly", text)] {
        let copy = parse(&bytes, &format!("<{form} of {}>", module.id), &Options::default())?.module;
        let mut copies = copy.globals.bodies().map(|(_, body)| use_lists(body));
        for (id, body) in module.globals.bodies() {
            if copies.next() != Some(use_lists(body)) {
                let name = module.globals[id].name().escape_ascii();
                return Err(Failure::Error(format!("the {form} does not keep the use lists of '@{name}'")));
            }
        }
    }
    Ok(())
}

/// Every use in order, as the positions of the value, of its user and of the operand.
fn use_lists(body: &Body) -> Vec<(usize, u32, usize)> {
    let positions = &body.positions();
    let list = |(at, value): (usize, Value)| body.ordered_uses(value).map(move |to| (at, positions[to.user], to.index));
    body.locals().enumerate().flat_map(list).collect()
}
