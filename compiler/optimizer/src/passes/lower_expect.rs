//! `lower-expect`: turns `__builtin_expect` into weights on the branches that it decides, and takes it out of the way.

use flint_ir::eval::int_compare;

use crate::prelude::*;

const LOWERED: Stat = Stat("lower-expect-intrinsic", "Number of 'expect' intrinsic instructions handled");
/// The weights of the expected outcome and of each other, unless a probability is given.
const USUAL_WEIGHTS: (u64, u64) = (2000, 1);

pub(crate) fn run(f: &mut Func) {
    let is_hint =
        |&inst: &Inst| matches!(f.intrinsic(inst), Some(Intrinsic::Expect | Intrinsic::ExpectWithProbability));
    for hint in f.all_insts().filter(is_hint).collect::<Vec<_>>() {
        let (value, expected) = (f.call_args(hint)[0], f.call_args(hint)[1]);
        if let Some(expected) = f.int(expected).filter(|_| !f.is_vector(hint)) {
            let probability =
                f.call_args(hint).get(2).and_then(|&chance| f.float(chance)).map(|chance| chance.to_f64());
            weigh_users(f, hint, &expected, probability);
        }
        f.replace(hint, value);
        f.count(LOWERED);
    }
}

/// Weighs the choices that a value makes, itself or through a comparison with a constant.
fn weigh_users(f: &mut Func, value: Inst, expected: &Int, probability: Option<f64>) {
    for used in f.uses(value).filter(|used| used.index == 0).collect::<List<_>>() {
        let user = used.user;
        let (likely, count) = match f[user].op {
            Op::Br | Op::Select => (usize::from(expected.is_zero()), 2),
            Op::Switch => {
                let case = f.cases(user).position(|case| f.ctx().as_int(case.0) == Some(expected));
                (case.map_or(0, |case| case + 1), f.targets(user).count())
            }
            // One comparison deep is as far as this goes, since its result is a boolean.
            Op::ICmp(predicate) if expected.width() > 1 => {
                if let Some(bound) = f.int(f.operand(user, 1)) {
                    weigh_users(f, user, &Int::from_bool(int_compare(predicate, expected, &bound)), probability);
                }
                continue;
            }
            _ => continue,
        };
        let scaled = |share: f64| (share * f64::from(i32::MAX - 1)).ceil() as u64 + 1;
        let others = count.saturating_sub(1).max(1) as f64;
        let (high, low) = probability.map_or(USUAL_WEIGHTS, |chance| (scaled(chance), scaled((1.0 - chance) / others)));
        let mut weights = vec![low; count];
        weights[likely] = high;
        f.set_branch_weights(user, Some(weights));
    }
}
